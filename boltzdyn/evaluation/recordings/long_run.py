"""Whether the end of a long generated run still moves, and in the recording's rhythm."""

import numpy as np

from boltzdyn.data.trajectories import Trajectories
from boltzdyn.evaluation import rhythm
from boltzdyn.evaluation.recordings.rows import are_bits, longest
from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.trained_run import TrainedRun

ROWS, LATE_ROWS, SAMPLES = 500, 200, 4


def evaluate(trained: TrainedRun, scores: Scores) -> None:
    warmup = trained.settings["warmup"]
    for name, split in trained.splits.items():
        recorded = split.data.states[longest(split.data)]
        # A user's files may hold actions that the study does not name.
        if split.data.actions or len(recorded) <= warmup:
            continue
        blank = np.pad(recorded[:warmup], ((0, ROWS), (0, 0)), constant_values=np.nan)
        labels = split.data.labels and [split.data.labels[longest(split.data)]]
        start = Trajectories([blank], dt=split.data.dt, labels=labels)
        paths = trained.model.sample(start, warmup, SAMPLES)[0][:, -LATE_ROWS:]
        motion = paths.std(axis=1).mean() / np.nanstd(recorded, axis=0).mean()
        scores.add(name, "late_motion", motion, horizon=ROWS)
        if are_bits([recorded]):
            continue
        for method, own in {"generated": paths, "recorded": split.data.states}.items():
            scores.add(name, "difference_kurtosis", rhythm.difference_kurtosis(own), method=method)
        if not (period := rhythm.period(recorded, LATE_ROWS // 2)):
            continue
        usual = rhythm.strengths(recorded, period)
        kept = np.mean([rhythm.strengths(path, period) for path in paths]) / usual.mean()
        scores.add(name, "late_rhythm", kept, horizon=ROWS)
        lines = [own[:LATE_ROWS, usual.argmax()] for own in (recorded, paths[0])]
        scores.add_examples({"late_run": np.array(lines, np.float32)})
