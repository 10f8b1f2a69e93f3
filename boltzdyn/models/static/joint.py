"""A gated RBM that is a joint distribution of two layers (the fRBM paper's section III)."""

from boltzdyn.energy.store import ParameterStore
from boltzdyn.errors import InputError
from boltzdyn.models.static.machines.three_way import ThreeWay
from boltzdyn.models.static.model import StaticModel


class JointGatedRbm(StaticModel):
    """Eq. 11 and 12. It is binary, as with two Gaussian layers they need have no density."""

    _units = "binary"

    def _build(self, store: ParameterStore) -> ThreeWay:
        options, size = self.options, self._size
        if not 0 < (cut := options.split or size // 2) < size:
            raise InputError(
                f"{self.name} cuts a case into two layers, and cannot cut its {size} values after "
                f"the first {cut}. Change split, or give window=2 for pairs of rows."
            )
        return ThreeWay(store, (cut, size - cut, options.hidden), options.factors)
