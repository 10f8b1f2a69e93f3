"""Holds the manual's measured numbers to the published files. CONTRIBUTING.md shows the marks."""

import re
import shlex
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache

import pandas as pd

from docs.builder.pages import FENCE, ROOT

MARK = re.compile(r"<!-- published\s(.*?)-->", re.DOTALL)
NUMBER = re.compile(r"(?<![\w.])−?\d+(?:,\d{3})*(?:\.\d+)?(?![\w-])")
UNMEASURED = re.compile(r"`[^`]*`|\]\([^)]*\)|\$[^$]*\$|Python \d\.\d+|Eq\. \d+|\d+ % intervals")


def disagreements(text: str, complete: bool = False) -> Iterator[str]:
    """A mark lists, in order, the values in the paragraph or table above it.

    Under a mark, and everywhere if the page is `complete`, no decimal number may go unlisted.
    """
    blocks = re.split(r"\n\n+|\n(?=- )", re.sub(r"\s+(?=<!-- published)", " ", FENCE.sub("", text)))
    for block in blocks:
        if (mark := MARK.search(block)) or complete:
            shown = NUMBER.findall(UNMEASURED.sub("", MARK.sub("", block)))
            yield from _compare(shown, _values(mark[1]) if mark else iter(()))


def _compare(shown: list[str], published: Iterator[tuple[str, float, float]]) -> Iterator[str]:
    unlisted = []
    for source, value, rounding in published:
        at = next((i for i, own in enumerate(shown) if _agrees(own, value, rounding)), None)
        if at is None:
            yield f"{source} is {value:.5g}, which is not among the next numbers: {shown[:8]}"
            return
        unlisted, shown = unlisted + shown[:at], shown[at + 1 :]
    yield from (f"No mark lists {own}." for own in unlisted + shown if "." in own)


def _agrees(shown: str, value: float, rounding: float) -> bool:
    number = float(shown.replace("−", "-").replace(",", ""))
    is_near = abs(number - value) <= _half_unit(shown) + rounding + 1e-12
    return is_near and ("." in shown or abs(number - value) <= 0.05 * abs(value))  # 1 is not 0.6


def _half_unit(number: str) -> float:
    digits, _, exponent = number.lower().partition("e")
    return 0.5 * 10.0 ** (int(exponent or 0) - len(digits.partition(".")[2]))


def _values(mark: str) -> Iterator[tuple[str, float, float]]:
    """Each value's source, the value, and how far the file's own rounding may have moved it."""
    file, shared = "", []
    for line in filter(str.strip, mark.splitlines()):
        selection, _, columns = line.partition(":")
        conditions = shlex.split(selection)
        if conditions and conditions[0].endswith(".csv"):
            file, shared, conditions = conditions[0], conditions[1:], []
        for column in filter(None, map(str.strip, columns.split(";"))):
            name, _, factor = column.partition("*")
            value, rounding = _cell(file, [*shared, *conditions], name)
            source = f"{file} {' '.join([*shared, *conditions])}: {column}"
            yield source, value * float(factor or 1), rounding * float(factor or 1)


def _cell(file: str, conditions: list[str], name: str) -> tuple[float, float]:
    rows = _table(file)
    for key, _, pattern in (condition.partition("=") for condition in conditions):
        rows = rows[[fnmatchcase(own, pattern) for own in rows[key]]]
    if "metric" not in rows:
        if len(rows) != 1:
            raise LookupError(f"{file} has {len(rows)} rows with {conditions}, not one.")
        return float(rows[name].item()), _half_unit(rows[name].item())
    rows = rows[rows["metric"] == name.removeprefix("±")]
    if rows.empty or not rows["seed"].is_unique:
        raise LookupError(f"In {file}, {conditions} is not one {name} for each seed.")
    values = rows["value"].astype(float)
    return values.std() if name.startswith("±") else values.mean(), 0.0


@cache
def _table(file: str) -> pd.DataFrame:
    return pd.read_csv(ROOT / "results/published" / file, dtype=str, keep_default_na=False)
