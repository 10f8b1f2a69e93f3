"""A committee's calibration, from its members' errors on the rows that they had not seen."""

from dataclasses import replace

import numpy as np

from boltzdyn.core.calibration import Calibration
from boltzdyn.core.forecast import LEVELS
from boltzdyn.identification.folds import Fold
from boltzdyn.models.state_rbm.committee import Committee
from boltzdyn_kernels.portable import Array

COVERED = 0.92  # of the held-out errors by a 90 % band, as those rows also chose the members
CAUTION = 1.5  # few runs say little, so a variance that proved too large keeps this much in hand
NEIGHBOURS = 3  # a step's factor rests on the steps from a third of it to three times it


def calibration(folds: list[Fold], committees: list[Committee], plain: Calibration) -> Calibration:
    """`plain` is from the training rows, and supplies what held-out ones do not."""
    predictions, errors = [], []
    for fold, committee in zip(folds, committees, strict=True):
        found = fold.one_step(committee)
        predictions += [found[run] for run in range(len(fold.truth))]
        errors += [*(fold.truth - found.mean)]
    own = Calibration.fit(predictions, errors, pooled=False, adaptive=True, unit=1.0)
    pairs = zip(folds, committees, strict=True)
    growth = _growth([run for pair in pairs for run in _ratios(own, *pair)], CAUTION)
    sums = own.sums  # the folds' members err more than the model, and its training rows less
    if sums is not None and plain.sums is not None:
        sums = np.sqrt(sums * plain.sums)
    return replace(own, growth=growth, unknown_action=plain.unknown_action, sums=sums)


def widened(own: Calibration, whole: Fold, committee: Committee) -> Calibration:
    """So that its bands also hold the training rows, in runs longer than the held-out ones."""
    needed = _growth([*_ratios(own, whole, committee)], 1.0)
    steps = np.arange(max(len(needed), len(own.growth)))
    growth = np.maximum(*(table.take(steps, axis=0, mode="clip") for table in (own.growth, needed)))
    last = np.flatnonzero(np.diff(growth, axis=0).any(axis=1)).max(initial=-1) + 1
    return replace(own, growth=growth[: last + 1])


def _ratios(own: Calibration, fold: Fold, committee: Committee) -> Array:
    """The errors of free runs, over the half-width of their 90 % band."""
    runs, reach = fold.free_runs(committee), np.interp(0.95, LEVELS, own.scores)
    return np.asarray(np.abs(fold.truth - runs.mean) / (reach * np.sqrt(own.variance(runs))))


def _growth(ratios: list[Array], caution: float) -> Array:
    """For each step, the factor on the variance with which the band holds enough of the errors."""
    longest, columns = max(map(len, ratios)), ratios[0].shape[1]
    steps = np.unique(np.geomspace(1, longest, 12).round().astype(int))
    factors = np.ones((len(steps), columns))
    for index, step in enumerate(steps[1:], start=1):
        near = np.concatenate([own[step // NEIGHBOURS : step * NEIGHBOURS] for own in ratios])
        for column, values in enumerate(near.T):
            factors[index, column] = factors[index - 1, column]
            if len(known := values[np.isfinite(values)]):
                needed = max(np.quantile(known, COVERED) ** 2, 1e-4)
                factors[index, column] = np.clip(1, needed, caution * needed)
    places = np.log(np.arange(1, longest + 1))
    logs = [np.interp(places, np.log(steps), own) for own in np.log(factors).T]
    return np.asarray(np.exp(np.column_stack(logs)))
