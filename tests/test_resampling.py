"""Uneven rows and other steps, in the library and in the commands."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import boltzdyn as bd
from boltzdyn.cli.files import load_table
from boltzdyn.data.readers.options import Reading
from boltzdyn.errors import InputError, ReadingWarning

TIMES = np.r_[0, np.random.default_rng(0).uniform(0.2, 1.8, 399).cumsum()]


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, times, y, u):
    pd.DataFrame({"time": times, "y": y, "u": u}).to_csv(name, index=False)
    return name


def test_states_are_interpolated_and_the_sum_of_the_actions_is_kept():
    actions = np.r_[np.random.default_rng(1).normal(size=395), np.zeros(5)]
    even = bd.resample(bd.Trajectories(3 * TIMES, actions, times=TIMES))
    assert even.dt == 1
    assert_allclose(even.states[0][:, 0], 3 * even.times[0])
    assert even.actions[0].sum() == pytest.approx(actions[:-1] @ np.diff(TIMES))


def test_long_gaps_and_missing_values_stay():
    times, states = TIMES + 50 * (TIMES > 100), np.where(np.arange(400) == 300, np.nan, 1.0)
    even = bd.resample(bd.Trajectories(states, np.ones(400), times=times), 1)
    grid, last = even.times[0], np.searchsorted(TIMES, 100) - 1
    in_gap = (grid > times[last]) & (grid < times[last + 1])
    assert_array_equal(
        np.isnan(even.states[0][:, 0]), in_gap | (grid > times[299]) & (grid < times[301])
    )
    assert_array_equal(np.isnan(even.actions[0][:, 0]), in_gap & (grid + 1 < times[last + 1]))


def test_angles_switches_and_choices_get_no_values_in_between():
    switch = 1.0 * (TIMES % 20 < 10)
    states = np.c_[7 * TIMES % 360, switch]
    even = bd.resample(bd.Trajectories(states, switch, times=TIMES, choices=2), 1)
    assert_allclose((even.states[0][:, 0] - 7 * even.times[0] + 180) % 360, 180)
    assert {*even.states[0][:, 1]} == {*even.actions[0].flat} == {0, 1}


def test_a_false_reading_is_not_smeared_and_keeps_its_line():
    states = np.sin(TIMES / 20)
    states[[100, 200]] = -9999, 6
    table = load_table(
        [save("log.csv", TIMES, states, TIMES // 30 % 2)], ["y"], ["u"], Reading(dt=0.25)
    )
    screening = bd.screen(table.data)
    assert [table.locate(finding)[0][2] for finding in screening.findings] == [[102], [202]]
    assert np.nanmax(abs(screening.data.states[0][:, 0] - np.sin(table.data.times[0] / 20))) < 0.06


def test_resampling_needs_times_and_a_grid_that_fits():
    with pytest.raises(InputError, match="times or dt"):
        bd.resample(bd.Trajectories(TIMES), 1)
    with pytest.raises(InputError, match="over the limit"):
        bd.resample(bd.Trajectories(TIMES, dt=1), 1e-9)


def test_read_resamples_when_asked_and_remembers_the_step():
    save("log.csv", TIMES, TIMES, 1.0)
    with pytest.raises(InputError, match="--timing resample"):
        bd.read("log.csv", "y", "u")
    with pytest.warns(ReadingWarning, match="resampled at a step of 1,"):
        data = bd.read("log.csv", "y", "u", timing="resample")
    assert data.reading == {"timing": "resample", "dt": 1}
    assert_allclose(data.states[0][:, 0], np.arange(int(TIMES[-1]) + 1), atol=1e-9)


@pytest.mark.parametrize("at_ends", [False, True])
def test_a_logger_that_changes_its_rate_with_the_action_keeps_the_charge(at_ends):
    intervals = np.tile([1.0] * 30 + [60.0] * 14, 6)
    current, times = np.where(intervals == 1, -10.0, 0), np.r_[0, intervals.cumsum()]
    save("log.csv", times, times, np.r_[-10, current] if at_ends else np.r_[current, 0])
    data = load_table(["log.csv"], ["y"], ["u"], Reading()).data
    assert data.dt == 20
    assert data.actions[0].sum() * data.dt == pytest.approx(-10 * 30 * 6)


@pytest.mark.parametrize("other", [3, 2.5])
def test_commands_read_files_with_different_steps_at_the_longer(other):
    rows = np.arange(61)
    files = save("a.csv", rows, rows, 1.0 * (rows == 7)), save("b.csv", other * rows, rows, 0)
    data = load_table(files, ["y"], ["u"], Reading()).data
    assert data.dt == other
    assert_allclose(data.states[0][:, 0], np.arange(0, 60.1, other))
    assert_array_equal(data.states[1][:, 0], rows)
    assert data.actions[0].sum() * other == pytest.approx(1)  # a pulse between two steps


def test_a_model_is_applied_to_logs_with_other_steps(typed):
    pump = np.repeat(np.random.default_rng(2).uniform(-1, 1, 40), 100)
    fine = np.arange(4000) / 10, lfilter([0, 0.02], [1, -0.98], pump), pump
    uneven = np.union1d(np.random.default_rng(3).choice(4000, 900), np.arange(0, 4000, 100))
    kept = {"log": np.s_[::10], "fast": np.s_[::4], "slow": np.s_[::20], "uneven": uneven}
    for name, rows in kept.items():
        save(f"{name}.csv", *(column[rows] for column in fine))
    bd.create("arx", history=1).fit(bd.read("log.csv", "y", "u")).save("m.npz")
    for name in ("fast", "slow", "uneven"):
        said = typed(f"simulate m.npz {name}.csv")
        assert "resampled at a step of 1," in said.err
        run, truth = pd.read_csv(io.StringIO(said.out)), fine[1][kept[name]]
        assert_allclose(run.y[10:-3], truth[10:-3], atol=0.03)
    assert "--timing resample" in typed("predict m.npz slow.csv", status=2).err
    assert "better than they are" in typed("predict m.npz slow.csv --timing resample").err
    assert "Warning: the rows are 2 apart" in typed("predict m.npz slow.csv --timing ignore").err
    assert "Warning" not in typed("predict m.npz log.csv --timing ignore").err
    assert json.loads(typed("predict m.npz fast.csv --json").out)["rows"] == 1000


def test_ignoring_the_times_of_files_with_different_steps_is_noted():
    files = [save(f"{step}.csv", step * np.arange(9), 1, 1) for step in (1, 3)]
    with pytest.warns(ReadingWarning, match="step is 3, and that of another file 1"):
        bd.read(files, "y", timing="ignore")
