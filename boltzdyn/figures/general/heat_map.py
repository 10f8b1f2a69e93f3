"""Any metric over two parameters."""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize

from boltzdyn.figures.general import layout
from boltzdyn.figures.general.layout import Key
from boltzdyn.figures.general.lines import SPREADS, is_logarithmic
from boltzdyn.figures.general.options import completed
from boltzdyn.figures.general.scores import Seeds, label_of, name_of, note, scores, split_of
from boltzdyn.figures.general.sweep import label_categories
from boltzdyn.figures.numbers import Numbers
from boltzdyn.figures.pictures import (
    COLUMN,
    LETTERS,
    PAGE,
    SMALL,
    SPACING,
    WIDE,
    Picture,
    fitted,
    literal,
)
from boltzdyn.figures.tables import NOT_RUN

CELL_WIDTH, CELL_HEIGHT, LINE_HEIGHT = 0.5, 0.4, 0.115  # in inches
BESIDE, BELOW = 1.15, 0.6  # inches of a panel that its labels and its colour bar take
DIGITS, BLANK = 3, "#E6E6E6"
BARE = " The cells are too small for their numbers. A cross marks one in which a run failed."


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
    widest = max(CELL_WIDTH * len(across), 1.2) + BESIDE
    columns = max(min(len(maps), int(WIDE / widest)), -(-len(maps) // 6), 1)
    rows = max(-(-len(maps) // columns), 1)
    height = min(rows * (max(CELL_HEIGHT * len(up), 1.2) + BELOW), PAGE)
    picture = Picture((COLUMN if columns * widest <= COLUMN else WIDE, height), rows, columns)
    for axes in picture.axes[len(maps) :]:
        axes.set_axis_off()
    room = picture.panel_size[0] - BESIDE, picture.panel_size[1] - BELOW
    is_bare = False
    for axes, (key, cells) in zip(picture.axes, maps.items(), strict=False):
        alike = (own for k, own in maps.items() if others[:1] != ["dataset"] or k[0] == key[0])
        means = [seeds.mean for own in alike for seeds in own.values() if seeds.values]
        kind = LogNorm if is_logarithmic(options["scale"], means) else Normalize
        norm = kind(min(means, default=0), max(means, default=1))
        shown = (p for p in points if others[:1] != ["dataset"] or p["dataset"] == key[0])
        is_bare |= _grid(axes, cells, across, up, norm, label_of(numbers, shown, options), room)
        labels = layout.axis_name(x, names), layout.axis_name(y, names)
        picture.label(axes, *labels, layout.described(others, key, names))
    picture.note = note(points, [x, y, *others], options, SPREADS["std"])
    picture.note += BARE * is_bare
    if left := layout.values_of((p for p in selected if None in (p[x], p[y])), "model"):
        picture.note += f" Runs of {', '.join(left)} lack a parameter, and are left out."
    picture.notice = numbers.notice_of(split_of(numbers, options, [x, y]))
    title = f"{name_of(options)} by {' and '.join(layout.parameter_name(n, names) for n in (x, y))}"
    picture.entitle(options["title"] or title[:1].upper() + title[1:])
    return picture


def _grid(
    axes: Axes,
    cells: dict[Key, Seeds],
    across: Sequence[Any],
    up: Sequence[Any],
    norm: Normalize,
    name: str,
    room: tuple[float, float],
) -> bool:
    """Whether the numbers had to be left out, for lack of `room` in inches."""
    means = np.array(
        [[cells[x, y].mean if (x, y) in cells else np.nan for x in across] for y in up]
    )
    colours = mpl.colormaps["viridis"].with_extremes(bad=BLANK)
    edges = (np.arange(count + 1) - 0.5 for count in (len(across), len(up)))
    mesh = axes.pcolormesh(*edges, means, cmap=colours, norm=norm, edgecolors="white", lw=0.5)
    if np.isfinite(means).any():
        axes.figure.colorbar(mesh, ax=axes, label=fitted(name, room[1] + 0.2))
    texts = {(x, y): _text(cells.get((x, y))) for x in across for y in up}
    lines = [text.split("\n") for text in texts.values()]
    letters = max((len(line) for own in lines for line in own), default=0)
    is_bare = letters * len(across) > 1.15 * LETTERS * room[0]
    is_bare |= max(map(len, lines), default=0) * len(up) * LINE_HEIGHT > room[1]
    if is_bare:
        texts = {place: "×" * bool(own.failures) for place, own in cells.items()}
    for (row, column), mean in np.ndenumerate(means):
        is_dark = np.isfinite(mean) and norm(mean) < 0.55
        text = texts.get((across[column], up[row]), "")
        colour = "white" if is_dark else "black"
        axes.text(
            column,
            row,
            text,
            ha="center",
            va="center",
            fontsize=SMALL,
            linespacing=SPACING,
            color=colour,
        )
    label_categories(axes, across, round(0.8 * LETTERS * room[0]))
    axes.set_yticks(range(len(up)), [literal(layout.shown(value)) for value in up])
    axes.tick_params(length=0)
    axes.set_frame_on(False)
    return bool(is_bare)


def _text(seeds: Seeds | None) -> str:
    if seeds is None:
        return NOT_RUN
    mean, std = seeds.texts(DIGITS) if seeds.values else ("", "")
    remarks = seeds.remark.replace(" of ", "/").split(", ")
    return "\n".join(filter(None, [mean, std and f"± {std}", *remarks]))
