"""Denoising by models of motion, against dense algebra and the best linear smoother."""

import numpy as np
import pytest
from scipy.linalg import toeplitz
from scipy.signal import lfilter

import boltzdyn as bd
from boltzdyn.core import denoising
from boltzdyn.core.banded import BandedPosterior
from boltzdyn.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::boltzdyn.errors.TrainingWarning")
RESONANCE = [1, -1.7, 0.8]


def rmse(found, truth):
    return np.sqrt(np.mean((found - truth) ** 2, axis=0))


def resonance(seed, rows=1000, columns=1):
    kicks = np.random.default_rng(seed).normal(size=(rows + 100, columns))
    return lfilter([1], RESONANCE, kicks, axis=0)[100:]


def noisy(signal, noise):
    return signal + np.random.default_rng(99).normal(size=signal.shape) * noise


def best_smoother(seen, noise):
    response = lfilter([1], RESONANCE, np.eye(1, len(seen))[0])
    covariance = toeplitz(np.correlate(response, response, "full")[len(seen) - 1 :])
    return covariance @ np.linalg.solve(covariance + noise**2 * np.eye(len(seen)), seen)


def fitted(signal, name="var", **options):
    return bd.create(name, **options).fit(bd.Trajectories([signal]), progress=False)


def test_the_banded_posterior_is_the_dense_one():
    random = np.random.default_rng(0)
    slopes, (seen, offsets) = random.normal(size=(6, 2)), random.normal(size=(2, 9, 2))
    stiffness, trust = random.uniform(0.5, 2, (2, 9, 2))
    stiffness[:3] = trust[5] = 0
    errors = np.eye(18)
    for row in range(3, 9):
        errors[2 * row : 2 * row + 2, 2 * row - 6 : 2 * row] = -slopes.T
    weighted = errors.T * stiffness.ravel()
    expected = np.linalg.solve(
        weighted @ errors + np.diag(trust.ravel()),
        weighted @ offsets.ravel() + (trust * seen).ravel(),
    )
    found = BandedPosterior(slopes, stiffness, trust).mean(seen, offsets)
    np.testing.assert_allclose(found.ravel(), expected, atol=1e-9)


@pytest.mark.parametrize("noise", [None, 3.0])
@pytest.mark.parametrize("training_noise", [0.0, 3.0])
def test_it_comes_near_the_best_smoother(noise, training_noise):
    model = fitted(noisy(resonance(0, 3000), training_noise), history=8)
    seen = noisy(truth := resonance(1), 3.0)
    (found,) = model.denoise(bd.Trajectories([seen]), noise=noise)
    assert rmse(found, truth) < 1.15 * rmse(best_smoother(seen, 3.0), truth)


def test_it_lets_go_at_sharp_events():
    def beats(seed):
        loudness = np.where(np.arange(3000) % 200 < 15, 1, 0.02)
        return lfilter([1], RESONANCE, loudness * np.random.default_rng(seed).normal(size=3000))

    seen = noisy(truth := beats(1), 1.0)
    # This filter knows the truth's own spectrum, but is the same at all times.
    power = np.convolve(np.abs(np.fft.rfft(truth)) ** 2, np.ones(41) / 41, "same")
    wiener = np.fft.irfft(np.fft.rfft(seen) * power / (power + len(seen)))
    (found,) = fitted(beats(0)).denoise(bd.Trajectories([seen]))
    assert rmse(found[:, 0], truth) < 0.85 * rmse(wiener, truth)


@pytest.mark.parametrize("most_coupled", [64, 1])
def test_each_column_has_its_own_noise_and_units(most_coupled, monkeypatch):
    monkeypatch.setattr(denoising, "MOST_COUPLED", most_coupled)
    monkeypatch.setattr(denoising, "VALUES_AT_ONCE", 500)
    units, levels = np.array([1, 1e4]), np.array([3, 0])
    model, truth = fitted(resonance(0, columns=2) * units), resonance(1, columns=2)
    seen = noisy(truth, levels) * units
    data = bd.Trajectories([seen[:1], seen[1:500], seen[500:998], seen[998:]])
    given, estimated = (
        rmse(np.concatenate(model.denoise(data, noise=noise)) / units, truth)
        for noise in (levels * units, None)
    )
    assert (given < [1.9, 0.01]).all()
    assert (estimated < [1.9, 0.5]).all()


def test_gaps_are_filled():
    seen = noisy(truth := resonance(1), 1.0)
    seen[0] = seen[5::7] = np.nan
    (found,) = fitted(resonance(0)).denoise(bd.Trajectories([seen]))
    assert np.isfinite(found).all()
    assert rmse(found[5::7], truth[5::7]) < 1.2


def test_uneven_rows_are_denoised_by_their_times():
    times = np.cumsum(np.random.default_rng(0).uniform(0.05, 0.25, 600))
    truth = np.sin(times)[:, None]
    data = bd.Trajectories([noisy(truth, 0.2)], times=[times])
    model = bd.create("linear-gaussian", hidden=1).fit(data, epochs=10, progress=False)
    assert rmse(model.denoise(data)[0], truth) < 0.13


def test_flipped_bits_are_put_back():
    truth = np.eye(4)[np.arange(400) % 4]
    model = bd.create("narx", hidden=(), history=3)
    model.fit(bd.Trajectories([truth]), updates=60, learning_rate=0.1, progress=False)
    seen = np.abs(truth - (np.random.default_rng(0).random(truth.shape) < 0.05))
    for noise in (None, 0.05):
        (found,) = model.denoise(bd.Trajectories([seen]), noise=noise)
        assert np.abs(found.round() - truth).mean() < 0.02
    with pytest.raises(InputError, match="probability"):
        model.denoise(bd.Trajectories([seen]), noise=0.7)


@pytest.mark.parametrize("noise", [-1, np.nan, np.inf, "loud", "1", [1, 2], 1j])
def test_a_bad_noise_level_is_refused(noise):
    with pytest.raises(InputError, match="noise must be"):
        fitted(resonance(0, 200)).denoise(bd.Trajectories([resonance(1, 20)]), noise=noise)
