"""RBMs with a memory (the review's section 3.4.2).

All also read a window of `history` states, as a CRBM does; at 0 they are the review's own.
"""

from boltzdyn.energy.spike_slab import SpikeSlab
from boltzdyn.energy.stack import Stack
from boltzdyn.energy.temporal.cells import Lstm, Recurrent, Separate, Tied
from boltzdyn.energy.temporal.drivers import Linear
from boltzdyn.energy.temporal.gates import Graph, Masked
from boltzdyn.energy.temporal.network import HIDDEN, VISIBLE, Network
from boltzdyn.energy.units import Binary
from boltzdyn.models.sequence.base import SequenceModel
from boltzdyn.models.sequence.parts import SILENT, Parts


class Rtrbm(SequenceModel):
    """The hidden bias is c + U r, where r is the hidden units' last chances (Sutskever 2009)."""

    def _cell(self, parts: Parts) -> Tied:
        return Tied(self._options.hidden)

    def _build(self, parts: Parts) -> Network:
        hidden, cell = self._options.hidden, self._cell(parts)
        loop = Linear(
            "memory", HIDDEN, parts.dense("memory_hidden_weights", cell.size, hidden, 1.0)
        )
        drivers = [*parts.drivers("context", parts.context, hidden), loop]
        return parts.network(parts.rbm(hidden), drivers, cell=cell)


class Trbm(Rtrbm):
    """Eq. 32, on hidden states that are drawn step by step, without regard to what follows."""

    def _cell(self, parts: Parts) -> Tied:
        return Tied(self._options.hidden, self._options.lags, parts.sampled)


class StructuredRtrbm(SequenceModel):
    """A reconstruction of the SRTRBM: a learned graph over groups of units masks W and U."""

    def _machine(self, parts: Parts, link: Masked) -> Stack:
        return parts.rbm(self._options.hidden, link)

    def _more_drivers(self, parts: Parts, graph: Graph) -> list[Linear]:
        return []

    def _build(self, parts: Parts) -> Network:
        options, size = self._options, parts.view.size
        graph = Graph(parts.store, min(options.groups, size, options.hidden), options.graph_cost)
        link = Masked(parts.store, "weights", (size, options.hidden), graph, parts.length)
        loop = Masked(parts.store, "memory_hidden_weights", (options.hidden,) * 2, graph, 1.0)
        own = [Linear("memory", HIDDEN, loop), *self._more_drivers(parts, graph)]
        masked = [link, *(driver.link for driver in own)]
        drivers = [*parts.drivers("context", parts.context, options.hidden), *own]
        machine = self._machine(parts, link)
        return parts.network(
            machine, drivers, cell=Tied(options.hidden), masked=masked, graph=graph
        )


class SpikeSlabRtrbm(StructuredRtrbm):
    """A reconstruction: each step is an ssRBM, and the memory is its spikes' chances."""

    def _machine(self, parts: Parts, link: Masked) -> Stack:
        hidden = SpikeSlab(Binary(parts.store, "hidden", self._options.hidden, bias=-1.0), 1)
        return Stack(parts.store, [parts.visible(), hidden], [link], bounded=True)

    def _more_drivers(self, parts: Parts, graph: Graph) -> list[Linear]:
        """Slabs have no mean, so the memory moves the visible bias too."""
        shape = self._options.hidden, parts.view.size
        return [
            Linear(
                "memory",
                VISIBLE,
                Masked(parts.store, "memory_visible_weights", shape, graph, SILENT),
            )
        ]


class RnnRbm(SequenceModel):
    """Eq. 33 and 34, mended so that the biases read the memory of the step before."""

    _kind: type[Separate] = Recurrent

    def _build(self, parts: Parts) -> Network:
        view, hidden, memory = parts.view, self._options.hidden, self._options.memory
        cell = self._kind(parts.store, memory, view.size, view.action_size, view.binary)
        drivers = parts.drivers("context", parts.context, hidden) + parts.drivers(
            "memory", memory, hidden
        )
        return parts.network(parts.rbm(hidden), drivers, cell=cell)


class LstmRbm(RnnRbm):
    _kind = Lstm
