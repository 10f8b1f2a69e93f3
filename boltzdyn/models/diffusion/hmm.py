"""The hidden Markov model of the review's Table 1, as a baseline."""

from collections.abc import Sequence

import numpy as np

from boltzdyn.core.ensemble import Sampling
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.models.diffusion.filtered import FilteredModel
from boltzdyn.models.diffusion.markov import ForwardFilter, MarkovChain, MarkovDynamics
from boltzdyn.models.diffusion.steps import Steps
from boltzdyn.models.diffusion.systems import check_near
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.devices import open_backend
from boltzdyn_kernels.portable import Array


class Hmm(FilteredModel):
    """Each of its `hidden` states emits independent Gaussians. It computes on one CPU core."""

    _system = MarkovChain

    def _shapes(self, units: int) -> dict[str, tuple[int, ...]]:
        states, columns = self.options.hidden, self.schema.size
        emissions = dict.fromkeys(("means", "variances"), (states, columns))
        return {"initial": (states,), "transitions": (states, states), **emissions}

    @property
    def _fewest_rows(self) -> int:
        return 1

    def _open_backend(self) -> Backend:
        return open_backend("cpu", 1, np.float64)

    def _dynamics(self, backend: Backend, sampling: Sampling) -> MarkovDynamics:
        return MarkovDynamics(self._systems_by_shares())

    def _filter(
        self,
        backend: Backend,
        system: MarkovChain,
        timeline: Steps,
        samples: int = 0,
        seed: int = 0,
    ) -> ForwardFilter:
        return ForwardFilter(system, timeline)

    def _timeline(self, data: Trajectories, members: Sequence[int]) -> Steps:
        """A step for each row."""
        scaled = self.schema.scaled_states(data)
        states = [check_near(scaled[index], f"states[{index}]") for index in members]
        intervals = [np.ones(len(piece) - 1) for piece in states]
        return Steps.of(states, [piece[:, :0] for piece in states], intervals, 1.0)

    def _telling(self, timeline: Steps) -> Array:
        """The first row has a mixture as the others do, and tells as much."""
        return timeline.observed
