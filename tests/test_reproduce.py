"""`boltzdyn reproduce`, on a study of a few closed-form fits and on stored ones."""

import re
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from boltzdyn.cli.main import main
from boltzdyn.provenance.records import file_hash
from boltzdyn.studies import reproduce_jobs
from boltzdyn.studies.config import Settings, load_study
from boltzdyn.studies.plan import Plan
from boltzdyn.studies.reproduce_compare import texts_agree
from boltzdyn.studies.run import run
from stored.questions import VERSION1, data

PUBLISHED = Path(__file__).parents[1] / "results" / "published"
STUDY = """title: A tank
datasets:
  tank: { source: files, paths: log.csv, states: [level, flow], actions: pump }
runs:
  - { model: [persistence, var] }
  - { model: arx, history: [1, 2], choose: { metric: free_run_rmse, best: lowest, seeds: [1] } }
evaluation: { splits: [validation, test] }
exhibits: [leaderboard, error-cost]
"""
RMSE = "--row", "tank persistence", "--column", "free-run RMSE"


def write_log(path):
    """The very file that the stored study of version 1 read."""
    given = data("plant", "train")
    table = np.c_[np.vstack(given.actions[::2]), np.vstack(given.states[::2])[:, ::-1]]
    path.parent.mkdir(exist_ok=True)
    rows = np.c_[np.arange(len(table)) / 2, table]
    np.savetxt(path, rows, "%.8g", ",", header="time,pump,flow,level", comments="")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    root = tmp_path_factory.mktemp("original")
    write_log(root / "logs/log.csv")
    (root / "logs/tank.yaml").write_text(STUDY)
    plan = Plan(load_study(Settings(study=str(root / "logs/tank.yaml")), root))
    for job in (*plan.stored.values(), plan.collect, *plan.exhibits.values()):
        run(job, root / "results", "cpu", 1, locations=plan.locations)
    return root


@pytest.fixture
def project(original, tmp_path, monkeypatch):
    """The study as its author has it, with the store beside it."""
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "project"))
    return Path("results/tank")


@pytest.fixture
def clone(original, tmp_path, monkeypatch):
    """The study as a reader has it: published, with the data in a folder of their own."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(original / "logs", "logs")
    ignored = shutil.ignore_patterns(".state")
    return Path(
        shutil.copytree(original / "results/tank", "results/published/tank", ignore=ignored)
    )


@pytest.fixture
def ran(monkeypatch):
    """The stages that were run. They run in this process, which spares them the imports."""
    stages = []

    def launch(job, results, device, threads, files):
        stages.append(job.stage)
        run(job, results, device, threads, locations=files)

    monkeypatch.setattr(reproduce_jobs, "launch", launch)
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)
    return stages


@pytest.fixture
def typed(monkeypatch, capsys):
    def type_in(*words, status=0):
        monkeypatch.setattr(sys, "argv", ["boltzdyn", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            main()
        said = capsys.readouterr()
        assert (ended.value.code or 0) == status, said.out + said.err
        return said.out + said.err

    return type_in


def contents(folder):
    return {path: path.is_file() and file_hash(path) for path in folder.rglob("*")}


def cell(table, model, column):
    return pd.read_csv(table, dtype=str).set_index("model").loc[model, column]


def line_of(study, **labels):
    metrics = pd.read_csv(study / "metrics.csv")
    return 2 + metrics.index[(metrics[list(labels)] == pd.Series(labels)).all(axis=1)][-1]


def test_the_command_that_explain_gives_reproduces_a_cell_and_keeps_its_jobs(clone, typed):
    before, value = contents(clone), cell(clone / "leaderboard.csv", "persistence", RMSE[-1])
    explained = typed("explain", clone / "leaderboard.md", *RMSE)
    assert explained.splitlines()[0].endswith(f" is {value}.")
    assert re.search(
        r"runs: +\w{16} persistence closed-form .*on tank\n +data: +tank \(log", explained
    )
    command = [*shlex.split(re.search("check: +boltzdyn (.*)", explained)[1]), "--data", "logs"]

    assert "1 run in 3 jobs, with none already" in typed(*command, "--dry-run")
    assert not Path("results/store").exists()
    said = typed(*command, "--cores", "2")
    assert re.findall(r"^\[./3\] (\w+)", said, re.MULTILINE) == ["prepare", "train", "evaluate"]
    assert f"recorded {value}, reproduced {value} (the same)" in said
    assert contents(clone) == before
    other = typed("reproduce", clone / "leaderboard.csv", "--row", "tank var", "-n")
    assert "with 1 already in results/store. The 2 to run" in other


def test_a_wrong_value_differs_and_only_damaged_jobs_run_again(clone, typed, ran):
    table, value = (
        clone / "leaderboard.csv",
        cell(clone / "leaderboard.csv", "persistence", RMSE[-1]),
    )
    typed("reproduce", table, *RMSE, "--data", "logs")
    table.write_text(table.read_text().replace(f",{value},", ",0.123,"))
    (evaluation,) = Path("results/store").glob("*/evaluation.npz")
    evaluation.write_bytes(b"")
    said = typed("reproduce", table, *RMSE, status=1)
    assert f"recorded 0.123, reproduced {value} (DIFFERENT)" in said
    assert ran == ["prepare", "train", "evaluate", "evaluate"]
    assert "has changed" in typed("reproduce", table.with_suffix(".md"), *RMSE, status=1)


@pytest.mark.parametrize("published", [False, True])
def test_the_originals_in_the_store_do_not_count(published, project, typed, ran, monkeypatch):
    study = shutil.copytree(project, "results/published/tank") if published else project
    before = contents(Path("results/store"))
    monkeypatch.setattr("boltzdyn.evaluation.recordings.free_run.evaluate", lambda *_: None)
    assert "reproduced (absent)" in typed("reproduce", f"{study}/leaderboard.csv", *RMSE, status=1)
    assert ran == ["prepare", "train", "evaluate"]
    assert contents(Path("results/store")) == before


def test_a_chosen_run_is_chosen_again_and_whole_files_are_compared(project, typed, ran):
    line = line_of(project, model="arx", split="test", metric="one_step_rmse")
    explained = typed("explain", project / "metrics.csv", "--row", line)
    assert "chosen from 2 on validation data" in explained
    assert len(re.findall(r"^(train|choose) ", explained, re.MULTILINE)) == 4
    assert "1 value came out the same" in typed("reproduce", project / "metrics.csv", "--row", line)
    assert [ran.count(stage) for stage in ("train", "choose")] == [3, 1]

    lines = pd.read_csv(project / "metrics.csv")["metric"]
    count = (~lines.str.endswith("_seconds")).sum()
    assert f"{count} values came out the same" in typed("reproduce", project / "metrics.parquet")
    assert "seconds" not in typed("reproduce", project / "leaderboard.tex")
    assert "came out the same" in typed("reproduce", project / "error-cost.pdf")


def test_a_users_file_must_be_the_original(clone, typed, ran):
    command = "reproduce", clone / "leaderboard.csv", *RMSE
    assert "log.csv" in typed(*command, status=2)
    with Path("logs/log.csv").open("a") as file:
        file.write("999,0,0,0\n")
    assert "Nothing in logs has that content" in typed(*command, "--data", "logs", status=2)
    assert "must lie outside" in typed(*command, "--results", clone / "jobs", status=2)
    assert ran == []


def test_what_was_not_measured_is_not_compared(clone, typed, ran):
    table, metrics = clone / "leaderboard.csv", clone / "metrics.csv"
    paper = PUBLISHED / "quick/table1.csv", "--row", "1", "--column", "paper, g = 1"
    for words, expected in {
        (table, *RMSE[:-1], "training seconds"): "Timings",
        (metrics, "--row", line_of(clone, metric="train_seconds")): "Timings",
        (metrics, "--row", "1"): "line number from 2",
        (clone / "study.json",): "holds no results",
        paper: "637.80, which is quoted from the paper",
    }.items():
        assert expected in typed("reproduce", *words, status=2)
    assert ran == []


def test_a_study_of_version_1_is_planned_again_under_todays_names(typed, ran, tmp_path):
    """There `last-frame` stood for `persistence`, and only the lineage has the log's hash."""
    write_log(tmp_path / "log.csv")
    table = VERSION1 / "published/tiny/leaderboard.csv"
    command = (
        "reproduce",
        table,
        "--data",
        tmp_path,
        "--results",
        tmp_path,
        "--row",
        "tank last-frame",
    )
    assert "recorded 0.795, reproduced 0.795" in typed(*command, "--column", "free-run RMSE")
    # Intervals now follow the recent errors.
    said = typed(*command, "--column", "90 % coverage", status=1)
    assert "beyond the tolerance of 1 % for other code" in said


def test_a_published_cell_needs_one_run_of_its_study(typed, tmp_path):
    cell = PUBLISHED / "quick/table1.csv", "--row", "1", "--column", "mean"
    said = typed("reproduce", *cell, "--dry-run", "--results", tmp_path)
    assert re.search(r"1 run in (\d+) jobs, with none .* The \1 to run took .* recorded\.", said)


@pytest.mark.parametrize(
    ("one", "other", "tolerance", "rounded", "agree"),
    [
        ("-100.0", "-100.9", 0.01, False, True),
        ("-100.0", "-101.1", 0.01, True, False),
        ("0.5", "-0.5", 0.1, True, False),
        ("0.02", "0.03", 0.01, True, True),
        ("0.02", "0.03", 0.01, False, False),
        ("0.02", "0.03", 0.0, True, False),
        ("0.5", "0.56", 0.01, True, False),
        ("1", "2", 0.1, True, False),
        ("4.44 to 4.84", "4.5 to 4.9", 0.1, True, True),
        ("holds", "fails", 0.1, True, False),
        ("3.0", "3.0 (1 of 3 diverged)", 0.1, True, False),
    ],
)
def test_tolerances(one, other, tolerance, rounded, agree):
    assert texts_agree(one, other, tolerance, rounded) == agree
