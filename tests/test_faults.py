"""Training that is ended, killed or starved of disk goes on to the same bytes."""

import errno
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import boltzdyn as bd
from boltzdyn import storage
from helpers import moving_dots

EPOCHS = 150


def train(folder, seconds=0.0, data_seed=0, **changes):
    model = bd.create("frbm", history=2, threads=1)
    options = {"epochs": EPOCHS, "batch_size": 50, "optimiser": "adam", **changes}
    model.fit(
        moving_dots(data_seed),
        checkpoint=Path(folder, "run.npz"),
        checkpoint_seconds=seconds,
        **options,
    )
    model.save(Path(folder, "model.npz"))
    return Path(folder, "model.npz").read_bytes()


def start(folder, epoch, action, seconds):
    """Train in another process, which does something as one epoch begins."""
    script = (
        "import os, signal, test_faults; from boltzdyn.training.gradient import GradientPhase\n"
        "run = GradientPhase.run_epoch\n"
        "def interrupted(phase, epoch):\n"
        f"    if epoch == {epoch}: {action}\n"
        "    run(phase, epoch)\n"
        "GradientPhase.run_epoch = interrupted\n"
        f"test_faults.train({str(folder)!r}, {seconds})"
    )
    return subprocess.Popen([sys.executable, "-c", script], cwd=Path(__file__).parent)


def saved_epoch(folder):
    for name in ("run.npz", "run.previous.npz"):
        try:
            return storage.read_arrays(folder / name, "checkpoint")[0]["progress"]["epoch"]
        except bd.BoltzdynError as error:
            if "No such file" not in str(error):
                raise
    return 0


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, "it ended too soon"
        time.sleep(0.002)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    return train(tmp_path_factory.mktemp("undisturbed"), seconds=1e9)


def test_sigkill_at_random_moments(tmp_path, undisturbed):
    moments, reached = random.Random(0), 0
    for limit in (40, 80, 120):  # there it waits, should the signal be late
        process = start(tmp_path, limit, "signal.pause()", seconds=0)
        wait_until(lambda reached=reached: saved_epoch(tmp_path) > reached, process)
        seen = saved_epoch(tmp_path)
        time.sleep(moments.uniform(0, 0.05))
        process.kill()
        assert process.wait() == -signal.SIGKILL
        assert not (tmp_path / "model.npz").exists()
        reached = saved_epoch(tmp_path)
        assert reached >= seen
    assert train(tmp_path, seconds=1e9) == undisturbed


def test_sigterm_saves_the_run_and_ends_it(tmp_path, undisturbed):
    process = start(tmp_path, 7, "os.kill(os.getpid(), signal.SIGTERM)", seconds=1e9)
    assert process.wait() == -signal.SIGTERM
    assert saved_epoch(tmp_path) == 7
    assert train(tmp_path, seconds=1e9) == undisturbed


def fill_the_disk_after(monkeypatch, files):
    sync, count = os.fsync, iter(range(files))

    def failing(descriptor):
        if next(count, None) is None:
            os.ftruncate(descriptor, 100)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        sync(descriptor)

    monkeypatch.setattr(os, "fsync", failing)


def run_until_the_disk_is_full(folder, monkeypatch, files=5, function=train):
    with monkeypatch.context() as patch:
        fill_the_disk_after(patch, files)
        with pytest.raises(bd.BoltzdynError, match=r"Cannot write .*\.npz: No space left"):
            function(folder)


def test_a_full_disk_keeps_the_last_checkpoint(tmp_path, monkeypatch, undisturbed):
    run_until_the_disk_is_full(tmp_path, monkeypatch)
    assert saved_epoch(tmp_path) == 5
    assert not list(tmp_path.glob(".*"))
    assert train(tmp_path, seconds=1e9) == undisturbed


def test_a_truncated_checkpoint_gives_way_to_the_one_before(tmp_path, caplog, capsys):
    expected = train(tmp_path, epochs=5)
    os.truncate(tmp_path / "run.npz", 5000)
    assert train(tmp_path, epochs=5) == expected
    assert "run.npz is damaged" in caplog.text
    assert "resuming after epoch 4" in capsys.readouterr().err

    for name in ("run.npz", "run.previous.npz"):
        os.truncate(tmp_path / name, 5000)
    with pytest.raises(bd.BoltzdynError, match=r"run.npz is damaged.*delete it"):
        train(tmp_path, epochs=5)


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"seed": 1}, "seed was 0 and is now 1"), ({"data_seed": 1}, "data was")],
)
def test_a_checkpoint_from_other_settings_is_refused_and_kept(tmp_path, changes, message):
    train(tmp_path, epochs=2)
    before = (tmp_path / "run.npz").read_bytes()
    with pytest.raises(bd.BoltzdynError, match=message):
        train(tmp_path, epochs=2, **changes)
    assert (tmp_path / "run.npz").read_bytes() == before


def test_a_checkpoint_knows_how_its_data_was_cut_and_scaled(tmp_path):
    states, actions = (np.array(part) for part in (moving_dots(0).states, moving_dots(0).actions))

    def fit(*data, **shape):
        trajectories = bd.Trajectories(*data, **shape)
        bd.create("frbm").fit(trajectories, epochs=1, checkpoint=tmp_path / "run.npz")

    fit(states, actions)
    with pytest.raises(bd.BoltzdynError, match="data was"):
        fit(states, actions, frame_shape=(7, 10))
    with pytest.raises(bd.BoltzdynError, match="data was"):
        fit(states.reshape(3, 40, -1), actions.reshape(3, 40, -1))


@pytest.mark.parametrize("files", [1, 9], ids=["in pretraining", "after the best epoch"])
def test_phases_and_early_stopping_resume(tmp_path, monkeypatch, files):
    def latent(folder):
        model = bd.create("latent-frbm", codes=8, pretraining_epochs=2, threads=1)
        options = {"epochs": 12, "learning_rate": 0.02, "checkpoint_seconds": 0}
        return model.fit(
            moving_dots(0), validation=moving_dots(1), checkpoint=folder / "run.npz", **options
        )

    expected = latent(tmp_path / "whole")
    assert np.argmin([epoch["validation_score"] for epoch in expected.curves]) < 6
    run_until_the_disk_is_full(tmp_path, monkeypatch, files, latent)
    resumed = latent(tmp_path)
    assert resumed.curves == expected.curves
    for name, values in expected.parameters.items():
        assert resumed.parameters[name].tobytes() == values.tobytes()
