"""Discrete actions, which have a column for each choice: 1 in that of the action taken, else 0."""

from collections.abc import Sequence

import numpy as np

from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array

MOST_CHOICES = 1000


def are_one_hot(pieces: Sequence[Array]) -> bool:
    """Whether each row is missing, or has one 1 among zeros."""
    known = [piece[~np.isnan(piece).all(axis=1)] for piece in pieces]
    return (
        pieces[0].shape[1] > 1
        and any(map(len, known))
        and all(np.isin(rows, (0, 1)).all() and (rows.sum(axis=1) == 1).all() for rows in known)
    )


def one_hot_choices(numbers: Array, choices: int, name: str) -> Array:
    """Columns for choices that are numbered from 0 along a last axis of length 1. NaN stays."""
    columns = (numbers == np.arange(choices)).astype(np.float32)
    if (wrong := ~columns.any(axis=-1, keepdims=True) & ~np.isnan(numbers)).any():
        raise InputError(
            f"{name} holds {numbers[wrong][0]:g}, and the choices are the whole numbers from 0 "
            f"to {choices - 1}."
        )
    return np.where(np.isnan(numbers), np.float32("nan"), columns)
