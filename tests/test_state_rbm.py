"""The state RBM's derivatives, filter and training, against oracles that share no code with it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import linalg, optimize, signal

import boltzdyn as bd
from boltzdyn.errors import InputError
from boltzdyn.models.state_rbm.committee import Committee
from boltzdyn.models.state_rbm.levenberg import START_PRECISION, Equations, Prior
from boltzdyn.models.state_rbm.member import DRAWS, Member
from boltzdyn.models.state_rbm.network import Network
from boltzdyn.models.state_rbm.records import Records, Segments
from boltzdyn_kernels.cpu.state_filter import DOUBT, MEAN, NOISE

ORDER, INPUTS, OUTPUTS, HIDDEN, ROWS = 4, 2, 3, 5, 9


def example(hidden=HIDDEN, rectified=False):
    random, given = np.random.default_rng(0), ORDER + INPUTS + 1
    shapes = (hidden, given), (ORDER + OUTPUTS, given + hidden), (ORDER, OUTPUTS)
    network = Network(*(0.3 * random.normal(size=shape) for shape in shapes), rectified)
    inputs, outputs = random.normal(size=(ROWS, INPUTS)), random.normal(size=(ROWS, OUTPUTS))
    outputs[2, 1] = outputs[6] = np.nan
    records = Records([inputs], [outputs], [np.zeros(ROWS, bool)])
    return network, Segments(records, [(0, 0, 4), (0, 4, ROWS)]), random.normal(size=(2, ORDER))


def plain_run(network, segments, starts):
    found = []
    for state, (_, first, stop) in zip(starts, segments.spans, strict=True):
        for row in range(first, stop):
            given = np.r_[state, segments.inputs[row], 1]
            totals = network.hidden_weights @ given
            hidden = (totals + np.hypot(totals, 0.5)) / 2 if network.rectified else np.tanh(totals)
            joint = network.weights @ np.r_[given, hidden]
            found.append(joint[ORDER:])
            state = joint[:ORDER] + network.gain @ np.nan_to_num(segments.targets[row] - found[-1])
    return np.array(found)


def differences(network, segments, starts):
    """Of the known outputs, by all starts and then all weights."""
    point = np.r_[starts.ravel(), network.flat]

    def outputs(values):
        own = network.from_flat(values[starts.size :]), values[: starts.size].reshape(starts.shape)
        return (plain_run(own[0], segments, own[1]) * segments.known).ravel()

    steps = 1e-6 * np.eye(len(point))
    return np.array([outputs(point + step) - outputs(point - step) for step in steps]).T / 2e-6


@pytest.mark.parametrize("rectified", [False, True])
def test_the_jacobian_is_that_of_finite_differences(rectified):
    network, segments, starts = example(rectified=rectified)
    run = network.run(segments, starts, ORDER + len(network.flat))
    assert_allclose(run.outputs, plain_run(network, segments, starts), atol=1e-13)
    expected = differences(network, segments, starts)
    by_own_start = expected[:, :ORDER] + expected[:, ORDER : 2 * ORDER]
    expected = np.c_[by_own_start, expected[:, 2 * ORDER :]]
    assert_allclose(run.jacobian.reshape(expected.shape), expected, atol=1e-8)


def test_eliminating_the_starts_solves_the_whole_system():
    network, segments, starts = example()
    scale = np.linspace(0, 2, len(network.flat))  # the first is fixed
    prior = Prior(network.flat, scale, np.full(scale.shape, 0.7))
    at = Equations(network, starts, segments, prior, network.run(segments, starts).errors)
    step, start_steps = at.solver(0.3)(*at.pulled(at.errors))
    jacobian = differences(network, segments, starts) * np.r_[np.ones(starts.size), scale]
    jacobian = np.delete(jacobian, starts.size, axis=1) * np.tile(at.weights, ROWS)[:, None]
    lift = 0.3 + np.r_[np.full(starts.size, START_PRECISION), np.full(len(step), 0.7)]
    expected = np.linalg.solve(jacobian.T @ jacobian + np.diag(lift), at.errors.ravel() @ jacobian)
    assert_allclose(np.r_[start_steps.ravel(), step], expected, atol=1e-7)


def test_another_basis_gives_the_same_outputs():
    network, segments, starts = example()
    basis, centre = np.eye(ORDER) + 0.3 * network.weights[:ORDER, :ORDER], starts[0]
    turned = network.in_basis(basis, centre).run(segments, (starts - centre) @ basis.T)
    assert_allclose(turned.outputs, network.run(segments, starts).outputs, atol=1e-12)


def member_of(network, noise, spread):
    random = np.random.default_rng(1)
    draws = (
        random.normal(size=(*a.shape, DRAWS)) for a in (network.hidden_weights, network.weights)
    )
    first = np.zeros((1, ORDER)), spread * np.eye(ORDER)[None]
    return Member(network.hidden_weights, network.weights, noise, *draws, *first)


def test_the_linear_filter_and_smoother_condition_one_joint_gaussian():
    network, segments, _ = example(hidden=0)
    total, seen = ORDER + OUTPUTS, segments.targets.ravel()
    root = np.random.default_rng(2).normal(size=(total, total))
    member = member_of(network, root @ root.T, 1.0)
    # Each output as a mean, and as a linear function of the first state and of all the noise.
    mean, effect, means, effects = np.zeros(ORDER), np.eye(ORDER, ORDER + ROWS * total), [], []
    for row, inputs in enumerate(segments.inputs):
        mean, effect = network.weights @ np.r_[mean, inputs, 1], network.weights[:, :ORDER] @ effect
        effect[:, ORDER + row * total :][:, :total] += root
        means.append(mean[ORDER:]), effects.append(effect[ORDER:])
        mean, effect = mean[:ORDER], effect[:ORDER]
    means, covariance = np.concatenate(means), np.vstack(effects) @ np.vstack(effects).T

    def given(rows):
        known = np.flatnonzero(~np.isnan(seen[: rows * OUTPUTS]))
        gain = linalg.solve(covariance[np.ix_(known, known)], covariance[known]).T
        parts = means + gain @ (seen - means)[known], np.diag(covariance - gain @ covariance[known])
        return np.reshape(parts, (2, ROWS, OUTPUTS))

    arguments = member.first_belief(1), segments.inputs[None], segments.targets[None]
    found = member.filter(*arguments).found[[MEAN, NOISE], 0]
    assert_allclose(found[:, 1:], np.stack([given(r)[:, r] for r in range(1, ROWS)], 1), atol=1e-9)
    smoothed = member.smoothed(member.first_belief(1), segments.inputs, segments.targets)
    assert_allclose(smoothed, given(ROWS)[0], atol=1e-9)


def test_doubt_is_the_mean_square_effect_of_the_weights_draws():
    network, segments, _ = example()
    network, whole = network.open_loop(), Segments(segments.records, [(0, 0, 3)])
    member, start = member_of(network, 1e-12 * np.eye(ORDER + OUTPUTS), 0), np.zeros((1, ORDER))
    member.draws[:] *= 1e-5
    member.hidden_draws[:] *= 1e-5
    effects = []
    for draw in range(DRAWS):
        moved = network.hidden_weights + member.hidden_draws[..., draw]
        other = Network(moved, network.weights + member.draws[..., draw], network.gain)
        effects.append(plain_run(other, whole, start) - plain_run(network, whole, start))
    found = member.filter(member.first_belief(1), whole.inputs[None], whole.targets[None] * np.nan)
    assert_allclose(found.found[DOUBT, 0], np.mean(np.square(effects), axis=0), rtol=1e-3)


def test_pooling_minimises_the_pseudo_huber_loss_and_ignores_a_blow_up():
    shares, forecasts = np.array([1.0, 2, 1, 1]), np.array([0.1, 0.3, -0.2, 1e8])
    (pooled,) = Committee([], shares[:, None], np.ones(1)).pooled(forecasts[:, None])
    gaps = lambda centre: forecasts - centre  # noqa: E731
    expected = optimize.brentq(lambda c: shares @ (gaps(c) / np.hypot(1, gaps(c))), -1, 1)
    assert pooled == pytest.approx(expected, abs=1e-6)


def duffing(seed, rows=600):
    inputs, states = np.random.default_rng(seed).normal(size=rows), np.zeros(rows)
    for t in range(2, rows):
        states[t] = (
            1.1 * states[t - 1] - 0.5 * states[t - 2] - np.tanh(states[t - 1]) + inputs[t - 1]
        )
    return bd.Trajectories(states, inputs)


def test_it_learns_a_nonlinear_plant_through_gaps_where_its_linear_case_cannot():
    data, test = duffing(0), duffing(1)
    data.states[0][::7] = data.states[0][300:340] = np.nan
    errors = []
    for name in ("state-rbm", "state-space"):
        model = bd.create(name, order=2).fit(data, epochs=40, validation=duffing(2, 100))
        errors.append(np.nanstd(model.simulate(test, 20).mean[0] - test.states[0]))
    assert errors[0] < 0.02 < 0.1 < errors[1]


def test_a_small_models_free_run_is_smooth_enough_for_scipy():
    pump = np.random.default_rng(0).random(200)
    data = bd.Trajectories(signal.lfilter([0, 0.4], [1, -0.8], pump), pump)
    model = bd.create("state-space", order=1).fit(data)

    def cost(plan):
        given = bd.Trajectories(np.r_[1, 1, [np.nan] * 5], np.r_[0.5, plan, 0])
        return ((model.simulate(given, warmup=2).mean[0][2:] - 1.2) ** 2).sum()

    assert_allclose(optimize.minimize(cost, np.full(5, 0.5)).x, [1, *[0.6] * 4], atol=2e-3)


def test_the_filter_finds_a_state_again_that_noise_cannot_have_moved():
    pump = np.random.default_rng(0).normal(size=300)
    level = signal.lfilter([0, 0.1], [1, -0.99], pump)
    model = bd.create("state-space", order=1).fit(bd.Trajectories(level, pump))
    level[150:] += 0.5 * 0.99 ** np.arange(150)  # a knock
    (found,) = model.predict(bd.Trajectories(level, pump)).mean
    assert_allclose(found[155:, 0], level[155:], atol=1e-3)


@pytest.mark.parametrize(
    ("options", "message"), [({"lags": [1, 2]}, "each of the 1 actions"), ({"order": 100}, "4,000")]
)
def test_what_it_cannot_take_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        bd.create("state-rbm", **options).fit(duffing(0, 50))
