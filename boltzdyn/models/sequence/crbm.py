"""RBMs whose biases follow a window of the past (the review's section 3.4.1)."""

from boltzdyn.models.sequence.builder import Builder
from boltzdyn.models.sequence.model import SequenceModel
from boltzdyn.models.sequence.network import TemporalRbm


class Crbm(SequenceModel):
    """Eq. 31 (Taylor, Hinton and Roweis 2007): both biases are linear in the context."""

    def _build(self, builder: Builder) -> TemporalRbm:
        hidden = self.options.hidden
        return builder.network(
            builder.rbm(hidden), builder.drivers("context", builder.context, hidden)
        )


class InputOutputRbm(Crbm):
    """A reconstruction of the IO-TRBM: a CRBM with a window of inputs of its own length."""
