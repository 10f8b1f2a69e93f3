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
    f"at {LEVEL * 100:.0f} %, and never ahead of that of a better mean. Rows that share one are "
    "tied, and a single seed gets none."
)


def ranks(cells: Sequence[Cell], merits: Sequence[np.ndarray]) -> list[str]:
    """From each setting's merit under each seed; higher is better.

    A setting that draws random numbers has no rank if it was run with one seed only.
    """
    scored = [
        own
        for cell, own in zip(cells, merits, strict=True)
        if len(own) > pd.notna(cell["seed"]) and np.isfinite(own).all()
    ]
    is_repeated = any(len(own) > 1 for own in scored)
    if len(scored) < 2 or (len(scored) < len(cells) and not is_repeated):
        return [""] * len(cells)
    # A setting whose seeds scatter is beaten by few, but must not pass one with a better mean.
    place, found = 1, {}
    for own in sorted(scored, key=lambda own: -own.mean()):
        place = found[id(own)] = max(place, 1 + sum(is_better(other, own) for other in scored))
    places = [found.get(id(own), 0) for own in merits]
    return [f"{p}{' (tied)' * (places.count(p) > 1)}" if p else "" for p in places]


def is_better(one: np.ndarray, other: np.ndarray) -> bool:
    """A single value counts as exact."""
    lead = one.mean() - other.mean()
    parts = [(own.var(ddof=1) / len(own), len(own) - 1) for own in (one, other) if len(own) > 1]
    if not (variance := sum(part for part, _ in parts)):
        return bool(lead > 0)
    freedom = 1 / sum((part / variance) ** 2 / count for part, count in parts)
    return bool(lead > stdtrit(freedom, (1 + LEVEL) / 2) * math.sqrt(variance))
