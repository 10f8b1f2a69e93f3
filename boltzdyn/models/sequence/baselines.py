"""What sequence models are compared with. They get the same contexts, and answer the same calls."""

from itertools import pairwise

import numpy as np

from boltzdyn.energy.arrays import packed
from boltzdyn.energy.parameters import Parameter
from boltzdyn.energy.stack import Stack
from boltzdyn.errors import InputError
from boltzdyn.models.sequence.belief import pretrain
from boltzdyn.models.sequence.builder import SILENT, Builder
from boltzdyn.models.sequence.coordinates import MOST_REGRESSED
from boltzdyn.models.sequence.drivers import Perceptron
from boltzdyn.models.sequence.model import SequenceModel
from boltzdyn.models.sequence.network import TemporalRbm
from boltzdyn.models.sequence.segments import Timeline
from boltzdyn.training.phases import Training

PRETRAINING_CASES = 20_000


class Arx(SequenceModel):
    """Least squares from the context to the state: the forecast that the others start from."""

    _is_linear = True

    def _build(self, builder: Builder) -> TemporalRbm:
        if builder.context > MOST_REGRESSED:
            raise InputError(
                f"{self.name} takes at most {MOST_REGRESSED} context values, not "
                f"{builder.context}. Shorten the history, or use ridge."
            )
        return builder.network(Stack(builder.store, [builder.visible()], []), [])


class Var(Arx):
    """The same without the actions."""


class Persistence(Var):
    """The next state is the last one."""

    def _prepare(self, network: TemporalRbm, timeline: Timeline) -> None:
        size, linear = self.schema.size, network.coordinates.linear
        assert linear is not None
        network.backend.write(linear, np.eye(len(linear), size, size - len(linear)))


class Narx(SequenceModel):
    """A multilayer perceptron beside the linear forecast."""

    @property
    def _is_linear(self) -> bool:
        return not self.options.hidden

    def _pretrain(self, network: TemporalRbm, timeline: Timeline, training: Training) -> None:
        if epochs := self.options.pretraining_epochs:
            segments = timeline.some(timeline.cuts(1, 1, 0), PRETRAINING_CASES)
            contexts = network.coordinates.whiten(packed(segments.contexts(segments.states)[0]))
            (perceptron,) = (own for own in network.drivers if isinstance(own, Perceptron))
            are_bits = self.schema.is_binary and not self.schema.action_size
            pretrain(perceptron, contexts, are_bits, training, epochs)

    def _build(self, builder: Builder) -> TemporalRbm:
        sizes = builder.context, *self.options.hidden
        hidden = [
            (
                builder.dense(f"weights{number}", *shape, 1.0),
                builder.store.declare(f"hidden{number}_bias", Parameter((1, shape[1]))),
            )
            for number, shape in enumerate(pairwise(sizes), start=1)
        ]
        last = builder.dense("output_weights", sizes[-1], builder.schema.size, SILENT)
        drivers = [*builder.drivers("context", builder.context, 0), Perceptron(hidden, last)]
        return builder.network(Stack(builder.store, [builder.visible()], []), drivers)
