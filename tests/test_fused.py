"""Kernels that take a whole chain, sequence or step give what single steps give."""

import copy
import warnings
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import boltzdyn as bd
from boltzdyn.core.flat import FlatTracker
from boltzdyn.energy.machine import Machine
from boltzdyn.energy.store import ParameterStore
from boltzdyn.energy.units import Binary
from boltzdyn.errors import ExtrapolationWarning, InputError
from boltzdyn.models.sequence import dynamics
from boltzdyn.models.sequence.folded import FoldedNetwork
from boltzdyn.models.static.rbm import restricted
from boltzdyn_kernels.draws import Draws
from helpers import plant

NAMES = ["speed", "fixed", "angle", "idle", "push", "pull"]


@pytest.mark.parametrize(("visible", "hidden"), [(1, 1), (7, 32), (70, 33)])
@pytest.mark.parametrize("shifted", [False, True])
def test_a_whole_chain_makes_the_draws_of_its_sweeps(exact, visible, hidden, shifted):
    random = np.random.default_rng(0)
    store = ParameterStore(exact, {"weights": random.normal(size=(visible, hidden))}, random)
    layers = Binary(store, "visible", visible, bias=-0.5), Binary(store, "hidden", hidden, bias=0.3)
    if shifted:
        layers = [layer.shifted(random.normal(size=(20, layer.size))) for layer in layers]
    machine, grey = restricted(store, *layers), random.uniform(-1, 1, (20, visible)).clip(0)
    fused, single = Draws.seeded(exact, 5), Draws.seeded(exact, 5)
    with mock.patch.object(machine, "sweep", side_effect=AssertionError):
        found = machine.sweeps(grey, fused, 4)
    assert_array_equal(found, Machine.sweeps(machine, grey, single, 4))
    assert fused.next_stream() == single.next_stream()


def wide(seed, order=range(6)):
    """A plant with a constant state and a constant action, and its columns in some order."""
    data, order = plant(seed, trajectories=2, steps=120), np.array(order)
    states, push = np.array(data.states), np.array(data.actions)
    table = np.dstack(
        [states[..., 0] * 50 + 7, 3 + 0 * push, states[..., 1], 0 * push, push, push**2]
    )
    table, names = table[..., order], [NAMES[index] for index in order]
    return bd.Trajectories(table[..., :3], table[..., 3:], names=names)


@pytest.fixture(
    scope="module",
    params=[
        ("crbm", {"history": 3}),
        ("crbm", {"history": 0, "input_delay": 0}),
        ("io-trbm", {"input_delay": 3}),
        ("arx", {}),
        ("var", {}),
        ("persistence", {}),
    ],
    ids=str,
)
def model(request):
    name, options = request.param
    trained = {"rule": "prediction-error", "updates": 60} if name.endswith("rbm") else {}
    with warnings.catch_warnings(action="ignore"):
        return bd.create(name, threads=1, **options).fit(wide(0), validation=wide(1), **trained)


def stepwise():
    return mock.patch.object(FoldedNetwork, "of", return_value=None)


def tracked(model, data):
    """Through plain rows, and each kind of row that the flat kernels decline."""
    states, actions = data.states[0].copy(), data.actions[0].copy()
    states[20, 0] = states[35] = actions[50, 0] = np.nan
    states[60], actions[70] = 5 + 6 * states[60], 9 + actions[70]
    tracker, found = model.track(data.excerpt([(0, 0, 10)])), []
    with warnings.catch_warnings(record=True, action="always") as caught:
        for row in range(10, len(states)):
            if row % 17 == 0:
                found.append(tracker.rollout(actions[None, :4]))
            form = [np.asarray, list, np.float32][row % 3]
            found.append(tracker.step(form(actions[row - 1])))
            if row % 19 == 0:
                found.append(tracker.rollout(actions[None, :4]))
            if row != 90:
                tracker.observe(form(states[row]))
    values = [np.concatenate([getattr(own, n).ravel() for own in found]) for n in ("mean", "std")]
    return values, [str(warning.message) for warning in caught]


@pytest.mark.parametrize("order", [range(6), [1, 2, 0, 5, 3, 4]])
def test_the_flat_tracker_gives_the_forecasts_and_warnings_of_the_general_one(model, order):
    with mock.patch.object(
        FlatTracker, "observe", autospec=True, side_effect=FlatTracker.observe
    ) as flat:
        found, said = tracked(model, wide(2, order))
    assert flat.call_count > 70
    with stepwise():
        expected, expected_said = tracked(model, wide(2, order))
    assert_allclose(found, expected, 1e-3, 1e-3)
    assert said == expected_said
    assert said


@pytest.mark.parametrize("wrong", [1.0, [1.0, 2.0], [1, np.inf, 1], "abc", [1, [2, 3], 1], None])
def test_a_refused_value_leaves_the_tracker_where_it_was(model, wrong):
    data = wide(2)
    tracker, other = (model.track(data.excerpt([(0, 0, 10)])) for _ in range(2))
    for row in (10, 11):
        if model.schema.action_size:
            with pytest.raises(InputError):
                tracker.step(wrong)
        found, expected = (own.step(data.actions[0][row - 1]) for own in (tracker, other))
        assert_array_equal([found.mean, found.std], [expected.mean, expected.std])
        with pytest.raises(InputError):
            tracker.observe(wrong)
        for own in (tracker, other):
            own.observe(data.states[0][row])
    with pytest.raises(InputError, match="Call step first"):
        tracker.observe(data.states[0][12])


def test_a_copy_of_a_tracker_goes_its_own_way(model):
    data = wide(2)
    tracker = model.track(data.excerpt([(0, 0, 10)]))
    tracker.step(data.actions[0][9])
    other, means = copy.deepcopy(tracker), []
    for own in (other, tracker):
        own.observe(data.states[0][10])
        means.append(own.step(data.actions[0][10]).mean)
    assert_array_equal(*means)


@pytest.mark.parametrize("values_at_once", [500, dynamics.VALUES_AT_ONCE])
def test_a_whole_free_run_has_the_noise_of_single_steps(model, values_at_once, monkeypatch):
    monkeypatch.setattr(dynamics, "VALUES_AT_ONCE", values_at_once)
    data = wide(2)
    data.states[1][8, 0] = np.nan
    with warnings.catch_warnings(action="ignore", category=ExtrapolationWarning):
        with mock.patch.object(dynamics.SequenceDynamics, "step", side_effect=AssertionError):
            found = model.simulate(data, 10, seed=3)
        with stepwise():
            expected = model.simulate(data, 10, seed=3)
    assert_allclose([found.mean, found.std], [expected.mean, expected.std], 1e-3, 1e-3)
