"""A categorical unit: a group of columns of which one is on. A block is one case of the batch."""

from boltzdyn_kernels.philox import address, uniforms
from boltzdyn_kernels.portable import ZERO, Array, across, kernel
from boltzdyn_kernels.scalar import SATURATION, exp

# The rows of `unit`. A column is OFF, or OFF + SPAN. Its logit is SLOPE · input + LOG_PRIOR.
OFF, SPAN, SLOPE, LOG_PRIOR = range(4)


@kernel
def softmax_mean(case: int, values: Array, unit: Array) -> None:
    """Turn the inputs in the last columns into the unit's mean."""
    row = values[case, values.shape[1] - unit.shape[1] :]
    for _ in across(1):  # there are few choices
        largest, total = unit[SLOPE, 0] * row[0] + unit[LOG_PRIOR, 0], ZERO
        for choice in range(row.shape[0]):
            row[choice] = unit[SLOPE, choice] * row[choice] + unit[LOG_PRIOR, choice]
            largest = row[choice] if row[choice] > largest else largest
        for choice in range(row.shape[0]):
            gap = largest - row[choice]
            row[choice] = exp(-SATURATION if gap > SATURATION else -gap)
            total += row[choice]
        for choice in range(row.shape[0]):
            row[choice] = unit[OFF, choice] + unit[SPAN, choice] * row[choice] / total


@kernel
def draw_choice(case: int, values: Array, unit: Array, clock: Array, stream: int) -> None:
    """Turn the unit's mean in the last columns into a sample."""
    row = values[case, values.shape[1] - unit.shape[1] :]
    for _ in across(1):
        left, chosen = uniforms(address(clock, stream, case), 0)[0], 0
        for choice in range(row.shape[0] - 1):
            left -= (row[choice] - unit[OFF, choice]) / unit[SPAN, choice]
            chosen = choice + 1 if left >= ZERO and chosen == choice else chosen
        for choice in range(row.shape[0]):
            row[choice] = unit[OFF, choice] + (unit[SPAN, choice] if choice == chosen else ZERO)
