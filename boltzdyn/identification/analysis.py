"""What an engineer reads off a linear model: its responses, gains and dominant poles."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from scipy import linalg

from boltzdyn.core.linearisation import Linearisation
from boltzdyn.data.schema import Schema
from boltzdyn_kernels.portable import Array

SHORTEST, LONGEST = 20, 2000  # steps of a response
STEP_ERROR, IMPULSE_ERROR, SLOPE_ERROR = 0.03, 0.1, 0.3  # that the dominant poles may leave
MOST_POLES, NEARLY_ONE = 24, 0.99
NEAR = 0.02  # poles that may be one pole, as different members found it
INSTANT = 0.05  # a pole so near zero has died away within a step
FIRST_RESPONSE, SETTLED = 0.05, 0.05  # of the impulse response's peak, and of the final value
NEGLIGIBLE = 0.01  # of a state's deviation, after a step by an action's
LARGEST = 1e100  # at which an unstable response is held


@dataclass(frozen=True)
class Mode:
    """A real pole, or the upper of a complex pair. Times are in the model's unit of time.

    Attributes:
        time_constant: in which it decays by e; negative if it grows.
        period, damping: of an oscillation, or NaN.
    """

    real: float
    imaginary: float
    time_constant: float
    period: float
    damping: float

    @classmethod
    def of(cls, pole: complex, dt: float) -> Self:
        rate = np.log(complex(pole)) / dt
        lasts = -1 / rate.real if rate.real else np.inf
        wave = (2 * np.pi / abs(rate.imag), -rate.real / abs(rate)) if rate.imag else (np.nan,) * 2
        return cls(float(pole.real), float(pole.imag), float(lasts), *map(float, wave))


@dataclass(frozen=True)
class Path:
    """From one action to one state. A response that is slight or never settles has NaN.

    Attributes:
        gain: the change of the steady state for a unit step, whether or not that is stable.
        delay: from the step until the state first answers.
        rise: until it has made 63 % of its change.
        settling: until it stays within 5 % of that change.
        overshoot: as a share of that change.
        ramp: for an integrator, which has no gain: the state's lasting rate of change.
    """

    gain: float
    delay: float = np.nan
    rise: float = np.nan
    settling: float = np.nan
    overshoot: float = np.nan
    ramp: float = np.nan


def impulse_response(system: Linearisation, steps: int) -> Array:
    """(steps, outputs, inputs)."""
    found, state = [system.D], system.B
    for _ in range(steps - 1):
        found.append(system.C @ state)
        state = (system.A @ state).clip(-LARGEST, LARGEST)
    return np.array(found)


def frequency_response(system: Linearisation, angles: Array) -> tuple[Array, Array]:
    """At so many radians a step: magnitudes, and phases in degrees. Both are (angles, …, …)."""
    prompt, dead = _without_dead_time(system)
    triangle, basis = linalg.schur(prompt.A, "complex")
    left, right, same = prompt.C @ basis, basis.conj().T @ prompt.B, np.eye(len(triangle))
    solved = (linalg.solve_triangular(z * same - triangle, right) for z in np.exp(1j * angles))
    values = np.array([left @ own + prompt.D for own in solved])
    # A dead time turns the phase too fast to unwrap, so it is added afterwards.
    phases = np.unwrap(np.angle(values), axis=0) - angles[:, None, None] * dead
    return np.abs(values), np.degrees(phases)


def dominant_modes(system: Linearisation, schema: Schema) -> list[Mode]:
    """Those of the smallest balanced truncation that keeps each state's response, slowest first.

    A window or a committee has many more poles, which cancel or nearly repeat each other.
    """
    whole = _without_dead_time(_standardised(system, schema))[0]
    # Discounting gives an integrator, or an unstable plant, finite Gramians.
    radius = np.abs(linalg.eigvals(whole.A)).max(initial=0)
    discount = max(radius, 1) * (1 + 1 / LONGEST)
    whole = replace(whole, A=whole.A / discount, D=0 * whole.D)
    reach, sight = _gramian_root(whole.A, whole.B), _gramian_root(whole.A.T, whole.C.T)
    left, sizes, right = linalg.svd(sight.T @ reach)
    expected, poles = impulse_response(whole, LONGEST), np.zeros(0)
    suffices = partial(_keeps_responses, expected=expected, integrates=radius > NEARLY_ONE)
    for order in range(1, min(int(np.sum(sizes > 1e-9 * sizes.max(initial=0))), MOST_POLES) + 1):
        weights = sizes[:order] ** -0.5
        into, out = (sight @ left[:, :order] * weights).T, reach @ right[:order].T * weights
        small = replace(whole, A=into @ whole.A @ out, B=into @ whole.B, C=whole.C @ out)
        poles = linalg.eigvals(small.A)
        if suffices(impulse_response(small, LONGEST)):
            break
    while (fewer := _merged(poles)) is not None and suffices(_refitted(expected, fewer)):
        poles = fewer
    poles = discount * poles
    # What is faster than a step only bends the first samples, unless nothing is slower.
    least = min(1 / np.e, np.abs(poles).max(initial=0) ** 3)
    shown = (pole for pole in poles if pole.imag >= 0 and abs(pole) > max(least, INSTANT))
    return [Mode.of(pole, system.dt) for pole in sorted(shown, key=abs, reverse=True)]


def dead_steps(system: Linearisation) -> Array:
    """For each action, the steps beyond the first in which it has no effect at all."""
    return _without_dead_time(system)[1]


def horizon(system: Linearisation, modes: list[Mode]) -> int:
    """The steps that show a whole step response."""
    slowest = modes[0].time_constant / system.dt if modes else 1
    dead = dead_steps(system).max(initial=0)
    return int(np.clip(dead + (5 * slowest if slowest > 0 else -2 * slowest), SHORTEST, LONGEST))


def negligible(schema: Schema) -> Array:
    """(states, actions): a response to a unit step that is slight beside the training data's."""
    states = np.sqrt(schema.states.scaler.variance)
    actions = np.sqrt(schema.actions.scaler.variance) if schema.actions else np.zeros(0)
    return np.asarray(NEGLIGIBLE * states[:, None] / np.where(actions > 0, actions, np.inf))


def paths(system: Linearisation, schema: Schema) -> list[list[Path]]:
    """For each state, one from each action."""
    least = negligible(schema)
    impulses = impulse_response(system, 5 * LONGEST)
    gains = np.full(system.D.shape, np.nan)
    with suppress(np.linalg.LinAlgError):  # an exact integrator has none
        gains = system.C @ np.linalg.solve(np.eye(len(system.A)) - system.A, system.B) + system.D
    return [
        [_path(impulses[:, row, i], gain, least[row, i], system.dt) for i, gain in enumerate(own)]
        for row, own in enumerate(gains)
    ]


def _path(impulse: Array, gain: float, least: float, dt: float) -> Path:
    if np.abs(impulse.cumsum()).max() <= least:
        return Path(float(gain))
    delay = (
        _first_response(np.abs(impulse[:LONGEST]), np.abs(impulse[-1]) < np.abs(impulse).max() / 2)
        * dt
    )
    shares = impulse.cumsum() / (gain or np.nan)
    if not abs(shares[-1] - 1) < SETTLED:
        early, late = impulse[[LONGEST // 4, LONGEST // 2]]
        if abs(late - early) < SETTLED * abs(early):
            return Path(np.nan, delay, ramp=float(early) / dt)
        return Path(float(gain), delay)
    rise = int(np.argmax(shares >= 1 - 1 / np.e))
    settling = int(np.flatnonzero(np.abs(shares - 1) > SETTLED).max(initial=-1)) + 1
    return Path(float(gain), delay, rise * dt, settling * dt, max(float(shares.max()) - 1, 0))


def _first_response(sizes: Array, is_bounded: bool) -> int:
    """The peak of a response that grows for ever is taken from its first steps."""
    first = int(np.argmax(sizes > 0))
    peak = sizes.max() if is_bounded else sizes[: first + SHORTEST].max()
    return int(np.argmax(sizes >= FIRST_RESPONSE * peak))


def _without_dead_time(system: Linearisation) -> tuple[Linearisation, Array]:
    """With each action moved on by the steps in which it does nothing, and those steps."""
    drive, dead = system.B.copy(), np.zeros(system.B.shape[1], int)
    for column in np.flatnonzero(~system.D.any(axis=0)):
        while dead[column] < len(drive) and not (system.C @ drive[:, column]).any():
            drive[:, column], dead[column] = system.A @ drive[:, column], dead[column] + 1
    return replace(system, B=drive), dead * drive.any(axis=0)


def _standardised(system: Linearisation, schema: Schema) -> Linearisation:
    """So that no column counts for more because of its unit. Without actions, all is disturbed."""
    outputs = np.sqrt(schema.states.scaler.variance) + ~schema.states.scaler.varies
    transition, (scales, _) = linalg.matrix_balance(system.A, permute=False, separate=True)
    drive, direct = np.eye(len(scales)), np.zeros((len(outputs), len(scales)))
    if schema.actions and system.B.any():
        inputs = np.sqrt(schema.actions.scaler.variance)
        drive, direct = system.B * inputs / scales[:, None], system.D * inputs / outputs[:, None]
    return replace(system, A=transition, B=drive, C=system.C * scales / outputs[:, None], D=direct)


def _gramian_root(transition: Array, drive: Array) -> Array:
    """By doubling, which stays exact where a direct solution is ill conditioned."""
    root = drive
    for _ in range(LONGEST.bit_length() + 3):
        root = np.linalg.qr(np.hstack([root, transition @ root]).T).R.T
        transition = transition @ transition
    return root


def _agree(found: Array, expected: Array, tolerance: float) -> bool:
    """For each output, however small its response is beside the others', within reason."""
    errors, sizes = (np.sqrt(np.sum(a**2, axis=(0, 2))) for a in (found - expected, expected))
    return bool(np.all(errors <= tolerance * np.maximum(sizes, 0.01 * sizes.max())))


def _keeps_responses(found: Array, expected: Array, integrates: bool) -> bool:
    """Of impulse responses. An integrator's would hide every lag beside it, but for its slope."""
    return (
        _agree(found, expected, IMPULSE_ERROR)
        and _agree(found.cumsum(axis=0), expected.cumsum(axis=0), STEP_ERROR)
        and (
            not integrates or _agree(np.diff(found, axis=0), np.diff(expected, axis=0), SLOPE_ERROR)
        )
    )


def _merged(poles: Array) -> Array | None:
    """With the two nearest as one, and likewise their mirror images; None if none are near."""
    gaps = np.abs(poles[:, None] - poles) + np.diag(np.full(len(poles), np.inf))
    if gaps.min(initial=np.inf) > NEAR or np.abs(poles).max() > 1:
        return None
    pair = poles[[*np.unravel_index(gaps.argmin(), gaps.shape)]]
    merged = np.where(np.isin(poles, pair.conj()), pair.mean().conj(), poles)
    return np.unique(np.where(np.isin(poles, pair), pair.mean(), merged))


def _refitted(impulses: Array, poles: Array) -> Array:
    """The nearest impulse responses with these poles."""
    waves = np.vander(poles, len(impulses) - 1, increasing=True).T
    found = waves @ np.linalg.lstsq(waves, impulses[1:].reshape(len(waves), -1))[0]
    return np.concatenate([impulses[:1], found.real.reshape(impulses[1:].shape)])
