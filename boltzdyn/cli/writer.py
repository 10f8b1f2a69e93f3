"""Writing results as CSV that is safe to open in a spreadsheet."""

import csv
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from boltzdyn import storage
from boltzdyn.cli.readout import Readout
from boltzdyn.data.formulas import FORMULA, SIGNED_NUMBER

CHUNK_CELLS = 100_000
Text: TypeAlias = Any  # an Arrow array of strings
Column: TypeAlias = Any  # `Text`, or a (rows,) NumPy array


def _as_text(column: Column) -> Text:
    """Numbers in the fewest digits that give them back. NaN is spelled out, so no row is empty."""
    if isinstance(column, np.ndarray):
        return pa.array(column, from_pandas=True).cast(pa.large_string()).fill_null("NaN")
    return column.cast(pa.large_string())


def _inert(text: Text) -> list[str]:
    """Cells, with an apostrophe before each that a spreadsheet would evaluate."""
    is_formula = pc.and_not(
        pc.match_substring_regex(text, FORMULA), pc.match_substring_regex(text, SIGNED_NUMBER)
    )
    guarded = pc.utf8_replace_slice(text, 0, 0, "'")
    return list(pc.if_else(is_formula, guarded, text).to_pylist())


@contextmanager
def _opened(path: Path | None) -> Iterator[TextIO]:
    if path is None:
        yield sys.stdout
        return
    with storage.atomic(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        yield file


def heading(names: Iterable[str]) -> list[str]:
    """The first row of a table with these columns."""
    return _inert(pa.array(list(names), pa.string()))


def write_csv(path: Path | None, columns: Mapping[str, Column]) -> None:
    """Write columns of equal length to a file, or to standard output."""
    (rows,) = {len(column) for column in columns.values()}
    size = max(CHUNK_CELLS // len(columns), 1)
    with _opened(path) as file:
        plain = csv.writer(file, lineterminator="\n")
        # Where lists are parted by semicolons, an unquoted `a;=b` would open as two cells.
        quoted = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)

        def write(cells: list[list[str]]) -> None:
            joined = "".join(map("".join, cells))
            writer = quoted if any(mark in joined for mark in ";\t\r") else plain
            writer.writerows(zip(*cells, strict=True))

        write([[name] for name in heading(columns)])
        for start in range(0, rows, size):
            write([_inert(_as_text(column[start : start + size])) for column in columns.values()])


def beside_keys(table: Readout, columns: Mapping[str, Column]) -> dict[str, Column]:
    """Columns, after the keys of the rows that they belong to."""
    keys = {f"{n} (input)" if n in columns else n: text for n, text in table.keys.items()}
    return {**keys, **columns}
