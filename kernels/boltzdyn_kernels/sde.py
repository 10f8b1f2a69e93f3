"""Paths of dx = μ(x) dt + σ dB, with the drift of the review's Eq. 39 and 40.

States are (units, paths), so every inner loop runs across paths. `units` has a column for each
unit, and `drive` is each unit's bias together with what the control inputs add to it.

A path's normal draws are the row of that number in `fill_normal`, taken in order. So they depend
neither on how the paths are shared out nor on which states are kept.
"""

import math

import numpy as np

from boltzdyn_kernels.lateral import add_lateral, squash
from boltzdyn_kernels.philox import address, normals
from boltzdyn_kernels.portable import Array, across, kernel, lengthy

LEAK, SLOPE, THRESHOLD, NOISE, OBSERVATION_NOISE = range(5)  # the rows of `units`
LAYERS = 4  # of a block's work space, each (units, paths) and with at least four rows

TWO, THIRD, THREE_QUARTERS = np.float32(2), np.float32(1 / 3), np.float32(0.75)
ROOT_THIRD = np.float32(math.sqrt(1 / 3))


def drift(
    out: Array, states: Array, outputs: Array, units: Array, weights: Array, drive: Array
) -> None:
    """μ = drive − ρx + Wᵀφ(x). `outputs` is left holding φ(x)."""
    count, paths = weights.shape[0], states.shape[1]
    for unit in range(count):
        slope, threshold = units[SLOPE, unit], units[THRESHOLD, unit]
        leak, own = units[LEAK, unit], drive[unit]
        for path in across(paths):
            state = states[unit, path]
            outputs[unit, path] = squash(slope * (state - threshold))
            out[unit, path] = own - leak * state
    add_lateral(out, outputs, weights)


def refill(noise: Array, drawn: int, clock: Array, stream: int, first_path: int) -> None:
    """See to it that row `drawn % 4` of `noise` holds each path's next draw."""
    if drawn % 4 == 0:
        _, step, own, low, high = address(clock, stream, first_path)
        for path in across(noise.shape[1]):
            a, b, c, d = normals((np.uint32(first_path + path), step, own, low, high), drawn // 4)
            noise[0, path], noise[1, path], noise[2, path], noise[3, path] = a, b, c, d


@kernel
@lengthy
def integrate(
    tile: int,
    kept: Array,
    work: Array,
    units: Array,
    weights: Array,
    drives: Array,
    lengths: Array,
    steps: Array,
    second_order: bool,
    clock: Array,
    stream: int,
) -> None:
    """Fill `kept`, (tiles, rows, units, paths), from its first row on.

    Row r + 1 lies `steps[r]` steps of `lengths[r]` after row r. They are Euler–Maruyama steps, or
    with `second_order` those of Rößler's SRA1, whose second draw gives the integral of B.
    """
    rates, outputs, stage, noise = work[tile, 0], work[tile, 1], work[tile, 2], work[tile, 3]
    count, paths, drawn = weights.shape[0], kept.shape[3], 0
    for row in range(len(steps)):
        states, length = kept[tile, row + 1], lengths[row]
        for unit in range(count):
            for path in across(paths):
                states[unit, path] = kept[tile, row, unit, path]
        for _ in range(steps[row]):
            drift(rates, states, outputs, units, weights, drives[row])
            for unit in range(count):
                refill(noise, drawn, clock, stream, tile * paths)
                scale, own = units[NOISE, unit] * math.sqrt(length), drawn % 4
                if second_order:
                    for path in across(paths):
                        move, kick = length * rates[unit, path], scale * noise[own, path]
                        area = kick + scale * ROOT_THIRD * noise[own + 1, path]
                        stage[unit, path] = states[unit, path] + THREE_QUARTERS * (move + area)
                        states[unit, path] += THIRD * move + kick
                else:
                    for path in across(paths):
                        states[unit, path] += length * rates[unit, path] + scale * noise[own, path]
                drawn += 2 if second_order else 1
            if second_order:
                drift(rates, stage, outputs, units, weights, drives[row])
                for unit in range(count):
                    for path in across(paths):
                        states[unit, path] += TWO * THIRD * length * rates[unit, path]
