"""A machine's visible units given evidence: exactly where states can be listed, or by chains."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from boltzdyn.energy.arrays import packed, row_sums
from boltzdyn.energy.machine import all_digits, count_states
from boltzdyn.energy.stack import Stack
from boltzdyn.models.static import gaussian
from boltzdyn.models.static.evidence import Clamp, Evidence, Measurement
from boltzdyn.models.static.machines.experts import hamiltonian_move
from boltzdyn.models.static.modes import JUMP_EVERY, Jumps
from boltzdyn_kernels.draws import Draws
from boltzdyn_kernels.portable import Array

CHAINS, FIRST_SWEEPS = 8, 32
SETTLED = 0.02  # the Monte Carlo variance of a mean, as a share of the variance of what is missing
MOST_HIDDEN_STATES, MOST_LISTED_BITS = 2**10, 8
STATES_AT_ONCE = 2**11


@dataclass
class Posterior:
    """Cases are on the host, standardised and not whitened, and so are the means that come back.

    Attributes:
        machine: a `Machine` or a `BeliefNetwork`. Columns of its states beyond a case's are free.
        whitening: of Gaussian units. With None, the units are the cases' own values.
        has_energy: whether the machine has a free energy.
        noise: the variance of the noise on each column.
    """

    machine: Any
    whitening: Array | None
    draws: Draws
    has_energy: bool = False
    jumps: Jumps | None = None
    noise: Array | float = 0.0

    def means(self, cases: Array, most_sweeps: int, chains: int = CHAINS) -> Array:
        """Chains run again for twice as long on the cases where they disagree."""
        means, free = np.array(cases, float), np.isnan(cases) | (np.asarray(self.noise) > 0)
        for part in gaussian.parts(cases, free, STATES_AT_ONCE // chains):
            if self._lists_hidden_states():
                means[part] = self._unwhitened(self._over_hidden_states(cases[part]))
                continue
            few = free[part].sum(axis=1) <= MOST_LISTED_BITS
            if self._lists_bits(cases) and few.any():
                means[part[few]], part = self._over_bits(cases[part[few]]), part[~few]
            for halvings in range(max(most_sweeps // FIRST_SWEEPS, 1).bit_length())[::-1]:
                if len(part):
                    found, settled = self._by_chains(cases[part], most_sweeps >> halvings, chains)
                    means[part], part = self._unwhitened(found), part[~settled]
        return np.where(free, means, cases)

    def draw(self, cases: Array, sweeps: int) -> Array:
        """One state of the visible units for each case, on the device."""
        if self.whitening is not None and not np.isnan(cases).any():
            return self.draws.backend.upload(cases @ self.whitening)
        *_, (states, _) = self._run(self._evidence(cases, 1), sweeps, anneals=False)
        return packed(states[:, : cases.shape[1]])

    def _evidence(self, cases: Array, chains: int) -> Evidence:
        backend = self.draws.backend
        if self.whitening is None:
            return Clamp(backend, cases, chains)
        curvature = backend.download(self.machine.curvature()).astype(float)
        return Measurement(backend, cases, chains, self.whitening, curvature, self.noise)

    def _unwhitened(self, means: Array) -> Array:
        return means if self.whitening is None else np.linalg.solve(self.whitening.T, means.T).T

    def _lists_hidden_states(self) -> bool:
        machine = self.machine
        if not isinstance(machine, Stack) or len(machine.layers) != 2:
            return False
        radices = machine.layers[1].radices
        return radices is not None and count_states(radices) <= MOST_HIDDEN_STATES

    def _lists_bits(self, cases: Array) -> bool:
        return self.has_energy and self.machine.is_binary and self.machine.width == cases.shape[1]

    def _over_hidden_states(self, cases: Array) -> Array:
        (visible, hidden), evidence = self.machine.layers, self._evidence(cases, 1)

        def terms() -> Iterator[tuple[Array, Array]]:
            digits = np.concatenate([*all_digits(hidden.radices)])
            states = self.draws.backend.upload(hidden.from_digits(digits))
            inputs = self.machine.inputs(0, {1: states})
            priors = visible.log_normaliser(inputs) - hidden.energy(states)
            for row in range(len(states)):
                own = inputs[row : row + 1]
                logs = priors[row] + evidence.log_probability(visible, own)
                yield logs, evidence.mean(visible.mean(own))

        return self._average(terms())

    def _over_bits(self, cases: Array) -> Array:
        columns, used, _ = gaussian.unknowns(cases, 0.0)

        def terms() -> Iterator[tuple[Array, Array]]:
            # A case with fewer gaps meets each of its states equally often.
            for bits in np.concatenate([*all_digits([2] * columns.shape[1])]):
                states = np.nan_to_num(cases)
                states[np.arange(len(cases))[:, None], columns] += bits * used
                states = self.draws.backend.upload(states)
                yield -self.machine.free_energy(states), states

        return self._average(terms())

    def _average(self, terms: Iterator[tuple[Array, Array]]) -> Array:
        """Of states with log weights."""
        total, mean = next(terms)
        for logs, states in terms:
            total = np.logaddexp(total, logs)
            mean = mean + np.exp(logs - total) * (states - mean)
        return self.draws.backend.download(mean).astype(float)

    def _by_chains(self, cases: Array, sweeps: int, chains: int) -> tuple[Array, Array]:
        """The means over the second half of the sweeps, and whether each has settled."""
        evidence, kept = self._evidence(cases, chains), sweeps - sweeps // 2
        totals = self.draws.backend.zeros(3, *evidence.origin.shape)
        run = self._run(evidence, sweeps, anneals=not np.any(self.noise))
        for sweep, (states, means) in enumerate(run):
            if sweep >= sweeps // 2:
                offsets = states[:, : cases.shape[1]] - evidence.origin
                totals += np.stack([means - evidence.origin, offsets, offsets**2])
        download, shape = self.draws.backend.download, (len(cases), chains, -1)
        means, first, second = (own.reshape(shape) for own in download(totals).astype(float) / kept)
        variance = np.sum(second.mean(axis=1) - first.mean(axis=1) ** 2, axis=1)
        error = means.var(axis=1).sum(axis=1) / max(chains - 1, 1)
        settled = error <= SETTLED * variance + 1e-6
        return download(evidence.origin)[::chains] + means.mean(axis=1), settled

    def _run(self, evidence: Evidence, sweeps: int, anneals: bool) -> Iterator[tuple[Array, Array]]:
        """After each sweep, the states, and an estimate of the visible means with less noise."""
        machine, draws, size = self.machine, self.draws, evidence.origin.shape[1]
        states = machine.start(len(evidence.origin), draws)
        is_measured = isinstance(evidence, Measurement)
        states[:, :size] = evidence.origin if is_measured else evidence.mean(states[:, :size])

        def allowed(shifts: Array) -> Array:
            return np.concatenate([evidence.allowed(shifts[:, :size]), shifts[:, size:]], axis=1)

        for sweep in range(1, sweeps + 1):
            # Annealing at first lets chains end in modes by their mass.
            beta = 2 * sweep / sweeps if anneals and 2 * sweep < sweeps else None
            if self.jumps and sweep % JUMP_EVERY == 0:
                states = self.jumps.move(states, draws, beta, allowed)
            states, means = self._sweep(evidence, states, beta)
            yield states, means

    def _sweep(self, evidence: Evidence, states: Array, beta: float | None) -> tuple[Array, Array]:
        machine, draws, size = self.machine, self.draws, evidence.origin.shape[1]
        if hasattr(machine, "sweep_with_means"):
            states, means = machine.sweep_with_means(states, draws, beta)
            states[:, :size] = evidence.draw(means, states[:, :size], draws)
            return states, evidence.mean(means)
        if isinstance(evidence, Measurement):
            return self._hamiltonian_sweep(evidence, states)
        assert isinstance(evidence, Clamp)
        free = np.isfinite(states)
        free[:, :size] = evidence.free
        states = machine.sweep(states, draws, beta, free)
        return states, states[:, :size]

    def _hamiltonian_sweep(self, evidence: Measurement, states: Array) -> tuple[Array, Array]:
        machine, scale = self.machine, 1 / np.sqrt(1 + evidence.stiffness)

        def energy(own: Array) -> Array:
            noise = row_sums(evidence.stiffness * own**2) / 2
            return machine.free_energy(evidence.states(own)) + noise

        def force(own: Array) -> Array:
            return scale * evidence.gradient(machine.gradient(evidence.states(own)), own)

        start = evidence.coordinates(states)
        moved = hamiltonian_move(start, energy, force, lambda push: scale * push, self.draws)
        # The force is zero on average, and for a Gaussian this step ends at the mean.
        return evidence.states(moved), evidence.states(moved - scale * force(moved))
