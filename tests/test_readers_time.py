"""Dates, episodes, and times that are not what they should be."""

import warnings
from datetime import datetime, timedelta

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import boltzdyn as bd
from boltzdyn.data.readers.read import ReadingWarning
from boltzdyn.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::boltzdyn.data.readers.read.ReadingWarning")
reusing_folder = settings(
    max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture]
)

NAN = np.nan


@pytest.fixture
def timed(tmp_path):
    """Save a log whose `y` counts its rows."""

    def save(times, header="time", name="log.csv", blank=()):
        rows = (f"{time};{'' if y in blank else y}\n" for y, time in enumerate(times))
        (tmp_path / name).write_text(f"{header};y\n{''.join(rows)}")
        return tmp_path / name

    return save


def states(data):
    return [piece[:, 0].tolist() for piece in data.states]


@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("stamp", "%Y-%m-%d %H:%M:%S"),
        ("stamp", "%Y-%m-%dT%H:%M:%S.%fZ"),
        ("stamp", "%Y/%m/%d %H:%M"),
        ("stamp", "%d.%m.%Y %H:%M:%S,000"),
        ("stamp", "%m/%d/%Y %I:%M %p"),
        ("stamp", "%d-%b-%Y %H:%M:%S"),
        ("stamp", "%a, %d %B %Y %H:%M:%S GMT"),
        ("stamp", "%b %d, %Y %H:%M"),
        ("stamp", "%Y%m%dT%H%M%S"),
        ("timestamp", "%Y%m%d%H%M%S"),
        ("Date;Time", "%d/%m/%Y;%H.%M.%S"),
        ("Time;Date", "%H:%M;%Y-%m-%d"),
        ("Date;Time", "%Y-%m-%d 00:00:00;%H:%M:%S"),
        ("Date;Time", "%Y%m%d;%H:%M"),
    ],
)
def test_spellings_of_dates(timed, header, form):
    stamps = [datetime(2024, 2, 28, 18) + timedelta(hours=6 * row) for row in range(10)]
    data = bd.read(timed([stamp.strftime(form) for stamp in stamps], header))
    assert (data.names, data.dt) == (("y",), 21600)
    assert_array_equal(data.times[0], 21600 * np.arange(10))


def test_a_space_parts_date_and_time_in_a_whitespace_table(tmp_path):
    (path := tmp_path / "log.txt").write_text("time y\n2024-01-01 23:59 1\n2024-01-02 00:00 2\n")
    data = bd.read(path)
    assert (states(data), data.dt) == ([[1, 2]], 60)


def test_zones_bridge_the_change_to_summer_time(timed):
    times = ["2024-03-31T01:00+01:00", "2024-03-31T03:00+02:00", "2024-03-30T22:30-03:30"]
    assert bd.read(timed(times), "y").dt == 3600


def test_a_clock_passes_midnight(timed):
    with pytest.warns(ReadingWarning, match="line 4.*midnight"):
        assert bd.read(timed(["23:59:58", "23:59:59", "00:00:00"])).dt == 1


def test_day_or_month_first_is_asked(timed):
    path = timed(["01/02/2024", "02/02/2024", "03/02/2024"])
    with pytest.raises(InputError, match=r'line 2.*date_order="dmy".*--date-order mdy'):
        bd.read(path)
    assert bd.read(path, date_order="dmy").dt == 86400
    months = bd.read(path, date_order="mdy", timing="uneven")
    assert_array_equal(months.times[0] / 86400, [0, 31, 60])


def test_an_order_that_does_not_matter_is_not_asked(timed):
    assert bd.read(timed(["01/02/2024 10:00", "01/02/2024 10:05"])).dt == 300


def test_the_only_order_that_keeps_rows_in_order_is_announced(timed):
    with pytest.warns(ReadingWarning, match="--date-order ymd"):
        assert bd.read(timed(["21.04.29", "21.04.30", "21.05.01"])).dt == 86400


@pytest.mark.parametrize(
    ("times", "message"),
    [
        ([0, 1, 1, 2], "line 4, column 'time': the time 1 is repeated.*--timing grid"),
        (
            [0, 1, 1.3, 2, 3],
            "line 4.*time is uneven, as from 1 to 1.3.*--timing grid.*--timing uneven",
        ),
        ([3, 2, 1], r"backwards throughout.*reverse=True \(--reverse\)"),
        ([0, 1, 2, 0, 1], "line 5, column 'time': time runs backwards, from 2 to 0.*--episode"),
        ([0, "", 2], "line 3, column 'time': the time is missing"),
        (["2024-02-28", "2024-02-29", "2024-02-30"], "line 4, column 'time': '2024-02-30'"),
        (["2024-02-28", "soon", "2024-03-01"], "line 3, column 'time': 'soon' is not a date"),
        (["10:59", "10:60", "11:01"], "line 3, column 'time': '10:60'"),
    ],
)
def test_faulty_times_are_refused_unless_ignored(timed, times, message):
    with pytest.raises(InputError, match=f"{message}.*--timing ignore"):
        bd.read(timed(times))
    data = bd.read(timed(times), timing="ignore", dt=2)
    assert (states(data), data.dt, data.times) == ([list(range(len(times)))], 2, None)


def test_a_grid_has_nan_in_gaps_and_the_first_of_duplicates(timed):
    with pytest.warns(ReadingWarning, match="line 4: 1 row is left out"):
        data = bd.read(timed([10, 12, 12, 14, 20]), timing="grid")
    assert_array_equal(states(data), [[0, 1, 3, NAN, NAN, 4]])
    assert_array_equal(data.times[0], range(10, 21, 2))


def test_a_step_that_most_rows_keep_is_the_grids(timed):
    data = bd.read(timed([0, 1, 2, 3.4]), timing="grid")
    assert (states(data), data.times[0].tolist()) == ([[0, 1, 2, 3]], [0, 1, 2, 3])


def test_a_grid_too_large_is_refused(timed):
    with pytest.raises(InputError, match=r"line 5.*the limit"):
        bd.read(timed([0, 1, 2, 1e15]), timing="grid")


def test_uneven_times_are_kept(timed):
    data = bd.read(timed([0, 0.3, 2]), timing="uneven")
    assert (data.times[0].tolist(), data.dt) == ([0, 0.3, 2], None)


@pytest.mark.parametrize(("times", "rising"), [([4, 2, 0], [0, 2, 4]), ([0, 2, 4], [-4, -2, 0])])
def test_reverse_reads_the_last_row_first(timed, times, rising):
    data = bd.read(timed(times), reverse=True)
    assert (states(data), data.times[0].tolist()) == ([[2, 1, 0]], rising)


def test_events_between_steps_are_dropped_but_empty_steps_stay(timed):
    path = timed([0, 10, 13, 20, 30, 40, 40, 50, 60, 69], blank=[2, 4, 6, 9])
    with pytest.warns(ReadingWarning, match="line 4: 3 rows are left out"):
        data = bd.read(path)
    assert_array_equal(states(data), [[0, 1, 3, NAN, 5, 7, 8]])
    assert data.dt == 10


@pytest.mark.parametrize(
    ("start", "step", "digits"),
    [(0, 1 / 610.35, 4), (0, 1 / 3, 2), (1.7e9, 0.01, 2), (0, 1e-9, 12)],
)
def test_rounded_times_are_even(timed, start, step, digits):
    path = timed([f"{start + step * row:.{digits}f}" for row in range(300)])
    assert bd.read(path).dt == pytest.approx(step, rel=1e-3)


@pytest.mark.parametrize(
    ("header", "values", "dt"),
    [
        ("T", [20.5, 20.1, 21.7], None),
        ("T", [0, 2, 4], 2),
        ("sim_time", [0, 2, 4], 2),
        ("epoch_ms", [0, 2, 4], 2),
        ("t_stamp", [0, 2, 4], 2),
        ("rig/t", [0, 2, 4], 2),
        ("t [ms]", [0, 2, 4], 2),
        ("Ts", [4, "", ""], 4),
        ("Ts", [20.5, 20.1, 21.7], None),
        ("depth", [0, 2, 4], None),
    ],
)
def test_which_columns_give_the_step(timed, header, values, dt):
    assert bd.read(timed(values, header), "y").dt == dt


def test_two_possible_times_are_asked(timed):
    path = timed(["0;0", "1;5"], "time;timestamp")
    with pytest.raises(InputError, match=r"'time', 'timestamp'.*--time"):
        bd.read(path)
    assert bd.read(path, "y", time="timestamp").dt == 5


def test_episodes_and_files_are_trajectories(timed):
    one = timed(["b;0", "a;0", "b;2", "a;2", "b;4"], "Run;time", "one.csv")
    two = timed(["7;a", "9;a"], "time;run", "two.csv")
    data = bd.read([one, two], "y", episode="run")
    assert (states(data), data.dt) == ([[0, 2, 4], [1, 3], [0, 1]], 2)
    assert states(bd.read(timed([1, 1, 2], "Episode"))) == [[0, 1], [2]]


def test_files_must_agree_in_time(timed):
    one = timed([0, 2, 4, 6], name="one.csv")
    with pytest.raises(InputError, match=r"one\.csv.*step is 2, but that of .*two\.csv is 3"):
        bd.read([one, timed([0, 3, 6], name="two.csv")])
    with pytest.raises(InputError, match=r"two\.csv has none"):
        bd.read([one, timed([0, 3, 6], "u", "two.csv")], "y")
    with pytest.raises(InputError, match=r"step is 2, but dt= \(--dt\) is 1"):
        bd.read(one, dt=1)


@reusing_folder
@given(
    seed=st.integers(0, 2**32),
    step=st.sampled_from([1e-3, 0.25, 1 / 3, 900]),
    jitter=st.sampled_from([0, 0.01, 0.1]),
    absent=st.sets(st.integers(1, 58), max_size=12),
)
def test_a_grid_puts_jittered_rows_back_where_they_belong(timed, seed, step, jitter, absent):
    slots = np.setdiff1d(range(60), list(absent))
    times = step * (1000 + slots + np.random.default_rng(seed).uniform(-jitter, jitter, len(slots)))
    data = bd.read(timed(times), timing="grid", decimal=".")
    assert_array_equal(np.flatnonzero(~np.isnan(data.states[0])), slots)
    assert_allclose(data.times[0][slots], times, atol=step * (4 * jitter + 1e-6), rtol=0)


@reusing_folder
@given(
    start=st.datetimes(datetime(1970, 1, 1), datetime(2060, 1, 1)),
    hours=st.sampled_from([1, 7, 24, 24 * 7]),
    form=st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m/%d/%y", "%y.%m.%d"]),
)
def test_dates_are_read_rightly_or_their_order_is_asked(timed, start, hours, form):
    warnings.simplefilter("ignore", ReadingWarning)  # pytest restores the filters
    path = timed([f"{start + timedelta(hours=hours * row):{form} %H:%M}" for row in range(8)])
    order = "".join(filter(str.isalpha, form.lower()))
    assert bd.read(path, date_order=order).dt == 3600 * hours
    try:
        outcome = bd.read(path, timing="uneven").dt
    except InputError as error:
        outcome = f"--date-order {order}" in str(error) and "asked"
    assert outcome in (3600 * hours, "asked")


def test_a_gap_is_kept_unless_times_must_be_even(timed):
    with pytest.warns(ReadingWarning, match="line 5, column 'time': time has a gap from 2 to 5"):
        assert_array_equal(states(bd.read(timed([0, 1, 2, 5, 6]))), [[0, 1, 2, NAN, NAN, 3, 4]])
    with pytest.raises(InputError, match=r"line 5.*gap from 2 to 5.*--timing grid"):
        bd.read(timed([0, 1, 2, 5, 6]), timing="even")
    with pytest.warns(ReadingWarning, match="Long gaps part"):
        assert states(bd.read(timed([0, 1, 2, 1e9, 1e9 + 1]))) == [[0, 1, 2], [3, 4]]


@pytest.mark.parametrize("seed", range(12))
def test_jitter_drift_and_gaps_need_no_option(timed, seed):
    warnings.simplefilter("ignore", ReadingWarning)
    random = np.random.default_rng(seed)
    slots = np.sort(random.choice(400, 400 - 15 * (seed % 4), replace=False))
    late = random.uniform(-0.15, 0.15, 400) if seed % 2 else random.normal(0, 0.03, 400).cumsum()
    late[random.integers(5, 395)] += 0.4 * (seed % 4 == 0)
    data = bd.read(timed(0.02 * (1.004 * slots + late[slots])), decimal=".")
    assert_array_equal(np.flatnonzero(~np.isnan(data.states[0])), slots - slots[0])
    assert data.dt == pytest.approx(0.02008, rel=0.006)


def test_stamps_of_a_coarse_clock_are_even(timed):
    data = bd.read(timed(47 * (100 * np.arange(200) // 47)))
    assert (states(data), data.dt) == ([[*range(200)]], 100)


@pytest.mark.parametrize(
    "steps",
    [
        np.random.default_rng(0).exponential(size=200),
        np.random.default_rng(0).uniform(0.4, 1.6, size=200),
        np.repeat([1, 1.25], 60),
        np.repeat([1, 60], [200, 40]),
        1.05 ** np.arange(40),
    ],
)
def test_times_that_keep_to_no_step_are_refused(timed, steps):
    with pytest.raises(InputError, match="time is uneven"):
        bd.read(timed(steps.cumsum()), decimal=".")


def test_files_are_joined_despite_drift_or_at_the_longer_step(timed):
    slow, fast = (timed(dt * np.arange(30), name=f"{dt}.csv") for dt in (1.0041, 0.9993))
    assert states(bd.read([slow, fast], decimal=".")) == [[*range(30)]] * 2
    with pytest.warns(ReadingWarning, match="one row in 3"):
        data = bd.read([fast, timed([0, 3, 6, 9])], decimal=".")
    assert (states(data), data.dt) == ([[*range(0, 30, 3)], [0, 1, 2, 3]], 3)


def test_a_model_takes_a_step_that_drifted_but_no_other():
    values = np.sin(np.arange(40.0))
    model = bd.create("var").fit(bd.Trajectories(values, dt=1.0041))
    same, drifted = (model.predict(bd.Trajectories(values, dt=dt)) for dt in (1.0041, 0.9993))
    assert_array_equal(same.mean, drifted.mean)
    with pytest.raises(InputError, match=r"time step 1\.05"):
        model.predict(bd.Trajectories(values, dt=1.05))


@pytest.mark.parametrize("minutes", [1, 15, 60])
@pytest.mark.parametrize(
    ("zone", "day"),
    [
        ("Europe/Paris", "2023-10-28"),
        ("Europe/Paris", "2023-03-25"),
        ("America/Denver", "2022-11-05"),
        ("America/Denver", "2022-03-12"),
    ],
)
def test_local_times_pass_daylight_saving(timed, zone, day, minutes):
    stamps = pd.date_range(f"{day} 23:00", periods=420 // minutes, freq=f"{minutes}min", tz=zone)
    with pytest.warns(ReadingWarning, match="daylight saving"):
        data = bd.read(timed(stamps.strftime("%d.%m.%Y %H:%M")), date_order="dmy")
    assert (states(data), data.dt) == ([[*range(len(stamps))]], 60 * minutes)


def test_another_hour_is_no_daylight_saving(timed):
    night = [f"2023-06-11 0{time}" for time in ("1:00", "1:30", "3:00", "3:30", "4:00")]
    with pytest.warns(ReadingWarning, match="gap"):
        assert len(bd.read(timed(night)).states[0]) == 7
    with pytest.raises(InputError, match="runs backwards"):
        bd.read(timed([f"2023-10-29 {time}" for time in ("12:00", "12:30", "12:45", "12:00")]))


@pytest.mark.parametrize("minutes", [15, 30])
def test_rows_out_of_order_at_night_are_no_daylight_saving(timed, minutes):
    stamps = pd.date_range("2023-06-11", periods=8, freq=f"{minutes}min")
    with pytest.raises(InputError, match="runs backwards"):
        bd.read(timed(stamps[[0, 1, 2, 4, 3, 5, 6, 7]]))


def test_a_log_that_runs_through_midnight_shows_its_order_of_dates(timed):
    with pytest.warns(ReadingWarning, match="--date-order mdy"):
        assert bd.read(timed(["1/2/2024 22:00", "1/2/2024 23:00", "1/3/2024 0:00"])).dt == 3600


@pytest.mark.parametrize(
    "name",
    ["millis", "micros", "ms", "Seconds", "__time", "tout", "log.t", "uptime_s", "ticks", "ts"],
)
def test_usual_names_of_time(timed, name):
    with pytest.warns(ReadingWarning, match="gap"):
        data = bd.read(timed([0, 5, 10, 15, 20, 30], name))
    assert_array_equal(states(data), [[0, 1, 2, 3, 4, NAN, 5]])


@pytest.mark.parametrize("timing", ["auto", "grid"])
@pytest.mark.parametrize("lag", [0, 0.003, 0.4])
def test_rows_of_single_sensors_are_joined(tmp_path, lag, timing):
    rows = "".join(f"{t},{t},\n{t + lag},,{-t}\n" for t in range(12))
    (path := tmp_path / "log.csv").write_text(f"time,y,u\n{rows}")
    data = bd.read(path, "y", "u", timing=timing)
    assert (states(data), data.dt) == ([[*range(12)]], 1)
    assert_array_equal(data.actions[0], -data.states[0])


@pytest.mark.parametrize("by", ["Timestamp", "TagName"])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_row_for_each_time_and_tag(tmp_path, by, suffix):
    stamps = pd.date_range("2023-05-01", periods=6, freq="5s")
    tags = {"TI4.PV": np.arange(6.0), "FC2.OP": 10.0 + np.arange(6), "LI9.PV": np.ones(6)}
    frame = pd.DataFrame(tags, stamps.rename("Timestamp")).stack().reset_index()
    frame = frame.set_axis(["Timestamp", "TagName", "Value"], axis=1).assign(Quality="Good")
    frame.loc[frame["Value"] == 12, "Quality"] = "Bad"
    frame.loc[frame["TagName"] == "FC2.OP", "Timestamp"] += pd.Timedelta(seconds=1)
    frame = frame[frame["Value"] != 4].assign(Unit="%").sort_values(by, kind="stable")
    getattr(frame, f"to_{suffix}")(path := tmp_path / f"log.{suffix}", index=False)
    data = bd.read(path, "ti4.pv", "FC2.OP")
    assert (data.dt, data.units) == (5, ("%", "%"))
    assert_array_equal(states(data), [[0, 1, 2, 3, NAN, 5]])
    assert_array_equal(data.actions[0][:, 0], [10, 11, NAN, 13, 14, 15])
    assert set(bd.read(path).names) == set(tags)
    with pytest.raises(InputError, match=r"Did you mean 'FC2\.OP'"):
        bd.read(path, "TI4.PV", "FC3.OP")
    assert len(bd.read(path, "Value", episode="TagName", timing="ignore")) == 3


def test_a_state_may_equal_the_time_and_a_name_is_no_tag(timed):
    data = bd.read(timed(["0;tank", "1;tank", "2;pipe", "3;pipe"], "time;name"))
    assert (data.names, states(data)) == (("y",), [[0, 1, 2, 3]])


def test_an_index_of_plain_dates_is_the_time():
    frame = pd.DataFrame({"y": [1.0, 2, 3]}, pd.date_range("2024-02-28", periods=3).date)
    assert bd.read(frame).dt == bd.Trajectories(frame).dt == 86400
