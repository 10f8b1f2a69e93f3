"""Paths of a diffusion network by Euler's scheme, from their starts to their ends on the host."""

import os
from collections.abc import Callable

import numpy as np

from benchmarks.harness import Report, Serve, timed

UNITS, STEP, NOISE, SLOPE, START = 16, 0.01, 0.3, 2.0, 0.5
WEIGHTS = np.random.default_rng(0).normal(size=(UNITS, UNITS)) / np.sqrt(UNITS)


def ours(serve: Serve, paths: int, steps: int, device: str, threads: int) -> Report:
    from boltzdyn.energy.drift import SigmoidNetwork
    from boltzdyn.energy.integrator import integrate
    from boltzdyn_kernels.devices import open_backend

    backend, ones = open_backend(device, threads), np.ones(UNITS)
    network = SigmoidNetwork(
        leak=ones,
        bias=0 * ones,
        weights=WEIGHTS,
        input_weights=np.zeros((0, UNITS)),
        slope=SLOPE * ones,
        threshold=0 * ones,
        noise=NOISE * ones,
    )
    starts, whole = np.full((paths, UNITS), START, np.float32), np.array([steps * STEP])
    with backend.active():
        return _solve(
            serve, lambda seed: integrate(backend, network, starts, whole, STEP, seed=seed)[:, 1]
        )


def diffrax(serve: Serve, paths: int, steps: int, device: str) -> Report:
    os.environ["JAX_PLATFORMS"] = device
    from benchmarks.peers.sde import solver

    return _solve(serve, solver(WEIGHTS, SLOPE, NOISE, np.full((paths, UNITS), START), STEP, steps))


def _solve(serve: Serve, solve: Callable[[int], np.ndarray]) -> Report:
    """Each unit's first two moments at the end of the last turn's paths."""
    ends: list[np.ndarray] = []
    serve(timed(lambda seed: ends.append(solve(seed))))
    powers = np.hstack([ends[-1], ends[-1] ** 2]).astype(float)
    errors = powers.std(axis=0) / np.sqrt(len(powers))
    return {"moments": powers.mean(axis=0).tolist(), "standard_errors": errors.tolist()}
