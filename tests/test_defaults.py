"""What models do by default, where a wrong answer would look right."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import boltzdyn as bd
from boltzdyn.errors import ExtrapolationWarning, TrainingWarning
from boltzdyn.evaluation.free_runs import coverage
from test_datasets import load

RECORDINGS = "tanks", "silverbox", "actuator", "ball-and-beam", "drive", "gas-furnace", "motion"
QUICK = {"narx": {"updates": 300}, "crbm": {"updates": 100}, "linear-gaussian": {"epochs": 5}}
FAMILIES = "ridge", "arx", "linear-gaussian"


def tank(seed, rows, pump=None, noise=0.02):
    """Its level settles at twice the pump's setting."""
    random = np.random.default_rng(seed)
    pump = random.uniform(-1, 1, rows // 5).repeat(5) if pump is None else np.full(rows, pump)
    level = np.zeros(rows)
    for row in range(1, rows):
        level[row] = 0.8 * level[row - 1] + 0.4 * pump[row - 1] + noise * random.normal()
    return bd.Trajectories([level], [pump])


def fitted(name, data, **options):
    return bd.create(name).fit(data, progress=False, **QUICK.get(name, {}) | options)


@pytest.mark.parametrize("name", ["ridge", "arx", "narx"])
@pytest.mark.parametrize("recording", RECORDINGS)
def test_plain_intervals_hold_their_level_on_measured_systems(recording, name):
    training, _, test = (split.data for split in load(recording))
    assert 0.85 <= coverage(fitted(name, training).predict(test), test.states).mean() <= 0.95


def test_an_overfitted_model_is_calibrated_on_rows_that_it_has_not_seen():
    data, new = tank(0, 60), tank(1, 2000)
    model, naive = fitted("narx", data), fitted("narx", data, validation=data, patience=0)
    assert_array_equal(model.predict(new).mean, naive.predict(new).mean)  # it learns from all rows
    assert coverage(naive.predict(new, adaptive=False), new.states) < 0.5
    assert coverage(model.predict(new, adaptive=False), new.states) > 0.75
    assert coverage(model.predict(new), new.states) == pytest.approx(0.9, abs=0.02)


def test_a_warm_start_on_the_same_rows_does_not_flatter_the_calibration():
    data, new = tank(0, 60), tank(1, 2000)
    model = fitted("narx", data).fit(data, warm_start=True, updates=50, progress=False)
    assert coverage(model.predict(new, adaptive=False), new.states) > 0.75


def test_a_checkpoint_left_by_an_earlier_calibration_is_replaced(tmp_path):
    fitted("narx", tank(0, 60), updates=10, checkpoint=tmp_path / "run.npz")
    (tmp_path / "run.npz").unlink()
    again = fitted("narx", data := tank(1, 60), updates=10, checkpoint=tmp_path / "run.npz")
    assert_array_equal(again.predict(data).std, fitted("narx", data, updates=10).predict(data).std)


def test_a_band_recovers_after_an_excursion():
    model, new = fitted("arx", tank(0, 600)), tank(1, 300, pump=np.repeat([0, 4, 0], 100))
    with pytest.warns(ExtrapolationWarning):
        assert np.median(model.predict(new).std[0][205:220]) > 0.015  # the noise is 0.02


def test_a_warm_start_checks_its_data_as_a_cold_one_does():
    model, data = fitted("arx", tank(0, 100)), tank(1, 100, pump=0.5)
    with pytest.warns(TrainingWarning, match="never changes"):
        model.fit(data, warm_start=True)
    with pytest.raises(bd.BoltzdynError, match="no value at all"):
        model.fit(data.replace(states=[np.full(100, np.nan)]), warm_start=True)


def test_a_tracker_matches_the_row_of_a_frame_by_name():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 4)), columns=[*"abuv"])
    data = bd.Trajectories(frame[["a", "b"]], frame[["u", "v"]])
    model, found = fitted("arx", data), []
    for states, actions in ("ab", "uv"), ("ba", "vu"):
        tracker = model.track(data)
        tracker.step(frame.loc[0, [*actions]])
        tracker.observe(frame.loc[1, [*states]])
        found.append(tracker.step(frame.loc[1, [*actions]]).mean)
    assert_array_equal(*found)
    with pytest.warns(ExtrapolationWarning, match="action 'u'"):
        tracker.step([100, 0])
    with pytest.raises(bd.BoltzdynError, match="order"):
        bd.adapt(model.predict(data, adaptive=False), bd.Trajectories(frame[["b", "a"]]))


def test_series_that_are_named_after_their_runs_are_one_column():
    runs = [pd.Series(np.arange(5.0), name=name) for name in ("run 1", "run 2")]
    assert bd.Trajectories(runs).names is None


@pytest.mark.parametrize("name", [*FAMILIES, "gbrbm"])
@pytest.mark.parametrize("leak", [5, 1e-4])
def test_a_constant_that_moves_scores_as_the_most_unusual(name, leak):
    def with_leak(data):
        return data.replace(states=[np.c_[data.states[0], np.zeros(len(data.states[0]))]])

    with warnings.catch_warnings(action="ignore", category=TrainingWarning):
        model, new = fitted(name, with_leak(tank(0, 200))), with_leak(tank(1, 100))
        new.states[0][60:65, 1], new.states[0][20, 0] = leak, 3
        (values,) = model.log_likelihood(new, **{"steps": 20} if name == "gbrbm" else {}).values
    assert sorted(np.argsort(values)[:5]) == [*range(60, 65)]


def test_so_does_a_block_on_the_background_of_a_film():
    def film(seed):
        frames = np.zeros((100, 6, 6))
        frames[:, :2] = tank(seed, 100).states[0][..., None] * np.arange(1, 7)
        return bd.Trajectories(frames.reshape(100, -1), tank(seed, 100).actions, frame_shape=(6, 6))

    new = film(1)
    new.states[0][40:43, [28, 29, 34, 35]] = 1
    (values,) = fitted("ridge", film(0)).log_likelihood(new).values
    assert sorted(np.argsort(values)[:3]) == [40, 41, 42]


@pytest.mark.parametrize("name", FAMILIES)
def test_a_plan_starts_from_all_its_known_rows(name):
    model, data = fitted(name, tank(0, 200)), tank(1, 420)
    data.states[0][400:] = np.nan
    assert_array_equal(model.simulate(data).mean, model.simulate(data, 400).mean)


@pytest.mark.parametrize("name", FAMILIES)
def test_a_linear_model_is_never_held(name):
    with pytest.warns(ExtrapolationWarning, match="far outside") as said:
        run = fitted(name, tank(0, 400)).simulate(tank(1, 60, pump=5.0), 5)
    assert not any("held" in str(warning.message) for warning in said)
    assert run.mean[0][-1, 0] == pytest.approx(10, abs=0.6)
    assert run.quantile(0.05)[0][-1, 0] < 10 < run.quantile(0.95)[0][-1, 0]


def test_the_band_of_a_run_that_is_held_still_covers_the_truth():
    new = tank(1, 60, pump=10.0)
    new.states[0][:5] = 0
    with pytest.warns(ExtrapolationWarning) as said:
        run = fitted("crbm", tank(0, 400), rule="prediction-error").simulate(new, 5)
    assert any("was held there" in str(warning.message) for warning in said)
    assert run.mean[0][-1, 0] < 12
    assert run.quantile(0.95)[0][-1, 0] > 20


@pytest.mark.parametrize("name", FAMILIES)
def test_the_deviation_grows_with_the_distance_from_the_training_data(name):
    model, new, stds = fitted(name, tank(0, 200)), tank(1, 50), []
    for factor in (100, 3000):
        with pytest.warns(ExtrapolationWarning, match="units of the training data"):
            far = model.predict(new.replace(states=[factor * new.states[0]]), adaptive=False)
        stds.append(np.nanmedian(far.std))
    assert stds[1] > 20 * stds[0] > 200 * np.nanmedian(model.predict(new).std)


@pytest.mark.parametrize("name", FAMILIES)
def test_sound_data_gets_no_warning(name):
    with warnings.catch_warnings(action="error"):
        model, new = fitted(name, tank(0, 400)), tank(1, 400)
        model.predict(new), model.simulate(new), model.infer_actions(new), model.track(new)


@pytest.mark.parametrize("name", ["arx", "linear-gaussian"])
def test_an_unknown_start_shows_in_the_band(name):
    model, new = fitted(name, tank(0, 400)), tank(1, 50)
    known = model.simulate(new, 3).std[0][3, 0]
    new.states[0][:20] = np.nan
    with pytest.warns(TrainingWarning, match="missing at the end of a warm-up"):
        assert model.simulate(new, 3).std[0][3, 0] > 8 * known


def test_quantiles_are_centred_on_the_mean_even_if_the_errors_were_biased():
    biased = tank(1, 1000)
    biased.states[0] += 0.5
    run = fitted("arx", tank(0, 400), validation=biased).simulate(tank(2, 50))
    assert_allclose(run.quantile(0.5), run.mean)
    assert_allclose(np.add(run.quantile(0.05), run.quantile(0.95)) / 2, run.mean)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"units": ["ft", None]}, "'level' in ft, not m"),
        ({"time_unit": "min"}, "time in min, not s"),
        ({"time_unit": "h", "units": ["cm", None]}, "in h, not s; 'level' in cm, not m"),
    ],
)
def test_other_units_are_refused(changes, message, tmp_path):
    data = tank(0, 100).replace(dt=1, names=["level", "pump"], units=["m", None], time_unit="s")
    fitted("arx", data).save(tmp_path / "model.npz")
    model = bd.load(tmp_path / "model.npz")
    model.predict(data.replace(units=["metres", "V"], time_unit="sec"))
    with pytest.raises(bd.BoltzdynError, match=message):
        model.predict(data.replace(**changes))


@pytest.mark.parametrize("name", ["ridge", "arx", "gaussian"])
def test_a_closed_form_takes_the_arguments_of_any_fit(name, tmp_path):
    data, more = tank(0, 100), {"seed": 3, "patience": 2, "checkpoint": tmp_path / "run.npz"}
    plain = fitted(name, data, validation=data).parameters
    for key, array in fitted(name, data, validation=data, monitor=data, **more).parameters.items():
        assert_array_equal(array, plain[key])
