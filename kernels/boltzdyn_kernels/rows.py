"""Batches of rows that multiply a weight matrix, and the frames that they are cut from."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence

from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.portable import Array, across, kernel
from boltzdyn_kernels.weights import Weights


class Rows(ABC):
    """A matrix X of shape (cases, inputs), however it is held."""

    @abstractmethod
    def dense(self) -> Array:
        """X as an array."""

    @abstractmethod
    def project(self, weights: Weights, out: Array) -> None:
        """Put X · weights in `out`."""

    @abstractmethod
    def add_gradient(self, weights: Weights, output_gradient: Array) -> None:
        """Add Xᵀ · output_gradient to the gradient. Neither may change before the update."""

    @abstractmethod
    def split(self, parts: int) -> Rows:
        """X with each row cut into so many rows: the single frames of a batch of windows."""


class DenseRows(Rows):
    def __init__(self, values: Array) -> None:
        self.values = values

    def dense(self) -> Array:
        return self.values

    def project(self, weights: Weights, out: Array) -> None:
        weights.project(self.values, out)

    def add_gradient(self, weights: Weights, output_gradient: Array) -> None:
        weights.add_product(self.values.T, output_gradient)

    def split(self, parts: int) -> Rows:
        return DenseRows(self.values.reshape(parts * len(self.values), -1))


class Window(Rows):
    """For each case, some consecutive frames side by side."""

    @abstractmethod
    def move(self, positions: Array, shift: int) -> None:
        """Start the windows at the frames `positions + shift`."""


class Frames(ABC):
    """All the frames of a data set, (frames, width), on the device."""

    width: int

    @abstractmethod
    def window(self, cases: int, length: int) -> Window:
        """A reusable batch of windows."""


@kernel
def gather(case: int, out: Array, frames: Array, positions: Array, shift: int) -> None:
    """Copy the frames from `positions[case] + shift` on into a row."""
    width = frames.shape[1]
    for lag in range(out.shape[1] // width):
        source, target = frames[positions[case] + shift + lag], out[case, lag * width :]
        for column in across(width):
            target[column] = source[column]


class DenseFrames(Frames):
    def __init__(self, backend: Backend, pieces: Sequence[Array]) -> None:
        self.backend = backend
        self.width = pieces[0].shape[1]
        self.values = backend.zeros(sum(len(piece) for piece in pieces), self.width)
        start = 0
        for piece in pieces:
            backend.write(self.values[start : start + len(piece)], piece)
            start += len(piece)

    def window(self, cases: int, length: int) -> Window:
        return DenseWindow(self, cases, length)


class DenseWindow(DenseRows, Window):
    def __init__(self, frames: DenseFrames, cases: int, length: int) -> None:
        super().__init__(frames.backend.zeros(cases, length * frames.width))
        self.frames = frames

    def move(self, positions: Array, shift: int) -> None:
        frames = self.frames
        frames.backend.run(gather, len(self.values), self.values, frames.values, positions, shift)
