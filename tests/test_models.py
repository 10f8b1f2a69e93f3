"""The public interface of the models."""

import json
import subprocess
import sys
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import boltzdyn as bd
from helpers import SMALL, mean_squared, moving_dots, plant, wheel

TRAIN, VALIDATION, TEST = plant(0, 40), plant(1, 20), plant(2, 20)
FAST = {"batch_size": 20, "learning_rate": 0.01, "weight_cost": 0.001, "epochs": 25}
RECIPES = {
    "frbm": (SMALL, {"rule": "prediction-error", **FAST}),
    "latent-frbm": ({**SMALL, "codes": 12}, {**FAST, "action_weight": 0.5}),
    "mlp": ({"hidden": 16, "gain": 1}, FAST),
    "ridge": ({}, {}),
    "mean": ({}, {}),
    "last-frame": ({}, {}),
}


def fitted(name, data=TRAIN, validation=VALIDATION, **changes):
    sizes, options = RECIPES[name]
    return bd.create(name, **{"history": 2, **sizes, **changes}).fit(
        data, validation=validation, **options
    )


@pytest.fixture(scope="module", params=RECIPES)
def model(request):
    return fitted(request.param, threads=1)


def altered(data, part, rows, value=9.0):
    pieces = {name: np.array(getattr(data, name)) for name in ("states", "actions")}
    pieces[part][:, rows] = value
    return bd.Trajectories(**pieces)


def test_forecasts_are_aligned_with_the_input(model):
    rows = np.arange(40)
    for forecast, defined in (
        (model.predict(TEST), rows >= 2),
        (model.infer_actions(TEST), (rows >= 1) & (rows < 39)),
        (model.simulate(TEST, warmup=5, samples=3), rows >= 5),
    ):
        for part in (forecast.mean, forecast.std, forecast.quantile(0.9)):
            assert_array_equal(np.isfinite(part).all(axis=(0, 2)), defined)
            assert_array_equal(np.isnan(part).all(axis=(0, 2)), ~defined)


def test_no_forecast_reads_what_it_forecasts(model):
    def until(forecast, row):
        return np.array([forecast.mean, forecast.std])[:, :, : row + 1]

    future = altered(altered(TEST, "states", slice(20, None)), "actions", slice(20, None))
    assert_array_equal(until(model.predict(future), 20), until(model.predict(TEST), 20))
    future = altered(altered(TEST, "states", slice(22, None)), "actions", slice(20, None))
    assert_array_equal(until(model.infer_actions(future), 20), until(model.infer_actions(TEST), 20))
    blank = altered(TEST, "states", slice(5, None), np.nan)
    assert_array_equal(*(until(model.simulate(data, 5, 3), 40) for data in (blank, TEST)))


def test_a_free_run_feeds_its_predictions_back(model):
    run = np.array(model.simulate(TEST, warmup=4, samples=2).mean)
    fed = np.where(np.isnan(run), TEST.states, run)
    assert_allclose(
        np.array(model.predict(bd.Trajectories(fed, TEST.actions)).mean)[:, 4:],
        run[:, 4:],
        atol=1e-4,
    )


def test_ninety_per_cent_intervals_cover_about_that(model):
    for forecast, truth in (
        (model.predict(TEST), TEST.states),
        (model.infer_actions(TEST), TEST.actions),
    ):
        low, high = (np.array(forecast.quantile(q))[:, 2:-1] for q in (0.05, 0.95))
        truth = np.array(truth)[:, 2:-1]
        assert 0.85 < np.mean((low <= truth) & (truth <= high)) < 0.95


def test_a_saved_model_answers_the_same(model, tmp_path):
    model.save(tmp_path / "model.npz")
    loaded = bd.load(tmp_path / "model.npz", threads=1)
    for call in ("predict", "infer_actions", "simulate"):
        assert_array_equal(*(getattr(m, call)(TEST).quantile(0.8) for m in (loaded, model)))
    loaded.save(tmp_path / "again.npz")
    assert (tmp_path / "again.npz").read_bytes() == (tmp_path / "model.npz").read_bytes()


def errors_on_the_wheel(model):
    data = wheel(1)
    state = mean_squared(model.predict(data).mean, data.states)
    return np.array([state, mean_squared(model.infer_actions(data).mean, data.actions)])


@pytest.mark.parametrize("name", ["frbm", "latent-frbm", "mlp"])
def test_learned_models_beat_ridge_on_a_nonlinear_plant(name):
    learned, ridge = (errors_on_the_wheel(fitted(n, wheel(0), None)) for n in (name, "ridge"))
    assert (learned < ridge / 4).all()


@pytest.mark.parametrize("rule", ["cd", "acd", "ccd", "smccd"])
def test_contrastive_rules_beat_copying_the_state_and_the_mean_action(rule):
    model = bd.create("frbm", gain=3, hidden=24, action_factors=16, state_factors=16)
    model.fit(wheel(0), rule, optimiser="adam", learning_rate=0.003, norms="small", normalise=False)
    assert (
        errors_on_the_wheel(model) < errors_on_the_wheel(fitted("last-frame", wheel(0), None))
    ).all()


@pytest.mark.parametrize("first_steps", ["newest", "all"])
def test_smccd_learns_gates_for_older_steps_but_leaves_their_other_weights(first_steps):
    def older_rows(epochs):
        model = bd.create("frbm", history=3, **SMALL)
        free = {"sparsity_cost": 0, "weight_cost": 0, "normalise": False, "learning_rate": 1e-2}
        model.fit(TRAIN, "smccd", epochs=epochs, first_steps=first_steps, **free)
        gates, dynamic_bias = np.hsplit(model.parameters["context_weights"], [-SMALL["hidden"]])
        others = np.append(dynamic_bias[:4], model.parameters["action_weights"][:2])
        return gates[:4], others, gates[4:]

    (early_gates, early, newest_gates), (late_gates, late, _) = older_rows(1), older_rows(3)
    silent = first_steps == "newest"
    assert np.abs(late_gates - early_gates).max() > 1e-3
    assert_allclose(late, early, atol=1e-5)
    assert (np.linalg.norm(early_gates) < np.linalg.norm(newest_gates) / 4) == silent
    assert (np.abs(late).max() < 1e-5) == silent


def test_ridge_is_the_penalised_least_squares_fit():
    model = bd.create("ridge", standardise=False).fit(TRAIN)
    inputs = np.dstack([TRAIN.states, TRAIN.actions])[:, :-1].reshape(-1, 3)
    outputs = np.array(TRAIN.states)[:, 1:].reshape(-1, 2)
    rows = np.vstack([inputs - inputs.mean(0), np.sqrt(0.01 * len(inputs)) * np.eye(3)])
    weights = np.linalg.lstsq(rows, np.vstack([outputs - outputs.mean(0), np.zeros((3, 2))]))[0]
    found = np.array(model.predict(TRAIN).mean)[:, 1:].reshape(-1, 2)
    assert_allclose(found, (inputs - inputs.mean(0)) @ weights + outputs.mean(0), atol=1e-4)


@pytest.mark.parametrize("delay", [0, 1, 3])
def test_input_delay_says_which_action_leads_to_a_state(delay):
    actions = np.random.default_rng(0).normal(size=(400, 1))
    data = bd.Trajectories(np.roll(actions, delay, axis=0), actions)
    model = bd.create("ridge", history=2, input_delay=delay).fit(data, validation=data)
    assert mean_squared(model.predict(data).mean, data.states) < 1e-6
    assert mean_squared(model.infer_actions(data).mean, data.actions) < 1e-6
    assert mean_squared(model.simulate(data).mean, data.states) < 1e-6


def test_results_come_in_the_users_units():
    def rescaled(data):
        states = np.dstack(
            [np.array(data.states) * [1e-9, 1e6] + [0, 1e9], np.full((len(data), 40), 7.0)]
        )
        return bd.Trajectories(states, np.array(data.actions) * 1e3)

    plain, other = (
        fitted("ridge").predict(TEST),
        fitted("ridge", rescaled(TRAIN), rescaled(VALIDATION)).predict(rescaled(TEST)),
    )
    mean, std = np.array(other.mean)[:, 2:], np.array(other.std)[:, 2:]
    assert_allclose(
        (mean[..., :2] - [0, 1e9]) / [1e-9, 1e6], np.array(plain.mean)[:, 2:], atol=1e-2
    )
    assert_allclose(std[..., :2] / [1e-9, 1e6], np.array(plain.std)[:, 2:], rtol=1e-2)
    assert (mean[..., 2] == 7).all()


@pytest.mark.parametrize("unit", [1e-25, 1e20])
def test_early_stopping_depends_on_no_units(unit):
    def scores(unit):
        sets = (bd.Trajectories(np.array(d.states) * unit, d.actions) for d in (TRAIN, VALIDATION))
        model = bd.create("mlp", hidden=8).fit(next(sets), validation=next(sets), epochs=3)
        return [epoch["validation_score"] for epoch in model.curves]

    assert_allclose(scores(unit), scores(1), rtol=1e-3)


def test_ridge_copes_with_large_repeated_columns():
    data = bd.Trajectories(np.dstack([TRAIN.states] * 2) * 1e4, np.array(TRAIN.actions) * 1e4)
    model = bd.create("ridge", standardise=False).fit(data)
    assert mean_squared(model.predict(data).mean, data.states) < 0.05 * np.var(data.states)


def test_a_free_run_starts_with_the_prediction_even_far_from_the_training_data():
    model, far = fitted("ridge"), bd.Trajectories(np.array(TEST.states) * 50, TEST.actions)
    first = (np.array(f.mean)[:, 2] for f in (model.simulate(far, 2, 4.0), model.predict(far)))
    assert_allclose(*first, atol=1e-3)


def test_gaps_and_unequal_lengths_cost_only_the_rows_that_need_them():
    states, actions = (
        [TEST.states[0].copy(), TEST.states[1][:9], TEST.states[2][:2]],
        [TEST.actions[0].copy(), TEST.actions[1][:9], TEST.actions[2][:2]],
    )
    states[0][10, 1], actions[0][30] = np.nan, np.nan
    data = bd.Trajectories(states, actions)
    model = fitted("frbm", data, None)

    def undefined(forecast):
        return [np.flatnonzero(np.isnan(piece[:, 0])).tolist() for piece in forecast.mean]

    assert undefined(model.predict(data)) == [[0, 1, 11, 12], [0, 1], [0, 1]]
    assert undefined(model.simulate(data, 3)) == [[0, 1, 2, *range(31, 40)], [0, 1, 2], [0, 1]]


def test_the_spread_grows_away_from_the_training_data():
    model, far = fitted("frbm"), bd.Trajectories(np.array(TEST.states) + 6, TEST.actions)
    assert np.nanmedian(model.predict(far).std) > 2 * np.nanmedian(model.predict(TEST).std)


def test_early_stopping_keeps_the_best_epoch():
    few, model = plant(3, 1, 30, noise=0.3), bd.create("mlp", hidden=64, gain=1)
    model.fit(
        few, validation=VALIDATION, schedule="constant", learning_rate=0.02, epochs=400, patience=5
    )
    scores = [epoch["validation_score"] for epoch in model.curves]
    assert len(scores) == np.argmin(scores) + 6 < 400
    errors = np.array(model.predict(VALIDATION).mean) - VALIDATION.states
    state = np.nanmean(errors**2 / few.states[0].var(axis=0))
    action = mean_squared(model.infer_actions(VALIDATION).mean, VALIDATION.actions)
    action /= few.actions[0].var()
    assert np.sqrt(state * action) == pytest.approx(min(scores), rel=1e-4)


@pytest.mark.parametrize("threads", [1, 2])
def test_the_same_seed_and_threads_give_the_same_bytes(tmp_path, threads):
    def trained(seed, **options):
        model = bd.create("frbm", history=2, threads=threads)
        model.fit(moving_dots(0), epochs=2, batch_size=32, seed=seed, **options).save(
            tmp_path / "model.npz"
        )
        return (tmp_path / "model.npz").read_bytes()

    assert (
        trained(1) == trained(1) == trained(1, checkpoint=tmp_path / "c.npz", checkpoint_seconds=0)
    )
    assert trained(1) != trained(2)


@pytest.mark.parametrize("normalise", [True, False])
def test_divergence_names_the_epoch_the_parameter_and_a_remedy(normalise):
    model = bd.create("frbm", **SMALL)
    with pytest.raises(
        bd.DivergenceError, match=r"epoch \d+: .*_(weights|bias).* Lower learning_rate"
    ):
        model.fit(TRAIN, learning_rate=30.0, normalise=normalise)
    assert all(np.abs(values).max() < 1e6 for values in model.parameters.values())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: bd.create("frmb"), "Did you mean 'frbm'"),
        (lambda m: bd.create("frbm", hiden=3), "Did you mean 'hidden'"),
        (lambda m: bd.create("frbm", history=0), "nearest valid value is 1"),
        (lambda m: bd.create("frbm", hidden="many"), "must be a finite number"),
        (lambda m: bd.create("frbm", device="gpu").fit(TRAIN), "Unknown device 'gpu'"),
        (lambda m: bd.create("frbm").predict(TEST), "Call fit first"),
        (lambda m: bd.create("frbm").fit(TRAIN, "smcd"), "Did you mean 'smccd'"),
        (lambda m: bd.create("frbm").fit(TRAIN, "cd", reading="shared"), "option of the rule 'cd'"),
        (lambda m: bd.create("frbm", history=40).fit(TRAIN), "takes 41 consecutive rows"),
        (lambda m: m.fit(TRAIN, "cd"), "needs Gibbs conditionals"),
        (lambda m: m.predict(bd.Trajectories(TEST.states)), "has no actions"),
        (lambda m: m.fit(moving_dots(0), validation=TEST), "validation has 2 state columns"),
        (lambda m: m.predict(np.zeros((9, 2))), "must be boltzdyn.Trajectories"),
        (lambda m: m.simulate(TEST, warmup=1), "at least 2"),
        (lambda m: m.simulate(TEST, warmup=40), "No trajectory has more rows"),
        (lambda m: m.predict(TEST).quantile(1), "between 0.005 and 0.995"),
    ],
)
def test_mistakes_are_named_and_cost_no_trained_model(call, message):
    model = fitted("ridge")
    before = model.predict(TEST).mean
    with pytest.raises(bd.BoltzdynError, match=message):
        call(model)
    assert_array_equal(model.predict(TEST).mean, before)


def test_damaged_foreign_and_newer_files_are_refused(tmp_path):
    path = tmp_path / "model.npz"
    with pytest.raises(bd.BoltzdynError, match="No such file"):
        bd.load(path)
    fitted("ridge").save(path)
    whole = path.read_bytes()
    with np.load(path) as stored:
        arrays = dict(stored)
    newer = json.dumps(json.loads(arrays["metadata"].tobytes()) | {"version": 99}).encode()
    for spoil, message in (
        (lambda: path.write_bytes(whole[: len(whole) // 2]), "damaged"),
        (lambda: path.write_bytes(b""), "damaged"),
        (lambda: zipfile.ZipFile(path, "w").close(), "not a boltzdyn model"),
        (lambda: np.savez(path, **arrays | {"parameters/state_bias": np.array([{}])}), "damaged"),
        (
            lambda: np.savez(path, **arrays | {"metadata": np.frombuffer(newer, np.uint8)}),
            "Upgrade",
        ),
    ):
        spoil()
        with pytest.raises(bd.BoltzdynError, match=message):
            bd.load(path)


def test_importing_loads_nothing_heavy():
    script = "import sys, boltzdyn.cli.main; assert not {'numpy', 'numba'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", script], check=True)
