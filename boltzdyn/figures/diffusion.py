"""The models in continuous time: what they learned, how a slope shapes noise, and recall."""

import numpy as np
from scipy import stats

from boltzdyn.data.binned import density_and_accelerations
from boltzdyn.data.public.diffusions import oscillator_paths, well_drift, well_paths
from boltzdyn.energy.drift import outputs
from boltzdyn.figures import units
from boltzdyn.figures.leaderboard import ranked
from boltzdyn.figures.numbers import Cell, Numbers
from boltzdyn.figures.pictures import (
    BAND,
    BLACK,
    COLUMN,
    GREY,
    PAGE,
    WIDE,
    Picture,
    panels,
    style,
)

CAPACITY = 0.138  # patterns a unit (Amit, Gutfreund and Sompolinsky 1985)
TRUTHS, TRUE_PATHS = {"double-well": well_paths, "oscillator": oscillator_paths}, 200
FAINT = "#C4C4C4"
SLOPES, STEP_MEAN, STEP_NOISE = (0.5, 2.0, 10.0), 0.2, 0.4


def equations(numbers: Numbers) -> Picture:
    """A row for each data set, of its first column."""
    rows = {
        dataset: shown
        for dataset, cells in ranked(numbers).items()
        if (shown := [cell for cell in cells if cell.example("portrait") is not None])
    }
    if not rows:
        return panels(0, 1)
    picture = Picture((WIDE, min(1.6 * len(rows), PAGE)), len(rows), 3)
    models = dict.fromkeys(cell["model"] for cells in rows.values() for cell in cells)
    names = sorted(models, key=lambda model: model != "diffusion-network")
    for row, (dataset, cells) in enumerate(rows.items()):
        drift, density, path = picture.axes[3 * row : 3 * row + 3]
        cells.sort(key=lambda cell: cell["model"] != "diffusion-network")
        edges, is_lone = _example(cells[0], "edges"), cells[0].example("drift") is not None
        places, source = (edges[1:] + edges[:-1]) / 2, numbers.study["datasets"][dataset]["source"]
        recorded = _example(cells[0], "recorded_portrait")
        density.fill_between(places, recorded[0], color=FAINT, lw=0, label="training data")
        drift.plot(places, _drifts(is_lone, None, recorded), color=FAINT, linewidth=1.5)
        for cell in cells:
            own, look = _example(cell, "portrait"), style(names.index(cell["model"]))
            look |= {"markevery": 0.2, "markersize": 2.8}
            drift.plot(places, _drifts(is_lone, cell.example("drift"), own), **look)
            density.plot(places, own[0], label=cell["model"], **look)
        if source in TRUTHS:
            truth, known = _truth(source, edges), source == "double-well"
            lines = _drifts(is_lone, well_drift(places) if known else None, truth)
            drift.plot(places, lines, ":", color=BLACK)
            density.plot(places, truth[0], ":", color=BLACK, label="truth")
        series = _example(cells[0], "recorded")
        simulated = _example(cells[0], "path")[: max(len(series), 500)]
        colour = style(names.index(cells[0]["model"]))["color"]
        for line, own_colour, width in ((series, FAINT, 0.9), (simulated, colour, 0.45)):
            times, unit = units.times(numbers, dataset, np.arange(len(line)))
            path.plot(times, line, color=own_colour, linewidth=width)
        x, per = f"x ({units.DATA})", "s" if unit == "s" else "time unit"
        what = f"drift (x / {per})" if is_lone else f"acceleration (x / {per}²)"
        picture.label(drift, x, what, dataset)
        picture.label(density, x, "density (1 / x)", dataset)
        picture.label(path, f"time ({unit})", x, dataset)
    picture.legend()
    picture.title = "Learned equations of motion, for the first column x of each data set"
    picture.note = (
        "Left: the drift, or for a model with further units the mean acceleration while x rises "
        "and while it falls. Middle: the stationary density. Right: a simulated path of the first "
        "model, over one of the data."
    )
    return picture


def _truth(source: str, edges: np.ndarray) -> np.ndarray:
    data = TRUTHS[source](TRUE_PATHS)
    return density_and_accelerations([piece[:, 0] for piece in data.states], data.dt or 1.0, edges)


def _drifts(is_lone: bool, drift: np.ndarray | None, binned: np.ndarray) -> np.ndarray:
    """A column for each line. A lone unit's drift is shown where its paths go."""
    if not is_lone:
        return binned[1:].T
    return np.where(binned[0] > 0, np.nan if drift is None else drift, np.nan)


def _example(cell: Cell, name: str) -> np.ndarray:
    return np.asarray(cell.example(name))


def slopes(numbers: Numbers) -> Picture:
    """After a step, x is Gaussian with the mean x + μΔt and the variance σ²Δt."""
    picture, states, zero = Picture((COLUMN, 1.7), 1, 2), np.linspace(-4, 4, 2001), np.zeros(1)
    curves, densities = picture.axes
    edges = np.linspace(-1, 1, 101)
    for rank, slope in enumerate(SLOPES):
        look = style(rank) | {"marker": ""}
        curves.plot(states, outputs(states, zero + slope, zero), label=f"a = {slope:g}", **look)
        with np.errstate(divide="ignore"):
            masses = np.diff(stats.norm(STEP_MEAN, STEP_NOISE).cdf(2 * np.arctanh(edges) / slope))
        densities.plot((edges[1:] + edges[:-1]) / 2, masses / np.diff(edges), **look)
    curves.fill_between(
        states,
        stats.norm(STEP_MEAN, STEP_NOISE).pdf(states) - 1,
        -1,
        color=GREY,
        alpha=0.3,
        linewidth=0,
        label="density of x",
    )
    picture.label(curves, "state x", "output φ(x)")
    picture.label(densities, "output φ(x)", "density")
    picture.legend()
    picture.title = "How the slope a of a unit's activation shapes its noise"
    picture.note = (
        "Left: the activation, over the Gaussian density of the state after one step. Right: the "
        "density of the output that each slope makes of it. All quantities are dimensionless."
    )
    return picture


def recall(numbers: Numbers) -> Picture:
    picture, lines = Picture((COLUMN, 2.1)), dict[str, list[Cell]]()
    (axes,) = picture.axes
    for cell in numbers.cells_of("memories"):
        lines.setdefault(cell.title, []).append(cell)
    for rank, (title, cells) in enumerate(lines.items()):
        cells.sort(key=lambda cell: cell.mean("load"))
        loads, look = [cell.mean("load") for cell in cells], style(rank)
        seeds = [cell.values("overlap") for cell in cells]
        low, mean, high = ([own.agg(how) for own in seeds] for how in ("min", "mean", "max"))
        errors = [cell.select("overlap")["stderr"].astype(float).mean() for cell in cells]
        axes.errorbar(loads, mean, errors, label=title, elinewidth=0.6, **look)
        axes.fill_between(loads, low, high, color=look["color"], alpha=BAND, linewidth=0)
    axes.axvline(CAPACITY, color=GREY, linestyle=":", label=f"capacity in theory, {CAPACITY}")
    picture.label(axes, "load (patterns per unit)", "overlap with the pattern")
    picture.legend()
    picture.title = "Recall of Hopfield networks against their load"
    picture.note = (
        "From cues with a tenth of their bits flipped. Bars are ± the standard error over cues, "
        "and bands the range over seeds, where there are several."
    )
    return picture
