"""One sheet, with a role for each of its columns."""

from collections.abc import Sequence

import numpy as np

from boltzdyn.data.readers import roles
from boltzdyn.data.readers.names import find, find_one
from boltzdyn.data.readers.numbers import Values
from boltzdyn.data.readers.options import Reading
from boltzdyn.data.readers.sheet import Sheet
from boltzdyn.data.readers.timeline import TimedRows
from boltzdyn_kernels.portable import Array


class Recording:
    """Finds the columns of time and episode among those that are not `wanted` as values."""

    def __init__(self, sheet: Sheet, wanted: Sequence[str], reading: Reading) -> None:
        self.sheet, self.values = sheet, Values(sheet, reading)
        taken = {column for name in wanted for column in find(sheet, name)}
        self.episode = roles.episode_column(self.values, taken)
        self.label = None if reading.labels is None else find_one(sheet, reading.labels)
        taken |= {self.episode or "", self.label or ""}
        step = roles.step_column(self.values, taken)
        self.dt = sheet.dt if step is None else float(self.values.raw(step)[0])
        self.time = roles.time_columns(self.values, taken | {step or ""})
        self.episodes = roles.episodes_of(self.values, self.episode)
        self.labels = None
        if self.label:
            is_number = self.values.kind(self.label) == "number"
            own = self.values.raw(self.label) if is_number else np.array(sheet.columns[self.label])
            own = own.astype(int) if is_number and (own % 1 == 0).all() else own
            self.episodes = [
                part
                for rows in self.episodes
                for part in np.split(rows, np.flatnonzero(own[rows[1:]] != own[rows[:-1]]) + 1)
            ]
            self.labels = own[[rows[0] for rows in self.episodes]].tolist()
        self.keys = [*filter(None, [self.episode]), *self.time]
        self.others = [name for name in sheet.columns if name not in {*taken, *self.time, step}]
        self.is_timed = bool(self.time) and reading.timing != "ignore"
        self.time_unit = roles.time_unit(self.values, self.time) if self.is_timed else None
        if sheet.first_gap and not self.is_timed:
            sheet.notes.append(
                f"{sheet.source}, {sheet.line_word} {sheet.first_gap}: empty rows are skipped. If "
                "they are steps without values, write NA in them."
            )

    def runs(self, is_blank: Array) -> list[TimedRows]:
        times = roles.times_of(self.values, self.time, self.episodes)
        return [
            TimedRows(self.sheet, self.time[-1], rows, times[rows], is_blank[rows])
            for rows in self.episodes
        ]


def blank_rows(columns: Sequence[Array], rows: int) -> Array:
    """Which rows have no value in any of these columns."""
    is_blank = np.ones(rows, bool)
    for column in columns:
        is_blank &= np.isnan(column).reshape(rows, -1).all(axis=1)
    return is_blank
