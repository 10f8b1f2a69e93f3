"""Tiny jobs that launch every kernel of the models in continuous time."""

import warnings

import numpy as np

import boltzdyn as bd
from boltzdyn.errors import TrainingWarning

PATTERNS = np.array([[1, 1, -1, -1, 1], [1, -1, 1, -1, -1]])
CUES = np.array([[1, 1, -1, np.nan, 1], [1, -1, 1, -1, np.nan]])


def diffusion_network():
    """With an input, observation noise and a gap, so that particles are guided and resampled."""
    states, actions = np.random.default_rng(0).normal(size=(2, 10, 1))
    model = bd.create("diffusion-network", hidden=0, particles=3, observation_noise=True)
    short = bd.Trajectories([np.array([0.0, 0.4, np.nan, 3.0])], [actions[:4]])
    with warnings.catch_warnings(action="ignore", category=TrainingWarning):  # of so few particles
        model.fit(bd.Trajectories([states], [actions]), epochs=1, progress=False)
        forecast = model.predict(short)
        return {
            "forecast": forecast.mean[0][1:],
            "spread": forecast.std[0][1:],
            "likelihood": model.log_likelihood(short).values[0][[1, 3]],
            "euler": model.sample(3, 3),
            "sra1": model.sample(3, 3, scheme="sra1"),
        }


def hopfield():
    return {"binary": bd.create("hopfield").fit(PATTERNS).recall(CUES)}


def continuous_hopfield():
    return {"graded": bd.create("continuous-hopfield").fit(PATTERNS).fill(CUES[:1])}


CASES = [diffusion_network, hopfield, continuous_hopfield]
