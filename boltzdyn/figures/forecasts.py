"""A free run of each data set's best model, beside the recording."""

import numpy as np
from matplotlib.axes import Axes

from boltzdyn.figures import strips, units
from boltzdyn.figures.leaderboard import ranked
from boltzdyn.figures.numbers import Cell, Numbers
from boltzdyn.figures.pictures import Picture, panels
from boltzdyn.figures.series import draw_band

FRAMES = 8


def draw(numbers: Numbers) -> Picture:
    """The best that is no baseline, where the states are real or images."""
    best = [next((c for c in own if not c.is_baseline), own[0]) for own in ranked(numbers).values()]
    shown = [(cell, _frames(cell)) for cell in best]
    shown = [(cell, block) for cell, block in shown if block or _has_lines(cell)]
    rhythmic = [c for c in numbers.cells_of("recordings") if c.example("late_run") is not None]
    rhythmic = [cell for cell in rhythmic if not cell.is_baseline and not _frames(cell)]
    picture = panels(len(shown) + bool(rhythmic), 2, 1.6)
    for axes, (cell, block) in zip(picture.axes, shown, strict=False):
        if block:
            strips.draw(axes, block, 1)
        else:
            name = units.state(cell.example("state_name"))
            _lines(picture, axes, cell, "free_run", name, "")
    picture.title = "Free runs of each data set's best model that is no baseline"
    if not all(block for _, block in shown):
        picture.note = "A curve is of the column that varies most, with the model's 90 % interval."
    if rhythmic:
        cell = max(rhythmic, key=lambda c: np.nan_to_num(c.mean("late_rhythm", None, "validation")))
        name = units.state(None)
        _lines(picture, picture.axes[len(shown)], cell, "late_run", name, ", generated")
        picture.note += (
            " The last panel has the end of 500 generated steps, of the model that best keeps its "
            "data's rhythm, beside a piece of the recording. Their phases need not agree."
        )
    picture.legend()
    return picture


def _has_lines(cell: Cell) -> bool:
    is_real = cell.has("coverage_90", "state") and not units.has_images(
        cell.numbers, cell["dataset"]
    )
    return is_real and cell.example("free_run") is not None


def _lines(picture: Picture, axes: Axes, cell: Cell, example: str, name: str, remark: str) -> None:
    lines = np.asarray(cell.example(example))
    times, unit = units.times(cell.numbers, cell["dataset"], np.arange(lines.shape[1]))
    draw_band(axes, times, *lines)
    picture.label(axes, f"time ({unit})", name, f"{cell['model']} on {cell['dataset']}{remark}")


def _frames(cell: Cell) -> strips.Block | None:
    """Without a free run of frames, those that were predicted one step ahead."""
    truth, free = cell.example("true_frames"), cell.example("free_run_frames")
    if truth is None or (own := cell.example("predicted_frames") if free is None else free) is None:
        return None
    count = min(len(truth), len(own))
    steps = np.arange(0, count, -(-count // FRAMES))
    times, unit = units.times(cell.numbers, cell["dataset"], steps + 1)
    title = f"{cell['model']} on {cell['dataset']}" + ", one step ahead" * (free is None)
    rows: dict[str, np.ndarray | str] = {"model": own[steps], "recorded": truth[steps]}
    return strips.Block(title, rows, [*times], f"time ({unit})")
