"""A table as people save it reads like a clean one, or the error says where and why it does not."""

import csv
import io
import os
import warnings
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import boltzdyn as bd
from boltzdyn.cli.summary import summarise
from boltzdyn.data.labels import one_hot
from boltzdyn.data.readers.options import Reading
from boltzdyn.data.readers.read import ReadingWarning
from boltzdyn.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::boltzdyn.data.readers.read.ReadingWarning")
reusing_folder = settings(
    max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture]
)

NAN = np.nan
BODY = "0,1.5,-2\n0.5,,3.25\n1,1250.75,4\n1.5,2,5\n"
CLEAN = "time,level,pump\n" + BODY
LEVEL, PUMP = [1.5, NAN, 1250.75, 2], [-2, 3.25, 4, 5]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
SPACED = CLEAN.replace(",,", ",NaN,").replace(",", "  ")


def indexed(corner):
    rows = [f"{index},{row}\n" for index, row in enumerate(BODY.splitlines(), 1)]
    return "".join([f"{corner}time,level,pump\n", *rows])


MESSES = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": SPACED,
    "spaces after commas": CLEAN.replace(",", ", "),
    "tabs after commas": CLEAN.replace(",", ",\t"),
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "decimal commas and spaces": SPACED.replace(".", ","),
    "thousands points": GERMAN.replace("1250", "1.250"),
    "thousands spaces": GERMAN.replace("1250", "1\u202f250"),
    "thousands commas": CLEAN.replace("1250.75", '"1,250.75"'),
    "typographic minus": CLEAN.replace("-", "−"),
    "Fortran exponent": CLEAN.replace("3.25", "0.325D+01"),
    "declared separator": "sep=:\n" + CLEAN.replace(",", ":"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "Latin-1": ("Füllstand\n" + CLEAN).encode("latin-1"),
    "title": "Tank 3, second run\n\n" + CLEAN,
    "settings": "Operator,Ada,Lab\nRate,2,Hz\nStarted,2024-01-01,\n" + CLEAN,
    "group names": "Clock,Tank,Tank\n" + CLEAN,
    "comments": '# a 5" pipe\n' + CLEAN.replace("1,1250", "# valve opened, 1, 2\n1,1250"),
    "header as a comment": "# by hand\n# " + SPACED,
    "units": "time,level,pump\ns,m,l/min\n" + BODY,
    "unknown units": "time,level,pump\nticks,fathoms,strokes\n" + BODY,
    "dashes": "time,level,pump\n,-,-\n" + BODY,
    "units in names": 'Time (s),Level [m],"Pump, V"\n' + BODY,
    "letter case": "TIME , Level,PUMP\n" + BODY,
    "index": indexed(","),
    "index with a hash": indexed("#,"),
    "index as R writes it": indexed(""),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators below the header": "time,level,pump\n" + BODY.replace("\n", ",\n"),
    "empty rows": CLEAN.replace("1,1250", "\n,,\n  \n1,1250") + ",,\n\n",
    "remarks": 'time,level,pump,remark\n0,1.5,-2,"a; b\nc"\n' + BODY.split("\n", 1)[1],
    **{word: CLEAN.replace(",,", f",{word},") for word in ("NA", "n/a", "#N/A", "null", "?", "-")},
}


@pytest.fixture
def saved(tmp_path):
    def save(content, name="log.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.mark.parametrize("content", MESSES.values(), ids=MESSES)
def test_a_messy_file_reads_like_a_clean_one(saved, content):
    data = bd.read(saved(content), ["level"], ["pump"])
    assert_array_equal(data.states[0][:, 0], LEVEL)
    assert_array_equal(data.actions[0][:, 0], PUMP)
    assert (data.dt, data.names) == (0.5, ("level", "pump"))
    assert_array_equal(data.times[0], [0, 0.5, 1, 1.5])


@pytest.mark.parametrize(
    "mess", ["title", "settings", "group names", "units", "index", "header as a comment"]
)
def test_the_header_is_found_without_being_asked_for_names(saved, mess):
    assert bd.read(saved(MESSES[mess])).names == ("level", "pump")


@pytest.mark.parametrize("top", ["", "Tank 3\n", "# from the logger\n"])
def test_columns_without_a_header_are_numbered(saved, top):
    data = bd.read(saved(top + BODY), 2, "3", time=1)
    assert_array_equal(data.states[0][:, 0], LEVEL)
    assert data.dt == 0.5


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("y\n1.5\n2\n", [1.5, 2]),
        ('y\n1.5\n""\n2\n', [1.5, NAN, 2]),
        ("y,u\nNA,NA\n1,2\n3,4\n", [NAN, 1, 3]),
        ("y,u\n#N/A,1\n1,2\n3,4\n", [NAN, 1, 3]),
        ("y,u\nOn,1\nOFF,2\nTrue,3\n", [1, 0, 1]),
        ("x,1.5,true\nx,2.5,1\nx,3.5,0\n", [1.5, 2.5, 3.5]),
        (",0,1\n0,1.5,2\n1,2.5,3\n", [1.5, 2.5]),
        ("y,u\n1.234,1\n2.345,2\n", [1.234, 2.345]),
        ("y;u\n1.234;0,5\n2.345;2\n", [1234, 2345]),
        ("y;u\n1,234;0,5\n2,345;2\n", [1.234, 2.345]),
        ("y;u\n1.234;0.5\n2.345;2\n", [1.234, 2.345]),
    ],
)
def test_the_first_column(saved, content, expected):
    assert_array_equal(bd.read(saved(content)).states[0][:, 0], expected)


@pytest.mark.parametrize(
    "header", ["time,level,on,2", "on,level,off,x", "level,on,010,2", "depth,0.5,1.5,2.5"]
)
def test_names_may_look_like_values(saved, header):
    rows = [[step, 1.5, -2, 7 - step] for step in range(4)]
    data = bd.read(saved(header + "\n" + "".join(f"{a},{b},{c},{d}\n" for a, b, c, d in rows)))
    assert ",".join(data.names) == header.removeprefix("time,")
    assert data.states[0][:, -1].tolist() == [7, 6, 5, 4]


def test_a_lone_column_with_decimal_commas(saved):
    with pytest.warns(ReadingWarning, match="one column"):
        assert_array_equal(bd.read(saved("y\n1,5\n2,25\n")).states[0], [[1.5], [2.25]])
    assert_array_equal(bd.read(saved("1,5\n2,25\n"), decimal=",").states[0], [[1.5], [2.25]])


@pytest.mark.parametrize(("mark", "other"), [".,", ",."])
def test_thousands_or_decimals_is_asked(saved, mark, other):
    path = saved(f"y;u\n7;1\n1{mark}234;2\n")
    with pytest.raises(InputError, match=r"line 3, column 'y'.* 1\.234 or 1234.*--decimal ,"):
        bd.read(path)
    assert bd.read(path, decimal=mark).states[0][1, 0] == 1.234
    assert bd.read(path, decimal=other).states[0][1, 0] == 1234


def test_sentinels_match_by_value_and_words_by_spelling(saved):
    path = saved("y;u\n-200;1\n-200,0;2\nErr;3\n0,5;-999\n")
    for missing in ([-200, "ERR", -999], "-200,err,-999"):
        expected = [[NAN, 1], [NAN, 2], [NAN, 3], [0.5, NAN]]
        assert_array_equal(bd.read(path, missing=missing).states[0], expected)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            CLEAN.replace("1.5,-2", "about 2,-2"),
            "line 2, column 'level': 'about 2' is not a number",
        ),
        ("# c\n\n" + CLEAN.replace(",2,", ",2x,"), "line 7, column 'level': '2x'"),
        (MESSES["remarks"].replace(",2,", ",2x,"), "line 6, column 'level'"),
        (CLEAN.replace(",2,", ",inf,"), "line 5, column 'level'.*--missing inf"),
        ('level,u\n1.234,1\n2.345,2\n"1,5",3\n', "line 4, column 'level'.*decimal mark"),
        (CLEAN.replace("3.25", "3,25"), "line 3, column 4: the table has only 3 columns"),
        (SPACED.replace("NaN", ""), "line 3: there are 2 cells for 3 columns"),
        (CLEAN.replace("3.25", '"3.25'), "line 3: a quoted cell"),
        (CLEAN.replace("level", "levels"), "no column 'level'. Did you mean 'levels'"),
        (CLEAN.replace("pump", "level"), r"could be any of 'level \(column 2\)'"),
        ("time,level\n", "no rows"),
        ("", "is empty"),
        (bytes(100), "no format"),
    ],
)
def test_an_error_names_its_place(saved, content, message):
    with pytest.raises(InputError, match=rf"log\.csv.*{message}"):
        bd.read(saved(content), "level")


def test_what_is_skipped_is_said(saved):
    with pytest.warns(ReadingWarning, match="line 6: the table is taken to end at 'Total'"):
        assert len(bd.read(saved(CLEAN + "Total,1254.25,10.25\nEnd of file\n")).states[0]) == 4
    with pytest.warns(ReadingWarning, match="line 4 is left out, as it holds words"):
        assert len(bd.read(saved(CLEAN.replace("1,1250", "WiFi lost\n1,1250"))).states[0]) == 4


def test_rows_without_values_stay_steps(saved):
    expected = [[1, 2], [NAN, NAN], [NAN, NAN], [3, 4]]
    with pytest.warns(ReadingWarning, match="line 3: rows of empty cells are steps"):
        assert_array_equal(bd.read(saved("y,u\n1,2\n,\n,\n3,4\n,\n\n")).states[0], expected)
    for separator in ",;\t ":
        text = "y,u\n1,2\n#####,7\n########,8\n3,4\n".replace(",", separator)
        assert_array_equal(bd.read(saved(text)).states[0], [[1, 2], [NAN, 7], [NAN, 8], [3, 4]])
    text = "y\n1\n#####\n3\n"
    assert_array_equal(bd.read(saved(text)).states[0][:, 0], [1, NAN, 3])


@pytest.mark.parametrize("separator", "\t,| ")
def test_a_point_that_may_part_thousands_is_asked(saved, separator):
    speeds = [f"{speed:,}".replace(",", ".") for speed in (998, 999, 1000, 1001, 997)]
    path = saved("".join(f"{x}{separator}{y}\n" for x, y in [("t", "rpm"), *enumerate(speeds)]))
    with pytest.raises(InputError, match=r"line 4, column 'rpm'.*--decimal"):
        bd.read(path)
    assert bd.read(path, decimal=",").states[0][:, 0].tolist() == [998, 999, 1000, 1001, 997]
    path = saved(f"t{separator}y\n" + "0,1.875\n1,2\n2,2.125\n".replace(",", separator))
    assert bd.read(path).states[0][:, 0].tolist() == [1.875, 2, 2.125]


@pytest.mark.parametrize(
    ("form", "last"),
    [("{:.1f}", "9,1,50"), ("{:.2f}", "9,1,509."), ("{:.0f}", "9,1,5"), ("{:.1f}", "9,1")],
)
def test_a_last_line_that_is_cut_is_left_out(saved, form, last):
    text = "t,u,y\n" + "".join(f"{t},1,{form.format(500 + t)}\n" for t in range(9))
    for padding in ("", "\0" * 9):
        with pytest.warns(ReadingWarning, match="the last line, 11, is left out"):
            data = bd.read(saved(text + last + padding), "y")
        assert data.states[0][:, 0].tolist() == [*range(500, 509)]
    assert len(bd.read(saved(text.rstrip())).states[0]) == 9


@pytest.mark.parametrize("first", ["0,7", "7", ",7", "80,20,7"])
def test_a_first_line_that_is_cut_is_left_out(saved, first):
    rows = [[5000 + 20 * step, 20 + step, 7] for step in range(9)]
    text = "".join(f"{a},{b},{c}\n" for a, b, c in rows)
    with pytest.warns(ReadingWarning, match="line 1 is left out"):
        assert bd.read(saved(f"{first}\n{text}")).states[0].tolist() == rows


@pytest.mark.parametrize("names", [range(41, 45), [9, 2, 30, 4], ["a", "b", "c", "d"]])
@pytest.mark.parametrize("separator", ", \t")
def test_the_row_names_of_r_are_no_column(saved, names, separator):
    rows = [f'"{name}",{row}\n' for name, row in zip(names, SPACED.splitlines()[1:], strict=True)]
    text = '"time","level","pump"\n' + "".join(rows).replace("  ", ",")
    data = bd.read(saved(text.replace(",", separator)))
    assert (data.names, data.dt) == (("level", "pump"), 0.5)
    assert_array_equal(data.states[0].T, [LEVEL, PUMP])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_names_survive_their_encoding(saved, encoding):
    names = ("T [°C]", "€", "Größe", "ÄÖÜ", "µ ±")
    assert bd.read(saved(f"{';'.join(names)}\n1;2;3;4;5\n".encode(encoding))).names == names


def test_a_repeated_header_starts_a_trajectory_unless_time_runs_on(saved):
    head = "time,y\ns,m\n"
    data = bd.read(saved(f"{head}0,1\n1,2\n2,3\n{head}3,4\n4,5\n{head}0,6\n1,7\n2,8\n3,9\n"))
    assert [piece[:, 0].tolist() for piece in data.states] == [[1, 2, 3, 4, 5], [6, 7, 8, 9]]


def test_a_folder_gives_all_its_logs_and_nothing_else(saved, tmp_path):
    (tmp_path / "later/plots").mkdir(parents=True)
    for name in ("a.csv", "b.txt", "c.LOG", "later/d.csv"):
        saved(CLEAN, name)
    assert len(bd.read(tmp_path / "a.csv")) == 1
    saved("Four runs of tank 3.\n", "notes.txt")
    saved("gain,lag\n2,3\n", "later/fit.txt")
    for names in (["level"], None):
        with pytest.warns(ReadingWarning, match="is left out"):
            assert len(bd.read(tmp_path, names)) == 4


def test_labels_come_from_a_column(saved):
    data = bd.read(saved("episode,y,gait\n1,1,walk\n1,2,walk\n2,3,on\n3,4,on\n"), labels="Gait")
    assert (data.labels, data.names) == (["walk", "on", "on"], ("y",))
    cases = bd.read(saved("y,k\n1,7\n2,7.0\n3,2\n4,7\n"), labels="k")
    assert np.repeat(cases.labels, [len(piece) for piece in cases.states]).tolist() == [7, 7, 2, 7]
    with pytest.raises(InputError, match="line 3, column 'k': the label is missing"):
        bd.read(saved("y,k\n1,a\n2,\n3,b\n"), labels="k")


def test_a_model_remembers_how_its_file_was_read(saved, tmp_path):
    path = saved("clock,y\n" + "".join(f"{row},{row % 7}\n" for row in range(30)))
    assert bd.read(path).reading == {}
    data = bd.read(path, time="clock", missing=-200, decimal=".")
    bd.create("var").fit(data).save(tmp_path / "model.npz")
    reading = bd.load(tmp_path / "model.npz").schema.reading
    assert reading == {"time": ["clock"], "missing": ["-200"], "decimal": "."}
    assert bd.read(path, **reading).reading == reading


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("order", [1, -1])
def test_a_plan_has_states_only_at_its_start(saved, separator, order):
    rows = [["level", "pump"], ["1.5", "0"], *(["", str(step)] for step in range(1, 500))]
    path = saved("".join(separator.join(row[::order]) + "\n" for row in rows))
    data = bd.read(path, "level", "pump")
    assert_array_equal(data.states[0][:, 0], [1.5] + [NAN] * 499)
    assert_array_equal(data.actions[0][:, 0], range(500))


def test_rows_and_lines_survive_the_seams_between_chunks(saved):
    text = "y,u\n" + "".join(f"{row}.5,{-row}\n" for row in range(1000))
    assert_array_equal(bd.read(saved(text), "u").states[0][:, 0], -np.arange(1000))
    with pytest.raises(InputError, match="line 779, column 'y'"):
        bd.read(saved(text.replace("777.5", "x")), "y")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"timing": "gird"}, "Did you mean 'grid'"),
        ({"date_order": "ydm"}, "Unknown date order"),
        ({"dt": 0}, "positive"),
        ({"axes": "xy"}, "t for time"),
        ({"states": ["level", "LEVEL"]}, "twice"),
    ],
)
def test_wrong_options(saved, options, message):
    with pytest.raises(InputError, match=message):
        bd.read(saved(CLEAN), **options)


@reusing_folder
@given(
    rows=st.lists(
        st.tuples(*[st.floats(allow_nan=False, allow_infinity=False) | st.just(NAN)] * 2),
        min_size=1,
        max_size=12,
    ),
    separator=st.sampled_from(",;\t| "),
    mark=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "latin-1"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    top=st.sampled_from([[], [["Run 7"], []], [["Rate", "4"]]]),
    units=st.booleans(),
    trailing=st.booleans(),
)
def test_any_numbers_in_any_dialect_come_back_exactly(
    saved, rows, separator, mark, encoding, ending, quoting, top, units, trailing
):
    rows = [(0.5, -0.5), *rows]
    cells = [[repr(x).replace(".", mark) for x in (at / 4, *row)] for at, row in enumerate(rows)]
    table = [["t", "Höhe", "u"], *[["s", "m", "°C"]] * units, *cells]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, lineterminator=ending, quoting=quoting)
    writer.writerows([*top, *(row + [""] * (trailing and separator != " ") for row in table)])
    data = bd.read(saved(text.getvalue().encode(encoding)), "höhe", "u", decimal=mark)
    assert_array_equal(np.hstack([data.states[0], data.actions[0]]), rows)
    assert data.dt == 0.25


@reusing_folder
@given(
    content=st.sampled_from(
        [CLEAN, GERMAN, SPACED, "date,y\n13/01/2024 10:00,1\n14/01/2024 10:00,2\n"]
    ),
    edits=st.lists(
        st.tuples(
            st.integers(0, 60), st.integers(0, 9), st.text(',;\t \n"#-.:/019eNA\0é٣', max_size=4)
        ),
        max_size=4,
    ),
    timing=st.sampled_from(["auto", "grid", "uneven"]),
)
def test_a_damaged_table_is_read_or_refused_by_name(saved, content, edits, timing):
    warnings.simplefilter("ignore", ReadingWarning)  # pytest restores the filters
    for start, length, text in edits:
        content = content[:start] + text + content[start + length :]
    path, refusals = saved(content), []
    for attempt in (lambda: bd.read(path, timing=timing), lambda: summarise(path, Reading())):
        try:
            attempt()
        except InputError as error:
            refusals.append(str(error))
    assert all("log.csv" in refusal and "is damaged" not in refusal for refusal in refusals)


@pytest.fixture
def logs():
    folder = Path(os.environ.get("BOLTZDYN_DATA", ""), "messy_csv")
    if "BOLTZDYN_DATA" not in os.environ or not folder.is_dir():
        pytest.skip("BOLTZDYN_DATA names no folder that holds messy_csv/")
    return folder


def test_the_air_quality_log(logs):
    data = bd.read(logs / "AirQualityUCI.csv", ["CO(GT)", "AH"], "T", missing=-200)
    assert (data.states[0].shape, data.dt) == ((9357, 2), 3600)
    assert_array_equal(data.states[0][0], [2.6, 0.7578])
    assert np.isnan(data.states[0]).sum(axis=0).tolist() == [1683, 366]


def test_the_soil_log_has_a_gap(logs):
    path = logs / "ems_00_2025_11_05.csv"
    with pytest.warns(ReadingWarning, match=r"line 24.*gap"):
        data = bd.read(path, ["1. SWP", "2. Temperature"])
    assert (data.states[0].shape, data.dt) == ((101, 2), 1800)
    assert_array_equal(
        data.states[0][[0, 22, -1]], [[NAN, 20.9963], [NAN, NAN], [0.17749, 11.5655]]
    )


def test_the_hobo_log(logs):
    with pytest.warns(ReadingWarning, match="date-order ymd|3 rows are left out"):
        data = bd.read(logs / "hobo_20024354_comma.csv", ["Temp", "RH"])
    assert data.dt == 900
    assert_array_equal(data.states[0][[0, 20880]], [[18.771, 43.792], [1.317, 100]])
    assert len(data.states[0]) == 20881


def test_the_bicycle_log(logs):
    data = bd.read(logs / "bikes.csv", ["Berri 1", "côte-sainte-catherine", "Rachel1"])
    assert (len(data.states[0]), data.dt) == (310, 86400)
    assert_array_equal(data.states[0][-1], [2247, 1170, 2430])


def test_the_heater_logs_are_joined_at_one_step(logs):
    with pytest.warns(ReadingWarning, match="one row in 3"):
        data = bd.read(logs.parent / "tclab", "Temperature 1", "Heater 1")
    assert ([*map(len, data.states)], data.dt) == ([200, 201], pytest.approx(3, rel=0.01))
    assert not np.isnan(np.concatenate(data.states)).any()


def test_labels_keep_their_leading_zeros_and_still_match_numbers(saved):
    labels = bd.read(saved("y,k\n1,01\n2,02\n3,10\n"), labels="k").labels
    assert labels == ["01", "02", "10"]
    assert one_hot(labels, [10, 2, 1]).argmax(axis=1).tolist() == [2, 1, 0]
    assert one_hot([10], labels).argmax() == 2
