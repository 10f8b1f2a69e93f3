"""Forecasting models side by side: their errors, their cost, and their free runs."""

import math

import numpy as np

from boltzdyn.figures.densities import estimator, lowest_likelihood, optimist, with_error
from boltzdyn.figures.numbers import Cell, Numbers
from boltzdyn.figures.pictures import BLACK, BLUE, Picture, mark_costs, panels, typeset
from boltzdyn.figures.series import draw_band
from boltzdyn.figures.tables import Table, TableEntry, measured, plain

FINEST_MILLISECONDS = 0.03  # shorter steps are lost in the noise of a call


def merit(cell: Cell, split: str | None = "validation") -> float:
    """Higher is better: by default the free runs' error, negated; or else the likelihood."""
    if cell.numbers.study["datasets"][cell["dataset"]].get("rank_by") == "log_likelihood":
        value = lowest_likelihood(cell, split)
    elif cell.select("free_run_rmse").empty:
        value = -cell.mean("state_sse", None, split)
    else:
        value = -cell.mean("free_run_rmse", None, split)
    return value if math.isfinite(value) else -math.inf


def ranked(numbers: Numbers, every_setting: bool = False) -> dict[str, list[Cell]]:
    """For each data set, each model's best setting on validation data, the best first."""
    best: dict[str, dict[str, Cell]] = {name: {} for name in numbers.study["datasets"]}
    cells = numbers.cells_of("recordings")
    for cell in sorted(cells, key=lambda cell: (merit(cell), cell.is_chosen), reverse=True):
        best[cell["dataset"]].setdefault(cell.title if every_setting else cell["model"], cell)
    return {name: list(cells.values()) for name, cells in best.items() if cells}


def table(numbers: Numbers) -> Table:
    return _table("Leaderboard", ranked(numbers))


def settings(numbers: Numbers) -> Table:
    return _table("All settings", ranked(numbers, every_setting=True))


def _table(title: str, groups: dict[str, list[Cell]]) -> Table:
    columns = ["dataset", "model", "setting", "free-run RMSE", "one-step RMSE", "state SSE"]
    columns += [
        "action SSE",
        "log-likelihood",
        "by AIS",
        "estimator",
        "steps scored",
        "90 % coverage",
        "adapted",
        "late motion",
        "late rhythm",
        "weights",
        "training seconds",
        "ms a step",
    ]
    # Only studies from before `predict` adapted by itself have this column.
    adapted = any(
        not cell.select("adapted_coverage_90").empty for cells in groups.values() for cell in cells
    )
    note = (
        "Each model's setting, and the order of the rows, are chosen on validation data. "
        if any(cell.rows["split"].eq("validation").any() for own in groups.values() for cell in own)
        else "These runs have no validation scores, so the rows are not ranked, and a model's "
        "setting is the one that the study chose, or else its first. "
    )
    note += (
        "Errors "
        "are in the data's units, and likelihoods in nats a step, ± the standard error. Coverage "
        "is of the next state, but on the pendulum's images of the action"
        + "; adapted, its spreads follow the recent errors"
        * adapted
        + ". Of the last 200 of 500 generated frames, late motion is the "
        "spread and late rhythm the periodicity, each over the data's own."
    )
    result = Table(title, columns, 3, note=note)
    for dataset, cells in groups.items():
        for cell in cells:
            result.rows.append(
                [
                    plain(dataset),
                    plain(cell["model"]),
                    plain(cell.title.removeprefix(cell["model"]).strip(", "), cell),
                    *(
                        _figures(cell, metric)
                        for metric in ("free_run_rmse", "one_step_rmse", "state_sse", "action_sse")
                    ),
                    with_error(cell, "log_likelihood", estimator(cell), 3),
                    measured(cell, "log_likelihood", 3, optimist(cell)),
                    plain(estimator(cell) or "", cell),
                    measured(cell, "scored_steps", 0),
                    measured(cell, "coverage_90", 3),
                    measured(cell, "adapted_coverage_90", 3),
                    measured(cell, "late_motion", 2),
                    measured(cell, "late_rhythm", 2),
                    plain(measured(cell, "parameters", 0).value, cell),
                    plain(measured(cell, "train_seconds", 1).value, cell),
                    _latency(cell),
                ]
            )
    return result.without_empty_columns()


def _latency(cell: Cell) -> TableEntry:
    value = 1000 * cell.mean("step_seconds")
    text = f"< {FINEST_MILLISECONDS}" if value < FINEST_MILLISECONDS else f"{value:.2f}"
    return plain(text if math.isfinite(value) else "", cell)


def _figures(cell: Cell, metric: str) -> TableEntry:
    """Three significant ones, as the data sets' units differ."""
    value = cell.mean(metric)
    return plain(
        f"{value:.3g}" if math.isfinite(value) else "" if cell.finished else "diverged", cell
    )


def cost(numbers: Numbers) -> Picture:
    groups = ranked(numbers)
    groups = {name: cells for name, cells in groups.items() if len(cells) > 1} or groups
    picture = panels(len(groups), 4.6, 3.2, 3)
    for axes, (dataset, cells) in zip(picture.axes, groups.items(), strict=False):
        by_likelihood = numbers.study["datasets"][dataset].get("rank_by") == "log_likelihood"
        sign = 1 if by_likelihood else -1
        points = [(c["model"], c.mean("train_seconds"), sign * merit(c, None)) for c in cells]
        mark_costs(axes, (point for point in points if math.isfinite(point[2])))
        axes.set(ylabel="log-likelihood" if by_likelihood else "error", title=typeset(dataset))
    return picture


def forecasts(numbers: Numbers) -> Picture:
    """Of each data set's best model that is no baseline, where its states are real."""
    shown = []
    for cells in ranked(numbers).values():
        best = next((cell for cell in cells if not cell.is_baseline), cells[0])
        if not best.select("coverage_90").empty and (lines := best.example("free_run")) is not None:
            shown.append((best, lines))
    rhythmic = [c for c in numbers.cells_of("recordings") if c.example("late_run") is not None]
    rhythmic = [cell for cell in rhythmic if not cell.is_baseline]
    picture = panels(len(shown) + bool(rhythmic), 5.5, 2.2, 2)
    for axes, (cell, lines) in zip(picture.axes, shown, strict=False):
        draw_band(axes, *lines)
        axes.set(title=typeset(f"{cell['model']} on {cell['dataset']}"), xlabel="step")
    if rhythmic:
        cell = max(rhythmic, key=lambda c: np.nan_to_num(c.mean("late_rhythm", None, "validation")))
        axes, (recorded, generated) = picture.axes[len(shown)], np.asarray(cell.example("late_run"))
        axes.plot(recorded, color=BLACK, linewidth=0.8)
        axes.plot(generated, color=BLUE, linewidth=0.8)
        title = f"{cell['model']} on {cell['dataset']}: the end of 500 generated frames"
        axes.set(title=typeset(title), xlabel="step")
    if shown:
        picture.legend()
    return picture
