"""Block Gibbs sampling in a conditional machine."""

from boltzdyn.models.transition.coupling import Coupling, Point
from boltzdyn.models.transition.energy import ConditionalRbm
from boltzdyn_kernels import elementwise, gibbs
from boltzdyn_kernels.portable import Array


class Sampler:
    """Draws the layers of one batch, giving each draw a random stream of its own.

    `inner_steps` is how often a layer will be drawn only to infer the hidden units again. Such
    draws take a shortcut with the same distribution, where that is faster. The first `used`
    streams belong to an earlier sampler of the same batch.
    """

    def __init__(
        self, machine: ConditionalRbm, clock: Array, inner_steps: int = 0, used: int = 0
    ) -> None:
        self.machine, self.backend, self.clock = machine, machine.backend, clock
        self._stream = used
        self._in_factor_space = self._prepare_factor_space(inner_steps)
        self._action_weights = None
        units, hidden = machine.action.weights.bias.shape[1], machine.hidden_bias.shape[1]
        if units <= inner_steps and not machine.action.categorical:
            buffer = machine.buffer("effective weights", units, machine.cases, hidden)
            self._action_weights = machine.action.effective_weights(buffer)
            self._clamped_input = machine.action.blank().input

    def hidden(self, probabilities: Array) -> Array:
        out = self.machine.buffer("hidden sample")
        self.backend.run(
            gibbs.draw_binary, len(out), out, probabilities, self.clock, self._new_stream()
        )
        return out

    def visible(self, layer: Coupling, hidden: Array, inner: bool = False) -> Point:
        """Draw a layer. Of an `inner` draw, only the input to the hidden units may be used."""
        if inner and self._in_factor_space and layer is self.machine.state:
            return self._state_factors(hidden)
        if inner and self._action_weights is not None and layer is self.machine.action:
            arguments = hidden, self._action_weights, self._clamped_input, layer.weights.bias.values
            out, noise = layer.moved.changed_input(), (self.clock, self._new_stream())
            self.backend.run(gibbs.redraw_through, len(out), out, *arguments, *noise)
            return layer.moved
        return layer.draw(hidden, self.clock, self._new_stream())

    def _new_stream(self) -> int:
        self._stream += 1
        return self._stream

    def _prepare_factor_space(self, inner_steps: int) -> bool:
        """Factor WᵀW = RᵀR, if that costs fewer multiplications than it will save."""
        weights, cases = self.machine.state.weights, self.machine.cases
        units, factors = weights.visible.shape
        saved = inner_steps * cases * (2 * units - factors)
        pays = units > factors and saved > factors * (units + factors)
        if not (pays and self.backend.has_gram_root):
            return False
        self._root = self.machine.buffer("root", factors, factors)
        self._centre = self.machine.buffer("centre", 1, factors)
        self.backend.gram_root(weights.visible.values, self._root)
        self.backend.multiply(weights.bias.values, weights.visible.values, self._centre)
        return True

    def _state_factors(self, hidden: Array) -> Point:
        """Draw the state's factors without the state.

        With feedback u, the state is b + uWᵀ + noise, so its factors are Gaussian with mean
        bW + uRᵀR and covariance RᵀR. That is the law of bW + (uRᵀ + noise) · R.
        """
        backend, layer = self.backend, self.machine.state
        white = self.machine.buffer("white factors", layer.cases, layer.factors)
        backend.multiply_triangular(layer.feedback(hidden), self._root, white, transposed=True)
        no_mean = self.machine.buffer("no mean", 1, layer.factors)
        backend.run(gibbs.add_normal, layer.cases, white, no_mean, self.clock, self._new_stream())
        factors = layer.moved.changed_factors()
        backend.multiply_triangular(white, self._root, factors, transposed=False)
        elementwise.add(backend, factors, self._centre)
        return layer.moved
