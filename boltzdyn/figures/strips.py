"""Rows of frames, each with its name at its left."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from boltzdyn.figures.pictures import COLUMN, PAGE, SMALL, SPACING, WIDE, Picture, fitted, panels

BORDER, CONTRAST = "#BBBBBB", "The darkest grey of the true frames is printed black."
NAME_WIDTH, LINE_HEIGHT = 1.25, 0.135  # inches


class Block(NamedTuple):
    """The strips of one data set, by their names, with the truth last.

    A text stands in place of a missing one.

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
    pitch, truth = max(pitch, aspect), [*block.strips.values()][-1]
    black = 0 if isinstance(truth, str) else darkest(truth)
    for row, strip in enumerate(block.strips.values()):
        if isinstance(strip, str):
            axes.text((count - 1) / 2, row * pitch, strip, ha="center", va="center")
        else:
            top, bottom, shown = row * pitch - aspect / 2, row * pitch + aspect / 2, strip[:count]
            edges = np.arange(len(shown) + 1) - 0.5
            place = edges[0], edges[-1], bottom, top
            axes.imshow(np.hstack(list(shown)), "gray", vmin=black, vmax=255, extent=place)
            look: dict[str, Any] = {"colors": BORDER, "linewidth": 0.4, "clip_on": False}
            axes.vlines(edges, top, bottom, **look)
            axes.hlines([top, bottom], edges[0], edges[-1], **look)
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


def darkest(frames: np.ndarray) -> int:
    """Thin parts are pale in a small frame, and would vanish in print."""
    return min(int(frames.min()), 254)


def _aspect(block: Block) -> float:
    shapes = (own.shape for own in block.strips.values() if not isinstance(own, str))
    return next((shape[1] / shape[2] for shape in shapes), 1.0)
