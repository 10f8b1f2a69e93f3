"""Finding a column by the name that a person types."""

from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from boltzdyn.data.columns import fold, locate, same_unit, unit_of, without_unit
from boltzdyn.data.readers.sheet import Sheet
from boltzdyn.errors import InputError

LISTED = 20  # names in a message
CONVERT = "Convert the values, or if the units are the same, spell them alike."


def begun_by(name: str, known: Iterable[str]) -> list[str]:
    """The known names that are `name`, or else are so in another case, or else add a unit to it."""
    known, folded = list(known), fold(name)
    if name in known:
        return [name]
    return [other for other in known if fold(other) == folded] or [
        other for other in known if without_unit(other) == folded
    ]


def matches(name: str, known: Iterable[str]) -> list[str]:
    """The known columns that `name` may mean. Its unit may be left out there, or be another."""
    known = list(known)
    return begun_by(name, known) or [
        known[place] for place in locate([name], known) if place is not None
    ]


def find(sheet: Sheet, name: str) -> list[str]:
    """The column of this name, or all columns of the matrix of this name."""
    if name in sheet.columns:
        return [name]
    known = [*sheet.matrices, *sheet.columns]
    found = matches(name, [*known, *sheet.left_out])
    if len(found) > 1:
        raise InputError(f"{sheet.source}: {name!r} could be any of {listed(found)}. Say which.")
    if not found:
        nearest = get_close_matches(name, known, n=1)
        hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
        raise InputError(f"{sheet.source} has no column {name!r}.{hint} It has {listed(known)}.")
    if found[0] in sheet.left_out:
        raise InputError(f"{sheet.source}: {sheet.left_out[found[0]]}")
    return sheet.matrices.get(found[0], found)


def require_unit(sheet: Sheet, name: str, column: str) -> None:
    """Refuse a column that is in another unit than the name by which it is asked for."""
    asked, unit = unit_of(name), sheet.unit(column)
    # Above a row of units, what a heading has in brackets is part of its name.
    if not same_unit(asked, unit) and not same_unit(asked, unit_of(column) or unit):
        raise InputError(
            f"{sheet.source}: {name!r} is asked for in {asked}, but the column {column!r} is in "
            f"{unit}. {CONVERT}"
        )


def find_one(sheet: Sheet, name: str) -> str:
    found = find(sheet, name)
    if len(found) > 1:
        raise InputError(f"{sheet.source}: {name!r} has the columns {listed(found)}. Name one.")
    require_unit(sheet, name, found[0])
    return found[0]


def distinct(header: Sequence[str]) -> list[str]:
    """A name for each column. One that has none is called by its position, from 1."""
    names = [" ".join(name.split()) or str(place) for place, name in enumerate(header, 1)]
    counts = Counter(names)
    return [
        name if counts[name] == 1 else f"{name} (column {place})"
        for place, name in enumerate(names, 1)
    ]


def numbered(name: str, count: int) -> list[str]:
    return [f"{name}_{place}" for place in range(1, count + 1)]


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - LISTED:,} more" if len(names) > LISTED else ""
    return ", ".join(map(repr, names[:LISTED])) + more
