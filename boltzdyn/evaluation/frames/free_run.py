"""The error and the predicted variance of a free run from each trajectory's start, by step."""

import numpy as np

from boltzdyn.data.shards import Shards
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.evaluation import metrics
from boltzdyn.evaluation.frames.passes import Measurements, over_shards
from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.trained_run import TrainedRun

SAMPLES = 8


def evaluate(trained: TrainedRun, scores: Scores) -> None:
    for split in trained.scored:
        found = over_shards(trained, split, _measure)
        for metric, steps in found.values.items():
            for horizon, values in enumerate(steps.T, start=1):
                scores.add_mean(split, metric, values, horizon=horizon)
        scores.add_examples(found.examples)


def _measure(trained: TrainedRun, shard: Shards) -> Measurements:
    end = shard.warmup + trained.settings["free_run_steps"]
    states, actions = np.array(shard.states)[:, :end], np.array(shard.actions)[:, :end]
    forecast = trained.model.simulate(Trajectories(states, actions), shard.warmup, SAMPLES)
    frames, stds = shard.scored_states(forecast.mean), shard.scored_states(forecast.std)
    return Measurements(
        {
            "free_run_sse": metrics.sse(frames, states[:, shard.warmup :]),
            "free_run_variance": metrics.sse(stds, 0),
        },
        {"free_run_frames": shard.pictures(frames[0])},
    )
