"""Static models' likelihoods, errors and cost."""

import math

import numpy as np

from boltzdyn.figures import costs, ranks
from boltzdyn.figures.numbers import Cell, Numbers
from boltzdyn.figures.pictures import BAND, Picture, few_ticks, panels, style
from boltzdyn.figures.tables import Table, TableEntry, measured, plain, written

OPTIMISTIC = "ais", "ais-bound"


def estimator(cell: Cell) -> str | None:
    """The one to trust among a setting's estimates of the likelihood."""
    methods = cell.select("log_likelihood")["method"]
    return next((method for method in methods if method not in OPTIMISTIC), None)


def optimist(cell: Cell) -> str:
    """The one that tends to flatter, or a name that selects nothing."""
    return next((m for m in OPTIMISTIC if not cell.select("log_likelihood", m).empty), "none")


def lowest_likelihood(cell: Cell, split: str | None = None) -> float:
    """Of AIS and its reverse, as a model with false modes can flatter either."""
    methods = set(cell.select("log_likelihood")["method"])
    return min((cell.mean("log_likelihood", m, split) for m in methods), default=math.nan)


def likelihoods(cell: Cell) -> np.ndarray:
    """Each seed's, by the estimator whose mean is the lowest."""
    methods = sorted(set(cell.select("log_likelihood")["method"]))
    seeds = [np.asarray(cell.values("log_likelihood", method), float) for method in methods]
    return seeds[int(np.argmin([own.mean() for own in seeds]))]


def merit(cell: Cell) -> float:
    """On validation data; higher is better."""
    if math.isfinite(value := lowest_likelihood(cell, "validation")):
        return value
    for metric in ("label_error_percent", "fill_error"):
        if math.isfinite(value := cell.mean(metric, None, "validation")):
            return -value
    return -math.inf


def chosen(numbers: Numbers) -> list[Cell]:
    """For each data set and model, the setting that does best on validation data."""
    groups: dict[tuple[str, str], list[Cell]] = {}
    for cell in numbers.cells_of("static"):
        groups.setdefault((cell["dataset"], cell["model"]), []).append(cell)
    return [max(cells, key=lambda cell: (merit(cell), cell.is_chosen)) for cells in groups.values()]


def places(numbers: Numbers) -> dict[str, str]:
    """Each setting's rank on its data set, by its first run. Classifiers are ranked apart."""
    groups: dict[tuple[str, bool], list[Cell]] = {}
    for cell in numbers.cells_of("static"):
        if (classifies := cell.has("label_error_percent")) or cell.has("log_likelihood"):
            groups.setdefault((cell["dataset"], classifies), []).append(cell)
    found: dict[str, str] = {}
    for (_, classifies), cells in groups.items():
        merits = [
            -np.asarray(cell.values("label_error_percent")) if classifies else likelihoods(cell)
            for cell in cells
        ]
        found |= zip((cell.runs[0] for cell in cells), ranks.ranks(cells, merits), strict=True)
    return {run: place for run, place in found.items() if place}


def table(numbers: Numbers) -> Table:
    keys = ["dataset", "model", "rule", "variant"]
    columns = ["chosen", "estimator", "validation", "log-likelihood", "by AIS", "pseudo-likelihood"]
    columns += ["label error %", "fill error", "weights", "training seconds"]
    note = (
        "Nats a case, ± the standard error over cases and chains. Reverse AIS tends to err low and "
        "AIS high; a bound is variational. The chosen setting of each model is its best on "
        "validation data. The fill error is the mean square on a hidden quarter of the values."
    )
    if ranked := places(numbers):
        columns, note = ["rank", *columns], f"{note} Over seeds, ± is their deviation. {ranks.NOTE}"
    result, best = Table("Static models", keys + columns, len(keys), note=note), chosen(numbers)
    order = [*numbers.study["datasets"]]
    for cell in sorted(numbers.cells_of("static"), key=lambda cell: order.index(cell["dataset"])):
        method = estimator(cell)
        held_out = cell.mean("log_likelihood", method, "validation") if method else None
        held_out = (
            cell.mean("label_error_percent", None, "validation") if held_out is None else held_out
        )
        result.rows.append(
            [
                *(plain(cell[key]) for key in keys),
                *[plain(ranked.get(cell.runs[0], ""), cell)] * bool(ranked),
                plain("yes" if any(cell.runs == other.runs for other in best) else "", cell),
                plain(method or "", cell),
                plain(f"{held_out:.2f}" if math.isfinite(held_out) else "", cell),
                with_error(cell, "log_likelihood", method),
                with_error(cell, "log_likelihood", optimist(cell)),
                measured(cell, "pseudo_likelihood", 2),
                with_error(cell, "label_error_percent", None),
                measured(cell, "fill_error", 4),
                plain(measured(cell, "parameters", 0).value, cell),
                plain(measured(cell, "train_seconds", 0).value, cell),
            ]
        )
    return result


def with_error(cell: Cell, metric: str, method: str | None, digits: int = 2) -> TableEntry:
    entry, errors = measured(cell, metric, digits, method), cell.select(metric, method)["stderr"]
    if len(errors) != 1 or not np.isfinite(errors.iloc[0]):
        return entry
    return TableEntry(entry.value, f"{entry.text} ± {written(errors.iloc[0], digits)}", entry.runs)


def settling(numbers: Numbers) -> Picture:
    cells = [cell for cell in chosen(numbers) if not cell.select("annealed_likelihood").empty]
    picture = panels(len(cells), 4, 1.5)
    for index, (axes, cell) in enumerate(zip(picture.axes, cells, strict=False)):
        found = cell.select("annealed_likelihood")
        for method, rows in found.groupby("method"):
            steps = rows.groupby("horizon")
            means, is_forward = steps[["value", "stderr"]].mean(), method in OPTIMISTIC
            x, look = means.index.astype(int), style(is_forward)
            name = "AIS" if is_forward else "reverse AIS"
            axes.errorbar(x, means["value"], means["stderr"], label=name, elinewidth=0.6, **look)
            extremes = steps["value"].min(), steps["value"].max()
            axes.fill_between(x, *extremes, color=look["color"], alpha=BAND, linewidth=0)
        axes.set_xscale("log")
        axes.set_xticks(x, map(str, x))
        axes.set_xticks([], minor=True)
        axes.yaxis.set_major_locator(few_ticks())
        is_bound = found["method"].str.endswith("bound").any()
        picture.label(
            axes,
            "annealing steps" * (index + picture.columns >= len(cells)),
            "log-likelihood (nats a case)" * (index % picture.columns == 0),
            f"{cell['model']} on {cell['dataset']}" + "*" * bool(is_bound),
        )
    picture.legend()
    picture.title = "Likelihoods by annealed importance sampling (AIS) and by its reverse"
    picture.note = (
        "Of each model's best setting. An estimate has settled where the two meet. Bars are ± the "
        "standard error, and bands the range over seeds, where there are several."
        + " An asterisk marks a variational bound."
        * any("*" in a.get_title() for a in picture.axes)
    )
    return picture


def cost(numbers: Numbers) -> Picture:
    cells = [c for c in numbers.cells_of("static") if math.isfinite(lowest_likelihood(c))]
    rules = {c["model"]: {o["rule"] for o in cells if o["model"] == c["model"]} for c in cells}
    points: dict[str, list[costs.Point]] = {}
    for cell in cells:
        name = cell["model"] + f", {cell['rule']}" * (len(rules[cell["model"]]) > 1)
        points.setdefault(cell["dataset"], []).append(costs.Point(name, cell, likelihoods(cell)))
    picture = costs.scatter(points, dict.fromkeys(points, "log-likelihood (nats a case)"))
    picture.title = "Likelihood against training time"
    picture.note = (
        "A likelihood is exact, or else the lower of AIS and its reverse. Settings that differ "
        f"only in their options share a marker. {picture.note}"
    )
    return picture
