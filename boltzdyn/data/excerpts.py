"""Parts of recordings: to hold back, to calibrate on, and to start free runs from."""

from itertools import chain

import numpy as np

from boltzdyn.data.trajectories import Span, Trajectories

HELD_BACK, MANY_TRAJECTORIES = 0.25, 8
GOLDEN = (5**0.5 - 1) / 2  # its multiples fill a circle most evenly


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
    spans = spread_spans(data, warmup, steps, most, stride)
    return data.excerpt(spans) if spans else None


def spread_spans(
    data: Trajectories, warmup: int, steps: int, most: int, stride: int | None = None
) -> list[Span]:
    """Where those excerpts lie."""
    by_owner = [
        [
            (owner, start, min(start + warmup + steps, len(piece)))
            for start in range(0, len(piece) - warmup, stride or steps)
            if not np.isnan(piece[start + warmup : start + warmup + steps]).all()
        ]
        for owner, piece in enumerate(data.states)
    ]
    if not (spans := [*chain(*by_owner)]):
        return []
    picks = np.unique(np.arange(most) * len(spans) // most)
    are_first = np.array([start == 0 for _, start, _ in spans])
    # Even picks from, say, 50 episodes of about one length fall on their starts, often at rest.
    if (
        len(data) >= MANY_TRAJECTORIES
        and are_first.mean() < 1 / 2
        and are_first[picks].mean() > 3 / 4
    ):
        turns = (int(owner * GOLDEN % 1 * len(own)) for owner, own in enumerate(by_owner))
        spans = [*chain(*(own[n:] + own[:n] for own, n in zip(by_owner, turns, strict=True)))]
    return [spans[i] for i in picks]
