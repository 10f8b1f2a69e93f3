"""Forecasts of a user's columns, as the commands draw them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from boltzdyn import storage
from boltzdyn.figures.pictures import BAND, BLACK, BLUE, DPI, WIDE, Picture

MOST_COLUMNS, MOST_ROWS = 6, 20_000


def draw_series(
    path: Path,
    title: str,
    names: Sequence[str],
    truth: Sequence[np.ndarray] | None,
    result: Any,
    creator: str,
) -> None:
    """`result` is a forecast, or else an array for each trajectory. Trajectories run end to end."""
    shown = names[:MOST_COLUMNS]
    picture = Picture((WIDE, 0.7 + 1.3 * len(shown)), len(shown), sharex=True)
    parts = (
        [result] if isinstance(result, list) else [result.mean, *map(result.quantile, (0.05, 0.95))]
    )
    for index, (axes, name) in enumerate(zip(picture.axes, shown, strict=True)):
        known = None if truth is None else _joined(truth, index)
        lines = [_joined(part, index) for part in parts]
        draw_band(axes, np.arange(len(lines[0])), known, *lines)
        axes.set_ylabel(name, parse_math=False)
    rows = sum(map(len, parts[0]))
    picture.axes[0].set_title(
        title + (f" (the first {MOST_ROWS:,} steps)" if rows > MOST_ROWS else ""), parse_math=False
    )
    picture.axes[-1].set_xlabel("step")
    picture.axes[0].legend(loc="upper left", bbox_to_anchor=(1, 1))
    with storage.atomic(path) as partial:
        kind = path.suffix[1:].lower()
        picture.figure.savefig(partial, format=kind, dpi=DPI // 2, metadata={"Creator": creator})


def draw_band(
    axes: Axes, times: np.ndarray, truth: np.ndarray | None, mean: np.ndarray, *band: np.ndarray
) -> None:
    if band:
        low, high = band
        axes.fill_between(times, low, high, color=BLUE, alpha=BAND, lw=0, label="90 % interval")
    if truth is not None:
        axes.plot(times, truth, color=BLACK, linewidth=0.5, label="recorded")
    axes.plot(times, mean, color=BLUE, linewidth=0.9, linestyle=(0, (3, 1)), label="model")


def _joined(pieces: Sequence[np.ndarray], column: int) -> np.ndarray:
    """With a break after each."""
    return np.concatenate([np.append(piece[:, column], np.nan) for piece in pieces])[:MOST_ROWS]
