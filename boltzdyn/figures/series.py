"""Forecasts of a user's columns, as the commands draw them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from boltzdyn import storage
from boltzdyn.figures.pictures import BLACK, BLUE, Picture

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
    picture = Picture((10, 1 + 1.8 * len(shown)), len(shown), sharex=True)
    parts = (
        [result] if isinstance(result, list) else [result.mean, *map(result.quantile, (0.05, 0.95))]
    )
    for index, (axes, name) in enumerate(zip(picture.axes, shown, strict=True)):
        known = None if truth is None else _joined(truth, index)
        draw_band(axes, known, *(_joined(part, index) for part in parts))
        axes.set_ylabel(name, parse_math=False)
    rows = sum(map(len, parts[0]))
    picture.axes[0].set_title(
        title + (f" (the first {MOST_ROWS:,} steps)" if rows > MOST_ROWS else ""), parse_math=False
    )
    picture.axes[-1].set_xlabel("step")
    picture.legend()
    with storage.atomic(path) as partial:
        kind = path.suffix[1:].lower()
        picture.figure.savefig(partial, format=kind, dpi=120, metadata={"Creator": creator})


def draw_band(axes: Axes, truth: np.ndarray | None, mean: np.ndarray, *band: np.ndarray) -> None:
    if band:
        low, high = band
        axes.fill_between(
            range(len(mean)), low, high, color=BLUE, alpha=0.2, linewidth=0, label="90 %"
        )
    axes.plot(mean, color=BLUE, linewidth=1, label="model")
    if truth is not None:
        axes.plot(truth, color=BLACK, linewidth=0.7, label="recorded")


def _joined(pieces: Sequence[np.ndarray], column: int) -> np.ndarray:
    """With a break after each."""
    return np.concatenate([np.append(piece[:, column], np.nan) for piece in pieces])[:MOST_ROWS]
