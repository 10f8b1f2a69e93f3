"""A particle filter for the Euler chain of `sde`, fused from the drift to the resampling.

A block follows one trajectory, and its columns are the particles. Hidden units move freely.
An observed unit is drawn given its observation, which clamps it if there is no observation noise,
and only such units enter the weights: they are the visible terms of the review's Eq. 43.
"""

import math

import numpy as np

from boltzdyn_kernels.philox import address, uniforms
from boltzdyn_kernels.portable import (
    HALF,
    ONE,
    ZERO,
    Array,
    Number,
    across,
    barrier,
    kernel,
    lengthy,
)
from boltzdyn_kernels.scalar import SATURATION, TWO_PI, exp
from boltzdyn_kernels.sde import NOISE, OBSERVATION_NOISE, drift, refill

LAYERS = 7  # of a block's work space, as in `sde`
EVIDENCE, SAMPLE_SIZE = range(2)  # the rows of `scores`
FORECAST, FORECAST_VARIANCE, FILTERED = range(3)  # of `moments`
BEFORE, AFTER = range(2)  # of `pairs`


def add_scaled(out: Array, base: Array, factor: Number, rates: Array, count: int) -> None:
    for unit in range(count):
        for path in across(out.shape[1]):
            out[unit, path] = base[unit, path] + factor * rates[unit, path]


def arrive(
    out: Array,
    mean: Array,
    noise: Array,
    log_weights: Array,
    seen: Number,
    own: Number,
    blur: Number,
) -> None:
    """One unit's step, of variance `own`, given an observation of variance `blur` at its end."""
    total = own + blur
    kept, curvature, height = blur / total, HALF / total, -HALF * math.log(TWO_PI * total)
    scale = math.sqrt(own * kept)
    for particle in across(len(out)):
        miss = seen - mean[particle]
        out[particle] = seen - kept * miss + scale * noise[particle]
        log_weights[particle] += height - curvature * miss * miss


def approach(
    out: Array,
    mean: Array,
    noise: Array,
    log_weights: Array,
    miss: Array,
    own: Number,
    rest: Number,
) -> None:
    """One unit's step towards a later observation, with the variance `rest` still to come.

    The noise is a Brownian bridge to what the path without noise would miss by. Girsanov's weight
    undoes that pull.
    """
    share, kept = own / (own + rest), rest / (own + rest)
    scale, curvature, height = math.sqrt(own * kept), HALF / own, HALF * math.log(kept)
    for particle in across(len(out)):
        draw = noise[particle]
        kick = share * miss[particle] + scale * draw
        out[particle] = mean[particle] + kick
        miss[particle] -= kick
        log_weights[particle] += height + HALF * draw * draw - curvature * kick * kick


def normalise(probabilities: Array, log_weights: Array) -> tuple[Number, Number]:
    """Make the weights sum to 1. Returns the log of their sum, and the effective sample size."""
    barrier()
    top = log_weights[0]
    for particle in range(len(probabilities)):  # every GPU thread needs the whole maximum and sum
        top = log_weights[particle] if log_weights[particle] > top else top
    for particle in across(len(probabilities)):
        below = log_weights[particle] - top
        # Smaller weights would square to denormal numbers, which are slow.
        probabilities[particle] = ZERO if below < -HALF * SATURATION else exp(below)
    barrier()
    total = squares = ZERO
    for particle in range(len(probabilities)):
        total += probabilities[particle]
        squares += probabilities[particle] * probabilities[particle]
    barrier()
    evidence = top + math.log(total)
    for particle in across(len(probabilities)):
        probabilities[particle] /= total
        log_weights[particle] -= evidence
    return evidence, total * total / squares


def resample(parents: Array, probabilities: Array, offset: Number) -> None:
    """Systematic resampling, without the branches that a processor could not predict."""
    count, reached = len(parents), offset
    for particle in range(count):
        parents[particle] = 0
    for particle in range(count):  # mark each parent's first child; the childless get overwritten
        child = np.int32(reached)
        if child < count and probabilities[particle] > ZERO:
            parents[child] = particle
        reached += probabilities[particle] * np.float32(count)
    for particle in range(1, count):
        parents[particle] = max(parents[particle], parents[particle - 1])


def choose(probabilities: Array, uniform: Number) -> int:
    chosen, reached = 0, ZERO
    for particle in range(len(probabilities)):
        if reached < uniform and probabilities[particle] > ZERO:
            chosen = particle
        reached += probabilities[particle]
    return chosen


def trace(
    pairs: Array, history: Array, parents: Array, particle: int, first: int, age: int
) -> None:
    """Write both ends of the steps that led to a particle, as far back as the ring reaches."""
    ring = len(history)
    for step in range(age, max(age - ring + 1, 0), -1):
        now, then = step % ring, (step - 1) % ring
        parent = parents[then, particle]
        for unit in range(history.shape[1]):
            pairs[AFTER, first + step, unit] = history[now, unit, particle]
            pairs[BEFORE, first + step, unit] = history[then, unit, parent]
        particle = parent


def average(values: Array, probabilities: Array) -> tuple[Number, Number]:
    """The weighted mean and variance, taken about a member so that no digits cancel."""
    origin, mean, square = values[0], ZERO, ZERO
    for particle in range(len(probabilities)):
        apart = values[particle] - origin
        mean += probabilities[particle] * apart
        square += probabilities[particle] * apart * apart
    return origin + mean, abs(square - mean * mean)


@kernel
@lengthy
def follow(
    block: int,
    jobs: Array,
    history: Array,
    parents: Array,
    work: Array,
    units: Array,
    weights: Array,
    drives: Array,
    lengths: Array,
    observations: Array,
    goals: Array,
    waits: Array,
    scores: Array,
    moments: Array,
    pairs: Array,
    summarise: bool,
    lag: int,
    clock: Array,
) -> None:
    """Filter the steps from `first` to `stop`, starting from the particles in `history[block, 0]`.

    Step k ends in `observations[k]`, which is NaN for units that are not seen. It is guided
    towards the end of step `goals[k]`, `waits[k]` later. `history` and `parents` are rings of
    2 · lag + 2 steps; from them each step gets one pair of states, drawn given at least `lag`
    further steps. With a lag of 0 none is drawn, and `moments` are only taken with `summarise`.
    """
    first, stop, copy, stream = jobs[block, 0], jobs[block, 1], jobs[block, 2], jobs[block, 3]
    start, mean, rates, outputs = work[block, 0], work[block, 1], work[block, 2], work[block, 3]
    misses, noise = work[block, 4], work[block, 5]
    probabilities, log_weights = work[block, 6, 0], work[block, 6, 1]
    ring, count, particles = history.shape[1], history.shape[2], history.shape[3]
    even, drawn = ONE / np.float32(particles), 0
    for particle in across(particles):
        probabilities[particle], log_weights[particle] = even, math.log(even)

    for step in range(first, stop):
        age, goal, size = step - first, goals[step], np.float32(particles)
        cloud, own_parents, then = history[block, age % ring], parents[block, age % ring], age - 1
        if age:
            for unit in range(count):
                earlier, chosen = history[block, then % ring, unit], parents[block, then % ring]
                for particle in across(particles):
                    start[unit, particle] = earlier[chosen[particle]]
            # See where the drift alone would lead: on the first step towards a later goal, and
            # whenever the way has halved, as the drift meanwhile acts on the kicks.
            left = goal - step
            aiming = left > 0 and (goal != goals[step - 1] or (left & (left - 1)) == 0)
            for later in range(step, goal + 1 if aiming else step + 1):
                here = mean if later == step + 1 else start
                drift(rates, here, outputs, units, weights, drives[later])
                add_scaled(mean if later == step else start, here, lengths[later], rates, count)
            for unit in range(count if aiming else 0):
                for particle in across(particles):
                    misses[unit, particle] = observations[goal, unit] - start[unit, particle]
            if summarise:
                barrier()
                for unit in across(count):
                    centre, variance = average(mean[unit], probabilities)
                    moments[FORECAST, step, unit] = centre
                    moments[FORECAST_VARIANCE, step, unit] = variance

            observed = False
            for unit in range(count):
                seen, out, centres = observations[goal, unit], cloud[unit], mean[unit]
                power = units[NOISE, unit] * units[NOISE, unit]
                own = power * lengths[step]
                blur = units[OBSERVATION_NOISE, unit] * units[OBSERVATION_NOISE, unit]
                draws = noise[drawn % 4]
                if math.isnan(seen) or goal > step or blur > ZERO:  # a clamped unit needs none
                    refill(noise, drawn, clock, stream, 0)
                    drawn += 1
                if math.isnan(seen):
                    scale = math.sqrt(own)
                    for particle in across(particles):
                        out[particle] = centres[particle] + scale * draws[particle]
                elif goal > step:
                    rest = power * waits[step] + blur
                    approach(out, centres, draws, log_weights, misses[unit], own, rest)
                else:
                    arrive(out, centres, draws, log_weights, seen, own, blur)
                    observed = True
            if observed:
                evidence, size = normalise(probabilities, log_weights)
                for _ in across(1):
                    scores[copy, EVIDENCE, step], scores[copy, SAMPLE_SIZE, step] = evidence, size

        barrier()
        if summarise:
            for unit in across(count):
                moments[FILTERED, step, unit] = average(cloud[unit], probabilities)[0]
        depleted = size * even < HALF
        for _ in across(1):
            luck = uniforms(address(clock, stream, particles), age)  # a row that no particle has
            if lag and (age % lag == 0 or step == stop - 1):
                last = choose(probabilities, luck[0])
                trace(pairs[copy], history[block], parents[block], last, first, age)
            if depleted:
                resample(own_parents, probabilities, luck[1])
        barrier()
        if depleted:
            level = math.log(even)
            for particle in across(particles):
                probabilities[particle], log_weights[particle] = even, level
        else:
            for particle in across(particles):
                own_parents[particle] = particle
