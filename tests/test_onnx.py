"""An exported step, run by ONNX Runtime, gives what a tracker gives."""

import json
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
from numpy.testing import assert_allclose

import boltzdyn as bd
from helpers import committee, plant
from stored.questions import VERSION1, data, facts

pytestmark = pytest.mark.filterwarnings("ignore::boltzdyn.errors.TrainingWarning")


def stored(case):
    return bd.load(VERSION1 / "models" / f"{case}.npz")


def opened(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(path, options)


def both_ways(model, recording, folder, first=6, samples=1):
    """Forecasts from a row on, with a gap, a missing value, a missing action and a free run."""
    model.to_onnx(path := folder / "model.onnx")
    onnx.checker.check_model(path, full_check=True)
    session, states = opened(path), recording.states[0].astype(float)
    inputs = {own.name: own.shape for own in session.get_inputs()}
    actions = recording.actions[0].astype(float)
    states[first + 3] = states[first + 6, 0] = states[-6:] = actions[first + 1] = np.nan
    late = json.loads(session.get_modelmeta().custom_metadata_map["input_delay"]) == 0
    tracker = model.track(recording.excerpt([(0, 0, first + 1)]), samples=samples)
    state, found, expected = np.zeros(inputs["state"]), [], []
    for row in range(-late, len(states) - 1):
        given = {"state": state, "action": actions[row + late], "measurement": states[row]}
        forecast, state = session.run(None, {name: given[name] for name in inputs})
        if row > first and not np.isnan(states[row]).all():
            tracker.observe(states[row])
        if row >= first:
            found.append(forecast)
            expected.append(tracker.step(actions[row + late]))
    return np.array(found), *(np.array([getattr(e, n) for e in expected]) for n in ("mean", "std"))


@pytest.mark.parametrize(
    "case", ["arx", "var", "narx", "crbm", "crbm.constant", "io-trbm", "rnn-rbm", "lstm-rbm"]
)
def test_a_stored_model_steps_as_its_tracker_does(case, tmp_path):
    recording = data(facts()["models"][case]["data"], "train").excerpt([(0, 0, 24)])
    found, mean, _ = both_ways(stored(case), recording, tmp_path)
    assert_allclose(found, mean, 1e-9, 1e-9)


@pytest.mark.parametrize(("delay", "history"), [(0, 0), (0, 2), (3, 2)])
def test_so_it_does_with_any_delay(delay, history, tmp_path):
    model = bd.create("rnn-rbm", hidden=2, memory=3, history=history, input_delay=delay)
    model.fit(plant(0), "prediction-error", validation=plant(1), updates=3, learning_rate=0.1)
    found, mean, _ = both_ways(model, plant(2, 1, 24), tmp_path)
    assert_allclose(found, mean, 1e-9, 1e-9)


@pytest.mark.parametrize(("delay", "lags"), [(0, ()), (1, (2,))])
def test_a_committee_filters_and_pools_as_its_tracker_does(delay, lags, tmp_path):
    model = committee(plant(0, 3), delay, lags)
    found, mean, _ = both_ways(model, plant(2, 1, 80), tmp_path)
    assert_allclose(found, mean, 1e-6, 1e-6)


def test_an_angle_that_wraps_is_followed_round(tmp_path):
    rudder = np.random.default_rng(0).uniform(0, 4, 100)
    heading = np.r_[0, 10 * rudder[:-1].cumsum()] % 360
    recording = bd.Trajectories(heading, rudder, periods=[360])
    found, mean, _ = both_ways(bd.create("arx").fit(recording), recording, tmp_path)
    assert_allclose(found, mean, 1e-9, 1e-9)
    assert_allclose(found[30:80, 0] % 360, heading[37:87], atol=0.1)


def test_a_density_gives_the_mean_that_its_tracker_samples(tmp_path):
    recording = data("plant", "train").excerpt([(0, 0, 20)])
    found, mean, std = both_ways(stored("crbm.cd"), recording, tmp_path, samples=200)
    assert np.sqrt(np.mean(((found - mean) / std) ** 2)) < 0.25


def test_the_command_names_the_columns_and_replaces_only_an_export(typed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["x [m]", "v", "push [N]"]
    bd.create("arx").fit(plant(0).replace(names=names, dt=0.1)).save("model.npz")
    for _ in range(2):
        typed("convert model.npz --to onnx --out model.onnx")
    said = opened("model.onnx").get_modelmeta().custom_metadata_map
    keys = "measurement_names", "action_units", "dt"
    assert [json.loads(said[key]) for key in keys] == [names[:2], ["N"], 0.1]
    assert "next_state" in said["usage"]
    Path("mine.onnx").write_text("mine")
    assert "--force" in typed("convert model.npz --to onnx --out mine.onnx", 2).err
    assert "overwrite the input" in typed("convert model.npz --out model.npz", 2).err
    with pytest.raises(bd.BoltzdynError, match="force=True"):
        bd.load("model.npz").to_onnx("mine.onnx")
    monkeypatch.setattr("boltzdyn.core.export.find_spec", lambda name: None)
    assert "extra onnx" in typed("convert model.npz --out new.onnx", 2).err


@pytest.mark.parametrize("case", ["rbm", "frbm", "rtrbm", "gated-rbm", "crbm.film", "crbm.binary"])
def test_other_models_are_refused(case, tmp_path):
    with pytest.raises(bd.BoltzdynError, match="cannot be exported"):
        stored(case).to_onnx(tmp_path / "model.onnx")
