"""Hopfield networks."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import quad

import boltzdyn as bd
from boltzdyn.energy.integrator import integrate
from boltzdyn.errors import InputError
from boltzdyn.models.hopfield.settling import relaxing, settle_binary, sweep
from diffusion_oracles import review_drift

NAMES = "hopfield", "continuous-hopfield"


def patterns(count, units, seed=0):
    return np.random.default_rng(seed).choice([-1.0, 1.0], (count, units))


def flipped(states, share):
    return np.where(np.random.default_rng(1).random(states.shape) < share, -states, states)


def arbitrary(name, units=7, **options):
    """A network with biases, and with weights that no patterns gave."""
    random, model = np.random.default_rng(0), bd.create(name, **options).fit(patterns(2, units))
    upper = np.triu(random.normal(size=(units, units)), 1)
    model.parameters.update(weights=upper + upper.T, bias=random.normal(size=units))
    return model, model.parameters["weights"], model.parameters["bias"]


def test_storage_is_hebbian_and_the_energy_counts_each_pair_once():
    stored = patterns(3, 7)
    expected = (sum(np.outer(p, p) for p in stored) - 3 * np.eye(7)) / 7
    assert_allclose(bd.create("hopfield").fit(stored).parameters["weights"], expected)
    model, weights, bias = arbitrary("hopfield")
    for state in stored:
        pairs = sum(weights[i, j] * state[i] * state[j] for i in range(7) for j in range(i))
        assert model.energy(state) == pytest.approx(-pairs - bias @ state)


def test_no_update_raises_the_energy_of_any_state():
    model, weights, bias = arbitrary("hopfield")
    for unit in range(7):
        states = np.array(list(product([-1.0, 1.0], repeat=7)))
        before = model.energy(states)
        sweep(states, np.ones(states.shape, bool), weights, bias, np.array([unit]), 0.0)
        change = model.energy(states) - before
        assert change.max() <= 0
        assert np.mean(change < 0) == 0.5


def test_ties_keep_the_state_and_unknown_units_are_decided(single):
    cues = np.array([[1.0, -1.0, 0.0]])
    found = settle_binary(single, np.zeros((3, 3)), np.zeros(3), cues, np.ones((1, 3), bool), 0)
    assert_array_equal(found, [[1, -1, 1]])


def test_recall_ends_where_no_flip_lowers_the_energy():
    model = bd.create("hopfield").fit(patterns(6, 20))
    for state in model.recall(patterns(30, 20, seed=2)):
        assert model.energy(state * (1 - 2 * np.eye(20))).min() >= model.energy(state) - 1e-9


def test_recall_breaks_near_a_load_of_0_14():
    def overlap(load):
        stored = patterns(int(400 * load), 400)
        return np.mean(bd.create("hopfield").fit(stored).recall(flipped(stored, 0.1)) * stored)

    assert overlap(0.10) > 0.98
    assert overlap(0.22) < 0.6


def test_the_continuous_energy_is_eq_4_and_falls_at_the_rate_of_the_dynamics():
    model, weights, bias = arbitrary("continuous-hopfield", slope=3.0)
    states, (theta, _) = np.linspace(-1, 0.8, 7), relaxing(weights, bias, 3.0)
    outputs, rates = np.tanh(1.5 * states), review_drift(theta, states)
    integrals = sum(quad(lambda s: np.arctanh(s) / 1.5, 0, end)[0] for end in outputs)
    expected = -outputs @ weights @ outputs / 2 - bias @ outputs + integrals
    assert model.energy(outputs) == pytest.approx(expected)
    after, before = (model.energy(np.tanh(1.5 * (states + t * rates))) for t in (1e-6, -1e-6))
    assert (after - before) / 2e-6 == pytest.approx(-1.5 * (1 - outputs**2) @ rates**2)


def test_the_continuous_energy_never_rises_and_the_states_settle(single):
    model, weights, bias = arbitrary("continuous-hopfield", slope=20.0)
    theta, step = relaxing(weights, bias, 20.0)
    starts = 0.1 * np.random.default_rng(1).normal(size=(20, 7))
    paths = integrate(single, theta, starts, np.full(2000, step), step).astype(float)
    energies = model.energy(np.tanh(10 * paths).reshape(-1, 7)).reshape(20, -1)
    assert np.diff(energies).max() < 1e-5
    assert np.abs(review_drift(theta, paths[:, -1])).max() < 1e-3


def test_continuous_states_are_graded_and_near_the_corners_at_a_high_slope():
    stored = patterns(1, 50)
    for slope in (2.5, 4.0, 30.0):
        found = (
            bd.create("continuous-hopfield", slope=slope).fit(stored).recall(flipped(stored, 0.2))
        )
        level = 1.0
        for _ in range(200):
            level = np.tanh(slope / 2 * 49 / 50 * level)
        assert_allclose(found, level * stored, atol=1e-3)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("off", [-1, 0])
def test_memories_are_recalled_and_filled_in_the_users_coding(name, off, tmp_path):
    signed = patterns(3, 60)
    stored, cues = (np.where(own > 0, 1.0, off) for own in (signed, flipped(signed, 0.15)))
    bd.create(name).fit(stored).save(tmp_path / "model.npz")
    model = bd.load(tmp_path / "model.npz")
    assert_allclose(model.recall(cues), stored, atol=0.02)
    cues[:, 40:] = np.nan
    filled = model.fill(cues)
    assert_array_equal(filled[:, :40], cues[:, :40])
    assert_allclose(filled[:, 40:], stored[:, 40:], atol=0.1)


@pytest.mark.parametrize(
    ("name", "call", "message"),
    [
        (NAMES[0], lambda m: m.fit([[1, 0.5], [1, 0]]), "0.5 in row 0, column 1.* be 0 or 1"),
        (NAMES[0], lambda m: m.recall([1, 0, 1]), "be -1 or 1"),
        (NAMES[0], lambda m: m.energy(np.ones((2, 4))), "4 columns, and the model 3"),
        (NAMES[0], lambda m: m.fit([["a", "b"]]), "not an array of real"),
        (NAMES[1], lambda m: m.fill([2, np.nan, 1]), "between -1 and 1"),
    ],
)
def test_bad_input_is_refused_with_its_cause(name, call, message):
    with pytest.raises(InputError, match=message):
        call(bd.create(name).fit([[1, -1, 1]]))
