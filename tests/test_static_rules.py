"""The static rules, against enumerated kernels and the finite differences of their objectives."""

from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, logsumexp, softmax

import boltzdyn as bd
import machines
from boltzdyn import registry
from boltzdyn.models.static.rules.centring import Centring
from boltzdyn.models.static.rules.critics import neighbour_scores, potential
from boltzdyn_kernels.draws import Draws
from machines import assert_same, bits, finite_differences, numbered, take_gradients, tiny

pytestmark = pytest.mark.filterwarnings("ignore::boltzdyn.errors.TrainingWarning")

STATES = bits(4)
DATA = STATES[[3, 3, 12, 9]]


def rule_for(machine, name, **options):
    settings = registry.rule_options(name, "rbm", options)
    return registry.find_rule(name, "rbm").implementation()(settings, machine)


def mean_update(made, rule, data, steps=1, burn_in=0):
    """For each case, with the parameters frozen."""
    draws = Draws.seeded(made.machine.backend, 0)
    for step in range(1, burn_in + steps + 1):
        rule.contrast(made.machine, data, draws, step)
        if step == burn_in:
            take_gradients(made.store)
    return {name: total / (steps * len(data)) for name, total in take_gradients(made.store).items()}


def log_weights(made):
    return machines.rbm({name: w.values for name, w in made.store.weights.items()}, STATES)


def contrast_with(made, probabilities):
    """The gradient of −F, on the data less under a fixed distribution."""
    weights = np.bincount(numbered(DATA), minlength=16) / len(DATA) - probabilities
    return finite_differences(made.store, lambda: weights @ log_weights(made))


def gibbs_kernel(theta):
    def table(logits, states):
        return np.prod(np.where(states, expit(logits[:, None]), expit(-logits[:, None])), axis=2)

    hidden = bits(theta["weights"].shape[1])
    up = table(STATES @ theta["weights"] + theta["hidden_bias"], hidden)
    return up @ table(hidden @ theta["weights"].T + theta["visible_bias"], STATES)


@pytest.fixture
def made(exact):
    return tiny(exact, "rbm", 4, hidden=3, scale=1.5)


def test_cd_follows_the_k_step_kernel_and_loses_its_bias_as_k_grows(made):
    exact, biases = contrast_with(made, softmax(log_weights(made))), []
    for k in (1, 2, 12):
        reached = np.linalg.matrix_power(gibbs_kernel(made.theta), k)[numbered(DATA)].mean(0)
        found = mean_update(made, rule_for(made.machine, "cd", k=k), DATA.repeat(10000, axis=0))
        assert_same(found, contrast_with(made, reached), 0.01)
        biases.append(np.abs(found["weights"] - exact["weights"]).max())
    assert biases[0] > biases[1] > biases[2]
    assert biases[0] > 0.04  # which PCD, below, is without


@pytest.mark.parametrize("name", ["pcd", "tempering", "variational"])
def test_the_negative_phase_converges_to_the_exact_gradient(made, name):
    rule = rule_for(made.machine, name, **{"samples" if name == "variational" else "chains": 300})
    found = mean_update(made, rule, DATA, 120, 30)
    assert_same(found, contrast_with(made, softmax(log_weights(made))), 0.015)


def test_fast_pcd_without_a_fast_rate_is_pcd():
    plain = bd.create("bm", hidden=3).fit(DATA, "pcd", epochs=20).parameters
    for rate, same in ((0, True), (0.5, False)):
        fast = bd.create("bm", hidden=3).fit(DATA, "fast-pcd", epochs=20, fast_rate=rate)
        assert np.array_equal(fast.parameters["weights"], plain["weights"]) == same


def test_fast_weights_and_tempering_cross_barriers_that_trap_pcd(single):
    given = {"weights": np.full((8, 1), 5.0), "visible_bias": np.full((1, 8), -2.5)}
    given |= {"hidden_bias": np.array([[-20.0]]), "visible_centre": np.full((1, 8), 0.5)}
    given |= {"hidden_centre": np.array([[0.5]])}
    data, switches = single.upload([[0] * 8, [1] * 8]), {}
    for name, options in {"pcd": {}, "fast-pcd": {"fast_rate": 0.5}, "tempering": {}}.items():
        machine, draws = (
            tiny(single, "rbm", 8, hidden=1, given=given).machine,
            Draws.seeded(single, 0),
        )
        rule, modes = rule_for(machine, name, chains=3, **options), []
        for step in range(1, 301):
            rule.contrast(machine, data, draws, step)
            take_gradients(machine.store)
            hidden = rule.arrays.get("resting")
            hidden = machine.features(rule.arrays["chains"][:3]) if hidden is None else hidden
            modes.append(hidden > 0.5)
        switches[name] = np.sum(np.diff(modes[20:], axis=0))
    assert min(switches["fast-pcd"], switches["tempering"]) > 3 * switches["pcd"] + 10


def test_every_rung_has_its_own_distribution_and_the_ladder_adapts(made):
    rule, draws = (
        rule_for(made.machine, "tempering", rungs=4, chains=3000),
        Draws.seeded(made.machine.backend, 0),
    )
    for step in [1, *range(2, 30), *range(10**9, 10**9 + 20)]:  # at last, the ladder stands still
        rule.negatives(made.machine, DATA, draws, step)
    ladder, theta = rule.arrays["ladder"], made.theta
    assert (ladder[0], ladder[-1]) == (1, 0)
    assert np.abs(ladder - np.linspace(1, 0, 4)).max() > 0.02
    for beta, states in zip(ladder, rule.arrays["chains"].reshape(4, 3000, 4), strict=True):
        heated = {"weights": beta * theta["weights"]}
        for layer in ("visible", "hidden"):
            base = np.log(theta[f"{layer}_centre"] / (1 - theta[f"{layer}_centre"]))
            heated[f"{layer}_bias"] = beta * theta[f"{layer}_bias"] + (1 - beta) * base
        found = np.bincount(numbered(states), minlength=16) / 3000
        assert_allclose(found, softmax(machines.rbm(heated, STATES)), atol=0.03)


def test_weighted_cd_is_exact_on_all_states_and_targets_the_square_on_samples(made):
    rule, probabilities = rule_for(made.machine, "weighted-cd"), softmax(log_weights(made))
    rule.negatives = lambda *_: STATES
    assert_same(mean_update(made, rule, DATA), contrast_with(made, probabilities))
    rule.negatives = lambda *_: STATES.repeat(np.round(probabilities * 20000).astype(int), axis=0)
    assert_same(
        mean_update(made, rule, DATA),
        contrast_with(made, probabilities**2 / np.sum(probabilities**2)),
        2e-3,
    )


@pytest.mark.parametrize("name", ["ratio-matching", "score-matching"])
def test_matching_descends_the_reviews_objective_weighted_by_the_data(exact, name):
    made, counts = tiny(exact, "rbm", 4, hidden=3, scale=0.4), np.arange(16) % 5 + 1

    def conditionals(weights):
        neighbours = np.stack([weights[np.arange(16) ^ bit] for bit in (8, 4, 2, 1)], axis=1)
        return weights[:, None] / (weights[:, None] + neighbours)

    def loss():
        true, own = conditionals(counts), conditionals(np.exp(log_weights(made)))
        gaps = true - own if name == "ratio-matching" else 1 / true - 1 / own
        return counts @ np.sum(gaps**2, axis=1) / counts.sum()

    options = {"clip": 30} if name == "score-matching" else {}
    data, expected = STATES.repeat(counts, axis=0), finite_differences(made.store, lambda: -loss())
    assert_same(mean_update(made, rule_for(made.machine, name, **options), data), expected)
    assert_same(
        mean_update(made, rule_for(made.machine, name, flips=2, **options), data, 300),
        expected,
        0.06 * np.abs(expected["visible_bias"]).max(),
    )


def test_score_matching_is_clipped_where_its_objective_has_no_floor(made):
    gaps = np.array([[-50.0, -2, 1.9, 2.1, 50]])
    gains = rule_for(made.machine, "score-matching", clip=2).gain(gaps)[0]
    assert gains[0] == gains[1]
    assert gains[2] > 10 > 0.1 > gains[3] > gains[4]


def test_the_wasserstein_gradient_is_that_of_the_smoothed_transport_cost(made):
    costs = np.abs(STATES[:, None] - DATA).sum(2)

    def transport():
        masses, kernel, columns = softmax(log_weights(made)), np.exp(-costs / 0.7), np.ones(4)
        for _ in range(200):
            rows = masses / (kernel @ columns)
            columns = 0.25 / (rows @ kernel)
        plan = rows[:, None] * kernel * columns
        return np.sum(plan * (costs + 0.7 * np.log(plan / masses[:, None] / 0.25)))

    probabilities = softmax(log_weights(made))[:, None]
    values = potential(costs, np.log(probabilities), 0.7, 200)
    made.machine.add_gradient(STATES, probabilities * (values - np.sum(probabilities * values)))
    assert_same(take_gradients(made.store), finite_differences(made.store, transport))


def test_wasserstein_minds_a_distant_error_more_than_a_near_one(made):
    scores = rule_for(made.machine, "wasserstein").scores(
        made.machine, STATES[[0]], STATES[[0, 1, 3, 15]]
    )
    assert np.all(np.diff(scores[:, 0]) < 0)


@pytest.mark.parametrize("name", ["wasserstein", "beam"])
def test_a_critic_raises_its_frozen_score_beside_the_likelihood(made, name):
    rule, table = rule_for(made.machine, name, likelihood_weight=0.3), np.sin(np.arange(16.0))
    samples = STATES.repeat(np.round(softmax(log_weights(made)) * 50000).astype(int), axis=0)
    rule.negatives, rule.scores = lambda *_: samples, lambda *_: table[numbered(samples), None]

    def objective():
        logs = log_weights(made) - logsumexp(log_weights(made))
        return 0.3 * logs[numbered(DATA)].mean() + 0.7 * np.exp(logs) @ table

    assert_same(mean_update(made, rule, DATA), finite_differences(made.store, objective), 1e-3)


def test_beams_critic_tells_samples_between_the_modes_from_those_on_them(exact):
    samples, data = [0.01, 5.0, 5.1, 5.2, 9.99], [0.0, 0.1, 0.2, 9.8, 9.9, 10.0]
    scores = neighbour_scores(exact, np.c_[samples + data], 5, 2)
    assert scores[:, 0].tolist() == [1, -1, -1, -1, 1]


def test_the_variational_bound_is_tight_at_the_model_and_the_proposal_descends_it(exact):
    made = tiny(exact, "rbm", 4, hidden=1, given={"hidden_bias": np.zeros((1, 1))})
    rule, theta = rule_for(made.machine, "variational", components=2), made.theta
    logits = theta["visible_bias"] + bits(1) @ theta["weights"].T
    sizes = np.logaddexp(0, logits).sum(1)
    made.store.weights["hidden_bias"].values[:] = sizes[0] - sizes[1]  # now an even mixture
    logs = log_weights(made)

    def weigh(logits):
        rule.arrays["proposal"][:] = expit(logits)
        proposal = stats.bernoulli(expit(logits)[:, None]).pmf(STATES).prod(2).mean(0)
        found, slope = rule.weigh(made.machine, STATES, np.log(proposal)[:, None])
        assert_allclose(found[:, 0], logs - np.log(proposal))
        return logsumexp(2 * logs - np.log(proposal)) / 2, slope

    assert weigh(logits)[0] == pytest.approx(logsumexp(logs))
    nudge, (bound, slope) = 1e-6 * np.eye(8)[5].reshape(2, 4), weigh(logits + 0.5)
    assert bound > logsumexp(logs) + 0.05
    assert (weigh(logits + 0.5 + nudge)[0] - bound) / 1e-6 == pytest.approx(-slope[1, 1] / 2, 1e-3)


def test_a_centred_step_does_not_depend_on_which_state_is_called_on(exact):
    """Flipping all visible bits changes a plain gradient step, and not a centred one."""

    def after_a_step(flipped, centred):
        theta = tiny(exact, "rbm", 4, hidden=3).theta
        if flipped:
            theta["hidden_bias"] += theta["weights"].sum(0)
            theta |= {name: -theta[name] for name in ("weights", "visible_bias")}
            theta["visible_centre"] = 1 - theta["visible_centre"]
        made = tiny(exact, "rbm", 4, hidden=3, given=theta)
        made.machine.add_gradient(np.abs(DATA - flipped), 0.25)
        made.machine.add_gradient(np.abs(STATES - flipped), -1 / 16)

        def step():
            for name, gradient in take_gradients(made.store).items():
                made.store.weights[name].values[:] += gradient

        (Centring(made.machine) if centred else SimpleNamespace(update=lambda go: go())).update(
            step
        )
        return softmax(log_weights(made))[:: -1 if flipped else 1]

    assert_allclose(after_a_step(1, True), after_a_step(0, True))
    assert np.abs(after_a_step(1, False) - after_a_step(0, False)).max() > 1e-3


@pytest.mark.parametrize("name", registry.rules_for("rbm"))
def test_every_rule_learns_two_noisy_patterns(name):
    random = np.random.default_rng(0)
    data = np.abs(
        random.integers(2, size=(200, 1)) * np.array([1, 1, 1, 0, 1, 1])
        - (random.random((200, 6)) < 0.1)
    )
    model = bd.create("rbm", hidden=3).fit(data, name, epochs=100, learning_rate=0.05)
    independent = bd.create("independent").fit(data).log_likelihood(data).mean
    assert model.log_likelihood(data).mean > independent + 0.5
