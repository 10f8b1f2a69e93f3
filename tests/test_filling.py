"""`fill` goes through a recording in blocks, whose size changes its memory and not its result."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import boltzdyn as bd
from boltzdyn.models.diffusion import kalman, particles
from boltzdyn.models.sequence import filling


def plant(*lengths, holes=0.0):
    random = np.random.default_rng(0)
    actions = [random.normal(size=(rows, 1)) for rows in lengths]
    states = [lfilter([0, 1], [1, -0.8], u + random.normal(size=(len(u), 2)), 0) for u in actions]
    for piece in states if holes else ():
        piece[random.random(piece.shape) < holes] = piece[8:15] = piece[:2, 1] = np.nan
    return bd.Trajectories(states, actions)


@pytest.mark.filterwarnings("ignore::boltzdyn.errors.TrainingWarning")
@pytest.mark.parametrize(
    ("name", "rule"),
    [
        ("rnn-rbm", "prediction-error"),
        ("trbm", "cd"),
        ("linear-gaussian", None),
        ("diffusion-network", None),
    ],
)
def test_the_size_of_a_block_changes_no_result(monkeypatch, name, rule):
    model, data = bd.create(name, hidden=2).fit(plant(60), rule, epochs=1), plant(30, 21, holes=0.1)
    whole = np.concatenate(model.fill(data))
    monkeypatch.setattr(filling, "BLOCK_VALUES", 3000)
    monkeypatch.setattr(filling, "GAP_VALUES", 3)
    monkeypatch.setattr(kalman, "BLOCK_VALUES", 100)
    monkeypatch.setattr(particles, "SMOOTHED_VALUES", 2000)
    assert np.isfinite(whole).all()
    assert_allclose(np.concatenate(model.fill(data)), whole, atol=1e-4)


def test_fill_takes_no_more_memory_than_predict(monkeypatch):
    monkeypatch.setattr(filling, "BLOCK_VALUES", 2**16)
    model, data = bd.create("arx").fit(plant(200)), plant(10_000, holes=0.005)

    def peak(call):
        call(plant(30, holes=0.1))  # which loads its kernels
        tracemalloc.start()
        try:
            call(data)
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(model.fill) < peak(model.predict)
