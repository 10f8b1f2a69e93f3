"""CSV, TSV and whitespace tables."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from statistics import median_low

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from boltzdyn.data.columns import fold
from boltzdyn.data.readers import layout, limits
from boltzdyn.data.readers.cells import fill
from boltzdyn.data.readers.layout import Head, Row, extent
from boltzdyn.data.readers.spellings import is_value, kind_of
from boltzdyn.data.readers.table import Table, Text, distinct
from boltzdyn.errors import InputError

SEPARATORS = ("\t", ";", "|", ",", " ")  # the earlier wins a tie
SAMPLE_LINES, SAMPLE_BYTES = 400, 100_000  # at each end of a file, in which the table is sought
CHUNK_ROWS = 300  # held as Python objects at a time; more keep the garbage collector busy
ROW = pa.struct({"line": pa.int64(), "cells": pa.list_(pa.large_string())})
# But not a spreadsheet's #N/A, #REF! or #####.
COMMENT = re.compile(
    r"\s*(?:(?!#{3,}(?: *[,;\t|]| [-+.,\d #]*\d[ #]*$))#+(?!N/?A\b|NV\b|[A-Z/0]+[!?])|%+|//)[ ]*"
)


def first_lines(data: bytes) -> list[str]:
    lines, size = [], 0
    for line in islice(io.BytesIO(data), SAMPLE_LINES):
        lines.append(line.decode())
        if (size := size + len(line)) > SAMPLE_BYTES and len(lines) >= 10:
            break
    return lines


def read_text(table: Table, data: bytes, separator: str = "") -> Table:
    """Fill an empty table from UTF-8 text, whose lines end in a line feed."""
    blocks = np.array_split(np.frombuffer(data, np.uint8), 1 + len(data) // 2**18)
    count, lines = sum(int(np.count_nonzero(x == ord("\n"))) for x in blocks), first_lines(data)
    limits.check(table.source, count - SAMPLE_LINES, limits.ROWS, "rows")
    limits.check(table.source, max(map(len, lines), default=0), limits.LINE, "characters in a line")
    if declared := re.fullmatch(r'"?sep=([^"\n])"?\n', "".join(lines[:1])):  # Excel's convention
        separator, lines[0] = declared[1], "\n"
    separator = separator or _separator(table, [x for x in lines if not COMMENT.match(x)])
    rows = [row for row in _rows(table, lines, separator, 1, strict=False) if any(row[1])]
    limits.check_table(table.source, 0, max((extent(cells) for _, cells in rows), default=0))
    head = Head(rows)
    if not head.valued:
        raise table.no_rows()
    comments = [
        (number, cells_of(line[marker.end() :], separator))
        for number, line in enumerate(lines, 1)
        if (marker := COMMENT.match(line))
    ]
    quotes_first = bool(re.match(r'".*[^"\s]\s*$', lines[head.lines[len(rows) // 2] - 1]))
    start, header, units = head.layout(table.wanted, comments, quotes_first)
    if not any(header):
        start += layout.is_cut_at_start(head.rows[start], head.rows[start + 1 :][:20])
        if start and all(map(is_value, filter(None, head.rows[start - 1]))):
            line = f"{table.line_word} {head.lines[start - 1]}"
            table.note(f"{line} is left out, as it lacks its beginning.")
    limits.check_table(table.source, count - SAMPLE_LINES, len(header))

    first = head.lines[start]
    begin = sum(map(len, islice(io.BytesIO(data), first - 1)))
    end, last = _end(table, data, begin, count, head, separator)
    numbers = pd.RangeIndex(first, last + 1)
    columns = _split_evenly(data, begin, end, separator, len(numbers))
    if len(columns) < len(header) or any(x.null_count < len(x) for x in columns[len(header) :]):
        # Without a header, nothing shows which cells a row lacks that is shorter than most.
        least = 0 if any(header) else median_low(map(len, head.body))
        text = data[begin:end]
        if len(header) == 1:  # among several columns, a line of hashes is a ruler
            text = re.sub(rb"(?m)^#{3,}$", b"NA", text)
        body = _rows(table, map(bytes.decode, io.BytesIO(text)), separator, first)
        columns, numbers = _split(table, body, separator, len(header), least)
    limits.check_table(table.source, len(numbers), len(header))
    columns, numbers = _without_headers(table, head, start, columns[: len(header)], numbers)
    table.frame = pd.DataFrame(index=numbers)

    named = {}
    for place, (name, column) in enumerate(zip(distinct(header), columns, strict=True)):
        is_padding = not header[place] and column.null_count == len(column)
        is_index = any(header) and not place and fold(header[0]) in layout.INDEX
        is_index &= head.has_counter or (quotes_first and kind_of(head.firsts[0]) == "number")
        if not is_padding and (name in table.wanted or not is_index):
            named[name] = column
            # Where spaces part the cells, nothing shows which column has no unit.
            if "".join(units[place:][:1]) and (separator != " " or len(units) == len(header)):
                table.units[name] = units[place]
    if not named or not len(table):
        raise InputError(f"{table.source} has no rows of numbers, beside a row index.")
    return fill(table, named, separator)


def _prepared(line: str, separator: str) -> str:
    if line.lstrip().startswith(("#", "%", "//")) and COMMENT.match(line):
        return "\n"  # still a line, so that the count holds
    if line.rstrip() == '""':
        return "NA\n"  # how a missing value is written in a lone column
    return line.replace("\t", " ").strip() + "\n" if separator == " " else line


def _rows(
    table: Table, lines: Iterable[str], separator: str, first: int, strict: bool = True
) -> Iterator[Row]:
    prepared = (_prepared(line, separator) for line in lines)
    reader = csv.reader(prepared, delimiter=separator, skipinitialspace=True, strict=strict)
    start = first
    try:
        for cells in reader:
            yield start, cells if strict else [cell.strip() for cell in cells]
            start = first + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{table.source}, line {start}: a quoted cell does not end where it should ({error})."
        ) from error


def cells_of(line: str, separator: str) -> list[str]:
    line = _prepared(line, separator)[: csv.field_size_limit()]
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _separator(table: Table, head: Sequence[str]) -> str:
    """The separator that leaves the least text which is not a value.

    `csv.Sniffer` counts characters instead, which decimal commas and title rows mislead.
    """
    lines = [line for line in head if line.strip(" \n\t,;|")]
    numeric = [line for line in lines if re.search(r"\d", line)]
    sample = [line[:20_000] for line in numeric[len(numeric) // 2 :][-20:]]

    def leftover(separator: str) -> tuple[bool, int]:
        rows = [cells_of(line, separator) for line in sample]
        parted = sum(len(cells) > 1 and any(map(is_value, cells)) for cells in rows)
        words = [
            "".join(cell.split())
            for cell in chain(*rows)
            if kind_of(cell) == "text" or (separator == "," and re.fullmatch(r"\d+ \d+", cell))
        ]
        return 2 * parted < len(rows), sum(map(len, words))

    scores = {separator: leftover(separator) for separator in SEPARATORS}
    if not scores["\t"][0] and scores[" "][1]:
        del scores[" "]  # the spaces lie within cells
    best = min(scores, key=scores.__getitem__)
    if not all(is_value(line) for line in sample):
        return best
    # Each line could be one value, such as 1,5. The header tells.
    above = [line for line in lines if not is_value(line)][-1:]
    if scores[best][0] or (best == "," and table.reading.decimal == "," and not above):
        return ";" if any("," in line for line in sample) else "\t"
    if best == "," and above and len(cells_of(above[0], best)) == 1:
        if table.reading.decimal != ",":
            table.note(f"{above[0].strip()!r} is read as one column with decimal commas.")
        return ";"
    return best


def _end(
    table: Table, data: bytes, begin: int, count: int, head: Head, separator: str
) -> tuple[int, int]:
    """The byte and the line at which the table ends, above blank rows, totals and remarks."""
    end, number, note = len(data), count + 1, None
    while start := data.rfind(b"\n", begin, end) + 1:
        line = data[start:end].decode()
        cells = cells_of(line, separator)
        if end == len(data) and any(cells):
            above = data[max(begin, start - SAMPLE_BYTES) : start].decode(errors="replace")
            rows = (cells_of(x, separator) for x in above.split("\n")[1:][-100:])
            is_cut = layout.is_cut_at_end(cells, [row for row in rows if any(row)])
            if is_cut and not head.is_footer(cells):
                table.note(f"the last line, {number}, is left out, as it is cut short.")
                cells = []
        if any(cells):
            if line.count('"') % 2 or not head.is_footer(cells):
                break
            label = next((cell for cell in cells if kind_of(cell) == "text"), None)
            if label is None:
                break
            note = f"{table.line_word} {number}: the table is taken to end at {label!r}."
        end, number = start - 1, number - 1
    table.notes += [f"{table.source}, {note}"] if note else []
    return end, number


def _split_evenly(data: bytes, begin: int, end: int, separator: str, rows: int) -> list[Text]:
    """The columns, if each line is a row and all are equally long. Otherwise there are none."""
    marks = [b"#", b"%", b"\n//", b' "']
    if separator == " " or not separator.isascii():
        return []
    if any(data.find(x[-1:], begin, end) >= 0 and data.find(x, begin, end) >= 0 for x in marks):
        return []
    line = data[begin : min(end, begin + limits.LINE)].split(b"\n", 1)[0].decode(errors="replace")
    names = [str(place) for place in range(len(cells_of(line, separator)))]
    types = dict.fromkeys(names, pa.string() if end < 2**31 else pa.large_string())
    with suppress(pa.ArrowInvalid):
        found = arrow_csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[begin:end]),
            arrow_csv.ReadOptions(column_names=names),
            arrow_csv.ParseOptions(delimiter=separator),
            arrow_csv.ConvertOptions(
                check_utf8=False, column_types=types, null_values=[""], strings_can_be_null=True
            ),
        )
        return list(found.columns) if len(found) == rows else []
    return []


def _split(
    table: Table, rows: Iterable[Row], separator: str, width: int, least: int
) -> tuple[list[Text], pd.Index]:
    """The columns and each row's line, among comments, messages and rows of other lengths."""
    kept = (
        (number, cells if len(cells) >= least else [])
        for number, cells in rows
        if len(cells) == width > 1 or _is_row(table, (number, cells), width, separator)
    )
    chunks = iter(lambda: list(islice(kept, CHUNK_ROWS)), [])
    numbers, cells = pa.chunked_array([pa.array(chunk, ROW) for chunk in chunks], ROW).flatten()
    padded = pc.list_slice(cells.combine_chunks(), 0, width, return_fixed_size_list=True)
    texts = (pc.utf8_trim_whitespace(pc.list_element(padded, place)) for place in range(width))
    return [pc.if_else(pc.equal(x, ""), None, x) for x in texts], pd.Index(numbers.to_numpy())


def _is_row(table: Table, row: Row, width: int, separator: str) -> bool:
    """Whether a line of another length is data. It is refused if its cells may have slipped."""
    where, cells = f"{table.source}, {table.line_word} {row[0]}", [x.strip() for x in row[1]]
    if len(cells) < 2 and not any(cells):
        return False
    if width > 1 and all(kind_of(cell) == "text" for cell in cells):
        table.notes.append(f"{where} is left out, as it holds words and no values.")
        return False
    if extent(cells) > width and table.line_word == "line":  # a worksheet's cells cannot slip
        raise InputError(
            f"{where}, column {extent(cells)}: the table has only {width} columns. Quote cells "
            f"that hold a {separator!r}, and name every column."
        )
    if len(cells) < width and separator == " ":
        raise InputError(
            f"{where}: there are {len(cells)} cells for {width} columns. Where spaces part the "
            "cells, write NA for a missing one, and quote names with spaces."
        )
    return True


def _without_headers(
    table: Table, head: Head, start: int, columns: list[Text], numbers: pd.Index
) -> tuple[list[Text], pd.Index]:
    """Leave out the header where it is repeated, as a logger does whenever it starts again."""
    place = min(head.valued[0], len(columns) - 1)
    above = ("".join(row[place:][:1]) for row in head.rows[:start])
    words = pa.array([cell for cell in above if kind_of(cell) == "text"], pa.large_string())
    if not (is_header := np.asarray(pc.is_in(columns[place], words))).any():
        return columns, numbers
    table.seams = list(numbers[is_header])
    return [column.filter(~is_header) for column in columns], numbers[~is_header]
