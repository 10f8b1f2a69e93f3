"""Which runs share a point, a line or a panel. Planning asks too, so it is plain Python.

A point maps each column of metrics.csv that tells runs apart to its value, or to None. It also has
`chosen`, and the `split`, `method` and `horizon` of a score.
"""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from boltzdyn.figures.names import CHOSEN

Point = Mapping[str, Any]
Key = tuple[Any, ...]

SCORING = "split", "method", "horizon"
NAMED = "dataset", "model", "rule", "variant", "split", "method"  # their values explain themselves
NOT_OPTIONS = *NAMED, "chosen", "seed", "horizon", "run", "value", "failure"
WHOLE, DECIMAL = re.compile(r"-?\d+"), re.compile(r"-?\d+\.?\d*(e[-+]?\d+)?")


def comparable(column: str, value: Any) -> Any:
    """A number, a text or None, which is the same for a study's value and for its stored form."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if column in NAMED:
        return str(value) or None
    text = "-".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    if WHOLE.fullmatch(text):
        return int(text)
    if DECIMAL.fullmatch(text):
        return float(text)
    return text.lower() if text in ("True", "False") else text or "empty"


def point_of(labels: Mapping[str, Any], columns: Iterable[str]) -> dict[str, Any]:
    chosen = str(labels["variant"]).endswith(CHOSEN)
    point = {column: comparable(column, labels.get(column)) for column in (*columns, *SCORING)}
    return point | {"chosen": comparable("chosen", chosen)}


def as_list(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def columns_in(given: str | Sequence[str] | None) -> list[str]:
    return [] if given is None else as_list(given)


def passes(point: Point, where: Mapping[str, Any]) -> bool:
    return all(
        point[column] in [comparable(column, value) for value in as_list(allowed)]
        for column, allowed in where.items()
    )


def is_number(value: Any) -> bool:
    return isinstance(value, int | float)


def values_of(points: Iterable[Point], column: str) -> list[Any]:
    """Numbers in rising order, and then texts in the study's."""
    found = dict.fromkeys(point[column] for point in points if point[column] is not None)
    return [*sorted(filter(is_number, found)), *(value for value in found if not is_number(value))]


def grouped(points: Iterable[Point], columns: Sequence[str]) -> dict[Key, list[Point]]:
    """In the order of each column's values, with None last."""
    listed, groups = list(points), dict[Key, list[Point]]()
    for point in listed:
        groups.setdefault(tuple(point[column] for column in columns), []).append(point)
    ranks = [{v: i for i, v in enumerate([*values_of(listed, c), None])} for c in columns]
    keys = sorted(groups, key=lambda key: [own[v] for own, v in zip(ranks, key, strict=True)])
    return {key: groups[key] for key in keys}


def others_that_vary(points: Sequence[Point], taken: Sequence[str]) -> list[str]:
    """The further columns that keep all settings apart, so that only seeds are averaged.

    An option that differs only between models, as their defaults do, adds nothing to their names.
    """

    def varies(column: str, within: Sequence[str] = ()) -> bool:
        seen: dict[Key, Any] = {}
        return column not in taken and any(
            seen.setdefault(tuple(point[c] for c in within), point[column]) != point[column]
            for point in points
        )

    if not points:
        return []
    apart = ["dataset"] * ("dataset" not in taken) + ["model"]
    found = [column for column in ("dataset", "model") if varies(column)]
    found += ["rule"] * varies("rule", apart)
    apart += ["rule"] + ["variant"] * ("variant" in taken)
    options = [c for c in points[0] if c not in NOT_OPTIONS and not _follows_history(points, c)]
    found += [column for column in options if varies(column, apart)]
    found += [column for column in ("chosen", "split", "method") if varies(column)]
    found += ["horizon"] * varies("horizon", apart)
    # Results from before metrics.csv had a column for each option hold them in the variant alone.
    if "run" in points[0] and varies("run", [*taken, *found, *apart, "seed"]):
        found.append("variant")
    return found


def _follows_history(points: Sequence[Point], column: str) -> bool:
    """On the pendulum, `input_history` is by default the history."""
    return column == "input_history" and all(p[column] in (None, p["history"]) for p in points)


def panels_and_lines(
    points: Sequence[Point], axes: Sequence[str], by: Sequence[str]
) -> tuple[list[str], list[str]]:
    """The columns for each. Without `by`, only data sets get panels, as their units differ."""
    others = others_that_vary(points, [*axes, *by])
    if by:
        return others, list(by)
    return [c for c in others if c == "dataset"], [c for c in others if c != "dataset"]


def shown(value: Any) -> str:
    if value is None:
        return "none"
    if not isinstance(value, float):
        return str(value)
    return f"{value:g}" if float(f"{value:g}") == value else str(value).removesuffix(".0")


def described(columns: Sequence[str], key: Key, names: Mapping[str, str]) -> str:
    """Such as "crbm, hidden = 8"."""
    words = []
    for column, value in zip(columns, key, strict=True):
        if column == "chosen":
            words += ["chosen"] * (value == "true")
        elif value is not None:
            name = "" if column in NAMED else f"{parameter_name(column, names)} = "
            words.append(name + shown(value))
    return ", ".join(words)


def axis_name(column: str, names: Mapping[str, str]) -> str:
    """With its unit, if it has one and the study does not name it."""
    counts_steps = column in (
        "history",
        "input_history",
        "input_delay",
        "horizon",
        "option_horizon",
    )
    return parameter_name(column, names) + " (steps)" * (counts_steps and column not in names)


def parameter_name(column: str, names: Mapping[str, str]) -> str:
    if column.startswith("option_"):
        return names.get(column, f"{column.removeprefix('option_')} option")
    return names.get(column, "data set" if column == "dataset" else column.replace("_", " "))
