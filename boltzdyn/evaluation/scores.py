"""From the errors of single transitions to the rows of metrics.csv."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from boltzdyn import storage
from boltzdyn.evaluation import metrics

ERRORS = (
    "state_sse",
    "action_sse",
    "state_reconstruction_sse",
    "action_reconstruction_sse",
    "denoising_sse",
    "noise_sse",
    "interval_score",
)
ANGLE_BINS = 24


@dataclass
class Scores:
    """One run's rows, and the arrays that figures and resampling need."""

    rows: list[dict[str, Any]] = field(default_factory=list)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)

    def add(self, split: str, metric: str, value: float | None, **columns: Any) -> None:
        if value is not None:
            self.rows.append({"split": split, "metric": metric, "value": float(value), **columns})

    def add_mean(self, split: str, metric: str, values: np.ndarray, **columns: Any) -> None:
        """A mean of one value a trajectory: steps within a trajectory are not independent."""
        stderr = float(values.std(ddof=1) / np.sqrt(len(values))) if len(values) > 1 else None
        self.add(split, metric, values.mean(), stderr=stderr, **{"horizon": 1, **columns})

    def write(self, folder: Path, curves: list[dict[str, float]]) -> None:
        metadata = {"rows": self.rows, "curves": curves}
        storage.write_arrays(folder / "evaluation.npz", "evaluation", metadata, self.arrays, True)

    def summarise(self, split: str, cases: Mapping[str, np.ndarray]) -> None:
        """`cases` holds arrays of shape (trajectories, steps, …)."""
        for name in filter(cases.__contains__, ERRORS):
            self.arrays[f"trajectories/{split}/{name}"] = cases[name].mean(axis=1)
            self.add_mean(split, name, cases[name].mean(axis=1))
        for level, covered in zip(metrics.COVERAGES, cases["covered"].mean(axis=1).T, strict=True):
            self.add_mean(split, f"coverage_{level * 100:.0f}", covered, method="action")
        if "log_likelihood" in cases:
            means = cases["log_likelihood"].mean(axis=1)
            self.add_mean(split, "log_likelihood", means, horizon=None, method="forecast")
        correlation = metrics.rank_correlation(cases["state_variance"], cases["state_sse"])
        self.add(split, "spread_spearman", correlation, horizon=1)
        for name in filter(cases.__contains__, ("free_run_sse", "free_run_variance")):
            for horizon, values in enumerate(cases[name].T, start=1):
                self.add_mean(split, name, values, horizon=horizon)
        if "is_new" in cases:
            self._add_novelty(split, cases)

    def _add_novelty(self, split: str, cases: Mapping[str, np.ndarray]) -> None:
        bins = ((cases["angle"] + np.pi) / (2 * np.pi) * ANGLE_BINS).astype(int)
        for method, name in (("spread", "own_novelty"), ("nearest-neighbour", "neighbour_novelty")):
            score = cases[name]
            area = metrics.auroc(score[cases["is_new"]], score[cases["is_old"]])
            self.add(split, "novelty_auroc", area, method=method)
            by_angle = np.full((ANGLE_BINS, 3), np.nan)
            for index in np.unique(bins.clip(max=ANGLE_BINS - 1)):
                by_angle[index] = np.quantile(score[bins == index], [0.1, 0.5, 0.9])
            self.arrays[f"examples/{name}"] = by_angle
