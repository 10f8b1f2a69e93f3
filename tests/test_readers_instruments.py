"""One recording, as instruments and tools write it."""

import re
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose

import boltzdyn as bd
from boltzdyn.errors import InputError, ReadingWarning

pytestmark = pytest.mark.filterwarnings("error::boltzdyn.errors.ReadingWarning")

STEP, ROWS = 0.25, 24
VALUES = np.column_stack([np.arange(ROWS) % 5 - 1.5, np.arange(ROWS) ** 2 / 8])


def lines(form, rows=range(ROWS)):
    return "".join(
        form.format(
            n=n, t=STEP * n, a=VALUES[n, 0], b=VALUES[n, 1], ns=17 * 10**17 + n * 250_000_000
        )
        + "\n"
        for n in rows
    )


def beside(settings, table):
    rows = table.splitlines()
    settings += [","] * (len(rows) - len(settings))
    return "".join(f"{left},,{right}\n" for left, right in zip(settings, rows, strict=True))


def labview(x_columns, segments=1, restart=False):
    cells = {
        "No": "\t{a:f}\t{b:f}",
        "One": "{t:f}\t{a:f}\t{b:f}",
        "Multi": "{t:f}\t{a:f}\t{t:f}\t{b:f}",
    }
    gap, clock = ("\t\t", "\tX_Value\t") if x_columns == "Multi" else ("\t", "\t")
    text = f"LabVIEW Measurement\t\nSeparator\tTab\nX_Columns\t{x_columns}\nTime\t09:30:00\n"
    text += "***End_of_Header***\t\n"
    for rows in np.split(np.arange(ROWS), segments):
        start = 0 if restart else STEP * rows[0]
        settings = {"Samples": len(rows), "X0": f"{start:E}", "Delta_X": f"{STEP:f}"}
        text += f"\t\nChannels\t2\t\t\nY_Unit_Label\tV{gap}mm\t\n"
        text += "".join(f"{key}\t{value}{gap}{value}\t\n" for key, value in settings.items())
        text += f"***End_of_Header***\t\t\nX_Value\ta{clock}b\tComment\n"
        text += lines(cells[x_columns], rows)
    return text


AB, CHANNELS, NUMBERED = ("a", "b"), ("CH1", "CH2"), ("1", "2")
TEKTRONIX = ["Record Length,24", "Sample Interval,0.25", "Source,{}", "Vertical Units,V"]
FILES = {
    **{f"lvm {x} {n}": (labview(x, n), AB) for x in ("No", "One", "Multi") for n in (1, 3, 24)},
    "lvm with decimal commas": (labview("No").replace(".", ",").replace("\n", "\r\n"), AB),
    "lvm with commas": (labview("Multi", 2).replace("\t", ",").replace("Tab", "Comma"), AB),
    "lvm with a comment": (labview("One").replace("\t0.125000", "\t0.125000\tvalve open"), AB),
    "lvm with a damaged first line": (labview("Multi", 2)[3:], AB),
    "lvm without its first line": (labview("No").partition("\n")[2], AB),
    "lvm with numbered channels": (
        labview("No").replace("\ta\tb\tComment", "\t1\t2"),
        NUMBERED,
    ),
    "Infiniium": (
        "Revision:,0\nType:,raw\nXInc:,2.5E-01\nDate:,5 MAR 2024\nData:,\n"
        + lines("{t:E},{a:E},{b:E}"),
        ("2", "3"),
    ),
    "Arduino in quotes": (lines('"08:00:{t:06.3f} -> {a}","{b}"'), NUMBERED),
    "Arduino's plotter in quotes": (lines('"08:00:{t:06.3f} -> a:{a}","b:{b}"'), AB),
    "Arduino with quoted commas": (
        re.sub(r"\.(?=\d{6})", ",", lines('08:00:{t:06.3f} -> "{a:f}","{b:f}"')),
        NUMBERED,
    ),
    "Owon": ("Channel :,CH1\nTime interval :,0.25s\n\nindex,a,b\n" + lines("{n},{a},{b}"), AB),
    "pairs after a time": (lines("{t} a={a} b={b}"), AB),
    "pairs with one name": (
        lines("{t} a={a} a={b}"),
        ("a (column 1)", "a (column 2)"),
    ),
    "JSON lines": (lines('{{"t":{t},"a":{a},"b":{b}}}'), AB),
    "PuTTY": (
        "=~=~=~= PuTTY log 2024.03.05 =~=\n" + lines("08:00:{t:06.3f} {a} {b}"),
        ("2", "3"),
    ),
    "R with dates": ('"when" "a" "b"\n' + lines('"{n}" 2024-03-05 08:00:{t:06.3f} {a} {b}'), AB),
    "Rigol, counted": (
        "X,CH1,CH2,Start,Increment,\nSequence,Volt,Volt,-3.0e+00,2.5e-01\n"
        + lines("{n},{a:e},{b:e},"),
        CHANNELS,
    ),
    "Rigol, timed": ("X,CH1,CH2,\nSecond,Volt,Volt,\n" + lines("{t:e},{a:e},{b:e},"), CHANNELS),
    "Rigol, stated": ("CH1,CH2,t0 = -3s, tInc = 2.5e-01,\n" + lines("{a:e},{b:e},,"), CHANNELS),
    "Keysight": ("x-axis,1,2\nsecond,Volt,Volt\n" + lines("{t:+E},{a:+E},{b:+E}"), NUMBERED),
    "PicoScope": ("Time;a;b\n(s);(V);(mV)\n\n" + lines("{t:f};{a:f};{b:f}").replace(".", ","), AB),
    "Tektronix": (
        "Model,MSO\nSample Interval,0.25\nRecord Length,24\nVertical Units,V,V\n,,\nLabel,,\n"
        "TIME,CH1,CH2\n" + lines("{t:e},{a},{b}"),
        CHANNELS,
    ),
    "Tektronix, beside": (
        "".join(
            f"{one},{two}\n"
            for one, two in zip(
                beside([x.format("CH1") for x in TEKTRONIX], lines(" {t:f}, {a},")).splitlines(),
                beside([x.format("CH2") for x in TEKTRONIX], lines(" {t:f}, {b},")).splitlines(),
                strict=True,
            )
        ),
        CHANNELS,
    ),
    "Siglent": (
        "Record Length,Analog:24\nSample Interval,CH1:2.5E-01\nVertical Scale,CH1:1.0,CH2:2.0\n"
        "Source,CH1,CH2\nSecond,Volt,Volt\n" + lines("{t:E},{a},{b}"),
        CHANNELS,
    ),
    "Siglent, beside": (
        beside(TEKTRONIX[:2], "Source,CH1,CH2\nSecond,Volt,Volt\n" + lines("{t:E},{a},{b}")),
        CHANNELS,
    ),
    "LeCroy": (
        "Segment,TrigTime,Since,Length\n#1,today,0,24\nTime,a,b\n" + lines("{t},{a},{b}"),
        AB,
    ),
    "names of two words": (
        lines("08:00:{t:06.3f} -> In Volts: {a} V Out Volts: {b} V"),
        ("In Volts", "Out Volts"),
    ),
    "ROS 2": (
        "header.stamp.sec,header.stamp.nanosec,a,b\n"
        + "".join(lines(f"{n // 4},{n % 4 * 250_000_000},{{a}},{{b}}", [n]) for n in range(ROWS)),
        AB,
    ),
    "a stated rate": ("#Sample rate: 4Hz\n#Samples: 24\n\na,b\n" + lines("{a},{b}"), AB),
    "Arduino": (lines("08:00:{t:06.3f} -> {a}\t{b}"), NUMBERED),
    "Arduino with names": ("07:59:59.000 -> a,b\n" + lines("08:00:{t:06.3f} -> {a},{b}"), AB),
    "Arduino's plotter": (lines("08:00:{t:06.3f} -> a:{a},b:{b}"), AB),
    "a value a line": ("Booting v2\n" + lines("time = {t} s\na = {a} V\nb = {b} mm"), AB),
    "a terminal": (lines("[2023-04-05 08:00:{t:06.3f}] {a} {b}"), NUMBERED),
    "rostopic": (
        "%time,field.header.seq,field.header.stamp,field.header.frame_id,field.a,field.b\n"
        + lines("{ns},{n},0,base,{a},{b}"),
        ("field.a", "field.b"),
    ),
    "PlotJuggler": (
        "__time,/arm/a,/arm/header/stamp,/leg/b\n" + lines("{t:f},{a},{t},\n{t:f}1,,,{b}"),
        ("/arm/a", "/leg/b"),
    ),
}


def read(tmp_path, text, *names):
    (path := tmp_path / "log.txt").write_bytes(text.encode())
    return bd.read(path, *names)


@pytest.mark.parametrize(("text", "names"), FILES.values(), ids=FILES)
def test_every_instrument_gives_the_same(tmp_path, text, names):
    data = read(tmp_path, text)
    assert (data.names, data.dt) == (names, pytest.approx(STEP))
    assert_allclose(data.states, [VALUES])


def test_labview_states_units_and_may_start_again(tmp_path):
    data = read(tmp_path, labview("Multi"))
    assert (data.units, data.time_unit) == (("V", "mm"), "s")
    assert_allclose(read(tmp_path, labview("No", 2, restart=True)).states, np.split(VALUES, 2))


def test_a_channel_at_another_rate_is_not_taken_for_the_first_ones(tmp_path):
    head = labview("Multi").partition("Comment\n")[0]
    text = f"{head}Comment\n" + lines("{t:f}\t{a:f}\t{n:f}\t{b:f}")
    assert_allclose(read(tmp_path, text, "a").states[0], VALUES[:, :1])
    with pytest.raises(InputError, match="'b' has its own times"):
        read(tmp_path, text, "b")


@pytest.mark.parametrize("seed", range(60))
def test_a_recording_in_a_random_layout_is_read_back(tmp_path, seed):
    warnings.simplefilter("ignore", ReadingWarning)  # pytest restores the filters
    random = np.random.default_rng(seed)

    def pick(*choices):
        return choices[random.integers(len(choices))]

    separator, rows = pick(*",;\t|"), int(random.integers(20, 60))
    mark = "." if separator == "," else pick(*".,")
    values = (random.normal(size=(rows, 2)) * 10.0 ** random.integers(-1, 4, 2)).round(4)
    values[random.integers(1, rows - 1, 2), [0, 1]] = np.nan
    kept = np.setdiff1d(range(rows), random.integers(2, rows - 2, pick(0, 3)))
    seconds = 2 * kept + pick(0, 0.1) * random.uniform(-1, 1, len(kept))
    stamps = (np.datetime64("2023-12-31T23:59:30") + (1000 * seconds).astype("m8[ms]")).tolist()
    clock, form = pick(
        ("time", None), ("Zeit [s]", None), ("Stamp", "%Y-%m-%dT%H:%M:%S.%f"),
        ("Logged", "%d.%m.%Y %H:%M:%S.%f"), ("Time", "%H:%M:%S.%f"),
    )  # fmt: skip
    times = (
        [f"{x:{form}}" for x in stamps]
        if form
        else [f"{x:.4f}".replace(".", mark) for x in seconds]
    )
    blank = pick("", "NaN", "NA", "#N/A")
    cells = [
        [blank if x != x else f"{x:.4f}".replace(".", mark) for x in row] for row in values[kept]
    ]
    pairs = list(zip(times, cells, strict=True))
    table = pick(
        [[clock, "Höhe", "u"], *[["s", "m", "V"]] * pick(0, 1), *([t, *own] for t, own in pairs)],
        [["", "u", clock, "Höhe"], *([str(n), b, t, a] for n, (t, (a, b)) in enumerate(pairs))],
        [[clock, "Höhe", "u"], *(row for t, (a, b) in pairs for row in ([t, a, ""], [t, "", b]))],
        [
            [clock, "tag", "value"],
            *(row for t, (a, b) in pairs for row in ([t, "Höhe", a], [t, "u", b])),
        ],
    )
    quote, end = pick("", '"'), pick("", separator)
    body = [separator.join(f"{quote}{cell}{quote}" for cell in row) + end for row in table]
    body.insert(int(random.integers(3, len(body))), pick("", "# checked"))
    top, bottom = pick([], ["Run 7", ""], ["# rig 2"]), pick([], ["", "End of log"])
    text = pick("\n", "\r\n").join([*top, *body, *bottom, ""])
    (path := tmp_path / "log.csv").write_bytes(text.encode(pick("utf-8", "utf-16", "latin-1")))

    data = bd.read(path, "höhe", "u")
    values[np.setdiff1d(range(rows), kept)] = np.nan
    assert_allclose(np.hstack([data.states[0], data.actions[0]]), values, rtol=1e-12)
    assert data.dt == pytest.approx(2, rel=0.01)


@pytest.mark.parametrize(
    "text",
    [
        labview("Multi").partition("Comment\n")[0] + "Comment\n" + lines("{t}\t{a}\tsoon\t{b}"),
        "header.stamp.sec,header.stamp.nanosec,a\n" + lines("{n},soon,{a}"),
    ],
)
def test_words_in_place_of_an_instruments_times_do_not_stop_the_values(tmp_path, text):
    assert_allclose(read(tmp_path, text, "a").states[0], VALUES[:, :1])


@pytest.mark.parametrize("form", ["{t:f}\t{a:f}\t{b:f}", "{t:f}\t{a:f}\t{t:f}\t{b:f}"])
def test_an_lvm_file_without_headers_begins_with_its_time(tmp_path, form):
    (path := tmp_path / "log.lvm").write_text(lines(form))
    data = bd.read(path)
    assert data.dt == STEP
    assert_allclose(data.states, [VALUES])


@pytest.mark.parametrize("step", [0.01, 0.02, 0.05])
def test_lines_that_arrive_in_bursts_are_spread_out(tmp_path, step):
    stamps = 0.047 * np.ceil(step * np.arange(100) / 0.047)
    text = "".join(f"08:00:{stamp:06.3f} -> {n}\n" for n, stamp in enumerate(stamps))
    with pytest.warns(ReadingWarning, match="bursts"):
        data = read(tmp_path, text)
    assert data.dt == pytest.approx(step, rel=0.02)
    assert data.states[0][:, 0].tolist() == [*range(100)]


def test_numbers_with_a_unit_are_not_left_out_in_silence(tmp_path):
    with pytest.warns(ReadingWarning, match="column 'a': the column is left out, as '-1.5 V'"):
        assert read(tmp_path, "a,b\n" + lines("{a} V,{b}")).names == ("b",)


def test_sensors_with_dates_of_their_own_are_not_put_side_by_side(tmp_path):
    text = "a at,a,b at,b\n" + lines("2024-03-05 08:00:{n:02},{a},2024-03-05 08:{n:02}:00,{b}")
    with pytest.raises(InputError, match="any of 'a at', 'b at'"):
        read(tmp_path, text)


def test_a_quality_may_be_what_is_measured(tmp_path):
    text = "time,sensor,air_quality\n" + lines("{t},a,{a}\n{t},b,{b}")
    assert_allclose(read(tmp_path, text, AB).states, [VALUES])


def test_a_captured_line_that_lost_its_beginning_does_not_slip(tmp_path):
    with pytest.warns(ReadingWarning, match="line 2: .*missing values"):
        data = read(tmp_path, lines("{a},{b}").replace("-0.5,0.125", "125"))
    assert_allclose(data.states[0], [VALUES[0], [np.nan] * 2, *VALUES[2:]])


@pytest.mark.parametrize(
    ("header", "form", "good", "bad"),
    [
        ("Time,Tag,Value,Quality", "{s},{tag},{v},{q}", "Good", "Bad: comm"),
        ("Time,Tag,Value,Quality,OPCQuality", "{s},{tag},{v},0,{q}", 192, 24),
        ("tagpath,t_stamp,floatvalue,dataintegrity", "{tag},{n}0,{v},{q}", 192, 0),
        ("VarName,TimeString,VarValue,Status,Time_ms", "{tag},{s},{v},{q},{n}", "", "Bad"),
        ("_start,_time,_value,_field,status", "2024-01-01 00:00:00,{s},{v},{tag},{q}", "", "Bad"),
    ],
)
def test_historians_exports(tmp_path, header, form, good, bad):
    rows = [header]
    for (column, n), value in np.ndenumerate(VALUES.T):
        stamp = np.datetime64("2024-03-05") + np.timedelta64(10 * n, "s")
        quality = bad if (n, column) == (7, 0) else good
        rows.append(form.format(s=stamp, n=n, tag=AB[column], v=value, q=quality))
    data, expected = read(tmp_path, "\n".join([*rows, ""])), VALUES.copy()
    expected[7, 0] = np.nan
    assert (data.names, data.dt) == (AB, 10)
    assert_allclose(data.states, [expected])
