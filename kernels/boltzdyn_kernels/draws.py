"""Arrays of random numbers, for mathematics that is written with whole arrays."""

from collections.abc import Callable

import numpy as np

from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.gibbs import draw_binary
from boltzdyn_kernels.philox import address, new_clock, normals, uniforms
from boltzdyn_kernels.portable import Array, Number, across, kernel


def put_quad(row: Array, quad: int, draws: tuple[Number, Number, Number, Number]) -> None:
    row[4 * quad], row[4 * quad + 1], row[4 * quad + 2], row[4 * quad + 3] = draws


@kernel
def fill_uniform(case: int, out: Array, clock: Array, stream: int) -> None:
    where, row = address(clock, stream, case), out[case]
    whole = row.shape[0] // 4
    for quad in across(whole):
        put_quad(row, quad, uniforms(where, quad))
    for rest in across(row.shape[0] % 4):
        row[4 * whole + rest] = uniforms(where, whole)[rest]


@kernel
def fill_normal(case: int, out: Array, clock: Array, stream: int) -> None:
    where, row = address(clock, stream, case), out[case]
    whole = row.shape[0] // 4
    for quad in across(whole):
        put_quad(row, quad, normals(where, quad))
    for rest in across(row.shape[0] % 4):
        row[4 * whole + rest] = normals(where, whole)[rest]


class Draws:
    """Each call takes the next stream of a clock's step, so the same calls give the same draws."""

    def __init__(self, backend: Backend, clock: Array, first_stream: int = 0) -> None:
        self.backend, self.clock, self._stream = backend, clock, first_stream

    @classmethod
    def seeded(cls, backend: Backend, seed: int) -> "Draws":
        """For work outside training, whose steps count from 1."""
        return cls(backend, backend.upload(new_clock(seed), np.uint32))

    def next_stream(self, count: int = 1) -> int:
        """The first of so many."""
        self._stream += count
        return self._stream - count

    def uniform(self, cases: int, columns: int) -> Array:
        """In the open interval from 0 to 1."""
        return self._filled(fill_uniform, cases, columns)

    def normal(self, cases: int, columns: int) -> Array:
        return self._filled(fill_normal, cases, columns)

    def binary(self, probabilities: Array) -> Array:
        return self._filled(draw_binary, len(probabilities), probabilities.shape[1], probabilities)

    def _filled(self, fill: Callable[..., None], cases: int, columns: int, *given: Array) -> Array:
        out = self.backend.empty(cases, columns)
        self.backend.run(fill, cases, out, *given, self.clock, self.next_stream())
        return out
