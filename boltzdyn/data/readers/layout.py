"""Where a table begins and ends, from the first and the last rows of a file.

People put titles, settings and units above a table and totals below it. The columns that hold
values further down tell these from the data.
"""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import TypeAlias

import numpy as np

from boltzdyn.data.columns import fold, is_time_name
from boltzdyn.data.readers.spellings import FALSE, TRUE, is_value, kind_of
from boltzdyn.data.readers.table import matches

Row: TypeAlias = tuple[int, list[str]]  # a line's number and its cells

UNIT = re.compile(
    r"[\[(].*[\])]|[-=–—]+|%|.*°.*|\w{1,4}[/^*]\S+|deg ?[cf]?|rad|rpm|secs?|min|h|pp[mb]|psi|[cfk]"
    r"|[kmcμun]?(?:[smgavwnlj]|pa|hz|bar|nm|ohm)|hpa|(?:second|volt|met(?:er|re)|degree|unit)s?"
    r"|ft|feet|inch(?:es)?|[km]?wh|kelvin|celsius|percent|(?:millisecond|minute|hour|day|lb)s?"
    r"|amp(?:ere)?s?|watts?"
)
TOTAL = re.compile(r"(?:grand )?totals?|sum|summe|gesamt|mean|average|avg|min|max|std|count")
AXIS = re.compile(r"(?:x|time)[-_ ]?axis|x_value")
INDEX = ("", "#", "unnamed: 0", "index")


class Head:
    """The first rows of a file that are not blank, of which the later half is taken to be data."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.lines, self.rows = [line for line, _ in rows], [cells for _, cells in rows]
        self.kinds = [*map(_kinds, self.rows, [*self.rows[1:], []])]
        filled = [index for index, kinds in enumerate(self.kinds) if set(kinds) - {"empty", "text"}]
        later = filled[len(filled) // 2 :]
        self.body = [self.rows[index] for index in later]
        self.width = max(map(extent, self.body), default=0)
        columns = zip_longest(*(self.kinds[index] for index in later), fillvalue="empty")
        self.valued = [
            place
            for place, kinds in enumerate(columns)
            if len(kinds) - kinds.count("empty") > 2 * kinds.count("text")
        ]
        self.firsts = [cells[0] for cells in self.body]
        self.has_settings = sum(cells[0].endswith(":") for cells in self.rows) > 1  # `Points:,9`
        self.has_counter = counts_rows(self.firsts)

    def layout(
        self, wanted: Sequence[str], comments: Sequence[Row], quotes_first: bool
    ) -> tuple[int, list[str], list[str]]:
        """The index of the first row of data, the columns' names and their units.

        Args:
            wanted: names that the user asks for, which settle which row is the header.
            comments: the comments at the top, as cells. One of them may be the header.
            quotes_first: whether rows have their first cell in quotes, but not their numbers.
        """
        heading, start = self._split(wanted)
        if heading is not None:
            names, units = self.rows[heading], _units(self.rows[heading + 1 : start])
            units = self._fitted(units, quotes_first) if len(units) == len(names) else units
            return start, self._fitted(names, quotes_first), units
        width = max(self.width, extent(self.rows[start]))
        above = [
            cells
            for line, cells in comments
            if line < self.lines[start] and width <= extent(cells) and not any(map(is_value, cells))
            if extent(cells) <= max(width, min(map(len, self.body)))
        ]
        named = [cells for cells in above if any(matches(name, cells) for name in wanted)]
        plain = [cells for cells in above if 2 * _count_units(cells) <= width]
        names = (named or plain or above or [[""] * max(width, min(map(len, self.body)))])[-1]
        return start, names, _units(above[above.index(names) + 1 :] if above else [])

    def _count(self, index: int) -> tuple[int, int]:
        """How many values, and how many words, a row has where the data has values."""
        row = self.kinds[index]
        kinds = Counter(row[place] for place in self.valued if place < len(row))
        return kinds.total() - kinds["empty"] - kinds["text"], kinds["text"]

    def _is_wide(self, index: int) -> bool:
        """Whether a row has too many cells for a title. A row index needs no name."""
        cells = self.rows[index]
        filled, needed = _filled(cells), len(self.valued) - (self.has_counter or not cells[0])
        if self.has_settings and cells[0].endswith(":") and not cells[filled - 1].endswith(":"):
            return False
        return filled >= min(needed, 2) and 2 * filled >= needed

    def _split(self, wanted: Sequence[str]) -> tuple[int | None, int]:
        """The row that names the columns, if there is one, and the first row of data."""
        if self._numbers_columns(self.rows[0]):
            return 0, 1
        counts = [self._count(index) for index in range(len(self.rows))]
        valued = [index for index, (values, _) in enumerate(counts) if values]
        runs = (
            index
            for index in valued
            if 2 * len(self.rows[index]) >= self.width
            and not any(words for _, words in counts[index : index + 3])
        )
        steady = next(runs, valued[-1])  # from here on, rows hold nothing but data
        wide = [index for index in range(steady) if self._is_wide(index)]
        headings = [x for x in wide if not counts[x][0] and "text" in self.kinds[x]]
        # Otherwise some names are numbers.
        worded = [x for x in wide if 0 in self.valued and self.kinds[x][0] == "text"][:1]
        headings = headings or [x for x in wide if counts[x][1] > counts[x][0]][-1:] or worded

        def is_data(index: int) -> bool:
            """Data with a wrong cell stays data, so that the cell is reported."""
            if counts[index][0]:
                return bool(headings) or index in wide
            return not counts[index][1] and any(cell.strip(" -–—") for cell in self.rows[index])

        def merit(index: int) -> tuple[float, ...]:
            """The header has the wanted names, is no row of units, and names the most."""
            cells = [cell for cell in self.rows[index] if cell]
            units = _count_units(cells) / len(cells)
            named = sum(bool(matches(name, cells)) for name in wanted)
            is_below = any(_filled(self.rows[i]) >= len(cells) for i in headings if i < index)
            is_timed = index == headings[-1] and is_time_name(cells[0])
            return named, not (is_below and units > 0.5), is_timed, len(set(cells)), -units, index

        start = next(filter(is_data, range(max(headings, default=-1) + 1, steady)), steady)
        return max(headings, key=merit, default=None), start

    def _numbers_columns(self, cells: Sequence[str]) -> bool:
        """Whether a row is the `0,1,2` that pandas writes above columns without names."""
        names = list(cells[not cells[0] :])
        if len(self.rows) < 2 or names != [str(place) for place in range(len(names))]:
            return False
        if not cells[0]:
            return self.has_counter or not any(map(str.isdigit, self.firsts))
        return len(names) > 1 and not any(cell.isdigit() for row in self.body for cell in row)

    def _fitted(self, names: list[str], quotes_first: bool) -> list[str]:
        """The header with a cell for each column, where it leaves one out by custom."""
        if len(names) < self.width and all(len(row) == self.width for row in self.body):
            kinds = [kind_of(cell) for cell in self.body[0]]
            # A time of day that a space parts from its date has no name, nor have R's row names.
            clocks = [x for x in range(1, self.width) if kinds[x - 1 : x + 1] == ["date", "clock"]]
            lacking = self.width - len(names)
            are_times = len({row[1] for row in self.body}) == len(self.body)
            is_counted = self.has_counter or kinds[0] == "text"
            is_r = quotes_first or (is_counted and (are_times or not is_time_name(names[0])))
            places = clocks if lacking == len(clocks) else [0, *clocks] if is_r else []
            for place in places if len(places) == lacking else ():
                names = [*names[:place], "", *names[place:]]
        return names[: max(extent(names), self.width)]

    def is_footer(self, cells: Sequence[str]) -> bool:
        """Whether one of the last rows is a total or a remark."""
        for cell, other in zip(cells, self.body[0], strict=False):
            if TOTAL.fullmatch(fold(cell).rstrip(":")) and not TOTAL.fullmatch(fold(other)):
                return True
        kinds = {kind_of(cells[place]) for place in self.valued if place < len(cells)}
        return ("text" in kinds or len(cells) == 1 < self.width) and not any(map(is_value, cells))


def is_cut_at_start(cells: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    """Whether the first row of a capture without a header lacks its beginning."""
    if len(below) < 3 or len(cells) != min(map(len, below)):
        return len(below) >= 3 and len(cells) < min(map(len, below))
    first, others = cells[0], [row[0] for row in below]
    if len(first) >= min(map(len, others)) or not first:
        return False
    if kind_of(first) != kind_of(others[0]) or ("." in first) < all("." in x for x in others):
        return first not in ("0", "NA", "NaN", "nan") and not counts_rows([first, *others[:1]])
    # A counter or a clock shows what the cell should have been.
    numbers = [float(x) for x in (first, *others) if re.fullmatch(r"-?[0-9]*\.?[0-9]+", x)]
    steps = np.diff(numbers) if len(numbers) > len(others) else np.zeros(2)
    return bool(steps[1:].min() > 0 and steps[0] > 10 * steps[1:].max())


def is_cut_at_end(cells: Sequence[str], above: Sequence[Sequence[str]]) -> bool:
    """Whether a last line that has no line break also lacks the end of its last cell."""
    if len(above) < 3 or len(cells) != min(map(len, above)):
        return len(above) >= 3 and len(cells) < min(map(len, above))
    last, others = cells[-1], [row[len(cells) - 1] for row in above]
    if not last or len(last) >= min(map(len, others)) or not all(map(is_value, others)):
        return False
    shapes = {re.sub(r"\d", "0", re.sub(r"^[-+]?\d+|(?<=[eE])[-+]", "", x)) for x in others}
    shape = re.sub(r"\d", "0", re.sub(r"^[-+]?\d+|(?<=[eE])[-+]", "", last))
    if len(shapes) == 1 and shape not in shapes and any(x.endswith("0") for x in others):
        return kind_of(last) != "empty" or last == "-"  # all others have a fixed number of digits
    numbers = [float(x) for x in (*others, last) if re.fullmatch(r"-?[0-9]+\.?[0-9]*", x)]
    steps = abs(np.diff(numbers)) if len(numbers) > len(others) else np.zeros(2)
    is_like = any(x.startswith(last) for x in others[-3:])
    return bool(is_like and steps[-1] > 10 * steps[:-1].max())


def _kinds(cells: Sequence[str], below: Sequence[str]) -> list[str]:
    """Of a row's cells. After an axis's name or above units, whole numbers name the channels.

    Among words and above a number, `on` is a name too.
    """
    kinds = [kind_of(cell) for cell in cells]
    names_channels = kinds[0] == "text" and (
        is_time_name(cells[0])
        or AXIS.fullmatch(fold(cells[0]))
        or 2 < extent(cells) == extent(below) == _count_units(below)
    )
    for place, (cell, under) in enumerate(zip_longest(cells, below[: len(cells)], fillvalue="")):
        is_word = "text" in kinds and cell.lower() in TRUE + FALSE and under[-1:].isdigit()
        if is_word or (names_channels and cell.isdigit()):
            kinds[place] = "text"
    return kinds


def _filled(cells: Sequence[str]) -> int:
    return sum(map(bool, cells))


def _count_units(cells: Sequence[str]) -> int:
    return sum(bool(UNIT.fullmatch(fold(cell))) for cell in cells)


def _units(rows: Sequence[Sequence[str]]) -> list[str]:
    """The cells of the row that holds units, among those between the header and the data."""
    # A dash stands for no unit, or draws a line.
    stated = ([cell if cell.strip(" -=–—") else "" for cell in row] for row in rows)
    cells = max([[], *stated], key=_count_units)
    return [re.sub(r"^\[(.*)\]$|^\(([^()]*)\)$", r"\1\2", cell).strip() for cell in cells]


def extent(cells: Sequence[str]) -> int:
    return max((place for place, cell in enumerate(cells, 1) if cell), default=0)


def counts_rows(cells: Sequence[str]) -> bool:
    """Whether these are rising whole numbers, as in a row index."""
    is_whole = all(re.fullmatch(r"[0-9]{1,9}", cell) for cell in cells)
    return is_whole and bool((np.diff([int(cell) for cell in cells]) > 0).all())
