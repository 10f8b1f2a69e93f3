"""Finding faults. A threshold is the highest score on the training rows, so it needs no labels.

The validation split has no faults either, so some are planted in it, to choose a detector by.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from boltzdyn.core.calibration import mean_known
from boltzdyn.core.model import Model
from boltzdyn.data.split import Split
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.trained_run import TrainedRun

WINDOW = 30  # rows, over which evidence is gathered
PLANTED_BIAS, PLANTED_COPIES = 2.0, 2  # the first in deviations of the training data

Detector = Callable[[Trajectories], np.ndarray]  # a score for every row, with trajectories joined


def evaluate(trained: TrainedRun, scores: Scores) -> None:
    model, sound = trained.model, Split.read(*trained.files["train"]).data
    detectors = {
        "residuals": _by_residuals(model, sound),
        "likelihood": _by_likelihood(model, trained.settings["annealing_steps"]),
    }
    thresholds = {method: np.nanmax(detect(sound)) for method, detect in detectors.items()}
    detectors["alarms"], thresholds["alarms"] = _by_alarms(model), 1.0  # it sets its own
    for name, split in trained.splits.items():
        marked = split if split.labels is not None else planted(split.data, sound)
        assert marked.labels is not None
        scores.add(name, "faulty_share", np.nanmean(marked.labels))
        for method, detect in detectors.items():
            found = rates(detect(marked.data) > thresholds[method], marked.labels)
            for metric, value in found.items():
                scores.add(name, metric, value, method=method)


def rates(raised: np.ndarray, marks: np.ndarray) -> dict[str, float]:
    """Over the rows that are marked 0 or 1."""
    on_faults, on_sound = raised[marks == 1], raised[marks == 0]
    total = on_faults.sum() + on_sound.sum() + len(on_faults)
    return {
        "f1": 2 * on_faults.sum() / max(total, 1),
        "false_alarm_rate": on_sound.sum() / max(len(on_sound), 1),
        "missed_alarm_rate": (~on_faults).sum() / max(len(on_faults), 1),
    }


def planted(data: Trajectories, sound: Trajectories) -> Split:
    """Copies of each trajectory, with a bias on one sensor in the second half. They take turns."""
    copies = data.excerpt([(i, 0, len(p)) for i, p in enumerate(data.states)] * PLANTED_COPIES)
    biases, states, marks = PLANTED_BIAS * np.nanstd(np.concatenate(sound.states), axis=0), [], []
    for index, piece in enumerate(copies.states):
        rows, sensor = np.arange(len(piece)), np.arange(len(biases)) == index % len(biases)
        is_faulty = rows >= (len(piece) + WINDOW) // 2
        states.append(piece + np.outer(is_faulty, sensor * biases))
        marks.append(np.where(rows < WINDOW, np.nan, is_faulty))
    return Split(copies.replace(states=states), np.concatenate(marks))


def _by_residuals(model: Model, sound: Trajectories) -> Detector:
    """The sum of squares of the sensors' recent mean errors, each over its size on sound rows."""

    def recent(data: Trajectories) -> np.ndarray:
        pairs = zip(data.states, model.predict(data, adaptive=False).mean, strict=True)
        return np.concatenate([_trailing(states - mean) for states, mean in pairs])

    usual = mean_known(recent(sound) ** 2)
    return lambda data: np.nansum(recent(data) ** 2 / np.where(usual > 0, usual, np.nan), axis=1)


def _by_likelihood(model: Model, steps: int) -> Detector:
    """Minus the recent mean log-likelihood."""

    def detect(data: Trajectories) -> np.ndarray:
        values = model.log_likelihood(data, steps=steps).values
        return -np.concatenate([_trailing(own[:, None])[:, 0] for own in values])

    return detect


def _by_alarms(model: Any) -> Detector:
    return lambda data: np.fmax.reduce(np.concatenate(model.alarms(data).levels), axis=1)


def _trailing(values: np.ndarray) -> np.ndarray:
    """The mean of the known values in the last `WINDOW` rows; NaN until there are so many rows."""
    totals = np.pad(
        np.cumsum([np.nan_to_num(values), ~np.isnan(values)], axis=1), ((0, 0), (1, 0), (0, 0))
    )
    sums, counts = totals[:, WINDOW:] - totals[:, :-WINDOW]
    found = np.full(values.shape, np.nan)
    found[WINDOW - 1 :] = sums / np.where(counts > 0, counts, np.nan)
    return found
