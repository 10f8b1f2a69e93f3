"""The models in continuous time: what they learned, how a slope shapes noise, and recall."""

import numpy as np
from scipy import stats

from boltzdyn.data.binned import density_and_accelerations
from boltzdyn.data.public.diffusions import oscillator_paths, well_drift, well_paths
from boltzdyn.energy.drift import outputs
from boltzdyn.figures.leaderboard import ranked
from boltzdyn.figures.numbers import Cell, Numbers
from boltzdyn.figures.pictures import BLACK, BLUE, GREY, ORANGE, Picture, panels, typeset

CAPACITY = 0.138  # patterns a unit (Amit, Gutfreund and Sompolinsky 1985)
TRUTHS, TRUE_PATHS = {"double-well": well_paths, "oscillator": oscillator_paths}, 200
SLOPES, STEP_MEAN, STEP_NOISE = (0.5, 2.0, 10.0), 0.2, 0.4


def equations(numbers: Numbers) -> Picture:
    """A row for each data set, of its first column."""
    rows = {
        dataset: shown
        for dataset, cells in ranked(numbers).items()
        if (shown := [cell for cell in cells if cell.example("portrait") is not None])
    }
    picture = panels(3 * len(rows), 3.8, 2.2, 3)
    for row, (dataset, cells) in enumerate(rows.items()):
        drift, density, path = picture.axes[3 * row : 3 * row + 3]
        cells.sort(key=lambda cell: cell["model"] != "diffusion-network")
        edges, is_lone = _example(cells[0], "edges"), cells[0].example("drift") is not None
        places, source = (edges[1:] + edges[:-1]) / 2, numbers.study["datasets"][dataset]["source"]
        recorded = _example(cells[0], "recorded_portrait")
        density.fill_between(places, recorded[0], color=GREY, alpha=0.3, label="training data")
        drift.plot(places, _drifts(is_lone, None, recorded), color=GREY, linewidth=0.8)
        for cell, colour in zip(cells, (BLUE, ORANGE), strict=False):
            own = _example(cell, "portrait")
            drift.plot(places, _drifts(is_lone, cell.example("drift"), own), color=colour)
            density.plot(places, own[0], color=colour, label=cell["model"])
        if source in TRUTHS:
            truth, known = _truth(source, edges), source == "double-well"
            lines = _drifts(is_lone, well_drift(places) if known else None, truth)
            drift.plot(places, lines, "--", color=BLACK)
            density.plot(places, truth[0], "--", color=BLACK, label="truth")
        series = _example(cells[0], "recorded")
        path.plot(series, color=GREY, linewidth=0.5)
        path.plot(_example(cells[0], "path")[: max(len(series), 500)], color=BLUE, linewidth=0.5)
        what = "drift" if is_lone else "acceleration, rising and falling"
        drift.set(title=typeset(f"{dataset}: {what}"), xlabel="x")
        density.set(title="stationary density", xlabel="x")
        path.set(title="a simulated path; the data in grey", xlabel="row")
    if rows:
        picture.legend(1)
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
    picture, states, zero = Picture((8, 3), 1, 2), np.linspace(-4, 4, 2001), np.zeros(1)
    curves, densities = picture.axes
    edges = np.linspace(-1, 1, 101)
    for slope in SLOPES:
        curves.plot(states, outputs(states, zero + slope, zero), label=f"a = {slope:g}")
        with np.errstate(divide="ignore"):
            masses = np.diff(stats.norm(STEP_MEAN, STEP_NOISE).cdf(2 * np.arctanh(edges) / slope))
        densities.stairs(masses / np.diff(edges), edges, linewidth=1.3)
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
    densities.set(xlabel="φ(x)", ylabel="density", title="The same noise, through each slope")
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
