"""The batches and weight cost that follow the size of the data."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import boltzdyn as bd
from boltzdyn.errors import CheckpointError
from boltzdyn.training.gradient import GradientPhase
from helpers import SMALL, plant


def fitted(data, **options):
    model = bd.create("latent-frbm", history=1, codes=4, latent_states=0, threads=1, **SMALL)
    return model.fit(data, **{"epochs": 2, "progress": False, **options})


def assert_same(one, other):
    for name, values in one.parameters.items():
        assert_array_equal(values, other.parameters[name], err_msg=name)


def noise(transitions, frame_shape=(2, 2)):
    states, actions = np.random.default_rng(0).normal(size=(2, 1, transitions + 1, 4))
    return bd.Trajectories(states, actions, frame_shape=frame_shape)


@pytest.mark.parametrize(
    ("data", "batch_size", "weight_cost"),
    [
        (noise(200), 15, 1),
        (noise(200, frame_shape=None), 15, 0.15),
        (noise(2000), 25, 0.6),
        (noise(9000), 100, 0.15),
    ],
)
def test_the_default_batch_follows_the_data(data, batch_size, weight_cost):
    given = fitted(data, validation=data, batch_size=batch_size, weight_cost=weight_cost)
    assert_same(fitted(data, validation=data), given)


def test_a_warm_start_on_little_data_keeps_the_batches_of_much(tmp_path):
    fitted(noise(9000), validation=noise(50)).save(tmp_path / "model.npz")
    default, full = (
        bd.load(tmp_path / "model.npz").fit(noise(200), warm_start=True, progress=False, **options)
        for options in ({}, {"batch_size": 100})
    )
    assert_same(default, full)


def test_a_checkpoint_of_other_batches_is_refused(tmp_path):
    fitted(noise(50), batch_size=7, checkpoint=tmp_path / "run.npz")
    with pytest.raises(CheckpointError, match="batch_size was 7"):
        fitted(noise(50), checkpoint=tmp_path / "run.npz")


@pytest.mark.parametrize("epochs_before_the_stop", [1, 2])
def test_a_stopped_run_goes_on_with_its_batches(epochs_before_the_stop, tmp_path, monkeypatch):
    data, run_epoch, begun = plant(0, 10), GradientPhase.run_epoch, []
    saving = {"checkpoint": tmp_path / "run.npz", "checkpoint_seconds": 0}

    def stopping(phase, epoch):
        if len(begun) == epochs_before_the_stop:  # the first is the encoder's
            raise KeyboardInterrupt
        begun.append(epoch)
        run_epoch(phase, epoch)

    with monkeypatch.context() as patch:
        patch.setattr(GradientPhase, "run_epoch", stopping)
        with pytest.raises(KeyboardInterrupt):
            fitted(data, batch_size=100, **saving)
    resumed = fitted(data, **saving)
    assert resumed.training["batch_size"] == 100
    assert_same(resumed, fitted(data, batch_size=100))


def test_on_few_frames_the_defaults_name_more_actions_than_full_batches():
    data, new = (bd.collect("Acrobot-v1", n, 40, "pixels", seed=n, size=24) for n in (30, 10))
    taken = np.array(new.actions)[:, 3:-1].argmax(axis=2)

    def accuracy(**options):
        model = bd.create("latent-frbm", history=3, latent_states=0, threads=1)
        model.fit(data, validation=new, patience=0, progress=False, **options)
        return np.mean(np.array(model.infer_actions(new).mean)[:, 3:-1].argmax(axis=2) == taken)

    assert accuracy() > accuracy(batch_size=100) + 0.1
