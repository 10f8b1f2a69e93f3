"""The next frame: its error, its likelihood, and whether its variance follows its error."""

from boltzdyn.data.shards import Shards
from boltzdyn.evaluation import metrics
from boltzdyn.evaluation.frames.passes import Measurements, over_shards
from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.trained_run import TrainedRun

SHOWN_FRAMES = 20


def evaluate(trained: TrainedRun, scores: Scores) -> None:
    for split in trained.scored:
        found = trained.shared(predictions, split)
        errors, variances = found.values["sse"], found.values["variance"]
        scores.add_errors(split, "state_sse", errors)
        means = found.values["log_likelihood"].mean(axis=1)
        scores.add_mean(split, "log_likelihood", means, horizon=None, method="forecast")
        scores.add(split, "spread_spearman", metrics.rank_correlation(variances, errors), horizon=1)
        scores.add_examples(found.examples)


def predictions(trained: TrainedRun, split: str) -> Measurements:
    return over_shards(trained, split, _measure)


def _measure(trained: TrainedRun, shard: Shards) -> Measurements:
    """An adapted variance would tell of the last errors, and not of what the model knows."""
    data = shard.trajectories()
    forecast = trained.model.predict(data, adaptive=False)
    likelihood = trained.model.log_likelihood(data, method="forecast")
    truth, frames = shard.scored_states(data.states), shard.scored_states(forecast.mean)
    return Measurements(
        {
            "sse": metrics.sse(frames, truth),
            "variance": metrics.sse(shard.scored_states(forecast.std), 0),
            "log_likelihood": shard.scored_states(likelihood.values),
        },
        {
            "true_frames": shard.pictures(truth[0]),
            "predicted_frames": shard.pictures(frames[0, :SHOWN_FRAMES]),
        },
    )
