"""What evaluators find: the rows of metrics.csv, and arrays for exhibits."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from boltzdyn import storage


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

    def add_steps(
        self, split: str, metric: str, values: Iterable[np.ndarray], **columns: Any
    ) -> np.ndarray:
        """The mean of all known steps of some trajectories. Returns each trajectory's own mean."""
        known = [own[~np.isnan(own)] for own in values]
        counts = np.array([len(own) for own in known if len(own)])
        means = np.array([own.mean(dtype=float) for own in known if len(own)])
        if len(means):
            mean = np.average(means, weights=counts)
            # Each trajectory's share in the mean's error, so that its stderr is that of clusters.
            self.add_mean(split, metric, mean + (means - mean) * counts / counts.mean(), **columns)
        return means

    def add_errors(self, split: str, metric: str, errors: Iterable[np.ndarray]) -> None:
        """The same, and each trajectory's mean is kept, for resampling."""
        self.arrays[f"trajectories/{split}/{metric}"] = self.add_steps(split, metric, errors)

    def add_examples(self, examples: Mapping[str, np.ndarray]) -> None:
        """Arrays for exhibits, in place of an earlier split's of the same names."""
        self.arrays |= {f"examples/{name}": array for name, array in examples.items()}

    def write(self, folder: Path, curves: list[dict[str, float]]) -> None:
        metadata = {"rows": self.rows, "curves": curves}
        storage.write_arrays(folder / "evaluation.npz", "evaluation", metadata, self.arrays, True)
