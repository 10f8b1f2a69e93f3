"""How well models act: a table of all tasks, learning curves, and an episode as a film."""

import textwrap

import numpy as np
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont, ImageOps

from boltzdyn.figures.free_runs import LETTERS, LINE, MARGIN, SIDE, TILES
from boltzdyn.figures.numbers import Cell, Numbers
from boltzdyn.figures.pictures import (
    BAND,
    BLACK,
    NOTHING,
    SHORT_MARK,
    Film,
    Picture,
    at_most,
    few_ticks,
    panels,
    style,
)
from boltzdyn.figures.strips import CONTRAST, darkest
from boltzdyn.figures.tables import SEEDS, Table, measured, plain

TRUE_EQUATIONS = "true-equations"
GATHERERS = "agent", "curious-agent", "white-noise", "correlated-noise"
COLUMNS = {  # each metric's heading and decimals
    "return": ("return", 1),
    "upright": ("share upright", 2),
    "target_offset": ("offset", 3),
    "steps_to_end": ("steps to the end", 0),
    "ended": ("share ended", 2),
}
MOST_PANELS, MOST_FRAMES = 12, 120


def table(numbers: Numbers) -> Table:
    cells = _acting(numbers)
    shown = [metric for metric in COLUMNS if any(cell.has(metric) for cell in cells)]
    note = (
        "Every run of a data set meets the same starts. The method is the controller's objective, "
        "what gathered the model's data, or how it explored; true-equations is the same planner "
        "with the true state, equations and reward. An episode is upright if it ends within 15°. "
        f"A trial that never reached an end counts with the whole budget. {SEEDS}"
    )
    headings = ["dataset", "model", "setting", "method", "seeds", *(COLUMNS[m][0] for m in shown)]
    result = Table("Acting with each model", headings, 4, note=note)
    for cell in cells:
        methods = cell.rows.loc[cell.rows["metric"].isin(shown), "method"].unique()
        for method in sorted(methods, key=lambda own: own == TRUE_EQUATIONS) or [""]:
            labels = map(plain, (cell["dataset"], cell["model"], cell.setting, method))
            values = (measured(cell, metric, COLUMNS[metric][1], method) for metric in shown)
            result.rows.append([*labels, plain(len(cell.runs), cell), *values])
    return result


def curves(numbers: Numbers) -> Picture:
    learned = [cell for cell in _acting(numbers) if cell.has("learning_return")]
    lines = [cell for cell in learned if _budgets(cell) > 1]  # single points are in the table
    cells, more = at_most(MOST_PANELS, lines or learned, "settings")
    picture = panels(len(cells), 3)
    for axes, cell in zip(picture.axes, cells, strict=False):
        for index, method in enumerate(GATHERERS):
            if cell.has("learning_return", method):
                seeds = cell.select("learning_return", method).groupby("horizon")["value"]
                steps, look = seeds.mean().index.to_numpy(float), style(index)
                axes.plot(steps, seeds.mean(), label=method.replace("-", " "), **look)
                band = {"color": look["color"], "alpha": BAND, "lw": 0}
                axes.fill_between(steps, seeds.min(), seeds.max(), **band)
        if cell.has("return", TRUE_EQUATIONS):
            best = cell.mean("return", TRUE_EQUATIONS)
            axes.axhline(best, color=BLACK, lw=0.6, label="true equations")
        picture.label(axes, "steps of experience", "return", f"{cell['dataset']}: {cell.title}")
        axes.xaxis.set_major_locator(few_ticks(True))
        axes.grid()
    picture.legend()
    picture.title = "The return of planning in a model, by how its data was gathered"
    picture.note = f"A line is the mean over seeds, and its band their range.{more}"
    return picture


def film(numbers: Numbers) -> Film:
    """A tile for each model and task. One whose episode is shorter stays at its last frame."""
    font = ImageFont.truetype(font_manager.findfont("STIXGeneral"), LINE - 2)
    tiles = [
        (textwrap.fill(f"{cell.title}: {task}", LETTERS), _with_contrast(frames))
        for cell in _acting(numbers)
        for task in ("reward", "target")
        if (frames := cell.example(f"{task}_frames")) is not None
    ]
    heading = LINE * max((name.count("\n") + 1 for name, _ in tiles), default=1) + MARGIN
    width, height = SIDE + MARGIN, heading + SIDE + MARGIN
    size = width * int(np.clip(len(tiles), 2, TILES)), height * -(-len(tiles) // TILES) + 2 * LINE
    shown = []
    for step in range(min(max((len(own) for _, own in tiles), default=1), MOST_FRAMES)):
        frame = Image.new("L", size, "white")
        pen = ImageDraw.Draw(frame)
        for index, (name, frames) in enumerate(tiles):
            left, top = index % TILES * width + MARGIN // 2, index // TILES * height
            tile = Image.fromarray(frames[min(step, len(frames) - 1)])
            tile = ImageOps.contain(tile, (SIDE, SIDE), Image.Resampling.NEAREST)
            frame.paste(ImageOps.expand(tile, 1, 200), (left, top + heading))
            pen.text((left, top + 2), name, "black", font, spacing=2)
        clock = f"step {step}" if tiles else NOTHING
        pen.text((MARGIN // 2, size[1] - 2 * LINE), clock, "black", font)
        if numbers.study["shortened"]:
            pen.text((size[0] - MARGIN, size[1] - 2), SHORT_MARK, "black", font, "rd")
        shown.append(frame)
    note = f"These frames are all that the controller sees. Each is a first seed's. {CONTRAST}"
    return Film(shown, 50, "Control from pixels", note)


def _acting(numbers: Numbers) -> list[Cell]:
    datasets = [name for name, own in numbers.study["datasets"].items() if own.get("control")]
    return [cell for name in datasets for cell in numbers.cells_on(name)]


def _budgets(cell: Cell) -> int:
    return int(cell.rows.loc[cell.rows["metric"] == "learning_return", "horizon"].nunique())


def _with_contrast(frames: np.ndarray) -> np.ndarray:
    return np.asarray(np.interp(frames, (darkest(frames), 255), (0, 255)), np.uint8)
