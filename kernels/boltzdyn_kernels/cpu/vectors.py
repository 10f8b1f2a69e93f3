"""The sums of `vectors`, in the forms that suit a processor."""

import numpy as np

from boltzdyn_kernels import vectors
from boltzdyn_kernels.cpu.tiles import load_medium, multiply_add, store, zero_medium
from boltzdyn_kernels.portable import ONE, ZERO, Array, Function, Number
from boltzdyn_kernels.vectors import PADDING


def add_rows(out: Array, case: int, amounts: Array, weights: Array, places: Array) -> None:
    count = np.uint64(0)
    for row in range(np.uint64(weights.shape[0])):  # no branch that could be mispredicted
        places[count] = row
        count += np.uint64(amounts[row] != ZERO)
    pairs = count >> np.uint64(1)
    for column in range(0, weights.shape[1], PADDING):
        even, odd = load_medium(out, case, column), zero_medium(out)  # two sums hide the latency
        for pair in range(pairs):
            one, other = places[pair + pair], places[pair + pair + np.uint64(1)]
            even = multiply_add(amounts[one], load_medium(weights, one, column), even)
            odd = multiply_add(amounts[other], load_medium(weights, other, column), odd)
        for last in range(pairs + pairs, count):
            even = multiply_add(
                amounts[places[last]], load_medium(weights, places[last], column), even
            )
        store(out, case, column, multiply_add(ONE, odd, even))


def add_columns(totals: Array, values: Array, first: int, weight: Number) -> None:
    for case in range(values.shape[0]):
        row = values[case, first:]
        for column in range(totals.shape[0]):
            totals[column] += weight * row[column]


REPLACEMENTS: dict[Function, Function] = {
    vectors.add_rows: add_rows,
    vectors.add_columns: add_columns,
}
