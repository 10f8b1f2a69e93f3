"""What sequence models are compared with. They get the same contexts, and answer the same calls."""

from itertools import pairwise

import numpy as np

from boltzdyn.data.timeline import Timeline
from boltzdyn.energy.parameters import Parameter
from boltzdyn.energy.stack import Stack
from boltzdyn.energy.temporal.drivers import Perceptron
from boltzdyn.energy.temporal.frame import MOST_REGRESSED
from boltzdyn.energy.temporal.network import Network
from boltzdyn.errors import InputError
from boltzdyn.models.sequence.base import SequenceModel
from boltzdyn.models.sequence.parts import SILENT, Parts


class Arx(SequenceModel):
    """Least squares from the context to the state: the forecast that the others start from."""

    def _build(self, parts: Parts) -> Network:
        if parts.context > MOST_REGRESSED:
            raise InputError(
                f"{self.name} takes at most {MOST_REGRESSED} context values, not {parts.context}. "
                "Shorten the history, or use ridge."
            )
        return parts.network(Stack(parts.store, [parts.visible()], []), [])


class Var(Arx):
    _reads_actions = False


class Persistence(Var):
    """The next state is the last one."""

    def _prepare(self, network: Network, timeline: Timeline) -> None:
        size, linear = self._view.size, network.frame.linear
        assert linear is not None
        network.backend.write(linear, np.eye(len(linear), size, size - len(linear)))


class Narx(SequenceModel):
    """A multilayer perceptron beside the linear forecast."""

    def _build(self, parts: Parts) -> Network:
        sizes = parts.context, *self._options.hidden
        hidden = [
            (
                parts.dense(f"weights{number}", *shape, 1.0),
                parts.store.declare(f"hidden{number}_bias", Parameter((1, shape[1]))),
            )
            for number, shape in enumerate(pairwise(sizes), start=1)
        ]
        last = parts.dense("output_weights", sizes[-1], parts.view.size, SILENT)
        drivers = [*parts.drivers("context", parts.context, 0), Perceptron(hidden, last)]
        return parts.network(Stack(parts.store, [parts.visible()], []), drivers)
