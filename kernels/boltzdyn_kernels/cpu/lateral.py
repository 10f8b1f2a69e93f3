"""`lateral.add_lateral`, with the sums of many paths held in vector registers."""

from boltzdyn_kernels.cpu.tiles import TILE, load, multiply_add, store
from boltzdyn_kernels.portable import Array


def add_lateral(out: Array, outputs: Array, weights: Array) -> None:
    whole = out.shape[1] - out.shape[1] % TILE
    for unit in range(len(weights)):
        for first in range(0, whole, TILE):
            sums = load(out, unit, first)
            for source in range(len(weights)):
                sums = multiply_add(weights[source, unit], load(outputs, source, first), sums)
            store(out, unit, first, sums)
        for path in range(whole, out.shape[1]):
            total = out[unit, path]
            for source in range(len(weights)):
                total += weights[source, unit] * outputs[source, path]
            out[unit, path] = total
