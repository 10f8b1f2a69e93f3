"""Deviations that follow the recent errors."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import boltzdyn as bd
from boltzdyn.errors import ExtrapolationWarning


def record(noise, seed):
    """A first-order system, with a deviation of its noise for each row."""
    states = np.random.default_rng(seed).normal(size=len(noise)) * noise
    for row in range(1, len(states)):
        states[row] += 0.7 * states[row - 1]
    return bd.Trajectories([states])


@pytest.fixture(scope="module")
def model():
    return bd.create("var", history=1).fit(record(np.ones(500), 0))


def covered(forecast, data):
    low, high, states = forecast.quantile(0.05)[0], forecast.quantile(0.95)[0], data.states[0]
    return np.mean(((low <= states) & (states <= high))[1:])


@pytest.mark.parametrize("noise", [0.2, 1, 5])
def test_intervals_hold_their_level_whatever_the_noise_has_become(model, noise):
    data = record(np.full(4000, noise), 1)
    plain = model.predict(data, adaptive=False)
    assert covered(model.predict(data), data) == pytest.approx(0.9, abs=0.015)
    assert covered(bd.adapt(plain, data), data) == pytest.approx(0.9, abs=0.015)
    assert (abs(covered(plain, data) - 0.9) < 0.05) == (noise == 1)


def test_they_hold_it_under_heavy_tails_and_false_readings(model):
    noise = np.abs(np.random.default_rng(0).standard_cauchy(4000)) ** 0.7
    data = record(noise, 1)
    data.states[0][::500] = 1e5
    with pytest.warns(ExtrapolationWarning):
        assert covered(model.predict(data), data) == pytest.approx(0.9, abs=0.02)


def test_a_forecast_is_adapted_only_once(model):
    data = record(np.full(200, 5.0), 1)
    for forecast in (model.predict(data), bd.adapt(model.predict(data, adaptive=False), data)):
        assert_array_equal(bd.adapt(forecast, data).std, forecast.std)


def test_anomaly_scores_do_not_adapt(model):
    data = record(np.repeat([1.0, 6.0], 300), 1)
    forecast, (found,) = model.predict(data, adaptive=False), model.log_likelihood(data).values
    expected = stats.norm.logpdf(data.states[0], forecast.mean[0], forecast.std[0])[:, 0]
    familiar = np.abs(np.roll(data.states[0][:, 0], 1)) < 4
    assert_allclose(found[familiar], expected[familiar], rtol=1e-4)
    assert np.mean(found[-100:]) < np.mean(found[100:200]) - 10


def test_a_deviation_rests_on_the_known_errors_before_it():
    errors = np.array([[np.nan], [0.5], [3.0], [np.nan], [1.0], [0.0]])
    plain = bd.Forecast([0 * errors], [np.ones((6, 1))], np.zeros(199))
    second = 0.75 + 0.25 * 0.5**2
    third = 0.75 * second + 0.25 * 3**2  # and that one is outside its band
    levels = [1, 1, second, third, third, 0.75 * third + 0.25]
    offsets = 0.2 * np.array([0, 0, -0.1, 0.8, 0.8, 0.7])
    found = bd.adapt(plain, bd.Trajectories([errors]), memory=4).std[0][:, 0]
    assert_allclose(found**2, levels * np.exp(offsets))


def test_a_flat_stretch_leaves_a_floor():
    flat = bd.Trajectories([np.zeros(3000)])
    plain = bd.Forecast([np.zeros((3000, 1))], [np.ones((3000, 1))], np.zeros(199))
    assert bd.adapt(plain, flat).std[0][-1, 0] > 1e-3


def test_other_data_and_an_impossible_memory_are_refused(model):
    data = record(np.ones(6), 2)
    forecast = model.predict(data)
    with pytest.raises(bd.BoltzdynError, match="shapes differ"):
        bd.adapt(forecast, record(np.ones(7), 2))
    with pytest.raises(bd.BoltzdynError, match="above 1"):
        bd.adapt(forecast, data, memory=0)
    with pytest.raises(bd.BoltzdynError, match="and then that data"):
        bd.adapt(data, forecast)
