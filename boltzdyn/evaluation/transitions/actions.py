"""The inferred action: its error, and how well its intervals or probabilities are calibrated."""

import numpy as np

from boltzdyn.evaluation import metrics
from boltzdyn.evaluation.episodes import Episodes
from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.trained_run import TrainedRun
from boltzdyn.evaluation.transitions.passes import Measurements, over_episodes

SHOWN_STEPS = 200
LEAST_PROBABILITY = 1e-12  # or one action that training never saw would make the log loss infinite


def evaluate(trained: TrainedRun, scores: Scores) -> None:
    schema = trained.model.schema
    for split in trained.scored if schema.action_size else ():
        found = over_episodes(trained, split, _choices if schema.discrete else _intervals)
        for metric, values in found.values.items():
            if metric.startswith("coverage"):
                scores.add_steps(split, metric, values, method="action")
            elif metric != "confidence":
                scores.add_errors(split, metric, values)
        if "confidence" in found.values:
            table = metrics.reliability(found.joined("confidence"), found.joined("action_accuracy"))
            scores.add(
                split, "action_calibration_error", metrics.calibration_error(table), horizon=1
            )
            scores.add_examples({"reliability": table})
        scores.add_examples(found.examples)


def _intervals(trained: TrainedRun, episodes: Episodes) -> Measurements:
    inferred, delay = trained.model.infer_actions(episodes.data), _delay(trained)
    truth, means = (episodes.actions(own, delay) for own in (episodes.data.actions, inferred.mean))
    values = {"action_sse": [*map(metrics.sse, means, truth)]}
    for level in metrics.COVERAGES:
        ends = (inferred.quantile((1 + side * level) / 2) for side in (-1, 1))
        low, high = (episodes.actions(end, delay) for end in ends)
        each = [*zip(low, high, truth, strict=True)]
        values[f"coverage_{level * 100:.0f}"] = [metrics.covered(*own) for own in each]
        if level == 0.9:
            values["interval_score"] = [metrics.interval_score(*own, level) for own in each]
    shown = {"true_actions": truth, "inferred_actions": means}
    return Measurements(
        {**values}, {name: own[episodes.shown][:SHOWN_STEPS, 0] for name, own in shown.items()}
    )


def _choices(trained: TrainedRun, episodes: Episodes) -> Measurements:
    """The squared error of probabilities is the Brier score."""
    inferred, delay = trained.model.infer_actions(episodes.data), _delay(trained)
    truth, shares = (episodes.actions(own, delay) for own in (episodes.data.actions, inferred.mean))
    pairs = [*zip(shares, truth, strict=True)]
    values = {
        "action_sse": [metrics.sse(p, taken) for p, taken in pairs],
        "action_accuracy": [_number(p) == _number(taken) for p, taken in pairs],
        "action_log_loss": [-np.log((p * t).sum(axis=1).clip(LEAST_PROBABILITY)) for p, t in pairs],
        "confidence": [p.max(axis=1) for p in shares],
    }
    gaps = [0 * own for own in values["action_sse"]]
    p, taken = (own[:SHOWN_STEPS] for own in pairs[episodes.shown])
    return Measurements(
        {name: [*map(np.add, own, gaps)] for name, own in values.items()},
        {"true_actions": _number(taken), "inferred_actions": _number(p), "action_probabilities": p},
    )


def _number(rows: np.ndarray) -> np.ndarray:
    return np.asarray(rows.argmax(axis=1) + 0 * rows[:, 0])


def _delay(trained: TrainedRun) -> int:
    return int(getattr(trained.model.options, "input_delay", 1))
