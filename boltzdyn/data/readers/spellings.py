"""How numbers, dates and missing values are written. The patterns suit both `re` and Arrow."""

import re
import unicodedata

MISSING = frozenset({
    "", "-", "--", "---", "–", "—", ".", "?", "na", "n/a", "n.a.", "<na>", "nan", "-nan", "nat",
    "nil", "none", "null", "\\n", "missing", "1.#ind", "-1.#ind", "1.#qnan", "nan(ind)",
    "-nan(ind)", "#n/a", "#na", "#nv", "#div/0!", "#name?", "#null!", "#num!", "#ref!", "#value!",
    "bad input", "i/o timeout", "no data", "comm fail", "scan off", "calc failed", "ovf",
    *("#" * width for width in range(2, 256)),  # a spreadsheet's cell that is too narrow
})  # fmt: skip
TRUE, FALSE = ("true", "yes", "on"), ("false", "no", "off")


def _number(mark: str, group: str) -> str:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group}'’ ]\d{{3}})+)"
    return rf"^[-+]?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[ed][-+]?\d+)?$"


# All patterns are for text in lower case.
NUMBER = {".": _number(".", ","), ",": _number(",", ".")}
INFINITE = r"^[-+]?inf(?:inity)?$"

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]* )?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}"
    rf"|\d{{1,4}}[-/. ]*{_MONTH}[-/., ]*\d{{1,4}}"
    rf"|{_MONTH}[-/. ]+\d{{1,2}}[-/, ]+\d{{2,4}}"
    r"|\d{4}-\d\d"
)
_CLOCK = (
    r"(?:(?P<days>\d{1,4}) days?,? )?"
    r"(?P<hour>\d{1,6})[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d(?:[.,:]\d+)?))? ?"
    r"(?P<half>[ap]m)? ?(?:z|utc|[a-z]{2,3}t)?(?:(?P<zone>[-+]\d\d):?(?P<zone_minute>\d\d)?)?"
)
DATE = rf"^{_WEEKDAY}(?P<date>{_DATE})(?:[-t_, ]+{_CLOCK})?$"
CLOCK = rf"^{_CLOCK}$"
STOPWATCH = r"^(\d+:\d\d[.,]\d+)$"  # minutes and seconds
COMPACT_DATE = r"^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)$"
COMPACT_STAMP = r"^((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)[t_ ]?([0-2]\d)([0-5]\d)([0-5]\d)(z?)$"

_NUMBER = re.compile("|".join([*NUMBER.values(), INFINITE]), re.ASCII)


def plain(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).strip().lower().replace("−", "-")


def kind_of(cell: str) -> str:
    """One of empty, number, date, clock and text."""
    if _NUMBER.fullmatch(cell):  # as most are
        return "number"
    if (cell := plain(cell)) in MISSING:
        return "empty"
    if _NUMBER.match(cell) or cell in TRUE or cell in FALSE:
        return "number"
    if re.match(DATE, cell) or re.match(COMPACT_STAMP, cell):
        return "date"
    return "clock" if re.match(CLOCK, cell) or re.match(STOPWATCH, cell) else "text"


def is_value(cell: str) -> bool:
    return kind_of(cell) not in ("empty", "text")
