"""Any metric against any parameter."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from boltzdyn.figures.general import layout
from boltzdyn.figures.general.lines import Lines, is_logarithmic
from boltzdyn.figures.general.options import completed
from boltzdyn.figures.general.scores import Seeds, name_of, scores, split_of
from boltzdyn.figures.numbers import Numbers
from boltzdyn.figures.pictures import BAND, LETTERS, Picture, few_ticks, literal, make_logarithmic

MARK_POINTS = 8  # the height of a row of crosses


def draw(numbers: Numbers, **given: Any) -> Picture:
    """Runs without the parameter, as baselines often are, make a line across."""
    options = completed("sweep", given)
    x, placed = options["x"], [options["x"], *options["by"]]
    points = scores(numbers, options, placed)
    failures = " or ".join(sorted({point["failure"] for point in points} - {""}))
    lines = Lines(numbers, points, [x], options, failures)
    room = round(0.8 * LETTERS * (lines.picture.panel_size[0] - 0.5))  # letters along an axis
    for axes, groups in lines.each(layout.axis_name(x, options["names"])):
        values = layout.values_of((point for own in groups.values() for point in own), x)
        is_numeric = all(map(layout.is_number, values))
        places = {value: value if is_numeric else index for index, value in enumerate(values)}
        means, crosses = list[float](), Counter[Any]()
        for rank, (key, own) in enumerate(groups.items()):
            style = lines.style(key)
            settings = {at: Seeds.of(seeds) for (at,), seeds in layout.grouped(own, [x]).items()}
            means += [seeds.mean for seeds in settings.values()]
            for value, seeds in settings.items():
                if seeds.failures:
                    _cross(axes, places.get(value), seeds, crosses[value], style["color"])
                    crosses[value] += 1
            if across := settings.pop(None, None):
                lines.handles.setdefault(key, _across(axes, across, options["band"], style))
            if settings:
                shift = 0 if is_numeric else 0.5 * ((rank + 0.5) / len(groups) - 0.5)
                spots = {places[value] + shift: seeds for value, seeds in settings.items()}
                lines.handles[key] = _along(axes, spots, options["band"], style, is_numeric)
        if is_numeric:
            _numeric_axis(axes, values, options["x_scale"], room)
        else:
            label_categories(axes, values, room)
            axes.set_xlim(-0.5, len(values) - 0.5)
        if is_logarithmic(options["y_scale"], means):
            make_logarithmic(axes)
        axes.set_title(axes.get_title(), pad=3 + MARK_POINTS * max(crosses.values(), default=0))
    lines.picture.notice = numbers.notice_of(split_of(numbers, options, placed))
    return lines.finished(f"{name_of(options)} by {layout.parameter_name(x, options['names'])}")


def _along(
    axes: Axes, spots: dict[float, Seeds], band: str, style: dict[str, Any], is_joined: bool
) -> Line2D:
    """A point without a neighbour has no width for a band, so it gets a bar."""
    x, means = np.array([*spots], float), [seeds.mean for seeds in spots.values()]
    low, high = np.transpose([seeds.band(band) for seeds in spots.values()])
    known = np.pad(np.isfinite(low), 1)
    is_lone = known[1:-1] & ~(is_joined & (known[:-2] | known[2:]))
    if is_joined:
        axes.fill_between(x, low, high, color=style["color"], alpha=BAND, linewidth=0)
    axes.vlines(x[is_lone], low[is_lone], high[is_lone], color=style["color"], linewidth=1)
    style = style if is_joined else style | {"linestyle": ""}
    return axes.plot(x, means, **style)[0]


def _across(axes: Axes, seeds: Seeds, band: str, style: dict[str, Any]) -> Line2D:
    dashed: dict[str, Any] = {"color": style["color"], "linestyle": "--", "linewidth": 1}
    if len(seeds.values) > 1:
        axes.axhspan(*seeds.band(band), color=style["color"], alpha=0.12, linewidth=0)
    if seeds.values:
        axes.axhline(seeds.mean, **dashed)
        axes.update_datalim([(0, seeds.mean)], updatex=False)
    return Line2D([], [], **dashed)


def _cross(axes: Axes, place: float | None, seeds: Seeds, row: int, colour: str) -> None:
    """Above the panel, where it cannot be read as a value."""
    share = f" {len(seeds.failures)}/{len(seeds.runs)}" if len(seeds.runs) > 1 else ""
    axes.annotate(
        f"×{share}",
        (1 if place is None else place, 1),
        (-3, 1 + MARK_POINTS * row),
        xycoords=("axes fraction" if place is None else "data", "axes fraction"),
        textcoords="offset points",
        color=colour,
        fontsize=8,
        fontweight="bold",
        annotation_clip=False,
    )


def _numeric_axis(axes: Axes, values: Sequence[float], scale: str, room: int) -> None:
    """Logarithmic if that spaces the values more evenly. A 0 then stands one step to the left."""
    if not values:
        return
    above = [value for value in values if value > 0]
    logs = [math.log10(value) for value in above]
    logs = [logs[0] - 1, *logs] if above and values[0] == 0 else logs
    can_be_log = bool(above) and values[0] >= 0
    is_even = len(above) > 2 and above[-1] >= 4 * above[0] and _gap(logs) > 1.2 * _gap(values)
    if is_log := can_be_log and (scale == "log" or (scale == "auto" and is_even)):
        if values[0] == 0:
            axes.set_xscale("symlog", linthresh=above[0], linscale=0.9)
        else:
            axes.set_xscale("log")
    axes.update_datalim([(value, 1) for value in values], updatey=False)  # also if all diverged
    axes.autoscale_view()
    texts = [f"{value:g}" for value in values]
    if _gap(logs if is_log else values) * room >= max(map(len, texts)) + 1:
        axes.set_xticks(values, texts)
        axes.set_xticks([], minor=True)
    elif not is_log and all(value == round(value) for value in values):
        axes.xaxis.set_major_locator(few_ticks(True))


def _gap(places: Sequence[float]) -> float:
    """The narrowest, as a share of their range."""
    return float(np.diff(places).min() / (places[-1] - places[0])) if len(places) > 1 else 1.0


def label_categories(axes: Axes, values: Sequence[Any], room: int) -> None:
    texts = [literal(layout.shown(value)) for value in values]
    is_crowded = len(texts) * max(map(len, texts)) > room
    slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(range(len(values)), texts, **slant if is_crowded else {})
