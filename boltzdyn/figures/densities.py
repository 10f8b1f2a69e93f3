"""Static models' likelihoods, errors and cost."""

import math
from typing import Any

import numpy as np
from matplotlib.ticker import LogLocator, NullFormatter

from boltzdyn.figures.numbers import Cell, Numbers
from boltzdyn.figures.pictures import BLUE, RED, Picture, mark_costs, panels, typeset
from boltzdyn.figures.tables import Table, TableEntry, measured, plain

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


def table(numbers: Numbers) -> Table:
    keys = ["dataset", "model", "rule", "variant"]
    columns = ["chosen", "estimator", "validation", "log-likelihood", "by AIS", "pseudo-likelihood"]
    columns += ["label error %", "fill error", "weights", "training seconds"]
    note = (
        "Nats a case, ± the standard error over cases and chains. Reverse AIS tends to err low and "
        "AIS high; a bound is variational. The chosen setting of each model is its best on "
        "validation data. The fill error is the mean square on a hidden quarter of the values."
    )
    result, best = Table("Static models", keys + columns, len(keys), note=note), chosen(numbers)
    for cell in numbers.cells_of("static"):
        method = estimator(cell)
        held_out = cell.mean("log_likelihood", method, "validation") if method else None
        held_out = (
            cell.mean("label_error_percent", None, "validation") if held_out is None else held_out
        )
        result.rows.append(
            [
                *(plain(cell[key]) for key in keys),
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
    return TableEntry(entry.value, f"{entry.text} ± {errors.iloc[0]:.{digits}f}", entry.runs)


def settling(numbers: Numbers) -> Picture:
    cells = [cell for cell in chosen(numbers) if not cell.select("annealed_likelihood").empty]
    picture = panels(len(cells), 2.7, 2.2, 4)
    for axes, cell in zip(picture.axes, cells, strict=False):
        for method, rows in cell.select("annealed_likelihood").groupby("method"):
            means = rows.groupby("horizon")[["value", "stderr"]].mean()
            style: dict[str, Any] = {
                "color": RED if method in OPTIMISTIC else BLUE,
                "marker": "o",
                "markersize": 3,
            }
            axes.errorbar(
                means.index.astype(int), means["value"], means["stderr"], label=method, **style
            )
        axes.set(xscale="log", xlabel="annealing steps", ylabel="log-likelihood")
        axes.set_title(typeset(f"{cell['model']} on {cell['dataset']}"))
        axes.legend(fontsize=7)
    return picture


def cost(numbers: Numbers) -> Picture:
    by_dataset: dict[str, list[Cell]] = {}
    for cell in numbers.cells_of("static"):
        if estimator(cell):
            by_dataset.setdefault(cell["dataset"], []).append(cell)
    picture = panels(len(by_dataset), 7, 3.3, 2)
    for axes, (dataset, cells) in zip(picture.axes, by_dataset.items(), strict=False):
        points = [(c.title, c.mean("train_seconds"), lowest_likelihood(c)) for c in cells]
        mark_costs(axes, sorted(points, key=lambda point: -point[2]))
        axes.set(xscale="log", ylabel="log-likelihood, nats a case")
        axes.xaxis.set(
            major_locator=LogLocator(subs=(1, 3)),
            major_formatter="{x:g}",
            minor_formatter=NullFormatter(),
        )
        axes.set_title(typeset(f"{dataset}: {_estimators(cells)}"), loc="left")
    return picture


def _estimators(cells: list[Cell]) -> str:
    exact = all(estimator(cell) == "exact" for cell in cells)
    return "exact" if exact else "exact, or the lower of AIS and its reverse"
