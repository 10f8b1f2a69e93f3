"""Where a tracker stands."""

from dataclasses import dataclass

from boltzdyn.core.adaptation import Adaptation
from boltzdyn.core.bands import RunState
from boltzdyn.core.dynamics import Belief
from boltzdyn_kernels.portable import Array


@dataclass(frozen=True)
class Position:
    """Where a tracker stands, in the model's units.

    Attributes:
        queue: the input of the latest row, and then the actions that have not taken effect yet.
        measured: the latest known value of each state.
        unsettled: for how many more rows `predict` would give no forecast, after a gap.
        expected: the mean and calibrated variance of a step that has not been observed yet.
    """

    belief: Belief
    queue: Array
    measured: Array
    adaptation: Adaptation
    run: RunState
    unsettled: int = 0
    expected: tuple[Array, Array] | None = None
