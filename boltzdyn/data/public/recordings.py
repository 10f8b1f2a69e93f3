"""Recordings without inputs. Each function gives the train, validation and test splits."""

import io

import numpy as np
from scipy.io import loadmat

from boltzdyn.data.public.static import Files
from boltzdyn.data.split import Split, in_turn
from boltzdyn.data.trajectories import Trajectories

JOINTS = np.r_[
    0:9, 13, 18:21, 25, 30:33, 37, 42:45, 49, 54:57, 60:63, 66:69, 72:75, 78:81, 84:87, 90:93,
    96:99, 102:105,
]  # fmt: skip


def _matlab(files: Files) -> dict[str, np.ndarray]:
    return dict(loadmat(io.BytesIO(*files.values())))


def music(files: Files) -> list[Split]:
    content = _matlab(files)
    rolls = (content[f"{name}data"].ravel() for name in ("train", "valid", "test"))
    return [Split(Trajectories([piece.astype(np.float32) for piece in own])) for own in rolls]


def motion(files: Files) -> list[Split]:
    """The usual 49 columns of three walks. The root's travel over the floor is taken by steps.

    Every walk is cut in turn, and all columns are scaled by the training rows' deviation.
    """
    walks = [walk[:, JOINTS].astype(float) for walk in _matlab(files)["Motion"].ravel()]
    for walk in walks:
        walk[1:, [3, 5]] = np.diff(walk[:, [3, 5]], axis=0)
    walks = [walk[1:] for walk in walks]
    seen = np.concatenate(in_turn(Trajectories(walks))[0].data.states)
    return in_turn(Trajectories([(walk - seen.mean(axis=0)) / seen.std(axis=0) for walk in walks]))


def ecg(files: Files) -> list[Split]:
    """In millivolts, spread evenly over each step of the converter."""
    counts = np.load(io.BytesIO(files["ecg.dat"]))["ecg"]
    dither = np.random.Generator(np.random.Philox(0)).random(len(counts)) - 0.5
    return in_turn(Trajectories([(counts + dither - 1024) / 200], dt=1 / 360, names=["ECG, mV"]))


def swing(files: Files) -> list[Split]:
    """A pendulum's free swing. The last piece for identification is the validation split."""
    content, names = _matlab(files), ["angle, rad", "velocity, rad/s"]
    known, test = ([piece.T for piece in content[name].ravel()] for name in ("Y_id", "Y_vad"))
    return [
        Split(Trajectories(own, dt=1e-3, names=names)) for own in (known[:-1], known[-1:], test)
    ]


def ice_core(files: Files) -> list[Split]:
    """The log of calcium, from the oldest ice on, with time in years."""
    lines = [line for line in next(iter(files.values())).splitlines() if line[:1] != b"#"]
    calcium = np.genfromtxt(lines, delimiter=",", names=True)["Ca"][::-1]
    return in_turn(Trajectories([np.log(calcium)], dt=10, names=["log Ca"]))
