"""Sums within one block. The CPU has its own forms of them, which keep the sums in registers."""

from boltzdyn_kernels.portable import ZERO, Array, Number, across

PADDING = 32  # the rows that `add_rows` adds have a multiple of so many columns


def padded(columns: int) -> int:
    return -(-columns // PADDING) * PADDING


def dot(one: Array, other: Array) -> Number:
    """Over the length of `one`, in a single thread."""
    total = ZERO
    for index in range(one.shape[0]):
        total += one[index] * other[index]
    return total


def add_rows(out: Array, case: int, amounts: Array, weights: Array, places: Array) -> None:
    """Add amounts · weights to `out[case]`. Zeros may be skipped; `places` is room for that."""
    for column in across(weights.shape[1]):
        total = out[case, column]
        for row in range(weights.shape[0]):
            total += amounts[row] * weights[row, column]
        out[case, column] = total


def add_columns(totals: Array, values: Array, first: int, weight: Number) -> None:
    """Add `weight` times the sums of the columns from `first` on."""
    for column in across(totals.shape[0]):
        total = totals[column]
        for case in range(values.shape[0]):
            total += weight * values[case, first + column]
        totals[column] = total
