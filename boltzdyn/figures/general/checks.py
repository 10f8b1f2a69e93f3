"""Whether a general exhibit can be drawn from a planned study, and with which options."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any

from boltzdyn.errors import InputError, unknown
from boltzdyn.figures.general import expected, layout
from boltzdyn.figures.general.layout import SCORING, Point, shown, values_of
from boltzdyn.figures.general.options import AXES, Options, completed
from boltzdyn.figures.names import COSTS, is_built_in
from boltzdyn.registry import Outline, RunOutline

MOST_LINES, MOST_PANELS, MOST_CELLS = 24, 16, 25  # more cannot be told apart


def sweep(outline: Outline, given: Options) -> Options:
    options = completed("sweep", given)
    points, x = _points(outline, _scored_runs(outline, options), options), options["x"]
    for value in values_of(points, x) if options["x_scale"] == "log" else ():
        if not layout.is_number(value) or value < 0:
            raise InputError(f"x_scale cannot be log, since {x} is {shown(value)} in some run.")
    _check_room(points, *layout.panels_and_lines(points, [x], options["by"]))
    return options


def heat_map(outline: Outline, given: Options) -> Options:
    options = completed("heat-map", given)
    points = _points(outline, _scored_runs(outline, options), options)
    axes = [options["x"], options["y"]]
    planned = [axis for axis in axes if axis not in SCORING]
    points = [point for point in points if all(point[axis] is not None for axis in planned)]
    for axis in axes:
        if (count := len(values_of(points, axis))) > MOST_CELLS:
            raise InputError(f"{axis} has {count} values, and a heat map holds {MOST_CELLS}.")
        if count < 2 and axis in planned:
            raise InputError(
                f"{axis} does not vary among the runs that have both {' and '.join(axes)}. "
                "Vary both in one block of runs."
            )
    _check_room(points, layout.others_that_vary(points, axes), [])
    return options


def pivot(outline: Outline, given: Options) -> Options:
    """Its rows are settled here, so that a cell keeps its name whatever the runs come to."""
    options = completed("pivot", given)
    runs, taken = _scored_runs(outline, options), options["rows"] + options["columns"]
    others = layout.others_that_vary(_points(outline, runs, options), taken)
    is_open = len(_methods(runs, options["metric"]) or ()) > 1 and not options["method"]
    return options | {
        "rows": options["rows"] + others + ["method"] * (is_open and "method" not in taken)
    }


def learning_curves(outline: Outline, given: Options) -> Options:
    options = completed("learning-curves", given)
    _check_names(outline, options, scoring=())
    curve, runs = options["metric"], _filtered(outline, options["where"])
    kept = [(run, expected.curves(run)) for run in runs]
    if not (having := [run for run, own in kept if own is None or curve in own]):
        known = {name for _, own in kept for name in own or ()}
        is_impatient = any(run.options.get("patience") == 0 for run in runs)
        hint = " A run keeps validation_score if its patience is above 0." * is_impatient
        if not known:
            raise InputError(f"None of the runs keeps a curve.{hint or ' They have no epochs.'}")
        raise InputError(f"None of the runs keeps it. {unknown('curve', curve, known)}{hint}")
    points = [layout.point_of(run.labels, outline.columns) for run in having]
    _check_varying(outline, points, options)
    _check_room(points, *layout.panels_and_lines(points, [], options["by"]))
    return options


def _placed(options: Options) -> list[str]:
    return [column for role in (*AXES, "by") for column in layout.columns_in(options.get(role))]


def _check_names(outline: Outline, options: Options, scoring: Sequence[str]) -> None:
    placed, known = _placed(options), [*outline.columns, "chosen", *scoring]
    for column in (column for column in options["where"] if column in scoring):
        hint = _option_hint(outline, column)
        raise InputError(f"Give {column} as a key of the exhibit, and not under where.{hint}")
    for column in (column for column in (*placed, *options["where"]) if column not in known):
        if hint := _option_hint(outline, column):
            raise InputError(f"{column} is no parameter.{hint}")
        for run in (run for run in outline.runs if column in run.options):
            value = shown(layout.comparable(column, run.options[column]))
            raise InputError(
                f"{column} does not vary: it is {value} in every run that has it. Give it a list "
                "of values in a block of runs."
            )
        raise unknown("parameter", column, known)
    for column in placed:
        if placed.count(column) > 1:
            raise InputError(f"{column} is named twice. Give it one place.")
        if column in scoring and options[column] is not None:
            raise InputError(f"{column} cannot both vary and be {options[column]}. Drop one.")
    for name in options["names"].keys() - {*known, options["metric"]}:
        raise unknown("key of names", name, [*known, options["metric"]])


def _option_hint(outline: Outline, column: str) -> str:
    is_taken = f"option_{column}" in outline.columns
    return f" For the option of that name, write option_{column}." * is_taken


def _filtered(outline: Outline, where: Mapping[str, Any]) -> list[RunOutline]:
    points = [layout.point_of(run.labels, outline.columns) for run in outline.runs]
    for column, allowed in where.items():
        for value in (layout.comparable(column, own) for own in layout.as_list(allowed)):
            if all(point[column] != value for point in points):
                raise InputError(f"where: {_absent(column, value, values_of(points, column))}")
    runs = [run for run, p in zip(outline.runs, points, strict=True) if layout.passes(p, where)]
    if not runs:
        raise InputError(f"where: No run has these values of {' and '.join(where)} together.")
    return runs


def _absent(column: str, value: Any, present: Sequence[Any]) -> InputError:
    text = f"No run has the {column} {shown(value)}."
    if not present:
        return InputError(text)
    if all(map(layout.is_number, [value, *present])):
        nearest = min(present, key=lambda other: abs(other - value))
        return InputError(f"{text} The nearest valid value is {shown(nearest)}.")
    return unknown(column, shown(value), map(shown, present))


def _scored_runs(outline: Outline, options: Options) -> list[RunOutline]:
    """Those that give the exhibit a number. It fills in `split`."""
    _check_names(outline, options, SCORING)
    metric, filtered = options["metric"], _filtered(outline, options["where"])
    if not (runs := [run for run in filtered if metric in run.metrics]):
        known = {name for run in filtered for name in run.metrics}
        raise InputError(f"None of the runs writes it. {unknown('metric', metric, known)}")
    if metric in COSTS:
        if options["split"]:
            raise InputError(f"{metric} belongs to a run and to no split. Drop split.")
    elif "split" not in _placed(options):
        split = options["split"] = options["split"] or outline.study["evaluation"]["splits"][-1]
        scored = sorted({name for run in runs for name in run.splits})
        if not (runs := [run for run in runs if split in run.splits]):
            raise InputError(
                f"None of the runs is scored on the split {split!r}. Give split: {scored[0]}, or "
                "add it to evaluation.splits."
            )
    if method := options["method"]:
        if (methods := _methods(runs, metric)) == set():
            raise InputError(f"{metric} has no methods to choose from. Drop method.")
        if methods and method not in methods:
            raise unknown(f"method of {metric}", method, methods)
        runs = [run for run in runs if method in (expected.methods(run, metric) or [method])]
    if (horizon := options["horizon"]) and is_built_in(metric):
        steps = sorted({step for run in runs for step in expected.horizons(run, metric) if step})
        if not steps:
            hint = _option_hint(outline, "horizon").replace("write", "use where with")
            raise InputError(f"{metric} has no horizons to choose from. Drop horizon.{hint}")
        if not (runs := [run for run in runs if horizon in expected.horizons(run, metric)]):
            raise _absent("horizon", horizon, steps)
    return runs


def _methods(runs: Sequence[RunOutline], metric: str) -> set[str] | None:
    """None if a plugin decides."""
    listed = [expected.methods(run, metric) for run in runs]
    return None if None in listed else {method for own in listed for method in own or ()}


def _points(outline: Outline, runs: Sequence[RunOutline], options: Options) -> list[Point]:
    """One for each score. Its method is left open, since the size of a model may decide it."""
    metric, points = options["metric"], list[Point]()
    for run in runs:
        splits = [options["split"]] if options["split"] or metric in COSTS else run.splits
        steps = [options["horizon"]] if options["horizon"] else expected.horizons(run, metric)
        point = layout.point_of(run.labels, outline.columns)
        points += [point | {"split": split, "horizon": h} for split, h in product(splits, steps)]
    if (
        "method" in _placed(options)
        and (methods := _methods(runs, metric)) is not None
        and len(methods) < 2
    ):
        raise InputError(f"method does not vary for {metric} in these runs.")
    _check_varying(outline, points, options)
    return points


def _check_varying(outline: Outline, points: Sequence[Point], options: Options) -> None:
    metric, axes = options["metric"], [options.get("x"), options.get("y")]
    for column in _placed(options):
        if column == "method" or (column == "horizon" and not is_built_in(metric)):
            continue
        values = values_of(_with_one_winner(points) if column in axes else points, column)
        if len(values) > 1 or (values and column in layout.NAMED and column not in axes):
            continue  # a table may well have one row, for one model
        state = f"is {shown(values[0])} in every run" if values else "has no value in any run"
        hint = _option_hint(outline, column)
        if options.get("split") == "test" and any("test" not in r.splits for r in outline.runs):
            hint += " The candidates of a choice are shown under split: validation."
        raise InputError(f"{column} does not vary: it {state} that gives {metric} here.{hint}")


def _with_one_winner(points: Sequence[Point]) -> list[Point]:
    """The outline lists every setting that a choice may fall on. The first stands for the best."""
    firsts: dict[tuple[str, str], list[Any]] = {}
    kept = []
    for point in points:
        setting = [point[name] for name in ("rule", "variant", "history", "gain")]
        choice = point["dataset"], point["model"]
        if point["chosen"] == "false" or firsts.setdefault(choice, setting) == setting:
            kept.append(point)
    return kept


def _check_room(points: Sequence[Point], panels: Sequence[str], lines: Sequence[str]) -> None:
    certain = _with_one_winner(points)
    for columns, most, noun in ((panels, MOST_PANELS, "panels"), (lines, MOST_LINES, "lines")):
        if (count := len(layout.grouped(certain, columns))) > most:
            raise InputError(
                f"It would have {count} {noun}, one for each {', '.join(columns)}, and {most} can "
                "be told apart. Keep one value of some of those, or ask for a pivot."
            )
