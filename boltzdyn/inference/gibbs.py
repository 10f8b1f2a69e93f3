"""Block Gibbs sampling in a conditional machine."""

from boltzdyn.energy.coupling import Coupling, Point
from boltzdyn.energy.transition import Conditional
from boltzdyn_kernels import gibbs
from boltzdyn_kernels.portable import Array


class Sampler:
    """Draws the layers of one batch, giving each draw a random stream of its own.

    `inner_steps` is how often the state will be drawn only to infer the hidden units again.
    """

    def __init__(self, machine: Conditional, clock: Array, inner_steps: int = 0) -> None:
        self.machine, self.backend, self.clock = machine, machine.backend, clock
        self._stream = 0
        self._in_factor_space = self._prepare_factor_space(inner_steps)

    def hidden(self, chances: Array) -> Array:
        out = self.machine.buffer("hidden sample")
        self.backend.run(gibbs.draw_binary, len(out), out, chances, self.clock, self._new_stream())
        return out

    def visible(self, layer: Coupling, hidden: Array, inner: bool = False) -> Point:
        """Draw a layer. Of an `inner` draw, only the input to the hidden units may be used."""
        if inner and self._in_factor_space and layer is self.machine.state:
            return self._state_factors(hidden)
        return layer.draw(hidden, self.clock, self._new_stream())

    def _new_stream(self) -> int:
        self._stream += 1
        return self._stream

    def _prepare_factor_space(self, inner_steps: int) -> bool:
        """Factor WᵀW = RᵀR, if that costs fewer multiplications than it will save."""
        weights, cases = self.machine.state.weights, self.machine.cases
        units, factors = weights.visible.shape
        saved = inner_steps * cases * (2 * units - factors)
        if units <= factors or saved <= factors * (units + factors):
            return False
        self._root = self.machine.buffer("root", factors, factors)
        self._centre = self.machine.buffer("centre", 1, factors)
        return self.backend.gram_root(
            weights.visible.values, weights.bias.values, self._root, self._centre
        )

    def _state_factors(self, hidden: Array) -> Point:
        """Draw the state's factors without the state.

        With feedback u, the state is b + uWᵀ + noise, so its factors are Gaussian with mean
        bW + uRᵀR and covariance RᵀR. That is the law of (centre + uRᵀ + noise) · R.
        """
        backend, layer = self.backend, self.machine.state
        factors = layer.feedback(hidden, out=layer.moved.changed_factors())
        backend.multiply_triangular(factors, self._root, transposed=True)
        noise = self._centre, self.clock, self._new_stream()
        backend.run(gibbs.add_normal, len(factors), factors, *noise)
        backend.multiply_triangular(factors, self._root, transposed=False)
        return layer.moved
