"""CSV, TSV and whitespace tables."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from boltzdyn.data.readers import limits
from boltzdyn.data.readers.layout import HEAD_ROWS, Row, tabulate
from boltzdyn.data.readers.options import Reading
from boltzdyn.data.readers.sheet import Sheet
from boltzdyn.data.readers.spellings import is_value, kind_of
from boltzdyn.errors import InputError

SEPARATORS = ("\t", ";", "|", ",", " ")  # the earlier wins a tie
SAMPLE_LINES, SAMPLE_CHARACTERS = 20, 20_000  # that choose the separator
HEAD_CHARACTERS = 2_000_000
COMMENT = re.compile(r"\s*(?:#+(?!N/?A\b|NV\b|[A-Z/0]+[!?])|%+|//)[ ]*")  # but not #N/A or #REF!
BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def read_text(path: Path, wanted: Sequence[str], reading: Reading) -> Sheet:
    limits.check_bytes(path, path.stat().st_size)
    with path.open(encoding=_encoding(path), errors="replace") as file:
        return _read_lines(path, _lines(path, file), wanted, reading)


def _read_lines(path: Path, lines: Iterator[str], wanted: Sequence[str], reading: Reading) -> Sheet:
    head, size = [], 0
    for line in islice(lines, HEAD_ROWS):
        head.append(line)
        if (size := size + len(line)) > HEAD_CHARACTERS:
            break
    sheet = Sheet(str(path), {}, line_word="line")
    if declared := re.fullmatch(r'"?sep=(.)"?\n', "".join(head[:1])):  # Excel's convention
        separator, head[0] = declared[1], "\n"
    else:
        separator = _separator(sheet, [line for line in head if not COMMENT.match(line)], reading)
    sheet.separator = separator
    comments = [
        (number, _cells(line[marker.end() :], separator))
        for number, line in enumerate(head, 1)
        if (marker := COMMENT.match(line))
    ]
    return tabulate(sheet, _rows(path, chain(head, lines), separator), wanted, comments)


def _encoding(path: Path) -> str:
    """The encoding. The same pass counts the lines, long before they could be parsed."""
    with path.open("rb") as file:
        start = file.read(200)
        marked = [name for mark, name in BYTE_ORDER_MARKS.items() if start.startswith(mark)]
        if not marked and start.count(0) > len(start) // 10:
            raise InputError(
                f"{path} is in no format that boltzdyn reads. If it is text, save it as UTF-8."
            )
        file.seek(0)
        encoding, decoder, lines = "utf-8-sig", codecs.getincrementaldecoder("utf-8")(), 0
        for block in iter(partial(file.read, 2**20), b""):
            lines += block.count(b"\n")
            limits.check(path, lines - HEAD_ROWS, limits.ROWS, "rows")
            try:
                decoder.decode(block)
            except UnicodeDecodeError:
                encoding = "cp1252"  # Latin-1 as Windows writes it
    return marked[0] if marked else encoding


def _lines(path: Path, file: TextIO) -> Iterator[str]:
    for line in iter(partial(file.readline, limits.LINE + 1), ""):
        if len(line) > limits.LINE:
            limits.check(path, len(line), limits.LINE, "characters in a line")
        yield line


def _prepared(line: str, separator: str) -> str:
    if line.lstrip().startswith(("#", "%", "//")) and COMMENT.match(line):
        return "\n"  # still a line, so that the count holds
    if line == '""\n':
        return "NA\n"  # how a missing value is written in a lone column
    return line.replace("\t", " ").strip() + "\n" if separator == " " else line


def _cells(line: str, separator: str) -> list[str]:
    line = _prepared(line, separator)[: csv.field_size_limit()]
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _rows(path: Path, lines: Iterable[str], separator: str) -> Iterator[Row]:
    prepared = (_prepared(line, separator) for line in lines)
    reader = csv.reader(prepared, delimiter=separator, skipinitialspace=True, strict=True)
    start = 1
    try:
        for cells in reader:
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{path}, line {start}: a quoted cell does not end where it should ({error})."
        ) from error


def _separator(sheet: Sheet, head: Sequence[str], reading: Reading) -> str:
    """The separator that leaves the least text which is not a value.

    `csv.Sniffer` counts characters instead, which decimal commas and title rows mislead.
    """
    lines = [line for line in head if line.strip(" \n\t,;|")]
    numeric = [line for line in lines if re.search(r"\d", line)]
    sample = [line[:SAMPLE_CHARACTERS] for line in numeric[len(numeric) // 2 :][-SAMPLE_LINES:]]

    def leftover(separator: str) -> tuple[bool, int]:
        rows = [_cells(line, separator) for line in sample]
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
    if scores[best][0] or (best == "," and reading.decimal == "," and not above):
        return ";"
    if best == "," and above and len(_cells(above[0], best)) == 1:
        if reading.decimal != ",":
            sheet.notes.append(
                f"{sheet.source} has one name, {above[0].strip()!r}, so it is read as one column "
                "with decimal commas."
            )
        return ";"
    return best
