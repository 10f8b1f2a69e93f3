"""Columns of dates and of times of day."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from boltzdyn.data.readers import spellings
from boltzdyn.data.readers.options import IGNORE, option
from boltzdyn.data.readers.table import Column, Table, Text
from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array

PLAIN = ("%Y %m %d", "%Y %m", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y")
ORDERS = {"dmy": ("%d %m %Y", "%d %m %y"), "mdy": ("%m %d %Y", "%m %d %y"), "ymd": ("%y %m %d",)}
DAY = np.timedelta64(1, "D")


def iso_dates(text: Text) -> Column | None:
    """The dates, if all are as ISO 8601 has them."""
    for kind in (pa.timestamp("ns"), pa.timestamp("ns", "UTC")):
        with suppress(pa.ArrowInvalid):
            text[:1].cast(kind)  # Arrow is slow to refuse a whole column
            return text.cast(kind).to_pandas()
    return None


def clock_times(table: Table, name: str, text: Text) -> Array:
    text = pc.replace_substring_regex(text, spellings.STOPWATCH, r"0:\1")
    return _since_midnight(table, name, _parts(table, name, text, spellings.CLOCK, "a time of day"))


def other_dates(table: Table, name: str, text: Text) -> Column:
    text = pc.replace_substring_regex(text, spellings.COMPACT_DATE, r"\1-\2-\3")
    text = pc.replace_substring_regex(text, spellings.COMPACT_STAMP, r"\1-\2-\3 \4:\5:\6")
    parts = _parts(table, name, text, spellings.DATE, "a date")
    clock = _since_midnight(table, name, parts).astype("m8[us]")
    # A log has far fewer days than rows, so each day is parsed once.
    codes, days = pd.factorize(pc.struct_field(parts, "date").to_pandas())
    fields = pd.Series([" ".join(re.findall(r"(\d+|(?<![a-z])[a-z]{3})", day)) for day in days])
    given, readings, faults = table.reading.date_order, {}, []
    for order in [given] if given else ORDERS:
        parsed = pd.Series(pd.NaT, fields.index, "M8[us]")
        for form in (*PLAIN, *ORDERS[order]):
            found = pd.to_datetime(fields[parsed.isna()], format=form, errors="coerce")
            parsed = parsed.fillna(found[found.dt.year >= 1000])
        if parsed.notna().all():
            readings[order] = parsed.to_numpy()[codes] + clock
        else:
            faults.append(codes == parsed.isna().argmax())
    if not readings:
        what = f"a date in the order {given}" if given else "a date like those above it"
        _refuse(table, max(faults, key=np.argmax), name, what)
    stamps = pd.Series(readings[_only_order(table, name, readings, int((codes >= 0).argmax()))])
    has_zone = pc.any(pc.not_equal(pc.struct_field(parts, "zone"), "")).as_py()
    return stamps.dt.tz_localize("UTC") if has_zone else stamps


def _refuse(table: Table, is_wrong: Any, name: str, what: str) -> None:
    table.refuse(is_wrong, name, f"{{}} is not {what}. Mend it, or {IGNORE}.")


def _parts(table: Table, name: str, text: Text, pattern: str, what: str) -> Any:
    parts = pc.extract_regex(text, pattern)
    _refuse(table, pc.and_(text.is_valid(), parts.is_null()), name, what)
    return parts


def _since_midnight(table: Table, name: str, parts: Any) -> Array:
    """In UTC, where the time has a zone."""

    def field(part: str) -> Array:
        text = pc.replace_substring_regex(pc.struct_field(parts, part), "[,:]", ".")
        numbers = pc.if_else(pc.equal(text, ""), "0", text).cast(pa.float64())
        return np.asarray(numbers.to_numpy(zero_copy_only=False))

    hour, minute, second, zone = map(field, ("hour", "minute", "second", "zone"))
    _refuse(table, (minute >= 60) | (second >= 61), name, "a time of day")
    for half, first in (("am", 0), ("pm", 12)):
        is_half = pc.equal(pc.struct_field(parts, "half"), half).fill_null(False)
        hour = np.where(np.asarray(is_half), hour % 12 + first, hour)
    hour = hour + 24 * field("days")
    minutes = 60 * (hour - zone) + minute - np.copysign(field("zone_minute"), zone)
    return np.asarray(np.rint(1e9 * (60 * minutes + second)).astype("m8[ns]"))


def _only_order(table: Table, name: str, readings: dict[str, Array], row: int) -> str:
    """The order of day, month and year, if it does not matter or the rows leave no choice."""
    steps = {order: np.diff(stamps[~np.isnat(stamps)]) / DAY for order, stamps in readings.items()}
    if all(np.array_equal(own, steps[min(steps)]) for own in steps.values()):
        return next(iter(steps))
    turns = {order: min((own > 0).sum(), (own < -1 / 24).sum()) for order, own in steps.items()}
    best = [order for order in steps if turns[order] == min(turns.values())]
    # A log that runs through midnight goes on with the next day.
    best = [order for order in best if abs(steps[order]).max() < 1] or best
    shortest = min(readings, key=lambda order: np.ptp(np.cumsum([0, *steps[order]])))
    found = f"{table.where(row, name)}: dates such as {table.cell(row, name)!r}"
    if len(best) > 1 or (turns[best[0]] and best[0] != shortest):
        choices = " or ".join(option("date_order", x) for x in (best if best[1:] else steps))
        raise InputError(f"{found} do not show the order of day and month. Give {choices}.")
    chosen = option("date_order", best[0])
    table.remarks[name] = f"{found} are read with {chosen}, which alone keeps the rows in sequence."
    return best[0]
