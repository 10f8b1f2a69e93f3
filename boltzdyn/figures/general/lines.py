"""What sweeps and learning curves share: panels of lines, their legend, and their scales."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from boltzdyn.figures.general import layout
from boltzdyn.figures.general.layout import Key, Point
from boltzdyn.figures.general.options import Options
from boltzdyn.figures.general.scores import name_of, note
from boltzdyn.figures.pictures import BLACK, COLOURS, Picture, literal, panels

WIDTH, HEIGHT, COLUMNS = 3.7, 2.8, 3  # of a panel, in inches
LEGEND_LETTERS, TITLE_LETTERS = 40, 44
LETTER_WIDTH, LINE_HEIGHT = 0.066, 0.18  # in the legend, in inches
MARKERS, DASHES = "os^Dv<>", ("-", "-.", ":")
SPREADS = {"std": "± standard deviation", "range": "and range"}
WIDE = 30  # the ratio of the largest value to the smallest from which a scale is logarithmic


class Lines:
    """A picture in which a line has the same style in every panel."""

    def __init__(
        self, points: Sequence[Point], axes: Sequence[str], options: Options, failure: str
    ) -> None:
        """`failure` is the legend's entry for a cross, if there is to be one."""
        self.options, self.failure = options, failure
        self.of_panels, self.of_lines = layout.panels_and_lines(points, axes, options["by"])
        self.panels = layout.grouped(points, self.of_panels)
        self.keys = list(layout.grouped(points, self.of_lines))
        self.handles: dict[Key, Artist] = {}
        self.picture = panels(len(self.panels), WIDTH, HEIGHT, COLUMNS)
        placed = [*axes, *self.of_panels, *self.of_lines]
        self.picture.note = note(points, placed, options, SPREADS[options["band"]])

    def __iter__(self) -> Iterator[tuple[Axes, dict[Key, list[Point]]]]:
        """Each panel, with the points of each of its lines."""
        for axes, (key, points) in zip(self.picture.axes, self.panels.items(), strict=False):
            title = layout.described(self.of_panels, key, self.options["names"])
            axes.set_title(wrapped(title, TITLE_LETTERS))
            axes.set_ylabel(wrapped(name_of(self.options), TITLE_LETTERS))
            axes.grid(alpha=0.25)
            yield axes, layout.grouped(points, self.of_lines)

    def style(self, key: Key) -> dict[str, Any]:
        """Markers differ too, for print in grey."""
        index = self.keys.index(key)
        return {
            "color": COLOURS[index % len(COLOURS)],
            "marker": MARKERS[index % len(MARKERS)],
            "linestyle": DASHES[index // len(COLOURS) % len(DASHES)],
            "markersize": 4,
            "linewidth": 1.3,
        }

    def finished(self, remarks: dict[Key, str] | None = None) -> Picture:
        """The legend stands beside the panels, in room of its own."""
        entries = []
        for key in (key for key in self.keys if key in self.handles):
            name = layout.described(self.of_lines, key, self.options["names"])
            name = name or "other runs" * bool(self.of_lines)
            remark = (remarks or {}).get(key, "")
            if text := f"{name} ({remark})" if name and remark else name or remark:
                entries.append((self.handles[key], wrapped(text, LEGEND_LETTERS)))
        if self.failure:
            entries.append((Line2D([], [], color=BLACK, marker="x", linestyle=""), self.failure))
        figure = self.picture.figure
        if entries:
            rows = [row for _, text in entries for row in text.splitlines()]
            width, height = figure.get_size_inches()
            more = 0.7 + LETTER_WIDTH * max(map(len, rows))
            figure.set_size_inches(width + more, max(height, 0.9 + LINE_HEIGHT * len(rows)))
            figure.legend(*zip(*entries, strict=True), loc="outside right center", fontsize=8)
        self.picture.entitle(self.options["title"])
        return self.picture


def wrapped(text: str, letters: int) -> str:
    """A name stays on one line with its value."""
    parts = (part.replace(" ", "\0") if " = " in part else part for part in text.split(", "))
    rows = textwrap.wrap(", ".join(parts), letters, break_long_words=False, break_on_hyphens=False)
    return literal("\n".join(rows).replace("\0", " "))


def is_logarithmic(scale: str, values: Sequence[float] | np.ndarray) -> bool:
    """Never where it would hide a value."""
    known = [value for value in values if math.isfinite(value)]
    if scale == "linear" or not known or min(known) <= 0:
        return False
    return scale == "log" or max(known) / min(known) >= WIDE
