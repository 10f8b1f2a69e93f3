"""The plants' data, the estimation record, `fit` as a run of a study, and its exhibits."""

import json
import os
from pathlib import Path, PurePath
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import yaml
from scipy.signal import lfilter, lfiltic

import boltzdyn as bd
from boltzdyn import registry
from boltzdyn.data.estimation import rejoined
from boltzdyn.data.public import plants
from boltzdyn.data.public.fetch import fetch
from boltzdyn.data.split import in_turn
from boltzdyn.errors import InputError
from boltzdyn.figures.numbers import Numbers
from boltzdyn.figures.plants import runs as draw_runs
from boltzdyn.models.sequence.options import CrbmOptions
from boltzdyn.provenance.code import module_hashes
from boltzdyn.provenance.verify import verify
from boltzdyn.studies import resources
from boltzdyn.studies.config import Settings, load_study
from boltzdyn.studies.plan import Plan
from boltzdyn.studies.run import run
from printing import faults

STUDIES = Path(__file__).parents[1] / "workflow" / "studies"
ROWS, WARMUP = 100, 10
ARX = {"model": "arx", "history": [1, 2], "options": {"input_delay": 0}}


def plan(folder, runs, dataset=(), **more):
    """On a log of a linear plant with two outputs, whose sizes differ."""
    random = np.random.default_rng(0)
    drive, level = random.normal(size=ROWS), np.zeros(ROWS)
    for row in range(2, ROWS):
        level[row] = 1.2 * level[row - 1] - 0.5 * level[row - 2] + drive[row - 1]
    outputs = level[:, None] * [1, 30] + random.normal(size=(ROWS, 2)) * [0.1, 6]
    table = pd.DataFrame(np.c_[outputs, drive], columns=["a [m]", "b [mm]", "u"])
    table.to_csv(folder / "log.csv", index=False)
    log = {"source": "files", "paths": "log.csv", "actions": "u", "warmup": WARMUP, **dict(dataset)}
    study = {"title": "t", "datasets": {"log": log}, "runs": runs, "exhibits": [], **more}
    (folder / "own.yaml").write_text(yaml.safe_dump(study))
    return Plan(load_study(Settings(study=str(folder / "own.yaml")), STUDIES))


@pytest.mark.parametrize(("count", "lengths"), [(2, [40, 40]), (10, [50] * 8)])
def test_splits_are_rejoined_only_where_they_were_one_recording(count, lengths):
    rows = np.arange(count * 50.0).reshape(count, 50, 1)
    whole = rejoined(*in_turn(bd.Trajectories(list(rows), list(-rows)))[:2]).data
    assert [*map(len, whole.states)] == lengths
    np.testing.assert_array_equal(whole.states, rows[: len(lengths), : lengths[0]])
    np.testing.assert_array_equal(whole.actions, -np.array(whole.states))


def test_a_plants_validation_rows_are_not_repeated():
    text = "\n".join(["gas,carbon", *(f"{-row},{row}" for row in range(200))])
    train, validation, test = plants.gas_furnace({"gas_furnace.csv": text.encode()})
    assert rejoined(train, validation).cases.ravel().tolist() == [*range(100)]
    assert test.cases[0] == 100


def test_the_batterys_grid_keeps_the_charge_of_short_pulses():
    times, current = np.array([[4, 4.5, 19, 21, 40.5], [0, 30, 0, -10, 0]])
    voltage, mean = plants.cycler_grid(times, 2 * times, current).T
    assert voltage == pytest.approx([20, 40, 60, 80])
    assert mean == pytest.approx([1.5, -1, -1, 0])


@pytest.mark.skipif("BOLTZDYN_DATA" not in os.environ, reason="BOLTZDYN_DATA is not set")
@pytest.mark.parametrize(
    ("name", "order", "warmup", "known"),
    [
        ("coupled-drives-low", 5, 10, 0.219),
        ("coupled-drives-high", 5, 10, 0.356),
        ("bouc-wen", 20, 300, 1.5e-4),
        ("emps", 20, 20, 7.76),
        ("wiener-hammerstein", 10, 50, 43.4),
    ],
)
def test_least_squares_scores_what_it_is_known_to(name, order, warmup, known):
    def regressors(y, u):
        lagged = [np.roll(y, lag + 1) for lag in range(order)]
        return np.hstack([*lagged, *(np.roll(u, lag) for lag in range(order)), np.ones_like(y)])

    entry = registry.find(registry.DatasetEntry, name)
    files = {PurePath(file).name: fetch(file, **source) for file, source in entry.files.items()}
    train, validation, test = entry.implementation()(files)
    whole = rejoined(train, validation).data
    past = np.vstack([own[order:] for own in map(regressors, whole.states, whole.actions)])
    weights = np.linalg.lstsq(past, np.vstack([own[order:] for own in whole.states]))[0].ravel()
    truth, feedback = test.cases.ravel(), np.r_[1, -weights[:order]]
    driven = regressors(test.cases, *test.data.actions)[warmup:, order:] @ weights[order:]
    run, _ = lfilter([1], feedback, driven, zi=lfiltic([1], feedback, truth[:warmup][::-1]))
    assert np.sqrt(np.mean((run - truth[warmup:]) ** 2)) == pytest.approx(known, rel=0.02)


def test_the_table_holds_the_scores_of_a_search_on_the_whole_estimation_record(tmp_path):
    exhibits = [{"kind": "against-arx", "relative": "log", "published": {"log": "=1 (a paper)"}}]
    jobs = plan(
        tmp_path,
        [{"model": "fit"}, ARX],
        {"learn_from": "estimation"},
        exhibits=[*exhibits, "runs-against-arx"],
        evaluation={"splits": ["validation", "test"]},
    )
    for job in jobs.jobs:
        run(job, tmp_path, locations=jobs.locations)
    folder = tmp_path / "own"
    assert verify(folder).problems == []
    results, scores = bd.open_study(folder), {}
    assert set(results.metrics["split"]) == {"", "test"}
    log = pd.read_csv(tmp_path / "log.csv").to_numpy()[:, :2]
    for key, model in results.metrics.groupby("run")["model"].first().items():
        np.testing.assert_allclose(results.data(key, "train").states, [log[:80]], 1e-6)
        forecast = results.model(key).simulate(results.data(key, "test"), WARMUP, 16)
        mean, low, high = (
            own[0][WARMUP:] for own in (forecast.mean, *map(forecast.quantile, (0.05, 0.95)))
        )
        truth = log[80 + WARMUP :]
        error = np.mean(np.sqrt(np.mean((mean - truth) ** 2, axis=0)) / truth.std(axis=0))
        scores.setdefault(model, []).append((error, np.mean((low <= truth) & (truth <= high))))
    ((ours, covered),), (best, _) = scores["fit"], min(scores["arx"])
    table = pd.read_csv(folder / "against-arx.csv", index_col="dataset")
    found = table.loc["log", ["fit", "best ARX", "ratio", "90 % coverage"]].astype(float)
    assert [*found] == pytest.approx([ours, best, ours / best, covered], rel=0.01)
    assert table.loc["maximum", "ratio"] == table.loc["geometric mean", "ratio"] == found["ratio"]
    assert table.loc["log", "published"] == "'=1 (a paper)"
    (search,) = json.loads((folder / "study.json").read_text())["searches"].values()
    assert search["chosen"]
    assert len(search["trials"]) > 1
    assert faults(draw_runs(Numbers.read(folder), "fit", [])) == []


def test_no_run_learns_from_the_rows_that_it_is_scored_on(tmp_path):
    for splits, scored in (["validation", "test"], "test"), (["validation"], "validation"):
        jobs = plan(tmp_path, [{"model": "fit"}, {"model": "arx"}], evaluation={"splits": splits})
        search, linear = jobs.runs
        assert search.evaluate.inputs.keys() == {"model", "training", scored}
        is_rejoined = search.train.inputs["train"] != linear.train.inputs["train"]
        assert is_rejoined == (scored == "test")


def test_a_run_without_validation_data_does_not_wait_for_it_to_stop(tmp_path):
    (planned,) = plan(tmp_path, [{"model": "crbm"}], {"learn_from": "estimation"}).runs
    assert "validation" not in planned.train.inputs
    assert planned.train.parameters["rule_options"]["patience"] == 0


def test_a_study_may_choose_its_evaluators(tmp_path):
    planned, _ = plan(tmp_path, [ARX], evaluation={"only": "free-run"}).runs
    assert planned.evaluate.parameters["evaluators"].keys() == {"axes", "free-run"}
    with pytest.raises(InputError, match="Did you mean 'free-run'"):
        plan(tmp_path, [ARX], evaluation={"only": "freerun"})


def test_the_key_of_a_search_covers_its_candidates_and_their_defaults(tmp_path):
    search, linear = (own.train for own in plan(tmp_path, [{"model": ["fit", "arx"]}]).runs)
    code = module_hashes(search.modules).keys()
    assert {registry.find_model(name).module for name in ("arx", "crbm", "rnn-rbm")} <= code
    assert "boltzdyn.identification.search" in code - module_hashes(linear.modules).keys()
    with mock.patch.dict(CrbmOptions.__init__.__kwdefaults__, hidden=33):
        assert plan(tmp_path, [{"model": "fit"}]).runs[0].train.key != search.key
    assert [resources.threads(job, 1) for job in (search, linear)] == [2, 1]
    assert resources.gpus(search, "cuda") == 0


@pytest.mark.parametrize(
    ("block", "exhibit", "message"),
    [
        ({"rule": "cd"}, {}, "chooses its own rules"),
        ({"options": {"hidden": 4}}, {}, "hidden"),
        ({"choose": {"metric": "free_run_rmse"}}, {}, "needs held-out validation data"),
        ({"model": "var"}, {}, "runs of 'fit' and of 'arx'"),
        ({"model": "var", "history": [1, 2]}, {"model": "var"}, "one setting"),
        ({}, {"relative": ["lgo"]}, "Did you mean 'log'"),
        ({}, {"published": {"log": 0.3}}, "a text for a data set"),
    ],
)
def test_what_cannot_be_run_or_shown_is_refused(tmp_path, block, exhibit, message):
    with pytest.raises(InputError, match=message):
        plan(
            tmp_path,
            [{"model": "fit", **block}, ARX],
            exhibits=[{"kind": "against-arx", **exhibit}],
        )


def test_creating_the_search_as_a_model_points_to_identify():
    with pytest.raises(InputError, match=r"boltzdyn\.identify"):
        bd.create("fit")
