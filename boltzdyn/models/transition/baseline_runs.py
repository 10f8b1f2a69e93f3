"""A planner's runs under `ridge` and `mlp`, with far less work than stepping their dynamics.

Where that saves feeding states back, they are held to their bounds only as they are returned.
"""

from collections.abc import Mapping

import numpy as np

from boltzdyn.core.dynamics import Belief
from boltzdyn.core.simulators import WindowSimulator
from boltzdyn_kernels import errors as kernels
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.portable import Array

LAST_LAYER = "weights", "bias"


class BaselineSimulator(WindowSimulator):
    """Of a model whose first layer is linear in its window. `arrays` are its weights."""

    def __init__(
        self, backend: Backend, arrays: Mapping[str, Array], bounds: tuple[Array, Array], std: Array
    ) -> None:
        history = len(arrays["state_from_past"]) // len(std)
        super().__init__(std, history, history)
        self.backend, self.bounds = backend, [*map(backend.upload, bounds)]
        self.weights = {
            name.removeprefix("state_"): backend.upload(values)
            for name, values in arrays.items()
            if name.startswith("state_")
        }

    def _held(self, states: Array) -> Array:
        """To their bounds, in place."""
        low, high = self.bounds
        return np.minimum(np.maximum(states, low, out=states), high, out=states)


class SuperposedRuns(BaselineSimulator):
    """A linear model's run is that without inputs, plus its response to each of them."""

    _responses: Array | None = None

    def run(self, belief: Belief, inputs: Array) -> Array:
        backend, weights, (runs, rows, width) = self.backend, self.weights, inputs.shape
        idle = backend.upload(self.input_windows(belief, np.zeros((1, rows, width))))
        drive = backend.product(idle[:, 0], weights["from_actions"]) + weights["bias"]
        resting = self._driven(backend.upload(belief["states"][0]), drive[None])
        line = np.pad(inputs, ((0, 0), (rows - 1, 0), (0, 0)))
        lagged = line[:, rows - 1 + np.arange(rows)[:, None] - np.arange(rows)].swapaxes(0, 1)
        states = backend.product(
            backend.upload(lagged.reshape(rows * runs, -1)), self._impulse_responses(rows, width)
        ).reshape(rows, runs, -1)
        states += resting.swapaxes(0, 1)
        return backend.download(self._held(states)).swapaxes(0, 1)

    def _impulse_responses(self, rows: int, width: int) -> Array:
        """(rows · actions, columns), the earliest first."""
        if self._responses is None or len(self._responses) < rows * width:
            lags = self.weights["from_actions"].reshape(self.history, width, -1)
            drive = self.backend.zeros(width, rows + self.history, len(self.std))
            drive[:, : self.history] = lags[::-1].swapaxes(0, 1)
            found = self._driven(0 * drive[:, : self.history], drive[:, :rows])
            self._responses = found.swapaxes(0, 1).reshape(rows * width, -1).copy()
        return self._responses[: rows * width]

    def _driven(self, window: Array, drive: Array) -> Array:
        """The (cases, rows, columns) after a window, where `drive` is added to each."""
        states = np.concatenate([window, drive], axis=1)
        for row in range(drive.shape[1]):
            past = states[:, row : row + self.history].copy().reshape(len(states), -1)
            states[:, self.history + row] += self.backend.product(past, self.weights["from_past"])
        return states[:, self.history :]


class PerceptronRuns(BaselineSimulator):
    """The last layer and the first are both linear. For frames they fold into a smaller matrix."""

    def __init__(
        self, backend: Backend, arrays: Mapping[str, Array], bounds: tuple[Array, Array], std: Array
    ) -> None:
        super().__init__(backend, arrays, bounds, std)
        # A state's share in the first layer of each following row, the nearest first.
        shares = np.hstack(np.split(arrays["state_from_past"], self.history)[::-1])
        self._shares, self._folded = backend.upload(shares), None
        if len(std) > len(arrays["state_weights"]):
            self._folded = [backend.upload(arrays[f"state_{n}"] @ shares) for n in LAST_LAYER]

    def _states(self, units: Array) -> Array:
        states = self.backend.product(units, self.weights["weights"])
        states += self.weights["bias"]
        return self._held(states)

    def _shares_of(self, units: Array) -> Array:
        if self._folded:
            return self.backend.product(units, self._folded[0]) + self._folded[1]
        return self.backend.product(self._states(units), self._shares)

    def run(self, belief: Belief, inputs: Array) -> Array:
        backend, weights, history = self.backend, self.weights, self.history
        (runs, rows, _), units = inputs.shape, len(weights["weights"])
        totals, last = (backend.zeros(n, runs, units) for n in (rows + 2 * history, rows))
        first, slopes = backend.zeros(2, runs, units)

        def pass_on(row: int, shares: Array) -> None:
            totals[row + 1 :][:history] += shares.reshape(len(shares), history, -1).swapaxes(0, 1)

        windows = backend.upload(self.input_windows(belief, inputs).reshape(rows * runs, -1))
        totals[history:-history] = backend.product(windows, weights["from_actions"]).reshape(
            last.shape
        )
        seen = backend.product(backend.upload(belief["states"][0, 0]), self._shares)
        for row in range(history):
            pass_on(row, seen[row : row + 1])
        for row, second in enumerate(last, history):
            backend.run(kernels.gelu, runs, first, slopes, totals[row], weights["first_bias"])
            middle = backend.product(first, weights["middle_weights"])
            backend.run(kernels.gelu, runs, second, slopes, middle, weights["middle_bias"])
            pass_on(row, self._shares_of(second))
        states = self._states(last.reshape(-1, units)).reshape(rows, runs, -1)
        return backend.download(states).swapaxes(0, 1)
