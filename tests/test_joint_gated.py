"""The joint gated RBM, against the enumeration of the paper's Eq. 11."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logsumexp

import boltzdyn as bd
from boltzdyn.energy.store import ParameterStore
from boltzdyn.errors import InputError
from boltzdyn.models.static.machines.three_way import ThreeWay
from boltzdyn_kernels.draws import Draws

SIZES = 2, 3, 2
STATES, HIDDEN = (np.array([*product((0.0, 1.0), repeat=size)]) for size in (5, 2))


def log_weights(arrays):
    """Of each visible state, with the hidden ones summed out one by one."""
    if "tensor" in arrays:
        tensor = arrays["tensor"].reshape(SIZES)
    else:
        tensor = np.einsum("if,jf,kf->ijk", *(arrays[f"{n}_factors"] for n in ("x", "y", "hidden")))
    terms = np.einsum("ijk,si,sj,tk->st", tensor, STATES[:, :2], STATES[:, 2:], HIDDEN)
    biases = STATES @ arrays["visible_bias"].T + arrays["hidden_bias"] @ HIDDEN.T
    return logsumexp(terms + biases, axis=1)


@pytest.fixture(params=[0, 3], ids=["tensor", "factors"])
def machine(request, exact):
    random = np.random.default_rng(0)
    found = ThreeWay(ParameterStore(exact, {}, random), SIZES, request.param)
    for weights in found.store.trained.values():
        weights.values[...] = random.normal(0, 1.3, weights.shape)
    return found


def test_the_free_energy_and_its_gradient(machine):
    arrays, shares = machine.store.download(), np.random.default_rng(1).normal(size=(32, 1))
    assert_allclose(-machine.free_energy(STATES)[:, 0], log_weights(arrays), atol=1e-6)
    assert_allclose(machine.log_partition(), logsumexp(log_weights(arrays)), atol=1e-6)
    machine.add_gradient(STATES, shares)
    for name, weights in machine.store.trained.items():
        for nudge in 1e-5 * np.eye(weights.values.size).reshape(-1, *weights.shape):
            up, down = (log_weights(arrays | {name: arrays[name] + s * nudge}) for s in (1, -1))
            assert_allclose(np.sum(weights.gradient * nudge), (up - down) @ shares / 2, atol=1e-9)


@pytest.mark.parametrize("clamped", [[], [0, 1], [2, 3, 4]], ids=["jointly", "y of x", "x of y"])
def test_sweeps_reach_the_distribution(machine, exact, clamped):
    states, free = np.ones((10_000, 5)), ~np.isin(np.arange(5), clamped)
    draws = Draws.seeded(exact, 0)
    for _ in range(25):
        states = machine.sweep(states, draws, free=free)
    expected = np.exp(log_weights(machine.store.download())) * STATES[:, clamped].all(axis=1)
    counts = np.bincount((states @ 2 ** np.arange(5)[::-1]).astype(int), minlength=32)
    assert_allclose(counts / len(states), expected / expected.sum(), atol=0.025)


@pytest.mark.filterwarnings("ignore::boltzdyn.errors.TrainingWarning")
@pytest.mark.parametrize("factors", [0, 16])
def test_it_infers_either_layer_from_the_other(factors):
    x = 1.0 * (np.random.default_rng(0).random((600, 5)) < 0.5)
    pairs, model = (
        np.c_[x, np.roll(x, 1, axis=1)],
        bd.create("joint-gated-rbm", hidden=6, factors=factors),
    )
    model.fit(pairs[:500], epochs=30, learning_rate=0.05, progress=False)
    for hidden in (np.arange(10) < 5, np.arange(10) >= 5):
        filled = model.fill(np.where(hidden, np.nan, pairs[500:]), steps=40)
        assert np.abs(filled.round() - pairs[500:])[:, hidden].mean() < 0.1


def test_a_case_must_have_two_layers():
    with pytest.raises(InputError, match="cannot cut its 5 values after the first 5"):
        bd.create("joint-gated-rbm", split=5).fit(STATES)
