"""Training an RBM on data whose modes are well separated.

The RBM starts with those modes. A step that moves all weights a little could then change a mode's
log-probability by many nats, and throw the mass from one mode to another. So the visible units
that tell the modes apart take smaller steps.
"""

from collections.abc import Callable

from boltzdyn.energy.links import Dense
from boltzdyn.energy.stack import Stack
from boltzdyn.energy.units import Gaussian
from boltzdyn.models.static.initialisation import start_at_modes
from boltzdyn.models.static.modes import Modes
from boltzdyn_kernels.portable import Array

STIFFNESS = 10  # slows binary units until a step moves a mode's mass by a few percent


class Separation:
    """`members` numbers the modes of some cases on the host."""

    def __init__(self, rbm: Stack, cases: Array, members: Array, is_fresh: bool) -> None:
        visible, (link,) = rbm.layers[0], rbm.links
        assert isinstance(link, Dense)
        modes = Modes.of(cases, members, 0 if visible.is_binary else visible.size)
        units = start_at_modes(rbm, cases, members) if is_fresh else len(modes.shares)
        rbm.observe(rbm.backend.upload(cases), 1.0)
        between = modes.shares @ (modes.means - modes.shares @ modes.means) ** 2
        if isinstance(visible, Gaussian):
            self._slowed = [link.matrix.T, visible.biases.values, visible.log_variances.values]
            rates = modes.variances / (modes.variances + between)
        else:
            self._slowed = [link.matrix.T[:units], visible.biases.values]
            rates = 1 / (1 + STIFFNESS * between * between.sum())
        self._rates = rbm.backend.upload(rates[None])

    def update(self, step: Callable[[], None]) -> None:
        """Take a share of the optimiser's step."""
        before = [array.copy() for array in self._slowed]
        step()
        for array, old in zip(self._slowed, before, strict=True):
            array[...] = old + self._rates * (array - old)
