"""Films of three balls that bounce in a box, after Sutskever, Hinton and Taylor (2009)."""

from itertools import combinations

import numpy as np

from boltzdyn.data.public.static import Files
from boltzdyn.data.split import Split
from boltzdyn.data.trajectories import Trajectories

BALLS, RADIUS, SPEED = 3, 0.12, 0.05  # in a box of side 1, and a frame's time
PIXELS, FRAMES, SUBSTEPS, FILMS = 16, 60, 4, (300, 30, 30)


def balls(files: Files) -> list[Split]:
    """A pixel is 1 where its centre lies in a ball."""
    random, centres = np.random.Generator(np.random.Philox(0)), (np.arange(PIXELS) + 0.5) / PIXELS
    pixels = np.stack(np.meshgrid(centres, centres), axis=-1).reshape(-1, 2)
    splits = []
    for count in FILMS:
        gaps = paths(random, count)[..., None, :] - pixels
        films = (np.linalg.norm(gaps, axis=-1) < RADIUS).any(axis=2).astype(np.float32)
        splits.append(Split(Trajectories(films, frame_shape=(PIXELS, PIXELS))))
    return splits


def paths(random: np.random.Generator, count: int) -> np.ndarray:
    """(films, frames, balls, 2). Collisions are elastic, and balls that start in touch part."""
    places = random.uniform(RADIUS, 1 - RADIUS, (count, BALLS, 2))
    velocities, frames = SPEED / np.sqrt(2) * random.normal(size=places.shape), []
    for _ in range(2 * FRAMES * SUBSTEPS):
        places = places + velocities / SUBSTEPS
        outwards = np.where(velocities < 0, places < RADIUS, places > 1 - RADIUS)
        velocities[outwards] *= -1
        for one, other in combinations(range(BALLS), 2):
            apart = places[:, one] - places[:, other]
            squares = np.sum(apart**2, axis=1, keepdims=True)
            closing = np.sum(
                apart * (velocities[:, one] - velocities[:, other]), axis=1, keepdims=True
            )
            push = apart * np.minimum(closing, 0) / squares * (squares < 4 * RADIUS**2)
            velocities[:, one] -= push
            velocities[:, other] += push
        frames.append(places)
    return np.stack(frames[FRAMES * SUBSTEPS :: SUBSTEPS], axis=1)
