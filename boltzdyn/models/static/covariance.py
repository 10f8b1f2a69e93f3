"""Models of how real visible units vary together (the review's sections 3.3.2 and 3.3.3).

Their energy is in `machines/experts.py`. They differ in their gates and in their Gaussian part.
"""

from boltzdyn.energy.stack import Stack
from boltzdyn.energy.store import ParameterStore
from boltzdyn.energy.units import Binary, Gaussian
from boltzdyn.errors import InputError
from boltzdyn.models.static.machines.experts import BinaryGates, Experts, GammaGates
from boltzdyn.models.static.model import StaticModel
from boltzdyn.models.static.rbm import restricted

WIDE = 4.0  # the first variance of a Gaussian part that gates can only narrow


class CovarianceModel(StaticModel):
    _units, _turns_axes = "gaussian", False

    @property
    def _factors(self) -> int:
        return self.options.factors or self._size

    def _mean_part(self, store: ParameterStore) -> Stack:
        visible = Gaussian(store, "visible", self._size)
        return restricted(store, visible, Binary(store, "hidden", self.options.hidden))


class McRbm(CovarianceModel):
    """Eq. 26: binary gates, and a Gaussian RBM for the mean."""

    def _build(self, store: ParameterStore) -> Experts:
        gates = BinaryGates(store, self._factors, self.options.gates or self._factors)
        return Experts(store, self._size, self._factors, gates, self._mean_part(store))


class CovRbm(McRbm):
    """Eq. 27: binary gates, and a Gaussian of mean zero that makes the density proper."""

    def _mean_part(self, store: ParameterStore) -> Stack:
        visible = Gaussian(store, "visible", self._size, bias=None, variance=WIDE)
        return Stack(store, [visible], [])


class Pot(CovarianceModel):
    """Eq. 29: Gamma gates alone. It is proper as their shapes exceed ½ and R spans the space."""

    def _build(self, store: ParameterStore) -> Experts:
        if self._factors < (size := self._size):
            raise InputError(
                f"factors cannot be {self._factors}: a pot needs one for each value of a case. "
                f"The nearest valid value is {size}."
            )
        return Experts(store, size, self._factors, GammaGates(store, self._factors, 0.5), None)


class MeanPot(CovarianceModel):
    """Eq. 28: Gamma gates, and a Gaussian RBM for the mean."""

    def _build(self, store: ParameterStore) -> Experts:
        gates = GammaGates(store, self._factors, 0.0)
        return Experts(store, self._size, self._factors, gates, self._mean_part(store))
