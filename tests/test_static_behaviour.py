"""What each static model is for, shown on a toy problem."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import boltzdyn as bd
from boltzdyn.energy.store import ParameterStore
from boltzdyn_kernels.draws import Draws
from machines import bits, tiny

pytestmark = pytest.mark.filterwarnings("ignore::boltzdyn.errors.TrainingWarning")


@pytest.fixture
def random():
    return np.random.default_rng(0)


def trained(name, data, epochs=100, rule=None, learning_rate=0.05, labels=None, **options):
    settings = {"epochs": epochs, "learning_rate": learning_rate, "weight_cost": 0}
    return bd.create(name, **options).fit(data, rule, labels=labels, **settings)


def gain_over_a_gaussian(model, data):
    found = model.log_likelihood(data, steps=50)
    found = found.optimistic or found  # in a plane it is accurate, and its reverse is noisier
    return found.mean - bd.create("gaussian").fit(data).log_likelihood(data).mean


def crossed(random, count=500):
    """Two classes with equal means and opposite correlations."""
    side, long = random.choice([-1, 1], count), random.normal(size=count)
    return np.c_[long, side * long] + 0.15 * random.normal(size=(count, 2)), side


def test_a_bm_escapes_a_minimum_that_traps_descent(single):
    given = {"weights": 3 - 3 * np.eye(3), "unit_bias": np.full((1, 3), -1.5)}
    machine, draws = tiny(single, "bm", 3, hidden=0, given=given).machine, Draws.seeded(single, 0)
    states = single.zeros(200, 3)
    assert np.all(machine.flip_gaps(states) > 0)
    for _ in range(20):
        states = machine.sweep(states, draws)
    assert np.all(states == 1, axis=1).mean() > 0.9


def test_an_rbm_learns_parity_and_a_bm_without_hidden_units_cannot():
    data = bits(3)[bits(3).sum(1) % 2 == 0].repeat(25, axis=0)
    assert trained("rbm", data, 300, "cd", 0.2, hidden=8).log_likelihood(data).mean > -1.75
    assert trained("bm", data, hidden=0).log_likelihood(data).mean < -np.log(8) + 1e-3


def test_a_gbrbm_fits_two_modes_and_narrows_its_variance(random):
    data = 100 + 30 * random.choice([-1, 1], (400, 1)) + 6 * random.normal(size=(400, 2))
    model = trained("gbrbm", data, 300, "tempering", hidden=1)
    assert gain_over_a_gaussian(model, data) > 0.9
    assert np.abs(model.sample(500, steps=100) - 100).std() < 10  # from 17; the data has 6


def test_rectified_features_scale_with_intensity(single):
    made = tiny(
        single, "relu-rbm", 4, hidden=6, scale=30.0, given={"hidden_bias": np.zeros((1, 6))}
    )
    assert_allclose(
        made.model.transform(np.full((1, 4), 0.9)),
        3 * made.model.transform(np.full((1, 4), 0.3)),
        atol=0.1,
    )


def test_a_fuzzy_rbm_gives_intervals_and_is_an_rbm_at_zero_width(single, random):
    data = random.integers(2, size=(50, 4))
    model = trained("fuzzy-rbm", data, 10, hidden=3, width=0.5)
    left, right = np.split(model.transform(data), 2, axis=1)
    assert np.all(left <= right)
    assert np.mean(right - left) > 0.01
    plain = tiny(single, "rbm", 4, hidden=3)
    given = {f"{side}_{name}": a for side in ("left", "right") for name, a in plain.theta.items()}
    sharp = tiny(single, "fuzzy-rbm", 4, hidden=3, given=given).model
    assert_allclose(sharp.log_likelihood(data).values, plain.model.log_likelihood(data).values)


def test_a_drbm_solves_xor_and_an_hdrbm_also_generates_each_class():
    data, labels = bits(2).repeat(25, axis=0), np.repeat(["same", "other", "other", "same"], 25)
    assert np.array_equal(
        trained("drbm", data, 300, labels=labels, hidden=8).classify(data), labels
    )
    assert np.mean(bd.create("logistic").fit(data, labels=labels).classify(data) == labels) <= 0.75
    hybrid = trained("hdrbm", data, 300, "cd", 0.2, labels=labels, hidden=8, generative_weight=1)
    assert np.array_equal(hybrid.classify(data), labels)
    for label, parity in (("same", 0), ("other", 1)):
        assert np.mean(hybrid.sample(200, labels=label, steps=50).sum(1) % 2 == parity) > 0.9


def patterns(random, count=300, noise=0.03):
    chosen = np.kron(np.eye(4), np.ones(3))[random.integers(4, size=count)]
    return np.abs(chosen - (random.random(chosen.shape) < noise))


def test_a_second_layer_raises_a_dbns_bound(random):
    data = patterns(random)
    first = trained("dbn", data, 60, "cd", hidden=4).log_likelihood(data)
    both = trained("dbn", data, 60, "cd", hidden=(4, 12)).log_likelihood(data)
    assert (first.method, both.method) == ("exact", "exact-bound")
    assert both.mean > first.mean + 0.02


@pytest.mark.parametrize("pretraining_epochs", [0, 20])
def test_a_dbm_learns_with_or_without_pretraining(random, pretraining_epochs):
    data = patterns(random)
    model = trained("dbm", data, 40, "cd", hidden=(6, 4), pretraining_epochs=pretraining_epochs)
    assert model.log_likelihood(data).mean > -4.2  # independent bits reach -6.9


def test_shifting_by_a_block_shifts_the_pooled_features_by_one(single, random):
    model = tiny(single, "conv-rbm", (9, 11), hidden=3, filter_size=2).model
    images = random.integers(2, size=(2, 9, 11))
    here, there = (
        model.transform(x).reshape(2, 4, 5, 3) for x in (images, np.roll(images, 2, axis=2))
    )
    assert_allclose(there[:, :, 1:], here[:, :, :-1], atol=1e-6)


def test_feedback_restores_what_is_beyond_the_first_filters_reach(random):
    data = np.abs(random.integers(2, size=(200, 1)) - (random.random((200, 12)) < 0.15))
    hidden = np.where(np.arange(12) < 6, data, np.nan)
    errors = [
        np.mean(
            (
                trained("conv-dbn", data, 100, "cd", 0.1, hidden=layers, filter_size=(3, 4)).fill(
                    hidden, steps=60
                )
                - data
            )
            ** 2
        )
        for layers in (2, (2, 4))
    ]
    assert errors[1] < 0.9 * errors[0]


def test_a_cov_rbm_separates_opposite_correlations(random):
    data, side = crossed(random)
    model = trained("cov-rbm", data, 50)
    features = model.transform(data)
    assert max(abs(np.corrcoef(column, side)[0, 1]) for column in features.T) > 0.6
    assert gain_over_a_gaussian(model, data) > 0.4


def test_mean_units_fit_what_gates_alone_cannot(random):
    data = np.c_[3.0 * (random.random(400) < 0.3), np.zeros(400)] + 0.3 * random.laplace(
        size=(400, 2)
    )
    gains = {
        name: gain_over_a_gaussian(trained(name, data, 50, "cd", **options), data)
        for name, options in {
            "cov-rbm": {},
            "mcrbm": {"hidden": 2},
            "pot": {},
            "mpot": {"hidden": 2},
        }.items()
    }
    assert gains["mcrbm"] > gains["cov-rbm"] + 0.1
    assert gains["mpot"] > gains["pot"] + 0.05


def test_a_pot_has_power_law_tails_and_an_mpot_gaussian_ones(single, random):
    data = random.standard_t(4, (1000, 1))
    model = trained("pot", data, 20)
    assert model.log_likelihood(data).mean > stats.t(4).logpdf(data).mean() - 0.02
    far = np.array([[100.0], [200], [400]])
    assert np.divide(*np.diff(model.log_likelihood(far).values)) == pytest.approx(1, abs=0.02)
    energies = tiny(single, "mpot", 1, "gaussian", hidden=1).machine.free_energy(single.upload(far))
    assert np.divide(*np.diff(energies[:, 0])) == pytest.approx(1 / 4, abs=0.02)


def test_an_ssrbm_is_symmetric_and_its_spikes_add_variance(random):
    data = crossed(random)[0]
    data = np.r_[data, -data]
    model = trained("ssrbm", data, 50, "cd", hidden=2)
    assert_allclose(
        model.log_likelihood(data).values, model.log_likelihood(-data).values, atol=1e-4
    )
    assert gain_over_a_gaussian(model, data) > 0.2
    assert np.corrcoef(model.transform(data).sum(1), np.linalg.norm(data, axis=1))[0, 1] > 0.6


def test_the_contractive_penalty_lowers_the_features_sensitivity(single, random):
    data, changes = random.normal(size=(200, 9)).cumsum(1), []
    for contraction in (0, 1000):
        model = bd.create("csscdbm", hidden=3, contraction=contraction, pretraining_epochs=30)
        model.fit(data, epochs=1, learning_rate=0.03)
        machine = model._build(ParameterStore(single, model._arrays))
        here, near = (machine.features(single.upload(x / data.std())) for x in (data, data + 0.1))
        changes.append(np.sum((here - near) ** 2))
    assert changes[1] < changes[0] / 3


def test_steep_slopes_make_a_dn_rbms_units_binary_and_it_learns_two_clusters(single, random):
    for slope, binary in ((0.5, False), (50, True)):
        given = {"layer1_hidden_log_slope": np.full((1, 5), np.log(slope))}
        units = (
            tiny(single, "dn-rbm", 2, "bounded", hidden=5, given=given)
            .machine.machines[0]
            .layers[1]
        )
        drawn = units.draw(single.upload(random.normal(size=(200, 5))), Draws.seeded(single, 0))
        assert (np.mean(np.abs(drawn) > 0.95) > 0.9) == binary
    data = random.choice([-1, 1], (400, 1)) + 0.15 * random.normal(size=(400, 2))
    samples = trained("dn-rbm", data, hidden=4).sample(300, steps=50)
    assert np.mean(np.abs(np.abs(samples.mean(1)) - 1) < 0.4) > 0.85
    assert np.corrcoef(samples.T)[0, 1] > 0.85
