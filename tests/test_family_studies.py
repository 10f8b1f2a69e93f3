"""Studies of the review's families and of users' own data, with their jobs run in this process."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import boltzdyn as bd
from boltzdyn.figures.numbers import Numbers
from boltzdyn.provenance.verify import verify
from boltzdyn.studies import resources
from boltzdyn.studies.config import Settings, load_study
from boltzdyn.studies.plan import Plan
from boltzdyn.studies.recompute import recompute
from boltzdyn.studies.run import run

STUDIES = Path(__file__).parents[1] / "workflow" / "studies"


def plan(study):
    return Plan(load_study(Settings(study=str(study)), STUDIES))


def test_every_form_runs_and_is_drawn_and_audited(tmp_path):
    jobs = plan(Path(__file__).parent / "studies" / "families.yaml")
    for job in (*jobs.stored.values(), jobs.collect, *jobs.exhibits.values()):
        run(job, tmp_path, locations=jobs.locations)
    folder = tmp_path / "families"
    assert verify(folder).problems == []
    for path in folder.glob("*.png"):
        assert np.asarray(Image.open(path).convert("L")).std() > 5, path.name
    rows = (
        pd.read_csv(folder / "metrics.csv")
        .query("split == 'test'")
        .set_index(["dataset", "model", "metric"])
        .sort_index()
    )
    errors = [
        rows.loc[("heater", model, "one_step_rmse"), "value"].item()
        for model in ("arx", "persistence")
    ]
    assert errors[0] < errors[1]
    assert set(rows.loc[("patterns", "rbm", "log_likelihood"), "method"]) == {
        "exact",
        "ais",
        "reverse-ais",
    }
    assert rows.loc[("patterns", "hopfield", "overlap"), "value"].item() == 1
    assert pd.read_csv(folder / "likelihoods.csv").query("model == 'rbm'")["chosen"].count() == 1
    assert set(pd.read_csv(folder / "leaderboard.csv")["model"]) == {
        "persistence",
        "arx",
        "mlp",
        "crbm",
        "diffusion-network",
    }
    evaluated = next(
        job
        for job in jobs.stored.values()
        if job.parameters.get("model") == "crbm" and job.stage == "evaluate"
    )
    assert recompute(tmp_path / evaluated.path())[0]


def test_data_sets_that_share_a_training_keep_their_own_scores(tmp_path):
    shutil.copy(STUDIES / "heater.csv", tmp_path)
    log = plan(STUDIES / "heater.yaml").study["datasets"]["heater"]
    source = f"source: files, paths: heater.csv, states: {log['states']}, actions: {log['actions']}"
    (tmp_path / "own.yaml").write_text(
        f"title: t\ndatasets: {{near: {{{source}, horizon: 1}}, far: {{{source}, horizon: 20}}}}\n"
        "runs: [{model: arx, dataset: [near, far]}]\nexhibits: [leaderboard, forecasts]\n"
    )
    jobs = plan(tmp_path / "own.yaml")
    for job in (*jobs.stored.values(), jobs.collect):
        run(job, tmp_path, locations=jobs.locations)
    rows = pd.read_csv(tmp_path / "own" / "metrics.csv").query("metric == 'free_run_rmse'")
    near, far = rows["value"]
    assert rows["run"].nunique() == 1
    assert near < far
    shown = [cell.example("free_run") for cell in Numbers.read(tmp_path / "own").cells(True)]
    assert shown[0].shape[1] < shown[1].shape[1]


def test_on_the_pendulum_the_window_of_actions_follows_the_history(tmp_path):
    (tmp_path / "own.yaml").write_text(
        "title: t\ndatasets: {a: {source: pendulum}}\nruns: [{model: io-trbm, history: 3}]\n"
    )
    (train,) = (job for job in plan(tmp_path / "own.yaml").stored.values() if job.stage == "train")
    assert train.parameters["model_options"]["input_history"] == 3


@pytest.mark.parametrize(
    "name",
    ["static", "dynamics", "diffusion", "plants", "cartpole", "heater", "anomalies", "recognition"],
)
def test_a_shipped_study_plans_and_asks_for_resources(name):
    jobs = plan(name).stored
    assert all(0 < resources.needs(job, jobs).memory(1) < 16_000 for job in jobs.values())


def test_a_changed_log_changes_the_keys(tmp_path):
    for suffix in ("yaml", "csv"):
        shutil.copy(STUDIES / f"heater.{suffix}", tmp_path)
    first = plan(tmp_path / "heater.yaml")
    before = first.stored
    with (tmp_path / "heater.csv").open("a") as file:
        file.write("3600,1,20\n")
    assert not before.keys() & plan(tmp_path / "heater.yaml").stored.keys()
    with pytest.raises(bd.BoltzdynError, match="has changed since the study was started"):
        run(next(iter(before.values())), tmp_path / "results", locations=first.locations)


@pytest.mark.parametrize(
    ("dataset", "block", "message"),
    [
        ("a: {source: mnsit}", "model: rbm", "Did you mean 'mnist'"),
        ("a: {source: mnist}", "model: crbm", "another kind of data"),
        ("a: {source: pendulum}", "model: rbm", "another kind of data"),
        ("a: {source: pendulum}", "model: io-trbm, options: {input_history: 3}", "cannot exceed"),
        ("a: {source: mushrooms}", "model: drbm", "needs labels"),
        ("a: {source: ecg}", "model: mlp, options: {updates: 5}", "'updates'.* write 'narx'"),
        ("a: {source: ecg}", "model: mlp, options: {hidden: [[8, 8]]}", "write 'narx'"),
        ("a: {source: ecg}", "model: mlp, options: {hiden: 5}", "'hidden'\\?(?!.*narx)"),
        ("a: {source: ecg}", "model: crbm, history: 30", "Raise the warmup"),
        ("a: {source: files, paths: none.csv}", "model: var", "none.csv"),
        (
            "a: {source: files, paths: none.csv, reading: {mising: 1}}",
            "model: var",
            "Did you mean 'missing'",
        ),
        ("=a: {source: ecg}", "model: var", "Rename the data set"),
    ],
)
def test_a_study_that_cannot_run_is_refused_when_planned(tmp_path, dataset, block, message):
    (tmp_path / "own.yaml").write_text(f"title: t\ndatasets: {{{dataset}}}\nruns: [{{{block}}}]\n")
    with pytest.raises(bd.BoltzdynError, match=message):
        plan(tmp_path / "own.yaml")


def test_a_common_option_of_narx_is_not_taken_for_mlps(tmp_path):
    (tmp_path / "own.yaml").write_text(
        "title: t\ndatasets: {a: {source: ecg}}\noptions: {updates: 5}\nruns: [{model: mlp}]\n"
    )
    with pytest.raises(bd.BoltzdynError, match="write 'narx'"):
        plan(tmp_path / "own.yaml")


@pytest.mark.parametrize(
    ("source", "model", "expected"),
    [
        (
            "pendulum",
            "frbm",
            "next-frame frame-likelihood inferred-action reconstruction probe axes",
        ),
        ("pendulum", "var", "next-frame frame-likelihood axes"),
        ("tanks", "crbm", "next-frame inferred-action axes one-step step-likelihood free-run"),
        ("ecg", "last-frame", "axes one-step step-likelihood free-run"),
        ("ecg", "io-trbm", "axes one-step step-likelihood free-run long-run"),
        ("ecg", "linear-gaussian", "axes one-step step-likelihood free-run equation"),
        ("mnist", "rbm", "case-likelihood pseudo-likelihood filling case-probe gallery"),
        ("mnist", "logistic", "classification"),
        ("patterns", "hopfield", "recall"),
    ],
)
def test_a_run_is_of_the_model_named_and_gets_the_evaluators_that_suit(
    tmp_path, source, model, expected
):
    (tmp_path / "own.yaml").write_text(
        f"title: t\ndatasets: {{a: {{source: {source}}}}}\nruns: [{{model: {model}}}]\n"
    )
    *_, train, evaluate = plan(tmp_path / "own.yaml").stored.values()
    assert train.parameters["model"] == model
    assert list(evaluate.parameters["evaluators"]) == expected.split()
