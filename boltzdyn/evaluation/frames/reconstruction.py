"""Reconstructions of true frames and actions, and of frames with noise added."""

import numpy as np

from boltzdyn.data.shards import Shards
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.evaluation import metrics
from boltzdyn.evaluation.frames.passes import Measurements, over_shards
from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.trained_run import TrainedRun

NOISE = 1.0  # in standardised units
SHOWN_FRAMES = 8


def evaluate(trained: TrainedRun, scores: Scores) -> None:
    for split in trained.scored:
        for measure in (_reconstruct, _denoise):
            found = over_shards(trained, split, measure)
            for metric, errors in found.values.items():
                scores.add_errors(split, metric, errors)
            scores.add_examples(found.examples)


def _reconstruct(trained: TrainedRun, shard: Shards) -> Measurements:
    model, data = trained.model, shard.trajectories()
    states = data.states, model.reconstruct(data, "state")
    true_states, new_states = map(shard.scored_states, states)
    true_actions, new_actions = (
        shard.scored_actions(own, model.options.input_delay)
        for own in (data.actions or (), model.reconstruct(data, "action"))
    )
    return Measurements(
        {
            "state_reconstruction_sse": metrics.sse(new_states, true_states),
            "action_reconstruction_sse": metrics.sse(new_actions, true_actions),
        }
    )


def _denoise(trained: TrainedRun, shard: Shards) -> Measurements:
    """Reconstruct each trajectory's last frame from a noisy copy, given a clean history."""
    rows = slice(-shard.warmup - 1, None)
    states, actions = np.array(shard.states)[:, rows], np.array(shard.actions)[:, rows]
    clean = states[:, -1].copy()
    states[:, -1] += np.random.Generator(np.random.Philox(0)).normal(0, NOISE, clean.shape)
    noisy = Trajectories(states, np.nan_to_num(actions))
    denoised = np.array(trained.model.reconstruct(noisy))[:, -1]
    shown = {"clean": clean, "noisy": states[:, -1], "denoised": denoised}
    return Measurements(
        {
            "denoising_sse": metrics.sse(denoised, clean)[:, None],
            "noise_sse": metrics.sse(states[:, -1], clean)[:, None],
        },
        {f"{name}_frames": shard.pictures(own[:SHOWN_FRAMES]) for name, own in shown.items()},
    )
