"""Columns' names and units, and when two spellings mean the same."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence

_FULL_WIDTH = str.maketrans("（）［］，", "()[],")  # NFKC would also respell the unit
_REMARK = re.compile(r"\((?:column \d+|[^()]*:[^()]*)\)$")  # such as a logger's serial number
_UNIT_FORMS = (
    re.compile(r"\[(?![\d\s,]*\])([^\[\]]+)\](?!.*\[[^\d\]])"),  # the last that is no index
    re.compile(r"(?<![/*·])\((?![\d\s,]*\))((?:[^()]|\([^()]*\))+)\)$"),
    re.compile(r",(?![\d\s]*$)((?:[^,()\[\]]|\([^()]*\))+)$"),
)

_PREFIXES = {"nano": "n", "micro": "u", "milli": "m", "centi": "c", "kilo": "k", "mega": "M"}
_SPELLINGS = {
    "s": "sec second",
    "min": "min minute",
    "h": "hr hour",
    "d": "day",
    "m": "meter metre",
    "ft": "foot feet",
    "in": "inch inches",
    "l": "liter litre",
    "g": "gram",
    "v": "volt",
    "a": "amp ampere",
    "w": "watt",
    "j": "joule",
    "n": "newton",
    "pa": "pascal",
    "hz": "hertz",
    "ω": "ohm",
    "c": "degc oc celsius",
    "f": "degf of fahrenheit",
    "k": "degk kelvin",
    "°": "deg degree",
    "rad": "rad radian",
    "%": "percent pct",
}
_SYMBOLS = {word: symbol for symbol, words in _SPELLINGS.items() for word in words.split()}
_SPELLED = re.compile(rf"({'|'.join(_PREFIXES)}|[numk]|)({'|'.join(_SYMBOLS)})s?")
_OTHER_SYMBOLS = (
    "bar|psi|atm|torr|hg|rpm|rev|wh|ah|va|var|nm|db|mol|pp[mb]|lbf?|gal|gpm|mph|t|lx|yr|rh"
)
_KNOWN = re.compile(rf"[pnumchkM]?({'|'.join(_SPELLINGS)}|mm?hg|{_OTHER_SYMBOLS})")
_MEGA = re.compile(r"M(?i:[vawjnglsω]|pa|hz|wh|var?|ohms?)")

TIME_UNIT = r"[mnuμ]?s|m?secs?|(?:milli|micro|nano)?seconds?|min|minutes?|h|hours?|days?"
_TIME_NAME = re.compile(
    r"(?:date[-_ ]?time|time[-_ ]?stamp|elapsed(?:[-_ ]time)?|time|t|date|zeit|uhrzeit|datum"
    rf"|heure|tiempo|fecha|hora)(?:[_ /]*(?:{TIME_UNIT}|utc))?"
)


def fold(name: str) -> str:
    """A name whatever its case, spacing and Unicode form, or an apostrophe that guards it."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removeprefix("'")


def without_unit(name: str) -> str:
    """`Level [m]`, `level (m)` and `Level, m` all give `level`."""
    return re.split(r"(?<=.)[\[(,]", fold(name), maxsplit=1)[0].strip()


def _parts(heading: str) -> tuple[str, str | None]:
    """A heading's unit, after all the rest: `x[0]` must stay apart from `x[1]`."""
    heading = heading.translate(_FULL_WIDTH).strip()
    plain = _REMARK.sub("", heading).rstrip()
    for form in _UNIT_FORMS:
        # Round brackets and commas also set off remarks, such as `(tank A)`.
        if (found := form.search(plain, 1)) and (form is _UNIT_FORMS[0] or _is_unit(found[1])):
            return f"{heading[: found.start()]} {heading[found.end() :]}", found[1].strip()
    return heading, None


def unit_of(heading: str) -> str | None:
    """`level [m]`, `level (m)` and `Level, m` all give `m`. An index, as in `x[0]`, is no unit."""
    return _parts(heading)[1]


def is_time_name(name: str) -> bool:
    """A capital T is as often a temperature, and so is Ts in any case."""
    is_doubtful = without_unit(name) == "ts" or re.match(r"T(?![a-zA-Z])", name)
    return bool(_TIME_NAME.fullmatch(without_unit(name))) and not is_doubtful


def unit_of_time(heading: str) -> str | None:
    """`time [ms]`, `time_ms` and `millis` all give `ms`."""
    ending = re.search(rf"(?:^|[_ /])({TIME_UNIT})$", fold(heading))
    own = {"millis": "ms", "micros": "µs"}.get(without_unit(heading), ending and ending[1])
    return unit_of(heading) or own or None


def _symbol(word: re.Match[str]) -> str:
    """In lower case, which people do not keep to, but for the M that tells mega from milli."""
    plain = word[0].casefold().replace("μ", "u")
    if spelled := _SPELLED.fullmatch(plain):
        plain = _PREFIXES.get(spelled[1], spelled[1]) + _SYMBOLS[spelled[2]]
    return f"M{plain[1:]}" if _MEGA.fullmatch(word[0]) else plain


def _standard(unit: str) -> str:
    """One spelling for all those of a unit."""
    unit = unicodedata.normalize("NFKC", re.sub("[º˚]", "°", unit)).replace("−", "-")
    symbols = re.sub(r"[\s^*·⋅]", "", re.sub(r"[^\W\d_]+", _symbol, unit))
    return re.sub("°(?=[cfk])", "", symbols)


def _is_unit(text: str) -> bool:
    """Whether each of its words is a usual unit."""
    words = re.finditer(r"[^\W\d_]+", unicodedata.normalize("NFKC", re.sub("[º˚]", "°", text)))
    return all(_KNOWN.fullmatch(_symbol(word)) for word in words)


def same_unit(one: str | None, other: str | None) -> bool:
    """Whether both spell the same unit, or either is unknown."""
    return not one or not other or _standard(one) == _standard(other)


def _name(heading: str) -> str:
    return fold(_parts(heading)[0])


def _name_and_unit(heading: str) -> tuple[str, str]:
    return _name(heading), _standard(unit_of(heading) or "")


def locate(wanted: Sequence[str], given: Sequence[str]) -> list[int | None]:
    """Each wanted name's place in `given`, or None. No place is used twice.

    Names match exactly, or else in any case and spacing, or else without their units. A match
    that is not exact must be the only one. It says nothing about the units: see `same_unit`.
    """
    places: list[int | None] = [None] * len(wanted)
    keys: list[Callable[[str], Hashable]] = [str, fold, _name_and_unit, _name]
    for key in keys:
        groups: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for index, name in enumerate(wanted):
            if places[index] is None:
                groups[key(name)][0].append(index)
        for place in sorted(set(range(len(given))).difference(places)):
            groups[key(given[place])][1].append(place)
        for indices, free in groups.values():
            if key is str or len(indices) == len(free) == 1:
                for index, place in zip(indices, free, strict=False):
                    places[index] = place
    return places
