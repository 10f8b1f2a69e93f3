"""Inputs from which a plant's response cannot be told: too alike, still, patchy or fed back."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import optimize

from boltzdyn.identification.diagnostics.findings import Finding
from boltzdyn.identification.diagnostics.regression import MOST_ROWS, ORDER, lasting
from boltzdyn_kernels.portable import Array

ALIKE = 0.01  # the share of an input's variance that is its own, below which it follows others
UNKNOWN = 0.1  # of an input's variance, which holding it across its gaps may lose
PAST = 12  # rows from which an input is predicted


def unexcited(actions: Array, names: Sequence[str]) -> Iterator[Finding]:
    for name, column in zip(names, actions.T, strict=True):
        known = column[~np.isnan(column)]
        if not len(known):
            continue
        if known.min() == known.max():
            reason = f"is always {known[0]:g}, so its effect cannot be learned"
        elif np.ptp(known[:-3]) == 0:
            reason = "changes only in the last rows, which is too late to learn its effect"
        elif len(known) > 50 and np.sum(known != np.median(known)) == 1:
            reason = "moves in one row only, which is too constant to learn its effect from"
        elif _is_one_sine(column):
            reason = "is a single sine wave, which shows the response at one frequency only"
        else:
            continue
        yield Finding("excitation", name, None, (), f"The action {name!r} {reason}.")


def missing(pieces: Sequence[Array], names: Sequence[str]) -> Iterator[Finding]:
    """A trajectory's last action does not count, as it has no effect yet."""
    actions = np.concatenate([piece[:-1] for piece in pieces])
    steps = np.concatenate([np.diff(piece, axis=0) for piece in pieces])
    for name, column, changes in zip(names, actions.T, steps.T, strict=True):
        share, changes = np.isnan(column).sum() / max(len(column), 1), changes[~np.isnan(changes)]
        if len(changes) > 1 and 0 < UNKNOWN * np.nanvar(column) < share * np.mean(changes**2):
            message = (
                f"The action {name!r} is missing in {100 * share:.0f} % of the rows, and changes "
                "too fast for its last value to stand in. Expect a poor model."
            )
            yield Finding("missing", name, None, (), message)


def collinear(actions: Array, names: Sequence[str]) -> Iterator[Finding]:
    actions = actions[~np.isnan(actions).any(axis=1)]
    if len(actions) < 5 * len(names):
        return
    own: list[int] = []
    spreads = np.where(np.ptp(actions, axis=0) > 0, actions.std(axis=0), np.inf)
    scaled = (actions - actions.mean(axis=0)) / spreads
    correlation = scaled.T @ scaled / len(scaled)
    for index in np.flatnonzero(np.isfinite(spreads)).tolist():
        weights = np.linalg.solve(correlation[np.ix_(own, own)], correlation[own, index])
        if 1 - weights @ correlation[own, index] > ALIKE:
            own.append(index)
            continue
        others = [names[i] for i, w in zip(own, weights, strict=True) if abs(w) > 0.1 / len(own)]
        message = (
            f"The action {names[index]!r} moves together with {' and '.join(map(repr, others))}, "
            "so their effects cannot be told apart. Record a run in which they move separately."
        )
        yield Finding("collinear", names[index], None, (), message)


def feedback(
    actions: Array, states: Array, action_names: Sequence[str], state_names: Sequence[str]
) -> Iterator[Finding]:
    for name, action in zip(action_names, actions.T, strict=True):
        for other, state in zip(state_names, states.T, strict=True):
            if _follows(action, state):
                message = (
                    f"The action {name!r} follows {other!r}, as under feedback. The plant by "
                    "itself may be unstable, or unlike what the closed loop shows."
                )
                yield Finding("feedback", name, None, (), message)
                break


def _follows(action: Array, state: Array) -> bool:
    rows = np.flatnonzero(~lasting(np.isnan(action + state), PAST))[:MOST_ROWS]
    if len(rows) < 8 * PAST or not (np.ptp(action[rows]) and np.ptp(state[rows])):
        return False
    lags = rows[:, None] - np.arange(PAST + 1)
    u, y = ((x[lags] - x[rows].mean()) / x[rows].std() for x in (action, state))
    if len(np.unique(u[:, 0])) == 2:
        return _is_switched_by(u[:, 0], u[:, 1], y[:, 0], y[:, 0] - y[:, 1])
    if np.mean(u[:, 0] != u[:, 1]) < 0.5 or (own := _fit(u[:, 0], u[:, 1:])[1]).var() < 1e-8:
        return False
    # The state of the same row may be the action's effect, so only earlier ones count (Granger).
    both = _fit(u[:, 0], u[:, 1:], y[:, 1:])[1]
    is_significant = len(rows) * np.log(own.var() / max(both.var(), 1e-30)) > 5 * PAST
    if is_significant and both.var() < min(0.9 * own.var(), own.var() - 0.04):
        return not _is_periodic(u[:, 0])
    # A PID controller's second difference is exact, but for the rows in which its target moves.
    change, kept = np.diff(u[:, :3], 2)[:, 0], np.ones(len(rows), bool)
    steps = y[:, :3] - y[:, 1:4]
    regressors = np.column_stack([steps, np.ones(len(rows))])
    for _ in range(4):
        weights = _fit(change[kept], steps[kept])[0]
        errors = abs(change - regressors @ weights)
        kept = errors <= np.quantile(errors, 0.7)
    is_exact = np.median(errors) < 0.05 * min(np.median(abs(own)), np.median(abs(change)))
    # So is a plant's immediate answer, but that has no such rows, and seldom opposes its cause.
    has_kicks = errors.max() > max(50 * np.quantile(errors, 0.9), abs(change).mean())
    return bool(is_exact and (has_kicks or weights[0] < 0) and np.ptp(change[kept]) > 1e-6)


def _is_switched_by(now: Array, before: Array, state: Array, steps: Array) -> bool:
    """Whether an on/off action switches just when the state passes a threshold: a thermostat."""
    for level in np.unique(now):
        stays, leaves = (
            state[(before == level) & (now == level)],
            state[(before == level) & (now != level)],
        )
        if min(len(stays), len(leaves)) < 6:
            return False
        if leaves.min() < stays.max() and leaves.max() > stays.min():
            return False
    is_effect = np.median(abs(steps[now != before])) > 2 * np.quantile(
        abs(steps[now == before]), 0.9
    )
    is_on_a_clock = np.ptp(np.diff(np.flatnonzero(now > before))) <= 1
    return not (is_effect or is_on_a_clock) and len(np.unique(state)) > 20


def _is_periodic(values: Array) -> bool:
    """A state keeps time with a periodic action, and so foretells it without being its cause."""
    count, values = len(values), values - values.mean()
    products = np.fft.irfft(abs(np.fft.rfft(values, 2 * count)) ** 2)[: count // 2]
    correlation = products / (count - np.arange(len(products))) / values.var()
    return bool(correlation[int((correlation < 0).argmax()) :].max() > 0.95)


def _fit(target: Array, *regressors: Array) -> tuple[Array, Array]:
    """The weights and the residuals of least squares."""
    matrix = np.column_stack([*regressors, np.ones(len(target))])
    weights = np.linalg.lstsq(matrix, target, rcond=1e-9)[0]
    return weights, target - matrix @ weights


def _is_one_sine(column: Array) -> bool:
    rows = np.flatnonzero(~np.isnan(column[:MOST_ROWS]))
    if len(rows) < 10 * ORDER or not np.ptp(values := column[rows]):
        return False
    size = 4 * int(rows[-1])
    power = abs(np.fft.rfft(np.nan_to_num(column[:MOST_ROWS] - values.mean()), size)) ** 2
    if (peak := int(power.argmax())) < 12 or power[peak - 8 : peak + 9].sum() < 0.8 * power.sum():
        return False

    def rest(cycles: float) -> float:
        phases = 2 * np.pi * cycles * rows / size
        return float(_fit(values, np.sin(phases), np.cos(phases))[1].var() / values.var())

    return bool(optimize.minimize_scalar(rest, bounds=(peak - 1, peak + 1)).fun < 1e-3)
