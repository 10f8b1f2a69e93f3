"""Forecasting models side by side: their errors and their cost."""

import math
from dataclasses import replace

import numpy as np

from boltzdyn.figures import costs, ranks, units
from boltzdyn.figures.densities import (
    estimator,
    likelihoods,
    lowest_likelihood,
    optimist,
    with_error,
)
from boltzdyn.figures.numbers import Cell, Numbers
from boltzdyn.figures.pictures import Picture
from boltzdyn.figures.tables import Table, TableEntry, measured, plain

ERRORS = "free_run_rmse", "one_step_rmse", "state_sse", "action_sse"
REMARKS = {
    "rule": "A model that is trained by prediction-error draws no sample, and is no density.",
    "rank": f"Errors are ± the deviation of their seeds. {ranks.NOTE}",
    "action accuracy": "The accuracy is the share of discrete actions that are named rightly.",
    "log-likelihood": "A likelihood is for a step, ± its standard error or else the deviation of "
    "its seeds.",
    "90 % coverage": "The 90 % coverage is of the next state.",
    "adapted": "Adapted, its spreads follow the recent errors.",
    "late motion": "Of the last 200 of 500 generated frames, late motion is the spread and late "
    "rhythm the periodicity, each over the data's own.",
    "kurtosis": "The kurtosis is the excess one of a generated run's differences; sharp "
    "events such as beats raise it.",
}
FINEST_MILLISECONDS = 0.03  # shorter steps are lost in the noise of a call


def merit(cell: Cell, split: str | None = "validation") -> float:
    """Higher is better: by default the free runs' error, negated; or else the likelihood."""
    if (metric := _measure(cell)) == "log_likelihood":
        value = lowest_likelihood(cell, split)
    else:
        value = -cell.mean(metric, None, split)
    return value if math.isfinite(value) else -math.inf


def _measure(cell: Cell) -> str:
    if cell.numbers.study["datasets"][cell["dataset"]].get("rank_by") == "log_likelihood":
        return "log_likelihood"
    return "state_sse" if cell.select("free_run_rmse").empty else "free_run_rmse"


def _merits(cell: Cell) -> np.ndarray:
    """The same for each seed, on the reported split."""
    if (metric := _measure(cell)) != "log_likelihood":
        return -np.array(cell.values(metric), float)
    return likelihoods(cell) if cell.has(metric) else np.empty(0)


def ranked(
    numbers: Numbers, every_setting: bool = False, every_rule: bool = False
) -> dict[str, list[Cell]]:
    """For each data set, each model's best setting on validation data, the best first."""
    best: dict[str, dict[object, Cell]] = {name: {} for name in numbers.study["datasets"]}
    cells = numbers.cells_of("recordings")
    for cell in sorted(cells, key=lambda cell: (merit(cell), cell.is_chosen), reverse=True):
        row = cell.title if every_setting else (cell["model"], every_rule and cell["rule"])
        best[cell["dataset"]].setdefault(row, cell)
    return {name: list(cells.values()) for name, cells in best.items() if cells}


def table(numbers: Numbers) -> Table:
    return _table("Leaderboard", ranked(numbers, every_rule=True))


def settings(numbers: Numbers) -> Table:
    return _table("All settings", ranked(numbers, every_setting=True))


def _table(title: str, groups: dict[str, list[Cell]]) -> Table:
    columns = ["dataset", "model", "setting", "rule", "seeds", "rank"]
    columns += [
        "free-run RMSE",
        "one-step RMSE",
        "state SSE",
        "action SSE",
        "action accuracy",
        "action log loss",
        "log-likelihood",
        "by AIS",
        "estimator",
        "steps scored",
        "90 % coverage",
        "adapted",  # only in studies from before `predict` adapted by itself
        "action's 90 % coverage",
        "late motion",
        "late rhythm",
        "kurtosis",
        "recorded kurtosis",
        "weights",
        "training seconds",
        "ms a step",
    ]
    note = (
        "Each model's setting under each rule, and the order of the rows, are chosen on validation "
        "data. "
        if any(cell.rows["split"].eq("validation").any() for own in groups.values() for cell in own)
        else "These runs have no validation scores, so the rows are not sorted, and a model's "
        "setting is the one that the study chose, or else its first. "
    )
    result = Table(title, columns, 3, note=note)
    for dataset, cells in groups.items():
        for cell, place in zip(cells, ranks.ranks(cells, [*map(_merits, cells)]), strict=True):
            result.rows.append(
                [
                    plain(dataset),
                    plain(cell["model"]),
                    plain(cell.setting, cell),
                    plain(cell["rule"], cell),
                    plain(len(cell.runs), cell),
                    plain(place, cell),
                    *(_figures(cell, metric) for metric in ERRORS),
                    _optional(cell, "action_accuracy"),
                    _optional(cell, "action_log_loss"),
                    with_error(cell, "log_likelihood", estimator(cell), 3),
                    measured(cell, "log_likelihood", 3, optimist(cell)),
                    plain(estimator(cell) or "", cell),
                    measured(cell, "scored_steps", 0),
                    measured(cell, "coverage_90", 3, "state"),
                    _optional(cell, "adapted_coverage_90"),
                    _optional(cell, "coverage_90", "action"),
                    measured(cell, "late_motion", 2),
                    measured(cell, "late_rhythm", 2),
                    _optional(cell, "difference_kurtosis", "generated", 1),
                    _optional(cell, "difference_kurtosis", "recorded", 1),
                    plain(measured(cell, "parameters", 0).value, cell),
                    plain(measured(cell, "train_seconds", 1).value, cell),
                    _latency(cell),
                ]
            )
    result, shown = result.without_empty_columns(), [c for own in groups.values() for c in own]
    remarks = [remark for column, remark in REMARKS.items() if column in result.columns]
    result.note += " ".join(
        [*remarks, units.note(shown, *ERRORS, "action_log_loss", "log_likelihood")]
    )
    return result


def _optional(cell: Cell, metric: str, method: str | None = None, digits: int = 3) -> TableEntry:
    """A run that diverged does not keep a column that is otherwise empty."""
    return measured(cell, metric, digits, method) if cell.finished else plain("", cell)


def _latency(cell: Cell) -> TableEntry:
    value = 1000 * cell.mean("step_seconds")
    text = f"< {FINEST_MILLISECONDS}" if value < FINEST_MILLISECONDS else f"{value:.2f}"
    return plain(text if math.isfinite(value) else "", cell)


def _figures(cell: Cell, metric: str) -> TableEntry:
    """Three significant ones, as the data sets' units differ."""
    value = cell.mean(metric)
    if not math.isfinite(value):
        return plain("" if cell.finished else "diverged", cell)
    text, seeds = f"{value:.3g}", cell.values(metric)
    spread = f" ± {float(f'{seeds.std():.2g}'):g}" if len(seeds) > 1 else ""
    return replace(plain(text, cell), text=f"{float(text):g}{spread}")  # 1310, and not 1.31e+03


def cost(numbers: Numbers) -> Picture:
    groups = ranked(numbers)
    groups = {name: cells for name, cells in groups.items() if len(cells) > 1} or groups
    points, labels = {}, {}
    for dataset, cells in groups.items():
        if cells := [cell for cell in cells if math.isfinite(merit(cell, None))]:
            metric = _measure(cells[0])
            seeds = [
                likelihoods(c) if metric == "log_likelihood" else c.values(metric) for c in cells
            ]
            points[dataset] = [
                costs.Point(cell["model"], cell, np.asarray(values, float))
                for cell, values in zip(cells, seeds, strict=True)
            ]
            labels[dataset] = units.label(numbers, [dataset], metric).replace("nats", "nats a step")
    picture = costs.scatter(points, labels)
    picture.title = "Quality against training time, for each model's best setting"
    return picture
