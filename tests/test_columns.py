"""Columns keep their names and units, from a file or a frame to a split."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from boltzdyn import Trajectories, read, storage
from boltzdyn.data.columns import locate, same_unit, unit_of
from boltzdyn.data.split import Split, in_turn
from boltzdyn.errors import InputError

ROWS = np.arange(20.0).reshape(10, 2)
UNITS = ("m", "°C", None)


@pytest.fixture
def data():
    return Trajectories(
        [ROWS, ROWS[:6]],
        [ROWS[:, 0], ROWS[:6, 0]],
        times=[np.arange(10) / 2, np.arange(6) / 2 + 7],
        labels=["a", "b"],
        names=["level", "heat", "pump"],
        units=UNITS,
        time_unit="min",
    )


@pytest.mark.parametrize(
    ("heading", "unit"),
    [
        *((heading, "m") for heading in ("level [m]", "level(m)", "Level, m", "level [ m ] ")),
        *((heading, "m") for heading in ("x[0] [m]", "x [m] (column 3)", "x [left] [m]")),
        ("Temp (inlet) [°C]", "°C"),
        ("Temp, inlet (°C)", "°C"),
        ("Temp, °C (LGR S/N: 20, SEN S/N: 20)", "°C"),
        ("P [MW] (net)", "MW"),
        ("c (J/(kg K))", "J/(kg K)"),
        ("c, J/(kg K)", "J/(kg K)"),
        ("volume（m³）", "m³"),
        ("rate [1/s]", "1/s"),
        ("speed (km/h)", "km/h"),
        ("flow, m3/h", "m3/h"),
        ("p (hPa)", "hPa"),
        *((heading, None) for heading in ("level (tank A)", "CO(GT)", "Temp, inlet")),
        *((heading, None) for heading in ("level", "", "x[0]", "x(1, 2)", "x[1,2]", "x, 2")),
        *((heading, None) for heading in ("level (column 3)", "[level]", "level []", "level ( )")),
    ],
)
def test_the_unit_of_a_heading(heading, unit):
    assert unit_of(heading) == unit


def test_units_are_the_same_only_in_other_spellings():
    groups = [
        *("s|sec|seconds|Sec", "ms|msec|milliseconds", "min|MIN|mins|Minutes", "h|hrs|hours"),
        *("°C|degC|deg C|C|℃|ºC|oC|degrees Celsius", "°F|degF", "K|Kelvin", "°|deg", "rad|radians"),
        *("µm|um|μm|micrometres", "m|meters", "cm", "mm", "ft|feet", "m^3|m3|m³|m**3", "m2"),
        *("l/min|L/min|l / min", "l/s", "RPM|rpm", "V|Volt|v", "mV|millivolts", "MV|megavolt"),
        *("mW", "MW", "kW|KW", "MΩ|MOhm", "mΩ|mOhm", "N m|Nm|N·m", "%|percent", "-"),
    ]
    units = [(unit, group) for group in groups for unit in group.split("|")]
    for one, group in units:
        assert [other for other, _ in units if same_unit(one, other)] == group.split("|")
        assert same_unit(one, None)
        assert same_unit(None, one)


@pytest.mark.parametrize(
    ("wanted", "given", "places"),
    [
        (["a", "b", "c"], ["b", "a"], [1, 0, None]),
        (["T", "t"], ["t"], [None, 0]),
        (["a", "a", "a"], ["a", "a"], [0, 1, None]),
        (["Tank  level"], ["x", "tank level"], [1]),
        (["level", "pump [V]"], ["Pump", "Level, m"], [1, 0]),
        (["level [m]"], ["level [cm]"], [0]),
        (["level [m]"], ["level (cm)", "level (metres)"], [1]),
        (["p [mW]"], ["P [MW]", "P [mW]"], [1]),
        (["level"], ["level [m]", "level [cm]"], [None]),
        (["level [m]", "level [cm]"], ["level"], [None, None]),
        (["x[0]", "T (in) [K]", "y (column 2)"], ["x[1]", "T (out) [K]", "y"], [None] * 3),
    ],
)
def test_names_are_located(wanted, given, places):
    assert locate(wanted, given) == places


def test_units_come_from_the_names_unless_given():
    assert Trajectories(ROWS).units is None
    assert Trajectories(ROWS, names=["a [m]", "b"]).units == ("m", None)
    assert Trajectories(ROWS, names=["a [m]", "b"], units=["", "V"]).units == (None, "V")
    with pytest.raises(InputError, match="units must list all 2 columns"):
        Trajectories(ROWS, units=["m"])


def test_frames_and_series_name_their_columns():
    frame = pd.DataFrame(ROWS, columns=["level [m]", "name"])
    data = Trajectories(frame, pd.Series(ROWS[:, 0], name="pump, V"))
    assert (data.names, data.units) == (("level [m]", "name", "pump, V"), ("m", None, "V"))
    assert Trajectories(frame, ROWS).names == ("level [m]", "name", "", "")
    assert Trajectories(frame, names=["a", "b"]).names == ("a", "b")
    for unnamed in (pd.DataFrame(ROWS), pd.DataFrame(ROWS, columns=["a", 1]), pd.Series([1, 2])):
        assert Trajectories(unnamed).names is None


def test_later_frames_are_matched_to_the_first():
    first = pd.DataFrame(ROWS, columns=["level", "heat"])
    second = pd.DataFrame(ROWS[:, ::-1], columns=["Heat", "level [m]"])
    for names in (None, ["a", "b"]):
        data = Trajectories([first, second], names=names)
        assert_array_equal(data.states[1], ROWS)
        assert data.units == ("m", None)
    with pytest.raises(InputError, match=r"states\[2\] has 'level \[cm\]' in cm.* in m\b"):
        Trajectories([first, second, first.rename(columns={"level": "level [cm]"})])
    other = first.rename(columns={"heat": "flow"})
    with pytest.raises(InputError, match=r"states\[1\] has no column 'heat'"):
        Trajectories([first, other])
    assert_array_equal(Trajectories([first, other], names=["a", "b"]).states[1], ROWS)


def test_replace_keeps_the_rest(data):
    copy = data.replace(states=[-piece for piece in data.states])
    assert_array_equal(copy.states[0], -ROWS)
    assert np.shares_memory(copy.actions[0], data.actions[0])
    assert np.shares_memory(copy.times[1], data.times[1])
    assert (copy.names, copy.units, copy.time_unit) == (data.names, UNITS, "min")
    assert (copy.dt, copy.labels) == (0.5, ["a", "b"])


def test_replace_keeps_times_and_dt_consistent(data):
    assert (data.replace(dt=2).dt, data.replace(dt=2).times) == (2, None)
    assert data.replace(times=None).dt == 0.5
    assert data.replace(times=[2 * stamps for stamps in data.times]).dt == 1
    assert data.replace(times=[stamps**2 for stamps in data.times]).dt is None
    shorter = data.replace(states=[ROWS[:3], ROWS[:2]], actions=None)
    assert (shorter.dt, shorter.times) == (0.5, None)


def test_replace_keeps_names_and_units_with_their_columns(data):
    def columns(**changes):
        copy = data.replace(**changes)
        return copy.names, copy.units

    assert columns(actions=None) == (("level", "heat"), ("m", "°C"))
    assert columns(states=data.actions) == (("", "pump"), (None, None))
    assert columns(names=["a", "b [K]", "c"]) == (("a", "b [K]", "c"), ("m", "K", None))
    assert columns(names=None) == (None, UNITS)
    frames = [pd.DataFrame(piece, columns=["heat", "level"]) for piece in data.states]
    assert columns(states=frames) == (("heat", "level", "pump"), (None, None, None))


def test_an_excerpt_keeps_the_facts(data):
    part = data.excerpt([(1, 2, 4), (0, 9, 12)])
    assert [piece.tolist() for piece in part.states] == [[[4, 5], [6, 7]], [[18, 19]]]
    assert [piece.tolist() for piece in part.actions] == [[[4], [6]], [[18]]]
    assert [stamps.tolist() for stamps in part.times] == [[8, 8.5], [4.5]]
    assert (part.names, part.units, part.time_unit) == (data.names, UNITS, "min")
    assert (part.labels, data.excerpt([(0, 0, 1)]).dt) == (["b", "a"], 0.5)


def test_splits_keep_the_units(data, tmp_path):
    Split(data).write(path := tmp_path / "split.npz")
    for split in (Split.read(path), Split(data).thinned(2, 4), *in_turn(data)):
        assert (split.data.units, split.data.time_unit) == (UNITS, "min")


def test_a_split_file_need_not_state_units(tmp_path):
    metadata = {"dt": 2, "names": ["ECG, mV", "b"], "frame_shape": None}
    arrays = {"states": ROWS, "lengths": [10]}
    storage.write_arrays(path := tmp_path / "split.npz", "split", metadata, arrays)
    data = Split.read(path).data
    assert (data.units, data.time_unit) == (("mV", None), None)


@pytest.fixture
def logs(tmp_path):
    def save(*heads, row="{0},{0}.5,-{0}.25"):
        paths = [tmp_path / f"{name}.csv" for name in "abc"[: len(heads)]]
        for path, head in zip(paths, heads, strict=True):
            path.write_text("\n".join([head, *map(row.format, range(1, 9))]), "utf-8")
        return paths

    return save


@pytest.mark.parametrize(
    "head",
    [
        'Time (min),Level [m],"Pump"',
        'time_min,"Level, m",pump',
        "t / min,level (m),pump",
        "time,level,pump\nmin,m,-",
        "time,level,pump\n[min],(m),",
        "time [min],level,pump\n,m",
        "Tank 3\ntime,level,pump\n,in the tank,its speed\nmin,m,\n---,---,---",
        "time,level (raw),pump\nmin,m,\n,Avg,Smp",
        "# time,level,pump\n# min,m,-",
    ],
)
def test_a_file_states_its_units(logs, head):
    for data in (read(logs(head), "level", "pump"), read(logs(head))):
        assert (data.units, data.time_unit) == (("m", None), "min")


def test_units_stay_with_their_columns_beside_a_row_index(logs):
    for head in ("t,level,pump\ns,m,V", ",t,level,pump\n,s,m,V"):
        data = read(logs(head, row="{0},{0}.0,{0}.5,-{0}.25"), "level", "pump")
        assert (data.units, data.time_unit) == (("m", "V"), "s")


def test_a_remark_under_the_header_is_no_unit(logs):
    data = read(logs("time,level,pump\nlogging starts,,"))
    assert (data.units, data.time_unit) == ((None, None), None)


@pytest.mark.parametrize("time", ["2024-01-0{0}", "10:0{0}"])
def test_dates_and_times_of_day_count_in_seconds(logs, time):
    paths = logs("Time (UTC),level", row=time + ",{0}.5")
    assert read(paths).time_unit == "s"
    assert read(paths, timing="ignore").time_unit is None


def test_durations_count_in_seconds(tmp_path):
    frame = pd.DataFrame({"time": pd.to_timedelta([0, 1, 2], "min"), "level [m]": [1.0, 4, 2]})
    frame.to_parquet(path := tmp_path / "log.parquet")
    data = read(path)
    assert (data.dt, data.time_unit, data.units) == (60, "s", ("m",))


@pytest.mark.parametrize("heading", ["level", "Level (m)", "level [metres]"])
def test_a_name_with_a_unit_finds_other_spellings(logs, heading):
    data = read(logs(f"t,pump,{heading}"), "level [m]")
    assert (data.states[0][0, 0], data.names) == (-1.25, ("level [m]",))
    assert same_unit(data.units[0] or "none", "m")


@pytest.mark.parametrize("head", ["t,heat [MW],u", "t,heat,u\ns,MW,V"])
def test_a_name_refuses_another_unit(logs, head):
    with pytest.raises(InputError, match=r"a\.csv.* in mW, but .* in MW"):
        read(logs(head), "heat [mW]")


@pytest.mark.parametrize("states", [None, "level", "level [m]"])
def test_files_are_joined_only_in_the_same_units(logs, states):
    heads = "time,level,u", "time [s],level [m],u"
    data = read(logs(*heads, "time (sec),level (meter),u"), states)
    assert (len(data), data.units[0], data.time_unit) == (3, "m", "s")
    with pytest.raises(InputError, match=r"c\.csv has .*'level.* in cm, but .*b\.csv .* in m\."):
        read(logs(*heads, "time [s],level [cm],u"), states)
    with pytest.raises(InputError, match=r"b\.csv has .*'level.* in cm, but .*a\.csv .* in m\."):
        read(logs(heads[1], "time,level,u\ns,cm,V"), states)
    with pytest.raises(InputError, match=r"c\.csv has .*'time' in min, but .*b\.csv .* in s\."):
        read(logs(*heads, "time [min],level [m],u"), states)
