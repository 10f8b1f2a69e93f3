"""Hopfield's associative memories: the review's Eq. 1–4, with each pair of units counted once."""

import time
from collections.abc import Mapping
from os import PathLike
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import xlogy

from boltzdyn.core.model import Groups, Model, Result, check_shapes
from boltzdyn.energy.parameters import Parameter
from boltzdyn.energy.store import check_size
from boltzdyn.errors import InputError
from boltzdyn.models.diffusion.units import columns
from boltzdyn.models.hopfield.entries import ContinuousHopfieldOptions
from boltzdyn.models.hopfield.settling import settle_binary, settle_continuous
from boltzdyn.options import SeedOptions
from boltzdyn_kernels.portable import Array


class Hopfield(Model):
    """E(s) = −½ sᵀWs − ξᵀs, for s = ±1. Patterns are written with −1 and 1, or with 0 and 1."""

    _off: int  # how the user writes −1
    _values = "be {} or 1"

    def fit(
        self,
        data: ArrayLike,
        rule: str | None = None,
        *,
        validation: ArrayLike | None = None,
        checkpoint: str | PathLike[str] | None = None,
        checkpoint_seconds: float = 30.0,
        progress: bool | str = True,
        **options: Any,
    ) -> Self:
        """Store the rows of `data` by Hebb's rule: W = SᵀS / n without its diagonal, and ξ = 0.

        That is one product, so there is nothing to validate, to resume or to report.
        """
        with self._learning(data, rule, options, checkpoint_seconds):
            began, table = time.perf_counter(), columns("data", data, None)
            check_size("weights", Parameter((table.shape[1],) * 2))
            self._off = -1 if (table < 0).any() else 0
            patterns = np.nan_to_num(self._signed("data", table))
            weights = patterns.T @ patterns / patterns.shape[1]
            np.fill_diagonal(weights, 0)
            arrays = {"weights": weights, "bias": np.zeros(len(weights))}
            self._result = Result(arrays, seconds=time.perf_counter() - began)
        return self

    def recall(self, cues: ArrayLike, seed: int = 0) -> Array:
        """The state in which each cue comes to rest. NaN is a unit of which nothing is known."""
        signed = self._read("cues", cues)
        return self._complete(signed, np.ones(signed.shape, bool), seed)

    def fill(self, data: ArrayLike, seed: int = 0) -> Array:
        """Recall only what is NaN, with the other units held."""
        signed = self._read("data", data)
        missing = np.isnan(signed)
        given = columns("data", data, signed.shape[1])
        return np.where(missing, self._complete(signed, missing, seed), given)

    def energy(self, states: ArrayLike) -> Array:
        """One number for each row; NaN for a row with a missing value."""
        return self._energy(self._read("states", states))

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
        return found if self._off else (found + 1) / 2

    def _read(self, name: str, given: ArrayLike) -> Array:
        self._require_fit()
        return self._signed(name, columns(name, given, len(self.parameters["bias"])))

    def _signed(self, name: str, table: Array) -> Array:
        signed = table if self._off else 2 * table - 1
        if (wrong := ~(self._allows(signed) | np.isnan(table))).any():
            row, column = np.argwhere(wrong)[0]
            raise InputError(
                f"{name} is {table[row, column]:g} in row {row}, column {column}. For this "
                f"{self.name} a value must {self._values.format(self._off)}, or NaN."
            )
        return signed

    def _stored(self) -> tuple[dict[str, Any], Groups]:
        return {"off": self._off}, {}

    def _recall(self, metadata: Mapping[str, Any], groups: Groups) -> None:
        self._off, units = metadata["off"], len(self.parameters["bias"])
        check_shapes(self.parameters, {"weights": (units, units), "bias": (units,)})
        weights = self.parameters["weights"]
        if not np.allclose(weights, weights.T) or weights.diagonal().any():  # or recall may cycle
            raise ValueError("its weights are not symmetric with an empty diagonal")


class ContinuousHopfield(Hopfield):
    """dx/dt = −x + ξ + Wφ(x) with s = φ(x), which lowers E(s) + Σ ∫ φ⁻¹ from 0 to s."""

    _options: ContinuousHopfieldOptions
    _values = "be between {} and 1"

    def _energy(self, states: Array) -> Array:
        integrals = xlogy(1 + states, 1 + states) + xlogy(1 - states, 1 - states)
        return super()._energy(states) + integrals.sum(axis=1) / self._options.slope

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
                slope = self._options.slope
                found[part] = settle_continuous(backend, lateral, drive, slope, cues[part])
        return found

    def _allows(self, signed: Array) -> Array:
        return np.abs(signed) <= 1
