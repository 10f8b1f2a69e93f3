"""A table whose time, episodes and labels are known."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from boltzdyn.data import clock
from boltzdyn.data.columns import fold, unit_of_time
from boltzdyn.data.readers import roles
from boltzdyn.data.readers.cells import markers
from boltzdyn.data.readers.options import IGNORE, Reading, option
from boltzdyn.data.readers.spellings import kind_of
from boltzdyn.data.readers.table import Table, last_part, listed
from boltzdyn_kernels.portable import Array

DAY, EPOCH = 86_400, np.datetime64(0, "D")


class Recording:
    """Finds the roles of the columns that are not `wanted` as values.

    Attributes:
        time: the column of times, or those of the date and the time of day.
        others: the columns that have no role.
    """

    def __init__(self, table: Table, wanted: Sequence[str], reading: Reading) -> None:
        self.table, self.reading = table, reading
        self.label = None if reading.labels is None else table.find_one(reading.labels)
        taken = {self.label, *(column for name in wanted for column in table.find(name))}
        free = [name for name in table.kinds if name not in taken]
        self.flags = [name for name in free if roles.is_flag(table, name)]
        self.episode = next((name for name in free if roles.EPISODE.fullmatch(fold(name))), None)
        if reading.episode is not None:
            self.episode = table.find_one(reading.episode)
        steps = [name for name in free if roles.states_step(table, name)]
        self.dt = float(table.column(steps[0]).iloc[0]) if steps else table.dt
        free = [name for name in free if name not in (self.episode, *self.flags, *steps)]
        self.time = roles.time_columns(table, free, reading)
        self.is_timed = bool(self.time) and reading.timing != "ignore"
        self.keys = [*filter(None, [self.episode]), *self.time]
        free = [name for name in free if name not in self.time]
        self.others = [name for name in free if not roles.is_clerical(table, name, self.time)]
        self._settle_empty_rows()

    def _settle_empty_rows(self) -> None:
        """A row of empty cells is a step without values, unless each step has a time or a key."""
        table, cells = self.table, self.table.written.values()
        if len(cells) < 2 or table.images or not all(text.null_count for text in cells):
            return
        is_empty = np.logical_and.reduce([np.asarray(text.is_null()) for text in cells])
        if (is_empty := is_empty & table.frame.isna().all(axis=1).to_numpy()).all():
            raise table.no_rows()
        if self.keys or self.label:
            self.table = table.take(np.flatnonzero(~is_empty))
        elif is_empty.any():
            table.note("rows of empty cells are steps with missing values.", is_empty.argmax())

    def values(self, name: str) -> Array:
        """A column with NaN for what is missing. Images stay in single precision."""
        table = self.table
        if name in table.images:
            raw = table.images[name]
        elif (raw := table.column(name).to_numpy()).dtype.kind not in "biuf":
            row = int(table.frame[name].notna().argmax())
            raise table.error(f"{table.cell(row, name)!r} is not a number.", row, name)
        values = raw.astype(float if raw.ndim == 1 else np.float32, copy=False)
        with np.errstate(over="ignore"):
            for sentinel in markers(self.reading.missing)[0]:
                values = np.where(raw == sentinel, np.nan, values)  # in the file's precision
        if (infinite := np.isinf(values)).any():
            advice = f"If it is missing, say so with {option('missing', str(values[infinite][0]))}"
            raise table.error(f"the value is infinite. {advice}.", infinite.nonzero()[0][0], name)
        return np.asarray(values)

    def classes(self, name: str, what: str, keeps_zeros: bool = False) -> tuple[Array, list[Any]]:
        """The number of each row's class, and the classes: as numbers if all are.

        Args:
            keeps_zeros: whether codes with leading zeros, such as `01`, stay text.
        """
        text = pc.utf8_normalize(pc.utf8_trim_whitespace(self.table.text(name)), "NFKC")
        codes, classes = pd.factorize(text.to_pandas())
        numbers = pd.to_numeric(classes, errors="coerce")
        is_missing = np.array([kind_of(x) == "empty" for x in classes])
        is_numeric = bool((numbers.notna() | is_missing).all())
        is_missing = is_missing if is_numeric else classes == ""
        self.table.refuse(is_missing[codes], name, f"{what} is missing.")
        if not is_numeric or (keeps_zeros and classes.str.match(r"0\d").any()):
            return codes, classes.tolist()
        merged, numbers = pd.factorize(numbers)
        return merged[codes], [int(x) if x % 1 == 0 else x for x in numbers.tolist()]

    @cached_property
    def labels(self) -> Array | None:
        """Of each row."""
        if self.label is None:
            return None
        codes, classes = self.classes(self.label, "the label", keeps_zeros=True)
        return np.array(classes, object)[codes]

    @cached_property
    def groups(self) -> list[Array]:
        """The rows that share an episode's number, in the order in which these first appear."""
        codes = self.table.pieces
        if self.episode not in (None, *self.flags):
            own = self.classes(str(self.episode), "the episode")[0]
            codes = own if codes is None else codes * len(own) + own
        if codes is None:
            return [np.arange(len(self.table))]
        order = np.argsort(codes, kind="stable")
        return np.split(order, np.flatnonzero(np.diff(codes[order])) + 1)

    @cached_property
    def episodes(self) -> list[Array]:
        """The rows of each trajectory. Flags, other labels and a logger's restarts part them."""
        table = self.table
        if not (self.flags or self.label or len(table.seams)):
            return self.groups
        ends, starts = np.zeros((2, len(table)), bool)
        for name in self.flags:
            marks = starts if roles.START.fullmatch(last_part(name)) else ends
            marks |= table.column(name).to_numpy() == (0 if "not_done" in fold(name) else 1)
        seams = np.searchsorted(table.frame.index, table.seams)
        seams = seams[(seams > 0) & (seams < len(table))]
        if self.is_timed and len(seams) and (step := clock.usual_step([self.times])):
            seams = seams[~(abs(abs(np.diff(self.times))[seams - 1] - step) < step / 2)]
        starts[seams] = True
        episodes = []
        for rows in self.groups:
            cuts = ends[rows[:-1]] | starts[rows[1:]]
            if self.labels is not None:
                cuts |= self.labels[rows[:-1]] != self.labels[rows[1:]]
            episodes += np.split(rows, np.flatnonzero(cuts) + 1)
        return episodes

    @property
    def time_unit(self) -> str | None:
        if not self.is_timed:
            return None if self.reading.dt or not self.dt else self.table.time_unit
        name, table = self.time[0], self.table
        return table.units.get(name) or unit_of_time(name) if table.kinds[name] == "number" else "s"

    @cached_property
    def times(self) -> Array:
        """Of each row: numbers in their own unit, dates and times of day in seconds."""
        table, (first, *rest) = self.table, map(self.table.column, self.time)
        kinds = [table.kinds[name] for name in self.time]
        if kinds not in (["number"], ["clock"], ["date"], ["date", "clock"]):
            found = f"{listed(self.time)}, which begins with {table.cell(0, self.time[0])!r}"
            advice = f"Name others with {option('time')}, or {IGNORE}"
            raise table.error(f"there are no times in {found}. {advice}.", 0)
        if kinds == ["number"]:
            times = np.asarray(first, float)
            table.refuse(abs(times) > 1e100, first.name, "time is infinite.")
            return times
        is_local = kinds[0] == "date" and first.dt.tz is None
        if kinds[0] == "date":
            first = first if is_local else first.dt.tz_convert(None)
            first = first.dt.as_unit("us") + rest[0].dt.as_unit("us") if rest else first
        stamps = first.to_numpy() if kinds[0] == "date" else EPOCH + first.to_numpy()
        times = (stamps - (first.min().asm8 if kinds[0] == "date" else EPOCH)) / clock.SECOND
        for rows in self.groups if is_local or kinds == ["clock"] else ():
            rows = rows[~np.isnan(times[rows])]
            if kinds == ["clock"]:
                self._pass_midnights(times, rows)
            self._pass_clock_changes(times, stamps, rows[::-1] if self.reading.reverse else rows)
        return np.asarray(times)

    def _pass_clock_changes(self, times: Array, stamps: Array, rows: Array) -> None:
        for index, shift in clock.clock_changes(stamps[rows]).items():
            times[rows[index:]] += shift
            change = f"go {'back' if shift > 0 else 'forward'} by an hour, for daylight saving"
            self.table.note(f"the clock is taken to {change}.", rows[index], self.time[0])

    def _pass_midnights(self, times: Array, rows: Array) -> None:
        steps = np.diff(times[rows])
        direction = -1 if np.sign(steps).sum() < 0 and len(steps) > 1 else 1
        if (midnights := (direction * steps < -DAY / 2) & (abs(steps) < DAY)).any():
            times[rows[1:]] += direction * DAY * midnights.cumsum()
            row = rows[midnights.argmax() + 1]
            self.table.note("the clock is taken to pass midnight.", row, self.time[0])
