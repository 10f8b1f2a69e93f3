"""One model's free runs on several plants, against the best ARX on each."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from matplotlib.axes import Axes

from boltzdyn.data.columns import unit_of
from boltzdyn.figures import units
from boltzdyn.figures.numbers import Cell, Numbers
from boltzdyn.figures.pictures import BAND, BLACK, BLUE, ORANGE, Picture, at_most, panels
from boltzdyn.figures.tables import NOT_RUN, Table, TableEntry, measured, plain

CALIBRATED = 0.8, 0.99  # of a 90 % band's coverage
MOST_PANELS = 21
NOTE = (
    "Each run is scored on all rows after its warm-up. The best ARX is chosen on the scored data "
    "itself, which favours it. The ratio is the error of {0} over that ARX's, and the coverage and "
    "the seconds are those of {0}."
)
RELATIVE = "A relative error is the RMSE over an output's standard deviation, averaged over them."


@dataclass(frozen=True)
class Plant:
    name: str
    metric: str
    model: Cell
    arx: Cell

    @property
    def ratio(self) -> float:
        """Infinite if the model has no score, so that a failure does not flatter a summary."""
        ours, theirs = _error(self.model, self.metric), _error(self.arx, self.metric)
        if math.isinf(ours) or theirs == 0:
            return math.inf if ours else 1.0
        return ours / theirs


def _error(cell: Cell, metric: str) -> float:
    return cell.mean(metric) if cell.has(metric) else math.inf


def _plants(numbers: Numbers, model: str, relative: Sequence[str]) -> list[Plant]:
    found = []
    for name in numbers.study["datasets"]:
        metric = "free_run_nrmse" if name in relative else "free_run_rmse"
        own, linear = (
            [c for c in numbers.cells_on(name) if c["model"] == m] for m in (model, "arx")
        )
        if own and linear:
            best = min(linear, key=lambda cell: _error(cell, metric))
            found.append(Plant(name, metric, own[0], best))
    return found


def table(
    numbers: Numbers, model: str, relative: Sequence[str], published: Mapping[str, str], note: str
) -> Table:
    plants = _plants(numbers, model, relative)
    others = {
        plant.name: {
            cell.title: cell
            for cell in numbers.cells_on(plant.name)
            if cell["model"] not in (model, "arx") and cell.form == "recordings"
        }
        for plant in plants
    }
    titles = list(dict.fromkeys(title for own in others.values() for title in own))
    columns = ["dataset", "unit", model, "best ARX", "ARX order", "ratio", "90 % coverage"]
    columns += ["training seconds", *titles, "published"]
    result = Table(f"Free-run RMSE of {model}, against the best ARX", columns)
    for plant in plants:
        own = others[plant.name]
        result.rows.append(
            [
                plain(plant.name),
                plain(_unit(plant)),
                _figures(plant.model, plant.metric),
                _figures(plant.arx, plant.metric),
                plain(int(plant.arx["history"]), plant.arx),
                plain(f"{plant.ratio:.3g}", plant.model, plant.arx),
                measured(plant.model, "free_run_coverage", 3),
                measured(plant.model, "train_seconds", 0),
                *(_figures(own[t], plant.metric) if t in own else plain(NOT_RUN) for t in titles),
                plain(published.get(plant.name, "")),
            ]
        )
    for name, entries in _summaries(plants).items():
        result.rows.append([plain(name), *(entries.get(c, plain("")) for c in columns[1:])])
    result.note = " ".join(filter(None, [NOTE.format(model), RELATIVE * bool(relative), note]))
    return result.without_empty_columns()


def _summaries(plants: Sequence[Plant]) -> dict[str, dict[str, TableEntry]]:
    ours = [plant.model for plant in plants]
    both, ratios = [*ours, *(plant.arx for plant in plants)], [plant.ratio for plant in plants]
    low, high = CALIBRATED
    count = sum(low <= cell.mean("free_run_coverage") <= high for cell in ours)
    seconds = max(
        cell.rows.loc[cell.rows["metric"] == "train_seconds", "value"].max() for cell in ours
    )
    return {
        "geometric mean": {"ratio": plain(f"{math.prod(ratios) ** (1 / len(ratios)):.3g}", *both)},
        "maximum": {
            "ratio": plain(f"{max(ratios):.3g}", *both),
            "training seconds": plain(f"{seconds:.0f}", *ours),
        },
        f"coverage of {low} to {high}": {"90 % coverage": plain(f"{count} of {len(ours)}", *ours)},
    }


def _figures(cell: Cell, metric: str) -> TableEntry:
    """Three significant ones, as the plants' units differ."""
    if not cell.has(metric):
        return plain("not finite" if cell.finished else "diverged", cell)
    text = f"{cell.mean(metric):.3g}"
    return replace(plain(text, cell), text=f"{float(text):g}")


def _unit(plant: Plant) -> str:
    if plant.metric == "free_run_nrmse":
        return "relative"
    return unit_of(units.text(plant.model.numbers, plant.name, "thinned_name")) or units.DATA


def runs(numbers: Numbers, model: str, relative: Sequence[str]) -> Picture:
    plants = _plants(numbers, model, relative)
    plants = [plant for plant in plants if plant.model.example("thinned_run") is not None]
    plants, remark = at_most(MOST_PANELS, plants, "data sets")
    picture = panels(len(plants), 3, 1.2)
    for axes, plant in zip(picture.axes, plants, strict=False):
        _draw(picture, axes, plant)
    picture.title = f"Free runs of {model} and of the best ARX"
    picture.note = (
        "Each panel has the start of a run, in the output that varies most; slow signals are "
        "thinned. The best ARX is chosen on the scored data, and may leave its panel." + remark
    )
    picture.legend()
    return picture


def _draw(picture: Picture, axes: Axes, plant: Plant) -> None:
    cell = plant.model
    truth, mean, low, high = np.asarray(cell.example("thinned_run"))
    first, stride = np.asarray(cell.example("thinned_steps"))
    times, unit = units.times(cell.numbers, plant.name, first + stride * np.arange(len(truth)))
    axes.plot(times, truth, color=BLACK, linewidth=0.5, label="recorded", zorder=3)
    axes.plot(times, mean, color=BLUE, linewidth=1.1, label=cell["model"])
    axes.set_ylim(axes.get_ylim())  # a run or a band that goes astray must not flatten the rest
    axes.fill_between(times, low, high, color=BLUE, alpha=BAND, lw=0, label="its 90 % interval")
    if (linear := plant.arx.example("thinned_run")) is not None:
        axes.plot(times, linear[1], "--", color=ORANGE, linewidth=0.7, label="best ARX", zorder=1)
    axes.ticklabel_format(scilimits=(-3, 5), useMathText=True)
    name = units.text(cell.numbers, plant.name, "thinned_name") or "state"
    label = re.sub(r", (\S+)$", r" (\1)", name) if unit_of(name) else name
    picture.label(axes, f"time ({unit})", label, plant.name)
