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
from boltzdyn.data.formulas import FORMULA, SIGNED_NUMBER
from boltzdyn.data.readers.table import Readout
from boltzdyn.errors import InputError

CHUNK_CELLS = 100_000
Text: TypeAlias = Any  # an Arrow array of strings
Column: TypeAlias = Any  # `Text`, or a (rows,) NumPy array


def refuse_overwriting(out: Path, inputs: Iterable[Path]) -> None:
    """Raise if `out` is one of the inputs, under any name or through any link."""
    try:
        target = out.resolve()  # also through folders that writing would create
        same = next((path for path in inputs if path.exists() and target.samefile(path)), None)
    except (OSError, RuntimeError):
        return  # nothing is there, or writing will say what is wrong
    if same is not None:
        raise InputError(f"Writing {out} would overwrite the input {same}. Choose another name.")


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
def _opened(path: Path | None, inputs: Iterable[Path]) -> Iterator[TextIO]:
    if path is None:
        yield sys.stdout
        return
    refuse_overwriting(path, inputs)
    with storage.atomic(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        yield file


def write_csv(
    path: Path | None, columns: Mapping[str, Column], inputs: Iterable[Path] = ()
) -> None:
    """Write columns of equal length to standard output, or a file that is none of the `inputs`."""
    (rows,) = {len(column) for column in columns.values()}
    size = max(CHUNK_CELLS // len(columns), 1)
    with _opened(path, inputs) as file:
        plain = csv.writer(file, lineterminator="\n")
        # Where lists are parted by semicolons, an unquoted `a;=b` would open as two cells.
        quoted = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)

        def write(cells: list[list[str]]) -> None:
            joined = "".join(map("".join, cells))
            writer = quoted if any(mark in joined for mark in ";\t\r") else plain
            writer.writerows(zip(*cells, strict=True))

        write([[name] for name in _inert(pa.array(list(columns), pa.string()))])
        for start in range(0, rows, size):
            write([_inert(_as_text(column[start : start + size])) for column in columns.values()])


def write_rows(path: Path | None, table: Readout, columns: Mapping[str, Column]) -> None:
    """Write columns beside the keys of the rows that they belong to."""
    keys = {f"{n} (input)" if n in columns else n: text for n, text in table.keys.items()}
    write_csv(path, {**keys, **columns}, table.files)
