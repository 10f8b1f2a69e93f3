"""The particle filter, the Kalman filter and the M-steps, against brute force."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

from boltzdyn.energy.drift import LinearSystem, ObservedNetwork
from boltzdyn.models.diffusion.drift_fit import Regression
from boltzdyn.models.diffusion.increments import Increments
from boltzdyn.models.diffusion.kalman import KalmanFilter
from boltzdyn.models.diffusion.kalman_em import KalmanEm
from boltzdyn.models.diffusion.options import EmOptions, StateSpaceOptions
from boltzdyn.models.diffusion.particles import ParticleFilter
from boltzdyn.models.diffusion.steps import Steps
from diffusion_oracles import JointGaussian, euler_paths, network, review_drift

LATERAL = np.array([[0.0, 0.3, -0.6], [-0.2, 0.0, 0.2], [0.7, 0.4, 0.0]])
LEAK, BIAS, NOISE = np.array([[0.4, 0.6, 0.3], [0.1, -0.2, 0.0], [0.5, 0.4, 0.6]])
PUSH = np.array([[0.3, 0.0, 0.5]])


def twins(blur, rows=12):
    """A linear system with a hidden unit, a network so flat that it is the same, and their data.

    The data has uneven times, so several steps between rows, and missing values.
    """
    view = {
        "observation_noise": np.full(2, blur),
        "initial_mean": np.array([0.2, 0.0, -0.3]),
        "initial_covariance": 0.3 * np.eye(3) + 0.1,
    }
    system = LinearSystem(
        bias=BIAS,
        weights=LATERAL - np.diag(LEAK),
        input_weights=PUSH,
        noise_covariance=np.diag(NOISE**2),
        **view,
    )
    flat = network(200 * LATERAL, LEAK, BIAS, 0.01, 0.0, NOISE, PUSH)
    random = np.random.default_rng(0)
    gaps, inputs = random.uniform(0.2, 1.5, rows - 1), random.normal(size=(rows, 1))
    path = euler_paths(lambda x, row: system.drift(x, inputs[row + 1]), NOISE, [BIAS], gaps, 1, 3)
    seen = path[0, :, :2] + blur * random.normal(size=(rows, 2))
    seen[[0, 3, 3, 4, 7], [1, 0, 1, 1, 0]] = np.nan
    timeline = Steps.of([seen], [inputs], [gaps], 0.5)
    return system, ObservedNetwork(**vars(flat), **view), timeline


@pytest.fixture(params=[0.0, 0.3], ids=["clamped", "noisy"])
def linear(request):
    return twins(request.param)


@pytest.fixture(params=["kalman", "particles"])
def estimate(request, linear, exact, single):
    """A filter, and how close it must come."""
    system, flat, timeline = linear
    if request.param == "kalman":
        return KalmanFilter(exact, system, timeline), 1e-9
    return ParticleFilter(single, flat, timeline, 20_000), 0.04


def test_the_likelihood_is_that_of_the_joint_gaussian(linear, estimate):
    (system, _, timeline), (own, tolerance) = linear, estimate
    joint, steps = JointGaussian(system, timeline), np.flatnonzero(timeline.scored)
    expected = [joint.log_density(step + 1) - joint.log_density(step) for step in steps]
    assert_allclose(own.evidence().values[steps], expected, atol=tolerance)


def test_forecasts_and_filtered_means_are_its_conditionals(linear, estimate):
    (system, _, timeline), (own, tolerance) = linear, estimate
    joint, beliefs = JointGaussian(system, timeline), own.moments()
    for step in timeline.rows[0][1:]:
        mean, covariance = joint.given(step)
        variance = covariance[step, :, step].diagonal()[:2] + system.observation_noise**2
        assert_allclose(beliefs.forecast[step], mean[step, :2], atol=tolerance)
        assert_allclose(beliefs.variance[step], variance, rtol=2 * tolerance)
        assert_allclose(beliefs.filtered[step], joint.given(step + 1)[0][step], atol=tolerance)


def test_the_kalman_smoother(linear, exact):
    system, _, timeline = linear
    mean, covariance = JointGaussian(system, timeline).given()
    means, covariances, onward = KalmanFilter(exact, system, timeline).smooth()
    assert_allclose(means, mean, atol=1e-9)
    assert_allclose(covariances, np.einsum("kikj->kij", covariance), atol=1e-9)
    assert_allclose(onward, np.einsum("kikj->kij", covariance[:-1, :, 1:]), atol=1e-9)


def test_hidden_paths_are_drawn_from_the_posterior(single):
    system, flat, timeline = twins(0.0, rows=150)  # long enough to go round the ring
    mean, covariance = JointGaussian(system, timeline).given()
    before, after, _ = ParticleFilter(single, flat, timeline, 1000).smooth(100)
    variances = np.einsum("kiki->ki", covariance)
    onward = np.einsum("kiki->ki", covariance[:-1, :, 1:])
    assert np.mean((after.mean(axis=0) - mean) ** 2 / (variances / 100 + 1e-12)) < 1.2
    assert_allclose(after.var(axis=0).mean(axis=0), variances.mean(axis=0), rtol=0.04)
    moved = (variances[1:] + variances[:-1] - 2 * onward).mean(axis=0)
    assert_allclose((after - before)[:, 1:].var(axis=0).mean(axis=0), moved, rtol=0.04)


def test_a_double_wells_likelihood_is_that_of_a_grid(single):
    well = network(2.0, leak=1.5, slope=4.0, noise=0.7)
    view = {"initial_mean": np.zeros(1), "initial_covariance": np.eye(1)}
    seen = np.array([1.2, 0.9, np.nan, np.nan, -1.1, -1.4, 0.1, np.nan, 1.3])
    grid, spacing = np.linspace(-4, 4, 401, retstep=True)
    ahead = grid[:, None] + 0.5 * review_drift(well, grid[:, None])
    step, belief, expected = stats.norm.pdf(grid, ahead, 0.7 * 0.5**0.5), stats.norm.pdf(grid), []
    for value in seen:
        if not np.isnan(value):
            belief = belief * stats.norm.pdf(value, grid, 0.25)
            expected.append(np.log(belief.sum() * spacing))
        belief = belief / belief.sum() @ step * spacing @ step

    timeline = Steps.of([seen[:, None]], [np.empty((9, 0))], [np.ones(8)], 0.5)
    observed = ObservedNetwork(**vars(well), observation_noise=np.array([0.25]), **view)
    found = ParticleFilter(single, observed, timeline, 100_000).evidence()
    assert_allclose(found.values[timeline.scored], expected[1:], atol=0.05)


@pytest.mark.parametrize("leak", [0.01, 0.5])
def test_the_likelihood_across_long_gaps_is_the_closed_form(single, leak):
    kept, view = 1 - leak, {"initial_mean": np.zeros(1), "initial_covariance": np.eye(1)}
    spread = np.sqrt((1 - kept**200) / (1 - kept**2))  # after 100 steps
    seen = spread * np.random.default_rng(0).normal(size=40)
    timeline = Steps.of([seen[:, None]], [np.empty((40, 0))], [np.full(39, 100.0)], 1.0)
    observed = ObservedNetwork(**vars(network(0.0, leak)), observation_noise=np.zeros(1), **view)
    found = ParticleFilter(single, observed, timeline, 1024).evidence().values[timeline.scored]
    expected = stats.norm.logpdf(seen[1:], kept**100 * seen[:-1], spread)
    assert found.mean() == pytest.approx(expected.mean(), abs=0.03)


def test_the_m_step_finds_the_most_likely_network():
    truth = network([[1.5, -1.0], [1.0, 0.5]], [1.0, 0.8], 0.2, [3.0, 1.5], [0.3, -0.2], [0.8, 0.5])
    random = np.random.default_rng(0)
    before, lengths = random.normal(size=(500, 2)), random.uniform(0.1, 1, (500, 1))
    kicks = truth.noise * np.sqrt(lengths) * random.normal(size=(500, 2))
    after = before + lengths * review_drift(truth, before) + kicks

    def flat(theta):
        own = theta.leak, theta.bias, theta.slope, theta.threshold, theta.noise
        return np.append(theta.weights, own)

    def cost(values):
        theta = network(values[:4].reshape(2, 2), *values[4:].reshape(5, 2))
        misses, variances = after - before - lengths * review_drift(theta, before), theta.noise**2
        return np.mean(misses**2 / (lengths * variances) + np.log(variances))

    moves = Increments(before, after, lengths[:, 0], np.empty((500, 0)))
    found = Regression(moves, np.ones(2), np.zeros(2), 10.0).improved(50).network
    assert_allclose(flat(found), optimize.minimize(cost, flat(truth), tol=1e-7).x, atol=2e-3)
    assert_allclose(Regression(moves, found.slope, found.threshold, 0.3).network.leak, 0.3)


def test_the_linear_m_step_follows_the_gradient_of_the_likelihood(exact):
    """By Fisher's identity, an EM step's own gradient is that of the likelihood."""
    system, _, timeline = twins(0.3)
    better, _ = KalmanEm(exact, EmOptions(), StateSpaceOptions()).step(system, timeline, 1)
    mean, covariance = JointGaussian(system, timeline).given()

    def slope(name, index):
        nudge = np.zeros_like(getattr(system, name))
        nudge[index] = 1e-6
        moved = (replace(system, **{name: getattr(system, name) + s * nudge}) for s in (1, -1))
        high, low = (JointGaussian(own, timeline).log_density() for own in moved)
        return (high - low) / 2e-6

    lengths, states, inputs = timeline.lengths[1:], mean[:-1], timeline.inputs[1:]
    doubt = np.einsum("k,kikj->ij", lengths, covariance[:-1, :, :-1])
    change = better.drift(states, inputs) - system.drift(states, inputs)
    gradient = (lengths * states.T) @ change + doubt @ (better.weights - system.weights)
    expected = [slope("weights", index) for index in np.ndindex(3, 3)]
    assert_allclose((gradient / NOISE**2).ravel(), expected, atol=1e-5)

    apart = better.weights - system.weights
    moved = lengths @ change**2 + np.diag(apart.T @ doubt @ apart)
    excess = len(lengths) * (better.noise_covariance.diagonal() - NOISE**2) + moved
    expected = [slope("noise_covariance", (unit, unit)) for unit in range(3)]
    assert_allclose(excess / (2 * NOISE**4), expected, atol=1e-4)
