"""Discrete actions: categorical units, and calibrated probabilities from every family."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

import boltzdyn as bd
from boltzdyn.core import softmax
from boltzdyn.data.scaling import Scaler
from boltzdyn.errors import InputError, TrainingWarning
from boltzdyn.models.transition.categorical import Categorical
from boltzdyn_kernels import philox
from boltzdyn_kernels.devices import open_backend

PUSHES, SHARES, NOISE = np.array([-1.0, 0.0, 1.0]), [0.5, 0.3, 0.2], 0.3
SMALL = {"hidden": 16, "action_factors": 8, "state_factors": 8, "standardise": False}


def pushed(seed, count=12, rows=80, shares=SHARES):
    random, states = np.random.default_rng(seed), np.zeros((count, rows, 1))
    taken = random.choice(3, (count, rows, 1), p=shares)
    for row in range(1, rows):
        noise = random.normal(0, NOISE, (count, 1))
        states[:, row] = 0.8 * states[:, row - 1] + PUSHES[taken[:, row - 1]] + noise
    # The fRBM's factors are gated by the past, so they need a part of it that is never zero.
    level = random.normal(1, 0.1, states.shape)
    return bd.Trajectories(np.concatenate([states, level], axis=2), taken, choices=3)


def posterior(data):
    states = np.array(data.states)[..., :1]
    errors = states[:, 1:] - 0.8 * states[:, :-1] - PUSHES
    return special.softmax(np.log(SHARES) - errors**2 / (2 * NOISE**2), axis=2)


def test_numbered_choices_become_columns():
    data = bd.Trajectories(np.arange(3.0), [2, 0, np.nan], choices=3, names=["x", "push"])
    assert_array_equal(data.actions[0], [[0, 0, 1], [1, 0, 0], [np.nan] * 3])
    assert data.names == ("x", "push=0", "push=1", "push=2")
    with pytest.raises(InputError, match="holds 3, and the choices are the whole numbers from 0"):
        bd.Trajectories(np.arange(2.0), [0, 3], choices=3)


def test_the_unit_has_the_distribution_of_its_energy():
    backend, cases = open_backend("cpu", 1), 20_000
    scaler = Scaler.fit(pushed(0).actions, "actions", True, False, gain=2)
    unit, values = Categorical.of(backend, scaler), scaler.forward(np.eye(3))
    inputs = np.array([0.1, -0.2, 0.3])
    wanted = special.softmax(values @ inputs + np.log(scaler.mean))
    rows = backend.upload(np.tile([7, *inputs], (cases, 1)))
    unit.mean(rows)
    assert_allclose(rows[0], [7, *wanted @ values], atol=1e-5)
    # At the mean, its free energy under the input as a bias is minus the log of the normaliser.
    normaliser = special.logsumexp(values @ inputs, b=scaler.mean)
    assert unit.free_energy(rows[:1, 1:], inputs) == pytest.approx(-normaliser, abs=1e-5)
    unit.draw(rows, backend.upload(philox.new_clock(0), np.uint32), 1)
    drawn = scaler.inverse(rows[:, 1:]).round(4)
    assert set(drawn.flat) == {0, 1}
    assert_array_equal(drawn.sum(axis=1), 1)
    assert_allclose(drawn.mean(axis=0), wanted, atol=0.01)


def test_calibration_finds_the_temperature_and_the_shares():
    random = np.random.default_rng(0)
    logits = random.normal(0, 40, (20_000, 3))
    wanted = special.softmax(logits / 20 + [1, 0, -1], axis=1)
    weights = softmax.fit(logits, random.multinomial(1, wanted))
    assert_allclose(softmax.probabilities(weights, logits), wanted, atol=0.03)


@pytest.mark.parametrize(
    ("name", "options", "training", "loss"),
    [
        ("arx", {}, {}, 0.01),
        ("crbm", {"hidden": 4}, {"rule": "prediction-error", "updates": 100}, 0.03),
        ("mlp", {"hidden": 16}, {"epochs": 40}, 0.05),
        ("frbm", SMALL, {"rule": "prediction-error", "epochs": 60, "learning_rate": 0.03}, 0.2),
        ("frbm", SMALL, {"epochs": 60, "optimiser": "adam", "learning_rate": 0.01}, 0.6),
        ("ridge", {}, {}, 0.05),
    ],
)
def test_probabilities_come_near_the_true_posterior(name, options, training, loss, tmp_path):
    model = bd.create(name, history=1, **options)
    model.fit(pushed(0), validation=pushed(1), progress=False, **training).save(tmp_path / "m.npz")
    data = pushed(2)
    found = bd.load(tmp_path / "m.npz").infer_actions(data.replace(actions=None))
    assert isinstance(found, bd.ChoiceForecast)
    ours, best = np.array(found.probabilities)[:, :-1], posterior(data)
    assert_allclose(ours.sum(axis=2), 1)
    assert special.rel_entr(best, ours).sum(axis=2).mean() < loss  # the shares alone have 0.87
    assert_array_equal(np.array(found.choice)[:, :-1], ours.argmax(axis=2))
    assert np.isnan(found.choice[0][-1])
    assert_array_equal(found.quantile(0.9)[0][:-1], ours[0] > 0.1)


def test_a_model_takes_numbered_choices_and_gives_an_unseen_one_no_chance():
    with pytest.warns(TrainingWarning, match="column 1 never changes"):
        model = bd.create("arx", history=1).fit(data := pushed(0, shares=[0.5, 0, 0.5]))
    numbered = data.replace(actions=[piece.argmax(axis=1) for piece in data.actions])
    assert_array_equal(model.predict(numbered).mean, model.predict(data).mean)
    assert_array_equal(model.infer_actions(data).probabilities[0][:-1, 1], 0)
    trackers = [model.track(data.excerpt([(0, 0, 9)])) for _ in range(2)]
    plans = np.array([[0, 2], [2, 2]])[..., None]
    assert_allclose(
        trackers[0].rollout(plans).mean, trackers[1].rollout(plans == [0, 1, 2]).mean, 1e-6
    )
    assert_allclose(trackers[0].step(2).mean, trackers[1].step([0, 0, 1]).mean, 1e-6)


def test_calibration_passes_over_a_choice_that_training_never_saw():
    random = np.random.default_rng(0)
    logits = random.normal(0, 2, (600, 2))
    taken = random.multinomial(1, special.softmax(logits, axis=1))
    taken[400:] = 0
    assert_allclose(softmax.fit(logits, taken), softmax.fit(logits[:400], taken[:400]))


def test_a_choices_number_is_the_place_of_its_column_in_the_data():
    data = pushed(0).replace(names=["x", "level", "left", "stay", "right"])
    model = bd.create("arx", history=1).fit(data)
    other = data.replace(
        actions=[piece[:, [2, 0, 1]] for piece in data.actions],
        names=["x", "level", "right", "left", "stay"],
    )
    inferred = model.infer_actions(other).choice[0][:-1]
    assert np.mean(inferred == other.actions[0][:-1].argmax(axis=1)) > 0.8
    one, two = (model.track(own.excerpt([(0, 0, 9)])) for own in (data, other))
    assert_allclose(two.step(0).mean, one.step(2).mean, 1e-6)


def test_bits_weigh_a_choice_by_their_likelihood():
    random = np.random.default_rng(0)
    taken = random.integers(2, size=200)
    bits = random.random((200, 3)) < np.where(np.roll(taken, 1)[:, None], [0.9, 0.5, 0.02], 0.3)
    data = bd.Trajectories(bits, taken, choices=2)
    model = bd.create("crbm", history=1, hidden=2)
    model.fit(data, validation=data, rule="prediction-error", updates=60, progress=False)
    always = (data.replace(actions=np.tile(row, (200, 1))) for row in np.eye(2))
    first, second = (model.log_likelihood(own, method="forecast").values[0] for own in always)
    log_odds = special.logit(model.infer_actions(data).probabilities[0][:-1, 1])
    assert np.corrcoef(log_odds, (second - first)[1:])[0, 1] == pytest.approx(1, abs=1e-5)


def test_a_discrete_model_does_not_go_on_with_real_actions():
    model = bd.create("arx", history=1).fit(data := pushed(0))
    with pytest.raises(InputError, match="action is discrete"):
        model.fit(data.replace(actions=[piece / 2 for piece in data.actions]), warm_start=True)
