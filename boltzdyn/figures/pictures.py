"""What all figures share: their style, and files whose bytes repeat."""

import re
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from PIL import Image

from boltzdyn import storage

# Okabe and Ito's colours, which stay apart under colour blindness.
BLACK, ORANGE, SKY, GREEN, BLUE, RED, PINK, GREY = (
    "#000000", "#E69F00", "#56B4E9", "#009E73", "#0072B2", "#D55E00", "#CC79A7", "#888888",
)  # fmt: skip
COLOURS = (BLUE, RED, GREEN, ORANGE, PINK, SKY, BLACK, GREY)
ASTRAY = 3  # interquartile ranges, besides the size of a usual value

NOTHING = "No run gave anything to draw here."
NOTE_LETTERS, TITLE_LETTERS = 16, 11  # in an inch

mpl.rcdefaults()  # a user's matplotlibrc would change results without changing their keys
mpl.rcParams.update(
    {
        "font.size": 9,
        "axes.titlesize": 10,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.prop_cycle": cycler("color", COLOURS),
        "legend.frameon": False,
        "image.interpolation": "nearest",
        "pdf.fonttype": 42,  # many journals refuse the default, Type 3
    }
)


def literal(text: str) -> str:
    """A text in which Matplotlib finds no formula."""
    return text.replace("$", r"\$")


def typeset(text: str) -> str:
    """The same, but for the paper's symbol for the history."""
    return re.sub(r"(?<![\w\\])t_N(?= =)", "$t_N$", literal(text))


class Picture:
    """A Matplotlib figure of a size in inches, which is saved as PNG and PDF.

    Attributes:
        axes: row by row.
        note: stands at its foot, before the notice.
        notice: replaces the study's, if the picture shows another split than the reported one.
    """

    def __init__(
        self, size: tuple[float, float], rows: int = 1, columns: int = 1, **sharing: Any
    ) -> None:
        self.figure = Figure(figsize=size, layout="constrained")
        self.axes: list[Axes] = list(
            self.figure.subplots(rows, columns, squeeze=False, **sharing).flat
        )
        self.note = self.notice = ""

    def entitle(self, title: str | None) -> None:
        """Above all axes, as plain text."""
        if title:
            self.figure.suptitle(self._wrapped(title, TITLE_LETTERS), fontsize=10)

    def _wrapped(self, text: str, letters: int) -> str:
        """The figure grows by the further lines, so that the axes keep their room."""
        width, height = self.figure.get_size_inches()
        lines = textwrap.wrap(text, round(letters * width), break_on_hyphens=False)
        self.figure.set_size_inches(width, height + max(len(lines) - 1, 0) * 2 / letters)
        return literal("\n".join(lines))

    def legend(self, index: int = 0) -> None:
        """One legend, of the lines in one of the axes."""
        handles, labels = self.axes[index].get_legend_handles_labels()
        self.figure.legend(handles, map(typeset, labels), loc="outside right center")

    def save(self, stem: Path, notice: str) -> dict[str, Any]:
        foot = self._wrapped(f"{self.note} {self.notice or notice}".strip(), NOTE_LETTERS)
        self.figure.supxlabel(foot, x=0.005, ha="left", fontsize=7.5, color="#555555")
        for kind, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
            with storage.atomic(Path(f"{stem}.{kind}")) as partial:
                self.figure.savefig(partial, format=kind, dpi=140, metadata=metadata)
        return {}


def panels(count: int, width: float, height: float, columns: int) -> Picture:
    """Room for so many axes of this size, in rows of at most `columns`."""
    columns = max(min(count, columns), 1)
    rows = max(-(-count // columns), 1)
    picture = Picture((width * columns + 0.3, height * rows + 0.4), rows, columns)
    for axes in picture.axes[count:]:
        axes.set_axis_off()
    if not count:
        say_nothing_came(picture.axes[0])
    return picture


def say_nothing_came(axes: Axes) -> None:
    """Planning cannot foresee a divergence, or data that has no such score."""
    axes.text(0.5, 0.5, NOTHING, ha="center", va="center", transform=axes.transAxes)


def mark_costs(axes: Axes, points: Iterable[tuple[str, float, float]]) -> None:
    """Number some (name, seconds, value) in turn. What took no training is a line across.

    A run that went astray would flatten the rest, so it is only listed.
    """
    if not (listed := list(points)):
        say_nothing_came(axes)
        return
    low, high = np.quantile([value for *_, value in listed], [0.25, 0.75])
    reach = ASTRAY * (high - low) + min(abs(low), abs(high))
    for rank, (name, seconds, value) in enumerate(listed, start=1):
        label, number = typeset(f"{rank} {name}"), str(rank)
        if not low - reach <= value <= high + reach:
            axes.plot([], label=f"{label}: {value:.3g}, off the scale")
        elif seconds:
            axes.plot(seconds, value, "o", color=BLUE, markersize=3, label=label)
            axes.annotate(number, (seconds, value), (3, 2), textcoords="offset points", fontsize=7)
        else:
            axes.axhline(value, color=GREY, linestyle="--", linewidth=1, label=label)
            axes.annotate(number, (0.01, value), xycoords=("axes fraction", "data"), fontsize=7)
    axes.set_xlabel("training seconds")
    axes.legend(fontsize=6, handlelength=0, markerscale=0, loc="upper left", bbox_to_anchor=(1, 1))


@dataclass
class Film:
    frames: list[Image.Image]
    milliseconds: int

    def save(self, stem: Path, notice: str) -> dict[str, Any]:
        first, *rest = self.frames
        with storage.atomic(Path(f"{stem}.gif")) as partial:
            timing = {"duration": self.milliseconds, "loop": 0, "comment": notice}
            first.save(partial, "GIF", save_all=True, append_images=rest, **timing)
        return {}
