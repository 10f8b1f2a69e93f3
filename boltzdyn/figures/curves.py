"""Figures 2 and 3: errors during training, on a fixed part of the reported split."""

from collections.abc import Callable
from itertools import product
from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from boltzdyn.figures import paper, units
from boltzdyn.figures.numbers import Cell, Numbers
from boltzdyn.figures.pictures import (
    BAND,
    BLACK,
    COLOURS,
    GREY,
    MARKERS,
    Picture,
    at_most,
    few_ticks,
    make_logarithmic,
    panels,
    say_nothing_came,
)
from boltzdyn.figures.readings import Reading, keys_of, labels_of, place_name, readings

AVERAGED_EPOCHS, SHORT_RUN = 5, 50  # in shorter runs every epoch is shown
MARK_SPACING = 0.2  # of the axes' diagonal
MOST_READINGS = 6
LINE_COLOURS = BLACK, *(colour for colour in COLOURS if colour != BLACK)
KINDS: dict[str, dict[str, Any]] = {
    "prediction": {"linestyle": "-"},
    "reconstruction": {"linestyle": "--", "fillstyle": "none"},
}


def rules(numbers: Numbers) -> Picture:
    """At the shortest history and the lowest gain at which another rule than SMcCD ran."""
    others = [
        cell
        for cell in numbers.cells(every_dataset=True)
        if cell["model"] == "frbm" and cell["rule"] in paper.RULES and cell["rule"] != "smccd"
    ]
    listed = readings(numbers)
    bare = dict.fromkeys(cell["dataset"] for cell in others)
    listed += [Reading(numbers, n, "", {}) for n in bare if all(r.dataset != n for r in listed)]
    places = set()

    def lines(own: Reading) -> dict[str, Cell]:
        theirs = [(c["history"], c["gain"]) for c in others if c["dataset"] == own.dataset]
        places.add(place := min(theirs or own.cells))
        return {name: own.cell(*place, rule) for rule, name in paper.RULES.items()}

    picture = _plot(numbers, listed, lines)
    where = " or ".join(map(place_name, sorted(places)))
    picture.title = f"Errors of the fRBM during training for each learning rule, at {where}"
    return picture


def history(numbers: Numbers) -> Picture:
    """The plainest setting, the longest history at its gain, and the best setting."""

    def lines(own: Reading) -> dict[str, Cell]:
        plainest, best = min(own.cells), own.best_and_plainest()[0]
        places = plainest, (best[0], plainest[1]), best
        shown = own.cells if len(own.cells) <= len(paper.RULES) else places
        return {place_name(place): own.cell(*place) for place in sorted(shown)}

    picture = _plot(numbers, readings(numbers), lines)
    picture.title = "Errors of the fRBM during training by SMcCD, by history t_N and gain g"
    return picture


def _plot(
    numbers: Numbers, listed: list[Reading], lines: Callable[[Reading], dict[str, Cell]]
) -> Picture:
    """One reading fills a column, with the state above the action. Several get a row each."""
    listed, more = at_most(MOST_READINGS, listed, "variants")
    shown = [{name: cell for name, cell in lines(own).items() if cell} for own in listed]
    names = list(dict.fromkeys(name for cells in shown for name in cells))
    longest = max((len(c.curve("state_sse")) for own in shown for c in own.values()), default=0)
    span = AVERAGED_EPOCHS if longest >= SHORT_RUN else 1
    has_actions = any(not c.curve("action_sse").empty for own in shown for c in own.values())
    places = list(product(zip(listed, shown, strict=True), ("state", "action")[: 1 + has_actions]))
    picture, keys = panels(len(places), 2 if len(listed) > 1 else 1, 1.9), keys_of(listed)
    for axes, ((own, cells), target) in zip(picture.axes, places, strict=False):
        for name, cell in cells.items():
            for kind, metric in zip(KINDS, ("sse", "reconstruction_sse"), strict=True):
                # Some curves coincide, so each has its marks at other places.
                shift = (names.index(name) + (kind == "reconstruction") / 2) / len(names)
                look = _look(names.index(name)) | KINDS[kind]
                _curve(axes, cell, f"{target}_{metric}", span, shift, look)
        if axes.lines:
            make_logarithmic(axes)
        else:
            say_nothing_came(axes)
        lost = ", ".join(name for name, cell in cells.items() if cell.finished != cell.runs)
        title = [", ".join(labels_of(own, keys)), lost and f"(diverged: {lost})"]
        label = units.label(numbers, [own.dataset], f"{target}_sse", is_curve=True)
        picture.label(axes, "epoch", label, " ".join(filter(None, title)))
        axes.xaxis.set_major_locator(few_ticks(True))
        axes.grid()
    entries = [(Line2D([], [], **_look(rank)), name) for rank, name in enumerate(names)]
    entries += [(Line2D([], [], color=GREY, **look), kind) for kind, look in KINDS.items()]
    picture.legend(entries=entries)
    picture.note = (
        f"Measured on at most {numbers.study['evaluation']['monitor']} trajectories"
        + f", and averaged over {span} epochs" * (span > 1)
        + ". Where there are several seeds, a line is their mean and its band their range."
        + " For discrete actions the error is taken before calibration, unlike the tables'."
        * any(units.has_choices(numbers, own.dataset) for own in listed)
        + more
    )
    return picture


def _look(rank: int) -> dict[str, Any]:
    return {"color": LINE_COLOURS[rank % len(LINE_COLOURS)], "marker": MARKERS[rank % len(MARKERS)]}


def _curve(
    axes: Axes, cell: Cell, metric: str, span: int, shift: float, look: dict[str, Any]
) -> None:
    """Seeds that diverged are shown only if all did."""
    seeds = cell.curve(metric)
    if (seeds := seeds[[run for run in cell.finished if run in seeds] or seeds.columns]).empty:
        return
    blocks = (seeds.index - 1) // span
    epochs, means = seeds.index.to_series().groupby(blocks).max(), seeds.groupby(blocks).mean()
    marks = (MARK_SPACING * shift, MARK_SPACING) if len(epochs) > 4 else None
    axes.plot(epochs, means.mean(axis=1), markevery=marks, **look)
    if means.shape[1] > 1:
        extremes = means.min(axis=1), means.max(axis=1)
        axes.fill_between(epochs, *extremes, color=look["color"], alpha=BAND, linewidth=0)
