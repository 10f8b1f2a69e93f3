"""The elementwise parts of gradients."""

from boltzdyn_kernels.portable import ZERO, Array, Number, across, kernel
from boltzdyn_kernels.vectors import add_columns

STRIP = 128  # columns in a block of a kernel that runs down columns


def strips(columns: int) -> int:
    """How many blocks cover so many columns."""
    return -(-columns // STRIP)


def add_scaled(case: int, out: Array, first: int, values: Array, weight: Number) -> None:
    """Add `weight` times `values`, which may be a single row, from column `first` on."""
    target, source = out[case, first:], values[min(case, values.shape[0] - 1)]
    for column in across(source.shape[0]):
        target[column] += weight * source[column]


@kernel
def add_scaled_thrice(
    case: int,
    one: Array,
    other: Array,
    third: Array,
    first: int,
    values: Array,
    one_weight: Number,
    other_weight: Number,
    third_weight: Number,
) -> None:
    """Three of `add_scaled` in one launch; only the third array has an offset."""
    add_scaled(case, one, 0, values, one_weight)
    add_scaled(case, other, 0, values, other_weight)
    add_scaled(case, third, first, values, third_weight)


@kernel
def sum_columns(
    strip: int,
    out: Array,
    values: Array,
    first: int,
    weight: Number,
    accumulate: bool,
) -> None:
    """Put `weight` times the sums of the columns from `first` on in the single row `out`."""
    totals = out[0, strip * STRIP : (strip + 1) * STRIP]
    if not accumulate:
        for column in across(totals.shape[0]):
            totals[column] = ZERO
    add_columns(totals, values, first + strip * STRIP, weight)


@kernel
def three_way_gradients(
    case: int,
    visible_gradient: Array,
    hidden_gradient: Array,
    context_gradient: Array,
    visible: Array,
    hidden: Array,
    context: Array,
    first: int,
    weight: Number,
) -> None:
    """Differentiate weight · Σ visible · hidden · gate by each projection; add up the gate's."""
    gates, gate_gradient = context[case, first:], context_gradient[case, first:]
    for factor in across(visible.shape[1]):
        visible_gradient[case, factor] = weight * gates[factor] * hidden[case, factor]
    for factor in across(visible.shape[1]):
        hidden_gradient[case, factor] = weight * gates[factor] * visible[case, factor]
    for factor in across(visible.shape[1]):
        gate_gradient[factor] += weight * visible[case, factor] * hidden[case, factor]
