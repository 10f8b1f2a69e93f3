"""The columns that say when, and in which episode, a row was recorded."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow.compute as pc

from boltzdyn.data.columns import fold, without_unit
from boltzdyn.data.readers import dates, spellings
from boltzdyn.data.readers.names import find_one, listed
from boltzdyn.data.readers.numbers import Values, first_where
from boltzdyn.data.readers.options import option
from boltzdyn.data.readers.sheet import as_arrow
from boltzdyn.data.trajectories import EVEN
from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array

_UNIT = r"(?:[_ /]*(?:[mnuμ]?s|secs?|seconds|min|h|hours|utc))?"
TIME_NAME = re.compile(
    r"(?:date[-_ ]?time|time[-_ ]?stamp|elapsed(?:[-_ ]time)?|time|t|date|zeit|uhrzeit|datum"
    rf"|heure|tiempo|fecha|hora){_UNIT}"
)
DOUBTFUL_NAME = re.compile(rf"t{_UNIT}|secs?|seconds|minutes|hours|.*time.*")  # if evenly spaced
UNIT_ENDING = re.compile(r"(?:^|[_ /])([mnuμ]?s|secs?|seconds|min|minutes|h|hours|days)$")
STEP_NAMES = ("dt", "ts")
EPISODE_NAME = re.compile(r"(?:episode|trajectory)(?:[-_ ]?(?:id|index))?")


def episode_column(values: Values, taken: Collection[str]) -> str | None:
    sheet = values.sheet
    if values.reading.episode is not None:
        return find_one(sheet, values.reading.episode)
    free = (name for name in sheet.columns if name not in taken)
    return next((name for name in free if EPISODE_NAME.fullmatch(fold(name))), None)


def episodes_of(values: Values, name: str | None) -> list[Array]:
    """The rows of each trajectory, in the order in which the trajectories first appear."""
    sheet = values.sheet
    codes = np.zeros(len(sheet), int) if sheet.pieces is None else sheet.pieces
    if name is not None:
        if values.kind(name) == "image":
            raise InputError(f"{sheet.source}: {name!r} holds images, not episodes.")
        if values.is_text(name):
            labels = pc.utf8_normalize(sheet.columns[name], "NFKC")
            labels = pc.if_else(pc.equal(labels, ""), None, labels)
        else:
            labels = as_arrow(sheet.columns[name])
        if (row := first_where(labels.is_null())) is not None:
            raise InputError(f"{sheet.where(row, name)}: the episode is missing.")
        codes = codes * len(sheet) + np.asarray(labels.dictionary_encode().indices)
    order = np.argsort(codes, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)


def _is_time_name(name: str) -> bool:
    """A capital T is as often a temperature, and so is Ts in any case."""
    plain = without_unit(name)
    is_doubtful = plain == "ts" or re.match(r"T(?![a-zA-Z])", name)
    return bool(TIME_NAME.fullmatch(plain)) and not is_doubtful


def is_evenly_spaced(values: Values, name: str) -> bool:
    """Whether nearly all of a numeric column's steps are the same."""
    try:
        with np.errstate(invalid="ignore", over="ignore"):
            steps = np.diff(values.raw(name).astype(float))
    except InputError:
        return False
    if len(steps) < 2 or not (usual := np.sort(steps)[len(steps) // 2]):
        return False
    return bool(np.isclose(steps, usual, rtol=EVEN, atol=0).mean() >= 0.8)


def _holds(values: Values, name: str, pattern: str) -> bool:
    """Whether most cells of a column are written like this."""
    cells = values.sample(name) if values.is_text(name) else []
    return 2 * sum(bool(re.match(pattern, cell)) for cell in cells) > len(cells)


def _holds_dates(values: Values, name: str) -> bool:
    compact = f"{spellings.COMPACT_DATE}|{spellings.COMPACT_STAMP}"
    return values.kind(name) == "date" or (_is_time_name(name) and _holds(values, name, compact))


def time_columns(values: Values, taken: Collection[str]) -> list[str]:
    """The column of times; or those of the date and the time of day; or none."""
    sheet, reading = values.sheet, values.reading
    free = [name for name in sheet.columns if name not in taken]
    found = [find_one(sheet, name) for name in reading.time] or _likely_times(values, free)
    if len(found) == 2 and reading.time:
        return found
    if len(found) > 1 and reading.timing != "ignore":
        raise InputError(
            f"{sheet.source}: the time could be in any of {listed(found)}. Choose one with "
            f"{option('time')}."
        )
    if len(found) != 1 or not _holds_dates(values, found[0]):
        return found
    stamps = [re.match(spellings.DATE, cell) for cell in values.sample(found[0])]
    if any(int(stamp["hour"] or 0) or int(stamp["minute"] or 0) for stamp in stamps if stamp):
        return found  # but a spreadsheet gives a plain date the time 00:00
    clocks = (
        name
        for name in free
        if name != found[0]
        and (_is_time_name(name) or name.isdigit())
        and _holds(values, name, spellings.CLOCK)
        and values.kind(name) != "number"
    )
    return [*found, *list(clocks)[:1]]


def _likely_times(values: Values, free: Sequence[str]) -> list[str]:
    """Dates come before times of day, and those before numbers with a telling name."""
    kinds = {name: values.kind(name) for name in free}
    named = [name for name in free if _is_time_name(name) and kinds[name] not in ("empty", "image")]
    dated = [name for name in free if _holds_dates(values, name)]
    if dated:
        date = next((name for name in dated if name in named), dated[0])
        # A date that most rows share, such as that of the test, leaves the timing to a number.
        counted = [name for name in named if kinds[name] == "number" and name not in dated]
        sample = values.sample(date)
        return counted if counted and 2 * len(set(sample)) <= len(sample) else [date]
    return (
        named
        or [name for name in free if kinds[name] == "clock"]
        or [
            name
            for name in free
            if DOUBTFUL_NAME.fullmatch(without_unit(name))
            and kinds[name] == "number"
            and is_evenly_spaced(values, name)
        ]
    )


def _is_dated(values: Values, names: Sequence[str]) -> bool:
    return len(names) == 2 or values.kind(names[0]) == "text" or _holds_dates(values, names[0])


def time_unit(values: Values, names: Sequence[str]) -> str | None:
    """The unit of what `times_of` gives."""
    if _is_dated(values, names) or values.kind(names[0]) == "clock":
        return "s"
    ending = UNIT_ENDING.search(fold(names[0]))
    return values.sheet.unit(names[0]) or (ending[1] if ending else None)


def times_of(values: Values, names: Sequence[str], episodes: Sequence[Array]) -> Array:
    """Each row's time: numbers in their own unit, dates and times of day in seconds."""
    first, kind = names[0], values.kind(names[0])
    if kind == "image" or (len(names) == 2 and not all(map(values.is_text, names))):
        raise InputError(f"{values.sheet.source}: there are no times in {listed(names)}.")
    if _is_dated(values, names):
        return dates.date_times(values, names, episodes)
    if kind == "clock":
        return dates.clock_times(values, first, episodes)
    times = values.raw(first).astype(float)
    if (infinite := np.isinf(times)).any():
        raise InputError(f"{values.sheet.where(int(infinite.argmax()), first)}: time is infinite.")
    return times


def step_column(values: Values, taken: Collection[str]) -> str | None:
    """A column such as `Ts` that states the time step, in its first row only."""
    for name in values.sheet.columns:
        if name not in taken and fold(name) in STEP_NAMES and values.kind(name) == "number":
            steps = values.raw(name)
            if len(steps) > 1 and 0 < steps[0] < np.inf and np.isnan(steps[1:]).all():
                return name
    return None
