"""The inferred action: its error, and the coverage of its intervals."""

import numpy as np

from boltzdyn.data.shards import Shards
from boltzdyn.evaluation import metrics
from boltzdyn.evaluation.frames.passes import Measurements, over_shards
from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.trained_run import TrainedRun


def evaluate(trained: TrainedRun, scores: Scores) -> None:
    for split in trained.scored:
        found = over_shards(trained, split, _measure)
        for metric in ("action_sse", "interval_score"):
            scores.add_errors(split, metric, found.values[metric])
        shares = found.values["covered"].mean(axis=1).T
        for level, covered in zip(metrics.COVERAGES, shares, strict=True):
            scores.add_mean(split, f"coverage_{level * 100:.0f}", covered, method="action")
        scores.add_examples(found.examples)


def _measure(trained: TrainedRun, shard: Shards) -> Measurements:
    data, delay = shard.trajectories(), trained.model.options.input_delay
    inferred = trained.model.infer_actions(data)
    truth, means = (shard.scored_actions(own, delay) for own in (data.actions or (), inferred.mean))
    low, high = (
        np.stack([shard.scored_actions(inferred.quantile(q), delay) for q in side], axis=-1)
        for side in ((1 - metrics.COVERAGES) / 2, (1 + metrics.COVERAGES) / 2)
    )
    ninety = low[..., metrics.NINETY], high[..., metrics.NINETY]
    return Measurements(
        {
            "action_sse": metrics.sse(means, truth),
            "interval_score": metrics.interval_score(*ninety, truth, 0.9),
            "covered": ((low <= truth[..., None]) & (truth[..., None] <= high)).mean(axis=2),
        },
        {"true_actions": truth[0, :, 0], "inferred_actions": means[0, :, 0]},
    )
