"""The benchmark harness: its checks can fail, and its figures can be explained."""

import csv
import json
import runpy
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))  # the benchmarks are not installed

from benchmarks import checks, fresh_clone, harness, publishing, rows  # noqa: E402
from benchmarks.harness import BenchmarkError, Run  # noqa: E402
from benchmarks.peers.arx import Arx  # noqa: E402
from benchmarks.sides import study  # noqa: E402
from benchmarks.work import Work  # noqa: E402
from boltzdyn.provenance import benchmarks as record  # noqa: E402
from boltzdyn.studies.matrix import expand  # noqa: E402

SETTING = {
    "command": "python -m benchmarks --only smccd-epoch",
    "hardware": "A processor",
    "threads": 2,
    "git": {"commit": "0123456789abcdef", "dirty": False},
    "packages": {"numpy": "2.4"},
}
TIMES = {"median": 0.8, "fastest": 0.7, "slowest": 0.9}
# As the first release wrote them: one run, and no hash of the table.
FIRST_ROWS = [
    {"benchmark": "cd10-epoch", "device": "cpu", "peer": "pytorch-eager", "seconds": 0.8}
    | {"peer_seconds": 2.4, "ratio": 3.0, "sides": {"boltzdyn": TIMES}}
    | {name: SETTING[name] for name in ("hardware", "threads", "git", "packages")},
    {"benchmark": "smccd-epoch", "device": "cuda", "peer": ""}
    | dict.fromkeys(["seconds", "peer_seconds", "ratio"], "not measured"),
]
FIRST_SDE = {
    "device": "cpu",
    "threads": 2,
    "processor": "A processor",
    "git": SETTING["git"],
    "sides": {"boltzdyn": TIMES, "diffrax": TIMES | {"median": 4.0}},
    "ratios": {"boltzdyn": 1.0, "diffrax": 5.0},
}


@pytest.fixture
def typed(monkeypatch, capsys):
    def run(*words, status=0):
        monkeypatch.setattr(sys, "argv", ["boltzdyn", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            runpy.run_module("boltzdyn", run_name="__main__")
        said = capsys.readouterr()
        assert (ended.value.code or 0) == status, said.out + said.err
        return said.out + said.err

    return run


@pytest.fixture
def table(tmp_path):
    pairs = (1.0, 2.0), (2.0, 10.0), (4.0, 12.0)
    runs = [Run(ours, "pytorch-eager", theirs, {"boltzdyn": TIMES}) for ours, theirs in pairs]
    publishing.write([publishing.row("smccd-epoch", "cpu", runs, SETTING)], tmp_path / "benchmarks")
    return tmp_path / "benchmarks.csv"


def lines_of(table):
    with table.open(newline="") as file:
        return {(line["benchmark"], line["device"]): line for line in csv.DictReader(file)}


def write_first_version(path, content):
    path.write_text(json.dumps({"format": "boltzdyn-benchmarks", "version": 1, **content}))


def side(error):
    return {"error": error, "untrained_error": 10.0}


def test_weights_that_moved_elsewhere_disagree():
    start, ours = {"w": np.ones(4), "fixed": np.zeros(2)}, {"w": np.full(4, 1.1)}
    ours["fixed"] = start["fixed"]
    assert checks.require_agreement(checks.disagreement(start, ours, ours)) == 0
    for theirs in (start, ours | {"w": np.full(4, 1.102)}, ours | {"w": np.full(4, np.nan)}):
        with pytest.raises(BenchmarkError):
            checks.require_agreement(checks.disagreement(start, ours, theirs))


@pytest.mark.parametrize(
    ("errors", "same", "no_worse"),
    [
        ((1, 1.04), True, True),
        ((1, 2), False, True),
        ((2, 1), False, False),
        ((10, 10), False, False),
        ((1, np.nan), False, False),
        ((np.nan, 1), False, False),
    ],
)
def test_errors_must_agree_and_show_learning(errors, same, no_worse):
    sides = dict(zip(["ours", "peer"], map(side, errors), strict=True))
    for check, passes in ((checks.require_same_error, same), (checks.require_no_worse, no_worse)):
        if passes:
            check(sides, 0.05)
        else:
            with pytest.raises(BenchmarkError):
                check(sides, 0.05)


def test_other_moments_are_refused():
    one = {"moments": [0.0, 1.0], "standard_errors": [0.01, 0.01]}
    assert checks.require_same_moments(one, one | {"moments": [0.02, 1.0]}) < 2
    with pytest.raises(BenchmarkError):
        checks.require_same_moments(one, one | {"moments": [0.0, 1.1]})


@pytest.mark.skipif(not find_spec("torch"), reason="`make bench` installs PyTorch")
def test_a_peer_with_another_learning_rate_is_caught():
    """In a process of its own, as PyTorch brings a thread pool."""
    code = """
from dataclasses import replace
from benchmarks.peers.frbm import Frbm
from benchmarks.sides.frbm import same_draws

def hasty(peer, work, prepare=Frbm.__init__):
    prepare(peer, work)
    peer.options = replace(peer.options, learning_rate=1.05 * peer.options.learning_rate)

print(same_draws({"history": 2}, "cpu"))
Frbm.__init__ = hasty
print(same_draws({"history": 2}, "cpu"))
"""
    alike, unlike = map(
        float, subprocess.check_output([sys.executable, "-c", code], cwd=ROOT).split()
    )
    assert alike < checks.MOST_DISAGREEMENT < unlike


def test_the_arx_loop_follows_a_linear_plant():
    actions, states = np.random.default_rng(0).normal(size=(60, 2)), np.zeros((60, 1))
    for t in range(2, 60):
        driven = actions[t - 1] @ [1, -2] + actions[t - 2] @ [0.3, 0.5]
        states[t] = 0.9 * states[t - 1] - 0.4 * states[t - 2] + driven + 1
    arx = Arx(states[:50], actions[:50], 2)
    for t in range(50, 60):
        assert arx.step(actions[t - 1]) == pytest.approx(states[t])
        arx.observe(states[t])


def test_the_first_turn_is_not_counted_and_a_failing_side_is_named():
    count = "import sys\nfor n, _ in enumerate(sys.stdin): print(n or 100, flush=True)\nprint({})"
    counting, failing = [sys.executable, "-c", count], [sys.executable, "-c", "exit(1)"]
    expected = {"median": 2, "fastest": 1, "slowest": 3, "first_turn": 100}
    assert harness.in_turn({"one": counting}, 3) == {"one": expected}
    with pytest.raises(BenchmarkError, match="'other'"):
        harness.in_turn({"one": counting, "other": failing}, 3)


def test_repeated_frames_take_memory_of_their_own(tmp_path):
    frames = np.random.default_rng(0).random((3, 55, 4), np.float32)
    np.savez(tmp_path / "frames.npz", states=frames, actions=frames[..., :1])
    work = Work(frames=str(tmp_path / "frames.npz"), trajectories=30)
    states, _ = work.pieces()
    assert not np.shares_memory(states[0], states[3])
    assert work.frame_bytes == sum(piece.nbytes for piece in states) == 10 * frames.nbytes
    small = {"megabytes": 300, "frame_megabytes": 100}
    large = {"megabytes": 1290, "frame_megabytes": 1000}
    assert rows.excess_memory(large, small) == pytest.approx(0.1)


def test_the_estimate_covers_the_paper_studys_runs():
    trained = [run for run in expand(study.published("paper")) if "epochs" in run.rule_options]
    estimated = [run for kind in study.kinds(study.published("paper")) for run in kind]
    assert sorted(map(repr, estimated)) == sorted(map(repr, trained))
    assert study.scaled([9, 5, 4, 1, 2, 3], 600) == 24 + 594 * 2
    assert study.scaled([9, 5, 4, 1, 2, 3], 3) == 18


def test_the_gpu_rows_import_nothing_of_the_pipeline():
    absent = "snakemake", "gymnasium", "pydantic", "yaml", "pooch", "pyarrow", "matplotlib", "typer"
    modules = "__main__", "worker", "sides.frbm", "sides.study"
    code = f"import sys; sys.modules.update(dict.fromkeys({absent})); import "
    code += ", ".join(f"benchmarks.{module}" for module in modules)
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_each_fresh_clone_builds_its_own_commit_without_caches(tmp_path, monkeypatch):
    def commit(error):
        heading = ",".join([*fresh_clone.RUN_LABELS, "metric", "value"])
        (tmp_path / "metrics.csv").write_text(
            f"{heading}\nfrbm,,cd,1,1,0,test,1,state_sse,{error}\n"
        )
        identity = "-c", "user.name=test", "-c", "user.email=test@example.org"
        for words in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "Measure"]):
            subprocess.run(["git", *words], cwd=tmp_path, check=True)
        return fresh_clone.resolve(tmp_path, "HEAD")

    (tmp_path / "Makefile").write_text(
        "study: .venv/cpu.done\n"
        '\ttest -z "$(ARGS)" && mkdir "$$BOLTZDYN_CACHE"\n'
        "\tmkdir -p results/quick && cp metrics.csv results/quick\n"
        ".venv/cpu.done:\n\tmkdir .venv && touch $@\n"
    )
    monkeypatch.setenv("ARGS", "--only fresh-clone")
    old, new = (fresh_clone.make(tmp_path, name, 1) for name in [commit(100), commit(120)])
    assert new["median"] == new["installation_seconds"] + new["study_seconds"]
    fresh_clone.require_same_results(old, new)
    with pytest.raises(BenchmarkError, match=r"is 120\.0, and was 100\.0"):
        fresh_clone.require_same_results(new, old)
    with pytest.raises(BenchmarkError):
        fresh_clone.resolve(tmp_path, "absent")


def test_the_table_holds_medians_and_ranges_of_the_runs(table):
    line = lines_of(table)["smccd-epoch", "cpu"]
    assert [line[f"ratio{end}"] for end in ("", "_min", "_max")] == ["3", "2", "5"]
    assert [line[f"seconds{end}"] for end in ("", "_min", "_max")] == ["2", "1", "4"]
    assert lines_of(table)["smccd-host-time", "cuda"]["seconds"] == "not measured"


def test_a_new_row_leaves_the_others(table):
    before = lines_of(table)
    row = publishing.row("smccd-host-time", "cuda", [Run(5e-5)], SETTING)
    publishing.write([row], table.with_suffix(""))
    after = lines_of(table)
    assert after.pop(("smccd-host-time", "cuda"))["seconds"] == "5e-05"
    assert after.items() <= before.items()


def test_explain_gives_the_runs_behind_a_figure(table, typed):
    said = typed("explain", table, "--row", "smccd-epoch", "--column", "ratio_min")
    for fact in ("the least of 2, 5, 3", "commit 0123456789ab", "A processor × 2", "numpy 2.4"):
        assert fact in said
    assert f"$ {SETTING['command']}" in said
    assert "smccd-epoch on cuda: not measured" in said
    assert "cuda" not in typed("explain", table, "--row", "smccd-epoch on cpu")
    assert "paper-study-training" in typed("explain", table)
    assert "smccd-epoch" in typed("explain", table, "--row", "smcd-epoch", status=2)
    assert "ratio" in typed("explain", table, "--row", "smccd-epoch", "--column", "rato", status=2)
    assert "Give --row" in typed("explain", table, "--column", "ratio", status=2)


def test_an_edited_table_is_noticed(table, typed):
    shutil.copytree(ROOT / "tests/stored/version1/published/tiny", table.parent / "published/tiny")
    for path in (table, table.with_suffix(".json")):
        shutil.copy(path, table.parent / "published")
    table = table.parent / "published" / table.name
    typed("verify", table.parent)
    table.write_text(table.read_text().replace(",3,2,5,", ",4,2,5,"))
    assert "has changed" in typed("explain", table)
    assert f"changed: {table}" in typed("verify", table.parent, status=1)


@pytest.mark.parametrize("content", ["{", '{"format": "boltzdyn-benchmarks", "version": 1}'])
def test_a_damaged_record_is_an_error(content, table, typed):
    table.with_suffix(".json").write_text(content)
    assert "damaged" in typed("explain", table, status=2)


def test_the_first_releases_files_open_and_are_kept(table, typed):
    write_first_version(table.with_suffix(".json"), {"rows": FIRST_ROWS})
    assert "ratio 3" in typed("explain", table, "--row", "cd10-epoch", "--column", "ratio")
    publishing.write([], table.with_suffix(""))
    line = lines_of(table)["cd10-epoch", "cpu"]
    assert (line["runs"], line["ratio"], line["ratio_min"]) == ("1", "3", "")
    write_first_version(sde := table.with_name("benchmarks-sde.json"), FIRST_SDE)
    assert [row["ratio"] for row in record.read(sde).rows] == [5.0]


def test_the_published_table_is_explained_and_names_no_place(typed):
    table = ROOT / "results" / "published" / "benchmarks.csv"
    said = typed("explain", table, "--row", "smccd-epoch", "--column", "ratio")
    assert "commit" in said
    assert "Warning" not in said
    assert '"/' not in table.with_suffix(".json").read_text().replace(" /", '"/')
