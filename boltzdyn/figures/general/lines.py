"""What sweeps and learning curves share: panels of lines, their legend, and their scales."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from boltzdyn.figures.general import layout
from boltzdyn.figures.general.layout import Key, Point
from boltzdyn.figures.general.options import Options
from boltzdyn.figures.general.scores import label_of, note
from boltzdyn.figures.numbers import Numbers
from boltzdyn.figures.pictures import BLACK, COLOURS, MARKERS, Picture, panels

HEIGHT, COLUMNS = 2.2, 3  # of a panel in inches, and the panels in a row
DASHES = "-", "-.", ":"  # "--" is for a line across
SPREADS = {"std": "± standard deviation", "range": "and range"}
WIDE = 30  # the ratio of the largest value to the smallest from which a scale is logarithmic


class Lines:
    """A picture in which a line has the same style in every panel."""

    def __init__(
        self,
        numbers: Numbers,
        points: Sequence[Point],
        axes: Sequence[str],
        options: Options,
        failure: str,
    ) -> None:
        """`failure` is the legend's entry for a cross, if there is to be one."""
        self.numbers, self.options, self.failure = numbers, options, failure
        self.of_panels, self.of_lines = layout.panels_and_lines(points, axes, options["by"])
        self.panels = layout.grouped(points, self.of_panels)
        self.keys = list(layout.grouped(points, self.of_lines))
        self.handles: dict[Key, Artist] = {}
        self.picture = panels(len(self.panels), COLUMNS if len(self.panels) < 10 else 4, HEIGHT)
        placed = [*axes, *self.of_panels, *self.of_lines]
        self.picture.note = note(points, placed, options, SPREADS[options["band"]])

    def each(self, x: str) -> Iterator[tuple[Axes, dict[Key, list[Point]]]]:
        """Each panel, with the points of each of its lines. `x` labels its axis."""
        for axes, (key, points) in zip(self.picture.axes, self.panels.items(), strict=False):
            title = layout.described(self.of_panels, key, self.options["names"])
            self.picture.label(axes, x, label_of(self.numbers, points, self.options), title)
            axes.grid()
            yield axes, layout.grouped(points, self.of_lines)

    def style(self, key: Key) -> dict[str, Any]:
        """Markers differ too, for print in grey."""
        index = self.keys.index(key)
        return {
            "color": COLOURS[index % len(COLOURS)],
            "marker": MARKERS[index % len(MARKERS)],
            "linestyle": DASHES[index // len(COLOURS) % len(DASHES)],
        }

    def finished(self, title: str, remarks: dict[Key, str] | None = None) -> Picture:
        """`title` is the caption's, unless the study gives one."""
        entries = []
        for key in (key for key in self.keys if key in self.handles):
            name = layout.described(self.of_lines, key, self.options["names"])
            name = name or "other runs" * bool(self.of_lines)
            remark = (remarks or {}).get(key, "")
            if text := f"{name} ({remark})" if name and remark else name or remark:
                entries.append((self.handles[key], text))
        if self.failure:
            entries.append((Line2D([], [], color=BLACK, marker="x", linestyle=""), self.failure))
        self.picture.legend(entries=entries)
        self.picture.entitle(self.options["title"] or title[:1].upper() + title[1:])
        return self.picture


def is_logarithmic(scale: str, values: Sequence[float] | np.ndarray) -> bool:
    """Never where it would hide a value."""
    known = [value for value in values if math.isfinite(value)]
    if scale == "linear" or not known or min(known) <= 0:
        return False
    return scale == "log" or max(known) / min(known) >= WIDE
