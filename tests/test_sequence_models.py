"""The contract that every sequence model keeps, causality first."""

from copy import deepcopy
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import boltzdyn as bd
from boltzdyn.errors import TrainingWarning
from boltzdyn.evaluation import rhythm
from boltzdyn.training.checkpoints import Checkpoints
from sequences import KINDS, NAMES, recording, small

RULES = ["cd", "prediction-error"]


@pytest.mark.usefixtures("few_iterations")
@pytest.mark.parametrize(
    ("rule", "delay"), [("cd", 1), ("prediction-error", 0), ("prediction-error", 2)]
)
@pytest.mark.parametrize(("name", "binary"), KINDS)
def test_a_forecast_reads_nothing_from_its_own_step_or_later(name, binary, rule, delay):
    data, now = recording(binary, [12]), 8
    data.states[0][6, 0] = np.nan
    model = small(name, input_delay=delay).fit(recording(binary), rule, epochs=2, learning_rate=0.3)
    future, past, move = deepcopy(data), deepcopy(data), deepcopy(data)
    future.states[0][now:] = 1 - future.states[0][now:]
    future.actions[0][now - delay + 1 :] += 3
    past.states[0][now - 1] = 1 - past.states[0][now - 1]
    move.actions[0][now - delay] += 3

    def forecasts(given):
        both = model.predict(given), model.simulate(given, now, samples=20)
        return np.array([part[0][now] for own in both for part in (own.mean, own.std)])

    before = forecasts(data)
    assert np.isfinite(before).all()
    assert_array_equal(forecasts(future), before)
    assert not np.array_equal(forecasts(past), before)
    assert not np.array_equal(forecasts(move), before)


@pytest.mark.usefixtures("few_iterations")
@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize(("name", "binary"), KINDS)
def test_it_answers_every_call_on_ragged_data_with_gaps_and_survives_a_file(
    name, binary, rule, tmp_path
):
    data = recording(binary, (11, 1, 8))
    data.states[0][6] = data.states[2][5, 1] = data.actions[2][0] = np.nan
    model = small(name).fit(data, rule, epochs=1, validation=recording(binary, seed=1))
    model.save(tmp_path / "model.npz")
    loaded, lead = bd.load(tmp_path / "model.npz"), model.min_warmup

    def defined(pieces):
        assert [piece.shape[0] for piece in pieces] == [11, 1, 8]
        return np.flatnonzero(np.isfinite(pieces[0]).reshape(11, -1).all(axis=1)).tolist()

    predicted, run = model.predict(data), model.simulate(data, 5, samples=2)
    assert defined(predicted.mean) == defined(predicted.quantile(0.9)) == [*range(lead, 11)]
    assert defined(run.mean) == defined(run.std) == [*range(5, 11)]
    assert defined(model.infer_actions(data).std) == [t - 1 for t in range(lead, 11) if t != 6]
    likelihood = model.log_likelihood(data, steps=3)
    assert defined(likelihood.values) == [t for t in range(lead, 11) if t != 6]
    assert (likelihood.method == "forecast") == (rule != "cd")
    assert_array_equal(loaded.simulate(data, 5, samples=2).std[2], run.std[2])
    filled, known = model.fill(data), ~np.isnan(data.states[0])
    assert defined(filled) == [*range(11)]
    assert_array_equal(filled[0][known], data.states[0][known])
    paths = model.sample(data, 5, samples=3)[0]
    assert paths.shape == (3, 11, 2)
    assert (set(paths[:, 5:].flat) == {0, 1}) == binary


@pytest.mark.usefixtures("few_iterations")
@pytest.mark.parametrize("name", NAMES)
def test_an_interrupted_fit_resumes_to_the_same_bytes(name, tmp_path):
    data, save = recording(False), Checkpoints.save
    options = {"epochs": 3, "batch_size": 1, "truncation": 3, "k": 1}

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    with mock.patch.object(Checkpoints, "save", save_and_stop), pytest.raises(KeyboardInterrupt):
        small(name).fit(data, checkpoint=tmp_path / "run.npz", checkpoint_seconds=0, **options)
    resumed = small(name).fit(data, checkpoint=tmp_path / "run.npz", **options)
    for key, array in small(name).fit(data, **options).parameters.items():
        assert_array_equal(resumed.parameters[key], array, err_msg=key)


def linear_plant(seed, steps=400, noise=0.05):
    random = np.random.default_rng(seed)
    inputs, states = random.normal(size=steps), np.zeros(steps)
    for t in range(2, steps):
        states[t] = (
            1.5 * states[t - 1]
            - 0.7 * states[t - 2]
            + 0.5 * inputs[t - 1]
            + noise * random.normal()
        )
    return bd.Trajectories([states], [inputs], dt=0.1)


def test_arx_is_least_squares_and_so_is_a_crbm_without_hidden_weights(monkeypatch):
    monkeypatch.setattr("boltzdyn.models.sequence.coordinates.CAUTION", 0)  # its further ridge
    data = linear_plant(0)
    (y,), (u,) = data.states, data.actions
    design = np.c_[y[:-2], y[1:-1], u[:-2], u[1:-1], np.ones(398)]
    expected = design @ np.linalg.lstsq(design, y[2:])[0]
    assert_allclose(bd.create("arx").fit(data).predict(data).mean[0][2:], expected, atol=2e-3)
    crbm = bd.create("crbm").fit(data, "prediction-error", epochs=1, learning_rate=1e-9)
    crbm.parameters["weights"][:] = 0
    assert_allclose(crbm.predict(data).mean[0][2:], expected, atol=2e-3)
    assert_allclose(
        bd.create("persistence").fit(data).predict(data).mean[0][2:], y[1:-1], atol=1e-5
    )


@pytest.mark.parametrize("rule", RULES)
def test_spreads_actions_anomalies_and_gaps_on_a_known_plant(rule):
    model = bd.create("crbm", hidden=4).fit(
        linear_plant(0), rule, validation=linear_plant(1), updates=150
    )
    new = linear_plant(2)
    (y,), (u,) = new.states, new.actions
    for forecast, truth in (
        (model.predict(new), y),
        (model.infer_actions(new), u),
        (model.simulate(new), y),
    ):
        inside = (forecast.quantile(0.05)[0] < truth) & (truth < forecast.quantile(0.95)[0])
        assert 0.8 < inside[2:-1].mean() < 0.985
    assert np.nanstd(model.infer_actions(new).mean[0] - u) < 0.13  # noise over gain is 0.1
    assert np.nanstd(model.infer_actions(bd.Trajectories([y])).mean[0] - u) < 0.15
    assert model.log_likelihood(new).mean == pytest.approx(
        -np.log(0.05 * np.sqrt(2 * np.pi * np.e)), abs=0.1
    )

    faulty, gaps = y.copy(), y.copy()
    faulty[200] += 0.4
    assert np.nanargmin(model.log_likelihood(bd.Trajectories([faulty], [u])).values[0]) in (
        200,
        201,
    )
    missing = np.arange(400) % 20 >= 15
    gaps[missing] = np.nan
    bridged = model.predict(broken := bd.Trajectories([gaps], [u]))
    assert bridged.std[0][19::20].mean() > 2 * bridged.std[0][14::20].mean()
    assert np.std((model.fill(broken)[0] - y)[missing]) < 0.8 * np.std(
        (bridged.mean[0] - y)[missing]
    )


def test_units_and_constant_columns_do_not_matter():
    data = linear_plant(0)
    (y,), (u,) = data.states, data.actions
    odd = bd.Trajectories(
        [np.c_[1e-9 * y, np.full(400, 7e-9)]], [np.c_[1e9 + 1e7 * u, np.ones(400)]]
    )
    with pytest.warns(TrainingWarning, match="Action column 1 never changes"):
        found = bd.create("arx").fit(odd).simulate(odd)
    assert_allclose(
        found.mean[0][:, :1], 1e-9 * bd.create("arx").fit(data).simulate(data).mean[0], atol=1e-13
    )
    assert np.all(found.mean[0][2:, 1] == 7e-9)


def test_gaps_do_not_bias_least_squares():
    data, whole = linear_plant(0, noise=1e-3), linear_plant(0, noise=1e-3)
    data.states[0][np.random.default_rng(0).random(400) < 0.2] = np.nan
    assert np.nanstd(bd.create("arx").fit(data).simulate(whole).mean[0] - whole.states[0]) < 0.01


def test_a_free_run_stops_at_a_missing_action():
    data = linear_plant(0)
    model = bd.create("arx").fit(data)
    data.actions[0][30] = np.nan
    assert np.flatnonzero(np.isfinite(model.simulate(data, 10).mean[0])).tolist() == [
        *range(10, 31)
    ]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.predict(recording(False, actions=False)), "has no actions"),
        (lambda m: m.predict(np.zeros((5, 2))), "must be boltzdyn.Trajectories"),
        (lambda m: m.predict(recording(False, [2])), "the 3 rows of one step"),
        (lambda m: m.simulate(recording(False), 1), "warmup must be at least 2"),
        (lambda m: m.predict(linear_plant(0)), "1 state columns, and the model 2"),
        (lambda m: m.classify(recording(False)), "cannot answer classify. These can: .*ffw-crbm"),
        (lambda m: m.fit(recording(False), "pcd"), "needs a Markov chain over independent cases"),
        (lambda m: m.fit(recording(False), labels=[0, 1]), "takes no labels"),
        (lambda m: m.fit(bd.Trajectories(np.arange(4.0), times=[0, 1, 2, 4])), "times are uneven"),
        (
            lambda m: small("crbm", visible="binary").fit(recording(False)),
            "other values than 0 and 1",
        ),
        (
            lambda m: bd.create("var").fit(recording(False)).infer_actions(recording(False)),
            "var cannot answer infer_actions",
        ),
    ],
)
def test_bad_input_is_named_and_costs_no_trained_model(call, message):
    model = small("crbm").fit(recording(False), "prediction-error", epochs=1)
    before = model.predict(recording(False)).mean[0]
    with pytest.raises(bd.BoltzdynError, match=message):
        call(model)
    assert_array_equal(model.predict(recording(False)).mean[0], before)


def test_scoring_every_third_row_keeps_their_values_whatever_the_history():
    data, scored = recording(True, (14, 11)), []
    for history in (1, 3):
        model = small("rnn-rbm", history=history).fit(data, epochs=1)
        whole, some = (
            np.concatenate([piece[3:] for piece in model.log_likelihood(data, every=n).values])
            for n in (1, 3)
        )
        scored.append(kept := ~np.isnan(some))
        assert_allclose(some[kept], whole[kept], rtol=1e-5)
    assert_array_equal(*scored)
    assert 6 <= scored[0].sum() <= 7  # of 19


def test_a_rhythm_is_found_in_a_noisy_cycle_and_not_in_noise():
    noise = np.random.default_rng(0).normal(size=(2000, 3))
    cycle = 2 * np.sin(2 * np.pi * np.arange(2000)[:, None] / 35 + np.arange(3)) + noise
    assert rhythm.period(cycle, 50) == 35
    assert_allclose(rhythm.correlations(cycle, 35), 2 / 3, atol=0.05)  # the cycle's share
    assert rhythm.strengths(cycle, 35).min() > 1.2
    assert abs(rhythm.strengths(noise.cumsum(axis=0), 35)).max() < 0.1
    assert rhythm.period(noise, 50) is None
