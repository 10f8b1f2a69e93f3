"""Recordings of real systems. Each function gives the train, validation and test splits."""

import io

import numpy as np

from boltzdyn.data.public.static import Files
from boltzdyn.data.split import Split
from boltzdyn.data.trajectories import Trajectories


def _in_turn(states: np.ndarray, dt: float, name: str) -> list[Split]:
    """The first 60 % of one recording, the next 20 %, and the last."""
    parts = np.split(states, [len(states) * 3 // 5, len(states) * 4 // 5])
    return [Split(Trajectories([part], dt=dt, names=[name])) for part in parts]


def ecg(files: Files) -> list[Split]:
    """In millivolts, spread evenly over each step of the converter."""
    counts = np.load(io.BytesIO(files["ecg.dat"]))["ecg"]
    dither = np.random.Generator(np.random.Philox(0)).random(len(counts)) - 0.5
    return _in_turn((counts + dither - 1024) / 200, 1 / 360, "millivolts")
