"""The tiny study from end to end, and what does and does not run again."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import boltzdyn as bd
from boltzdyn import storage
from boltzdyn.locks import try_lock
from boltzdyn.provenance.records import record_of, records_in
from pipeline import jobs_in

REPORTS = {"collect": 1, "draw_figure2": 1, "draw_table1": 1}


def metrics_of(checkout):
    return pd.read_csv(checkout.root / "results/tiny/metrics.csv", dtype={"run": str})


def shard(checkout, split):
    """The standardised frames of a split, found through the records."""
    results = checkout.root / "results"
    for path in checkout.stored("data.npz"):
        record = record_of(path)
        while record.stage != "generate":
            record = record_of(results / next(iter(record.inputs["frames"])))
        if record.parameters["split"] == split:
            return storage.read_arrays(path, "shard")[1]


def test_a_run_ends_by_saying_where_its_results_are(finished):
    assert (
        "The results of the study 'tiny' are in results/tiny"
        in (finished.root / "said.txt").read_text()
    )
    assert ",".join(metrics_of(finished).columns) == (
        "run,dataset,model,variant,rule,history,gain,seed,split,horizon,metric,method,value,stderr,status"
    )


def test_statistics_come_from_training_frames_alone(finished):
    train, test = shard(finished, "train"), shard(finished, "test")
    assert train["states"].shape == (6, 14, 144)
    assert_allclose(train["states"].mean(axis=(0, 1)), 0, atol=1e-5)
    assert train["states"].std() == pytest.approx(1, abs=1e-5)
    assert (test["mean"] == train["mean"]).all()
    assert np.abs(test["states"].mean(axis=(0, 1))).max() > 0.1


def test_a_reported_error_is_the_stored_models_on_every_test_step(finished):
    test = shard(finished, "test")
    data = bd.Trajectories(test["states"], test["actions"])
    for row in metrics_of(finished).query("metric == 'state_sse' and status == 'ok'").itertuples():
        model = bd.load(finished.root / "results/store" / row.run / "model.npz")
        errors = (model.predict(data).mean - test["states"])[:, 2:]
        assert row.value == pytest.approx((errors**2).sum(axis=2).mean(), rel=1e-4)


def test_a_diverged_cell_shows_as_such_and_costs_no_other(finished):
    table = pd.read_csv(finished.root / "results/tiny/table1.csv", index_col="t_N")
    assert table.loc[2, "g = 1e+12"] == "diverged"
    assert float(table.loc[1, "g = 1"]) > 0
    assert "paper, g = 1" not in table  # whose frames are larger
    assert "Shortened" in table.loc[1, "source"]
    assert "diverged in epoch 1" in (finished.root / "said.txt").read_text()


def test_a_second_run_starts_no_job(finished):
    assert finished.pending() == {}


def touch_everything(checkout):
    """Inputs become newer than all that was made from them."""
    order = [
        "evaluation.npz",
        "model.npz",
        "training.json",
        "data.npz",
        "small.npz",
        "frames.parquet",
    ]
    for delay, name in enumerate(order, start=1):
        for path in checkout.stored(name):
            os.utime(path, (path.stat().st_mtime + delay,) * 2)


def add_a_model(checkout):
    checkout.edit(
        "boltzdyn/models/transition/entries.py",
        '_model("mean"',
        '_model("average", "baselines:Mean"), _model("mean"',
    )
    checkout.edit("tiny.yaml", "model: ridge", "model: [ridge, average]")


def add_unused_entries(checkout):
    added = {
        "data/public": '_dataset("other", "balls:balls", None, 1, 1, "Generated")',
        "evaluation": '_static("other", "filling", "fill")',
        "figures": '_exhibit("other", "curves:rules", PICTURE, "Another.")',
        "models/transition": '_model("other", "baselines:Mean")',
    }
    for package, entry in added.items():
        checkout.edit(f"boltzdyn/{package}/entries.py", "ENTRIES = [", f"ENTRIES = [{entry},")


def reword(checkout):
    checkout.edit("boltzdyn/core/bands.py", '"""', '# A remark.\n\n"""Reworded. ')
    checkout.edit("kernels/boltzdyn_kernels/gibbs.py", "Multiply factors", "Scale factors")


def editing(name, old, new):
    return lambda checkout: checkout.edit(name, old, new)


def recoding(name):
    return lambda checkout: checkout.add_statement(name)


def runs(count):
    return {"train": count, "evaluate": count, **REPORTS}


def deleting(name):
    return lambda checkout: (checkout.root / name).unlink()


HARMLESS = [
    touch_everything,
    reword,
    add_unused_entries,
    editing("workflow/rules/common.smk", "2>&1 |", "2>&1  |"),
    recoding("kernels/boltzdyn_kernels/cuda/backend.py"),
    recoding("boltzdyn/evaluation/transitions/novelty.py"),  # an unused evaluator
    recoding("boltzdyn/models/sequence/model.py"),  # another family
    recoding("boltzdyn/models/transition/prediction_error.py"),  # an unused rule
]
# One for each place in the graph at which the pending jobs can begin.
SCHEDULED = {
    "the frame size": (
        editing("tiny.yaml", "size: 12", "size: 10"),
        {"downscale": 3, "statistics": 1, "standardise": 3, **runs(3)},
    ),
    "a new seed": (editing("tiny.yaml", "epochs: 3", "epochs: 3, seed: [0, 1]"), runs(1)),
    "a metric": (recoding("boltzdyn/evaluation/metrics.py"), {"evaluate": 3, **REPORTS}),
    "a deleted figure": (deleting("results/tiny/figure2.pdf"), {"draw_figure2": 1}),
}
PLANNED = {
    "a package's own module": (
        recoding("boltzdyn/evaluation/__init__.py"),
        {"evaluate": 3, **REPORTS},
    ),
    "a plot": (recoding("boltzdyn/figures/curves.py"), {"draw_figure2": 1}),
    "an evaluator": (
        recoding("boltzdyn/evaluation/transitions/reconstruction.py"),
        {"evaluate": 2, **REPORTS},
    ),
    "the core": (recoding("boltzdyn/core/bands.py"), runs(3)),
    "a model": (recoding("boltzdyn/models/transition/baselines.py"), runs(1)),
    "an entry's class": (
        editing("boltzdyn/models/transition/entries.py", "baselines:Ridge", "baselines:Mean"),
        runs(1),
    ),
    "a kernel": (recoding("kernels/boltzdyn_kernels/cpu/elementary.py"), runs(3)),
    "a learning rule": (recoding("boltzdyn/models/transition/contrastive.py"), runs(2)),
    "a default": (editing("boltzdyn/options.py", "positive(1e-4)", "positive(2e-4)"), runs(2)),
    "a parameter": (editing("tiny.yaml", "epochs: 3", "epochs: 4"), runs(1)),
    "an added model": (add_a_model, runs(1)),
}


def test_changes_that_no_result_depends_on_rerun_nothing(checkout):
    for change in HARMLESS:
        change(checkout)
    assert checkout.pending() == {}


@pytest.mark.parametrize(("change", "expected"), SCHEDULED.values(), ids=SCHEDULED)
def test_a_change_reruns_exactly_what_depends_on_it(checkout, change, expected):
    change(checkout)
    assert checkout.pending() == checkout.planned() == expected


@pytest.mark.parametrize(("change", "expected"), PLANNED.values(), ids=PLANNED)
def test_a_change_is_in_the_keys_of_exactly_what_depends_on_it(checkout, change, expected):
    change(checkout)
    assert checkout.planned() == expected


def test_snakemakes_own_folder_plays_no_part(checkout):
    shutil.rmtree(checkout.root / ".snakemake")
    checkout.add_statement("boltzdyn/figures/curves.py")
    assert checkout.pending() == {"draw_figure2": 1}


def test_deleted_data_is_remade_but_retrains_nothing(checkout):
    for path in checkout.stored("frames.parquet"):
        shutil.rmtree(path.parent)
    pending = checkout.pending()
    assert pending["generate"] == 3
    assert "train" not in pending


def test_another_study_shares_data_and_runs(checkout):
    shutil.copy(checkout.root / "tiny.yaml", checkout.root / "other.yaml")
    assert checkout.pending("other.yaml") == REPORTS


def test_going_back_to_earlier_settings_restores_their_results(checkout):
    table = checkout.root / "results/tiny/table1.csv"
    before = table.read_text()
    checkout.edit("tiny.yaml", "- { model: ridge }", "# no ridge")
    checkout.edit("tiny.yaml", "[figure2, ", "[")
    table.with_name(f".metrics.csv.{'0' * 32}.partial").write_text("left by a killed job")
    checkout.snakemake()
    assert table.read_text() != before
    checkout.boltzdyn("verify", "--strict", "results/tiny")
    checkout.edit("tiny.yaml", "[table1", "[figure2, table1")
    checkout.edit("tiny.yaml", "# no ridge", "- { model: ridge }")
    assert jobs_in(checkout.snakemake()) == REPORTS
    assert table.read_text() == before
    checkout.boltzdyn("verify", "--strict", "results/tiny")


def test_a_mistake_stops_the_workflow_before_any_job(checkout):
    checkout.edit("tiny.yaml", "history: 1", "histroy: 1")
    said = checkout.snakemake(succeeds=False)
    assert "Did you mean 'history'" in said
    assert "Traceback" not in said


def test_a_second_workflow_in_the_same_folder_is_refused(checkout):
    (checkout.root / "results/tiny/table1.md").unlink()
    with try_lock(checkout.root / "results/.state/workflow.lock"):
        assert "Another run is using results" in checkout.snakemake(succeeds=False)
    assert (checkout.root / "results/tiny/table1.csv").exists()


def test_a_recorded_command_can_be_pasted_even_twice_at_once(checkout):
    run = metrics_of(checkout).query("rule == 'smccd' and status == 'ok'")["run"].iloc[0]
    folder = checkout.root / "results/store" / run
    (record,), before = records_in(folder), (folder / "model.npz").read_bytes()
    shutil.rmtree(folder)
    folder.mkdir()
    (folder / f".model.npz.{'0' * 32}.partial").write_text("left by a killed job")

    command = [sys.executable, *shlex.split(record.command)[1:]]
    both = [
        subprocess.Popen(command, cwd=checkout.root, env=checkout.environment) for _ in range(2)
    ]
    assert [process.wait() for process in both] == [0, 0]
    assert (folder / "model.npz").read_bytes() == before
    assert {path.name for path in folder.iterdir()} == {
        ".state",
        "model.npz",
        "training.json",
        "train.record.json",
    }

    # The new timing reaches the tables, although no Snakemake saw the job run.
    assert checkout.pending() == {"evaluate": 1, **REPORTS}


def kill_when(checkout, has_come):
    """The last jobs are held up, so that the workflow cannot end before a late signal."""
    command = [sys.executable, "-m", "snakemake", "--cores", "1", "--config", "study=tiny.yaml"]
    options = {"cwd": checkout.root, "env": checkout.environment, "start_new_session": True}
    with (
        try_lock(checkout.root / "results/tiny/.state/collect.lock"),
        subprocess.Popen(command, **options) as workflow,
    ):
        while not has_come():
            assert workflow.poll() is None
            time.sleep(0.002)
        os.killpg(workflow.pid, signal.SIGKILL)


def test_a_killed_workflow_goes_on_and_keeps_what_was_finished(checkout):
    """It is killed as a training starts, and then again as that ends."""
    earlier = set((checkout.root / "results/store").iterdir())

    def new(name):
        return [path for path in checkout.stored(name) if earlier.isdisjoint(path.parents)]

    checkout.edit("tiny.yaml", "epochs: 3", "epochs: 4")
    for moment in (".state/train.lock", "train.record.json"):
        kill_when(checkout, partial(new, moment))
        pending = checkout.planned()
        unfinished = [stage for stage in ("train", "evaluate") if not new(f"{stage}.record.json")]
        assert pending == dict.fromkeys(unfinished, 1) | REPORTS
    (record,) = new("train.record.json")
    before = record.read_bytes()
    assert jobs_in(checkout.snakemake()) == pending
    assert record.read_bytes() == before
    checkout.boltzdyn("verify", "--strict", "results/tiny")
    checkout.snakemake("--report", "report.html")


def test_what_is_damaged_is_made_again_and_retrains_nothing(checkout):
    damaged = [checkout.stored("data.npz")[0], checkout.root / "results/tiny/metrics.csv"]
    before = [path.read_bytes() for path in damaged]
    os.truncate(damaged[0], 1000)
    damaged[1].write_bytes(before[1].replace(b"ridge", b"ridgy"))
    started = jobs_in(checkout.snakemake())
    assert "standardise" in started
    assert "train" not in started
    assert [path.read_bytes() for path in damaged] == before
    checkout.boltzdyn("verify", "--strict", "results/tiny")
