"""Parts of recordings: to hold back, to calibrate on, and to start free runs from."""

import numpy as np

from boltzdyn.data.trajectories import Trajectories

HELD_BACK, MANY_TRAJECTORIES = 0.25, 8


def hold_back(
    data: Trajectories, warmup: int, by_rows: bool = False
) -> tuple[Trajectories, Trajectories]:
    """The front and the end: the last of many trajectories, or else the last rows of each."""
    wholes = [(owner, 0, len(piece)) for owner, piece in enumerate(data.states)]
    if len(data) >= MANY_TRAJECTORIES and not by_rows:
        cut = round(len(data) * (1 - HELD_BACK))
        return data.excerpt(wholes[:cut]), data.excerpt(wholes[cut:])
    cuts = [max(round(stop * (1 - HELD_BACK)), 1) for *_, stop in wholes]
    fronts = [(owner, 0, cut) for owner, cut in enumerate(cuts)]
    backs = [(owner, max(cuts[owner] - max(warmup, 1), 0), stop) for owner, _, stop in wholes]
    return data.excerpt(fronts), data.excerpt(backs)


def spread_excerpts(
    data: Trajectories, warmup: int, steps: int, most: int, stride: int | None = None
) -> Trajectories | None:
    """At most so many excerpts of `warmup` rows and then up to `steps`, from all over the data."""
    spans = [
        (owner, start, min(start + warmup + steps, len(piece)))
        for owner, piece in enumerate(data.states)
        for start in range(0, len(piece) - warmup, stride or steps)
        if not np.isnan(piece[start + warmup : start + warmup + steps]).all()
    ]
    if not spans:
        return None
    return data.excerpt([spans[i] for i in np.unique(np.arange(most) * len(spans) // most)])
