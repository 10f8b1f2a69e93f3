"""A user's own study: its files, its choices, its results, and that nothing is lost or leaked."""

import errno
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import boltzdyn as bd
from boltzdyn import storage
from boltzdyn.data.split import Split
from boltzdyn.errors import BoltzdynError, InputError
from boltzdyn.locks import try_lock
from boltzdyn.provenance.study_file import read_study
from boltzdyn.provenance.verify import verify
from boltzdyn.studies.clean import clean
from boltzdyn.studies.flow import Flow
from boltzdyn.studies.publish import publish
from boltzdyn.studies.run import run
from pipeline import ROOT

STUDY = """
title: Tank
datasets:
  tank: { source: files, paths: tank.csv, states: level, actions: pump }
runs:
  - { model: arx, history: [1, 2] }
exhibits: [leaderboard]
"""
RESULTS = Path("results")


def project(folder, text=STUDY):
    random, level = np.random.default_rng(0), np.zeros(200)
    pump = random.uniform(0, 1, 200)
    for t in range(2, 200):
        level[t] = 1.2 * level[t - 1] - 0.5 * level[t - 2] + pump[t - 1] + random.normal(0, 0.01)
    folder.mkdir(parents=True)
    pd.DataFrame({"level": level, "pump": pump}).to_csv(folder / "tank.csv", index=False)
    (folder / "study.yaml").write_text(text)
    return folder / "study.yaml"


def flow_of(study):
    return Flow({"study": str(study)}, ROOT, str)


def carry_out(study):
    """As Snakemake would, but in this process. Gives the stages that ran."""
    flow = flow_of(study)
    jobs = list(flow.pending.values())
    flow.start(1)
    try:
        for job in jobs:
            run(job, flow.results, locations=flow.plan.locations)
    finally:
        flow.finish(False)
    return [job.stage for job in jobs]


def edit(study, old, new):
    assert old in study.read_text()
    study.write_text(study.read_text().replace(old, new))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


@pytest.fixture
def study(tmp_path, monkeypatch):
    """In a home folder, and run from elsewhere."""
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    return project(tmp_path / "home" / "alice" / "project")


@pytest.mark.parametrize("typed", ["tank.csv", "{folder}/tank.csv", "{folder}/../data/tank.csv"])
def test_published_results_name_no_user_and_hold_no_rows(study, typed):
    shutil.copytree(study.parent, study.parent.with_name("data"))
    edit(study, "tank.csv", typed.format(folder=study.parent))
    carry_out(study)
    publish(RESULTS, "study")
    published = RESULTS / "published" / "study"
    assert not [name for name, content in contents(published).items() if b"alice" in content]
    assert read_study(published)["datasets"]["tank"]["paths"] == ["tank.csv"]
    assert not storage.read_arrays(published / "examples.npz", "examples")[1]


def test_rows_are_kept_for_an_exhibit_that_shows_them(study):
    edit(study, "[leaderboard]", "[forecasts]")
    carry_out(study)
    kept = storage.read_arrays(RESULTS / "study/examples.npz", "examples")[1]
    assert sorted(name.split("/")[1] for name in kept) == 2 * ["free_run"] + 2 * ["state_name"]


@pytest.mark.parametrize("differs", ["study.yaml", "tank.csv"])
def test_another_study_of_the_same_name_is_refused(study, differs):
    carry_out(study)
    publish(RESULTS, "study")
    other = project(study.parent.with_name("other"), STUDY)
    edit(other.with_name(differs), "2", "3")
    with pytest.raises(InputError, match="holds another study of this name"):
        flow_of(other)
    shutil.rmtree(RESULTS / "study")
    carry_out(other)
    before = contents(RESULTS / "published/study")
    with pytest.raises(InputError, match="holds another study of this name"):
        publish(RESULTS, "study")
    assert contents(RESULTS / "published/study") == before


def test_a_study_that_has_moved_keeps_its_results(study):
    carry_out(study)
    moved = study.parent.rename(study.parent.with_name("moved")) / study.name
    assert carry_out(moved) == []
    edit(moved, "[1, 2]", "1")
    assert carry_out(moved) == ["collect", "draw"]


def test_notes_beside_the_results_stay(study):
    carry_out(study)
    publish(RESULTS, "study")
    notes = [RESULTS / folder / "notes.txt" for folder in ("study", "published/study")]
    for path in notes:
        path.write_text(str(path))
    edit(study, "[leaderboard]", "[settings]")
    carry_out(study)
    publish(RESULTS, "study")
    for path in notes:
        assert path.read_text() == str(path)
        assert {own.stem for own in path.parent.glob("*.md")} == {"settings"}


def test_a_users_file_in_the_way_is_not_replaced(study):
    (RESULTS / "study").mkdir(parents=True)
    (RESULTS / "study/metrics.csv").write_text("mine")
    with pytest.raises(InputError, match="is no study's result"):
        flow_of(study)
    (RESULTS / "study/metrics.csv").rename(RESULTS / "study/settings.csv")
    carry_out(study)
    edit(study, "[leaderboard]", "[settings]")
    with pytest.raises(InputError, match="is no study's result"):
        flow_of(study)


def test_data_that_is_remade_with_other_bytes_is_trained_on_again(study, monkeypatch):
    carry_out(study)
    next(RESULTS.glob("store/*/train.npz")).unlink()
    thinned = Split.thinned
    monkeypatch.setattr(Split, "thinned", lambda split, every, limit: thinned(split, 2, limit))
    assert "train" in carry_out(study) + carry_out(study)
    assert not verify(RESULTS / "study").problems


def test_a_full_disk_leaves_the_earlier_results_whole(study, monkeypatch):
    def full(path, *_, **__):
        if "lineage" in path.name:  # the last that is written
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, *_, **__)

    carry_out(study)
    before, write = contents(RESULTS / "study"), Path.write_text
    edit(study, "[1, 2]", "1")
    monkeypatch.setattr(Path, "write_text", full)
    with pytest.raises(BoltzdynError, match="No space left"):
        carry_out(study)
    assert contents(RESULTS / "study") == before
    assert not verify(RESULTS / "study").problems


def test_a_job_refuses_damaged_input(study):
    carry_out(study)
    next(RESULTS.glob("store/*/train.npz")).write_bytes(b"cut short")
    with pytest.raises(InputError, match="is not what its record says"):
        run(flow_of(study).plan.runs[0].train, RESULTS, again=True)
    assert len(list(RESULTS.glob("store/*/model.npz"))) == 2


def test_a_missing_model_is_made_again_in_a_copy(study):
    carry_out(study)
    RESULTS.rename("first")
    shutil.copytree("first", RESULTS, copy_function=shutil.copy)
    assert carry_out(study) == []
    next(RESULTS.glob("store/*/model.npz")).unlink()
    assert carry_out(study) == ["train", "evaluate", "collect", "draw"]


def test_a_block_without_data_sets_runs_on_all_that_suit(study):
    edit(study, "runs:", "  well: { source: double-well }\n  bits: { source: patterns }\nruns:")
    edit(study, "exhibits", "  - { model: [gaussian, rbm] }\nexhibits")
    runs = flow_of(study).plan.collect.parameters["runs"]
    assert {own["dataset"] for own in runs if own["model"] == "rbm"} == {"tank", "bits"}
    assert {own["dataset"] for own in runs if own["model"] == "arx"} == {"tank", "well"}
    assert {own["dataset"] for own in runs if own["model"] == "gaussian"} == {
        "tank",
        "well",
        "bits",
    }


@pytest.mark.parametrize(
    "name", ["paper", "beyond", "static", "dynamics", "diffusion", "control", "chorales"]
)
def test_the_shipped_studies_keep_their_runs(name, study):
    def counts(runs):
        return runs.drop_duplicates(["run", "dataset"])["dataset"].value_counts().to_dict()

    planned = pd.DataFrame(flow_of(name).plan.collect.parameters["runs"])
    assert counts(planned) == counts(bd.open_study(ROOT / "results/published" / name).metrics)


def test_names_that_look_like_dates_or_numbers_are_text(study):
    log = pd.read_csv(path := study.with_name("tank.csv"))
    log.assign(square=log.pump**2).to_csv(path, index=False, header=["level", "on", "010"])
    edit(study, "title: Tank", "title: 2024")
    edit(study, "actions: pump", "actions: [on, 010], reading: { sheet: 2024-03-01 }")
    planned = flow_of(study).plan.study
    tank = planned["datasets"]["tank"]
    assert (planned["title"], tank["actions"]) == ("2024", ["on", "010"])
    assert tank["reading"] == {"sheet": "2024-03-01"}


def test_pixels_of_an_environment_that_draws_nothing_are_refused(study, monkeypatch):
    import gymnasium

    class Blind(gymnasium.Env):
        action_space = observation_space = gymnasium.spaces.Box(-1, 1, (1,))

    spec = gymnasium.envs.registration.EnvSpec("Blind-v0", Blind)
    monkeypatch.setitem(gymnasium.registry, "Blind-v0", spec)
    files = "files, paths: tank.csv, states: level, actions: pump"
    edit(study, files, "gymnasium, id: Blind-v0, observe: pixels")
    with pytest.raises(InputError, match="draws no frames"):
        carry_out(study)


def test_scoring_an_opened_model_on_its_data_gives_the_tables_number(study):
    edit(study, "history: [1, 2]", "history: 2, options: { input_delay: [1, 2] }")
    carry_out(study)
    results = bd.open_study(RESULTS / "study")
    rows = results.metrics.query("metric == 'one_step_rmse'")
    assert list(rows["input_delay"]) == [1, 2]
    assert pd.read_csv(RESULTS / "study/metrics.csv").columns[-2:].tolist() == [
        "status",
        "input_delay",
    ]
    for row in rows.itertuples():
        data = results.data(row.run, "test")
        errors = (results.model(row.run).predict(data).mean[0] - data.states[0])[10:]
        assert row.value == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert len(results.data(row.run, "train").states[0]) == 120
    with pytest.raises(InputError, match="comes without its models"):
        (published := bd.open_study(ROOT / "results/published/quick")).model(
            published.metrics["run"][0]
        )


def test_only_the_best_on_validation_data_sees_the_test_data(study):
    options = "options: { hidden: 2, updates: 10, input_delay: [4, 1] }"
    block = (
        f"model: narx, history: 2, {options}, choose: {{ metric: one_step_rmse, seeds: [5, 6] }}"
    )
    edit(study, "model: arx, history: [1, 2]", block)
    carry_out(study)
    results = bd.open_study(RESULTS / "study")
    rows = results.metrics.query("metric == 'one_step_rmse'")
    found = rows[["split", "input_delay", "seed"]].to_numpy().tolist()
    assert found == [["validation", 4, 0], ["validation", 1, 0], ["test", 1, 5], ["test", 1, 6]]
    assert results.model(rows["run"].iloc[-1]).options.input_delay == 1
    with pytest.raises(InputError, match="never saw the test data"):
        results.data(rows["run"].iloc[0], "test")
    assert not verify(RESULTS / "study").problems
    assert carry_out(study) == []


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[1, 2] }", "1, choose: { metric: free_run_rsme } }", "Did you mean 'free_run_rmse'"),
        ("[1, 2] }", "1, choose: { metric: free_run_rmse, seeds: 0 } }", "must be new"),
        ("[leaderboard]", "[{ kind: leaderboard, name: metrics }]", "is taken"),
        ("[leaderboard]", "[{ kind: leaderboard, name: ../up }]", "Rename the exhibit"),
        ("[1, 2] }", "1, choose: { metric: coverage_90 } }", "Give `best`"),
        ("[1, 2] }", "1, choose: { metric: train_seconds } }", "is a cost"),
        ("[leaderboard]", "[{ metric: free_run_rmse }]", "needs a kind"),
        ("[leaderboard]", "[{ kind: leaderboard, colour: red }]", "Unknown key"),
    ],
)
def test_a_mistake_is_named_when_planning(study, old, new, message):
    edit(study, old, new)
    with pytest.raises(InputError, match=message):
        flow_of(study)


def test_clean_frees_what_neither_a_study_nor_a_running_job_uses(study):
    carry_out(study)
    assert clean(RESULTS) == []
    old = flow_of(study).plan.runs[1]
    edit(study, "[1, 2]", "1")
    carry_out(study)
    trained, scored = (RESULTS / job.folder for job in (old.train, old.evaluate))

    storage.write_json(scored / ".state/evaluate.reads", "reads", {"inputs": old.evaluate.inputs})
    with try_lock(scored / ".state/evaluate.lock"):
        assert clean(RESULTS) == []
    (trained / "notes.txt").write_text("mine")
    assert {own.stage for own in clean(RESULTS, dry_run=True)} == {"train", "evaluate"}
    assert (trained / "model.npz").exists()
    clean(RESULTS)
    assert (list(contents(trained)), scored.exists()) == (["notes.txt"], False)
    assert carry_out(study) == []


def test_clean_spares_a_study_that_has_not_finished(study):
    carry_out(study)
    for path in (RESULTS / "study").glob("*.*"):
        if path.is_file():
            path.unlink()
    assert clean(RESULTS) == []
    shutil.rmtree(RESULTS / "study")
    assert len(clean(RESULTS)) == 5


def test_an_old_study_without_data_sets_ran_on_the_first():
    folder = ROOT / "results/published/quick"
    assert json.loads((folder / "study.json").read_text())["runs"][0]["dataset"] is None
    assert read_study(folder)["runs"][0]["dataset"] == ["pendulum"]
