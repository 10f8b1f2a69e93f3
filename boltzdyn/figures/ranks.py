"""Ranks that tell settings apart only where their seeds do."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from boltzdyn.figures.numbers import Cell

LEVEL = 0.95
NOTE = (
    "A rank is one more than the number of rows that are better by Welch's test over the seeds, "
    f"at {LEVEL * 100:.0f} %. Rows that share one are tied."
)


def ranks(cells: Sequence[Cell], merits: Sequence[np.ndarray]) -> list[str]:
    """From each setting's merit under each seed; higher is better.

    Nothing is ranked if a setting that draws random numbers was run with one seed only.
    """
    if len(cells) < 2 or any(len(cell.runs) < 2 and pd.notna(cell["seed"]) for cell in cells):
        return [""] * len(cells)
    scored = [own for own in merits if len(own) and np.isfinite(own).all()]
    places = [
        1 + sum(is_better(other, own) for other in scored) if any(own is s for s in scored) else 0
        for own in merits
    ]
    return [f"{p}{' (tied)' * (places.count(p) > 1)}" if p else "" for p in places]


def is_better(one: np.ndarray, other: np.ndarray) -> bool:
    """A single value counts as exact."""
    lead = one.mean() - other.mean()
    parts = [(own.var(ddof=1) / len(own), len(own) - 1) for own in (one, other) if len(own) > 1]
    if not (variance := sum(part for part, _ in parts)):
        return bool(lead > 0)
    freedom = 1 / sum((part / variance) ** 2 / count for part, count in parts)
    return bool(lead > stdtrit(freedom, (1 + LEVEL) / 2) * math.sqrt(variance))
