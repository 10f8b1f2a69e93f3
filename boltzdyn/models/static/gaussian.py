"""One Gaussian of mean zero, on the host: its covariance, and what it makes of gaps and noise."""

from collections.abc import Iterator

import numpy as np

from boltzdyn_kernels.portable import Array

MATRIX_VALUES = 2**22  # in the matrices of the cases that are solved at once
SHRINKAGES = np.logspace(-6, 0, 19)
FOLDS, EM_STEPS = 4, 20


def covariance(cases: Array) -> Array:
    """Of standardised cases, shrunk towards the identity as far as held-out cases ask.

    Gaps are filled by EM.
    """
    whole, unknown = np.nan_to_num(cases), np.zeros((cases.shape[1],) * 2)
    for _ in range(EM_STEPS if np.isnan(cases).any() else 0):
        precision = np.linalg.inv(_shrunk(whole, unknown, SHRINKAGES[0]))
        unknown = np.zeros_like(unknown)
        for part in parts(cases, np.isnan(cases)):
            whole[part], columns, blocks = _conditional(cases[part], precision, 0.0)
            np.add.at(unknown, (columns[:, :, None], columns[:, None]), blocks / len(cases))
    scores = np.zeros(len(SHRINKAGES))
    for held in np.array_split(np.arange(len(whole)), FOLDS) if len(whole) >= FOLDS else ():
        variances, axes = np.linalg.eigh(_shrunk(np.delete(whole, held, axis=0), unknown, 0.0))
        found = np.mean((whole[held] @ axes) ** 2, axis=0) + np.sum(axes * (unknown @ axes), axis=0)
        tried = np.outer(1 - SHRINKAGES, variances.clip(0)) + SHRINKAGES[:, None]
        scores += np.sum(found / tried + np.log(tried), axis=1)
    return _shrunk(whole, unknown, SHRINKAGES[::-1][scores[::-1].argmin()])


def _shrunk(whole: Array, unknown: Array, share: float) -> Array:
    return (1 - share) * (whole.T @ whole / len(whole) + unknown) + share * np.eye(len(unknown))


def posterior(cases: Array, precision: Array, noise: Array | float = 0.0) -> tuple[Array, Array]:
    """The mean and variance of each value, given cases with gaps and noise of some variances."""
    means, variances = np.array(cases, float), np.zeros(cases.shape)
    for part in parts(cases, np.isnan(cases) | (np.asarray(noise) > 0)):
        means[part], columns, blocks = _conditional(cases[part], precision, noise)
        variances[part[:, None], columns] = blocks.diagonal(axis1=1, axis2=2)
    return means, variances


def parts(cases: Array, free: Array, most: int = 2**11) -> Iterator[Array]:
    """The numbers of the cases with any `free` value, few enough at a time for a matrix each."""
    numbers = np.flatnonzero(free.any(axis=1))
    size = cases.shape[1] * free.sum(axis=1).max(initial=1)
    count = int(np.clip(MATRIX_VALUES // size, 1, most))
    return (numbers[start : start + count] for start in range(0, len(numbers), count))


def unknowns(cases: Array, noise: Array | float) -> tuple[Array, Array, Array]:
    """Each case's uncertain columns, which of them are more than padding, and their precisions.

    There is one row for all cases if their gaps are alike.
    """
    missing = np.isnan(cases)
    missing = missing[:1] if (missing == missing[0]).all() else missing
    variances = np.where(missing, np.inf, noise)
    columns = np.argsort(variances == 0, axis=1, kind="stable")
    columns = columns[:, : (variances > 0).sum(axis=1).max()]
    variances = np.take_along_axis(variances, columns, axis=1)
    return columns, variances > 0, 1 / np.where(variances > 0, variances, np.inf)


def blocks_of(matrix: Array, columns: Array, used: Array) -> Array:
    """Each case's square of a matrix, with the identity as padding."""
    blocks = matrix[columns[:, :, None], columns[:, None]]
    return np.where(used[:, :, None] & used[:, None], blocks, np.eye(columns.shape[1]))


def _conditional(cases: Array, precision: Array, noise: Array | float) -> tuple[Array, ...]:
    """The means, each case's uncertain columns, and the covariance of those."""
    columns, used, measured = unknowns(cases, noise)
    own = measured[:, None] * np.eye(columns.shape[1])
    blocks = np.linalg.inv(blocks_of(precision, columns, used) + own) * used[:, None]
    means, rows = np.nan_to_num(cases).astype(float), np.arange(len(cases))[:, None]
    means[rows, columns] -= (blocks @ (means @ precision)[rows, columns, None])[..., 0]
    return means, *(np.broadcast_to(a, (len(cases), *a.shape[1:])) for a in (columns, blocks))
