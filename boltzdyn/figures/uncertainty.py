"""Figures on whether predicted variances and probabilities can be trusted."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from boltzdyn.figures import paper, units
from boltzdyn.figures.names import COVERAGE
from boltzdyn.figures.numbers import ONE_SETTING, Cell, Numbers
from boltzdyn.figures.pictures import (
    BAND,
    BLACK,
    GREY,
    PAGE,
    SMALL,
    SPACING,
    WIDE,
    Picture,
    fitted,
    make_logarithmic,
    panels,
    style,
)

FEWEST = 5  # steps in a bin of confidence; the accuracy of fewer is noise


def calibration(numbers: Numbers) -> Picture:
    """A row for each data set: promised against true shares, and a proper score."""
    found = numbers.one_of_each_model("interval_score", "action_log_loss")
    groups = {
        dataset: [c for c in cells if c["model"] not in paper.STILL] or cells
        for dataset, cells in found.items()
    }
    if not groups:
        return panels(0, 1)
    picture = Picture((WIDE, min(2.1 * len(groups), PAGE)), len(groups), 2)
    names = list(dict.fromkeys(cell.title for cells in groups.values() for cell in cells))
    kinds = {dataset: units.has_choices(numbers, dataset) for dataset in groups}
    for row, (dataset, cells) in enumerate(groups.items()):
        shares, scores = picture.axes[2 * row : 2 * row + 2]
        is_discrete, title = kinds[dataset], dataset * (len(groups) > 1)
        metric = "action_log_loss" if is_discrete else "interval_score"
        shares.plot([0, 1], [0, 1], color=GREY, linewidth=0.6, label="perfect")
        for index, cell in enumerate(cells):
            look = style(names.index(cell.title))
            (_reliability if is_discrete else _coverage)(shares, cell, look)
            _bar(scores, index, cell.values(metric).to_numpy(float), look["color"])
        if is_discrete:
            picture.label(
                shares, "probability of the likeliest action", "share named rightly", title
            )
        else:
            picture.label(shares, "nominal coverage (share)", "share of actions covered", title)
        name = "log loss" if is_discrete else "score of 90 % intervals"
        picture.label(scores, units.label(numbers, [dataset], metric, name), title=title)
        scores.set_yticks(
            range(len(cells)), [fitted(cell.title, 1.8) for cell in cells], linespacing=SPACING
        )
        scores.set_ylim(max(map(len, groups.values())) - 0.4, -0.6)
        scores.margins(x=0.15)
        shares.grid()
    picture.legend()
    picture.title = "Calibration of the inferred actions"
    picture.note = (
        "Left: what a model promises against what comes true. "
        + "For continuous actions, that is how often central intervals cover them. "
        * (not all(kinds.values()))
        + (
            "For discrete actions, it is the accuracy by the model's confidence, pooled over "
            f"seeds, in bins of at least {FEWEST} steps. "
        )
        * any(kinds.values())
        + "Right: a proper score, of which lower is better. Bands and whiskers are the range over "
        f"seeds, where there are several. {ONE_SETTING}"
    )
    return picture


def _coverage(axes: Axes, cell: Cell, look: dict[str, Any]) -> None:
    matches = filter(None, map(COVERAGE.fullmatch, cell.rows["metric"].unique()))
    seeds = {int(match[1]) / 100: cell.values(match[0], "action") for match in matches}
    levels = sorted(level for level, values in seeds.items() if len(values))
    low, mean, high = ([seeds[p].agg(how) for p in levels] for how in ("min", "mean", "max"))
    axes.plot(levels, mean, label=cell.title, fillstyle="none", **look)
    axes.fill_between(levels, low, high, color=look["color"], alpha=BAND, linewidth=0)


def _reliability(axes: Axes, cell: Cell, look: dict[str, Any]) -> None:
    if not (seeds := cell.examples("reliability")):
        return
    confidence, accuracy, counts = np.nan_to_num(np.stack(seeds, axis=1))
    kept = counts.sum(axis=0) >= FEWEST
    confidence, accuracy, counts = confidence[:, kept], accuracy[:, kept], counts[:, kept]
    x, y = ((own * counts).sum(axis=0) / counts.sum(axis=0) for own in (confidence, accuracy))
    axes.plot(x, y, label=cell.title, **look)
    accuracy = np.where(counts >= FEWEST, accuracy, y)
    extremes = accuracy.min(axis=0), accuracy.max(axis=0)
    axes.fill_between(x, *extremes, color=look["color"], alpha=BAND, linewidth=0)


def _bar(axes: Axes, place: int, seeds: np.ndarray, colour: str) -> None:
    axes.barh(place, seeds.mean(), 0.65, color=colour, alpha=0.6, linewidth=0)
    if len(seeds) > 1:
        axes.plot([seeds.min(), seeds.max()], [place] * 2, "|-", color=BLACK, linewidth=0.7)
    beside: dict[str, Any] = {"textcoords": "offset points", "va": "center", "fontsize": SMALL}
    axes.annotate(f"{seeds.mean():#.3g}", (seeds.max(), place), (3, 0), **beside)


def novelty(numbers: Numbers) -> Picture:
    """For each data set, the models and then the nearest training frame."""
    groups = {
        dataset: cells
        for dataset in numbers.study["datasets"]
        if (cells := [c for c in numbers.cells_on(dataset) if c.example("own_novelty") is not None])
    }
    picture = panels(2 * len(groups), 2 if len(groups) > 1 else 1, 1.7)
    names = list(dict.fromkeys(cell.title for cells in groups.values() for cell in cells))
    areas = []
    for row, (dataset, cells) in enumerate(groups.items()):
        own, neighbour = picture.axes[2 * row : 2 * row + 2]
        for cell in cells:
            _by_angle(own, cell, "own_novelty", cell.title, style(names.index(cell.title)))
        _by_angle(
            neighbour, cells[0], "neighbour_novelty", "nearest training frame", {"color": BLACK}
        )
        make_logarithmic(own)
        labels = "summed variance (standardised units²)", "distance (standardised units)"
        for axes, label in zip((own, neighbour), labels, strict=True):
            left_out = numbers.study["datasets"][dataset]["leave_out"]
            look: dict[str, Any] = {"facecolor": "none", "edgecolor": "#BBBBBB", "hatch": "////"}
            axes.axvspan(*left_out, linewidth=0, zorder=0, label="angles left out", **look)
            picture.label(axes, "angle from upright (rad)", label, dataset * (len(groups) > 1))
            axes.xaxis.set_major_locator(MaxNLocator(7, integer=True))
        scores = [f"{cell.title} {cell.mean('novelty_auroc', 'spread'):.3f}" for cell in cells]
        scores.append(f"the distance {cells[0].mean('novelty_auroc', 'nearest-neighbour'):.3f}")
        areas.append(f" AUROC for the left-out angles on {dataset}: {'; '.join(scores)}.")
    picture.legend()
    picture.title = "Uncertainty by angle, with one range of angles never seen in training"
    picture.note = (
        "The variance predicted for the next frame before it is seen, and the distance to the "
        "nearest training frame. Lines are medians over transitions, and bands run from 10 to "
        "90 % of them; both are averaged over seeds."
    ) + "".join(areas)
    return picture


def _by_angle(axes: Axes, cell: Cell, example: str, name: str, look: dict[str, Any]) -> None:
    low, median, high = np.mean(cell.examples(example), axis=0).T
    angles = (np.arange(len(median)) + 0.5) / len(median) * 2 * np.pi - np.pi
    axes.plot(angles, median, label=name, markevery=3, **look)
    axes.fill_between(angles, low, high, color=look["color"], alpha=BAND, linewidth=0)
