"""Centring (Montavon and Müller 2012; Melchior, Fischer and Wiskott 2016).

The optimiser moves in the coordinates of E = −(lower − μ) · W · (upper − λ) − …, with μ and λ the
layers' centres. The model itself stays in its plain form, so nothing else needs to know.
"""

from collections.abc import Callable

from boltzdyn.energy.links import Dense
from boltzdyn.energy.stack import Stack
from boltzdyn_kernels import elementwise
from boltzdyn_kernels.portable import Array


class Centring:
    def __init__(self, stack: Stack) -> None:
        self.backend = stack.backend
        joined = zip(stack.links, stack.layers[:-1], stack.layers[1:], strict=True)
        self.joined = [(link, low, high) for link, low, high in joined if isinstance(link, Dense)]

    def update(self, step: Callable[[], None]) -> None:
        """Take the optimiser's step along the centred gradient."""
        centres = [
            (lower.to_above(lower.centre.values), upper.centre.values)
            for _, lower, upper in self.joined
        ]
        backend = self.backend
        for (link, lower, upper), (below, above) in zip(self.joined, centres, strict=True):
            left, right = backend.empty(2, below.shape[1]), backend.empty(2, above.shape[1])
            for row, pair in enumerate(
                [(below, upper.biases.gradient), (lower.biases.gradient, above)]
            ):
                elementwise.copy(backend, left[row : row + 1], pair[0])
                elementwise.copy(backend, right[row : row + 1], pair[1], -1.0)
            link.weights.add_product(left.T, right)
        before = self._mean_inputs(centres)
        step()
        for (_, *layers), old, new in zip(
            self.joined, before, self._mean_inputs(centres), strict=True
        ):
            for layer, was, now in zip(layers, old, new, strict=True):
                elementwise.add(backend, was, now, -1.0)
                elementwise.add(backend, layer.biases.values, was)

    def _mean_inputs(self, centres: list[tuple[Array, Array]]) -> list[tuple[Array, Array]]:
        """What each link sends down and up from the centres."""
        product = self.backend.product
        return [
            (product(above, link.matrix.T), product(below, link.matrix))
            for (link, *_), (below, above) in zip(self.joined, centres, strict=True)
        ]
