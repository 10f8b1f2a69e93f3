"""The pictures of `boltzdyn report`, as SVG. A dictionary of lines is keyed by their names."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from io import StringIO
from typing import Any, ParamSpec

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes

from boltzdyn.figures.pictures import BAND, BLACK, BLUE, GREY, ORANGE, RED, SKY, Picture, fitted
from boltzdyn.figures.series import TimeAxis

WIDTH = 9.5  # inches
MOST_POINTS = 3000  # of a line that stays a path; a longer one becomes pixels
# Text stays text, so that the browser supplies any letters that Matplotlib's fonts lack.
STYLE: Any = {
    "font.family": ["DejaVu Sans", "sans-serif"],
    "svg.fonttype": "none",
    "svg.hashsalt": "boltzdyn",
    "axes.formatter.limits": (-4, 6),
}
MODEL, ARX, UP, DOWN = "model", "ARX", "model, step up", "model, step down"
LOOKS: dict[str, dict[str, Any]] = {
    MODEL: {"color": BLUE, "linewidth": 1.1, "zorder": 3},
    ARX: {"color": ORANGE, "linewidth": 0.9, "linestyle": "--"},
    UP: {"color": SKY, "linewidth": 0.9},
    DOWN: {"color": SKY, "linewidth": 0.9, "linestyle": ":"},
}
Lines = Mapping[str, np.ndarray]
Arguments = ParamSpec("Arguments")


def _as_svg(draw: Callable[Arguments, Picture]) -> Callable[Arguments, str]:
    @wraps(draw)
    def drawn(*arguments: Arguments.args, **options: Arguments.kwargs) -> str:
        with mpl.rc_context(STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            picture, text = draw(*arguments, **options), StringIO()
            picture.legend()
            picture.figure.savefig(text, format="svg", dpi=160, metadata={"Date": None})
        return text.getvalue()

    return drawn


def _label(axes: Axes, x: str = "", y: str = "", title: str = "", inches: float = 1.0) -> None:
    axes.set_xlabel(fitted(x, WIDTH))
    axes.set_ylabel(fitted(y, inches))
    axes.set_title(fitted(title, 1.8))
    axes.grid(True)


def _limit(axes: Axes, trusted: np.ndarray, slack: float) -> None:
    """A run that blows up must not flatten the rest."""
    if np.isfinite(trusted).any() and (span := np.nanmax(trusted) - np.nanmin(trusted)):
        low, high = axes.get_ylim()
        lowest, highest = np.nanmin(trusted) - slack * span, np.nanmax(trusted) + slack * span
        axes.set_ylim(max(low, lowest), min(high, highest))


@_as_svg
def draw_fit(
    axis: TimeAxis,
    states: Sequence[tuple[str, np.ndarray, Lines, Sequence[np.ndarray]]],
    actions: Sequence[tuple[str, np.ndarray]],
    learned: np.ndarray | None,
) -> Picture:
    """Each state is its label, its recording, the free runs, and the model's band."""
    heights = [1.7, 0.9] * len(states) + [0.9] * len(actions)
    picture = Picture((WIDTH, 0.4 + sum(heights)), len(heights), sharex=True, height_ratios=heights)
    times, panels = axis.times, iter(picture.axes)
    for label, truth, runs, (low, high) in states:
        above, below = next(panels), next(panels)
        above.fill_between(times, low, high, color=BLUE, alpha=BAND, lw=0, label="90 % interval")
        above.plot(times, truth, color=BLACK, linewidth=0.6, label="recorded")
        for name, run in runs.items():
            above.plot(times, run, label=name, **LOOKS[name])
            below.plot(times, truth - run, **LOOKS[name])[0].set_linewidth(0.6)
        _limit(above, truth, 0.5)
        _limit(below, np.append(truth - runs[MODEL], 0), 2)
        _label(above, y=label, inches=1.4)
        _label(below, y=f"residual of {label}")
    for axes, (label, values) in zip(panels, actions, strict=True):
        axes.plot(times, values, color=BLACK, linewidth=0.6, drawstyle="steps-post")
        _label(axes, y=label)
    for axes in picture.axes:
        if learned is not None:
            shade: Any = {"color": GREY, "alpha": 0.12, "lw": 0, "label": "ARX was fitted here"}
            edges = np.flatnonzero(np.diff(learned, prepend=False, append=False)).reshape(-1, 2)
            for first, stop in edges[:MOST_POINTS]:
                axes.axvspan(times[first], times[stop - 1], **shade)
        axes.margins(x=0)
        for artist in (*axes.lines, *axes.collections):
            artist.set_rasterized(len(times) > MOST_POINTS)
    picture.axes[-1].set_xlabel(fitted(axis.label, WIDTH))
    picture.figure.align_ylabels()
    return picture


def _grid(rows: int, columns: int, height: float, **sharing: Any) -> Picture:
    return Picture((min(WIDTH, 1 + 4.5 * columns), 0.6 + height * rows), rows, columns, **sharing)


@_as_svg
def draw_steps(
    times: np.ndarray,
    time: str,
    responses: Lines,
    least: np.ndarray,
    states: Sequence[str],
    actions: Sequence[str],
) -> Picture:
    """Each response is (times, states, actions). One below `least` is to look flat."""
    picture = _grid(len(states), len(actions), 1.7, sharex=True)
    for axes, (row, column) in zip(
        picture.axes, np.ndindex(len(states), len(actions)), strict=True
    ):
        for name, response in responses.items():
            axes.plot(times, response[:, row, column], label=name, **LOOKS[name])
        own = [response[:, row, column] for name, response in responses.items() if name != ARX]
        _limit(axes, np.array(own), 1)
        (low, high), span = axes.get_ylim(), 5 * least[row, column]
        axes.set_ylim((-span, span) if max(-low, high) < span else (low, high))
        title = f"unit step of {actions[column]}" * (row == 0)
        change = f"change of {states[row]}" * (column == 0)
        _label(axes, time * (row == len(states) - 1), change, title, 1.4)
    return picture


@_as_svg
def draw_bode(
    frequencies: np.ndarray,
    unit: str,
    responses: Mapping[str, tuple[np.ndarray, np.ndarray]],
    states: Sequence[str],
    actions: Sequence[str],
) -> Picture:
    """Each response is magnitudes and phases, (frequencies, states, actions)."""
    picture = _grid(2 * len(states), len(actions), 1.25, sharex=True)
    for axes, (row, part, column) in zip(
        picture.axes, np.ndindex(len(states), 2, len(actions)), strict=True
    ):
        for name, (sizes, phases) in responses.items():
            decibels = 20 * np.log10(np.where(sizes > 0, sizes, np.nan))
            values = (phases + 0 * decibels if part else decibels)[:, row, column]
            axes.semilogx(frequencies, values, label=name, **LOOKS[name])
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter(mpl.ticker.NullFormatter())
        side = f"{'phase [°]' if part else 'gain [dB]'} of {states[row]}" * (column == 0)
        below = f"frequency [{unit}]" * (row == len(states) - 1) * part
        _label(axes, below, side, f"from {actions[column]}" * (row + part == 0))
    return picture


@_as_svg
def draw_poles(poles: Lines) -> Picture:
    picture = Picture((3.4, 3.4))
    (axes,), circle = picture.axes, np.exp(1j * np.linspace(0, 2 * np.pi, 200))
    axes.plot(circle.real, circle.imag, color=GREY, linewidth=0.6)
    for name, own in poles.items():
        both, marker = np.append(own, own.conj()), "x" if name == MODEL else "+"
        look: Any = {"color": LOOKS[name]["color"], "markersize": 7, "markeredgewidth": 1.2}
        axes.plot(both.real, both.imag, marker, label=name, **look)
    axes.set_aspect("equal")
    _label(axes, "real part", "imaginary part")
    return picture


@_as_svg
def draw_correlations(
    tests: Sequence[Sequence[Any]], states: Sequence[str], actions: Sequence[str]
) -> Picture:
    """For each state: its residuals' correlation with themselves, and then with each action."""
    picture = _grid(len(states), 1 + len(actions), 1.5, sharex=True, sharey="row")
    titles = ["with its own past", *(f"with past {name}" for name in actions)]
    for axes, (row, column) in zip(picture.axes, np.ndindex(len(states), len(titles)), strict=True):
        test = tests[row][column]
        axes.axhspan(-test.bound, test.bound, color=BLUE, alpha=BAND, lw=0, label="99 % by chance")
        colours = np.where(np.abs(test.values) > test.bound, RED, BLUE).tolist()
        axes.vlines(test.lags, 0, test.values, colours, linewidth=2)
        side = f"correlation of the residual of {states[row]}" * (column == 0)
        _label(
            axes, "lag [steps]" * (row == len(states) - 1), side, titles[column] * (row == 0), 1.2
        )
    return picture
