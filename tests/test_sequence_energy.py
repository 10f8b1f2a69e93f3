"""Sequence models' mathematics, against enumeration and finite differences through time."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, log_softmax, logsumexp, softmax

import boltzdyn as bd
import machines
from boltzdyn import registry
from boltzdyn.models.sequence import densities, unroll
from boltzdyn.models.sequence.labels import label_scores
from boltzdyn.models.sequence.rules import add_label_gradient
from machines import assert_same, bits, take_gradients
from sequences import KINDS, recording, tiny


def rule_for(made, name, **options):
    settings = registry.rule_options(name, made.model.name, options)
    return registry.find_rule(name, made.model.name).implementation()(settings, made.network)


def taught(made):
    made.network.refresh()
    frames = np.nan_to_num(made.segments.states)
    return unroll.teacher_force(
        made.network, made.segments, frames, made.segments.scored, made.draws()
    )


def step_likelihoods(made):
    """(steps, trajectories)."""
    known = taught(made)
    step = known.step(made.network)
    found = densities.log_weight(step, known.states) - densities.exact(step)
    return found.reshape(made.segments.scored.shape)


def gradients(made):
    made.network.settle(0)
    return take_gradients(made.store)


def some_slopes_agree(made, objective, found):
    """Along random directions in each array, which costs far less than each weight in turn."""
    random, moved = np.random.default_rng(0), 0
    for name, weights in made.store.trained.items():
        direction, middle, ends = random.normal(size=weights.shape), weights.values.copy(), []
        for sign in (1, -1):
            weights.values[:] = middle + sign * 1e-6 * direction
            made.network.refresh()
            ends.append(objective())
        weights.values[:] = middle
        expected = (ends[0] - ends[1]) / 2e-6
        assert np.sum(found[name] * direction) == pytest.approx(expected, rel=1e-4, abs=1e-6), name
        moved += abs(expected) > 1e-4
    assert moved >= 3


@pytest.mark.parametrize(("name", "binary"), [kind for kind in KINDS if kind[0] != "trbm"])
def test_cd_with_an_exact_negative_phase_is_the_likelihoods_gradient_through_time(
    exact, name, binary
):
    made = tiny(exact, name, recording(binary), scale=0.3 if name == "ss-srtrbm" else 0.5)
    nodes, masses = np.polynomial.hermite_e.hermegauss(14)
    points = bits(2) if binary else 1.6 * np.array([*itertools.product(nodes, nodes)])
    volumes = 0 if binary else np.log(np.outer(masses, masses)).ravel() + (points**2).sum(1) / 5.12

    def weights(step):
        each = [-step.machine.free_energy(np.tile(p, (step.cases, 1)))[:, 0] for p in points]
        return np.transpose(each) + volumes

    def subtract_model(step, *_):
        for point, probabilities in zip(points, softmax(weights(step), 1).T, strict=True):
            step.machine.add_gradient(np.tile(point, (step.cases, 1)), -probabilities[:, None])

    def objective():
        known = taught(made)
        step = known.step(made.network)
        return densities.log_weight(step, known.states).sum() - logsumexp(weights(step), 1).sum()

    if not binary:  # any fixed points define a Z that shows an error, and fewer are quicker
        points, volumes = points[::25], volumes[::25]
    rule = rule_for(made, "cd")
    rule.subtract_model = subtract_model
    rule.add(made.network, made.segments, made.draws())
    some_slopes_agree(made, objective, gradients(made))


@pytest.mark.parametrize(("horizon", "gaps"), [(1, False), (1, True), (5, True)])
@pytest.mark.parametrize(("name", "binary"), [*KINDS, ("narx", False)])
def test_the_gradient_of_fed_back_forecasts_is_exact(exact, name, binary, horizon, gaps):
    data = recording(binary, (12, 9))
    if gaps:
        data.states[0][5, 0] = data.states[1][5] = np.nan
    made = tiny(
        exact, name, data, "prediction-error", **{"input_history": 2} if name == "io-trbm" else {}
    )
    rule, segments = rule_for(made, "prediction-error", horizon=horizon), made.segments
    segments.scored[0] = False  # a step of burn-in
    rule.add(made.network, segments, made.draws())
    count = np.sum(~np.isnan(segments.states[segments.scored]))
    some_slopes_agree(
        made, lambda: -count * rule.score(made.network, segments, made.draws()), gradients(made)
    )


@pytest.mark.parametrize("binary", [True, False])
def test_the_four_way_models_label_gradient_is_exact(exact, binary):
    made = tiny(exact, "ffw-crbm", recording(binary))
    add_label_gradient(made.network, taught(made))

    def objective():
        known = taught(made)
        return np.sum(known.labels * log_softmax(label_scores(made.network, known)[1], 1))

    some_slopes_agree(made, objective, gradients(made))


@pytest.mark.parametrize("binary", [True, False])
def test_smccd_contrasts_the_data_under_the_pasts_hidden_units_with_both_chains(exact, binary):
    made = tiny(exact, "ffw-crbm", recording(binary))
    rule_for(made, "smccd").add(made.network, made.segments, made.draws())

    def energy(step, states, hidden):
        visible, above = step.residuals(states), step.machine.layers[1]
        coupling = np.sum(step.machine.inputs(1, {0: visible}) * hidden, axis=1, keepdims=True)
        return step.visible.energy(visible) + above.energy(hidden) - coupling

    # What the chains find is held while the weights move.
    known, draws, biases = taught(made), made.draws(), made.network.label_bias
    step, by_class = known.step(made.network), label_scores(made.network, known)[0]
    prior = expit(step.machine.layers[1].bias)
    hidden = step.machine.layers[1].draw(0 * prior, draws)
    sample = step.visible.draw(step.machine.inputs(0, {1: hidden}), draws)
    energies = np.hstack([energy(own, known.states, hidden) for own in by_class])
    shares = softmax(biases.values - energies, 1)

    def objective():
        step = known.step(made.network)
        data = np.sum(known.labels * biases.values) - 2 * energy(step, known.states, prior).sum()
        labels = np.sum(shares * label_scores(made.network, known)[1])
        return data + step.machine.free_energy(sample).sum() - labels

    some_slopes_agree(made, objective, gradients(made))


def all_sequences(steps):
    return bd.Trajectories([*bits(2 * steps).reshape(-1, steps, 2)], labels=["a"] * 4**steps)


def rbm_probability(weights, visible_bias, hidden_bias, state):
    theta = {"weights": weights, "visible_bias": visible_bias, "hidden_bias": hidden_bias}
    return softmax(machines.rbm(theta, bits(2)))[machines.numbered(state[None])[0]]


@pytest.mark.parametrize("name", ["crbm", "rtrbm", "srtrbm", "rnn-rbm", "lstm-rbm"])
def test_the_probabilities_of_all_sequences_sum_to_one(exact, name):
    history = int(name == "crbm")  # whose first frame is given
    logs = step_likelihoods(tiny(exact, name, all_sequences(3), scale=1.5, history=history))
    assert np.exp(logs.sum(0)).sum() == pytest.approx(4**history)


def by_hand(made, states, biases, advance, memory):
    """The probability of each step, from its biases."""
    theta, found = made.theta, []
    for state in states:
        visible, hidden = biases(memory)
        found.append(
            rbm_probability(
                theta["weights"],
                theta["visible_bias"] + visible,
                theta["hidden_bias"] + hidden,
                state,
            )
        )
        memory = advance(memory, state)
    return found


@pytest.mark.parametrize(("name", "logit"), [("rtrbm", None), ("srtrbm", 50), ("srtrbm", -50)])
def test_an_rtrbm_follows_its_recursion_and_a_graph_masks_it(exact, name, logit):
    data = recording(True, [6], actions=False)
    given = {"graph_logits": np.full((2, 2), logit)} if logit else {}
    made = tiny(exact, name, data, given=given, history=0, scale=1.5)
    theta, mask = made.theta, np.eye(2) if logit == -50 else 1
    theta["weights"] *= mask
    loop = theta["memory_hidden_weights"] * mask
    expected = by_hand(
        made,
        data.states[0],
        lambda r: (0, r @ loop),
        lambda r, v: expit(v @ theta["weights"] + theta["hidden_bias"] + r @ loop),
        np.zeros(2),
    )
    assert_allclose(np.exp(step_likelihoods(made)[:, 0]), expected)


@pytest.mark.parametrize("name", ["rnn-rbm", "lstm-rbm"])
def test_an_rnn_rbms_biases_read_the_memory_of_the_step_before(exact, name):
    data = recording(True, [6], actions=False)
    made = tiny(exact, name, data, history=0, memory=3)
    theta = made.theta

    def advance(memory, state):
        total = state @ theta["memory_input_weights"] + memory[0] @ theta["memory_weights"]
        total += theta["memory_bias"][0]
        if name == "rnn-rbm":
            return np.tanh(total), None
        write, keep, show = expit(total[:9]).reshape(3, 3)
        cell = keep * memory[1] + write * np.tanh(total[9:])
        return show * np.tanh(cell), cell

    def biases(memory):
        return memory[0] @ theta["memory_visible_weights"], memory[0] @ theta[
            "memory_hidden_weights"
        ]

    expected = by_hand(made, data.states[0], biases, advance, np.zeros((2, 3)))
    assert_allclose(np.exp(step_likelihoods(made)[:, 0]), expected)


def test_a_trbms_sampled_paths_average_to_the_forward_algorithm(exact):
    states = recording(True, [4], actions=False).states[0]
    made = tiny(exact, "trbm", bd.Trajectories([states] * 4000), history=0, lags=1, scale=1.5)
    theta, hidden, forward = made.theta, bits(2), np.eye(4)[0]
    biases = theta["hidden_bias"] + hidden @ theta["memory_hidden_weights"]
    logits = (bits(2) @ theta["weights"] + biases[:, None]) @ hidden.T + bits(2) @ theta[
        "visible_bias"
    ].T
    joint = softmax(logits, axis=(1, 2))  # (hidden before, state, hidden)
    for number in machines.numbered(states):
        forward = forward @ joint[:, number]
    paths = step_likelihoods(made).sum(0)
    assert np.exp(paths).mean() == pytest.approx(forward.sum(), rel=0.06)
    assert paths.mean() < np.log(forward.sum())


@pytest.mark.parametrize(
    "name", ["crbm", "io-trbm", "gated-rbm", "factored-gated-rbm", "fcrbm", "ffw-crbm"]
)
def test_given_its_context_and_label_a_step_is_the_stated_rbm(exact, name):
    data = recording(True, [6, 6])
    options = {"io-trbm": {"input_history": 3}, "gated-rbm": {"autoregressive": False}}.get(
        name, {}
    )
    made = tiny(exact, name, data, standardise=False, **options)
    theta, inputs = made.theta, data.actions[1][-1 - options.get("input_history", 2) : -1]
    context, label = np.r_[data.states[1][3:5].ravel(), inputs.ravel()], np.array([0.0, 1])

    def weights(term):
        if f"{term}_lower_factors" not in theta:
            return theta.get(term, theta.get(f"{term}_weights", np.zeros((len(context), 2))))
        if name == "fcrbm":
            gates = label @ theta["label_styles"] @ theta[f"{term}_style_factors"]
        else:
            gates = (
                context
                @ theta["context_factors"]
                * (label @ theta.get("label_factors", np.ones((2, 2))))
            )
        return theta[f"{term}_lower_factors"] * gates @ theta[f"{term}_upper_factors"].T

    own = (
        np.tensordot(context, theta["tensor"].reshape(-1, 2, 2), 1)
        if "tensor" in theta
        else weights("weights")
    )
    biases = (
        theta[f"{layer}_bias"] + context @ weights(f"context_{layer}")
        for layer in ("visible", "hidden")
    )
    assert np.exp(step_likelihoods(made)[-1, 1]) == pytest.approx(
        rbm_probability(own, *biases, data.states[1][5])
    )


def test_without_recurrence_a_spike_and_slab_step_is_an_ssrbm(exact):
    given = {f"memory_{layer}_weights": np.zeros((2, 2)) for layer in ("hidden", "visible")}
    data = recording(False, [5], actions=False)
    made = tiny(
        exact,
        "ss-srtrbm",
        data,
        given=given | {"graph_logits": np.full((2, 2), 50)},
        history=0,
        scale=0.3,
    )
    known = taught(made)
    found = densities.log_weight(known.step(made.network), known.states)[:, 0]
    assert_allclose(found, machines.spike_slab(made.theta, known.states))


@pytest.mark.parametrize("binary", [True, False])
def test_annealing_brackets_each_steps_partition_function(exact, binary):
    made = tiny(exact, "rnn-rbm", recording(binary, [300]), hidden=4, scale=0.8)
    known = taught(made)
    truth = densities.exact(known.step(made.network)).mean()
    high, low = np.mean(
        densities.annealed(known.step(made.network), known.states, made.draws(), 200), 1
    )
    assert truth - 0.15 < low < truth + 0.03
    assert truth - 0.03 < high < truth + 0.3


def test_a_real_steps_density_integrates_to_one(exact):
    made = tiny(exact, "crbm", recording(False, [12]))
    points, area = machines.grid(10, 101)
    step = taught(made).part(np.zeros(len(points), int)).step(made.network)
    assert logsumexp(
        densities.log_weight(step, points) - densities.exact(step)
    ) + area == pytest.approx(0, abs=1e-4)


def test_clipping_keeps_a_gradients_direction_and_limits_its_mean(exact):
    made, found = tiny(exact, "rnn-rbm", recording(False), "prediction-error"), {}
    state = type(
        "State", (), {"clock": made.draws().clock, "data": type("Data", (), {"mean_scored": 4.0})}
    )
    for clip in (0, 0.01):
        rule_for(made, "prediction-error", clip=clip).add_gradient(
            made.network, made.segments, state
        )
        found[clip] = take_gradients(made.store)
    norms = {clip: np.sqrt(sum(np.sum(g**2) for g in own.values())) for clip, own in found.items()}
    assert norms[0] > 10 * norms[0.01]
    assert norms[0.01] / 2 == pytest.approx(0.01)  # the optimiser divides by the two segments
    assert_same({name: g * norms[0] / norms[0.01] for name, g in found[0.01].items()}, found[0])
