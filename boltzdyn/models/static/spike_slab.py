"""Spike-and-slab models (the review's section 3.3.4)."""

from boltzdyn.energy.links import Convolution, Dense, Link
from boltzdyn.energy.spike_slab import Contractive, SpikeSlab, SpikeSlabStack
from boltzdyn.energy.stack import Stack
from boltzdyn.energy.store import ParameterStore
from boltzdyn.energy.units import Binary, Gaussian, Units
from boltzdyn.models.static.convolutional import Convolutional
from boltzdyn.models.static.deep import pretraining
from boltzdyn.models.static.model import StaticModel
from boltzdyn.models.static.phases import Phases
from boltzdyn.models.static.rules.chains import ContrastiveDivergence

FEW_POOLS = 100


class SpikeSlabRbm(StaticModel):
    """Eq. 30, with its slab term's sign mended (Courville, Bergstra and Bengio 2011)."""

    _units, _turns_axes = "gaussian", False

    def _build(self, store: ParameterStore) -> SpikeSlabStack:
        size, options = self._size, self.options
        visible = Gaussian(store, "visible", size, bias=None)
        hidden = SpikeSlab(Binary(store, "hidden", options.hidden, bias=-1.0), options.slabs)
        link = Dense(store, "weights", (size, options.slabs * options.hidden), False, 0.3)
        return SpikeSlabStack(store, visible, hidden, link)


class ContractiveDbm(Convolutional):
    """A reconstruction: pooled convolutional spikes and slabs, under dense binary layers.

    The first layer is pretrained with a contractive penalty, and then all learn as a DBM.
    """

    _units = "gaussian"

    def _first_layer(self, store: ParameterStore) -> tuple[Gaussian, SpikeSlab, Convolution]:
        grid = self._grid(self.schema.shape)
        visible = Gaussian(store, "visible", self._size, grid[2], bias=None)
        link, spikes = self._pooled(store, grid, self.options.hidden[0])
        return visible, SpikeSlab(spikes, 1), link

    def _build(self, store: ParameterStore) -> Stack:
        visible, hidden, first = self._first_layer(store)
        layers: list[Units] = [visible, hidden]
        links: list[Link] = [first]
        below = hidden.size // first.choices
        for number, size in enumerate(self.options.hidden[1:], start=2):
            layers.append(Binary(store, f"hidden{number}", size))
            # Thousands of pools move together, and at the full rate would saturate the layer above.
            pace = min(1.0, FEW_POOLS / below)
            links.append(Dense(store, f"weights{number}", (below, size), False, pace=pace))
            below = size
        return Stack(store, layers, links, bounded=True)

    def _fit(self, phases: Phases) -> None:
        if (epochs := self.options.pretraining_epochs) and not phases.is_warm:
            store = phases.store()
            machine = Contractive(store, *self._first_layer(store))
            machine.contraction = self.options.contraction
            rule = ContrastiveDivergence(pretraining(phases.training.options, epochs), machine)
            phases.train(machine, rule, "pretraining")
        super()._fit(phases)
