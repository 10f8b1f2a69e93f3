"""Steps of training that are recorded once, and from then on replayed without Python's help.

On a GPU a recording becomes a CUDA graph. A step is run plainly the first time, which allocates and
compiles, and is recorded the second time. Its first replay is checked against a plain run.
"""

import warnings
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from boltzdyn_kernels.backend import Backend, DeviceWarning
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.weights import Weights

TOLERANCE = 1e-3  # of how far a step moves an array; cuBLAS may sum in another order in a graph

Route = Sequence[Hashable]  # a name for each segment of a step; equal names make equal calls


@dataclass
class Segment:
    replay: Callable[[], None]
    scales: list[Array]  # the `scale` of each of the weights after the step
    is_checked: bool = False


class Replayer:
    """`state` is all that a step changes besides the `weights`, and passes on to the next."""

    def __init__(
        self, backend: Backend, weights: Sequence[Weights], state: Sequence[Array]
    ) -> None:
        self.backend, self._weights, self._state = backend, weights, state
        self.replayed = 0  # steps
        self._segments: dict[Hashable, Segment] = {}
        self._prepared: set[Hashable] = set()
        self._has_failed = False

    def run(self, step: Callable[[], None], route: Route | None) -> None:
        """Take a step, by whichever means its route allows."""
        if route is None or self._has_failed:
            step()
        elif not self._prepared.issuperset(route):
            step()
            self._prepared.update(route)
        elif not all(name in self._segments for name in route):
            self._record(step, route)
        elif all(self._segments[name].is_checked for name in route):
            self._replay(route)
            self.replayed += 1
        else:
            self._check(step, route)

    def _record(self, step: Callable[[], None], route: Route) -> None:
        with self.backend.recording() as segments:
            step()
        scales = [weights.scale for weights in self._weights]
        for name, calls in zip(route, segments, strict=True):
            if name not in self._segments:
                try:
                    self._segments[name] = Segment(self.backend.replayable(calls), scales)
                except Exception as error:  # the driver, cuBLAS and Numba share no base class
                    self._give_up(f"it could not be captured ({type(error).__name__}: {error})")
                    return

    def _replay(self, route: Route) -> None:
        for name in route:
            self._segments[name].replay()
        for weights, scale in zip(self._weights, self._segments[route[-1]].scales, strict=True):
            weights.scale = scale

    def _check(self, step: Callable[[], None], route: Route) -> None:
        """Replay, turn back, and run plainly. Training goes on from the plain result."""
        backend, scales = self.backend, [weights.scale for weights in self._weights]
        arrays = [*self._state, *(array for weights in self._weights for array in weights.arrays)]
        before = [backend.download(array) for array in arrays]
        failure = ""
        try:
            self._replay(route)
        except Exception as error:
            failure = f"its replay failed ({type(error).__name__}: {error})"
        replayed = [backend.download(array) for array in arrays]
        for array, values in zip(arrays, before, strict=True):
            backend.write(array, values)
        for weights, scale in zip(self._weights, scales, strict=True):
            weights.scale = scale
        step()
        if failure or not all(map(_agree, before, replayed, map(backend.download, arrays))):
            self._give_up(failure or "its replay gave another result")
        for name in route:
            self._segments[name].is_checked = True

    def _give_up(self, reason: str) -> None:
        self._has_failed = True
        message = f"A step of training was recorded, but {reason}. Training goes on more slowly."
        warnings.warn(message, DeviceWarning, stacklevel=2)


def _agree(before: Array, replayed: Array, plain: Array) -> bool:
    if np.array_equal(replayed, plain, equal_nan=True):
        return True
    moved, apart = (np.abs(plain.astype(float) - other).max() for other in (before, replayed))
    rounding = np.spacing(np.abs(plain).max()) if plain.dtype.kind == "f" else 0
    return bool(apart <= TOLERANCE * moved + rounding) or not np.isfinite(moved)  # or it diverged
