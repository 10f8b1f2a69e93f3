"""Static models' mathematics, against enumeration, quadrature and finite differences."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats
from scipy.special import expit, logsumexp, softmax

import machines
from boltzdyn.energy import chains, partition
from boltzdyn.energy.spike_slab import NUDGE, Contractive
from boltzdyn.energy.store import ParameterStore
from boltzdyn.models.static import scoring
from boltzdyn.models.static.machines.noisy import integral_of_inverse
from boltzdyn_kernels.draws import Draws
from machines import assert_same, bits, finite_differences, grid, numbered, take_gradients, tiny

REAL = {"shape": 2, "units": "gaussian", "scale": 0.5}
ALONG = partial(machines.conv_rbm, shape=(5, 1), size=(2, 1), pool=(2, 1))
ACROSS = partial(machines.conv_rbm, shape=(3, 5), size=(2, 2), pool=(2, 2))
MODELS = {
    "bm": ("bm", {"shape": 3, "hidden": 2}, machines.bm),
    "rbm": ("rbm", {"shape": 4, "hidden": 3}, machines.rbm),
    "wide rbm": ("rbm", {"shape": 3, "hidden": 5}, machines.rbm),
    "gbrbm": ("gbrbm", {**REAL, "hidden": 3}, machines.rbm),
    "fuzzy-rbm": ("fuzzy-rbm", {"shape": 4, "hidden": 2}, machines.fuzzy),
    "hdrbm": ("hdrbm", {"shape": 2, "hidden": 3}, machines.labelled),
    "dbm": ("dbm", {"shape": 3, "hidden": (2, 2, 2)}, machines.dbm),
    "gaussian dbm": ("dbm", {**REAL, "hidden": (2, 2)}, machines.dbm),
    "conv-rbm 1-D": ("conv-rbm", {"shape": 5, "hidden": 2, "filter_size": 2}, ALONG),
    "conv-rbm 2-D": ("conv-rbm", {"shape": (3, 5), "hidden": 2, "filter_size": 2}, ACROSS),
    "cov-rbm": ("cov-rbm", {**REAL, "factors": 3, "gates": 2}, machines.covariance),
    "mcrbm": ("mcrbm", {**REAL, "hidden": 2, "factors": 3}, machines.covariance),
    "pot": (
        "pot",
        {
            **REAL,
            "given": {
                "gate_log_shape": np.full((1, 2), 1.6),
                "filters": np.array([[1, 0.3], [-0.4, 0.8]]),
            },
        },
        partial(machines.student, least=0.5),
    ),
    "mpot": ("mpot", {**REAL, "hidden": 2, "factors": 3}, partial(machines.student, least=0)),
    "ssrbm": ("ssrbm", {**REAL, "hidden": 2, "slabs": 2, "scale": 0.25}, machines.spike_slab),
    "csscdbm": (
        "csscdbm",
        {"shape": 5, "units": "gaussian", "hidden": (2, 2), "filter_size": 2, "scale": 0.25},
        machines.spike_slab_dbm,
    ),
}
SMALL = [name for name in MODELS if name not in ("conv-rbm 2-D", "csscdbm")]


def build(backend, key):
    name, options, oracle = MODELS[key]
    made = tiny(backend, name, **options)
    return made.machine, partial(oracle, made.theta)


def support(machine):
    """All visible states, or a grid over them, with the log of each one's volume."""
    if hasattr(machine, "label"):
        return np.array([[*v, *label] for v in bits(2) for label in np.eye(3)]), 0
    return (bits(machine.visible), 0) if machine.is_binary else grid(10, 81)


@pytest.mark.parametrize("key", MODELS)
def test_the_free_energy_sums_the_papers_energy_over_hidden_states(exact, key):
    (machine, oracle), draws = build(exact, key), Draws.seeded(exact, 0)
    data = machine.start(7, draws)[:, : machine.visible].copy()
    assert_allclose(partition.log_weight(machine, data, draws)[:, 0], oracle(data), 1e-6, 1e-6)


@pytest.mark.parametrize("key", MODELS)
def test_the_gradient_is_that_of_the_free_energy(exact, key):
    machine, _ = build(exact, key)
    states, weights = machine.start(5, Draws.seeded(exact, 0)), np.linspace(-1, 2, 5)[:, None]
    machine.add_gradient(states, weights)
    expected = finite_differences(
        machine.store, lambda: -np.sum(weights * machine.free_energy(states))
    )
    assert_same(take_gradients(machine.store), expected)


@pytest.mark.parametrize("key", SMALL)
def test_exact_and_annealed_partition_functions_match_brute_force(exact, key):
    (machine, oracle), draws = build(exact, key), Draws.seeded(exact, 1)
    points, volume = support(machine)
    truth = logsumexp(oracle(points)) + volume
    if key not in ("fuzzy-rbm", "mpot"):
        assert machine.log_partition() == pytest.approx(truth, abs=2e-4)
    assert partition.annealed(machine, draws, 500, 30).value == pytest.approx(truth, abs=0.06)
    starts = np.random.default_rng(0).choice(points, 500, p=softmax(oracle(points)))
    reverse = partition.reverse_annealed(machine, machine.complete(starts, draws), draws, 60)
    assert truth - 0.04 < reverse.value < truth + 0.1


@pytest.mark.parametrize("clamped", [False, True])
@pytest.mark.parametrize("key", SMALL)
def test_chains_reach_the_models_distribution(single, key, clamped):
    (machine, oracle), (known, count) = build(single, key), (1.0, 4000)
    points = support(machine)[0]
    points = points[points[:, 0] == known] if clamped else points
    data = np.full((count, machine.visible), np.nan)
    data[:, 0] = known if clamped else np.nan
    drawn = chains.draw(machine, single.upload(data), Draws.seeded(single, 0), 30)
    probabilities = softmax(oracle(points))
    for found, values in zip(*map(statistics, (drawn, points)), strict=True):
        mean = probabilities @ values
        assert (
            abs(found.mean() - mean)
            <= 4.5 * np.sqrt(probabilities @ (values - mean) ** 2 / count) + 1e-6
        )


def statistics(states):
    pairs = zip(*np.triu_indices(states.shape[1]), strict=True)
    return [*states.T, *(states[:, i] * states[:, j] for i, j in pairs)]


def test_annealing_brackets_a_csscdbm_tightly(exact):
    (machine, oracle), draws = build(exact, "csscdbm"), Draws.seeded(exact, 0)
    points = 2.0 * np.random.default_rng(0).normal(size=(4000, 5))
    truth = logsumexp(oracle(points) - stats.norm(0, 2).logpdf(points).sum(1)) - np.log(len(points))
    assert partition.annealed(machine, draws, 500, 50).value == pytest.approx(truth, abs=0.2)


def test_short_annealing_flatters_and_its_reverse_does_not(exact):
    made, draws = tiny(exact, "rbm", 12, hidden=10, scale=2.5), Draws.seeded(exact, 0)
    logs = machines.rbm(made.theta, bits(12))
    starts = np.random.default_rng(0).choice(bits(12), 50, p=softmax(logs))
    forward = np.median([partition.annealed(made.machine, draws, 10, 2).value for _ in range(9)])
    assert (
        forward + 1
        < logsumexp(logs)
        < partition.reverse_annealed(made.machine, starts, draws, 2).value - 1
    )


@pytest.mark.parametrize("key", ["rbm", "conv-rbm 1-D"])
def test_the_pseudo_likelihood_is_each_bit_given_the_others(exact, key):
    machine, oracle = build(exact, key)
    data = bits(machine.visible)
    flips = [expit(oracle(data) - oracle(np.abs(data - bit))) for bit in np.eye(machine.visible)]
    assert_allclose(scoring.log_pseudo_likelihood(machine, data)[:, 0], np.log(flips).sum(0))


def test_a_dbms_bound_lies_below_its_likelihood_and_near_it(exact):
    made = tiny(exact, "dbm", 3, hidden=(2, 9), scale=0.5)
    data = bits(3).repeat(100, axis=0)
    bound = partition.log_weight(made.machine, data, Draws.seeded(exact, 0)).mean()
    assert partition.is_bounded(made.machine)
    assert 0 < machines.dbm(made.theta, bits(3)).mean() - bound < 0.1


def test_mean_field_reaches_its_fixed_point_and_hears_the_layer_above(exact):
    made = tiny(exact, "dbm", 3, hidden=(4, 3))
    theta, (v, first, second) = made.theta, [made.machine.mean_field(bits(3))[i] for i in range(3)]
    upward = v @ theta["weights1"] + theta["hidden1_bias"]
    assert_allclose(first, expit(upward + second @ theta["weights2"].T), atol=1e-3)
    assert_allclose(second, expit(first @ theta["weights2"] + theta["hidden2_bias"]), atol=1e-3)
    assert np.abs(first - expit(upward)).max() > 0.1


def test_a_dbn_of_an_rbm_and_its_transpose_is_that_rbm(exact):
    theta = tiny(exact, "rbm", 4, hidden=3).theta
    turned = {"weights": theta["weights"].T, "visible_bias": theta["hidden_bias"]}
    turned["hidden_bias"] = theta["visible_bias"]
    given = {f"layer{i}_{n}": a for i, own in ((1, theta), (2, turned)) for n, a in own.items()}
    made, logs = tiny(exact, "dbn", 4, hidden=(3, 4), given=given), machines.rbm(theta, bits(4))
    bound = made.model.log_likelihood(bits(4).repeat(300, axis=0))
    assert bound.method == "exact-bound"
    assert_allclose(bound.values.reshape(16, -1).mean(1), logs - logsumexp(logs), atol=0.08)
    counts = np.bincount(numbered(made.model.sample(5000, steps=20)), minlength=16)
    assert stats.chisquare(counts, 5000 * softmax(logs)).pvalue > 1e-3


def test_pools_take_feedback_on_every_unit_of_a_block(exact):
    made = tiny(exact, "conv-rbm", 5, hidden=1, filter_size=2)
    units, below, above = (
        made.machine.layers[1],
        np.array([[0.3, -1, 2, 0.5]]),
        np.array([[1.0, 4]]),
    )
    logits = below.reshape(2, 2) + above + made.theta["hidden_bias"]
    expected = np.exp(logits) / (1 + np.exp(logits).sum(0))
    assert_allclose(units.mean(units.gather(below, above))[0], expected.ravel())


@pytest.mark.parametrize("units", ["binary", "gaussian"])
def test_labels_follow_from_enumeration_and_their_gradient_is_exact(exact, units):
    made, draws = tiny(exact, "drbm", 3, units, hidden=2), Draws.seeded(exact, 0)
    machine, data = made.machine, made.machine.start(6, draws)
    joint = [
        machines.labelled(made.theta, np.c_[data[:, :3], np.tile(y, (6, 1))]) for y in np.eye(3)
    ]
    assert_allclose(np.exp(machine.log_probabilities(data[:, :3].copy())), softmax(joint, 0).T)
    machine.add_gradient(data, 1.0)  # a generative term, which α = 0 must wipe out
    machine.add_own_gradient(data, draws)
    assert_same(
        take_gradients(made.store),
        finite_differences(made.store, lambda: machine.label_scores(data).sum()),
    )


def test_the_force_of_hmc_is_the_free_energys_gradient(exact):
    for key in ("mcrbm", "cov-rbm", "pot", "mpot"):
        machine, states = build(exact, key)[0], np.array([[0.7, -1.2]])
        ends = [machine.free_energy(states + sign * 1e-6 * np.eye(2), 0.6) for sign in (1, -1)]
        assert_allclose(machine.gradient(states, 0.6)[0], (ends[0] - ends[1])[:, 0] / 2e-6, 1e-6)


@pytest.mark.parametrize(("name", "options"), [("ssrbm", {}), ("csscdbm", {"hidden": 3})])
def test_spike_and_slab_densities_are_kept_proper(exact, name, options):
    machine = tiny(exact, name, 7, "gaussian", scale=2.0, **options).machine
    scaled = machine.links[0].up(np.diag(np.sqrt(machine.layers[0].precision[0])))
    assert 0.8 < np.linalg.norm(scaled, 2) < 1


def test_the_contractive_penalty_is_the_jacobians_norm_and_has_that_gradient(exact):
    made = tiny(exact, "csscdbm", 5, "gaussian", hidden=2, filter_size=2)
    store = ParameterStore(exact, made.theta)
    machine, random = Contractive(store, *made.model._first_layer(store)), np.random.default_rng(0)
    machine.contraction, data = 0.7, random.normal(size=(4, 5))
    nudged = data + NUDGE * random.normal(size=data.shape)
    machine.add_penalty_gradient(data, nudged)
    expected = finite_differences(
        store,
        lambda: -0.7 * np.sum((machine.features(nudged) - machine.features(data)) ** 2) / NUDGE**2,
    )
    expected["visible_log_variance"] *= 0
    assert_same(take_gradients(store), expected)


def test_noisy_rectified_units_have_the_stated_mean(single):
    units = tiny(single, "relu-rbm", 2, hidden=5, scale=0).machine.layers[1]
    inputs = np.array([[-3, -0.5, 0, 0.7, 4]], np.float32)
    law = stats.norm(inputs[0], np.sqrt(expit(inputs[0])))
    expected = integrate.quad_vec(lambda x: x * law.pdf(x), 0, 20)[0]
    assert_allclose(units.mean(inputs)[0], expected, atol=1e-5)
    drawn = units.draw(inputs.repeat(20000, axis=0), Draws.seeded(single, 0))
    assert_allclose(drawn.mean(0), expected, atol=0.03)


def test_noisy_sigmoid_units_are_bent_gaussians_whose_slopes_follow_eq_48(exact):
    made = tiny(exact, "dn-rbm", 2, "bounded", hidden=1, noise=0.3)
    units, theta = made.machine.machines[0].layers[1], machines.part(made.theta, "layer1_hidden_")
    slope, inputs = np.exp(theta["log_slope"]), np.full((5000, 1), 0.4)
    drawn = units.draw(inputs, Draws.seeded(exact, 0))
    straightened = 2 * np.arctanh(drawn) / slope - theta["bias"]
    assert stats.kstest(straightened[:, 0], stats.norm(0.4, 0.3).cdf).pvalue > 0.01
    assert units.mean(inputs[:1]) == pytest.approx(drawn.mean(), abs=0.01)
    integral = integrate.quad(lambda s: 2 * np.arctanh(s), 0, -0.8)[0]
    assert integral_of_inverse(np.array(-0.8)) == pytest.approx(integral)
    units.add_gradient(np.array([[-0.8], [0.8]]), None, 1.0)  # symmetric, and yet not zero
    assert units.log_slopes.take_gradient() == pytest.approx(2 * integral / slope)


@pytest.mark.parametrize("orders", ["CC", "FC", "CF"])
@pytest.mark.parametrize(("depth", "columns"), [(100, 128), (221, 150), (208, 136)])
@pytest.mark.parametrize("density", [0.1, 0.9])
def test_the_sparse_product_is_the_dense_one(single, density, depth, columns, orders):
    random = np.random.default_rng(0)
    left = random.normal(size=(120, depth)) * (random.random((120, depth)) < density)
    left = np.array(left, np.float32, order=orders[0])
    right = np.array(random.normal(size=(depth, columns)), np.float32, order=orders[1])
    out = single.zeros(120, columns) + 1
    single.multiply_sparse(left, right, out, True)
    assert_allclose(out, left @ right + 1, atol=1e-4)
    single.multiply_sparse(left, right, out)
    assert_allclose(out, left @ right, atol=1e-4)
