"""Eq. 13–19 against enumeration and finite differences."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import oracles
from boltzdyn.models.transition.contrastive import Contrast
from boltzdyn.models.transition.gibbs import Sampler
from boltzdyn.models.transition.mean_field import MeanField
from boltzdyn.models.transition.options import ContrastiveOptions
from boltzdyn.models.transition.predictor import TransitionNetwork
from boltzdyn_kernels.philox import new_clock
from helpers import as_batch, random_cases, random_frbm, take_gradients

LAYERS = ["state", "action"]


@pytest.fixture(params=[1, 3], ids="history {}".format)
def theta(request):
    return random_frbm(0, states=3, actions=2, history=request.param)


@pytest.fixture
def cases(theta):
    return random_cases(1, theta, 6)


@pytest.fixture
def network(exact, theta):
    return TransitionNetwork(exact, theta, MeanField)


@pytest.fixture
def predictor(exact, network, cases):
    return network.clamp(as_batch(exact, *cases))


def test_free_energy_is_the_sum_over_hidden_states(predictor, theta, cases):
    machine = predictor.machine
    found = machine.free_energy(machine.action.data, machine.state.data)
    assert_allclose(found, oracles.free_energy(theta, *cases), rtol=1e-12)


def test_hidden_conditional(predictor, theta, cases):
    machine = predictor.machine
    found = machine.hidden(machine.action.data, machine.state.data)
    assert_allclose(found, oracles.hidden_probabilities(theta, *cases), atol=1e-12)


@pytest.mark.parametrize("layer", LAYERS)
def test_visible_conditionals_are_unit_gaussians_at_the_energys_minimum(
    exact, network, theta, cases, layer
):
    copies, hidden = 40_000, np.array([1.0, 0.0, 1.0])
    case = [part[0] for part in cases]
    coupling = network.clamp(as_batch(exact, *(np.tile(p, (copies, 1)) for p in case))).layers[
        layer
    ]
    expected = oracles.visible_mean(theta, layer, *case, hidden)
    assert_allclose(coupling.mean(np.tile(hidden, (copies, 1))).free[0], expected, atol=1e-12)

    point = coupling.draw(np.tile(hidden, (copies, 1)), new_clock(3), 1)
    assert_allclose(point.free.mean(axis=0), expected, atol=0.025)
    assert_allclose(np.cov(point.free.T), np.eye(len(expected)), atol=0.035)
    assert (point.buffer[:, : coupling.clamped] == case[1][: coupling.clamped]).all()


def test_a_contrast_is_the_gradient_of_a_difference_of_free_energies(
    network, predictor, theta, cases
):
    machine, (past, actions, _) = predictor.machine, cases
    _, other_actions, other_target = random_cases(2, theta, 6)
    other_actions = oracles.with_last(actions, other_actions[:, -2:])
    machine.action.moved.changed().buffer[:] = other_actions
    machine.state.moved.changed().buffer[:] = other_target
    moved = machine.action.moved, machine.state.moved

    contrast = Contrast(machine)
    contrast.positive(machine.hidden(machine.action.data, machine.state.data))
    contrast.negative(machine.hidden(*moved), *moved)
    contrast.finish(ContrastiveOptions(sparsity_cost=0))

    def difference(theta):
        others = oracles.free_energy(theta, past, other_actions, other_target)
        return (others - oracles.free_energy(theta, *cases)).sum()

    expected = oracles.finite_differences(difference, theta)
    for name, found in take_gradients(network).items():
        assert_allclose(found, expected[name], atol=1e-6, err_msg=name)


def test_sparsity_pulls_the_batch_mean_to_its_target(network, predictor, theta, cases):
    machine = predictor.machine
    data = machine.action.data, machine.state.data
    contrast = Contrast(machine)
    contrast.positive(machine.hidden(*data))
    contrast.negative(machine.hidden(*data), *data)
    contrast.finish(ContrastiveOptions(sparsity_cost=0.3, sparsity_target=0.2))

    excess = oracles.hidden_probabilities(theta, *cases).mean(axis=0) - 0.2

    def term(theta):  # without the visible biases' part, which does not hold h
        return (
            0.3
            * (
                oracles.energy(theta, *cases, excess) - oracles.energy(theta, *cases, 0 * excess)
            ).sum()
        )

    expected, found = oracles.finite_differences(term, theta), take_gradients(network)
    assert_allclose(found["hidden_bias"][0], -0.3 * 6 * excess)
    for name in found:
        assert_allclose(found[name], expected[name], atol=1e-6, err_msg=name)


@pytest.mark.parametrize("layer", LAYERS)
@pytest.mark.parametrize("reconstruct", [False, True])
@pytest.mark.parametrize("steps", [1, 4])
def test_mean_field_keeps_the_iterate_of_lowest_free_energy(
    predictor, theta, cases, layer, reconstruct, steps
):
    past, actions, target = cases
    values = (target if layer == "state" else actions[:, -2:]) * reconstruct
    iterates, energies = [], []
    for _ in range(steps):
        values = oracles.mean_field_step(theta, layer, *cases, values)
        point = (
            (actions, values) if layer == "state" else (oracles.with_last(actions, values), target)
        )
        iterates.append(values)
        energies.append(oracles.free_energy(theta, past, *point))
    expected = np.array(iterates)[np.argmin(energies, axis=0), range(6)]
    assert_allclose(predictor.infer(layer, steps, reconstruct), expected, atol=1e-7)


def test_draws_in_factor_space_have_the_law_of_projected_states(exact):
    theta, copies, hidden = (
        random_frbm(4, states=12, state_factors=4),
        60_000,
        np.array([1.0, 1.0, 0.0]),
    )
    case = [part[0] for part in random_cases(5, theta, 1)]
    batch = as_batch(exact, *(np.tile(part, (copies, 1)) for part in case))
    machine = TransitionNetwork(exact, theta, MeanField).clamp(batch).machine
    point = Sampler(machine, new_clock(6), inner_steps=1).visible(
        machine.state, np.tile(hidden, (copies, 1)), inner=True
    )
    assert not point.buffer.any(), "the shortcut was not taken"

    weights = theta["state_weights"]
    centred = point.factors - oracles.visible_mean(theta, "state", *case, hidden) @ weights
    white = centred @ np.linalg.inv(np.linalg.cholesky(weights.T @ weights)).T
    assert_allclose(white.mean(axis=0), 0, atol=0.02)
    assert_allclose(np.cov(white.T), np.eye(4), atol=0.03)


def test_an_inner_draw_of_the_action_gives_the_same_input_as_the_plain_one(predictor):
    machine, hidden = predictor.machine, np.random.default_rng(7).integers(2, size=(6, 3)) * 1.0
    sampler = Sampler(machine, new_clock(8), inner_steps=2)
    shortcut = sampler.visible(machine.action, hidden, inner=True).input.copy()
    assert not machine.action.moved.buffer.any(), "the shortcut was not taken"
    assert_allclose(shortcut, Sampler(machine, new_clock(8)).visible(machine.action, hidden).input)


def test_dependent_factors_stay_so_in_factor_space(exact):
    theta = random_frbm(4, states=12, state_factors=4)
    theta["state_weights"][:, 3] = theta["state_weights"][:, 0]
    machine = (
        TransitionNetwork(exact, theta, MeanField)
        .clamp(as_batch(exact, *random_cases(5, theta, 50)))
        .machine
    )
    point = Sampler(machine, new_clock(6), inner_steps=9).visible(
        machine.state, np.ones((50, 3)), inner=True
    )
    assert point.factors.std(axis=0).min() > 1
    assert_allclose(point.factors[:, 3], point.factors[:, 0], atol=1e-5)
