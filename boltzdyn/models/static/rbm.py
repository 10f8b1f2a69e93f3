"""Machines with one layer of hidden units (the review's sections 2 and 3.3.1)."""

from pathlib import Path

from boltzdyn.energy.links import Dense
from boltzdyn.energy.stack import Stack
from boltzdyn.energy.store import ParameterStore
from boltzdyn.energy.units import Binary, Units
from boltzdyn.models.static.machines.lateral import Lateral
from boltzdyn.models.static.machines.noisy import NoisyRelu
from boltzdyn.models.static.model import StaticModel
from boltzdyn.training.checkpoints import stored_settings


def restricted(
    store: ParameterStore, visible: Units, hidden: Units, bounded: bool = False
) -> Stack:
    """Two layers, with a weight between each visible and each hidden unit."""
    link = Dense(store, "weights", (visible.size, hidden.size), visible.is_binary)
    return Stack(store, [visible, hidden], [link], bounded)


class Bm(StaticModel):
    """Eq. 2 on zeros and ones: every pair of units is joined."""

    _units = "binary"

    def _build(self, store: ParameterStore) -> Lateral:
        return Lateral(store, self._size, self.options.hidden)


class Rbm(StaticModel):
    """Eq. 9: E = −vᵀWh − vᵀ visible_bias − hᵀ hidden_bias."""

    _units, _former_rule = "binary", "pcd"

    def _resumed_rule(self, checkpoint: Path) -> str | None:
        is_former = stored_settings(checkpoint).get("rule") == self._former_rule
        return self._former_rule if is_former else None

    def _build(self, store: ParameterStore) -> Stack:
        visible = self._visible_units(store)
        return restricted(store, visible, Binary(store, "hidden", self.options.hidden))


class GaussianRbm(Rbm):
    """Eq. 25: E = Σ (v − visible_bias)² / 2σ² − (v / σ²)ᵀWh − hᵀ hidden_bias."""

    _units, _former_rule = "gaussian", "cd"


class ReluRbm(StaticModel):
    """An RBM whose hidden units are noisy and rectified."""

    _no_likelihood = "its noisy rectified units belong to no energy"

    def _build(self, store: ParameterStore) -> Stack:
        visible = self._visible_units(store)
        return restricted(store, visible, NoisyRelu(store, "hidden", self.options.hidden), True)
