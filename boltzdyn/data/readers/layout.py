"""Finding the table among the rows of a text file or a worksheet.

People put titles, settings and units above a table and totals below it. The columns that hold
values further down tell these from the data.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from boltzdyn.data.columns import fold
from boltzdyn.data.readers import limits
from boltzdyn.data.readers.names import distinct, matches
from boltzdyn.data.readers.sheet import Sheet, Text
from boltzdyn.data.readers.spellings import is_value, kind_of
from boltzdyn.errors import InputError

Row: TypeAlias = tuple[int, list[str]]  # a line's number and its cells

HEAD_ROWS, HEAD_CELLS = 400, 50_000  # the header is looked for in no more than these
CHUNK_ROWS = 300  # held as Python objects at a time; more keep the garbage collector busy
FOOTER_ROWS = 10

UNIT = re.compile(
    r"[\[(].*[\])]|[-=–—]+|%|.*°.*|\w{1,4}[/^*]\S+|deg ?[cf]?|rad|rpm|secs?|min|h|pp[mb]|psi|[cfk]"
    r"|[kmcμun]?(?:[smgavwnlj]|pa|hz|bar|nm|ohm)|hpa|(?:second|volt|met(?:er|re)|degree|unit)s?"
    r"|ft|feet|inch(?:es)?|[km]?wh|kelvin|celsius|percent|(?:millisecond|minute|hour|day|lb)s?"
)
TOTAL = re.compile(r"(?:grand )?totals?|sum|summe|gesamt|mean|average|avg|min|max|std|count")
INDEX = ("", "#", "unnamed: 0", "index")


class _Head:
    """The first rows of a file, of which the later half is taken to be data."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = [cells for _, cells in rows]
        self.kinds = [[kind_of(cell) for cell in cells] for cells in self.rows]
        filled = [index for index, kinds in enumerate(self.kinds) if set(kinds) - {"empty", "text"}]
        later = filled[len(filled) // 2 :]
        self.body = [self.rows[index] for index in later]
        self.width = max(map(_extent, self.body), default=0)
        columns = zip_longest(*(self.kinds[index] for index in later), fillvalue="empty")
        self.valued = [
            place
            for place, kinds in enumerate(columns)
            if len(kinds) - kinds.count("empty") > 2 * kinds.count("text")
        ]

    def count(self, index: int) -> tuple[int, int]:
        """How many values, and how many words, a row has where the data has values."""
        row = self.kinds[index]
        kinds = Counter(row[place] for place in self.valued if place < len(row))
        return kinds.total() - kinds["empty"] - kinds["text"], kinds["text"]

    def is_wide(self, cells: Sequence[str]) -> bool:
        """Whether a row has too many cells for a title. A row index needs no name."""
        filled = _filled(cells)
        needed = len(self.valued) - _counts_rows([row[0] for row in self.body])
        return filled >= min(needed, 2) and 2 * filled >= needed

    def first_steady(self) -> int:
        """Where a run of rows begins that hold nothing but data."""
        counts = [self.count(index) for index in range(len(self.rows))]
        for index, (values, _) in enumerate(counts):
            is_long = 2 * len(self.rows[index]) >= self.width
            if values and is_long and not any(words for _, words in counts[index : index + 3]):
                return index
        return max(index for index, (values, _) in enumerate(counts) if values)

    def split(self, wanted: Sequence[str]) -> tuple[int | None, int]:
        """The row that names the columns, if there is one, and the first row of data."""
        if _numbers_columns(self.rows[0], self.body):
            return 0, 1
        steady = self.first_steady()
        counts = [self.count(index) for index in range(steady)]
        wide = [index for index in range(steady) if self.is_wide(self.rows[index])]
        headings = [
            index for index in wide if not counts[index][0] and "text" in self.kinds[index]
        ] or [index for index in wide if counts[index][1] > counts[index][0]][-1:]
        start = headings[-1] + 1 if headings else 0
        while start < steady and not self._is_data(start, below_names=bool(headings)):
            start += 1
        if not headings:
            return None, start

        def merit(index: int) -> tuple[int, bool, int, float, int]:
            """The header has the wanted names, is no row of units, and names the most."""
            cells = [cell.strip() for cell in self.rows[index] if cell.strip()]
            units = _count_units(cells) / len(cells)
            named = sum(bool(matches(name, cells)) for name in wanted)
            is_below = any(_filled(self.rows[i]) >= len(cells) for i in headings if i < index)
            return named, not (is_below and units > 0.5), len(set(cells)), -units, index

        return max(headings, key=merit), start

    def _is_data(self, index: int, below_names: bool) -> bool:
        """Data with a wrong cell stays data, so that the cell is reported."""
        values, words = self.count(index)
        if values:
            return below_names or self.is_wide(self.rows[index])
        return not words and any(cell.strip(" -–—") for cell in self.rows[index])


def _filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _count_units(cells: Sequence[str]) -> int:
    return sum(bool(UNIT.fullmatch(fold(cell))) for cell in cells)


def _units(rows: Sequence[Sequence[str]]) -> list[str]:
    """The cells of the row that holds units, among those between the header and the data."""
    # A dash stands for no unit, or draws a line.
    stated = ([cell.strip() if cell.strip(" -=–—") else "" for cell in row] for row in rows)
    cells = max([[], *stated], key=_count_units)
    return [re.sub(r"^\[(.*)\]$|^\(([^()]*)\)$", r"\1\2", cell).strip() for cell in cells]


def _extent(cells: Sequence[str]) -> int:
    return max((place for place, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _counts_rows(cells: Sequence[str]) -> bool:
    """Whether these are rising whole numbers, as in a row index."""
    if not all(re.fullmatch(r"\d{1,9}", cell.strip()) for cell in cells):
        return False
    return bool((np.diff([int(cell) for cell in cells]) > 0).all())


def _numbers_columns(cells: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    """Whether a row is the `0,1,2` that pandas writes above columns without names."""
    has_index = not cells[0]
    names = list(cells[has_index:])
    if names != [str(place) for place in range(len(names))]:
        return False
    if has_index:
        return _counts_rows([row[0] for row in body])
    return len(names) > 2 and not any(cell.isdigit() for row in body for cell in row)


def _fitted(header: list[str], head: _Head) -> list[str]:
    """The header with a cell for each column, where it leaves one out by custom."""
    sample = head.body[0]
    if len(header) == head.width - 1 and all(_extent(row) == head.width for row in head.body):
        kinds = [kind_of(cell) for cell in sample]
        for place in range(1, head.width):
            if kinds[place - 1 : place + 1] == ["date", "clock"]:  # parted by their space
                return [*header[:place], "", *header[place:]]
        firsts = [row[0] for row in head.body]
        if _counts_rows(firsts) and int(firsts[-1]) <= len(head.rows):  # R's row names
            return ["", *header]
    return header[: max(_extent(header), head.width)]


def _is_footer(cells: Sequence[str], above: Sequence[str], valued: Sequence[int]) -> bool:
    """Whether one of the last rows is a total or a remark. `above` is a row of data."""
    for cell, other in zip(cells, above, strict=False):
        if TOTAL.fullmatch(fold(cell).rstrip(":")) and not TOTAL.fullmatch(fold(other)):
            return True
    kinds = {kind_of(cells[place]) for place in valued if place < len(cells)}
    return "text" in kinds and not any(map(is_value, cells))


def _take(rows: Iterator[Row], count: int, cells: int) -> list[Row]:
    taken = []
    for row in islice(rows, count):
        taken.append(row)
        if (cells := cells - len(row[1])) < 0 and len(taken) >= FOOTER_ROWS:
            break
    return taken


def tabulate(
    sheet: Sheet, rows: Iterable[Row], wanted: Sequence[str], comments: Sequence[Row] = ()
) -> Sheet:
    """Fill an empty sheet with the table in `rows`.

    Args:
        wanted: names that the user asks for, which settle which row is the header.
        comments: the comments at the top, as cells. One of them may be the header.
    """
    gaps: list[int] = []

    def filled() -> Iterator[Row]:
        for row in rows:
            if "".join(row[1]).strip():
                yield row
            elif len(row[1]) > 1:
                gaps.append(row[0])

    remaining = filled()
    first = _take(remaining, HEAD_ROWS, HEAD_CELLS)
    limits.check_table(sheet.source, 0, max((_extent(cells) for _, cells in first), default=0))
    head = _Head(first)
    if not head.valued:
        raise InputError(f"{sheet.source} has no rows of numbers.")
    heading, start = head.split(wanted)
    width = max(head.width, *(_extent(cells) for cells in head.rows[start : start + 1]))
    if heading is None:
        above = [
            cells
            for line, cells in comments
            if line < first[start][0] and _extent(cells) == width and not any(map(is_value, cells))
        ]
        named = [cells for cells in above if any(matches(name, cells) for name in wanted)]
        unnamed = [""] * max(width, min(map(len, head.body)))
        plain = [cells for cells in above if 2 * _count_units(cells) <= width]
        header = (named or plain or above or [unnamed])[-1]
        units = _units(above[above.index(header) + 1 :] if above else [])
    else:
        header, units = head.rows[heading], _units(head.rows[heading + 1 : start])
        if len(units) == len(header):
            units = _fitted(units, head)
        elif sheet.separator == " ":
            units = []  # nothing shows which column has none
        header = _fitted(header, head)

    columns, lines = _gather(sheet, chain(first[start:], remaining), len(header), head.valued)
    sheet.lines = lines
    sheet.first_gap = next((line for line in gaps if lines[0] < line < lines[-1]), None)
    has_names = _extent(header) > 0
    for place, name in enumerate(distinct(header)):
        column, written = columns[place], fold(header[place])
        is_padding = not written and not pc.any(pc.not_equal(column, "")).as_py()
        is_index = has_names and place == 0 and written in INDEX and name not in wanted
        if not is_padding and not (is_index and _counts_rows(column[:HEAD_ROWS].to_pylist())):
            sheet.columns[name] = column
            if place < len(units) and units[place]:
                sheet.units[name] = units[place]
    if not sheet.columns:
        raise InputError(f"{sheet.source} holds nothing but a row index.")
    return sheet


def _gather(
    sheet: Sheet, rows: Iterator[Row], width: int, valued: Sequence[int]
) -> tuple[list[Text], np.ndarray]:
    """The rows without their footer as `width` columns, and the line of each row."""
    chunks: list[list[Text]] = [[] for _ in range(width)]
    lines, count = [], 0
    held = list(islice(rows, FOOTER_ROWS + 1))
    while held:
        more = list(islice(rows, CHUNK_ROWS))
        if more:
            held += more
            chunk, held = held[: -FOOTER_ROWS - 1], held[-FOOTER_ROWS - 1 :]
        else:
            chunk, held = _without_footer(sheet, held, valued), []
        count += len(chunk)
        limits.check_table(sheet.source, count, width)
        numbers, cells = zip(*chunk, strict=True)
        if sheet.separator and set(map(len, cells)) != {width}:
            _check_widths(sheet, chunk, width)
        lines.append(np.array(numbers))
        columns = zip_longest(*cells, fillvalue="")
        for pieces in chunks:
            pieces.append(pa.array(next(columns, None) or [""] * len(chunk), pa.large_string()))
    joined = [pc.utf8_trim_whitespace(pa.concat_arrays(chunks.pop(0))) for _ in range(width)]
    return joined, np.concatenate(lines)


def _without_footer(sheet: Sheet, rows: list[Row], valued: Sequence[int]) -> list[Row]:
    end = len(rows)
    while end > 1 and _is_footer(rows[end - 1][1], rows[0][1], valued):
        end -= 1
    if end < len(rows):
        line, cells = rows[end]
        label = next(cell for cell in cells if kind_of(cell) == "text")
        sheet.notes.append(
            f"{sheet.source}, {sheet.line_word} {line}: the table is taken to end at {label!r}."
        )
    return rows[:end]


def _check_widths(sheet: Sheet, rows: Sequence[Row], width: int) -> None:
    """Refuse rows whose cells may have slipped into other columns."""
    for line, cells in rows:
        if len(cells) > width and "".join(cells[width:]).strip():
            raise InputError(
                f"{sheet.source}, line {line}, column {_extent(cells)}: the table has only "
                f"{width} columns. Quote cells that hold a {sheet.separator!r}, and name every "
                "column."
            )
        if len(cells) < width and sheet.separator == " ":
            raise InputError(
                f"{sheet.source}, line {line}: there are {len(cells)} cells for {width} columns. "
                "Where spaces part the cells, write NA for a missing one, and quote names with "
                "spaces."
            )
