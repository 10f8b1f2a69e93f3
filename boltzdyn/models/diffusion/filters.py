"""What a filter finds out about the steps of a `Steps`."""

from dataclasses import dataclass
from typing import Protocol

from boltzdyn_kernels.portable import Array


@dataclass(frozen=True)
class FilteredMoments:
    """Moments at the end of each step, which read no later observation.

    Attributes:
        forecast, variance: of the observation before it is seen, (steps, visible).
        filtered: the mean state once it is, (steps, units).
    """

    forecast: Array
    variance: Array
    filtered: Array


@dataclass(frozen=True)
class Evidence:
    """Each observation's log-density given those before it, (steps,).

    Attributes:
        noise: the estimator's standard error, on the mean of the scored values.
        collapsed: the share of those values that rest on hardly more than one particle.
    """

    values: Array
    method: str = "exact"
    noise: float = 0.0
    collapsed: float = 0.0


class Filter(Protocol):
    def moments(self) -> FilteredMoments: ...
    def evidence(self) -> Evidence: ...
    def smoothed(self) -> Array: ...
