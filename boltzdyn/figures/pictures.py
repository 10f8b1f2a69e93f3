"""What all figures share: their style, and files whose bytes repeat."""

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
    }
)


def typeset(text: str) -> str:
    return text.replace("$", r"\$").replace("t_N", "$t_N$")


class Picture:
    def __init__(
        self, size: tuple[float, float], rows: int = 1, columns: int = 1, **sharing: Any
    ) -> None:
        self.figure = Figure(figsize=size, layout="constrained")
        self.axes: list[Axes] = list(
            self.figure.subplots(rows, columns, squeeze=False, **sharing).flat
        )

    def legend(self, index: int = 0) -> None:
        """One legend, of the lines in one of the axes."""
        handles, labels = self.axes[index].get_legend_handles_labels()
        self.figure.legend(handles, map(typeset, labels), loc="outside right center")

    def save(self, stem: Path, notice: str) -> dict[str, Any]:
        self.figure.supxlabel(typeset(notice), x=0.005, ha="left", fontsize=7.5, color="#555555")
        for kind, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
            with storage.atomic(stem.with_suffix(f".{kind}")) as partial:
                self.figure.savefig(partial, format=kind, dpi=140, metadata=metadata)
        return {}


def panels(count: int, width: float, height: float, columns: int) -> Picture:
    """Room for so many axes of this size, in rows of at most `columns`."""
    columns = max(min(count, columns), 1)
    rows = max(-(-count // columns), 1)
    picture = Picture((width * columns + 0.3, height * rows + 0.4), rows, columns)
    for axes in picture.axes[count:]:
        axes.set_axis_off()
    return picture


def mark_costs(axes: Axes, points: Iterable[tuple[str, float, float]]) -> None:
    """Number some (name, seconds, value) in turn. What took no training is a line across.

    A run that went astray would flatten the rest, so it is only listed.
    """
    listed = list(points)
    low, high = np.quantile([value for *_, value in listed] or [0], [0.25, 0.75])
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
        with storage.atomic(stem.with_suffix(".gif")) as partial:
            timing = {"duration": self.milliseconds, "loop": 0, "comment": notice}
            first.save(partial, "GIF", save_all=True, append_images=rest, **timing)
        return {}
