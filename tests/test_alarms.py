"""Alarms keep their rate on sound data, and catch what a one-step predictor absorbs."""

import json
import re
from dataclasses import replace
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

import boltzdyn as bd
from boltzdyn.figures.series import TimeAxis

NAMES = ["level [m]", "temp $x$", "pump"]
WANDER = 0.02 / np.sqrt(1 - 0.9**2)  # the level's deviation about its free run


def recording(seed, rows, noise=1.0):
    """The level has process noise, and the temperature heavy-tailed measurement noise."""
    random = np.random.default_rng(seed)
    pump = random.uniform(-1, 1, rows // 10).repeat(10)
    pushes = 0.1 * np.r_[0, pump[:-1]] + 0.02 * noise * random.normal(size=rows)
    temp = signal.lfilter([0, 0.5], [1, -0.5], pump) + 0.02 * random.standard_t(6, rows)
    states = np.c_[signal.lfilter([1], [1, -0.9], pushes), temp]
    return bd.Trajectories(states, pump, dt=0.5, time_unit="min", names=NAMES)


def with_fault(data, fault):
    return data.replace(states=data.states[0] + np.outer(fault, [1, 0]))


@pytest.fixture(scope="module")
def model():
    return bd.create("arx").fit(recording(0, 3000))


@pytest.mark.parametrize("rate", [0.002, 0.05])
def test_sound_rows_have_about_the_rate_that_was_asked_for(model, rate):
    assert rate / 4 < model.alarms(recording(1, 30_000), rate).raised[0].mean() < 2 * rate


@pytest.mark.parametrize("kind", ["bias", "drift"])
def test_a_fault_that_single_residuals_hide_is_caught_in_its_sensor(model, kind):
    late = (np.arange(1000) - 400).clip(0)
    fault = 4 * WANDER * (late > 0 if kind == "bias" else late / 300)
    alarms = model.alarms(with_fault(recording(2, 1000), fault))
    (residuals,), (raised,) = alarms.residuals, alarms.by_sensor
    assert abs(np.median(residuals[600:700, 0])) < 1.5 * 0.02
    assert raised[700:, 0].mean() > 0.9
    assert raised[:400].mean() < 0.02
    assert raised[700:, 1].mean() < 0.1


def test_a_spike_raises_a_short_alarm_and_no_earlier_one(model):
    data = recording(2, 600)
    sound, spiked = (model.alarms(with_fault(data, x * (np.arange(600) == 300))) for x in (0, 1e4))
    assert_array_equal(spiked.levels[0][:300], sound.levels[0][:300])
    assert spiked.raised[0][300]
    assert not spiked.raised[0][320:].any()
    assert_allclose(sound.residuals[0], data.states[0] - model.predict(data).mean[0])


def test_a_reference_sets_the_thresholds_anew(model):
    noisier, reference = recording(3, 3000, noise=3), recording(4, 3000, noise=3)
    assert model.alarms(noisier).raised[0].mean() > 0.1
    assert model.alarms(noisier, reference=reference).raised[0].mean() < 0.02


def test_the_thresholds_are_saved_and_an_older_model_does_without(model, tmp_path):
    model.save(tmp_path / "model.npz")
    loaded, data = bd.load(tmp_path / "model.npz"), recording(2, 2000)
    assert_array_equal(loaded.alarms(data).levels, model.alarms(data).levels)
    loaded.calibrations = {"state": replace(loaded.calibrations["state"], sums=None)}
    (raised,) = loaded.alarms(with_fault(data, 8 * WANDER * (np.arange(2000) >= 1500))).raised
    assert raised[:1500].mean() < 0.02
    assert raised[1700:].mean() > 0.9


@pytest.mark.filterwarnings("ignore::boltzdyn.errors.ExtrapolationWarning")
def test_a_gap_raises_none_and_a_constant_that_moves_does():
    wave = np.random.default_rng(0).normal(size=200)
    model = bd.create("var").fit(bd.Trajectories(np.c_[0 * wave + 7, wave]))
    states = np.c_[7 + (np.arange(200) == 150), wave]
    states[50:60] = np.nan
    (raised,) = model.alarms(bd.Trajectories(states), 1e-6).by_sensor
    assert np.argwhere(raised).tolist() == [[150, 0]]


@pytest.fixture
def files(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("model.npz")
    data = with_fault(recording(2, 400), 10 * WANDER * (np.arange(400) >= 200))
    table = pd.DataFrame(np.c_[data.states[0], data.actions[0]], columns=NAMES)
    table.set_index(pd.Index(100 + 0.5 * table.index, name="time [min]")).to_csv("log.csv")


def test_score_adds_residuals_and_alarms_to_its_table(files, typed, monkeypatch):
    monkeypatch.setitem(mpl.rcParams, "svg.fonttype", "none")
    Path("out.csv").write_text("time [min],score\n0,1\n")  # as an earlier release wrote it
    said = json.loads(typed("score model.npz log.csv --out out.csv --json --plot out.svg").out)
    table = pd.read_csv("out.csv")
    parts = [f"{name}_{part}" for name in NAMES[:2] for part in ("residual", "alarm")]
    assert list(table) == ["time [min]", "score", "alarm", *parts]
    assert table["alarm"][260:].all()
    assert said["alarms"]["level [m]"]["first_row"] == 201
    assert said["alarm_rows"] == table["alarm"].sum()
    texts = " ".join(re.findall(r">([^<]+)</text>", Path("out.svg").read_text()))
    assert all(text in texts for text in ("time [min]", "level [m]", "temp $x$", "200"))
    said = json.loads(typed("score model.npz log.csv --reference log.csv --json").out)
    assert said["alarm_rows"] < 10
    assert "above 0" in typed("score model.npz log.csv --false-alarm-rate 0", 2).err


def test_inspect_describes_a_model(files, typed):
    said = json.loads(typed("inspect model.npz --json").out)
    assert (said["model"], said["dt"], said["options"]["history"]) == ("arx", 0.5, 2)
    columns = [(own["name"], own["role"], own["unit"]) for own in said["columns"]]
    assert columns[::2] == [("level [m]", "state", "m"), ("pump", "action", "")]
    assert "Time step: 0.5 min" in typed("inspect model.npz").out


def test_a_time_axis_lays_trajectories_end_to_end_unless_their_times_follow():
    def axis(**facts):
        return TimeAxis([2, 2], bd.Trajectories([np.zeros(2)] * 2, **facts))

    assert axis(dt=5).times.tolist() == [0, 5, 5, 10, 15, 15]
    assert axis(times=[np.r_[3, 4], np.r_[8, 9]]).times.tolist() == [3, 4, 4, 8, 9, 9]
    assert axis(times=[np.r_[3, 4] + 1e9, np.r_[8, 9] + 1e9]).label == "time after 1000000003"
    assert axis().label.startswith("time [steps]")
