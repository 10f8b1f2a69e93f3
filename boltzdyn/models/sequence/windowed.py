"""RBMs whose biases follow a window of the past (the review's section 3.4.1)."""

from boltzdyn.energy.temporal.network import Network
from boltzdyn.errors import InputError
from boltzdyn.models.sequence.base import SequenceModel
from boltzdyn.models.sequence.parts import Parts


class Crbm(SequenceModel):
    """Eq. 31 (Taylor, Hinton and Roweis 2007): both biases are linear in the context."""

    def _build(self, parts: Parts) -> Network:
        hidden = self._options.hidden
        return parts.network(parts.rbm(hidden), parts.drivers("context", parts.context, hidden))


class InputOutputRbm(Crbm):
    """A reconstruction of the IO-TRBM: a CRBM with a window of inputs of its own length."""

    def _build(self, parts: Parts) -> Network:
        if not parts.view.actions:
            raise InputError("io-trbm needs actions that change. Without them it is a crbm.")
        return super()._build(parts)
