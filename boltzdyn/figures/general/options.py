"""The keys that a study may give each general exhibit, with their types and defaults.

Keys:
    metric: a name in the column `metric` of `metrics.csv`, or for `learning-curves` a curve.
    x: the parameter along the horizontal axis.
    y: the parameter along the vertical axis.
    rows, columns: a parameter, or a list of them.
    where: keeps the runs with these values, as in `{ model: [crbm, arx], hidden: [8, null] }`.
        `null` keeps the runs that lack the option.
    split: `validation` or `test`; by default `test`, if it is scored.
    method: keeps one value of the column `method`, such as `reverse-ais`.
    horizon: keeps one step of `free_run_sse`, or one length of `annealed_likelihood`.
    title: plain text, with which the caption begins.
    names: other words for the metric and the parameters, with their units, as in `{ free_run_rmse:
        RMSE (K), hidden: hidden units }`.
    by: the parameters that get lines. Whatever else varies then gets panels.
    band: `std` is one standard deviation to each side, and `range` runs from the lowest seed to the
        highest.
    x_scale, y_scale: the axis: `auto`, `linear` or `log`.
    scale: the colours: `auto`, `linear` or `log`.
    digits: significant digits.
"""

import math
from collections.abc import Mapping
from typing import Any

from boltzdyn.errors import InputError, unknown
from boltzdyn.figures.general.layout import SCORING, as_list
from boltzdyn.options import checked

Options = dict[str, Any]

AXES = "x", "y", "rows", "columns"
SCALES = "auto", "linear", "log"
CHOICES = {
    "split": ("validation", "test"),
    "band": ("std", "range"),
    **dict.fromkeys(("x_scale", "y_scale", "scale"), SCALES),
}
LARGEST = {"horizon": math.inf, "digits": 12}

_COMMON: Options = {"metric": None, "where": {}, "title": None, "names": {}}
_SCORED: Options = _COMMON | dict.fromkeys(SCORING)
_LINES: Options = {"by": [], "band": "std", "x_scale": "auto", "y_scale": "auto"}
DEFAULTS: dict[str, Options] = {
    "sweep": _SCORED | _LINES | {"x": None},
    "learning-curves": _COMMON | _LINES,
    "heat-map": _SCORED | {"x": None, "y": None, "scale": "auto"},
    "pivot": _SCORED | {"rows": None, "columns": None, "digits": 4},
}


def completed(kind: str, given: Mapping[str, Any]) -> Options:
    """With the defaults, and every value of its proper type."""
    for name in given.keys() - DEFAULTS[kind].keys():
        raise unknown(f"option of {kind}", name, DEFAULTS[kind])
    options = DEFAULTS[kind] | {name: value for name, value in given.items() if value is not None}
    for name in ("metric", *AXES):
        if options.get(name, True) in (None, []):
            raise InputError(f"The exhibit {kind} needs the key {name}.")
    return {name: None if value is None else _typed(name, value) for name, value in options.items()}


def _typed(name: str, value: Any) -> Any:
    if name in CHOICES:
        return checked(name, str, {"choices": CHOICES[name]}, value)
    if name in LARGEST:
        return checked(name, int, {"least": 1, "most": LARGEST[name]}, value)
    if name in ("rows", "columns", "by"):
        return [_text(name, column) for column in as_list(value)]
    if name not in ("where", "names"):
        return _text(name, value)
    if not isinstance(value, Mapping):
        example = "{model: arx}" if name == "where" else "{hidden: hidden units}"
        raise InputError(f"{name} must be a mapping, such as {example}, not {value!r}.")
    if name == "names":
        return {key: _text(f"names.{key}", text) for key, text in value.items()}
    for key in (key for key, allowed in value.items() if allowed == []):
        raise InputError(f"where.{key} must list at least one value.")
    return dict(value)


def _text(name: str, value: Any) -> str:
    if not isinstance(value, str) or not value.strip():
        raise InputError(f"{name} must be a text, not {value!r}.")
    return value
