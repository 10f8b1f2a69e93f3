"""Workbooks in the xlsx format. A worksheet is laid out as people lay out text, and read so."""

import csv
import io
import re
import warnings
from collections.abc import Iterator
from contextlib import closing
from datetime import timedelta
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils.datetime import from_excel

from boltzdyn.data.readers import limits
from boltzdyn.data.readers.options import option
from boltzdyn.data.readers.spellings import is_value
from boltzdyn.data.readers.table import Table, listed, matches
from boltzdyn.data.readers.text import SAMPLE_LINES, read_text
from boltzdyn.errors import InputError

EXCEL_ROWS = 2**20


def read_excel(table: Table, path: Path) -> Table:
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles that it drops
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        book._date_formats = set()  # it would round times to milliseconds
        with closing(book):
            page = _choose(table, {page.title: page for page in book.worksheets})
            table.source, text = f"{path}, sheet {page.title!r}", io.StringIO()
            writer = csv.writer(text, quoting=csv.QUOTE_ALL, lineterminator="\n")
            for cells in _rows(table.source, page):
                writer.writerow(cells if any(cells) else ["", ""])
                limits.check_bytes(table.source, text.tell())
    return read_text(table, text.getvalue().encode(errors="replace"), ",")


def _choose(table: Table, pages: dict[str, Any]) -> Any:
    """The worksheet that is asked for, or else the only one that can be meant."""
    path, sheet = table.source, table.reading.sheet
    if sheet is not None:
        if not (found := matches(sheet, pages)):
            raise InputError(f"{path} has no sheet {sheet!r}. It has {listed([*pages])}.")
        return pages[found[0]]

    def merit(page: Any) -> tuple[bool, int]:
        rows = list(islice(_rows(path, page), SAMPLE_LINES))
        words = {cell for cells in rows for cell in cells}
        is_table = sum(any(map(is_value, cells)) for cells in rows) > 1
        return is_table, sum(bool(matches(name, words)) for name in table.wanted)

    merits = {title: merit(page) for title, page in pages.items()}
    best = [title for title in pages if merits[title] == max(merits.values())]
    if len(best) > 1 and merits[best[0]][0]:
        advice = f"Choose one with {option('sheet')}."
        raise InputError(f"{path} has tables on the sheets {listed(best)}. {advice}")
    return pages[best[0]]


def _rows(source: str, page: Any) -> Iterator[list[str]]:
    page.reset_dimensions()  # many programs declare wrong ones
    count = 0
    for number, cells in enumerate(page.iter_rows(), 1):
        limits.check(source, number, EXCEL_ROWS, "rows")
        limits.check_values(source, count := count + len(cells))
        yield [_written(cell, page.parent.epoch) for cell in cells]


def _written(cell: Any, epoch: Any) -> str:
    value = cell.value
    if type(value) in (int, float) and cell.is_date and 0 <= value < 2.9e6:
        days, micro = divmod(round(value * 86_400e6), 86_400_000_000)
        if days >= 366 and abs(micro - round(micro, -3)) < 10:  # a date leaves fewer digits
            micro = round(micro, -3)
        if days >= 366 and "[" not in re.sub(r"\[[^hms].*?\]", "", cell.number_format):
            return str(from_excel(days, epoch) + timedelta(microseconds=micro))
        minutes, seconds = divmod(micro / 1e6, 60)
        clock = f"{24 * days + minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
        return clock.removesuffix(".000000")
    if isinstance(value, float) and re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", str(value)):
        return f"{value}0"  # a stored number must not pass for thousands, as 1.234 can
    return "" if value is None else " ".join(str(value).splitlines()).strip()
