"""Workbooks in the xlsx format."""

import datetime
import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl

from boltzdyn.data.readers import limits
from boltzdyn.data.readers.layout import HEAD_ROWS, Row, tabulate
from boltzdyn.data.readers.names import begun_by, listed, matches
from boltzdyn.data.readers.options import Reading, option
from boltzdyn.data.readers.sheet import Sheet
from boltzdyn.data.readers.spellings import is_value
from boltzdyn.errors import InputError

EXCEL_ROWS = 2**20


def read_excel(path: Path, wanted: Sequence[str], reading: Reading) -> Sheet:
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles that it drops
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        with closing(book):
            page = _choose(path, {page.title: page for page in book.worksheets}, wanted, reading)
            source = f"{path}, sheet {page.title!r}"
            return tabulate(Sheet(source, {}), _rows(source, page), wanted)


def _choose(path: Path, pages: dict[str, Any], wanted: Sequence[str], reading: Reading) -> Any:
    """The worksheet that is asked for, or else the only one that can be meant."""
    if reading.sheet is not None:
        if not (found := begun_by(reading.sheet, pages)):
            raise InputError(f"{path} has no sheet {reading.sheet!r}. It has {listed([*pages])}.")
        return pages[found[0]]
    if len(pages) == 1:
        return next(iter(pages.values()))

    def merit(page: Any) -> tuple[bool, int]:
        rows = [cells for _, cells in islice(_rows(str(path), page), HEAD_ROWS)]
        words = {cell.strip() for cells in rows for cell in cells}
        is_table = sum(any(map(is_value, cells)) for cells in rows) > 1
        return is_table, sum(bool(matches(name, words)) for name in wanted)

    merits = {title: merit(page) for title, page in pages.items()}
    best = [title for title in pages if merits[title] == max(merits.values())]
    if len(best) > 1 and merits[best[0]][0]:
        raise InputError(
            f"{path} has tables on the sheets {listed(best)}. Choose one with {option('sheet')}."
        )
    return pages[best[0]]


def _rows(source: str, page: Any) -> Iterator[Row]:
    page.reset_dimensions()  # many programs declare wrong ones
    cells = 0
    for number, values in enumerate(page.iter_rows(values_only=True), 1):
        cells += len(values)
        limits.check(source, number, EXCEL_ROWS, "rows")
        limits.check_values(source, cells)
        yield number, [_written(value) for value in values] or ["", ""]


def _written(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, datetime.timedelta):
        return str(value.total_seconds())
    if isinstance(value, float) and re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", str(value)):
        return f"{value}0"  # a stored number must not pass for thousands, as 1.234 can
    return str(value)
