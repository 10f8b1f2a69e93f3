"""Calibration where errors are shared among pixels, or all but absent."""

import numpy as np
import pytest

import boltzdyn as bd


def film(seed, rows=400):
    """All pixels brighten with the action, and more so with a flicker that nothing foretells."""
    random = np.random.default_rng(seed)
    actions, flicker = random.normal(size=(2, rows, 1))
    frames = np.roll(actions, 1) + 2 * flicker + 0.1 * random.normal(size=(rows, 36))
    return bd.Trajectories([frames], [actions], frame_shape=(6, 6))


def test_actions_inferred_from_images_beat_a_guess_of_zero(tmp_path):
    bd.create("arx", history=1).fit(film(0, 2000), validation=film(1)).save(tmp_path / "arx.npz")
    test = film(2)
    inferred = bd.load(tmp_path / "arx.npz").infer_actions(test)
    squares = (inferred.mean[0] - test.actions[0]) ** 2
    assert np.nanmean(squares) < 0.95 * np.mean(test.actions[0] ** 2)  # at best 0.8; untempered, 3
    assert 0.7 < np.nanmean(squares / inferred.std[0] ** 2) < 1.4


def test_a_pixel_that_stood_still_in_validation_may_move():
    def still(data):
        data.states[0][:, 0] = 0
        return data

    model = bd.create("last-frame").fit(film(0), validation=still(film(1)))
    assert model.log_likelihood(film(2)).mean > -1e5


@pytest.mark.parametrize("scale", [1e-8, 1e6])
def test_the_least_variance_follows_the_datas_scale(scale):
    ramp = np.arange(300.0)

    def likelihoods(scale, **options):
        model = bd.create("var", **options).fit(bd.Trajectories([scale * ramp]))
        jumped = bd.Trajectories([scale * (ramp + 30 * (ramp > 200))])
        return model.log_likelihood(jumped).values[0] + np.log(scale)

    found, expected = likelihoods(scale, standardise=False), likelihoods(1)
    assert np.nanmedian(found) == pytest.approx(np.nanmedian(expected), abs=0.5)
    assert np.nanmin(found) == pytest.approx(np.nanmin(expected), rel=0.5)
