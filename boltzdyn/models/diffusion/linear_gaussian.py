"""The Diffusion Network's baseline: a linear Gaussian state-space model on the same steps."""

import numpy as np

from boltzdyn.core.ensemble import Sampling
from boltzdyn.energy.drift import LinearSystem
from boltzdyn.energy.integrator import steps_within
from boltzdyn.errors import InputError
from boltzdyn.models.diffusion.dynamics import GaussianDynamics
from boltzdyn.models.diffusion.kalman import KalmanFilter
from boltzdyn.models.diffusion.model import StateSpaceModel
from boltzdyn.models.diffusion.options import PathOptions
from boltzdyn.models.diffusion.steps import Steps
from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.devices import open_backend
from boltzdyn_kernels.portable import Array


class LinearGaussian(StateSpaceModel):
    """dx = (ξ + xW + uU) dt + dB, with a full covariance of B. It computes on one CPU core."""

    _system = LinearSystem

    def _shapes(self, units: int) -> dict[str, tuple[int, ...]]:
        own = {"noise_covariance": (units, units)}
        return super()._shapes(units) | own

    def _open_backend(self) -> Backend:
        return open_backend("cpu", 1, np.float64)

    def _dynamics(self, backend: Backend, sampling: Sampling) -> GaussianDynamics:
        return GaussianDynamics(self._systems_by_shares(), self.options.substeps)

    def _filter(
        self,
        backend: Backend,
        system: LinearSystem,
        timeline: Steps,
        samples: int = 0,
        seed: int = 0,
    ) -> KalmanFilter:
        return KalmanFilter(backend, system, timeline)

    def _paths(
        self,
        backend: Backend,
        system: LinearSystem,
        starts: Array,
        inputs: Array,
        options: PathOptions,
    ) -> Array:
        if options.scheme != "euler":
            raise InputError(f"{self.name} has only the scheme 'euler'.")
        steps = int(steps_within(np.array(options.dt), 1 / self.options.substeps))
        length, random = options.dt / steps, np.random.default_rng([options.seed, 1])
        root, path = np.linalg.cholesky(length * system.noise_covariance), [starts]
        for pushes in inputs:
            states = path[-1]
            for _ in range(steps):
                noise = random.standard_normal(states.shape) @ root.T
                states = states + length * system.drift(states, pushes) + noise
            path.append(states)
        return np.stack(path, axis=1)
