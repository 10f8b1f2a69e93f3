"""A study means what its author typed, or is refused with advice before any job."""

import json
import subprocess
import sys
from datetime import date
from pathlib import Path

import numpy as np
import pytest
from snakemake.cli import parse_config

from boltzdyn.errors import InputError
from boltzdyn.studies import preflight
from boltzdyn.studies.flow import Flow

ROOT = Path(__file__).parents[1]
LOG = "source: files, paths: log.csv"


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = (f"{step},{step % 7},{step % 2},{step % 5}\n" for step in range(60))
    Path("log.csv").write_text("time,level,on,flow\n" + "".join(rows))


def flow(data=f"{LOG}, states: level", block="model: crbm", rest="", **config):
    Path("s.yaml").write_text(f"title: t\ndatasets: {{d: {{{data}}}}}\nruns: [{{{block}}}]\n{rest}")
    return Flow({"study": "s.yaml", **config}, ROOT, str)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("epochs: 010", {"epochs": 10}),
        ("epochs: 09", {"epochs": 9}),
        ("epochs: 1e2", {"epochs": 100}),
        ("seed: [011]", {"seed": 11}),
        (
            "options: {updates: 1_000, learning_rate: .5e-2}",
            {"updates": 1000, "learning_rate": 5e-3},
        ),
        ("epochs: &n 3, options: {updates: *n}", {"epochs": 3, "updates": 3}),
    ],
)
def test_a_number_is_what_it_looks_like(typed, meant):
    (run,) = flow(block=f"model: crbm, {typed}").plan.runs
    assert run.train.parameters["rule_options"].items() >= meant.items()


def test_a_name_is_text_whatever_it_looks_like():
    np.savez("log.npz", **{"2": np.arange(20.0), "on": np.ones(20)})
    made = flow(
        "source: files, paths: log.npz, states: 2, actions: on, reading: {missing: [off, NULL, -1]}"
    )
    dataset = made.plan.study["datasets"]["d"]
    assert (dataset["states"], dataset["actions"]) == (["2"], ["on"])
    assert dataset["reading"] == {"missing": ["off", "NULL", -1]}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"block": "model: crbm, options: {learning_rate: 0,001}"}, "line 3: .* Write 0.001"),
        ({"block": "model: crbm, options: {weight_cost: [0,001]}"}, "Write 0.001"),
        ({"rest": "options:\n  learning_rate: 0,001"}, "line 5: .* Write 0.001"),
        ({"block": "model: crbm, epochs: 1,000"}, "Write 1000"),
        ({"block": "model: crbm, epochs: 1:30"}, "valid integer, not '1:30'"),
        ({"block": "model: crbm, epochs:5"}, "space after the colon: epochs: 5"),
        ({"block": "model: crbm, arx "}, r"\[crbm, arx\]"),
        ({"block": "model: {{ name }}"}, "put it in quotes"),
        ({"data": f"{LOG}, states: levl"}, "Did you mean 'level'"),
        ({"data": f"{LOG}, states: level, actions: level"}, "twice"),
        ({"data": f"{LOG}, reading: {{time: tme}}"}, "Did you mean 'time'"),
        ({"data": f"{LOG}, reading: {{timing: Grid}}"}, "Did you mean 'grid'"),
        ({"data": f"{LOG}, reading: {{dt: 1 s}}"}, "dt must be a finite number"),
        ({"data": f"{LOG}, reading: {{reverse: 'no'}}"}, "true or false"),
        ({"data": f"{LOG}, reading: {{axes: [t, c]}}"}, "such as tc"),
        ({"data": "source: files, paths: ~nobody-at-all/log.csv"}, "no known home"),
        ({"block": "model: crbm, gain: 1:30.5"}, "valid number, not '1:30.5'"),
        ({"rest": "options:\n\tepochs: 3"}, r"line 5, column 1: [^\n]*$"),
        ({"rest": "# \x07"}, "Save it as UTF-8"),
        ({"device": "GPU"}, "called cuda"),
        ({"results": "$NO_SUCH_VARIABLE/results"}, "is not set"),
        ({"results": "a{b}"}, "without braces"),
        ({"results": 1.5}, "Put it in quotes"),
        ({"results": "log.csv/results"}, "must be a folder"),
    ],
)
def test_a_mistake_is_refused_with_what_to_write(given, message):
    with pytest.raises(InputError, match=message):
        flow(**given)


def test_results_go_where_the_user_meant(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    for typed in ("~/res", "$HOME/res"):
        assert flow(results=typed).results == tmp_path / "res"
    assert flow(**parse_config(["results=2024"])).results == Path("2024")
    assert flow(results=date(2024, 3, 1)).results == Path("2024-03-01")
    assert flow(**parse_config(["seeds=3,4"])).settings.seeds == [3, 4]
    preflight.check_as_typed({"results": 2024}, ["results=2024"])
    for typed in ("010", "2024_01", "1.50", "{a}"):
        with pytest.raises(InputError, match=r"Write results=\./"):
            preflight.check_as_typed(parse_config(words := [f"results={typed}"]), words)


def bomb(form):
    lines = (f"  a{n}: &a{n} " + form.format(", ".join([f"*a{n - 1}"] * 9)) for n in range(1, 12))
    return "options:\n  a0: &a0 {k: 1}\n" + "\n".join(lines)


def many(count):
    return json.dumps([*range(1, count + 1)])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"data": "source: pendulum, train: 30000000"}, "rows, and the limit is 100,000,000"),
        ({"data": "source: pendulum, steps: 1e9"}, "rows, and the limit"),
        ({"data": "source: pendulum, train: 5000, size: 500"}, "pixels, and the limit"),
        ({"data": "source: pendulum, train: 900, shard: 1"}, "1,300 shards"),
        ({"data": "source: pendulum, steps: 5000"}, "frames in a shard"),
        ({"data": "source: pendulum, shard: 1", "seeds": [*range(2000)]}, "shards in all"),
        ({"data": "source: gymnasium, id: CartPole-v1, train: 30000000"}, "rows, and the limit"),
        ({"data": "source: ecg, annealing_chains: 10000000"}, "annealing_chains is 10,000,000"),
        ({"block": f"model: crbm, seed: {many(101)}, history: {many(100)}"}, "10,100 combinations"),
        ({"seeds": [*range(10**5)]}, "seeds has 100,000 values"),
        ({"block": "model: crbm, options: {hidden: 1e9}"}, "runs.0.options.hidden is"),
        ({"block": f"model: crbm, epochs: {'9' * 400}"}, "epochs is over"),
        ({"block": f"model: crbm, epochs: {'9' * 5000}"}, "not valid YAML"),
        ({"rest": "exhibits: [" + "summary," * 501 + "]"}, "501 exhibits"),
        ({"data": f"{LOG}, reading: {{missing: {'x' * 140_000}}}"}, "settings take"),
        ({"rest": bomb("[{}]")}, "values, and the limit is 100,000"),
        ({"rest": bomb("{{<<: [{}]}}")}, "values, and the limit is 100,000"),
        ({"rest": "options: &a {k: *a}"}, "contains itself"),
        ({"rest": "options: " + "[" * 600}, "nested too deeply"),
        ({"rest": "#" * 2**20}, "bytes, and the limit"),
    ],
)
def test_a_study_beyond_a_limit_is_refused_before_it_is_planned(given, message):
    with pytest.raises(InputError, match=message):
        flow(**given)


def test_the_command_gives_a_mistake_one_line_and_starts_no_job():
    flow()
    Path("s.yaml").write_text(Path("s.yaml").read_text().replace("level", "levl"))
    line = [sys.executable, "-m", "boltzdyn", "run", "s.yaml"]
    done = subprocess.run(line, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("Error: s.yaml: log.csv has no column 'levl'")
    assert "common.smk" not in done.stdout + done.stderr
    assert not Path("results").exists()
