"""The rows that are held out in turn, and the free runs over them that judge the candidates."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from boltzdyn.core.calibration import mean_known
from boltzdyn.core.dynamics import Belief, Prediction
from boltzdyn.data.excerpts import MANY_TRAJECTORIES
from boltzdyn.models.state_rbm.committee import Committee
from boltzdyn.models.state_rbm.records import Records, Span
from boltzdyn_kernels.portable import Array

FOLDS = 4
UNEVEN_BLOCKS = 1, 6, 8, 15  # of 16; evenly spaced ones could hide one phase of a periodic log
FEW_VALUES = 4000  # with more, one fold tells the candidates apart
LONGEST_WARMUP, LONGEST_RUN, MOST_HELD_VALUES = 50, 2000, 8000
WHOLE_VALUES = 25_000
WORST = 3.0  # in deviations of the output; a run that blows up is as bad as that


def held_out_spans(lengths: list[int], outputs: int, by_rows: bool = False) -> list[list[Span]]:
    """For each fold: a quarter of the trajectories if there are many, or of each one's rows."""
    has_folds = sum(lengths) * outputs <= FEW_VALUES
    by_rows |= 2 * max(lengths) > sum(lengths)  # the others could neither teach nor judge that one
    if len(lengths) >= MANY_TRAJECTORIES and not by_rows:
        blocks = [[(owner, 0, rows)] for owner, rows in enumerate(lengths)]
    else:
        count = FOLDS if has_folds else FOLDS * 4
        edges = [np.linspace(0, rows, count + 1).round().astype(int).tolist() for rows in lengths]
        blocks = [[(o, own[i], own[i + 1]) for o, own in enumerate(edges)] for i in range(count)]
        if not has_folds:
            return [
                [span for index in UNEVEN_BLOCKS for span in blocks[index] if span[2] > span[1]]
            ]
    folds = [
        [span for block in blocks[fold::FOLDS] for span in block if span[2] > span[1]]
        for fold in range(FOLDS)
    ]
    return folds if has_folds else folds[-1:]


def known_spans(records: Records) -> list[list[Span]]:
    """Likewise, of the rows from each trajectory's first known output to its last."""
    known = [np.flatnonzero(np.isfinite(own).any(axis=1)) for own in records.outputs]
    lengths = [int(rows[-1] + 1 - rows[0]) if len(rows) else 0 for rows in known]
    return [
        [(o, first + int(known[o][0]), stop + int(known[o][0])) for o, first, stop in spans]
        for spans in held_out_spans(lengths, records.widths[1], by_rows=True)
    ]


@dataclass(frozen=True)
class Fold:
    """`runs` are scored, each after the `warmup` rows before it. All is in the model's units."""

    records: Records
    held: list[Span]
    horizon: int
    warmup: int

    @cached_property
    def training(self) -> Records:
        return self.records.without(self.held)

    @cached_property
    def runs(self) -> list[Span]:
        runs = []
        for owner, first, stop in self.held:
            if (first := max(first, self.warmup)) < stop:
                edges = np.linspace(first, stop, -((first - stop) // self.horizon) + 1).astype(int)
                runs += [(owner, *pair) for pair in pairwise(edges.tolist())]
        outputs = self.records.outputs
        runs = [
            (owner, first, stop)
            for owner, first, stop in runs
            if np.isfinite(outputs[owner][first:stop]).any()
            and np.isfinite(outputs[owner][first - self.warmup : first]).any()
        ]
        values = sum(stop - first + self.warmup for _, first, stop in runs) * self.records.widths[1]
        fewest = FOLDS if self.horizon <= LONGEST_RUN else 1
        count = min(max(len(runs) * MOST_HELD_VALUES // max(values, 1), fewest), len(runs))
        return [runs[index * len(runs) // count] for index in range(count)]

    @property
    def is_usable(self) -> bool:
        """Whether it has something to learn from, and something to test on."""
        known = [np.isfinite(own).sum(axis=0) for own in self.training.outputs]
        has_steps = max(own.max() for own in known) > 2 and np.sum(known, axis=0).all()
        return bool(has_steps and self.has_runs)

    @property
    def has_runs(self) -> bool:
        return bool(self.runs and np.isfinite(self.truth).any())

    @cached_property
    def inputs(self) -> Array:
        """(runs, warm-up and steps, actions)."""
        return self._stacked(self.records.inputs, 0.0)

    @cached_property
    def outputs(self) -> Array:
        """NaN past a run's end, and from a missing action on."""
        outputs = self._stacked(self.records.outputs, np.nan)
        unknown = self._stacked([own[:, None] for own in self.records.unknown], 0.0)[..., 0]
        if np.concatenate(self.records.unknown).mean() < 0.15:  # or else the log means them held
            outputs[:, self.warmup :][unknown[:, self.warmup :].cumsum(axis=1) > 0] = np.nan
        return outputs

    @property
    def truth(self) -> Array:
        return self.outputs[:, self.warmup :]

    def _stacked(self, pieces: list[Array], fill: float) -> Array:
        rows = self.warmup + max(stop - first for _, first, stop in self.runs)
        out = np.full((len(self.runs), rows, pieces[0].shape[1]), fill)
        for own, (owner, first, stop) in zip(out, self.runs, strict=True):
            own[: self.warmup + stop - first] = pieces[owner][first - self.warmup : stop]
        return out

    def _warmed(self, committee: Committee) -> Belief:
        inputs, outputs = self.inputs[:, : self.warmup], self.outputs[:, : self.warmup]
        return committee.follow(committee.first_belief(inputs), inputs, outputs)[0]

    def free_means(self, committee: Committee) -> Array:
        return committee.free_means(self._warmed(committee), self.inputs[:, self.warmup :])

    def free_runs(self, committee: Committee) -> Prediction:
        inputs = self.inputs[:, self.warmup :]
        return committee.free_run(self._warmed(committee), inputs, np.ones(inputs.shape[:2]))

    def one_step(self, committee: Committee) -> Prediction:
        return committee.follow(self._warmed(committee), self.inputs[:, self.warmup :], self.truth)[
            1
        ]


def whole_runs(records: Records, warmup: int) -> Fold:
    """Runs through whole recordings. A model that drifts can pass on held-out blocks, not here."""
    spans = [(owner, 0, len(own)) for owner, own in enumerate(records.outputs)]
    return Fold(records, spans, max(WHOLE_VALUES // records.widths[1], LONGEST_RUN + 1), warmup)


def column_errors(folds: list[Fold], forecasts: list[Array]) -> Array:
    """Each output's RMSE, averaged over the runs, so that no single run decides."""
    sizes, counts = [], []
    for fold, forecast in zip(folds, forecasts, strict=True):
        squares = (np.nan_to_num(forecast, nan=np.inf) - fold.truth).clip(-1e6, 1e6) ** 2
        sizes.append(np.sqrt(mean_known(squares, axis=1)).clip(max=WORST))
        counts.append(np.isfinite(fold.truth).sum(axis=1))
    weights = np.concatenate(counts)
    total = np.nansum(np.concatenate(sizes) * weights, axis=0)
    return np.asarray(total / np.where(weights.any(axis=0), weights.sum(axis=0), np.nan))


def score(folds: list[Fold], forecasts: list[Array]) -> float:
    return float(np.nan_to_num(mean_known(column_errors(folds, forecasts)[:, None])[0], nan=WORST))
