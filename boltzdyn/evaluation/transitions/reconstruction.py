"""Reconstructions of true states and actions, and of states with noise added."""

import numpy as np

from boltzdyn.evaluation import free_runs, metrics
from boltzdyn.evaluation.episodes import Episodes
from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.trained_run import TrainedRun
from boltzdyn.evaluation.transitions.passes import Measurements, over_episodes

SHOWN_FRAMES = 8


def evaluate(trained: TrainedRun, scores: Scores) -> None:
    for split in trained.scored:
        for measure in (_reconstruct, _denoise):
            found = over_episodes(trained, split, measure)
            for metric, errors in found.values.items():
                scores.add_errors(split, metric, errors)
            scores.add_examples(found.examples)


def _reconstruct(trained: TrainedRun, episodes: Episodes) -> Measurements:
    model, data = trained.model, episodes.data
    pairs = {"state": [*map(episodes.states, (model.reconstruct(data, "state"), data.states))]}
    if model.schema.action_size:
        actions = model.reconstruct(data, "action"), data.actions
        pairs["action"] = [episodes.actions(own, model.options.input_delay) for own in actions]
    return Measurements(
        {f"{name}_reconstruction_sse": [*map(metrics.sse, *own)] for name, own in pairs.items()}
    )


def _denoise(trained: TrainedRun, episodes: Episodes) -> Measurements:
    """Reconstruct each trajectory's last state from a noisy copy, given a clean history.

    The noise has the deviation of the training data, which is one for all pixels of an image.
    """
    data, schema = free_runs.with_held_actions(episodes.data), trained.model.schema
    lengths = enumerate(map(len, data.states))
    ends = data.excerpt((index, rows - episodes.warmup - 1, rows) for index, rows in lengths)
    states, variance = np.array(ends.states), schema.states.scaler.variance
    clean, std = states[:, -1].copy(), np.sqrt(variance.mean() if schema.is_image else variance)
    random = np.random.Generator(np.random.Philox(0))
    states[:, -1] += random.normal(0, 1.0 if trained.rendered else std, clean.shape)
    denoised = np.array(trained.model.reconstruct(ends.replace(states=states)))[:, -1]
    shown = {"clean_frames": clean, "noisy_frames": states[:, -1], "denoised_frames": denoised}
    return Measurements(
        {
            "denoising_sse": [*metrics.sse(denoised, clean)[:, None]],
            "noise_sse": [*metrics.sse(states[:, -1], clean)[:, None]],
        },
        episodes.pictures(**{name: own[:SHOWN_FRAMES] for name, own in shown.items()}),
    )
