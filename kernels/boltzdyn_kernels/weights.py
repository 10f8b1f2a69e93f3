"""A trainable matrix with its gradient, updated in one pass."""

from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from boltzdyn_kernels import elementwise
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.statistics import strips, sum_columns
from boltzdyn_kernels.updates import ascend, bands, normalise


class DeferredGradient(Protocol):
    """A term of a gradient that is cheaper to form row by row, during the update."""

    def ascend(self, gradient: Array, has_gradient: bool, *update: Any) -> None:
        """Do what the kernel `ascend` does, with this term added to the gradient."""

    def product(self) -> tuple[Array, Array]:
        """Two arrays whose product is the term."""


class Weights:
    """A matrix, or a bias of shape (1, units), on the device. Gradients are sums over cases."""

    def __init__(self, backend: Backend, values: ArrayLike) -> None:
        self.backend = backend
        self.stored = backend.upload(values)
        self.shape = rows, columns = self.stored.shape
        self._ones = backend.upload(np.ones((1, columns)))
        self._new_scale = backend.zeros(1, columns)
        self.scale = self._ones  # the matrix is `stored` times this
        self._squares = backend.zeros(bands(rows), columns)
        self._gradient = backend.zeros(rows, columns)
        self._has_gradient = False
        self._deferred: DeferredGradient | None = None

    @property
    def values(self) -> Array:
        """The matrix itself, with any outstanding normalisation carried out."""
        if self.scale is not self._ones:
            elementwise.multiply(self.backend, self.stored, self.scale)
            self.scale = self._ones
        return self.stored

    @property
    def arrays(self) -> tuple[Array, Array]:
        """All that an update changes."""
        return self.stored, self._new_scale

    def project(self, rows: Array, out: Array) -> None:
        """Put rows · matrix in `out`, scaling the small product instead of the large matrix."""
        self.backend.multiply(rows, self.stored, out)
        if self.scale is not self._ones:
            elementwise.multiply(self.backend, out, self.scale)

    def add_product(self, left: Array, right: Array, sparse: bool = False) -> None:
        """Add a matrix product to the gradient; `sparse` if `left` may be mostly zeros."""
        multiply = self.backend.multiply_sparse if sparse else self.backend.multiply
        multiply(left, right, self._gradient, self._has_gradient)
        self._has_gradient = True

    def add_sums(self, values: Array, first: int = 0, weight: float = 1.0) -> None:
        """Add to a bias's gradient the sums of the columns of `values` from `first` on."""
        arguments = values, first, self.backend.real(weight), self._has_gradient
        self.backend.run(sum_columns, strips(self.shape[1]), self._gradient, *arguments)
        self._has_gradient = True

    def defer(self, term: DeferredGradient) -> None:
        """Add a term to the gradient, leaving the work to the update where possible."""
        if self._deferred is None:
            self._deferred = term
        else:
            self.add_product(*term.product())

    @property
    def gradient(self) -> Array:
        """The gradient so far, which may be changed in place."""
        if self._deferred is not None:
            self.add_product(*self._deferred.product())
        if not self._has_gradient:
            elementwise.fill(self.backend, self._gradient)
        self._has_gradient, self._deferred = True, None
        return self._gradient

    def take_gradient(self) -> Array:
        """The gradient so far, which then starts again from zero."""
        gradient, self._has_gradient = self.gradient, False
        return gradient

    def update(
        self, moments: Array, settings: Array, rate_scale: float, cost: float, norms: Array | None
    ) -> None:
        """Ascend the gradient at `rate_scale` times the rate, then give columns their `norms`."""
        backend, real = self.backend, self.backend.real
        scalars = real(rate_scale), real(cost)
        update = self._squares, self.stored, self.scale, moments, settings, *scalars
        if self._deferred is None:
            backend.run(ascend, len(self._squares), self.take_gradient(), *update)
        else:
            self._deferred.ascend(self._gradient, self._has_gradient, *update)
            self._has_gradient, self._deferred = False, None
        self.scale = self._ones if norms is None else self._new_scale
        if norms is not None:
            backend.run(normalise, strips(self.shape[1]), self.scale, self._squares, norms)
