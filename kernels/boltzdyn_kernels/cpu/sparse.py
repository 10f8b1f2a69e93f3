"""Frames that mostly show a fixed background, held as their differences from it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from boltzdyn_kernels.cpu import sparse_kernels
from boltzdyn_kernels.cpu.backend import CpuBackend
from boltzdyn_kernels.cpu.entries import entries_of
from boltzdyn_kernels.cpu.tiles import TILE
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.rows import Frames, Rows, Window
from boltzdyn_kernels.updates import BAND
from boltzdyn_kernels.weights import Weights

DENSEST = 0.25  # above this share of other values, BLAS is faster
SAMPLE = 20  # so many pieces, and so many frames of each, decide


def find_background(pieces: Sequence[Array]) -> Array | None:
    """The value that each column nearly always has, or None if the frames are not sparse."""
    if pieces[0].shape[1] < TILE:
        return None
    chosen = range(0, len(pieces), -(-len(pieces) // SAMPLE))
    rows = SAMPLE**2 // len(chosen)
    sample = np.concatenate([_evenly(pieces[index], rows) for index in chosen])
    # A value that fills more than half a column is its median.
    background: Array = np.sort(sample, axis=0)[len(sample) // 2]
    sparse = np.isfinite(background).all() and np.mean(sample != background) <= DENSEST
    return background if sparse else None


def _evenly(piece: Array, rows: int) -> Array:
    return piece[:: -(-len(piece) // rows)].copy()


class SparseFrames(Frames):
    def __init__(self, backend: CpuBackend, pieces: Sequence[Array], background: Array) -> None:
        self.backend, self.width = backend, len(background)
        self.background = background.astype(backend.dtype)
        self.entries = entries_of(backend, pieces, self.background)
        self.most = int(np.diff(self.entries.starts).max())

    def window(self, cases: int, length: int) -> Window:
        return SparseWindow(self, cases, length)


class SparseWindow(Window):
    def __init__(self, frames: SparseFrames, cases: int, length: int) -> None:
        self.frames, self.backend, self.background = frames, frames.backend, frames.background
        self._singles: SparseWindow | None = None
        self.firsts = np.zeros(cases, np.int64)
        self.by_frame = frames.entries
        self._by_pixel = (
            np.zeros((length, frames.width), np.uint32),
            np.zeros((length, cases * frames.most), np.uint32),
            np.zeros((length, cases * frames.most), self.backend.dtype),
        )
        self._dense = self.backend.zeros(cases, length * frames.width)
        self._expanded = self._sorted = False

    def move(self, positions: Array, shift: int) -> None:
        self.backend.issue(np.add, positions, shift, self.firsts)
        self._expanded = self._sorted = False

    def dense(self) -> Array:
        if not self._expanded:
            arguments = self._dense, self.firsts, self.background, *self.by_frame
            self.backend.run(sparse_kernels.expand, len(self.firsts), *arguments)
            self._expanded = True
        return self._dense

    def split(self, parts: int) -> Rows:
        if self._singles is None:
            self._singles = SparseWindow(self.frames, parts * len(self.firsts), 1)
        frames = np.empty((len(self.firsts), parts), np.int64)
        self.backend.issue(np.add, self.firsts[:, None], np.arange(parts), frames)
        self._singles.move(frames.ravel(), 0)
        return self._singles

    def by_pixel(self) -> tuple[Array, Array, Array]:
        """The batch's entries, sorted by lag and pixel."""
        if not self._sorted:
            arguments = *self._by_pixel, self.firsts, *self.by_frame
            self.backend.run(sparse_kernels.transpose, len(self._by_pixel[0]), *arguments)
            self._sorted = True
        return self._by_pixel

    def project(self, weights: Weights, out: Array) -> None:
        if weights.shape[1] < TILE:
            weights.project(self.dense(), out)
            return
        backend, parts = self.backend, self.backend.threads
        partials = backend.scratch("partials", parts, len(out) + 1, TILE)
        factors = weights.stored, weights.scale, self.background, *self.by_pixel()
        backend.run(sparse_kernels.project, parts, out, partials, *factors)

    def add_gradient(self, weights: Weights, output_gradient: Array) -> None:
        if weights.shape[1] < TILE:
            weights.add_product(self.dense().T, output_gradient)
        else:
            weights.defer(SparseGradient(self, output_gradient))


@dataclass
class SparseGradient:
    """windowᵀ · output_gradient: a sparse product, plus a term of rank one for the background."""

    window: SparseWindow
    output_gradient: Array

    def product(self) -> tuple[Array, Array]:
        return self.window.dense().T, self.output_gradient

    def ascend(self, gradient: Array, has_gradient: bool, *update: Any) -> None:
        window, backend = self.window, self.window.backend
        cases, columns = self.output_gradient.shape
        packed = backend.scratch("packed", sparse_kernels.tiles(columns), cases + 1, TILE)
        backend.run(sparse_kernels.pack, len(packed), packed, self.output_gradient)
        formed = backend.scratch("formed", backend.threads, BAND, -(-columns // 16) * 16)
        term = formed, packed, window.background, *window.by_pixel()
        backend.run(sparse_kernels.ascend, backend.threads, *term, gradient, has_gradient, *update)
