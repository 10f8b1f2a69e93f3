"""A model's trainable arrays, and how learning should treat each."""

from dataclasses import dataclass

import numpy as np

from boltzdyn_kernels.portable import Array


@dataclass(frozen=True)
class Parameter:
    """The description of one array. A bias has no weight cost.

    Attributes:
        shape: (inputs, outputs), or (1, units) for a bias.
        norms: the length of each column at the start.
        normalised: how many columns, from the first, may be held at that length.
        rate_scale: its share of Adam's rate, which would otherwise move wide layers' outputs most.
        start: its first value, to which any random columns are added.
        trained: if not, it is measured or held fixed.
        silent: how many rows, from the first, have no share in the random columns.
    """

    shape: tuple[int, int]
    norms: Array | float = 0.0
    normalised: int = 0
    rate_scale: float = 1.0
    start: Array | float = 0.0
    trained: bool = True
    silent: int = 0

    @property
    def is_bias(self) -> bool:
        return not np.any(self.norms)

    def initial(self, random: np.random.Generator) -> Array:
        """Columns that point in random directions."""
        if self.is_bias:
            return np.full(self.shape, self.start, np.float32)
        values = random.standard_normal(self.shape, np.float32)
        values[: self.silent] = 0
        values *= self.norms / np.sqrt(np.einsum("ij,ij->j", values, values))
        values += self.start
        return values
