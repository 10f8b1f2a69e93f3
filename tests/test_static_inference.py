"""Modes, whitening, filling, denoising and annealing, against sums and closed forms."""

from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import expit, logsumexp, softmax

import boltzdyn as bd
import machines
from boltzdyn import storage
from boltzdyn.models.static import posterior
from boltzdyn.models.static.initialisation import SmallRbm
from boltzdyn.models.static.modes import Jumps, Modes
from boltzdyn.training.checkpoints import Checkpoints
from boltzdyn_kernels.draws import Draws
from machines import bits, grid, numbered, tiny

pytestmark = pytest.mark.filterwarnings("ignore::boltzdyn.errors.TrainingWarning")

SHARES = [0.6, 0.3, 0.1]
SHEAR = np.array([[1.2, -0.7], [0.4, 0.9]], np.float32)


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.mark.parametrize("name", ["rbm", "gbrbm"])
def test_the_default_rule_keeps_modes_in_their_shares(name, random):
    members = random.choice(3, 600, p=SHARES)
    if name == "rbm":
        centres = random.integers(2, size=(3, 40))
        data = centres[members] ^ (random.random((600, 40)) < 0.03)
    else:
        centres = np.array([[0.0, 0], [60, 10], [20, 70]])
        data = centres[members] + 3 * random.normal(size=(600, 2))
    model = bd.create(name, hidden=8).fit(data, epochs=40)
    mine, theirs = (
        ((x[:, None] - centres) ** 2).sum(2) for x in (model.sample(800, steps=40), data)
    )
    assert_allclose(np.bincount(mine.argmin(1)) / 800, SHARES, atol=0.1)
    assert mine.min(1).mean() < 2 * theirs.min(1).mean()
    exact, found = (
        model.log_likelihood(data, method=m, steps=16) for m in ("exact", "reverse-ais")
    )
    assert exact.mean - 1 < found.mean <= found.optimistic.mean < exact.mean + 0.3


@pytest.mark.parametrize("real", [0, 3])
def test_the_small_rbms_loss_is_the_likelihoods(real, random):
    cases, masses = random.integers(2, size=(5, 3)) * 1.0, softmax(random.normal(size=5))
    rbm = SmallRbm(*(random.normal(size=shape) for shape in (3, 3, real, (3, 2), 2)))
    loss, gradient = rbm.loss(cases, masses, bits(2) - 0.5)
    moved = (rbm.at(rbm.vector + 1e-6 * step) for step in np.eye(len(gradient)))
    slopes = [(own.loss(cases, masses, bits(2) - 0.5)[0] - loss) / 1e-6 for own in moved]
    assert_allclose(gradient, slopes, atol=1e-3)


def test_jumps_alone_reach_the_machines_distribution(single, random):
    made, draws = tiny(single, "rbm", 3, hidden=2), Draws.seeded(single, 0)
    jumps = Jumps(
        made.machine, Modes(np.array(SHARES), random.uniform(0.1, 0.9, (3, 3)), np.ones(0))
    )
    states = jumps.start(8000, draws)
    for _ in range(80):
        states = jumps.move(states, draws)
    expected = softmax(machines.rbm(made.theta, bits(3)))
    assert_allclose(np.bincount(numbered(states), minlength=8) / 8000, expected, atol=0.025)


def test_the_likelihood_holds_the_whitenings_jacobian(single):
    made, (points, area) = tiny(single, "gbrbm", 2, "gaussian", scale=0.6, hidden=3), grid()
    made.model._arrays["visible_whitening"] = SHEAR
    logs = machines.rbm(made.theta, points @ SHEAR)
    expected = logs[::500] - logsumexp(logs) - area
    assert_allclose(made.model.log_likelihood(points[::500]).values, expected, 1e-4, 2e-3)


@pytest.mark.parametrize(
    ("name", "oracle", "options", "tolerance"),
    [
        ("gbrbm", machines.rbm, {"hidden": 3}, 1e-3),  # whose hidden states are listed
        ("gbrbm", machines.rbm, {"hidden": 11}, 0.06),
        ("dbm", machines.dbm, {"hidden": (2, 2)}, 0.06),
        ("mcrbm", machines.covariance, {"hidden": 2}, 0.06),
        ("fuzzy-rbm", machines.fuzzy, {"hidden": 2}, 0.06),
    ],
)
def test_gaps_and_noise_get_their_posterior_means(single, name, oracle, options, tolerance):
    made = tiny(single, name, 2, "gaussian", scale=0.6 if tolerance < 0.01 else 0.3, **options)
    made.model._arrays["visible_whitening"], line = SHEAR, np.linspace(-10, 10, 201)
    expected = softmax(oracle(made.theta, np.c_[np.ones(201), line] @ SHEAR)) @ line
    found = made.model.fill(np.tile([1.0, np.nan], (40, 1)))[:, 1].mean()
    assert found == pytest.approx(expected, abs=tolerance)

    points, seen, variances = grid(6.0, 41)[0], np.array([1.0, -1.0]), np.array([0.5, 1.0])
    logs = oracle(made.theta, points @ SHEAR) - ((points - seen) ** 2 / variances).sum(1) / 2
    own = posterior.Posterior(made.machine, SHEAR * 1.0, Draws.seeded(single, 0), noise=variances)
    found = own.means(np.tile(seen, (40, 1)), 32).mean(0)
    assert_allclose(found, softmax(logs) @ points, atol=tolerance)


@pytest.mark.parametrize(
    ("hidden", "gaps", "tolerance"), [(3, 9, 1e-4), (11, 3, 1e-4), (11, 9, 0.05)]
)
def test_missing_bits_get_their_probabilities(single, hidden, gaps, tolerance):
    made, known = tiny(single, "rbm", 11, hidden=hidden), np.arange(11 - gaps) % 2
    states = np.c_[np.tile(known, (2**gaps, 1)), bits(gaps)]
    cases = np.tile(np.r_[known, [np.nan] * gaps], (10, 1))
    expected = softmax(machines.rbm(made.theta, states)) @ states
    assert_allclose(made.model.fill(cases).mean(0), expected, atol=tolerance)


def smooth(random, rows):
    return np.convolve(
        random.normal(size=rows + 40), stats.norm(0, 4).pdf(np.arange(-20, 21)), "valid"
    )[:, None]


def test_a_gbrbm_matches_one_gaussian_on_a_smooth_signal_even_if_it_has_gaps(random):
    train, test = (smooth(random, 1500) + 0.005 * random.normal(size=(1500, 1)) for _ in range(2))
    baseline = bd.create("gaussian", window=6).fit(train).log_likelihood(test).mean
    for data in (train, np.where(random.random(train.shape) < 0.1, np.nan, train)):
        model = bd.create("gbrbm", hidden=4, window=6).fit(data, epochs=12, learning_rate=0.05)
        assert model.log_likelihood(test).mean > baseline - 0.3


@pytest.mark.parametrize("name", ["gaussian", "gbrbm"])
@pytest.mark.parametrize("learns_noise", [False, True])
def test_denoising_finds_the_noise_of_each_column(name, learns_noise, random):
    clean, stds = np.c_[smooth(random, 1200), 100 * smooth(random, 1200)], np.array([0.1, 4.0])
    noisy = clean + stds * random.normal(size=clean.shape)
    options, training = ({"hidden": 4}, {"epochs": 15}) if name == "gbrbm" else ({}, {})
    model = bd.create(name, window=12, **options).fit(noisy if learns_noise else clean, **training)
    for noise in (None, stds):
        assert np.all(np.std(model.denoise(noisy, noise=noise) - clean, axis=0) < 0.7 * stds)
    assert_allclose(model.denoise(noisy, noise=0), noisy, 1e-5, 1e-4)
    with pytest.raises(bd.BoltzdynError, match="one for each of 2 columns"):
        model.denoise(noisy, noise=[1, 2, 3])


@pytest.mark.parametrize("name", ["rbm", "bm"])
@pytest.mark.parametrize("heavy_share", [0.0, 0.1])
def test_no_estimate_flatters_a_model_that_neglects_its_datas_mode(single, name, heavy_share):
    """All units on is 10 nats likelier than all off, which is where most of the cases lie."""
    if name == "rbm":
        given = {"weights": np.full((8, 4), 6.0), "visible_bias": np.full((1, 8), -12.0)}
        given["hidden_bias"] = np.full((1, 4), -21.5)
    else:
        given = {"weights": 3 - 3 * np.eye(12), "unit_bias": np.full((1, 12), -16.5 + 10 / 12)}
    # With the base at the data, as after training, annealing seldom finds the heavy mode.
    centre = expit(-1.0 if heavy_share else 0.0)
    sizes = {"visible": 8, "hidden": 4} if name == "rbm" else {"unit": 12}
    given |= {f"{part}_centre": np.full((1, size), centre) for part, size in sizes.items()}
    model = tiny(single, name, 8, hidden=4, given=given).model
    data = (np.arange(100) < 100 * heavy_share)[:, None].repeat(8, axis=1)
    found = model.log_likelihood(data, method="reverse-ais", steps=100)
    assert found.mean < model.log_likelihood(data, method="exact").mean + 0.5
    assert found.mean <= found.optimistic.mean


def test_a_run_from_before_whitening_and_jumps_resumes_as_it_began(tmp_path, random):
    data, path = random.normal(size=(30, 3)).cumsum(1), tmp_path / "run.npz"
    training, save = {"epochs": 3, "checkpoint": path, "checkpoint_seconds": 0}, Checkpoints.save

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with mock.patch.object(Checkpoints, "save", save_and_stop), pytest.raises(KeyboardInterrupt):
        bd.create("gbrbm", hidden=2, whiten=False).fit(data, "cd", **training)
    metadata, arrays = storage.read_arrays(path, "checkpoint")
    del metadata["settings"]["whiten"]
    storage.write_arrays(path, "checkpoint", metadata, arrays)
    expected = bd.create("gbrbm", hidden=2, whiten=False).fit(data, "cd", epochs=3)
    for _ in range(2):  # the second finds it finished
        resumed = bd.create("gbrbm", hidden=2).fit(data, **training)
        assert_array_equal(resumed.transform(data), expected.transform(data))
