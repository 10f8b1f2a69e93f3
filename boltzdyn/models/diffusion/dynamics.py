"""Systems in continuous time, stepped by Euler's method: as a Gaussian, or as particles."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from boltzdyn.core.dynamics import Belief, Dynamics, History, Prediction, follow, step_random
from boltzdyn.energy.integrator import steps_within
from boltzdyn_kernels.portable import Array


class EulerDynamics(Dynamics):
    """`system_for` gives the system of some shares of the classes, which a belief holds."""

    def __init__(self, system_for: Callable[[Array], Any], substeps: int) -> None:
        self.system_for, self.substeps = system_for, substeps

    @abstractmethod
    def first(self, mean: Array, root: Array, clock: Belief) -> Belief:
        """For one Gaussian first state, of the covariance root · rootᵀ."""

    def start(self, history: History) -> Belief:
        (states,), system = history.states, self.system_for(history.labels[0])
        (mean, root), clock = system.initial(states[0]), history.clock | {"row": np.zeros(1, int)}
        belief = self.first(mean, root, clock) | clock | {"labels": history.labels}
        if len(states) == 1:
            return belief
        later = (part[:, 1:] for part in (history.inputs, history.intervals, history.states))
        return follow(self, belief, *later)[0]

    def _split(self, belief: Belief, elapsed: Array) -> tuple[Any, int, float]:
        """The system, and the number and length of the steps in an interval."""
        count = int(steps_within(elapsed[0], 1 / self.substeps))
        return self.system_for(belief["labels"][0]), count, elapsed[0] / count


class GaussianDynamics(EulerDynamics):
    """Kalman's filter for a `LinearSystem`."""

    def first(self, mean: Array, root: Array, clock: Belief) -> Belief:
        return {"mean": mean[None], "covariance": (root @ root.T)[None]}

    def step(self, belief: Belief, inputs: Array, elapsed: Array) -> tuple[Belief, Prediction]:
        system, count, length = self._split(belief, elapsed)
        mean, covariance, blur = belief["mean"], belief["covariance"], system.observation_noise**2
        transition = np.eye(mean.shape[1]) + length * system.weights.T
        for _ in range(count):
            mean = mean + length * system.drift(mean, inputs)
            covariance = transition @ covariance @ transition.T + length * system.noise_covariance
        variance = np.diagonal(covariance, axis1=1, axis2=2)[:, : len(blur)] + blur
        after = belief | {"mean": mean, "covariance": covariance}
        return after, Prediction(mean[:, : len(blur)], variance)

    def observe(self, belief: Belief, states: Array) -> Belief:
        mean, covariance = belief["mean"], belief["covariance"]
        blur = self.system_for(belief["labels"][0]).observation_noise ** 2
        for unit in np.flatnonzero(~np.isnan(states).all(axis=0)):
            seen, cross = ~np.isnan(states[:, [unit]]), covariance[:, unit]
            gain = seen * cross / (cross[:, [unit]] + blur[unit])
            mean = mean + gain * np.nan_to_num(states[:, [unit]] - mean[:, [unit]])
            covariance = covariance - gain[:, :, None] * cross[:, None]
        return belief | {"mean": mean, "covariance": covariance}


class ParticleDynamics(EulerDynamics):
    """A particle filter for an `ObservedNetwork`.

    The noise of an interval's last step waits for the observation, which then guides it.
    """

    def __init__(self, system_for: Callable[[Array], Any], substeps: int, particles: int) -> None:
        super().__init__(system_for, substeps)
        self.particles = particles

    def first(self, mean: Array, root: Array, clock: Belief) -> Belief:
        noise = step_random(clock).standard_normal((1, self.particles, len(mean)))
        return {"particles": mean + noise @ root.T}

    def step(self, belief: Belief, inputs: Array, elapsed: Array) -> tuple[Belief, Prediction]:
        system, count, length = self._split(belief, elapsed)
        particles, row, owed = belief["particles"], belief["row"] + 1, length * system.noise**2
        random, visible = step_random(belief | {"row": row}), len(system.observation_noise)
        for step in range(count):
            if step:
                particles = particles + np.sqrt(owed) * random.standard_normal(particles.shape[1:])
            particles = particles + length * system.drift(particles, inputs[:, None])
        seen = particles[..., :visible]
        variance = seen.var(axis=1) + owed[:visible] + system.observation_noise**2
        after = {"particles": particles, "row": row, "owed": np.tile(owed, (len(row), 1))}
        return belief | after, Prediction(seen.mean(axis=1), variance)

    def observe(self, belief: Belief, states: Array) -> Belief:
        particles, owed, visible = (
            belief["particles"].copy(),
            belief["owed"].copy(),
            states.shape[1],
        )
        random, seen = step_random(belief, 1), ~np.isnan(states)
        noise = random.standard_normal(particles.shape[1:])
        if seen.any():
            total = owed[:, :visible] + self.system_for(belief["labels"][0]).observation_noise ** 2
            gain = seen * owed[:, :visible] / total
            errors = np.nan_to_num(states[:, None] - particles[..., :visible])
            particles[..., :visible] += gain[:, None] * errors
            owed[:, :visible] *= 1 - gain
            logs = -np.sum(errors**2 / total[:, None], axis=2) / 2
            marks = (np.arange(self.particles) + random.random()) / self.particles
            for case, own in enumerate(logs):  # systematic resampling
                ends = np.exp(own - own.max()).cumsum()
                particles[case] = particles[case, np.searchsorted(ends, marks * ends[-1])]
        return belief | {"particles": particles + np.sqrt(owed)[:, None] * noise}
