"""Quality against training time: a panel for each data set, and a marker for each model."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.lines import Line2D

from boltzdyn.figures.numbers import Cell
from boltzdyn.figures.pictures import COLOURS, Picture, few_ticks, panels

ASTRAY = 3  # interquartile ranges, besides the size of a usual value
SHAPES, FILLS = "os^Dv<>PX*hd", ("full", "none", "left", "top")
TICKS = 0, 1, 3, 10, 30, 100, 300, 1000, 3000, 10_000, 30_000, 100_000


class Point(NamedTuple):
    """`values` has one for each seed."""

    name: str
    cell: Cell
    values: np.ndarray


def scatter(points: Mapping[str, Sequence[Point]], labels: Mapping[str, str]) -> Picture:
    """Both are by data set. A run that went astray would flatten the rest, so it is only listed."""
    picture, astray = panels(len(points), 3, 1.9), []
    picture.note = "Bars are ± the standard deviation over seeds, where there are several."
    marks: dict[str, dict[str, Any]] = {}
    for axes, (dataset, own) in zip(picture.axes, points.items(), strict=False):
        low, high = np.quantile([point.values.mean() for point in own], [0.25, 0.75])
        reach, times = ASTRAY * (high - low) + min(abs(low), abs(high)), [0.0]
        for name, cell, values in own:
            if not low - reach <= (mean := values.mean()) <= high + reach:
                astray.append(f"{name} on {dataset} at {mean:.3g}")
                continue
            mark = marks.setdefault(name, _mark(len(marks)))
            times.append(seconds := cell.mean("train_seconds"))
            axes.plot(seconds, mean, clip_on=False, **mark)
            if len(values) > 1:
                std = values.std(ddof=1)
                axes.vlines(seconds, mean - std, mean + std, color=mark["color"], linewidth=0.6)
        if (longest := np.nanmax(times)) > 20:
            axes.set_xscale("symlog", linthresh=1, linscale=0.5)
            axes.set_xticks(ticks := [t for t in TICKS if t < 1.3 * longest], map(str, ticks))
            axes.set_xticks([], minor=True)
            axes.set_xlim(-0.2, 1.3 * longest)
        axes.yaxis.set_major_locator(few_ticks())
        axes.grid()
        picture.label(axes, "training time (s)", labels[dataset], dataset)
    picture.legend(entries=((Line2D([], [], **mark), name) for name, mark in marks.items()))
    picture.note += f" Off the scale: {'; '.join(astray)}." * bool(astray)
    return picture


def _mark(index: int) -> dict[str, Any]:
    """No two have the same shape and fill, so that grey print loses nothing."""
    return {
        "marker": SHAPES[index % len(SHAPES)],
        "fillstyle": FILLS[index // len(SHAPES) % len(FILLS)],
        "color": COLOURS[index % (len(COLOURS) - 1)],
        "markersize": 4.5,
        "linestyle": "",
    }
