"""The Diffusion Network: the review's Eq. 37–42."""

import numpy as np

from boltzdyn.core.ensemble import Sampling
from boltzdyn.energy.drift import ObservedNetwork
from boltzdyn.energy.integrator import integrate
from boltzdyn.models.diffusion.dynamics import ParticleDynamics
from boltzdyn.models.diffusion.model import StateSpaceModel
from boltzdyn.models.diffusion.options import DiffusionOptions, PathOptions
from boltzdyn.models.diffusion.particles import ParticleFilter
from boltzdyn.models.diffusion.steps import Steps
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.portable import Array

THOROUGH = 4  # times the particles of an epoch, for calls that run the filter only once


class DiffusionNetwork(StateSpaceModel):
    """dx = (−ρx + ξ + φ(x)W + uU) dt + σ dB, of which the first units are observed.

    `energy.drift.SigmoidNetwork` names the parameters.
    """

    options: DiffusionOptions
    _system = ObservedNetwork

    def _shapes(self, units: int) -> dict[str, tuple[int, ...]]:
        own = dict.fromkeys(("leak", "slope", "threshold", "noise"), (units,))
        return super()._shapes(units) | own

    def _filter(
        self,
        backend: Backend,
        system: ObservedNetwork,
        timeline: Steps,
        samples: int = 0,
        seed: int = 0,
    ) -> ParticleFilter:
        particles = max(THOROUGH * self.options.particles, samples)
        return ParticleFilter(backend, system, timeline, particles, seed)

    def _dynamics(self, backend: Backend, sampling: Sampling) -> ParticleDynamics:
        particles = max(THOROUGH * self.options.particles, sampling.samples)
        systems = self._systems_by_shares()
        return ParticleDynamics(systems, self.options.substeps, particles)

    def _paths(
        self,
        backend: Backend,
        system: ObservedNetwork,
        starts: Array,
        inputs: Array,
        options: PathOptions,
    ) -> Array:
        intervals, longest = np.full(len(inputs), options.dt), 1 / self.options.substeps
        scheme, seed = options.scheme, options.seed
        return integrate(
            backend, system, starts, intervals, longest, inputs=inputs, scheme=scheme, seed=seed
        )
