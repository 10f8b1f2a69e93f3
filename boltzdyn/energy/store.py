"""Where the parts of a model declare their parameters, and find them on the device."""

import math
from collections.abc import Mapping
from copy import copy
from typing import Self

import numpy as np

from boltzdyn.energy.parameters import Parameter
from boltzdyn.errors import InputError
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.weights import Weights

MOST_WEIGHTS = 2**29  # in one array; with its gradient and moments, that is 8 GiB


def check_size(name: str, parameter: Parameter) -> None:
    if (size := math.prod(parameter.shape)) > MOST_WEIGHTS:
        raise InputError(
            f"{name} would hold {size:,} values, and the limit is {MOST_WEIGHTS:,}. "
            "Choose fewer hidden units, or a shorter window or history."
        )


class ParameterStore:
    """Takes values from `given`. Without `random`, all that is declared must be there."""

    def __init__(
        self,
        backend: Backend,
        given: Mapping[str, Array],
        random: np.random.Generator | None = None,
    ) -> None:
        self.backend, self._given, self._random, self.prefix = backend, given, random, ""
        self.parameters: dict[str, Parameter] = {}
        self.weights: dict[str, Weights] = {}

    def within(self, prefix: str) -> Self:
        """The same store, for parts whose names all begin alike."""
        view = copy(self)
        view.prefix += prefix
        return view

    def has(self, name: str) -> bool:
        return self.prefix + name in self._given

    def declare(self, name: str, parameter: Parameter) -> Weights:
        name = self.prefix + name
        check_size(name, parameter)
        fresh = self._random is not None and name not in self._given
        values = parameter.initial(self._random) if self._random and fresh else self._given[name]
        if values.shape != parameter.shape:
            raise ValueError(
                f"its array {name} has the shape {values.shape}, not {parameter.shape}"
            )
        self.parameters[name], self.weights[name] = parameter, Weights(self.backend, values)
        return self.weights[name]

    @property
    def trained(self) -> dict[str, Weights]:
        """Those of this view."""
        names = (name for name, parameter in self.parameters.items() if parameter.trained)
        return {name: self.weights[name] for name in names if name.startswith(self.prefix)}

    def download(self) -> dict[str, Array]:
        return {name: self.backend.download(w.values) for name, w in self.weights.items()}
