"""Resampling files, with the way back from each step to their rows."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from boltzdyn.data import clock, resampling
from boltzdyn.data.readers import limits
from boltzdyn.data.readers.options import option
from boltzdyn.data.readers.recording import Recording
from boltzdyn.data.readers.timeline import Placement
from boltzdyn.data.trajectories import Trajectories
from boltzdyn_kernels.portable import Array

ENDS = (
    "the rate of logging changes one row before the actions do, so each row is taken to tell "
    "the actions up to its time."
)


def resampled(
    data: Trajectories,
    recordings: Sequence[Recording],
    placed: list[list[Placement]],
    own_steps: Sequence[float | None],
    dt: float | None,
) -> tuple[Trajectories, list[list[Placement]]]:
    """`data` has the files' own times. The step is `dt`, or else the longest of their own."""
    if not (step := dt or max(filter(None, own_steps), default=None)):
        return data, placed
    times: list[Array] = []
    ends: list[bool] = []
    for recording, placements, own_step in zip(recordings, placed, own_steps, strict=True):
        even, table = placements[0].step, recording.table
        if even and math.isclose(round(step / even) * even, step, rel_tol=clock.DRIFT):
            even = step / round(step / even)  # two clocks never agree exactly
        own = [replace(placement, step=even).times_at(None) for placement in placements]
        is_late = any(map(resampling.logs_interval_ends, own, (data.actions or [])[len(times) :]))
        times, ends = times + own, ends + [is_late] * len(own)
        if own_step and even != step:
            intervals = clock.differences(own)
            apart = f"{even:g}" if even else f"from {intervals.min():.3g} to {intervals.max():.3g}"
            other = "" if dt else f" Name another step with {option('dt')}."
            table.note(
                f"the rows are {apart} apart, so they are resampled at a step of {step:g}, with "
                f"the actions held and the states interpolated.{other}"
            )
        if is_late:
            table.note(ENDS)
    rows = int(sum(np.ptp(own) / step + 1 for own in times))
    limits.check_values(f"The grid of {recordings[0].table.source}", rows * sum(data.widths))
    data = resampling.at_step(data, times, step, ends)
    positions = (resampling.snapped((own - own[0]) / step) for own in times)
    moved = [[_at(own, next(positions)) for own in placements] for placements in placed]
    return data.replace(reading=data.reading | {"dt": step}), moved


def _at(placement: Placement, positions: Array) -> Placement:
    own = positions[placement.steps]
    steps = np.rint(own).clip(max=math.floor(positions[-1])).astype(int)
    return Placement(placement.rows, steps, positions=own)
