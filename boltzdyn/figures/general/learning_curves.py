"""Any number that training keeps after every epoch."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from boltzdyn.figures.general.layout import SCORING, Key, Point
from boltzdyn.figures.general.lines import Lines, is_logarithmic
from boltzdyn.figures.general.options import completed
from boltzdyn.figures.general.scores import DIVERGED, Seeds, concerned, in_order, name_of, points_in
from boltzdyn.figures.numbers import Numbers
from boltzdyn.figures.pictures import BAND, Picture, few_ticks, make_logarithmic

MARKS = 6  # along a line


def draw(numbers: Numbers, **given: Any) -> Picture:
    options = completed("learning-curves", given)
    table = numbers.curves[numbers.curves["metric"] == options["metric"]]
    curves = table.pivot(index="epoch", columns="run", values="value")
    runs = numbers.metrics.drop_duplicates(["run", "dataset", "variant"]).assign(value=0.0)
    listed = [p | dict.fromkeys(SCORING) for p in points_in(numbers, runs, options["where"])]
    found = [point for point in listed if point["run"] in curves]
    lost = [point for point in listed if point["failure"] and point["run"] not in curves]
    points = in_order(numbers, [*found, *concerned(numbers, lost, found)])

    lines = Lines(numbers, points, [], options, DIVERGED * any(point["failure"] for point in found))
    by_line: dict[Key, list[Point]] = {}
    is_ragged = False
    for axes, groups in lines.each("epoch"):
        for key, own in groups.items():
            by_line.setdefault(key, []).extend(own)
            lines.handles[key] = Line2D([], [], **lines.style(key))
            is_ragged |= _setting(axes, curves, own, options["band"], lines.style(key))
        shown = {point["run"] for own in groups.values() for point in own}
        if is_logarithmic(options["y_scale"], table.loc[table["run"].isin(shown), "value"]):
            make_logarithmic(axes)
        if options["x_scale"] == "log" and axes.lines:
            make_logarithmic(axes, "x")
        else:
            axes.xaxis.set_major_locator(few_ticks(True))
    lines.picture.note += " Thin lines are single runs." * is_ragged
    lines.picture.notice = numbers.notice_of("")
    remarks = {key: Seeds.of(own).remark for key, own in by_line.items()}
    return lines.finished(f"{name_of(options)} during training", remarks)


def _setting(
    axes: Axes, curves: pd.DataFrame, points: list[Point], band: str, style: dict[str, Any]
) -> bool:
    """Whether any run is drawn alone.

    The mean ends where the first seed stops, since a mean of fewer would jump there.
    """
    has_failed = {p["run"]: bool(p["failure"]) for p in points if p["run"] in curves}
    shared = curves[[run for run, failed in has_failed.items() if not failed]].dropna()
    last, is_ragged = 0, False
    if not shared.empty:
        mean, std, last = shared.mean(axis=1), shared.std(axis=1), shared.index[-1]
        axes.plot(mean, markevery=-(-len(mean) // MARKS), **style)
        if shared.shape[1] > 1:
            extremes = shared.min(axis=1), shared.max(axis=1)
            low, high = extremes if band == "range" else (mean - std, mean + std)
            axes.fill_between(shared.index, low, high, color=style["color"], alpha=BAND, lw=0)
    for run, failed in has_failed.items():
        own = curves[run].dropna().loc[0 if failed else last :]
        if len(own) > 1 or (failed and len(own)):
            end: dict[str, Any] = {"marker": "x", "markevery": [len(own) - 1]} if failed else {}
            axes.plot(own, color=style["color"], linewidth=0.6, **end)
            is_ragged = True
    return is_ragged
