"""Paths of known stochastic differential equations, by Euler steps far shorter than a row."""

from collections.abc import Callable, Sequence

import numpy as np

from boltzdyn.data.public.static import Files
from boltzdyn.data.split import Split, in_turn
from boltzdyn.data.trajectories import Trajectories

PATHS, ROWS, BURN_IN, SUBSTEPS = 20, 800, 100, 20
WELL_NOISE = 0.6


def well_drift(x: np.ndarray) -> np.ndarray:
    return np.asarray(x - x**3)


def double_well(files: Files) -> list[Split]:
    return _first_coordinate(well_drift, [WELL_NOISE], 0.1)


def oscillator(files: Files) -> list[Split]:
    """Van der Pol's, seen through its position alone."""

    def drift(x: np.ndarray) -> np.ndarray:
        position, velocity = x.T
        return np.asarray(np.c_[velocity, (1 - position**2) * velocity - position])

    return _first_coordinate(drift, [0.1, 0.5], 0.2)


def _first_coordinate(
    drift: Callable[[np.ndarray], np.ndarray], noise: Sequence[float], dt: float
) -> list[Split]:
    random, step, rows = np.random.Generator(np.random.Philox(0)), dt / SUBSTEPS, []
    states = random.normal(size=(PATHS, len(noise)))
    for _ in range((BURN_IN + ROWS) * SUBSTEPS):
        states = (
            states + step * drift(states) + np.sqrt(step) * random.normal(0, noise, states.shape)
        )
        rows.append(states[:, :1])
    return in_turn(Trajectories(np.stack(rows[BURN_IN * SUBSTEPS :: SUBSTEPS], axis=1), dt=dt))
