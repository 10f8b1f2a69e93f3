"""What every format is read into: named columns of equal length, not yet interpreted."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from boltzdyn.data.columns import unit_of
from boltzdyn_kernels.portable import Array

Text: TypeAlias = Any  # an Arrow array of strings
Column: TypeAlias = Any  # `Text`, a (rows,) NumPy array, or (rows, height, width[, colour]) images


def as_arrow(values: Array) -> Any:
    """NaN becomes null. Arrow takes only the machine's own byte order."""
    return pa.array(values.astype(values.dtype.newbyteorder("="), copy=False), from_pandas=True)


def as_text(column: Column) -> Text:
    """Numbers in the fewest digits that give them back. NaN is spelled out, so no row is empty."""
    if not isinstance(column, np.ndarray):
        return column.cast(pa.large_string())
    return as_arrow(column).cast(pa.large_string()).fill_null("NaN")


@dataclass
class Sheet:
    """The table in one file, or in one folder of images."""

    source: str  # as messages name it
    columns: dict[str, Column]
    files: list[Path] = field(default_factory=list)
    lines: Array | None = None  # each row's number in the file, if that is not its position
    line_word: str = "row"
    separator: str | None = None
    matrices: dict[str, list[str]] = field(default_factory=dict)  # the columns of each array
    units: dict[str, str] = field(default_factory=dict)  # those stated apart from the names
    pieces: Array | None = None  # each row's trajectory, if the format keeps them apart
    dt: float | None = None  # if the file states it
    first_gap: int | None = None  # the first line between rows that has cells, all empty
    left_out: dict[str, str] = field(default_factory=dict)  # what is no column, and why
    notes: list[str] = field(default_factory=list)  # decisions that the user should hear of

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def unit(self, column: str) -> str | None:
        return self.units.get(column) or unit_of(column)

    def where(self, row: int, column: str | None = None) -> str:
        line = row + 1 if self.lines is None else self.lines[row]
        return f"{self.source}, {self.line_word} {line}" + (
            f", column {column!r}" if column else ""
        )

    def cell(self, row: int, column: str) -> str:
        """A cell as it is written, cut to a length that suits a message."""
        text = str(self.columns[column][int(row)])
        return text if len(text) <= 60 else f"{text[:60]}…"
