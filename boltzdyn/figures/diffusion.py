"""The models in continuous time: what they learned, how a slope shapes noise, and recall."""

import numpy as np
from scipy import stats

from boltzdyn.data.public.diffusions import WELL_NOISE, well_drift
from boltzdyn.energy.drift import outputs
from boltzdyn.figures.leaderboard import ranked
from boltzdyn.figures.numbers import Cell, Numbers
from boltzdyn.figures.pictures import BLACK, BLUE, GREY, ORANGE, Picture, panels, typeset

CAPACITY = 0.138  # patterns a unit (Amit, Gutfreund and Sompolinsky 1985)
SLOPES, STEP_MEAN, STEP_NOISE = (0.5, 2.0, 10.0), 0.2, 0.4


def equations(numbers: Numbers) -> Picture:
    """A row for each data set, of its first column."""
    rows = {
        dataset: shown
        for dataset, cells in ranked(numbers).items()
        if (shown := [cell for cell in cells if cell.example("stationary") is not None])
    }
    picture = panels(3 * len(rows), 3.6, 2.1, 3)
    for row, (dataset, cells) in enumerate(rows.items()):
        drift, density, path = picture.axes[3 * row : 3 * row + 3]
        cells.sort(key=lambda cell: cell["model"] != "diffusion-network")
        for cell, colour in zip(cells, (BLUE, ORANGE), strict=False):
            places, own, recorded, slopes = _example(cell, "stationary")
            drift.plot(places, slopes, color=colour, label=cell["model"])
            density.plot(places, own, color=colour)
        density.fill_between(places, recorded, color=GREY, alpha=0.3, linewidth=0, label="recorded")
        if numbers.study["datasets"][dataset]["source"] == "double-well":
            drift.plot(places, well_drift(places), "--", color=BLACK, label="truth")
            weights = np.exp((places**2 - places**4 / 2) / WELL_NOISE**2)
            density.plot(places, weights / np.trapezoid(weights, places), "--", color=BLACK)
        path.plot(_example(cells[0], "recorded"), color=GREY, linewidth=0.5)
        path.plot(
            _example(cells[0], "path")[: max(len(_example(cells[0], "recorded")), 500)],
            color=BLUE,
            linewidth=0.5,
        )
        drift.set(title=typeset(f"{dataset}: mean drift"), xlabel="x")
        density.set(title="stationary density; the data in grey", xlabel="x")
        path.set(title="a simulated path; the data in grey", xlabel="row")
    if rows:
        picture.legend()
    return picture


def _example(cell: Cell, name: str) -> np.ndarray:
    return np.asarray(cell.example(name))


def slopes(numbers: Numbers) -> Picture:
    """After a step, x is Gaussian with the mean x + μΔt and the variance σ²Δt."""
    picture, states, zero = Picture((8, 3), 1, 2), np.linspace(-4, 4, 2001), np.zeros(1)
    curves, spread = picture.axes
    edges = np.linspace(-1, 1, 101)
    for slope in SLOPES:
        curves.plot(states, outputs(states, zero + slope, zero), label=f"a = {slope:g}")
        with np.errstate(divide="ignore"):
            masses = np.diff(stats.norm(STEP_MEAN, STEP_NOISE).cdf(2 * np.arctanh(edges) / slope))
        spread.stairs(masses / np.diff(edges), edges, linewidth=1.3)
    curves.fill_between(
        states,
        stats.norm(STEP_MEAN, STEP_NOISE).pdf(states) - 1,
        -1,
        color=GREY,
        alpha=0.3,
        linewidth=0,
        label="density of x",
    )
    curves.set(xlabel="x", ylabel="φ(x)", title="The activation")
    spread.set(xlabel="φ(x)", ylabel="density", title="The same noise, through each slope")
    picture.legend()
    return picture


def recall(numbers: Numbers) -> Picture:
    picture, points = Picture((6.5, 3.2)), dict[str, list[tuple[float, float, float]]]()
    (axes,) = picture.axes
    for cell in numbers.cells_of("memories"):
        error = cell.select("overlap")["stderr"].mean()
        points.setdefault(cell.title, []).append((cell.mean("load"), cell.mean("overlap"), error))
    for title, own in points.items():
        loads, overlaps, errors = np.transpose(sorted(own))
        axes.errorbar(loads, overlaps, errors, marker="o", markersize=3, label=title)
    axes.axvline(CAPACITY, color=GREY, linestyle="--", label=f"{CAPACITY} in theory")
    axes.set(
        xlabel="patterns a unit",
        ylabel="overlap after recall",
        title="From cues with a tenth of their bits flipped",
    )
    picture.legend()
    return picture
