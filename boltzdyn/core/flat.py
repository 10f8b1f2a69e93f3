"""A tracker's usual round, a step and then a whole observation, as one kernel each.

It serves models that give a `WindowModel`, on data like that of training. It declines anything
else, and hands its position back to the tracker, which alone warns and refuses.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from boltzdyn.core.bands import Bands, RunState
from boltzdyn.core.dynamics import Prediction, WindowModel
from boltzdyn.core.forecast import StepForecast
from boltzdyn.core.position import Position
from boltzdyn.data.scaling import Scaler
from boltzdyn.data.schema import Alignment
from boltzdyn_kernels.cpu import tracking
from boltzdyn_kernels.cpu.backend import CpuBackend
from boltzdyn_kernels.portable import Array

PLAIN = {float, int, np.float64, np.float32, np.ndarray, list, tuple}  # no names, and no mask


class FlatTracker:
    """The arrays that the two kernels work in.

    Attributes:
        is_loaded: whether it holds the tracker's position.
        has_stepped: whether it has forecast the next row, under the user's `action`.
    """

    def __init__(
        self, model: WindowModel, bands: Bands, alignment: Alignment, start: Position
    ) -> None:
        schema, states = bands.schema, bands.schema.states.scaler
        self.is_loaded = self.has_stepped = False
        self._bands, self._scores, self._rows = bands, bands.calibration.scores, 0
        self._past = start.belief["states"][0, 0].size
        variance = bands.calibration.variance(Prediction(model.variance, model.variance))
        places = alignment.model_states(np.arange(states.width))[states.kept]
        columns = places, _table(states, *bands.familiar[0][:2], *bands.bounds, variance)
        self.action, action_columns = np.zeros(0), (places[:0], np.zeros((4, 0)))
        if schema.actions and schema.action_size:
            actions = schema.actions.scaler
            self.action = np.zeros(actions.width)
            places = alignment.model_actions(np.arange(actions.width))[actions.kept]
            action_columns = places, _table(actions, *bands.familiar[1][:2])

        self._accepted, self._state = np.zeros(1, bool), np.zeros(states.width)
        self._means, self._stds = alignment.states(states.low).astype(float), np.zeros(states.width)
        self._queue = np.zeros((len(start.queue) + 1, schema.action_size))
        self._measured, self._adaptation = np.zeros(schema.size), np.zeros((2, schema.size))
        width, units = model.weights.gates.shape
        sizes = width - 1, width - 1, units, schema.size
        dtype = model.weights.gates.dtype
        self._window, context, hidden, mean = (np.zeros(size, dtype) for size in sizes)
        shared, host = (*columns, self._queue, self._window, context), CpuBackend(threads=1)
        self._step = host.bind(
            tracking.step,
            *(self._accepted, self._means, self._stds, self.action, *action_columns, *shared),
            *(hidden, mean, self._adaptation, *model.weights, self._past),
        )
        self._observe = host.bind(
            tracking.observe,
            *(self._accepted, self._state, *shared, mean, np.zeros(schema.size), self._measured),
            *(self._adaptation, self._past, *start.adaptation.settings),
        )

    def load(self, at: Position) -> bool:
        """Take over, if the window is known and the next row's band is the plain one."""
        if at.expected is not None or at.belief["states"].shape[1] > 1 or at.unsettled:
            return False
        measured = np.broadcast_to(at.measured, (len(at.queue), len(at.measured)))
        if np.isnan(at.queue).any() or self._bands.distance(measured, at.queue).any():
            return False
        self._window[:] = np.append(at.belief["states"], at.belief["inputs"])
        self._queue[:-1], self._measured[:] = at.queue, at.measured
        self._adaptation[:] = at.adaptation.state_for(len(at.measured))
        self.is_loaded, self.has_stepped, self._rows = True, False, 0
        return True

    def release(self) -> None:
        self.is_loaded = self.has_stepped = False

    def position(self, loaded: Position) -> Position:
        """The position after the last observation, given the one that was loaded."""
        if not self._rows:
            return loaded
        belief, adaptation, measured = loaded.belief, loaded.adaptation, self._measured.copy()
        parts = zip(("states", "inputs"), np.split(self._window.copy(), [self._past]), strict=True)
        belief = belief | {name: part.reshape(belief[name].shape) for name, part in parts}
        belief["row"] = belief["row"] + self._rows
        if adaptation.memory:
            adaptation = replace(adaptation, state=self._adaptation.copy())
        run = RunState(adaptation.factor, measured)
        return Position(belief, self._queue[:-1].copy(), measured, adaptation, run)

    def step(self, action: Any) -> StepForecast | None:
        if self.has_stepped or (self.action.size and not _take(action, self.action)):
            return None
        self._step()
        if not self._accepted[0]:
            return None
        self.has_stepped = True
        return StepForecast(self._means.copy(), self._stds.copy(), self._scores)

    def observe(self, state: Any) -> bool:
        if not _take(state, self._state):
            return False
        self._observe()
        if not self._accepted[0]:
            return False
        self.has_stepped = False
        self._rows += 1
        return True


def _take(given: Any, out: Array) -> bool:
    """Copy what is plainly the right number of real values."""
    if type(given) not in PLAIN:
        return False
    if type(given) is not np.ndarray:
        if isinstance(given, (list, tuple)) and not all(isinstance(v, (float, int)) for v in given):
            return False
        given = np.asarray(given)
    if given.size != out.size or given.ndim > 1 or given.dtype.kind not in "fiu":
        return False
    out[...] = given
    return True


def _table(scaler: Scaler, *rows: Array) -> Array:
    return np.array([scaler.centre[scaler.kept], scaler.scale[scaler.kept], *rows], float)
