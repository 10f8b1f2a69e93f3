"""Hopfield's associative memories: the review's Eq. 1–4, with each pair of units counted once."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlogy

from boltzdyn.core.model import Model, TrainingSets, capability
from boltzdyn.data.arrays import as_cases, table
from boltzdyn.data.schema import Encoding
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.energy.parameters import Parameter
from boltzdyn.energy.store import check_size
from boltzdyn.errors import InputError
from boltzdyn.models.hopfield.entries import ContinuousHopfieldOptions
from boltzdyn.models.hopfield.settling import settle_binary, settle_continuous
from boltzdyn.options import SeedOptions
from boltzdyn.storage import Groups, check_shapes
from boltzdyn.training.phases import Training
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.portable import Array


class Hopfield(Model):
    """E(s) = −½ sᵀWs − ξᵀs, for s = ±1. Patterns are written with −1 and 1, or with 0 and 1."""

    _values = "be {} or 1"

    @capability
    def recall(self, cues: ArrayLike, seed: int = 0) -> Array:
        """Let the network settle from each cue.

        Args:
            cues: a row for each. NaN is a unit of which nothing is known.
            seed: the seed of the order in which units are updated.

        Returns:
            The state in which each comes to rest.

        Example:
            >>> model = bd.create("hopfield").fit([[1, 1, -1, -1]])
            >>> model.recall([[1, 1, -1, 1]]).astype(int).tolist()
            [[1, 1, -1, -1]]
        """
        alignment = self._align(cues, "cues")
        signed = self._signed(alignment.data, "cues")
        return alignment.states(self._complete(signed, np.ones(signed.shape, bool), seed))

    @capability
    def fill(self, data: ArrayLike, seed: int = 0) -> Array:
        """Recall only what is NaN, with the other units held.

        Args:
            data: a row for each pattern.
            seed: the seed of the order in which units are updated.

        Returns:
            The completed patterns.

        Example:
            >>> model = bd.create("hopfield").fit([[1, 1, -1, -1]])
            >>> model.fill([[1, 1, -1, np.nan]]).astype(int).tolist()
            [[1, 1, -1, -1]]
        """
        alignment = self._align(data)
        signed, given = self._signed(alignment.data, "data"), np.concatenate(alignment.data.states)
        missing = np.isnan(signed)
        return alignment.states(np.where(missing, self._complete(signed, missing, seed), given))

    @capability
    def energy(self, states: ArrayLike) -> Array:
        """The energy of some states.

        Args:
            states: a row for each.

        Returns:
            One number for each row; NaN for a row with a missing value.

        Example:
            >>> model = bd.create("hopfield").fit([[1, 1, -1, -1]])
            >>> stored, other = model.energy([[1, 1, -1, -1], [1, -1, 1, -1]])
            >>> bool(stored < other)
            True
        """
        return self._energy(self._signed(self._align(states, "states").data, "states"))

    def _accept(self, data: Any, name: str, labels: Any = None) -> Trajectories:
        if isinstance(data, Trajectories):
            return super()._accept(data, name).replace(dt=None, times=None)
        return as_cases(table(name, data, None), name, getattr(data, "columns", ()))

    def _encoding(self, data: Trajectories) -> Encoding:
        return Encoding("spins", actions=False, independent=True)

    def _learn(self, backend: Backend, sets: TrainingSets, training: Training) -> None:
        """Hebb's rule: W = SᵀS / n without its diagonal, and ξ = 0. A warm start adds to W."""
        units = self.schema.size
        check_size("weights", Parameter((units, units)))
        patterns = np.nan_to_num(self._signed(sets.data, "data"))
        weights = patterns.T @ patterns / units + training.start.get("weights", 0)
        np.fill_diagonal(weights, 0)
        training.arrays = {"weights": weights, "bias": np.zeros(units)}

    def _energy(self, states: Array) -> Array:
        field = states @ self.parameters["weights"] / 2 + self.parameters["bias"]
        return -np.vecdot(states, field)

    def _settle(self, cues: Array, free: Array, seed: int) -> Array:
        weights, bias = self.parameters["weights"], self.parameters["bias"]
        with self._computing() as backend:
            return settle_binary(backend, weights, bias, cues, free, seed)

    def _allows(self, signed: Array) -> Array:
        return np.abs(signed) == 1

    def _complete(self, signed: Array, free: Array, seed: int) -> Array:
        found = self._settle(np.nan_to_num(signed), free, SeedOptions(seed=seed).seed).astype(float)
        return self.schema.states.scaler.inverse(found)

    def _signed(self, data: Trajectories, name: str) -> Array:
        given, scaler = np.concatenate(data.states), self.schema.states.scaler
        signed = scaler.forward(given)
        if (wrong := ~(self._allows(signed) | np.isnan(given))).any():
            (row, column), off = np.argwhere(wrong)[0], scaler.centre[0] - scaler.scale[0]
            raise InputError(
                f"{name} is {given[row, column]:g} in row {row}, column {column}. For this "
                f"{self.name} a value must {self._values.format(int(off))}, or NaN."
            )
        return signed

    def _restore(self, metadata: Mapping[str, Any], groups: Groups) -> None:
        units = self.schema.size
        check_shapes(self.parameters, {"weights": (units, units), "bias": (units,)})
        weights = self.parameters["weights"]
        if not np.allclose(weights, weights.T) or weights.diagonal().any():  # or recall may cycle
            raise ValueError("its weights are not symmetric with an empty diagonal")


class ContinuousHopfield(Hopfield):
    """dx/dt = −x + ξ + Wφ(x) with s = φ(x), which lowers E(s) + Σ ∫ φ⁻¹ from 0 to s."""

    options: ContinuousHopfieldOptions
    _values = "be between {} and 1"

    def _energy(self, states: Array) -> Array:
        integrals = xlogy(1 + states, 1 + states) + xlogy(1 - states, 1 - states)
        return super()._energy(states) + integrals.sum(axis=1) / self.options.slope

    def _settle(self, cues: Array, free: Array, seed: int) -> Array:
        """Held units become part of the bias of a smaller network."""
        weights, bias, found = self.parameters["weights"], self.parameters["bias"], cues.copy()
        groups: dict[bytes, list[int]] = {}
        for case in np.flatnonzero(free.any(axis=1)).tolist():
            groups.setdefault(free[case].tobytes() + cues[case, ~free[case]].tobytes(), []).append(
                case
            )
        with self._computing() as backend:
            for cases in groups.values():
                own, cue = free[cases[0]], cues[cases[0]]
                drive = bias[own] + cue[~own] @ weights[np.ix_(~own, own)]
                lateral, part = weights[np.ix_(own, own)], np.ix_(cases, own)
                slope = self.options.slope
                found[part] = settle_continuous(backend, lateral, drive, slope, cues[part])
        return found

    def _allows(self, signed: Array) -> Array:
        return np.abs(signed) <= 1
