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


def well_paths(count: int) -> Trajectories:
    return _first_coordinate(well_drift, [WELL_NOISE], 0.1, count)


def oscillator_paths(count: int) -> Trajectories:
    """Van der Pol's, seen through its position alone."""

    def drift(x: np.ndarray) -> np.ndarray:
        position, velocity = x.T
        return np.stack([velocity, (1 - position**2) * velocity - position], axis=1)

    return _first_coordinate(drift, [0.1, 0.5], 0.2, count)


def double_well(files: Files) -> list[Split]:
    return in_turn(well_paths(PATHS))


def oscillator(files: Files) -> list[Split]:
    return in_turn(oscillator_paths(PATHS))


def _first_coordinate(
    drift: Callable[[np.ndarray], np.ndarray], noise: Sequence[float], dt: float, count: int
) -> Trajectories:
    random, step, rows = np.random.Generator(np.random.Philox(0)), dt / SUBSTEPS, []
    states = random.normal(size=(count, len(noise)))
    for _ in range((BURN_IN + ROWS) * SUBSTEPS):
        states = (
            states + step * drift(states) + np.sqrt(step) * random.normal(0, noise, states.shape)
        )
        rows.append(states[:, :1])
    return Trajectories(np.stack(rows[BURN_IN * SUBSTEPS :: SUBSTEPS], axis=1), dt=dt)
