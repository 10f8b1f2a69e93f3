"""Spreads that follow the recent errors."""

import numpy as np
import pytest

import boltzdyn as bd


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
    plain = model.predict(data)
    assert covered(bd.adapt(plain, data), data) == pytest.approx(0.9, abs=0.015)
    assert (abs(covered(plain, data) - 0.9) < 0.05) == (noise == 1)


def test_a_spread_rests_on_the_known_errors_before_it(model):
    data = record(np.ones(6), 2)
    plain = model.predict(data)
    data.states[0][3] = np.nan
    squares = ((data.states[0] - plain.mean[0]) / plain.std[0])[:, 0] ** 2
    second = 0.75 + 0.25 * squares[1]
    third = 0.75 * second + 0.25 * squares[2]
    expected = [np.nan, 1, second, third, third, 0.75 * third + 0.25 * squares[4]]
    found = bd.adapt(plain, data, memory=4).std[0] / plain.std[0]
    np.testing.assert_allclose(found[:, 0] ** 2, expected, rtol=1e-5)


def test_other_data_and_an_impossible_memory_are_refused(model):
    data = record(np.ones(6), 2)
    forecast = model.predict(data)
    with pytest.raises(bd.BoltzdynError, match="shapes differ"):
        bd.adapt(forecast, record(np.ones(7), 2))
    with pytest.raises(bd.BoltzdynError, match="above 1"):
        bd.adapt(forecast, data, memory=0)
    with pytest.raises(bd.BoltzdynError, match="and then that data"):
        bd.adapt(data, forecast)
