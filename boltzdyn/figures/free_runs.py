"""Figures of free runs."""

import textwrap

import numpy as np
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont, ImageOps

from boltzdyn.figures import paper, units
from boltzdyn.figures.numbers import ONE_SETTING, Numbers
from boltzdyn.figures.pictures import (
    BAND,
    NOTHING,
    SHORT_MARK,
    Film,
    Picture,
    few_ticks,
    make_logarithmic,
    panels,
    style,
)
from boltzdyn.figures.strips import CONTRAST, darkest

SIDE, MARGIN, LINE, LETTERS, TILES = 175, 6, 16, 28, 6  # of the film: pixels, and counts in a row
STILL = *paper.STILL, "mean"
MARKS = 5  # along a line


def horizon(numbers: Numbers) -> Picture:
    groups = numbers.one_of_each_model("free_run_sse")
    picture = panels(len(groups), 3, 2.2)
    names = list(dict.fromkeys(cell.title for cells in groups.values() for cell in cells))
    for axes, (dataset, cells) in zip(picture.axes, groups.items(), strict=False):
        for cell in cells:
            errors, rank = (
                cell.select("free_run_sse").groupby("horizon")["value"],
                names.index(cell.title),
            )
            times, unit = units.times(numbers, dataset, errors.mean().index.to_numpy(int))
            every, look = -(-len(times) // MARKS), style(rank)
            axes.plot(
                times, errors.mean(), markevery=(rank % every, every), label=cell.title, **look
            )
            axes.fill_between(
                times, errors.min(), errors.max(), color=look["color"], alpha=BAND, lw=0
            )
        if all(cell.select("free_run_sse")["value"].min() > 0 for cell in cells):
            make_logarithmic(axes)
        label = units.label(numbers, [dataset], "free_run_sse", "state SSE")
        picture.label(axes, f"time ahead ({unit})", label, dataset * (len(groups) > 1))
        axes.xaxis.set_major_locator(few_ticks(unit == "steps"))
        axes.grid()
    picture.legend()
    picture.title = "The error of free runs, in which a model is fed its own predictions"
    picture.note = (
        "Runs start all along the scored rows, but on the paper's pendulum at their random "
        "starts. Where there are several seeds, a line is their mean and its band their range. "
        f"{ONE_SETTING}"
    )
    return picture


def film(numbers: Numbers) -> Film:
    """Each data set starts a row. One whose free runs are shorter stays at its last frame."""
    font = ImageFont.truetype(font_manager.findfont("STIXGeneral"), LINE - 2)
    rows = _rows(numbers)
    tiles = [name for _, row in rows for name in row]
    heading = LINE * max((len(textwrap.wrap(name, LETTERS)) for name in tiles), default=0) + MARGIN
    size = (
        max([2, *(len(row) for _, row in rows)]) * (SIDE + MARGIN),
        heading + SIDE + LINE + MARGIN,
    )
    frames = []
    for step in range(max((len(s) for _, row in rows for s in row.values()), default=1)):
        frame = Image.new("L", (size[0], size[1] * max(len(rows), 1)), "white")
        pen = ImageDraw.Draw(frame)
        if not rows:
            pen.text((MARGIN, MARGIN), NOTHING, "black", font)
        for index, (dataset, row) in enumerate(rows):
            top, reached = index * size[1], min(step + 1, *map(len, row.values()))
            for column, (name, strip) in enumerate(row.items()):
                left = column * (SIDE + MARGIN) + MARGIN // 2
                tile = Image.fromarray(strip[reached - 1])
                tile = ImageOps.contain(tile, (SIDE, SIDE), Image.Resampling.NEAREST)
                frame.paste(ImageOps.expand(tile, 1, 200), (left, top + heading))
                pen.text((left, top + 2), textwrap.fill(name, LETTERS), "black", font, spacing=2)
            time, unit = units.times(numbers, dataset, np.array(reached))
            clock = (
                f"{dataset}: " * (len(numbers.study["datasets"]) > 1) + f"{time:.4g} {unit} ahead"
            )
            pen.text((MARGIN // 2, top + heading + SIDE + 4), clock, "black", font)
        if numbers.study["shortened"]:
            pen.text((frame.width - MARGIN, frame.height - 2), SHORT_MARK, "black", font, "rd")
        frames.append(frame)
    note = "Each model is fed its own predictions and the true actions, and is its first seed."
    return Film(frames, 250, "Free runs beside the truth", f"{note} {ONE_SETTING} {CONTRAST}")


def _rows(numbers: Numbers) -> list[tuple[str, dict[str, np.ndarray]]]:
    rows = []
    for dataset, cells in numbers.one_of_each_model("free_run_sse").items():
        found = [(c, own) for c in cells if (own := c.example("free_run_frames")) is not None]
        if found and (truth := found[0][0].example("true_frames")) is not None:
            strips = [("truth", truth[: len(found[0][1])])]
            strips += [(cell.title, own) for cell, own in found if cell["model"] not in STILL]
            levels = np.interp(range(256), (darkest(truth), 255), (0, 255)).astype(np.uint8)
            strips = [(name, levels[own]) for name, own in strips]
            rows += [(dataset, dict(strips[i : i + TILES])) for i in range(0, len(strips), TILES)]
    return rows
