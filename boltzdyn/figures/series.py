"""Forecasts of a user's columns, as the commands draw them."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from boltzdyn import storage
from boltzdyn.core.alarms import Alarms
from boltzdyn.data.columns import unit_of
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.figures.pictures import BAND, BLACK, BLUE, DPI, GREY, RED, WIDE, Picture, fitted

MOST_COLUMNS, MOST_ROWS = 6, 20_000
PANEL = 1.3  # inches
FAR_ORIGIN = 1000  # lengths of a recording, beyond which ticks of its times would be too long


class TimeAxis:
    """Trajectories end to end, with a break after each. Without `data`, it counts rows."""

    def __init__(
        self, lengths: Sequence[int], data: Trajectories | None, most: int = MOST_ROWS
    ) -> None:
        self.most, self.is_cut = most, sum(lengths) + len(lengths) - 1 > most
        if data is None or [*lengths] != [len(piece) for piece in data.states]:
            self.label, pieces = "row", [1.0 + np.arange(rows) for rows in lengths]
        else:
            self.label = time_label(data.time_unit if data.dt or data.times else "steps")
            pieces = data.times or [np.arange(rows) * (data.dt or 1.0) for rows in lengths]
        step = float(np.median(steps)) if len(steps := np.diff(pieces[0])) else 1.0
        if any(one[-1] >= other[0] for one, other in pairwise(pieces)):
            ends = np.cumsum([0, *(own[-1] - own[0] + step for own in pieces[:-1])])
            pieces = [own - own[0] + end for own, end in zip(pieces, ends, strict=True)]
            self.label += ", with the trajectories end to end"
        elif abs(origin := pieces[0][0]) > FAR_ORIGIN * (pieces[-1][-1] - origin + step):
            pieces = [own - origin for own in pieces]
            self.label += f" after {origin:.15g}"
        self.times = np.concatenate([np.append(own, own[-1]) for own in pieces])[:most]

    def joined(self, pieces: Sequence[np.ndarray], column: int) -> np.ndarray:
        return np.concatenate([np.append(own[:, column], np.nan) for own in pieces])[: self.most]


def time_label(unit: str | None) -> str:
    return f"time [{unit}]" if unit else "time"


def with_unit(name: str, unit: str | None) -> str:
    """A name that may already hold its unit."""
    return name if not unit or unit_of(name) else f"{name} [{unit}]"


def _labels(names: Sequence[str], data: Trajectories | None) -> list[str]:
    units = dict(zip(data.names or (), data.units or (), strict=False)) if data else {}
    return [with_unit(name, units.get(name)) for name in names]


def draw_series(
    path: Path,
    title: str,
    names: Sequence[str],
    truth: Sequence[np.ndarray] | None,
    result: Any,
    creator: str,
    data: Trajectories | None = None,
) -> None:
    """`result` is a forecast, or else an array for each trajectory of `data`."""
    parts = (
        [result] if isinstance(result, list) else [result.mean, *map(result.quantile, (0.05, 0.95))]
    )
    axis, picture = TimeAxis([*map(len, parts[0])], data), _panels(_labels(names, data))
    for index, axes in enumerate(picture.axes):
        known = None if truth is None else axis.joined(truth, index)
        draw_band(axes, axis.times, known, *(axis.joined(part, index) for part in parts))
    _save(picture, axis, title, path, creator)


def draw_scores(
    path: Path,
    title: str,
    scores: Sequence[np.ndarray],
    alarms: Alarms | None,
    creator: str,
    data: Trajectories,
) -> None:
    """Each row's score, and each sensor's residual. Sensors with the most alarms are kept."""
    columns: list[int] = []
    if alarms:
        counts = np.concatenate(alarms.by_sensor).sum(axis=0)
        columns = sorted(np.argsort(-counts, kind="stable")[: MOST_COLUMNS - 1].tolist())
    labels = _labels([(data.names or ())[column] for column in columns], data)
    picture = _panels(["score [nats]", *(f"residual of {label}" for label in labels)])
    axis, (first, *others) = TimeAxis([*map(len, scores)], data), picture.axes
    first.plot(axis.times, axis.joined([own[:, None] for own in scores], 0), linewidth=0.6)
    for axes, column in zip(others, columns, strict=True):
        assert alarms
        residuals, raised = (axis.joined(p, column) for p in (alarms.residuals, alarms.by_sensor))
        axes.axhline(0, color=GREY, linewidth=0.5)
        axes.plot(axis.times, residuals, color=BLACK, linewidth=0.5, label="residual")
        marked = axis.times[raised == 1], residuals[raised == 1]
        axes.plot(*marked, "o", color=RED, markersize=1.5, label="alarm")
    _save(picture, axis, title, path, creator)


def draw_band(
    axes: Axes, times: np.ndarray, truth: np.ndarray | None, mean: np.ndarray, *band: np.ndarray
) -> None:
    if band:
        low, high = band
        axes.fill_between(times, low, high, color=BLUE, alpha=BAND, lw=0, label="90 % interval")
    if truth is not None:
        axes.plot(times, truth, color=BLACK, linewidth=0.5, label="recorded")
    axes.plot(times, mean, color=BLUE, linewidth=0.9, linestyle=(0, (3, 1)), label="model")


def _panels(labels: Sequence[str]) -> Picture:
    shown = labels[:MOST_COLUMNS]
    picture = Picture((WIDE, 0.7 + PANEL * len(shown)), len(shown), sharex=True)
    for axes, label in zip(picture.axes, shown, strict=True):
        axes.set_ylabel(fitted(label, PANEL))
    return picture


def _save(picture: Picture, axis: TimeAxis, title: str, path: Path, creator: str) -> None:
    remark = f" (the first {axis.most:,} steps)" * axis.is_cut
    picture.axes[0].set_title(title + remark, parse_math=False)
    picture.axes[-1].set_xlabel(axis.label, parse_math=False)
    for axes in [own for own in picture.axes if own.get_legend_handles_labels()[0]][:1]:
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    with storage.atomic(path) as partial:
        kind = path.suffix[1:].lower()
        picture.figure.savefig(partial, format=kind, dpi=DPI // 2, metadata={"Creator": creator})
