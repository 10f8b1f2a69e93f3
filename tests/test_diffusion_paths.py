"""The SDE integrator."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg

from boltzdyn.energy.integrator import SCHEMES, integrate
from boltzdyn.models.diffusion.steps import steps_within
from boltzdyn_kernels.cpu.backend import CpuBackend
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.lateral import squash
from diffusion_oracles import network, review_drift

WHOLE = np.ones(1)  # a single interval


def order(steps, errors):
    return -np.polyfit(np.log(steps), np.log(np.abs(errors)), 1)[0]


def test_the_kernels_activation_is_eq_40_to_the_last_digits():
    inputs = np.float32(np.outer([-1, 1], np.geomspace(1e-6, 1e3, 500)).ravel())
    assert_allclose([squash(x) for x in inputs], np.tanh(inputs.astype(float) / 2), rtol=5e-7)


@pytest.mark.parametrize("paths", [100, 130], ids=["vectors and a rest", "two tiles"])
def test_euler_steps_are_eq_41(single, paths):
    random = np.random.default_rng(0)
    units, gaps = 6, np.array([0.2, 0.1, 0.4])
    weights, input_weights = random.normal(size=(units, units)), random.normal(size=(2, units))
    theta = network(weights, *random.uniform(0.5, 2, (5, units)), input_weights)
    states, inputs = random.normal(size=(paths, units)), random.normal(size=(3, 2))
    found = integrate(single, theta, states, gaps, 0.2, inputs=inputs, seed=3)

    draws = iter(np.hsplit(Draws.seeded(single, 3).normal(paths, 4 * units), 4))
    for row, steps in enumerate([[0.2], [0.1], [0.2, 0.2]]):
        for step in steps:
            drift = review_drift(theta, states) + inputs[row] @ input_weights
            states = states + drift * step + theta.noise * next(draws) * np.sqrt(step)
        assert_allclose(found[:, row + 1], states, atol=1e-5)


def solve_finely(theta, states, draws, random, parts=16):
    """Heun's steps along a Brownian path with the increments, and areas, that the draws fix."""
    steps, fixed = draws.shape[1], draws.shape[3]
    tilt = np.linspace(1, -1, parts)
    shapes = np.stack([np.ones(parts) / np.sqrt(parts), tilt / np.linalg.norm(tilt)])[:fixed]
    length = 1 / (steps * parts)
    for own in draws.swapaxes(0, 1):
        free = random.normal(size=(*states.shape, parts))
        for kick in np.moveaxis(free + (own - free @ shapes.T) @ shapes, -1, 0):
            first, shaken = review_drift(theta, states), states + theta.noise * length**0.5 * kick
            states = shaken + length / 2 * (first + review_drift(theta, shaken + length * first))
    return states


@pytest.mark.parametrize(("scheme", "expected"), [("euler", 1.0), ("sra1", 1.5)])
def test_strong_order(single, scheme, expected):
    theta = network([[0.5, -1.0], [1.0, 0.3]], leak=0.3, slope=3.0, noise=1.5)
    starts, steps, errors = np.zeros((300, 2)), [8, 16, 32, 64], []
    for count in steps:
        each = 2 if scheme == "sra1" else 1
        draws = Draws.seeded(single, 0).normal(300, count * 2 * each).reshape(300, count, 2, each)
        exact = solve_finely(theta, starts, draws, np.random.default_rng(1))
        found = integrate(single, theta, starts, WHOLE, 1 / count, scheme=scheme)[:, 1]
        errors.append(np.sqrt(np.mean((found - exact) ** 2)))
    assert order(steps, errors) == pytest.approx(expected, abs=0.12)


@pytest.mark.parametrize(("scheme", "expected"), [("euler", 1.0), ("sra1", 2.0)])
def test_weak_order(single, scheme, expected):
    """E x(1)², against Kolmogorov's backward equation on a grid."""
    theta = network(-1.0, leak=1.0, slope=1.0, noise=0.5)
    grid, spacing = np.linspace(-3, 5, 321, retstep=True)
    drift, spread = review_drift(theta, grid[:, None])[:, 0] / (2 * spacing), 0.125 / spacing**2
    generator = np.diag((spread + drift)[:-1], 1) + np.diag((spread - drift)[1:], -1)
    generator -= np.diag(generator.sum(axis=1))
    exact = np.interp(3.0, grid, linalg.expm(generator) @ grid**2)

    starts, steps = np.full((1_000_000, 1), 3.0), [4, 6, 8, 12]
    ends = (integrate(single, theta, starts, WHOLE, 1 / n, scheme=scheme)[:, 1] for n in steps)
    errors = [np.mean(own**2, dtype=float) - exact for own in ends]
    assert order(steps, errors) == pytest.approx(expected, abs=0.25)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_ornstein_uhlenbeck_moments(single, scheme):
    theta, times = network(0.0, leak=2.0, bias=1.0, noise=0.8), np.array([0.1, 0.5, 2.0])
    starts, gaps = np.full((20_000, 1), -1.0), np.diff(times, prepend=0)
    paths = integrate(single, theta, starts, gaps, 0.005, scheme=scheme)[:, 1:, 0]
    variance = 0.8**2 / 4 * (1 - np.exp(-4 * times))
    assert_allclose(paths.mean(axis=0), 0.5 - 1.5 * np.exp(-2 * times), atol=0.012)
    assert_allclose(paths.var(axis=0), variance, rtol=0.04)
    assert np.cov(paths.T)[0, 1] == pytest.approx(variance[0] * np.exp(-0.8), rel=0.1)


def test_long_steps_have_the_variance_of_the_chain(single):
    theta = network(0.0, leak=3.0, noise=0.8)
    ends = integrate(single, theta, np.zeros((20_000, 1)), 20 * WHOLE, 0.5)[:, 1]
    assert ends.var() == pytest.approx(0.8**2 / (3 * (2 - 3 * 0.5)), rel=0.04)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_an_unstable_step_is_subdivided(single, scheme):
    theta = network(0.0, leak=50.0, noise=0.0)
    ends = integrate(single, theta, np.ones((1, 1)), 10 * WHOLE, 1.0, scheme=scheme)
    assert abs(ends[0, 1, 0]) < 1e-6


def test_the_higher_scheme_also_heeds_stiff_weights(single):
    theta = network(-20.0, leak=0.1, noise=0.0)
    ends = integrate(single, theta, np.full((1, 1), 0.1), 10 * WHOLE, 1.0, scheme="sra1")
    assert abs(ends[0, 1, 0]) < 1e-4


def test_intervals_are_cut_into_the_fewest_steps():
    assert steps_within(np.array([1e-9, 0.1001, 0.11, 100.0]), 0.1).tolist() == [1, 1, 2, 1000]


def test_paths_depend_on_neither_threads_nor_company_nor_what_is_kept(single):
    theta, starts = network(np.eye(3)[::-1]), np.zeros((300, 3))
    paths = integrate(single, theta, starts, np.full(4, 0.25), 0.125)
    assert_array_equal(integrate(CpuBackend(threads=2), theta, starts, WHOLE, 0.125), paths[:, ::4])
    assert_allclose(integrate(single, theta, starts[:5], WHOLE, 0.125), paths[:5, ::4], atol=1e-6)
    assert len(np.unique(paths[:, 1])) == 900


def test_memory_does_not_grow_with_the_steps(single):
    def peak(steps):
        tracemalloc.start()
        integrate(single, network(np.eye(4)), np.zeros((256, 4)), WHOLE, 1 / steps)
        _, size = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return size

    integrate(single, network(0.0), np.zeros((1, 1)), WHOLE, 1.0)  # compiling takes memory too
    assert peak(5000) < 1.2 * peak(5)
