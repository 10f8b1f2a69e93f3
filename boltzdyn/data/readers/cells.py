"""Columns of text as numbers, dates or times of day. A sample says which, and Arrow converts."""

import re
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from boltzdyn.data.columns import is_time_name
from boltzdyn.data.readers import dates, spellings
from boltzdyn.data.readers.options import option
from boltzdyn.data.readers.spellings import NUMBER, kind_of, plain
from boltzdyn.data.readers.table import Column, Table, Text, matches
from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array

SAMPLE = 100  # cells that tell what a column holds
OTHER = {".": ",", ",": "."}
EITHER_WAY = r"^[-+]?[1-9]\d{0,2}[%s]\d{3}$"  # 1.234 is one and a bit, or over a thousand
COMPACT = f"{spellings.COMPACT_DATE}|{spellings.COMPACT_STAMP}"


def fill(table: Table, columns: dict[str, Column], separator: str = "") -> Table:
    """Add columns to a table. One that cannot be converted is a fault only if it is asked for."""
    texts = {name: text for name, text in columns.items() if not hasattr(text, "dtype")}
    table.written |= texts
    reading = table.reading
    missing = pa.array([*spellings.MISSING, *markers(reading.missing)[1]])
    samples = {name: _sample(text, missing) for name, text in texts.items()}
    times = [found for name in reading.time for found in matches(name, texts)]
    kinds = {name: _kind(name, sample, times) for name, sample in samples.items()}
    dated = [name for name in texts if kinds[name] == "date"]
    for name in sorted(dated, key=lambda name: not plain(name).startswith(("dat", "fecha")))[1:]:
        if all(re.match(spellings.CLOCK, cell) for cell in samples[name]):
            kinds[name] = "clock"  # beside a date, 18.30.00 is the time of day
    numeric = [name for name in texts if kinds[name] == "number"]
    marks = {name: _marks_shown(pa.array(samples[name])) for name in numeric}
    in_file = sum(marks.values(), Counter())

    def converted(name: str) -> Column:
        text, kind = texts[name], kinds[name]
        try:
            if kind == "number":
                hints = set(in_file - marks[name]) or ({".", ","} if separator == ";" else set())
                if (found := _as_they_are(text, marks[name], hints | {reading.decimal})) is None:
                    found = _numbers(table, name, _cleaned(text, missing), hints)
                return found
            if kind == "date":
                if (found := dates.iso_dates(text)) is None:
                    found = dates.other_dates(table, name, _cleaned(text, missing))
                return found
            if kind == "clock":
                return dates.clock_times(table, name, _cleaned(text, missing))
        except InputError as error:
            table.faults[name] = str(error)
        if kind == "empty":
            return np.full(len(text), np.nan)
        return pd.array(pc.if_else(_cleaned(text, missing).is_null(), None, text), "str")

    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        table.add(columns | dict(zip(texts, pool.map(converted, texts), strict=True)))
    table.kinds |= kinds
    return table


def markers(missing: Iterable[str]) -> tuple[list[float], list[str]]:
    """The numbers and the words that stand for missing values. `-200,-999` is two."""
    numbers, words = [], []
    for given in map(plain, missing):
        for marker in [given] if kind_of(given) == "number" else given.split(","):
            try:
                numbers.append(float(marker.replace(",", ".")))
            except ValueError:
                words.append(marker.strip())
    return numbers, words


def _cleaned(text: Text, missing: Text) -> Text:
    """In plain lower case, with null for what is missing."""
    if not pc.all(pc.string_is_ascii(text)).as_py():
        text = pc.utf8_lower(pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "−", "-"))
    text = pc.ascii_lower(pc.ascii_trim_whitespace(text))
    return pc.if_else(pc.is_in(text, missing), None, text)


def _sample(text: Text, missing: Text) -> list[str]:
    def spread(text: Text) -> Text:
        rows = np.linspace(0, len(text) - 1, min(len(text), SAMPLE), dtype=int)
        return pa.array([text[row].as_py() for row in rows], pa.string())

    cells = _cleaned(spread(text), missing).drop_null()
    if len(cells) < SAMPLE // 5:
        cells = spread(_cleaned(text, missing).drop_null())
    return list(cells.to_pylist())


def _kind(name: str, sample: list[str], times: list[str]) -> str:
    """What most cells are. 20240131 is a date, and 18.30 a time of day, only in a time's column."""
    if sample and (name in times or is_time_name(name)):
        if all(re.match(COMPACT, cell) for cell in sample):
            return "date"
        if name in times[1:] and all(re.match(spellings.CLOCK, cell) for cell in sample):
            return "clock"
    kinds = Counter(map(kind_of, sample))
    kinds["number"] *= 2  # or numbers in an unknown spelling would make their column text
    kinds = +kinds
    return max(kinds, key=kinds.__getitem__, default="empty")


def _fits(text: Text, pattern: str) -> Text:
    return pc.match_substring_regex(text, pattern)


def _count(mask: Text) -> int:
    return int(pc.sum(mask).as_py() or 0)


def _marks_shown(text: Text) -> Counter[str]:
    """For each decimal mark, how many cells are numbers only if it is the one."""
    point, comma = _fits(text, NUMBER["."]), _fits(text, NUMBER[","])
    return +Counter({".": _count(pc.and_not(point, comma)), ",": _count(pc.and_not(comma, point))})


def _floats(text: Text) -> Array:
    return np.asarray(text.cast(pa.float64()).to_numpy(zero_copy_only=False))


def _as_they_are(text: Text, shown: Counter[str], hints: set[Any]) -> Array | None:
    """The numbers, if all are written as a program writes them and no point can part thousands."""
    if set(shown) != {"."}:
        points = _count(pc.match_substring(text, "."))
        if shown or (points and ("," in hints or points < len(text) - text.null_count)):
            return None
    with suppress(pa.ArrowInvalid):
        return _floats(text)
    return None


def _numbers(table: Table, name: str, text: Text, hints: set[str]) -> Array:
    mark = _mark(table, name, text, hints)
    if mark == ".":
        with suppress(pa.ArrowInvalid):
            return _floats(text)
    for words, digit in ((spellings.TRUE, "1"), (spellings.FALSE, "0")):
        text = pc.if_else(pc.is_in(text, pa.array(words)), digit, text)
    if (row := pc.index(_fits(text, f"{NUMBER[mark]}|{spellings.INFINITE}"), False).as_py()) >= 0:
        cell = table.cell(row, name)
        why = f" with the column's decimal mark {mark!r}" if kind_of(cell) == "number" else ""
        advice = f"Mend it, or if it stands for a missing value, name it with {option('missing')}"
        raise table.error(f"{cell!r} is not a number{why}. {advice}.", row, name)
    text = pc.replace_substring_regex(text, f"[{OTHER[mark]} '’]", "")
    return _floats(pc.replace_substring(pc.replace_substring(text, mark, "."), "d", "e"))


def _mark(table: Table, name: str, text: Text, hints: set[str]) -> str:
    """The decimal mark: as the column shows it, or else the user, or else the other columns."""
    given = table.reading.decimal
    marked = text.filter(pc.or_(pc.match_substring(text, "."), pc.match_substring(text, ",")))
    for cells in (marked[:SAMPLE], marked):
        for mark, count in _marks_shown(cells).most_common(1):
            # One mistyped 1,5 must not turn a column of 1.234 into thousands.
            if count >= _count(_fits(cells, EITHER_WAY % OTHER[mark])) or mark == given:
                return mark
    row = pc.index(_fits(text, EITHER_WAY % ".,"), True).as_py()
    if given or row < 0:
        return given or "."
    if len(hints) == 1:
        return min(hints)
    cell = table.cell(row, name)
    if "." in cell and not hints and not _passes_a_thousand(text):
        return "."
    meanings = f"{cell.replace(',', '.')} or {re.sub('[.,]', '', cell)}"
    advice = f"Give the decimal mark, with {option('decimal', '.')} or {option('decimal', ',')}"
    raise table.error(f"{cell!r} could be {meanings}. {advice}.", row, name)


def _passes_a_thousand(text: Text) -> bool:
    """Whether whole numbers run on more smoothly if points part thousands, as in 999 and 1.000."""
    text = text.filter(_fits(text, r"^[-+]?[1-9]\d{0,2}(?:\.\d{3})?$"))
    has_point = np.asarray(pc.match_substring(text, "."))
    sizes = np.log10(abs(_floats(text)))
    roughness = [abs(np.diff(sizes + digits * has_point)).sum() for digits in (0, 3)]
    return bool(roughness[1] < roughness[0] - 0.1)
