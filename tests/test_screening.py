"""Finding what is wrong with a recording, and leaving a sound one alone."""

import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import boltzdyn as bd
from boltzdyn.errors import InputError

ROWS = 600
TIME = np.arange(ROWS)


def noise(seed, size=0.02):
    return size * np.random.default_rng(seed).normal(size=ROWS)


def held(seed, rows=8):
    return np.repeat(np.random.default_rng(seed).uniform(-1, 1, ROWS), rows)[:ROWS]


def lag(action, pole=0.8, delay=1):
    return lfilter([0] * delay + [1 - pole], [1, -pole], action)


def screened(states, actions=None):
    return bd.screen(bd.Trajectories(states, actions))


def found(screening):
    return [(finding.kind, finding.rows) for finding in screening.findings]


U = held(0)
Y = 20 + lag(U) + noise(1)
PULSES, SWITCH, STEP = 10.0 * (TIME % 97 == 50), 1.0 * (held(2, 5) > 0), 1.0 * (TIME > 100)
SOUND = {
    "noisy": (Y, U),
    "free of noise": (lag(U), U),
    "step test": (lag(STEP).round(3), STEP),
    "on and off": (lag(SWITCH, 0.1), SWITCH),
    "zero when off": (SWITCH * (50 + noise(3, 1)), SWITCH),
    "heavy tails": (lag(U) + 0.02 * np.random.default_rng(4).standard_t(3, ROWS), U),
    "quantised": (lag(held(5, 60), 0.9).round(1), held(5, 60)),
    "overflowing": ((lag(held(6, 30)) + noise(6)).clip(max=0.3), held(6, 30)),
    "read slowly": (np.repeat(Y[::10], 10), U),
    "sawtooth": (TIME % 60 / 10, U),
    "resetting": (np.cumsum(1.2 + U) % 100, U),
    "pulses": (lag(PULSES + U / 5) + noise(7), PULSES + U / 5),
    "pulses after dead time": (lag(PULSES, 0.05, 30) + noise(8), PULSES),
    "immediate": (2 * noise(9, 1) + noise(10), noise(9, 1)),
    "kicked": (lag(U + 40 * (TIME == 300)) + noise(11), U),
    "two inputs": (lag(U - held(12)), np.c_[U, U + held(12)]),
}


@pytest.mark.parametrize(("states", "actions"), SOUND.values(), ids=SOUND)
def test_sound_data_comes_back_as_it_is(states, actions):
    screening = bd.screen(data := bd.Trajectories(states, actions))
    assert screening.findings == []
    assert screening.data is data


@pytest.mark.parametrize(
    ("kind", "rows", "values"),
    [
        ("spike", [0, 100, 310, 599], [85, 60, 85, -40]),
        ("spike", [50, 200, 201, 400], [22, 17, 23, 18.5]),
        ("spike", [0, 599], [23, 17.5]),
        ("spike", range(300, 306), Y[300:306] + 2),
        ("dropout", [200], -9999),
        ("dropout", range(100, 400), 65535),
        ("dropout", range(5, 600, 7), 1e6),
        ("dropout", [30, *range(250, 300)], 0),
        ("frozen", range(301, 360), Y[300]),
        ("frozen", range(451, 600), Y[450]),
    ],
)
def test_false_states_are_set_aside(kind, rows, values):
    states, rows = Y.copy(), list(rows)
    states[rows] = values
    screening = screened(states, U)
    assert found(screening) == [(kind, tuple(rows))]
    assert_array_equal(screening.data.states[0][:, 0], np.where(np.isin(TIME, rows), np.nan, Y))
    assert not np.isnan(states).any()


def test_a_code_is_found_even_in_most_rows():
    states = np.where(TIME % 100 < 80, -200, 400 + 300 * lag(U) + noise(1, 5))
    assert found(screened(states, U)) == [("dropout", tuple(TIME[TIME % 100 < 80]))]


def test_a_frozen_sensor_without_noise_is_known_by_catching_up():
    states = lag(U, 0.95)
    states[201:230] = states[200]
    assert found(screened(states, U)) == [("frozen", tuple(range(201, 230)))]


@pytest.mark.parametrize("value", [-9999, 65535, 1e6, 15])
def test_an_action_that_the_plant_does_not_answer_is_set_aside(value):
    actions = np.where(TIME == 333, value, U)
    screening = screened(Y, actions)
    assert [rows for _, rows in found(screening)] == [(333,)]
    assert_array_equal(np.flatnonzero(np.isnan(screening.data.actions[0])), [333])


@pytest.mark.parametrize(
    ("period", "start"), [(2 * np.pi, -0.5), (2 * np.pi, 0), (360, -0.5), (360, 0)]
)
@pytest.mark.parametrize("turning", [True, False])
def test_angles_are_unwrapped(period, start, turning):
    motion = np.cumsum(0.04 + 0.03 * U) if turning else 0.05 * lag(U)
    angle = period * (start + motion + noise(1, 0.004))
    logged = (angle - start * period) % period + start * period
    logged[200:215] = np.nan
    screening = screened(logged, U)
    assert [kind for kind, _ in found(screening)] == ["angle"]
    assert screening.data.periods == (period,)
    turns = (screening.data.states[0][:, 0] - angle)[~np.isnan(logged)] / period
    assert_allclose(turns, round(turns[0]), atol=1e-9)


def test_a_spike_in_an_angle_is_no_turn():
    angle = np.cumsum(0.2 + 0.1 * U) + noise(1, 0.01)
    logged = (angle + np.pi * (TIME == 300)) % (2 * np.pi)
    expected = np.where(TIME == 300, np.nan, angle)
    assert_allclose(screened(logged, U).data.states[0][:, 0], expected)


@pytest.mark.filterwarnings("error")
def test_a_model_of_an_angle_takes_data_that_wraps(tmp_path):
    def heading(rudder, first):
        angle = first + lfilter([0, 0.3], [1, -1], rudder) + noise(3, 0.002)
        return bd.Trajectories((angle + np.pi) % (2 * np.pi) - np.pi, rudder)

    learned = bd.screen(heading(0.6 + U / 2, 0)).data
    bd.create("arx", history=1).fit(learned).save(tmp_path / "model.npz")
    model, new = bd.load(tmp_path / "model.npz"), heading(0.5 + held(4) / 2, -3)
    truth, rudder = new.states[0], new.actions[0]
    assert np.nanmax(abs(model.predict(new).mean[0] - truth)) < 0.03
    assert np.nanmax(abs(model.simulate(new, warmup=5).mean[0] - truth)) < 0.3
    assert np.nanmin(model.log_likelihood(new).values[0]) > -30
    tracker = model.track(new.excerpt([(0, 0, 60)]))
    for row in range(60, 160):
        assert abs(tracker.step(rudder[row - 1]).mean - truth[row - 1]) < 0.4
        tracker.observe(truth[row])


def test_periods_are_checked():
    with pytest.raises(InputError, match="periods must list all 1 states"):
        bd.Trajectories(Y, periods=[360, None])
    with pytest.raises(InputError, match="positive number"):
        bd.Trajectories(Y, periods=[0])


def closed_loop(law, pole):
    states, actions, disturbances = np.zeros(ROWS), np.zeros(ROWS), noise(5)
    for t in range(1, ROWS):
        states[t] = pole * states[t - 1] + 0.5 * actions[t - 1] + disturbances[t]
        actions[t] = law(t, states, actions[t - 1])
    return states, actions


DITHER, TARGET = noise(6, 0.5), held(7, 50)
UNSETTLING = {
    "twins": ("collinear", (Y, np.c_[U, 2 * U + noise(2, 0.01)])),
    "sum": ("collinear", (Y, np.c_[U, held(1), U - held(1)])),
    "constant": ("excitation", (Y, np.c_[U, np.ones(ROWS)])),
    "sine": ("excitation", (lag(np.sin(TIME / 7)) + noise(1), np.sin(TIME / 7))),
    "unstable": ("feedback", closed_loop(lambda t, y, _: DITHER[t] - 1.5 * y[t], 1.3)),
    "PI": (
        "feedback",
        closed_loop(lambda t, y, u: u + 0.1 * (TARGET[t] - y[t]) - 0.5 * (y[t] - y[t - 1]), 0.9),
    ),
    "thermostat": (
        "feedback",
        closed_loop(lambda t, y, u: 0.2 * (y[t] < (0.6 if u else 0.4)), 0.9),
    ),
}


@pytest.mark.parametrize(("kind", "columns"), UNSETTLING.values(), ids=UNSETTLING)
def test_actions_that_settle_no_model_are_only_reported(kind, columns):
    screening = bd.screen(data := bd.Trajectories(*columns))
    assert found(screening) == [(kind, ())]
    assert screening.data is data


def test_findings_name_their_trajectory_and_abbreviate():
    second = np.where(TIME % 50 == 7, -9999, Y)
    data = bd.Trajectories([Y[:300], second], [U[:300], U], names=["temp", "heater"], dt=2)
    screening = bd.screen(data)
    (finding,) = screening.findings
    assert str(finding).startswith(
        "Trajectory 1, rows 7, 57, 107, 157, 207, 257, 307, 357 and 4 more: 'temp'"
    )
    assert json.loads(json.dumps(asdict(finding)))["rows"][-1] == 557
    assert (screening.data.names, screening.data.dt) == (data.names, 2)


def test_images_bits_and_scraps_pass_through():
    pixels = np.where(TIME == 9, 65535, Y)[:, None] * np.ones(4)
    for data in (
        bd.Trajectories(pixels, frame_shape=(2, 2)),
        bd.Trajectories(1.0 * (TIME == 9)),
        bd.Trajectories(Y[:3], U[:3]),
        bd.Trajectories([Y[row : row + 1] for row in range(30)]),
        bd.Trajectories(np.c_[Y, TIME * np.nan], np.c_[U, TIME * np.nan]),
    ):
        assert bd.screen(data).data is data


def test_inspect_names_the_lines(typed, tmp_path):
    log = pd.DataFrame({"time": TIME, "a": U, "b": 2 * U, "c": np.where(TIME == 100, 85, Y)})
    log.drop(range(20, 30)).to_csv(path := tmp_path / "log.csv", index=False)
    spike, twins = json.loads(typed(f"inspect {path} --json").out)["diagnostics"]
    assert (spike["kind"], spike["column"], spike["lines"]) == ("spike", "c", {str(path): [92]})
    assert "'b' moves together with 'a'" in twins["text"]
    said = typed(f"inspect {path} --states c --actions a").out
    assert "log.csv, line 92: 'c' has spikes" in said
    assert "together" not in said


def test_inspect_names_a_long_dead_time(typed, tmp_path):
    log = pd.DataFrame({"valve": U, "temp": lag(U, delay=25) + noise(1, 0.005)})
    log.to_csv(path := tmp_path / "log.csv", index=False)
    assert "'valve' takes 25 rows to show" in typed(f"inspect {path}").out


@pytest.mark.parametrize(("rows", "kinds"), [(1, ["missing"]), (30, [])])
def test_gaps_in_an_action_are_reported_if_holding_it_cannot_fill_them(rows, kinds):
    action = held(0, rows)
    gappy = np.where(np.random.default_rng(1).random(ROWS) < 0.3, np.nan, action)
    reported = [kind for kind, lines in found(screened(lag(action) + noise(1), gappy)) if not lines]
    assert reported == kinds
