"""What users stored with an earlier release goes on working: models, checkpoints and studies."""

import json
import re
import runpy
import shutil
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import boltzdyn as bd
from stored.questions import VERSION1, check_answers, data, facts, stored, train
from test_reproduce import write_log

MODELS, CHECKPOINTS = facts()["models"], facts()["checkpoints"]
DIVERGED = [case for case in MODELS if case.endswith(".diverged")]
COMMANDS, STUDY = VERSION1 / "commands", VERSION1 / "published" / "tiny"

pytestmark = pytest.mark.filterwarnings("ignore::boltzdyn.errors.TrainingWarning")


def load(case):
    return bd.load(VERSION1 / "models" / f"{case}.npz")


def check_parameters(model, expected, tolerance):
    assert model.parameters.keys() == expected.keys()
    for name, values in expected.items():
        assert model.parameters[name].shape == values.shape, name
        assert_allclose(model.parameters[name], values, tolerance, tolerance, err_msg=name)


@pytest.fixture
def typed(monkeypatch, capsys):
    """Runs a command in this process, which spares it the imports."""

    def run(*words, status=0):
        monkeypatch.setattr(sys, "argv", ["boltzdyn", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            runpy.run_module("boltzdyn", run_name="__main__")
        said = capsys.readouterr()
        assert (ended.value.code or 0) == status, said.out + said.err
        return said

    return run


@pytest.mark.parametrize("case", MODELS)
def test_a_model_holds_what_it_held_also_when_saved_again(case, tmp_path):
    load(case).save(tmp_path / "again.npz")
    for model in (load(case), bd.load(tmp_path / "again.npz")):
        assert model.name == MODELS[case]["name"]
        check_parameters(model, stored(f"{case}/parameters"), 1e-6)
        assert model.curves == MODELS[case]["curves"]
        if classes := MODELS[case]["classes"]:
            assert list(model.classes) == classes


@pytest.mark.parametrize("case", [case for case in MODELS if case not in DIVERGED])
def test_a_model_answers_as_it_did(case):
    check_answers(load(case), case)


@pytest.mark.parametrize("case", ["frbm", "crbm", "rbm", "linear-gaussian", "hopfield"])
def test_a_model_answers_as_it_did_when_saved_again(case, tmp_path):
    load(case).save(tmp_path / "again.npz")
    check_answers(bd.load(tmp_path / "again.npz"), case)


@pytest.mark.parametrize("case", DIVERGED)
def test_a_model_that_diverged_gives_no_forecasts(case):
    model = load(case)
    with pytest.raises(bd.BoltzdynError, match="did not finish"):
        model.predict(data("plant", "test"))


@pytest.mark.parametrize("case", ["frbm", "crbm"])
def test_a_model_remembers_its_time_step(case):
    held = data("plant", "test")
    with pytest.raises(bd.BoltzdynError, match="time step"):
        load(case).predict(bd.Trajectories(held.states, held.actions, dt=2 * held.dt))


def test_a_static_model_remembers_the_names_of_its_columns():
    model, rows = load("gbrbm.windowed"), data("plant", "test").states[0]
    swapped = pd.DataFrame(rows[:, ::-1], columns=["flow", "level"])
    assert_allclose(model.transform(swapped), model.transform(rows))


@pytest.mark.parametrize("case", ["ridge", "arx"])
def test_a_command_finds_the_columns_of_a_model_by_name(case, typed, tmp_path):
    """The file has the first held-out trajectory, with its columns in another order."""
    pd.read_csv(COMMANDS / "new.csv")[:-1].to_csv(given := tmp_path / "new.csv", index=False)
    typed("predict", VERSION1 / "models" / f"{case}.npz", given, "--out", tmp_path / "out.csv")
    found = pd.read_csv(tmp_path / "out.csv")[["level", "flow"]]
    assert_allclose(found, load(case).predict(data("plant", "test")).mean[0][:-1], 1e-4, 1e-4)


@pytest.mark.parametrize("command", ["predict", "score"])
def test_a_model_from_the_fit_command_writes_what_it_wrote(command, typed, tmp_path):
    """The last row has the code for a missing value that was given to `fit`."""
    typed(command, COMMANDS / "fitted.npz", COMMANDS / "new.csv", "--out", tmp_path / "out.csv")
    found, expected = pd.read_csv(tmp_path / "out.csv"), pd.read_csv(COMMANDS / f"{command}.csv")
    assert_allclose(found[expected.columns], expected, 1e-4, 1e-4)


def test_a_model_from_the_fit_command_remembers_the_range_of_its_actions(typed, tmp_path):
    def warns(shift):
        table = pd.read_csv(COMMANDS / "new.csv")
        table.assign(pump=table["pump"] + shift).to_csv(tmp_path / "new.csv", index=False)
        return "pump" in typed("predict", COMMANDS / "fitted.npz", tmp_path / "new.csv").err

    assert (warns(0), warns(3)) == (False, True)


@pytest.mark.parametrize("case", CHECKPOINTS)
def test_a_stopped_run_resumes_and_ends_where_it_would_have(case, tmp_path, capsys):
    folder = shutil.copytree(VERSION1 / "checkpoints" / case, tmp_path / case)
    _, fit = train(CHECKPOINTS[case], checkpoint=folder / "run.npz")
    model = fit()
    resumed = re.findall(r"resuming after epoch (\d+)", capsys.readouterr().err)
    assert resumed[-1:] == [str(CHECKPOINTS[case]["epoch"])]
    check_parameters(model, stored(f"{case}/resumed"), 1e-4)


@pytest.mark.parametrize("folder", [STUDY, Path(__file__).parents[1] / "results" / "published"])
def test_a_published_study_verifies(folder, typed):
    said = typed("verify", folder).out
    assert "no faults" in said
    assert "Skipped" not in said


@pytest.mark.parametrize("name", ["leaderboard.md", "metrics.csv", "lineage.json"])
def test_an_altered_published_study_does_not_verify(name, typed, tmp_path):
    copy = shutil.copytree(STUDY, tmp_path / "published" / "tiny")
    (copy / name).write_bytes((copy / name).read_bytes() + b" ")
    assert f"changed: {copy / name}" in typed("verify", copy, status=1).out


@pytest.fixture
def runs():
    metrics = pd.read_csv(STUDY / "metrics.csv", dtype={"run": str})
    return dict(zip(metrics["model"], metrics["run"], strict=True))


def test_a_published_table_is_explained_back_to_its_runs(typed, runs):
    said = typed("explain", STUDY / "leaderboard.csv").out
    for word in (*runs.values(), "prepare", "3f047d0"):
        assert word in said


def test_two_published_runs_are_compared(typed, runs):
    said = typed("diff", runs["arx"], runs["last-frame"], "--results", VERSION1).out
    assert re.search(r"model.*arx.*(last-frame|persistence)", said)
    assert "free_run_rmse" in said


def test_a_published_study_is_exported(typed, runs, tmp_path):
    write_log(tmp_path / "logs/log.csv")
    typed("export", STUDY, "--out", tmp_path / "tiny.zip", "--data", tmp_path / "logs")
    with zipfile.ZipFile(tmp_path / "tiny.zip") as crate:
        assert crate.read("results/tiny/metrics.csv") == (STUDY / "metrics.csv").read_bytes()
        entities = json.loads(crate.read("ro-crate-metadata.json"))["@graph"]
    assert {f"#job-{key}" for key in runs.values()} <= {entity["@id"] for entity in entities}
