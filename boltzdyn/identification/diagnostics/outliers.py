"""False readings: a logger's codes for a missing value, spikes and short bursts."""

import math
import re
from dataclasses import replace

import numpy as np
from scipy import ndimage

from boltzdyn.identification.diagnostics.regression import (
    ORDER,
    Signal,
    filled,
    lasting,
    shifted,
    stretches,
)
from boltzdyn_kernels.portable import Array

LONGEST_BURST = 25
MOST_SHARE = 0.35  # of the rows, beyond which only a well-known code is taken for false
MOST_SPIKES = 5000  # that are followed up, the largest first
EVIDENCE = 12.0  # a log-likelihood ratio
CODE = re.compile(r"-?(99+(\.9+)?0*|8888+|10{4,})|-[1-9]000*|-127")
LIMITS = {
    sign * 2.0**bits - less for bits in (15, 16, 31, 32) for sign in (1, -1) for less in (0, 1)
}


def remoteness(values: Array, gap: float) -> Array:
    """How far each value lies outside the bulk, in widths of the bulk.

    The bulk takes in values until the next one is `gap` times its width away.
    """
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) < 3:
        return np.zeros(len(values))
    half = len(distinct) // 2
    low = int((distinct[half:] - distinct[:-half]).argmin())
    ends, grown = (0, 0), (low, low + half)
    while ends != grown:
        ends = grown
        least, most = distinct[[*ends]]
        reach = gap * (most - least)
        above = int(np.searchsorted(distinct, most + reach, "right"))
        grown = int(np.searchsorted(distinct, least - reach)), above - 1
    beyond: Array = np.maximum(least - values, values - most).clip(0) / (most - least)
    return np.nan_to_num(beyond)


def is_code(value: float) -> bool:
    """Whether loggers are known to write this for a missing value."""
    return abs(value) > 1e15 or value in LIMITS or bool(CODE.fullmatch(f"{value:.7g}"))


def codes(values: Array) -> Array:
    """Where a well-known code stands far from all other values, and is not approached gradually."""
    distance = remoteness(values, 2)
    extremes = [value for value in np.unique(values[distance > 0]) if is_code(value)]
    found = np.isin(values, extremes)
    if found.any() and len(rest := values[~found & ~np.isnan(values)]):
        low, high = np.quantile(rest, [0.05, 0.95])
        return np.asarray(found & (np.maximum(low - values, values - high) > 2 * (high - low)))
    return found


def false_states(signal: Signal) -> Array:
    """Where a state leaves its course abruptly and comes back as abruptly, for no known cause."""
    found = new = _remote_stretches(signal) | _plateaus(signal)
    for _ in range(3):  # spikes hide those next to them
        if new.any():
            signal = replace(signal, values=np.where(found, np.nan, signal.values))
        is_switch = len(np.unique(signal.values[signal.known])) < 5
        if is_switch or not (new := _excursions(signal)).any():
            break
        found = found | new
    return found


def false_actions(index: int, actions: Array, states: Array, firsts: Array) -> Array:
    """Where an action lies far from its other values, and the states do not answer it."""
    values, found = actions[:, index], np.zeros(len(actions), bool)
    distance, is_code_row = remoteness(values, 0.5), codes(values)
    is_remote = (distance > 0) & ~is_code_row
    for start, stop in zip(*stretches(is_remote), strict=True):
        is_remote[start:stop] = stop - start <= LONGEST_BURST or not values[start:stop].any()
    bulk = values[(distance == 0) & ~is_code_row & ~np.isnan(values)]
    if not (len(bulk) and (is_remote | is_code_row).any()):
        return found
    inputs = np.array([filled(np.where(codes(x), np.nan, x), firsts) for x in actions.T]).T
    inputs[:, index] = filled(values.clip(bulk.min(), bulk.max()), firsts)
    dead_times = [Signal(state, inputs, firsts).dead_times for state in states.T]

    def misfit(group: Array, instead: float | Array) -> float:
        inputs[:, index] = filled(np.where(group, instead, np.where(found, np.nan, values)), firsts)
        signals = [Signal(state, inputs, firsts) for state in states.T]
        for signal, own in zip(signals, dead_times, strict=True):
            signal.dead_times = own
        return sum(map(_misfit, signals))

    # Real pulses and false values may share a column, so each size and side is judged by itself,
    # and the more absurd it is, the less evidence is needed against it.
    sides, is_huge = (values > bulk.max(), values < bulk.min()), distance > 50
    groups = [(is_code_row, -3 * EVIDENCE), (is_remote & is_huge, 0)]
    groups += [(is_remote & ~is_huge & side, EVIDENCE) for side in sides]
    for group, needed in groups:
        if group.any():
            without = misfit(group, np.nan)
            # A plant that saturates answers a pulse as if it were smaller.
            limited = misfit(group, values.clip(bulk.min(), bulk.max()))
            is_answered = group is not is_code_row and limited < without - EVIDENCE / 2
            found |= group & (misfit(group, values) - without > needed and not is_answered)
    return found


def _misfit(signal: Signal) -> float:
    """The negative log-likelihood of an ARX model, but for a constant."""
    rows = np.flatnonzero(~lasting(~signal.known, ORDER))
    if len(rows) < 2 * signal.regressors.shape[1] or not signal.steps[rows].any():
        return 0.0
    chosen, steps = signal.regressors[rows], signal.steps[rows]
    norms = np.linalg.norm(chosen, axis=0).clip(1e-300)
    chosen = chosen / norms
    weights = np.linalg.lstsq(chosen.T @ chosen, chosen.T @ steps, rcond=1e-13)[0]
    return len(rows) / 2 * math.log(np.mean((steps - chosen @ weights) ** 2) + 1e-8 * steps.var())


def _remote_stretches(signal: Signal) -> Array:
    """Far outside all other values: briefly, or at one value for any time."""
    rows = np.flatnonzero(signal.known)
    values, found = signal.values[rows], np.zeros(len(signal.values), bool)
    is_remote = remoteness(values, 2) > 0
    if not 0 < is_remote.mean() < MOST_SHARE:
        return found
    owners = np.searchsorted(signal.firsts, rows, "right")
    is_first, centre = np.diff(owners, prepend=0, append=0) != 0, np.median(values[~is_remote])
    is_step_test = 0 < signal.input_changes.any(axis=1).sum() < 3
    for start, stop in zip(*stretches(is_remote), strict=True):
        own = values[start:stop]
        edges = rows[[edge for edge in (start, stop) if not is_first[edge]]]
        is_abrupt = (abs(signal.steps[edges]) > np.median(abs(own - centre)) / 4).all()
        is_brief = len(own) <= LONGEST_BURST or own.min() == own.max()
        # A plant that starts from rest stays there for its dead time, or until a step test begins.
        is_waiting = len(own) > ORDER and (np.ptp(own) > 0 or is_step_test)
        is_from_rest = is_first[start] and (is_waiting or own.tolist() == [0])
        if is_abrupt and is_brief and not (is_from_rest or signal.is_driven[edges].any()):
            found[rows[start:stop]] = True
    return found


def _plateaus(signal: Signal) -> Array:
    """At the lowest or highest value, well apart from the rest: 0, a code, or a rail."""
    values, found = signal.values, np.zeros(len(signal.values), bool)
    distinct = np.unique(values[signal.known])
    if len(distinct) < 20:
        return found
    for value, nearest in (distinct[:2], distinct[:-3:-1]):
        is_at = values == value
        starts, stops = stretches(is_at)
        others = signal.known & ~is_at
        is_stuck = (stops - starts).max() > 4 and np.mean(signal.steps[others] == 0) < 0.2
        is_apart = abs(nearest - value) > 0.15 * (distinct[-2] - distinct[1])
        is_rare = is_at.sum() < MOST_SHARE * signal.known.sum()
        if is_apart and (
            (is_code(value) and is_at.sum() > 1) or (is_rare and (value == 0 or is_stuck))
        ):
            entries = starts[~np.isin(starts, signal.firsts)]  # or it starts from rest
            edges = np.r_[entries, stops[stops < len(values)]]
            if len(entries) and signal.is_driven[edges].mean() <= 0.5:
                found |= is_at
    return found


def _is_prompted(signal: Signal, start: int, end: int, is_familiar: bool) -> bool:
    """Whether the inputs account for both edges of an excursion.

    Among familiar values one edge will do, as will a rare change of an input at both.
    """
    if not is_familiar:
        return bool(signal.is_driven[[start, end]].all())
    for index, lag in signal.dead_times.items():
        changes = signal.input_changes[:, index]
        for back in {0, 1, lag}:
            is_at_both = back <= start and changes[start - back] and changes[end - back]
            if is_at_both and signal.busy_shares[index] < 0.4:
                return True
    return bool(signal.is_driven[[start, end]].any())


def _excursions(signal: Signal) -> Array:
    values, steps, known = signal.held, signal.steps, signal.known
    # A blip that is small beside the signal's own movement does a model no harm.
    smooth = ndimage.median_filter(values, 7, mode="nearest")
    movement = abs(smooth - shifted(smooth, 2 * LONGEST_BURST))[known]
    low, high = np.quantile(smooth, [0.05, 0.95])
    is_familiar = abs(values - (low + high) / 2) <= 0.8 * (high - low)
    harmless = max(np.quantile(movement, 0.75) / 4, np.quantile(movement, 0.99) / 12)
    suspect = abs(values - smooth) > max(6 * np.quantile(abs(steps[known]), 0.75), harmless)
    is_twice_driven = signal.is_driven & np.roll(signal.is_driven, -1)
    suspect &= ~lasting(np.where(is_familiar, signal.is_driven, is_twice_driven), 2)
    weights, residuals, rows = signal.arx(suspect, harmless)
    sizes = abs(residuals)
    noise = max(float(np.quantile(sizes[rows], 0.9)), _resolution(signal))
    least = max(3.5 * noise, harmless)
    is_start = (sizes > least) & (abs(steps) > 0.3 * sizes)
    large_step = float(np.quantile(abs(steps[rows]), 0.98))
    # At a trajectory's start and after a gap, the model lacks its past and its errors mean little.
    is_start &= ~lasting(~known, ORDER) | (abs(steps) > 3 * large_step)
    is_start[signal.firsts + 1 - (signal.firsts + 1 == len(values))] = False
    starts = np.flatnonzero(is_start)
    starts = np.sort(starts[np.argsort(-sizes[starts], kind="stable")[: ORDER * MOST_SPIKES]])

    # `errors` are the residuals that remain when each excursion is replaced by its forecast.
    errors, past = residuals.copy(), weights[:ORDER] + np.eye(ORDER)[0]
    found, heights, stop = np.zeros(len(values), bool), np.zeros(len(values)), -1
    for start in starts.tolist():
        if start <= stop or abs(height := errors[start]) <= least:
            continue
        departures = _departures(signal, errors, past, start, noise)
        end = start + len(departures)
        if departures and not _is_prompted(signal, start, end, is_familiar[start]):
            found[start:end], heights[start:end], stop = True, abs(height), end
            carried = np.convolve(departures, past)
            after = errors[end : end + ORDER]
            after += carried[end - start - 1 :][: len(after)]
    at_ends = _false_ends(signal, ~is_familiar, max(least, 4 * large_step))
    if not found.any() or found.sum() > MOST_SHARE * known.sum():
        return at_ends
    rest = np.sort(sizes[known & ~lasting(found, ORDER)])
    found &= heights >= _beyond_the_tail(np.sort(heights[stretches(found)[0]]), rest, noise)
    return np.asarray((found | at_ends | _repeats(signal, found, 2 * noise)) & known)


def _false_ends(signal: Signal, is_strange: Array, least: float) -> Array:
    """A trajectory's first and last rows have one neighbour, and so only one jump to show."""
    found, sizes = np.zeros(len(is_strange), bool), abs(signal.steps) * ~signal.is_driven
    lasts = np.r_[signal.firsts[1:] - ORDER, len(found)] - 1
    firsts, lasts = (rows[lasts - signal.firsts > ORDER] for rows in (signal.firsts, lasts))
    # A plant that starts from rest, or far from it, closes in over several steps.
    is_sudden = sizes[firsts + 1] > np.maximum(least, 20 * abs(signal.steps[firsts + 2]))
    found[firsts] = is_sudden & (signal.values[firsts] != 0)
    found[lasts] = sizes[lasts] > least
    # What ends many trajectories, such as a crash, is real.
    return np.asarray(found & is_strange & (found.sum() <= 2 + len(firsts) / 10))


def _resolution(signal: Signal) -> float:
    """The least step, or the usual one of a sensor that is read less often than it is logged."""
    moves = signal.steps != 0
    lone = abs(signal.steps[1:-1][moves[1:-1] & ~moves[:-2] & ~moves[2:]])
    if len(lone) > max(8, moves.sum() / 2):
        return float(np.quantile(lone, 0.9))
    return float(np.diff(np.unique(signal.held)).min())


def _departures(
    signal: Signal, errors: Array, past: Array, start: int, noise: float
) -> list[float]:
    """How far each row lies from a forecast made before `start`, if they suddenly meet again."""
    departures, last = [float(errors[start])], abs(errors[start])
    piece = np.searchsorted(signal.firsts, start, "right")
    end = signal.firsts[piece] - ORDER if piece < len(signal.firsts) else len(errors)
    for row in range(start + 1, min(start + LONGEST_BURST + 1, end)):
        recent = departures[: -ORDER - 1 : -1]
        if not signal.known[row]:
            departures.append(departures[-1])
            continue
        departure = errors[row] + float(past[: len(recent)] @ recent)
        is_back = abs(departure) < min(last, abs(departures[0])) * 0.25 + noise
        is_sudden = -signal.steps[row] * np.sign(departures[-1]) > 0.4 * last
        # After a real disturbance the plant goes on from where it was put.
        if is_back and is_sudden and abs(departure) < abs(errors[row]) + noise:
            return departures
        if abs(departure) < max(2 * noise, abs(departures[0]) / 4):
            break
        departures.append(departure)
        last = abs(departure)
    return []


def _beyond_the_tail(heights: Array, rest: Array, noise: float) -> float:
    """The least of the rising heights that is more than the tail of the noise could give.

    That is as far beyond all lower residuals as these are beyond the bulk, or more than
    Student's t with three degrees of freedom reaches in so many rows.
    """
    if len(heights) > max(4, int((rest > 2 * noise).sum())):  # a tail thins out instead
        return 0.0
    lower = np.maximum(np.r_[0, heights[:-1]], rest[-2:][0] if len(rest) else 0)
    limits = np.minimum(1.3 * lower**2 / noise, noise * (20 * len(rest)) ** (1 / 3))
    return float(heights[heights > limits].min(initial=math.inf))


def _repeats(signal: Signal, found: Array, least: float) -> Array:
    """The other brief jumps to a value that several spikes share, which is therefore a code."""
    values, counts = np.unique(signal.values[stretches(found)[0]], return_counts=True)
    repeats = np.zeros_like(found)
    starts, stops = stretches(np.isin(signal.values, values[counts > max(1, counts.sum() / 5)]))
    for start, stop in zip(starts, stops, strict=True):
        entry, way_out = signal.steps[[start, min(stop, len(found) - 1)]]
        is_jump = entry * way_out < 0 and min(abs(entry), abs(way_out)) > least
        repeats[start:stop] = is_jump and stop - start <= LONGEST_BURST
    return repeats
