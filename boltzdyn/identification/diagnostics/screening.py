"""Running all checks on a recording, in an order in which none misleads the next."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from boltzdyn.data import angles
from boltzdyn.data.choices import are_one_hot
from boltzdyn.data.schema import is_binary
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.identification.diagnostics import excitation, outliers
from boltzdyn.identification.diagnostics.findings import Finding
from boltzdyn.identification.diagnostics.frozen import frozen
from boltzdyn.identification.diagnostics.regression import ORDER, Signal, filled
from boltzdyn_kernels.portable import Array

FEWEST_ROWS = 20
MOST_COMPARED = 8  # states that each action is compared with


@dataclass(frozen=True)
class Screening:
    """The result of `screen`.

    Attributes:
        data: the recording to learn from, with NaN for false readings and with angles unwrapped.
        findings: what was changed, and what else bears on a model.
    """

    data: Trajectories
    findings: list[Finding]


def screen(data: Trajectories) -> Screening:
    """Set false readings aside, unwrap angles, and tell what a recording cannot settle.

    Spikes, short bursts, codes for a missing value and a frozen sensor's readings become NaN.
    Actions that move together, move too little, have many gaps or follow the states are only
    reported.

    Args:
        data: the recordings, which are not changed. Images and binary states are not examined.

    Returns:
        The data to learn from, and the findings. For sound data, the same data and no findings.

    Example:
        >>> import numpy as np, boltzdyn as bd
        >>> level = np.sin(np.arange(200) / 10)
        >>> level[50] = -9999
        >>> [(found.kind, found.rows) for found in bd.screen(bd.Trajectories(level)).findings]
        [('dropout', (50,))]
    """
    if data.frame_shape or is_binary(data.states) or sum(map(len, data.states)) < FEWEST_ROWS:
        return Screening(data, [])
    is_discrete = bool(data.actions and are_one_hot(data.actions))
    screener = _Screener(data)
    states, actions, names, cut = screener.states, screener.actions, screener.names, data.widths[0]
    # False states hide whether the plant answers an action, and false actions why a state jumps.
    recorded = states.copy()
    periods = screener.mend_states()
    on_states = len(screener.findings)
    for index in () if is_discrete else range(actions.shape[1]):
        screener.mend_action(index)
    if len(screener.findings) > on_states:
        states[:], screener.findings[:on_states] = recorded, []
        periods = screener.mend_states()

    findings, is_changed = screener.findings, bool(screener.findings)
    if not is_discrete:
        findings += excitation.unexcited(actions, names[cut:])
        findings += excitation.collinear(actions, names[cut:])
        findings += excitation.missing(data.actions, names[cut:]) if data.actions else []
        compared = min(cut, MOST_COMPARED)
        findings += excitation.feedback(
            actions, states[:, :compared], names[cut:], names[:compared]
        )
    if is_changed:
        data = data.replace(
            states=screener.parted(states, data.states),
            actions=data.actions and screener.parted(actions, data.actions),
            periods=periods if any(periods) else None,
        )
    return Screening(data, findings)


class _Screener:
    """Holds all trajectories end to end, mends their columns in place, and keeps the findings."""

    def __init__(self, data: Trajectories) -> None:
        self.lengths = np.array([len(piece) for piece in data.states])
        self.firsts = np.cumsum(self.lengths + ORDER) - self.lengths
        self.states = _joined(data.states)
        self.actions = _joined(data.actions) if data.actions else self.states[:, :0]
        roles = zip(("state", "action"), data.widths, strict=True)
        places = [f"{role} {index}" for role, width in roles for index in range(width)]
        self.names = [
            name or place for name, place in zip(data.names or places, places, strict=True)
        ]
        self.periods = data.periods or [None] * data.widths[0]
        self.findings: list[Finding] = []

    def parted(self, joined: Array, like: Sequence[Array]) -> list[Array]:
        pairs = zip(self.firsts, like, strict=True)
        return [np.array(joined[first : first + len(x)], x.dtype, order="C") for first, x in pairs]

    def mend_states(self) -> list[float | None]:
        """Returns their periods."""
        plausible = (np.where(outliers.codes(own), np.nan, own) for own in self.actions.T)
        inputs = np.array([filled(own, self.firsts) for own in plausible])
        inputs = inputs.reshape(-1, len(self.states)).T
        return [self._mend_state(index, inputs) for index in range(self.states.shape[1])]

    def _mend_state(self, index: int, inputs: Array) -> float | None:
        values, name, period = self.states[:, index], self.names[index], self.periods[index]
        if np.isfinite(values).sum() < FEWEST_ROWS or np.nanmin(values) == np.nanmax(values):
            return period
        self._set_aside(values, outliers.codes(values), name)
        is_false = np.zeros(len(values), bool)
        if not period and (period := angles.period_of(values)):
            is_false = angles.outside(values, period)

        def signal() -> Signal:
            own = np.where(is_false, np.nan, values)
            return Signal(
                own + period * self._turns(own, period) if period else own, inputs, self.firsts
            )

        is_false |= outliers.false_states(current := signal())
        is_frozen = frozen(signal() if is_false.any() else current)
        self._set_aside(values, is_false, name)
        said = f"{name!r} repeats one reading, as a frozen sensor does. The repeats are set aside."
        self._report("frozen", name, is_frozen, said)
        values[is_frozen] = np.nan
        if period:
            counts = self._turns(values, period)
            values += period * counts
            is_wrap = (np.diff(counts, prepend=0) != 0) & ~np.isnan(values)
            is_wrap[self.firsts] = False
            whole = angles.PERIODS.get(period, f"{period:g}")
            said = f"{name!r} is an angle that wraps round by {whole}. It is unwrapped."
            self._report("angle", name, is_wrap, said)
        return period

    def mend_action(self, index: int) -> None:
        if np.isfinite(values := self.actions[:, index]).any():
            states = self.states[:, :MOST_COMPARED]
            is_false = outliers.false_actions(index, self.actions, states, self.firsts)
            self._set_aside(values, is_false, self.names[self.states.shape[1] + index])

    def _turns(self, values: Array, period: float) -> Array:
        counts = np.zeros(len(values))
        centre = None
        for first, stop in zip(self.firsts, self.firsts + self.lengths, strict=True):
            own = counts[first:stop] = angles.turns(values[first:stop], period)
            if own.any():  # runs that swing about the same seam must end up on the same side of it
                mean = np.nanmean(values[first:stop] + period * own)
                centre = mean if centre is None else centre
                counts[first:stop] += np.rint((centre - mean) / period)
        return counts

    def _set_aside(self, values: Array, is_false: Array, name: str) -> None:
        distinct, counts = np.unique(values[is_false], return_counts=True)
        is_spike = is_false.copy()
        for value, count in zip(distinct, counts, strict=True):
            if value == 0 or outliers.is_code(value) or count > max(3, counts.sum() / 5):
                is_spike &= values != value
                said = f"{name!r} reads {value:g}, which stands for no reading. It is set aside."
                self._report("dropout", name, is_false & (values == value), said)
        said = f"{name!r} has spikes that the plant cannot have made. They are set aside."
        if name in self.names[self.states.shape[1] :]:
            said = f"{name!r} has spikes that the plant does not answer. They are set aside."
        self._report("spike", name, is_spike, said)
        values[is_false] = np.nan

    def _report(self, kind: str, name: str, mask: Array, message: str) -> None:
        rows = np.flatnonzero(mask)
        owners = np.searchsorted(self.firsts, rows, "right") - 1
        for owner in np.unique(owners):
            own = rows[owners == owner] - self.firsts[owner]
            self.findings.append(Finding(kind, name, int(owner), tuple(own.tolist()), message))


def _joined(pieces: Sequence[Array]) -> Array:
    border = np.full((ORDER, pieces[0].shape[1]), np.nan)
    return np.asfortranarray(np.concatenate([x for piece in pieces for x in (border, piece)]))
