"""Text as instruments and tools write it. Each is made a plain table, with its lines in place."""

import io
import re
from collections import Counter
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from bs4 import UnicodeDammit

from boltzdyn.data.columns import fold, is_time_name
from boltzdyn.data.readers import limits
from boltzdyn.data.readers.cells import fill
from boltzdyn.data.readers.roles import is_evenly_spaced
from boltzdyn.data.readers.spellings import is_value, kind_of
from boltzdyn.data.readers.table import Table, as_text, distinct, matches
from boltzdyn.data.readers.text import SAMPLE_BYTES, cells_of, first_lines, read_text
from boltzdyn.errors import InputError

FIGURE = r"[-+]?[0-9]*[.,]?[0-9]+(?:[eE][-+]?[0-9]{1,2})?"
_IS = r"""(?: ?[\[(](?P<before>\w+)[\])])?[ \t"=:,;]+(?:CH\d: ?)?"""
STEP = re.compile(
    r"\b(?:(?:sampl\w*|time)[ _]?interval|sampl\w*[ _]?period|t_?inc|x_?inc(?:rement)?"
    r"|hresolution)"
    rf'{_IS}(?P<figure>{FIGURE})[ \t",;]*(?P<unit>[mnuµ]?s|sec|min|h)?(?![\w:.])',
    re.IGNORECASE,
)
RATE = re.compile(
    rf"\b(?i:sampl\w*[ _]?(?:rate|frequency)){_IS}(?P<figure>{FIGURE})"
    r'[ \t",;]*(?P<unit>[kMG]?(?:Hz|Sa?/s))?'
)
_STAMP = rb"(?:[0-9]{4}-[0-9-]{5}[ T])?[0-9]{1,2}:[0-9]{2}:[0-9]{2}(?:[.:][0-9]+)?"
STAMPED = re.compile(rb"^\"?(?:(%b) -?>|\[(%b)\]) ?|^" % (_STAMP, _STAMP), re.MULTILINE)
_WORD = r"[^\W\d][\w.]{0,40}"
PAIR = re.compile(
    rf"(?<![^,;|\t ])({_WORD}(?: {_WORD}){{0,3}}(?: ?[\[(][^\[\]()]{{1,9}}[\])])?) ?[:=] *"
    r"([-+]?[0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?|nan|ovf)(?![:.0-9]|,[0-9])"
    r"(?: [a-zA-Z]{1,2}(?= \w))?"  # a unit
)


def read_lines(table: Table, path: Path) -> Table:
    text = UnicodeDammit(path.read_bytes(), user_encodings=["utf-8", "cp1252", "latin-1"])
    data = (text.unicode_markup or "").encode()
    del text
    if data[:200].count(0) > 20:
        raise InputError(f"{path} is in no format that boltzdyn reads. Save it as UTF-8 text.")
    data = data.rstrip(b"\0\x1a")  # as a file is padded when its logger loses power
    if b"\x1b" in data:
        data = re.sub(rb"\x1b\[[0-9;]*m", b"", data)  # a terminal's colours
    if data.startswith(b"=~=~"):
        data = re.sub(rb"=~=~[^\r\n]*", b"", data, count=1)  # PuTTY's banner
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    table.line_word, head = "line", first_lines(data)
    if any(line.startswith(("LabVIEW Measurement", "***End_of_Header")) for line in head):
        return _labview(table, data)
    if re.match(rb'"?Record Length"?,[^,\n]*,[^,\n]*,[^,\n]+,', data):
        return _settings_beside(table, data, head)
    later = [line for line in head[len(head) // 2 :] if line.strip()]
    stamps = None
    if 2 * sum(any(STAMPED.findall(line.encode())[0]) for line in later) > len(later):
        stamps = pa.array([b"".join(found).decode() for found in STAMPED.findall(data)])
        data = STAMPED.sub(b"", data.replace(b'"', b"") if later[0].startswith('"') else data)
    if 2 * sum(_is_pairs(STAMPED.sub(b"", line.encode()).decode()) for line in later) > len(later):
        _pairs(table, data)
    else:
        read_text(table, data)
        _stated_step(table, "".join(head[: table.frame.index[0] - 1]))
        _counted_time(table)
        _ros_time(table, data)
        _unnamed_time(table, path)
    if stamps is not None:
        fill(table, {"received": stamps.take(np.asarray(table.frame.index) - 1)})
        _spread_bursts(table)
    return table


def _figure(text: str) -> float:
    return float(text.replace(",", ".")) if re.fullmatch(FIGURE, text) else np.nan


def _spread_bursts(table: Table) -> None:
    """A serial monitor stamps lines when it looks for them, about every 50 ms."""
    stamps = table.frame["received"]
    if table.kinds["received"] not in ("date", "clock") or "received" in table.faults:
        return
    seconds, rows = (stamps - stamps.iloc[0]).dt.total_seconds().to_numpy(), np.arange(len(table))
    if not ((steps := np.diff(seconds)) >= 0).all() or not steps.any():
        return
    even, usual = np.polyfit(rows, seconds, 1)[0] * rows, np.median(steps[steps > 0])
    delay = 3 * usual if steps.min() == 0 else 1.2 * usual * (usual < 0.06)
    is_odd = abs(steps - usual) > usual / 2
    if is_odd.sum() > max(2, len(steps) / 50) and np.ptp(seconds - even) < delay:
        table.add({"received": stamps.iloc[0] + pd.Series(pd.to_timedelta(even, "s"))})
        table.remarks["received"] = f"{table.source}: lines that came in bursts are spread evenly."


def _pairs_in(line: str) -> tuple[dict[str, str], list[str]]:
    """The values in a line like `1500 temp:21.5,fan:1` by name, and the text between them."""
    lead, *parts = PAIR.split(re.sub('["{}]', "", line))
    names = parts[::3] if len({*parts[::3]}) == len(parts) // 3 else distinct(parts[::3])
    pairs = dict(zip(names, parts[1::3], strict=True))
    if pairs and (first := lead.strip(" \t,;|:[]")) and is_value(first):
        return {"1": first, **pairs}, parts[2::3]
    return pairs, [lead, *parts[2::3]]


def _is_pairs(line: str) -> bool:
    pairs, rest = _pairs_in(line[:2000])
    return bool(pairs) and not any(map(is_value, re.split(r"[,;|\s]", " ".join(rest))))


def _pairs(table: Table, data: bytes) -> None:
    """A row ends with its line, or where each line has one value, before a name comes again."""
    lines = [_pairs_in(line)[0] for line in data.decode().split("\n")[:-1]]
    is_single = 2 * sum(len(x.keys() - {"1"}) == 1 for x in lines) > sum(map(bool, lines))
    rows: dict[int, dict[str, str]] = {}
    row: dict[str, str] = {}
    for number, pairs in enumerate(lines, 1):
        if pairs and (not row or not is_single or [*pairs][-1] in row):
            row = rows[number] = {}
        row |= pairs | row
    counts = Counter(chain(*rows.values()))
    names = [x for x in counts if counts[x] >= min(3, len(rows))]  # others are in messages, or cut
    limits.check_table(table.source, len(rows), len(names))
    cells = pd.DataFrame(rows.values(), list(rows), names, "str").dropna(how="all")
    if cells.empty:
        raise table.no_rows()
    table.frame = cells[[]]
    fill(table, {name: as_text(cells[name]) for name in names})


def _stated_step(table: Table, settings: str) -> None:
    """The time step or the sampling rate, among the settings above the table."""
    if found := STEP.search(settings):
        step, unit = _figure(found["figure"]), found["unit"] or found["before"] or "s"
    elif (found := RATE.search(settings)) and _figure(found["figure"]):
        prefix = (found["unit"] or found["before"] or "Hz")[0]
        step, unit = 1 / _figure(found["figure"]) / 1000 ** ("kMG".find(prefix) + 1), "s"
    if found and _figure(found["figure"]) > 0:
        table.dt, table.time_unit = step, unit


def _set_time(table: Table, name: str, times: object, unit: str = "s") -> None:
    table.add({name: np.asarray(times)})
    table.time, table.units[name] = name, unit


def _unnamed_time(table: Table, path: Path) -> None:
    """Without a header, an lvm file begins with its times, as does one that states their step."""
    if "1" in table.kinds and not table.time and is_evenly_spaced(table, "1"):
        times = table.frame["1"]
        is_stated = np.isclose(times.diff().median(), table.dt or 0, rtol=0.01, atol=0)
        if is_stated or path.suffix.lower() == ".lvm":
            table.kinds = {x: k for x, k in table.kinds.items() if not times.equals(table.frame[x])}
            _set_time(table, "1", times, table.time_unit or "s")


def _counted_time(table: Table) -> None:
    """Rigol's first column counts the samples, and `Start` and `Increment` give their times."""
    stated = [found for name in ("Start", "Increment") for found in matches(name, table.units)]
    counters = [name for name in table.kinds if fold(table.units.get(name, "")) == "sequence"]
    counter = [*counters, *table.kinds][0]
    if len(stated) == 2 and table.kinds[counter] == "number":
        start, step = (_figure(table.units[name]) for name in stated)
        if step > 0:
            _set_time(table, counter, np.nan_to_num(start) + step * table.column(counter))
            table.kinds = {name: kind for name, kind in table.kinds.items() if name not in stated}


def _ros_time(table: Table, data: bytes) -> None:
    """rostopic counts nanoseconds. A message's own stamp is steadier than its arrival."""
    if data.startswith(b"%time,") and table.kinds.get("time") == "number":
        times = table.column("time")
        if table.kinds.get("field.header.stamp") == "number":
            stamps = table.column("field.header.stamp")
            times = stamps if (stamps.diff()[1:] > 0).all() else times
        _set_time(table, "time", (times - times.min()) / 1e9)
    parts = [x for x in table.kinds if re.fullmatch(r".*stamp[._](?:nano|n)?secs?", x)]
    is_timed = table.time or any(map(is_time_name, table.kinds))
    if [table.kinds[name] for name in parts] == ["number"] * 2 and not is_timed:
        seconds, nanoseconds = map(table.column, parts)
        _set_time(table, parts[0], seconds - seconds.min() + nanoseconds / 1e9)


def _settings_beside(table: Table, data: bytes, head: list[str]) -> Table:
    """Tektronix and Siglent give three columns to settings, beside each channel or all of them."""
    rows = [cells_of(line, ",") for line in head[:30]]
    blocks = [place for place, cell in enumerate(rows[0]) if cell == "Record Length"]
    places = [3, *(place + 4 for place in blocks)] if blocks[1:] else range(3, len(rows[0]))
    lines = (line.split(b",") for line in data.split(b"\n"))
    data = b"\n".join(b",".join(x[p] for p in places if p < len(x)) for x in lines)
    if kind_of("".join(rows[0][3:4])) != "number":
        return read_text(table, data, ",")

    def settings(key: str) -> list[str]:
        own = (row[p + 1] for row in rows for p in blocks if row[p : p + 2][:-1] == [key])
        return [cell.replace(",", "") for cell in own]

    names = settings("Source") or [f"CH{number}" for number in range(1, len(blocks) + 1)]
    read_text(table, f"time,{','.join(names)}\n".encode() + data, ",")
    table.frame.index -= 1
    table.units = dict(zip(names, settings("Vertical Units"), strict=False)) | {"time": "s"}
    return table


def _labview(table: Table, data: bytes) -> Table:
    """An lvm file has a header, and segments that may each have one. See NI's specification."""
    separator = "," if re.search(rb"(?m)^(?:Separator|X_Value),", data[:SAMPLE_BYTES]) else "\t"

    def setting(key: bytes) -> list[list[str]]:
        lines = re.findall(rb"^%b[\t,].*" % key, data, re.MULTILINE)
        return [cells_of(line.decode(), separator)[1:] for line in lines]

    # Rows start with a number or an empty cell, so all other lines but the names are settings.
    rows = re.sub(rb"(?m)^(?:(?!X_Value)[^-+0-9\t,\n].*|[\t, ]+$)", b"", data)
    top, name, rest = rows.partition(b"X_Value")
    top = b"\n" * top.count(b"\n") if name else top
    read_text(table, top + name + re.sub(rb"\nX_Value.*", b"\n", rest), separator)
    table.seams = [n for n, line in enumerate(io.BytesIO(rows), 1) if line.startswith(name)][1:]
    clocks = [name for name in table.kinds if fold(name).startswith("x_value")]
    if not clocks or any(table.frame[name].dtype.kind != "f" for name in clocks):
        return table
    channels = [name for name in table.kinds if name not in clocks]
    units = [*setting(b"Y_Unit_Label"), []][0][:: 1 + bool(clocks[1:])]
    table.units = dict(zip(channels, units, strict=False))
    times, lines = table.frame[clocks[0]].to_numpy(), table.frame.index
    if table.kinds[clocks[0]] == "empty":
        segments = np.searchsorted(np.asarray(table.seams), lines)
        starts, steps = ([_figure(row[0]) for row in setting(key)] for key in (b"X0", b"Delta_X"))
        if not len(starts) == len(steps) > segments.max():
            return table
        counts = np.arange(len(table)) - np.searchsorted(segments, segments)
        times = np.array(starts)[segments] + np.array(steps)[segments] * counts
        table.written.pop(clocks[0])
    table.seams = [*table.seams, *lines[1:][np.diff(times) < 0]]
    for clock, channel in zip(clocks[1:], channels[1:], strict=False):
        if abs(table.frame[clock] - times).max() > np.ptp(times[:2]) / 2:
            table.faults[channel] = (
                f"{table.source}: {channel!r} has its own times, in {clock!r}, which differ from "
                f"those of {channels[0]!r}. Save it in a file of its own, or at the same rate."
            )
    table.kinds = {name: kind for name, kind in table.kinds.items() if name not in clocks}
    _set_time(table, "X_Value", times)
    return table
