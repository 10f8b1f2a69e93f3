"""What a sheet's columns hold, and their values as numbers."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from boltzdyn.data.readers import spellings
from boltzdyn.data.readers.options import Reading, option
from boltzdyn.data.readers.sheet import Sheet, Text
from boltzdyn.data.readers.spellings import NUMBER, Kind, kind_of
from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array

SAMPLE = 200  # cells that tell what a column holds
OTHER = {".": ",", ",": "."}
EITHER_WAY = r"^[-+]?[1-9]\d{0,2}[%s]\d{3}$"  # 1.234 is one and a bit, or over a thousand


def fits(text: Text, pattern: str) -> Text:
    return pc.match_substring_regex(text, pattern)


def first_where(mask: Text) -> int | None:
    row = int(pc.index(mask, True).as_py())
    return None if row < 0 else row


def _count(mask: Text) -> int:
    return int(pc.sum(mask).as_py() or 0)


def _marks_shown(text: Text) -> Counter[str]:
    """For each decimal mark, how many cells are numbers only if it is the one."""
    point, comma = fits(text, NUMBER["."]), fits(text, NUMBER[","])
    return +Counter({".": _count(pc.and_not(point, comma)), ",": _count(pc.and_not(comma, point))})


def _markers(missing: Iterable[str]) -> tuple[list[float], list[str]]:
    """The numbers and the words that stand for missing values. `-200,-999` is two."""
    numbers, words = [], []
    for given in missing:
        given = given.lower().replace("−", "-")
        for marker in [given] if kind_of(given) == "number" else given.split(","):
            try:
                numbers.append(float(marker.replace(",", ".")))
            except ValueError:
                words.append(marker.strip())
    return numbers, words


class Values:
    """A sheet as the user's options have it read."""

    def __init__(self, sheet: Sheet, reading: Reading) -> None:
        self.sheet, self.reading = sheet, reading
        self._sentinels, words = _markers(reading.missing)
        self._missing = pa.array([*spellings.MISSING, *words], pa.large_string())
        self._kinds: dict[str, Kind] = {}
        self._samples: dict[str, list[str]] = {}

    def text(self, name: str) -> Text:
        """A column of text in plain lower case, with null for what is missing."""
        text = self.sheet.columns[name]
        if not pc.all(pc.string_is_ascii(text)).as_py():
            text = pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "−", "-")
        text = pc.utf8_lower(text)
        return pc.if_else(pc.is_in(text, self._missing), None, text)

    def sample(self, name: str) -> list[str]:
        """Cells that are not missing, from all along a column of text."""
        if name not in self._samples:
            text = self.text(name).drop_null()
            rows = np.linspace(0, len(text) - 1, min(len(text), SAMPLE), dtype=int)
            self._samples[name] = text.take(rows).to_pylist()
        return self._samples[name]

    def is_text(self, name: str) -> bool:
        return not isinstance(self.sheet.columns[name], np.ndarray)

    def kind(self, name: str) -> Kind | Literal["image"]:
        """What most of a column's cells are."""
        if not self.is_text(name):
            column = self.sheet.columns[name]
            return "image" if column.ndim > 1 else "empty" if np.isnan(column).all() else "number"
        if name not in self._kinds:
            kinds = Counter(map(kind_of, self.sample(name)))
            self._kinds[name] = max(kinds, key=kinds.__getitem__, default="empty")
        return self._kinds[name]

    def numbers(self, name: str) -> Array:
        """A column with NaN for what is missing. Images stay in single precision."""
        values = self.raw(name)
        is_missing = np.zeros(values.shape, bool)
        with np.errstate(over="ignore"):
            for sentinel in self._sentinels:
                is_missing |= values == sentinel  # in the precision of the file
        values = values.astype(float if values.ndim == 1 else np.float32, copy=False)
        if is_missing.any():
            values = np.where(is_missing, np.nan, values)
        if (infinite := np.isinf(values)).any():
            row = int(np.argwhere(infinite)[0, 0])
            raise InputError(
                f"{self.sheet.where(row, name)}: the value is infinite. If it is missing, say so "
                f"with {option('missing', str(values[infinite][0]))}."
            )
        return values

    def raw(self, name: str) -> Array:
        """A column's numbers, with the sentinels still among them."""
        if not self.is_text(name):
            return np.asarray(self.sheet.columns[name])
        text = self.text(name)
        mark = self._mark(name, text)
        if mark == ".":
            try:
                return _floats(text)
            except pa.ArrowInvalid:
                pass  # the slow way knows more spellings, and finds the cell
        for words, digit in ((spellings.TRUE, "1"), (spellings.FALSE, "0")):
            text = pc.if_else(pc.is_in(text, pa.array(words)), digit, text)
        row = first_where(pc.invert(fits(text, rf"{NUMBER[mark]}|^[-+]?inf(inity)?$")))
        if row is not None:
            cell = self.sheet.cell(row, name)
            why = f" with the column's decimal mark {mark!r}" if kind_of(cell) == "number" else ""
            raise InputError(
                f"{self.sheet.where(row, name)}: {cell!r} is not a number{why}. Mend it, or if it "
                f"stands for a missing value, name it with {option('missing')}."
            )
        for old, new in (
            (OTHER[mark], ""),
            (" ", ""),
            ("'", ""),
            ("’", ""),
            (mark, "."),
            ("d", "e"),
        ):
            text = pc.replace_substring(text, old, new)
        return _floats(text)

    @cached_property
    def _marks_by_column(self) -> dict[str, Counter[str]]:
        return {
            name: _marks_shown(pa.array(self.sample(name), pa.string()))
            for name in self.sheet.columns
            if self.is_text(name) and self.kind(name) == "number"
        }

    @cached_property
    def _marks(self) -> Counter[str]:
        return sum(self._marks_by_column.values(), Counter())

    def _mark(self, name: str, text: Text) -> str:
        """The decimal mark: as the column shows it, or else the user, or else the other columns."""
        marked = text.filter(pc.or_(pc.match_substring(text, "."), pc.match_substring(text, ",")))
        for cells in (marked[:SAMPLE], marked):
            for mark, count in _marks_shown(cells).most_common(1):
                # One mistyped 1,5 must not turn a column of 1.234 into thousands.
                if count >= _count(fits(cells, EITHER_WAY % OTHER[mark])):
                    return mark
        row = first_where(fits(text, EITHER_WAY % ".,"))
        if row is None or self.reading.decimal:
            return self.reading.decimal or "."
        elsewhere = self._marks - self._marks_by_column.get(name, Counter())
        if len(elsewhere) == 1:
            return next(iter(elsewhere))
        cell = self.sheet.cell(row, name)
        if "." in cell and not elsewhere and self.sheet.separator != ";":
            return "."  # nothing in the file hints at decimal commas
        raise InputError(
            f"{self.sheet.where(row, name)}: {cell!r} could be {cell.replace(',', '.')} or "
            f"{cell.replace(',', '').replace('.', '')}. Give the decimal mark, with "
            f"{option('decimal', '.')} or {option('decimal', ',')}."
        )


def _floats(text: Text) -> Array:
    return np.asarray(text.cast(pa.float64()).to_numpy(zero_copy_only=False))
