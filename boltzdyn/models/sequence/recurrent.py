"""RBMs with a memory (the review's section 3.4.2).

All also read a window of `history` states, as a CRBM does; at 0 they are the review's own.
"""

from boltzdyn.energy.spike_slab import SpikeSlab
from boltzdyn.energy.stack import Stack
from boltzdyn.energy.units import Binary
from boltzdyn.models.sequence.builder import SILENT, Builder
from boltzdyn.models.sequence.cells import Lstm, Recurrent, Separate, Tied
from boltzdyn.models.sequence.drivers import LinearDriver
from boltzdyn.models.sequence.gates import Graph, Masked
from boltzdyn.models.sequence.model import SequenceModel
from boltzdyn.models.sequence.network import HIDDEN, VISIBLE, TemporalRbm


class Rtrbm(SequenceModel):
    """The hidden bias is c + U r, for the previous hidden probabilities r (Sutskever 2009)."""

    def _cell(self, builder: Builder) -> Tied:
        return Tied(self.options.hidden)

    def _build(self, builder: Builder) -> TemporalRbm:
        hidden, cell = self.options.hidden, self._cell(builder)
        loop = LinearDriver(
            "memory", HIDDEN, builder.dense("memory_hidden_weights", cell.size, hidden, 1.0)
        )
        drivers = [*builder.drivers("context", builder.context, hidden), loop]
        return builder.network(builder.rbm(hidden), drivers, cell=cell)


class Trbm(Rtrbm):
    """Eq. 32, on hidden states that are drawn step by step, without regard to what follows."""

    def _cell(self, builder: Builder) -> Tied:
        return Tied(self.options.hidden, self.options.lags, builder.sampled)


class StructuredRtrbm(SequenceModel):
    """A reconstruction of the SRTRBM: a learned graph over groups of units masks W and U."""

    def _machine(self, builder: Builder, link: Masked) -> Stack:
        return builder.rbm(self.options.hidden, link)

    def _more_drivers(self, builder: Builder, graph: Graph) -> list[LinearDriver]:
        return []

    def _build(self, builder: Builder) -> TemporalRbm:
        options, size = self.options, builder.schema.size
        graph = Graph(builder.store, min(options.groups, size, options.hidden), options.graph_cost)
        link = Masked(builder.store, "weights", (size, options.hidden), graph, builder.length)
        loop = Masked(builder.store, "memory_hidden_weights", (options.hidden,) * 2, graph, 1.0)
        own = [LinearDriver("memory", HIDDEN, loop), *self._more_drivers(builder, graph)]
        masked = [link, *(driver.link for driver in own)]
        drivers = [*builder.drivers("context", builder.context, options.hidden), *own]
        machine = self._machine(builder, link)
        return builder.network(
            machine, drivers, cell=Tied(options.hidden), masked=masked, graph=graph
        )


class SpikeSlabRtrbm(StructuredRtrbm):
    """A reconstruction: each step is an ssRBM, and the memory is its spikes' probabilities."""

    def _machine(self, builder: Builder, link: Masked) -> Stack:
        hidden = SpikeSlab(Binary(builder.store, "hidden", self.options.hidden, bias=-1.0), 1)
        return Stack(builder.store, [builder.visible(), hidden], [link], bounded=True)

    def _more_drivers(self, builder: Builder, graph: Graph) -> list[LinearDriver]:
        """Slabs have no mean, so the memory moves the visible bias too."""
        shape = self.options.hidden, builder.schema.size
        return [
            LinearDriver(
                "memory",
                VISIBLE,
                Masked(builder.store, "memory_visible_weights", shape, graph, SILENT),
            )
        ]


class RnnRbm(SequenceModel):
    """Eq. 33 and 34, mended so that the biases read the memory of the step before."""

    _kind: type[Separate] = Recurrent

    def _build(self, builder: Builder) -> TemporalRbm:
        schema, hidden, memory = builder.schema, self.options.hidden, self.options.memory
        cell = self._kind(builder.store, memory, schema.size, schema.action_size, schema.is_binary)
        drivers = builder.drivers("context", builder.context, hidden) + builder.drivers(
            "memory", memory, hidden
        )
        return builder.network(builder.rbm(hidden), drivers, cell=cell)


class LstmRbm(RnnRbm):
    _kind = Lstm
