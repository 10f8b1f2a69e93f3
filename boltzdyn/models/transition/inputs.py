"""What a baseline may read: all that the fRBM reads, through one linear map."""

from collections.abc import Mapping

from boltzdyn.models.transition.predictor import Target
from boltzdyn.models.transition.windows import Batch
from boltzdyn_kernels import elementwise, gibbs
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.rows import DenseRows, Rows
from boltzdyn_kernels.weights import Weights


def input_widths(history: int, states: int, actions: int, target: Target) -> dict[str, int]:
    """The names of the map's parts, and their numbers of rows."""
    widths = {
        f"{target}_from_past": history * states,
        f"{target}_from_actions": history * actions,
    }
    return widths | ({"action_from_target": states} if target == "action" else {})


class Inputs:
    """The map for one target. To infer the action, the last one is set to zero."""

    def __init__(self, weights: Mapping[str, Weights], target: Target, cases: int) -> None:
        self.target = target
        self.parts = [part for name, part in weights.items() if name.startswith(f"{target}_from_")]
        self.backend = self.parts[0].backend
        self._total, self._term = self.backend.zeros(2, cases, self.parts[0].shape[1])
        self._actions = self.backend.zeros(cases, self.parts[1].shape[0])
        self._blank = self.backend.zeros(*weights["action_bias"].shape)

    def project(self, batch: Batch) -> Array:
        self._rows: list[Rows] = [batch.past, batch.actions]
        if self.target == "action":
            self.backend.run(
                gibbs.splice, batch.size, self._actions, batch.actions.dense(), self._blank
            )
            self._rows = [batch.past, DenseRows(self._actions), batch.target]
        elementwise.fill(self.backend, self._total)
        for rows, part in zip(self._rows, self.parts, strict=True):
            rows.project(part, self._term)
            elementwise.add(self.backend, self._total, self._term)
        return self._total

    def add_gradient(self, gradient: Array) -> None:
        for rows, part in zip(self._rows, self.parts, strict=True):
            rows.add_gradient(part, gradient)
