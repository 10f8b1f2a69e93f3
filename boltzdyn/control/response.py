"""How strongly and how soon the actions move a model's features, which sets a planner's scales."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from boltzdyn.control.actions import Actions
from boltzdyn.control.search import correlated_noise
from boltzdyn_kernels.portable import Array

STARTS, LEAD_IN = 7, 30  # the steps are taken from so many states, at most so many rows away
PROBED_ROWS, SHORTEST = 120, 25  # of a response, and of a horizon
STRETCH = 1.5  # of a response's time. Longer plans balance an unstable system less exactly
FAR = 1.5  # standard deviations of a feature, which count as a whole response
SETTLED = 0.7  # of a smaller response's peak, which counts as well
TURNED = 0.8  # of its peak so far, below which a response has swung back
FAINT = 0.2  # of the strongest response; a feature that moves less is taken to be out of reach


@dataclass(frozen=True)
class StepResponse:
    """How far apart holding one extreme action or another takes the features.

    Attributes:
        sizes: (groups of extremes, rows, features), in the features' standard deviations.
    """

    sizes: Array

    @classmethod
    def measure(
        cls,
        run: Callable[[Array], Array],
        actions: Actions,
        std: Array,
        rows: int,
        random: np.random.Generator,
    ) -> Self:
        """`run` gives the features under some plans."""
        (groups, levels, width), extremes = actions.extremes().shape, actions.extremes()
        plans = np.tile(extremes[:, :, None], (STARTS, 1, 1, LEAD_IN + rows, 1))
        noise = correlated_noise(random, np.full(STARTS, LEAD_IN / 4), LEAD_IN, width)
        lead_ins = np.linspace(0, LEAD_IN, STARTS).astype(int)
        for start, count in enumerate(lead_ins):
            plans[start, :, :, :count] = actions.nearest(noise[start, :count])
        found = run(plans.reshape(-1, *plans.shape[3:]))
        ranges = np.ptp(found.reshape(STARTS, groups, levels, *found.shape[1:]), axis=2)
        sizes = [own[:, count:][:, :rows] for own, count in zip(ranges, lead_ins, strict=True)]
        return cls(np.nan_to_num(np.median(sizes, axis=0) / std, nan=FAR, posinf=FAR))

    def horizon(self, pooled: bool) -> int:
        """Somewhat longer than the slowest feature takes to respond, or all if `pooled`."""
        sizes = self.sizes.max(axis=0)
        if pooled:
            sizes = np.sqrt(np.mean(sizes**2, axis=1, keepdims=True))
        # Once a feature has swung back, later growth tells more of phases drifting than of reach.
        peaks = np.maximum.accumulate(sizes, axis=0)
        is_strong = peaks > FAINT * min(peaks.max(), FAR)
        has_turned = (is_strong & (sizes < TURNED * peaks)).any(axis=1)
        if has_turned.any():
            sizes = sizes[: int(STRETCH * has_turned.argmax())]
        enough = np.minimum(SETTLED * sizes.max(axis=0), FAR)
        rows = 1 + (sizes >= enough).argmax(axis=0)
        return int(np.clip(STRETCH * rows[enough >= FAINT * enough.max()].max(), SHORTEST, None))
