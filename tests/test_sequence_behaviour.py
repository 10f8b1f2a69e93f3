"""What each sequence model is for, shown on a toy problem."""

import numpy as np
import pytest
from scipy.special import expit

import boltzdyn as bd


@pytest.fixture
def random():
    return np.random.default_rng(0)


def trained(name, data, rule="cd", updates=300, learning_rate=0.03, training=None, **options):
    settings = {"updates": updates, "learning_rate": learning_rate, "weight_cost": 0}
    settings |= {"k": 2} if rule == "cd" else {}
    return bd.create(name, **options).fit(data, rule, **settings | (training or {}))


def test_a_crbm_forecasts_two_modes(random):
    unroll = np.cumsum(random.choice([-1, 1], 600) + 0.3 * random.normal(size=600))
    data = bd.Trajectories([unroll])
    model = trained("crbm", data, learning_rate=0.05, training={"k": 5}, hidden=1, history=1)
    steps = model.sample(bd.Trajectories([unroll[300:302]]), 1, 400)[0][:, 1, 0] - unroll[300]
    assert min(np.mean(steps > 0.4), np.mean(steps < -0.4)) > 0.15
    assert np.mean(np.abs(steps) > 0.4) > 0.85  # a Gaussian has 0.7 there
    linear = bd.create("var", history=1).fit(data)
    assert model.log_likelihood(data).mean > linear.log_likelihood(data).mean + 0.1


def cued(random, delay, count=64):
    """One of two cues, then silence, and then the same cue again."""
    rolls, cues = np.zeros((count, delay + 3, 2)), random.integers(2, size=count)
    rolls[np.arange(count), 1, cues] = rolls[np.arange(count), -1, cues] = 1
    return bd.Trajectories(rolls)


def recall(model, data):
    """How often the right cue is the likelier at the last step."""
    guesses = np.array(model.predict(data).mean)[:, -1].argmax(axis=1)
    return np.mean(guesses == np.array(data.states)[:, -1].argmax(axis=1))


@pytest.mark.parametrize(
    ("name", "rule"), [("trbm", "prediction-error"), ("rtrbm", "cd"), ("rnn-rbm", "cd")]
)
def test_a_memory_outlasts_a_crbms_window(random, name, rule):
    data = cued(random, 2)
    assert recall(trained(name, data, rule, learning_rate=0.08, hidden=8, history=1), data) > 0.9
    assert recall(trained("crbm", data, updates=30, hidden=8, history=1), data) < 0.7


def test_an_lstm_recalls_a_delay_that_a_plain_rnn_does_not(random):
    data, options = cued(random, 14, 32), {"hidden": 2, "memory": 12, "history": 0}
    lstm, plain = (
        trained(name, data, "prediction-error", 200, 0.05, **options)
        for name in ("lstm-rbm", "rnn-rbm")
    )
    assert recall(lstm, data) > 0.9 > recall(plain, data)


def test_an_io_trbm_tracks_an_input_from_beyond_its_history(random):
    inputs = random.integers(2, size=400) * 1.0
    data = bd.Trajectories([np.roll(inputs, 4)], [inputs])
    scores = [
        trained(name, data, updates=150, learning_rate=0.1, hidden=2, history=1)
        .log_likelihood(data)
        .mean
        for name in ("io-trbm", "crbm")
    ]
    assert scores[0] > -0.1 > -0.6 > scores[1]


def test_a_structured_model_keeps_only_the_planted_link(random):
    rolls = random.integers(2, size=(64, 8, 3))
    rolls[..., 1] = rolls[..., 0]
    data = bd.Trajectories(rolls)
    model = trained(
        "srtrbm",
        data,
        updates=250,
        learning_rate=0.1,
        hidden=3,
        groups=3,
        history=0,
        graph_cost=0.01,
    )
    gates = expit(model.parameters["graph_logits"]) * (1 - np.eye(3))
    assert max(gates[0, 1], gates[1, 0]) > 3 * max(gates[2].max(), gates[:, 2].max())


def test_a_spike_and_slab_model_tracks_a_changing_variance(random):
    loud = np.repeat(np.arange(40) % 2, 20) == 1
    data = bd.Trajectories([np.where(loud, 1, 0.2) * random.normal(size=800)])
    short = {"truncation": 4, "burn_in": 2, "k": 5}
    model = trained("ss-srtrbm", data, learning_rate=0.08, training=short, hidden=1, history=0)
    std = model.predict(data).std[0][:, 0]
    assert std[loud].mean() > 1.25 * std[~loud].mean()


def test_gated_models_learn_shifts_and_factors_need_fewer_weights(random):
    """The hidden units must code the shift, as neither image tells it alone."""
    first, shifts = random.normal(size=(800, 6)), random.choice([-1, 1], 800)
    second = np.array([np.roll(x, s) for x, s in zip(first, shifts, strict=True)])
    pairs = np.stack([first, second + 0.1 * random.normal(size=second.shape)], axis=1)
    hidden, sizes = pairs.copy(), []
    hidden[:, 1, 3:] = np.nan  # the first half shows the shift, which then gives the second
    for name, options in (("gated-rbm", {}), ("factored-gated-rbm", {"factors": 6})):
        model = trained(name, bd.Trajectories(pairs), updates=500, hidden=6, history=1, **options)
        filled = np.array(model.fill(bd.Trajectories(hidden[:100])))
        assert (
            np.mean((filled - pairs[:100])[:, 1, 3:] ** 2) < 0.33
        )  # the best linear guess has 0.4
        sizes.append(sum(array.size for array in model.parameters.values()))
    assert sizes[1] < sizes[0]


def styles(random, steps=150):
    """Two labelled ways to move: one keeps its sign, and the other flips it."""
    pieces = np.zeros((2, steps))
    for step in range(1, steps):
        pieces[:, step] = [0.8, -0.8] * pieces[:, step - 1] + random.normal(size=2)
    return bd.Trajectories([*pieces], labels=["smooth", "rough"])


def test_an_fcrbm_interpolates_between_styles(random):
    model, forecasts = (
        trained("fcrbm", styles(random), "prediction-error", hidden=2, history=1, factors=4),
        [],
    )
    for label in ("smooth", {"smooth": 0.5, "rough": 0.5}, "rough"):
        forecasts.append(
            model.predict(bd.Trajectories([np.array([2.0, 0])], labels=[label])).mean[0][1, 0]
        )
    assert forecasts == pytest.approx([1.6, 0, -1.6], abs=0.5)


def test_one_four_way_model_classifies_and_forecasts(random):
    model, new = trained("ffw-crbm", styles(random), hidden=4, history=1, factors=8), styles(random)
    assert model.classify(bd.Trajectories(new.states)).tolist() == new.labels
    assert np.nanstd(np.array(model.predict(new).mean) - new.states) < 1.2 < np.std(new.states)


def test_training_on_free_runs_beats_least_squares_under_measurement_noise(random):
    inputs, level = np.repeat(random.normal(size=60), 10), np.zeros(600)
    for step in range(1, 600):
        level[step] = 0.9 * level[step - 1] + np.tanh(2 * inputs[step - 1])
    data = bd.Trajectories([level + random.normal(size=600)], [inputs])
    fitted = trained(
        "crbm", data, "prediction-error", 200, training={"horizon": 16}, hidden=8, history=1
    )
    errors = [
        np.nanstd(m.simulate(data, 5, 1).mean[0][:, 0] - level)
        for m in (fitted, bd.create("arx", history=1).fit(data))
    ]
    assert errors[0] < errors[1] / 2
