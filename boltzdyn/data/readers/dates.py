"""Columns of dates and times of day, as seconds."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from boltzdyn.data.readers import spellings
from boltzdyn.data.readers.numbers import Values, first_where
from boltzdyn.data.readers.options import option
from boltzdyn.data.readers.sheet import Text
from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array

MINUTE, HOUR, DAY = 60, 3600, 86_400

PLAIN = ("%Y %m %d", "%Y %m", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y")
ORDERS = {"dmy": ("%d %m %Y", "%d %m %y"), "mdy": ("%m %d %Y", "%m %d %y"), "ymd": ("%y %m %d",)}


def _day(written: str, order: str) -> float:
    """A date's ordinal, or NaN if it is no date in this order."""
    fields = " ".join(re.findall(r"\d+|[a-z]{3}", re.sub(r"([a-z]{3})[a-z]+", r"\1", written)))
    for form in (*PLAIN, *ORDERS[order]):
        with suppress(ValueError):
            return datetime.strptime(fields, form).toordinal()
    return np.nan


def _parts(values: Values, name: str, text: Text, pattern: str, what: str) -> Any:
    parts = pc.extract_regex(text, pattern)
    row = first_where(pc.and_(text.is_valid(), parts.is_null()))
    if row is not None:
        raise _unreadable(values, row, name, what)
    return parts


def _unreadable(values: Values, row: int, name: str, what: str) -> InputError:
    sheet = values.sheet
    return InputError(
        f"{sheet.where(row, name)}: {sheet.cell(row, name)!r} is not {what}. Mend it, or take the "
        f"rows as equal steps with {option('timing', 'ignore')}."
    )


def _seconds(values: Values, name: str, parts: Any) -> Array:
    """Seconds since midnight in UTC, where the time has a zone."""

    def field(part: str) -> Array:
        text = pc.replace_substring(pc.struct_field(parts, part), ",", ".")
        numbers = pc.if_else(pc.equal(text, ""), "0", text).cast(pa.float64())
        return np.asarray(numbers.to_numpy(zero_copy_only=False))

    hour, minute, second, zone = map(field, ("hour", "minute", "second", "zone_hour"))
    if (wrong := (minute >= 60) | (second >= 61)).any():
        raise _unreadable(values, int(wrong.argmax()), name, "a time of day")
    for half, first in (("am", 0), ("pm", 12)):
        is_half = pc.equal(pc.struct_field(parts, "half"), half).fill_null(False)
        hour = np.where(np.asarray(is_half), hour % 12 + first, hour)
    offset = zone * HOUR + np.copysign(field("zone_minute"), zone) * MINUTE
    return np.asarray(hour * HOUR + minute * MINUTE + second - offset)


def _clock(values: Values, name: str) -> Array:
    text = pc.replace_substring_regex(values.text(name), spellings.STOPWATCH, r"0:\1")
    return _seconds(values, name, _parts(values, name, text, spellings.CLOCK, "a time of day"))


def clock_times(values: Values, name: str, episodes: Sequence[Array]) -> Array:
    """Times of day without dates. A fall from the evening to the morning is midnight."""
    times = _clock(values, name)
    for rows in episodes:
        rows = rows[~np.isnan(times[rows])]
        steps = np.diff(times[rows])
        direction = -1 if np.sign(steps).sum() < 0 and len(steps) > 1 else 1
        if (midnights := (direction * steps < -DAY / 2) & (abs(steps) < DAY)).any():
            times[rows[1:]] += direction * DAY * midnights.cumsum()
            where = values.sheet.where(rows[midnights.argmax() + 1], name)
            values.sheet.notes.append(f"{where}: the clock is taken to pass midnight.")
    return times


def date_times(values: Values, names: Sequence[str], episodes: Sequence[Array]) -> Array:
    """Seconds since the earliest row, of a column of dates and perhaps one of times of day."""
    name, text = names[0], values.text(names[0])
    if not any(re.match(spellings.DATE, cell) for cell in values.sample(name)):
        text = pc.replace_substring_regex(text, spellings.COMPACT_DATE, r"\1-\2-\3")
        text = pc.replace_substring_regex(text, spellings.COMPACT_STAMP, r"\1-\2-\3 \4:\5:\6")
    parts = _parts(values, name, text, spellings.DATE, "a date")
    clock = _seconds(values, name, parts) + sum(_clock(values, other) for other in names[1:])

    # A log has far fewer days than rows, so each day is parsed once.
    dates = pc.struct_field(parts, "date").dictionary_encode()
    written = dates.dictionary.to_pylist()
    codes = np.asarray(dates.indices.fill_null(len(written)))
    given = values.reading.date_order
    is_plain = all(re.match(r"\d{4}|.*[a-z]", date) for date in written)
    readings, faults = {}, {}
    for order in [given or "ymd"] if given or is_plain else ORDERS:
        days = np.array([*(_day(date, order) for date in written), np.nan])
        if np.isnan(days[:-1]).any():
            faults[order] = int((codes == np.isnan(days).argmax()).argmax())
        else:
            times = (days[codes] - days[0]) * DAY + clock
            readings[order] = times - np.fmin.reduce(times)
    if not readings:
        what = f"a date in the order {given}" if given else "a date like those above it"
        raise _unreadable(values, max(faults.values()), name, what)
    return _only_reading(values, name, readings, episodes, int(codes.argmin()))


def _only_reading(
    values: Values, name: str, readings: dict[str, Array], episodes: Sequence[Array], row: int
) -> Array:
    """The times, if the order of day, month and year does not matter or leaves no choice."""
    first = next(iter(readings.values()))
    if all(np.array_equal(times, first, equal_nan=True) for times in readings.values()):
        return first

    def is_ordered(times: Array) -> bool:
        steps = np.concatenate([np.diff(times[rows]) for rows in episodes])
        return not ((steps > 0).any() and (steps < 0).any())

    sheet = values.sheet
    ordered = [order for order, times in readings.items() if is_ordered(times)]
    if len(ordered) == 1:
        sheet.notes.append(
            f"{sheet.where(row, name)}: dates such as {sheet.cell(row, name)!r} are read with "
            f"{option('date_order', ordered[0])}, which alone keeps the rows in order."
        )
        return readings[ordered[0]]
    choices = " or ".join(option("date_order", order) for order in ordered or readings)
    raise InputError(
        f"{sheet.where(row, name)}: dates such as {sheet.cell(row, name)!r} do not show which is "
        f"the day and which the month. Give their order, with {choices}."
    )
