"""Rows of frames, each with its name at its left."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from boltzdyn.figures.pictures import COLUMN, PAGE, SMALL, SPACING, WIDE, Picture, fitted, panels

BORDER = 200  # its grey level
NAME_WIDTH, LINE_HEIGHT = 1.25, 0.135  # inches


class Block(NamedTuple):
    """The strips of one data set, by their names. A text stands in place of a missing one.

    Attributes:
        ticks, label: under the frames.
        remarks: at the right of each strip, if there are any.
    """

    title: str
    strips: dict[str, np.ndarray | str]
    ticks: Sequence[float]
    label: str
    remarks: Sequence[str] = ()


def stacked(blocks: Sequence[Block]) -> Picture:
    """Few frames fill one column, and many two."""
    if not blocks:
        return panels(0, 1)
    width = WIDE if max(len(block.ticks) for block in blocks) > 8 else COLUMN
    room = NAME_WIDTH if width == WIDE else 1.0
    across = width - room - 0.35 * any(block.remarks for block in blocks)
    heights = []
    for block in blocks:
        lines = max(fitted(name, 1.1 * room).count("\n") + 1 for name in block.strips)
        side = min(across / len(block.ticks) * _aspect(block), 0.7)
        heights.append(len(block.strips) * max(side, lines * LINE_HEIGHT))
    margins = sum(0.38 + 0.17 * bool(block.title) for block in blocks)
    picture = Picture(
        (width, min(sum(heights) + margins, PAGE)), len(blocks), height_ratios=heights
    )
    for axes, block, height in zip(picture.axes, blocks, heights, strict=True):
        draw(axes, block, 1.1 * room, height / len(block.strips) * len(block.ticks) / across)
    return picture


def draw(axes: Axes, block: Block, name_width: float, pitch: float = 0) -> None:
    """`pitch` is a row's height in widths of a frame, if its name needs more than its frames."""
    aspect, count = _aspect(block), len(block.ticks)
    pitch = max(pitch, aspect)
    for row, strip in enumerate(block.strips.values()):
        if isinstance(strip, str):
            axes.text((count - 1) / 2, row * pitch, strip, ha="center", va="center")
        else:
            edges = [(0, 0), (1, 1), (1, 1)] + [(0, 0)] * (strip.ndim - 3)
            framed = np.hstack(list(np.pad(strip[:count], edges, constant_values=BORDER)))
            top = row * pitch - aspect / 2
            place = -0.5, len(strip[:count]) - 0.5, top + aspect, top
            axes.imshow(framed, cmap="gray", vmin=0, vmax=255, extent=place)
    names = [fitted(name, name_width) for name in block.strips]
    axes.set_yticks(pitch * np.arange(len(names)), names, fontsize=SMALL, linespacing=SPACING)
    for row, remark in enumerate(block.remarks):
        axes.text(
            count - 0.35, row * pitch, remark, va="center", fontsize=SMALL, linespacing=SPACING
        )
    texts = [f"{tick:.4g}" for tick in block.ticks]
    every = 2 if count > 8 and max(map(len, texts)) > 4 else 1
    axes.set_xticks(range(0, count, every), texts[::every])
    axes.set(xlim=(-0.5, count - 0.5), ylim=((len(names) - 0.5) * pitch, -pitch / 2), aspect=1)
    axes.set(xlabel=fitted(block.label, COLUMN), title=fitted(block.title, COLUMN), frame_on=False)
    axes.tick_params(length=0)


def _aspect(block: Block) -> float:
    shapes = (own.shape for own in block.strips.values() if not isinstance(own, str))
    return next(((shape[1] + 2) / (shape[2] + 2) for shape in shapes), 1.0)
