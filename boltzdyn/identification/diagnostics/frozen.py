"""A sensor that repeats its last reading while the plant moves on."""

import numpy as np

from boltzdyn.identification.diagnostics.regression import Signal, stretches
from boltzdyn_kernels.portable import Array

SHORTEST = 8  # rows
AROUND = 14  # rows beside a stretch that show how the sensor behaves when it works


def frozen(signal: Signal) -> Array:
    """The repeated readings. Those of a coarse, saturated or settled sensor are true, and stay."""
    values, found = signal.values, np.zeros(len(signal.values), bool)
    is_repeat = np.r_[False, values[1:] == values[:-1]]
    starts, stops = stretches(is_repeat)
    if not len(starts) or len(distinct := np.unique(values[signal.known])) < 8:
        return found
    lengths, readings = stops - starts + 1, int((signal.known & ~is_repeat).sum())
    usual = np.quantile(np.r_[lengths, np.ones(readings - len(lengths))], 0.9)
    is_long = lengths >= max(SHORTEST, 4 * usual)
    longest_short = lengths[~is_long].max(initial=1)
    is_fine = (lengths[~is_long] - 1).sum() < 0.2 * readings
    span = np.ptp(distinct)
    resolution = max(np.diff(distinct).min(), 1e-7 * span)
    for start, stop in zip(starts[is_long], stops[is_long], strict=True):
        value, length = values[start], stop - start + 1
        margin = min(value - distinct[0], distinct[-1] - value)
        if margin < 1.5 * resolution or _is_at_rest(signal, start, stop, span):
            continue
        is_rare = is_fine and length > 3 * longest_short and value != 0
        is_alone = (
            is_rare and is_long.sum() <= 3
        )  # backlash and friction would show again and again
        is_lasting = length > (2 * SHORTEST if is_alone else 4 * max(SHORTEST, longest_short))
        found[start:stop] = _catches_up(signal, start, stop, resolution) or (
            margin > 0.01 * span
            and (
                (is_rare and _loses_its_noise(signal, start, stop, resolution))
                or (is_lasting and _ignores_inputs(signal, start, stop))
            )
        )
    return found


def _is_at_rest(signal: Signal, start: int, stop: int, span: float) -> bool:
    """Whether the inputs are still, and the state hardly moves before it, or before they do."""
    sides = signal.held[[max(start - 4, 0), min(stop + 1, len(signal.held) - 1)]]
    is_near, least = (
        abs(sides - signal.values[start]) < 0.005 * span,
        signal.inputs.std(axis=0) / 10,
    )
    is_still = (np.ptp(signal.inputs[start : stop - 2], axis=0) <= least).all()
    is_woken = (np.ptp(signal.inputs[stop - 3 : stop + 1], axis=0) > least).any()
    return bool(is_still and is_near[0] and (is_near[1] or is_woken))


def _catches_up(signal: Signal, start: int, stop: int, resolution: float) -> bool:
    """Whether it ends in one jump, where a plant that starts to move takes several steps."""
    if stop + 3 >= len(signal.values) or not signal.known[stop : stop + 3].all():
        return False
    before, after = signal.steps[max(start - AROUND, 0) : start], signal.steps[stop + 1 :][:AROUND]
    moves = abs(np.r_[before, after])
    usual = max(np.quantile(moves, 0.9), abs(after[after != 0][:2]).max(initial=0), resolution)
    was_moving = np.count_nonzero(abs(before) > resolution / 2) > 1
    return bool(was_moving and abs(signal.steps[stop]) > 4 * usual and not signal.is_driven[stop])


def _loses_its_noise(signal: Signal, start: int, stop: int, resolution: float) -> bool:
    """Whether the readings beside it are too noisy for one to be repeated so often."""
    sides = signal.values[max(start - AROUND, 0) : start], signal.values[stop : stop + AROUND]
    is_noisy = []
    for side in (side for side in sides if len(side) == AROUND and not np.isnan(side).any()):
        rough = np.diff(side, 3)  # of white noise, this changes sign in three rows of four
        is_rough = np.mean(rough[1:] * rough[:-1] < 0) >= 0.4
        is_noisy.append(is_rough and np.median(abs(rough)) > 3 * resolution)
        is_noisy.append(np.mean(np.diff(side) == 0) < 0.4)
    if not (is_noisy and all(is_noisy)):
        return False
    residuals = signal.arx(np.r_[False, signal.values[1:] == signal.values[:-1]])[1]
    return bool(np.median(abs(residuals[max(start - AROUND, 0) : start])) > resolution / 2)


def _ignores_inputs(signal: Signal, start: int, stop: int) -> bool:
    """Whether the inputs move as they do elsewhere, where the state follows them far."""
    spreads = signal.inputs.std(axis=0)
    if not spreads.any() or not signal.steps[max(start - AROUND, 0) : start].any():
        return False
    within = signal.inputs[start:stop, spreads > 0]
    length, known = stop - start, signal.held[signal.known]
    movement = np.median(abs(known[length // 4 :] - known[: -(length // 4)]))
    is_moving = movement > 4 * np.diff(np.unique(known)).min() or 2 * length > len(known)
    is_busy = np.count_nonzero(np.diff(within, axis=0).any(axis=1)) > 3
    return bool(is_moving and is_busy and (within.std(axis=0) > 0.7 * spreads[spreads > 0]).all())
