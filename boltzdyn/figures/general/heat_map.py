"""Any metric over two parameters."""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize

from boltzdyn.figures.general import layout
from boltzdyn.figures.general.layout import Key
from boltzdyn.figures.general.lines import COLUMNS, SPREADS, is_logarithmic, wrapped
from boltzdyn.figures.general.options import completed
from boltzdyn.figures.general.scores import Seeds, name_of, note, scores, split_of
from boltzdyn.figures.general.sweep import label_categories
from boltzdyn.figures.numbers import Numbers
from boltzdyn.figures.pictures import Picture, literal, panels
from boltzdyn.figures.tables import NOT_RUN

CELL_WIDTH, CELL_HEIGHT, CELL_LETTERS = 0.75, 0.5, 9  # in inches, and of a tick's label
DIGITS, BLANK = 3, "#E6E6E6"


def draw(numbers: Numbers, **given: Any) -> Picture:
    """The panels of one data set share their colours."""
    options = completed("heat-map", given)
    x, y, names = options["x"], options["y"], options["names"]
    selected = scores(numbers, options, [x, y])
    points = [point for point in selected if None not in (point[x], point[y])]
    others = layout.others_that_vary(points, [x, y])
    across, up = layout.values_of(points, x), layout.values_of(points, y)
    maps = {
        key: {place: Seeds.of(seeds) for place, seeds in layout.grouped(own, [x, y]).items()}
        for key, own in layout.grouped(points, others).items()
    }
    width, height = max(CELL_WIDTH * len(across), 2) + 1.7, max(CELL_HEIGHT * len(up), 1.4) + 0.9
    picture = panels(len(maps), width, height, COLUMNS if len(across) < 6 else 1)
    for axes, (key, cells) in zip(picture.axes, maps.items(), strict=False):
        alike = (own for k, own in maps.items() if others[:1] != ["dataset"] or k[0] == key[0])
        means = [seeds.mean for own in alike for seeds in own.values() if seeds.values]
        kind = LogNorm if is_logarithmic(options["scale"], means) else Normalize
        norm = kind(min(means, default=0), max(means, default=1))
        _grid(axes, cells, across, up, norm, name_of(options))
        axes.set_title(wrapped(layout.described(others, key, names), round(11 * width) - 8))
        axes.set_xlabel(wrapped(layout.parameter_name(x, names), 40))
        axes.set_ylabel(wrapped(layout.parameter_name(y, names), 30))
    picture.note = note(points, [x, y, *others], options, SPREADS["std"])
    if left := layout.values_of((p for p in selected if None in (p[x], p[y])), "model"):
        picture.note += f" Runs of {', '.join(left)} lack a parameter, and are left out."
    picture.notice = numbers.notice_of(split_of(numbers, options, [x, y]))
    picture.entitle(options["title"])
    return picture


def _grid(
    axes: Axes,
    cells: dict[Key, Seeds],
    across: Sequence[Any],
    up: Sequence[Any],
    norm: Normalize,
    name: str,
) -> None:
    means = np.array(
        [[cells[x, y].mean if (x, y) in cells else np.nan for x in across] for y in up]
    )
    colours = mpl.colormaps["viridis"].with_extremes(bad=BLANK)
    edges = (np.arange(count + 1) - 0.5 for count in (len(across), len(up)))
    mesh = axes.pcolormesh(*edges, means, cmap=colours, norm=norm, edgecolors="white", lw=0.5)
    if np.isfinite(means).any():
        axes.figure.colorbar(mesh, ax=axes, label=wrapped(name, 30))
    for (row, column), mean in np.ndenumerate(means):
        is_dark = np.isfinite(mean) and norm(mean) < 0.55
        text = _text(cells.get((across[column], up[row])))
        colour = "white" if is_dark else "black"
        axes.text(column, row, text, ha="center", va="center", fontsize=7, color=colour)
    label_categories(axes, across, CELL_LETTERS * len(across))
    axes.set_yticks(range(len(up)), [literal(layout.shown(value)) for value in up])
    axes.tick_params(length=0)
    axes.set_frame_on(False)


def _text(seeds: Seeds | None) -> str:
    if seeds is None:
        return NOT_RUN
    mean, std = seeds.texts(DIGITS) if seeds.values else ("", "")
    remarks = seeds.remark.replace(" of ", "/").split(", ")
    return "\n".join(filter(None, [mean, std and f"± {std}", *remarks]))
