"""All that a model knows of the user's data, and every check of new data against it."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from boltzdyn.data import angles
from boltzdyn.data.arrays import numbers
from boltzdyn.data.choices import are_one_hot
from boltzdyn.data.clock import DRIFT
from boltzdyn.data.columns import locate, same_unit
from boltzdyn.data.labels import one_hot
from boltzdyn.data.scaling import Moments, Scaled, Scaler
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import InputError, TrainingWarning
from boltzdyn.storage import Groups, check_shapes
from boltzdyn_kernels.portable import Array

BOUNDED_REACH = 0.9  # the data's range, for units that stay between −1 and 1
LISTED = 10  # names in a message


@dataclass(frozen=True)
class Encoding:
    """How a model wants its data.

    Attributes:
        visible: its units: `gaussian`, `binary`, `bounded` between −1 and 1, or `spins` of ±1.
            `auto` is binary if all values are 0 or 1, and else Gaussian.
        gain: a factor on the actions.
        independent: whether rows are cases and not steps. Constant columns then stay, and binary
            units also take probabilities.
        channels: every so-manyth column of a case shares its scale.
    """

    visible: str = "gaussian"
    standardise: bool = True
    gain: float = 1.0
    actions: bool = True
    independent: bool = False
    channels: int | None = None


@dataclass(frozen=True)
class Columns:
    """The states' columns, or the actions'. `names` and `units` are empty if none are known."""

    scaler: Scaler
    names: tuple[str, ...] = ()
    units: tuple[str | None, ...] = ()

    def label(self, index: int) -> str:
        """A column as a message calls it."""
        return repr(self.names[index]) if self.names else f"column {index}"

    def places(self, other: Sequence[str], what: str) -> Array | None:
        """Where each of these columns stands among others, or None if they are in order."""
        found: Sequence[int | None] = range(self.scaler.width)
        if self.names and other:
            found = locate(self.names, other)
            if {*found} == {None} and (_are_numbers(self.names) or _are_numbers(other)):
                found = range(self.scaler.width)  # as in a file without a header
        if None in found:
            raise InputError(
                f"{what} are {_listed(other)}, and the model's are {_listed(self.names)}. "
                "Give them the model's names, or no names."
            )
        places = np.array(found)
        return None if (places == np.arange(len(places))).all() else places

    def other_units(self, units: Sequence[str | None], places: Array | None) -> list[str]:
        """In words, the columns whose units are not these, which stand at those places."""
        given = units if places is None or not units else [units[place] for place in places]
        pairs = enumerate(zip(self.units, given, strict=False))
        return [f"{self.label(i)} in {b}, not {a}" for i, (a, b) in pairs if not same_unit(a, b)]


@dataclass(frozen=True)
class Alignment:
    """Checked `data` with its columns in the model's order, and the way back to the user's."""

    data: Trajectories
    state_places: Array | None = None
    action_places: Array | None = None
    offsets: Sequence[Array] = ()  # the whole turns that were added to each trajectory's angles

    def trajectories(self, pieces: Sequence[Array]) -> list[Array]:
        """Each trajectory's (rows, …, states) as the user has them: in order, and on that turn."""
        if self.offsets:
            pairs = zip(pieces, self.offsets, strict=True)
            pieces = [(own.swapaxes(0, -2) - added).swapaxes(0, -2) for own, added in pairs]
        return [self.states(own) for own in pieces]

    def states(self, values: Array) -> Array:
        return _taken(values, None if self.state_places is None else self.state_places.argsort())

    def actions(self, values: Array) -> Array:
        return _taken(values, None if self.action_places is None else self.action_places.argsort())

    def model_states(self, values: Array) -> Array:
        """From the user's order to the model's."""
        return _taken(values, self.state_places)

    def model_actions(self, values: Array) -> Array:
        return _taken(values, self.action_places)


@dataclass(frozen=True)
class Schema:
    """What a model knows of its data. It is the only way between the user's units and the model's.

    Attributes:
        states: the `names`, `units` and `scaler` of the states' columns.
        actions: the same for the actions; None for a model that reads none.
        visible: the kind of its visible units, such as `gaussian` or `binary`.
        dt: the time between rows in training; the usual one, if they were uneven.
        time_unit: the unit of `dt`, if it is known.
        frame_shape: the shape of a state that is an image.
        classes: the labels that the model knows.
        discrete: whether the actions' columns are the choices of one discrete action.
        periods: for each state, the period if it is an angle. Empty if none is.
        reading: the options with which the training files were read, beside the defaults.
    """

    states: Columns
    actions: Columns | None
    visible: str
    dt: float | None = None
    time_unit: str | None = None
    frame_shape: tuple[int, ...] | None = None
    classes: tuple[Any, ...] = ()
    discrete: bool = False
    reading: Mapping[str, Any] = field(default_factory=dict)
    periods: tuple[float | None, ...] = ()

    @classmethod
    def fit(cls, data: Trajectories, encoding: Encoding, classes: Sequence[Any] = ()) -> Self:
        visible, periods = encoding.visible, data.periods or ()
        if periods := periods * (any(periods) and not encoding.independent):
            data = data.replace(states=[p + angles.offsets(p, periods) for p in data.states])
        if visible == "auto":
            visible = "binary" if is_binary(data.states) else "gaussian"
        state_names, action_names = _split(data, data.names)
        state_units, action_units = _split(data, data.units)
        states = Columns(_state_scaler(data, encoding, visible), state_names, state_units)
        actions, discrete = None, False
        if encoding.actions and data.actions:
            discrete = are_one_hot(data.actions)
            scaler = Scaler.fit(data.actions, "actions", encoding.standardise, False, encoding.gain)
            actions = Columns(scaler, action_names, action_units)
            _warn_of_constant_action(actions, ~scaler.varies)
        steps = np.concatenate([np.diff(times) for times in data.times or [np.zeros(1)]])
        dt = data.dt or (float(np.median(steps)) if len(steps) else None)
        facts = dt, data.time_unit, data.frame_shape, tuple(classes), discrete
        return cls(states, actions, visible, *facts, data.reading, periods)

    @property
    def size(self) -> int:
        """The states' columns that the model sees."""
        return len(self.states.scaler.kept)

    @property
    def action_size(self) -> int:
        return len(self.actions.scaler.kept) if self.actions else 0

    @property
    def choices(self) -> Array | None:
        """A row for each discrete action that training saw, in the model's units."""
        if not (self.discrete and self.actions and self.action_size):
            return None
        scaler = self.actions.scaler
        return scaler.forward(np.eye(scaler.width)[scaler.kept])

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one row."""
        return self.frame_shape or (self.states.scaler.width,)

    @property
    def is_image(self) -> bool:
        return self.frame_shape is not None

    @property
    def is_binary(self) -> bool:
        return self.visible == "binary"

    def align(
        self, data: Trajectories, name: str, *, uneven: bool = False, needs_actions: bool = True
    ) -> Alignment:
        """Check new data, and match its named columns with the model's.

        Args:
            name: of the data, for messages.
            uneven: whether the model takes any spacing of rows.
            needs_actions: if not, data without actions gets missing ones.
        """
        if self.discrete and self.actions and data.widths[1] == 1:
            data = data.replace(choices=self.actions.scaler.width)
        names, units = _split(data, data.names), _split(data, data.units)
        self._check_shape(data, name)
        state_places = self.states.places(names[0], f"The states of {name}")
        wrong = self.states.other_units(units[0], state_places)
        if self.dt and not same_unit(self.time_unit, data.time_unit):
            wrong.insert(0, f"time in {data.time_unit}, not {self.time_unit}")
        states, actions, action_places = [_taken(p, state_places) for p in data.states], None, None
        if self.actions and data.actions:
            _check_width(name, "action ", data.actions, self.actions.scaler)
            action_places = self.actions.places(names[1], f"The actions of {name}")
            wrong += self.actions.other_units(units[1], action_places)
            actions = [_taken(piece, action_places) for piece in data.actions]
        elif self.actions:
            if needs_actions and self.action_size:
                raise InputError(f"{name} has no actions, and this model was trained with them.")
            actions = [np.full((len(p), self.actions.scaler.width), np.nan) for p in states]
        if wrong:
            listed = "; ".join(wrong[:LISTED])
            raise InputError(
                f"{name} has other units than the model learned: {listed}. Convert it."
            )
        self._check_time(data, name, uneven)
        self.check_values(states, name)
        ranges = self.states.scaler.low, self.states.scaler.high
        offsets = [angles.offsets(p, self.periods, *ranges) for p in states if self.periods]
        states = [*map(np.add, states, offsets)] or states
        periods = self.periods or None
        aligned = data.replace(
            states=states, actions=actions, names=None, units=None, periods=periods
        )
        return Alignment(aligned, state_places, action_places, offsets)

    def check_values(self, states: Sequence[Array], name: str) -> None:
        """Whether binary units can hold some states."""
        grey = self.states.scaler.keeps_constants
        for piece in states if self.is_binary else ():
            wrong = (piece < 0) | (piece > 1) if grey else (piece != 0) & (np.abs(piece - 1) > 0)
            if wrong.any():
                row, column = np.argwhere(wrong)[0]
                values = "values outside 0 to 1" if grey else "other values than 0 and 1"
                raise InputError(
                    f"This model has binary visible units, and {name} holds {values}: row {row}, "
                    f"column {column} is {piece[row, column]:g}. {'Scale' if grey else 'Round'} "
                    "them, or choose Gaussian units: gbrbm, or visible='gaussian' where a model "
                    "has that option."
                )

    def extended(self, data: Trajectories) -> Self:
        """For a warm start on aligned data: the same scaling, and ranges that hold that too."""
        if self.discrete and data.actions and not are_one_hot(data.actions):
            raise InputError(
                "This model's action is discrete, so each row of actions must have one 1 among "
                "zeros. Fit it without warm_start to learn from real actions."
            )
        both = {"states": (self.states, data.states), "actions": (self.actions, data.actions)}
        changed: dict[str, Any] = {}
        for kind, (columns, pieces) in both.items():
            if columns and pieces:
                is_pixel = self.is_image and kind == "states"  # some always move only later
                for index in () if is_pixel else moved_constants(columns.scaler, pieces):
                    raise InputError(
                        f"The {kind[:-1]} {columns.label(index)} was constant when this model was "
                        "first trained, so it has no weights for it. Fit it without warm_start."
                    )
                if self.visible != "spins":  # a pattern may leave a unit out
                    moments = Moments.of(pieces, kind)
                if kind == "actions":
                    _warn_of_constant_action(columns, moments.low == moments.high)
                changed[kind] = replace(columns, scaler=columns.scaler.extended(pieces))
        return replace(self, **changed)

    def scaled_states(self, data: Trajectories) -> Scaled:
        return Scaled(data.states, self.states.scaler)

    def scaled_actions(self, data: Trajectories) -> Sequence[Array]:
        """Without columns, if the model reads none."""
        if self.actions and data.actions:
            return Scaled(data.actions, self.actions.scaler)
        return [np.zeros((len(piece), 0)) for piece in data.states]

    def intervals(self, data: Trajectories, index: int) -> Array:
        """The times between a trajectory's rows, in the usual steps of the training data."""
        if data.times and not data.dt:
            return np.diff(data.times[index]) / (self.dt or 1.0)
        return np.full(len(data.states[index]) - 1, data.dt / self.dt if data.dt and self.dt else 1)

    def label_shares(self, data: Trajectories) -> Array:
        """(trajectories, classes). A mapping mixes labels; without any, all classes are mixed."""
        count = max(len(self.classes), 1)
        if data.labels is None or not self.classes:
            return np.full((len(data), count), 1 / count)
        mixes = [own if isinstance(own, Mapping) else {own: 1} for own in data.labels]
        return np.stack(
            [
                numbers("a mixture of labels", [*m.values()]) @ one_hot([*m], self.classes)
                for m in mixes
            ]
        )

    def stored(self) -> tuple[dict[str, Any], Groups]:
        metadata: dict[str, Any] = {
            "visible": self.visible,
            "dt": self.dt,
            "time_unit": self.time_unit,
            "frame_shape": self.frame_shape,
            "classes": self.classes,
            "discrete": self.discrete,
            "reading": self.reading,
            "periods": self.periods,
            "keeps_constants": self.states.scaler.keeps_constants,
        }
        groups = {}
        for kind, columns in (("state", self.states), ("action", self.actions)):
            if columns:
                metadata |= {f"{kind}_names": columns.names, f"{kind}_units": columns.units}
                groups[f"{kind}_scaler"] = {n: getattr(columns.scaler, n) for n in Scaler.ARRAYS}
        return metadata, groups

    @classmethod
    def restore(cls, metadata: Mapping[str, Any], groups: Groups) -> Self:
        def columns(kind: str, keeps_constants: bool = False) -> Columns:
            arrays = groups[f"{kind}_scaler"]
            check_shapes(arrays, dict.fromkeys(Scaler.ARRAYS, (len(arrays["centre"]),)))
            names, units = (tuple(metadata.get(f"{kind}_{n}", ())) for n in ("names", "units"))
            if {len(names), len(units)} - {0, len(arrays["centre"])}:
                raise ValueError(f"it does not have one name and unit for each {kind}")
            return Columns(Scaler(**arrays, keeps_constants=keeps_constants), names, units)

        periods = metadata.get("periods")
        return cls(
            columns("state", metadata["keeps_constants"]),
            columns("action") if "action_scaler" in groups else None,
            metadata["visible"],
            metadata["dt"],
            metadata["time_unit"],
            metadata["frame_shape"] and tuple(map(int, metadata["frame_shape"])),
            tuple(metadata["classes"]),
            metadata.get("discrete", False),
            dict(metadata.get("reading", {})),
            angles.checked_periods(periods, len(groups["state_scaler"]["centre"]))
            if periods
            else (),
        )

    def _check_time(self, data: Trajectories, name: str, uneven: bool) -> None:
        if uneven and self.dt is None and (data.dt or data.times):
            raise InputError(
                f"{name} has dt or times, but the model was trained on rows without. Give them "
                "to both, or to neither."
            )
        if not uneven and data.dt and self.dt and not math.isclose(data.dt, self.dt, rel_tol=DRIFT):
            raise InputError(
                f"{name} has the time step {data.dt}, and the model {self.dt}. Resample it with "
                f"boltzdyn.resample(data, {self.dt}), or --timing resample --dt {self.dt}."
            )

    def _check_shape(self, data: Trajectories, name: str) -> None:
        scaler = self.states.scaler
        _check_width(name, "" if scaler.keeps_constants else "state ", data.states, scaler)
        given = data.frame_shape or ()
        if min(len(given), len(self.shape)) > 1 and given[:2] != self.shape[:2]:
            raise InputError(f"In {name} the images are {given}, and the model's {self.shape}.")


def is_binary(pieces: Sequence[Array]) -> bool:
    return all(((p == 0) | (p == 1) | np.isnan(p)).all() for p in pieces)


def moved_constants(scaler: Scaler, pieces: Sequence[Array]) -> Array:
    """The dropped columns that do not have their constant in some data."""
    if not len(dropped := np.setdiff1d(np.arange(scaler.width), scaler.kept)):
        return dropped
    apart = (np.abs(p[:, dropped] - scaler.low[dropped]) for p in pieces)
    limit = 1e-6 * np.abs(scaler.low[dropped])  # what float32 rounds away
    return dropped[np.any([(own > limit).any(axis=0) for own in apart], axis=0)]


def _warn_of_constant_action(actions: Columns, constant: Array) -> None:
    if constant.any():
        label = actions.label(int(constant.argmax()))
        message = f"Action {label} never changes, so its effect cannot be learned."
        warnings.warn(message, TrainingWarning, stacklevel=4)


def _state_scaler(data: Trajectories, encoding: Encoding, visible: str) -> Scaler:
    width, independent = data.states[0].shape[1], encoding.independent
    if visible == "gaussian" and not independent:
        scaler = Scaler.fit(data.states, "states", encoding.standardise, bool(data.frame_shape))
        if not len(scaler.kept):
            raise InputError("The states never change, so there is nothing to learn from them.")
        return scaler
    if visible == "spins":  # written with −1 and 1, or with 0 and 1
        off, ones = -1.0 * any((piece < 0).any() for piece in data.states), np.ones(width)
        centre, scale = (1 + off) / 2 * ones, (1 - off) / 2 * ones
        return Scaler(centre, scale, centre, scale**2, off * ones, ones, keeps_constants=True)
    pieces = (piece.reshape(-1, encoding.channels or width) for piece in data.states)
    moments = Moments.of(pieces, "data" if independent else "states")
    low, high, ones = moments.low, moments.high, np.ones_like(moments.low)
    centre, scale = moments.mean, np.sqrt(moments.variance)
    if visible == "binary":
        centre, scale, low, high = 0 * ones, ones, 0 * ones, ones
    elif visible == "bounded":
        centre = (high + low) / 2
        scale = (high - centre) / BOUNDED_REACH
    scale = np.where(low < high, scale, 1)
    if encoding.channels and visible != "binary":  # only the scale is shared
        own = Moments.of(data.states, "data")
        low, high = own.low, own.high
    arrays = centre, scale, moments.mean, moments.variance, low, high
    centre, scale, mean, variance, low, high = (np.resize(array, width) for array in arrays)
    return Scaler(centre, scale, mean, variance, low, high, independent)


def _split(data: Trajectories, facts: Sequence[Any] | None) -> tuple[tuple[Any, ...], ...]:
    """The states' names or units, and the actions'. Pixels have none."""
    cut, facts = data.states[0].shape[1], tuple(facts or ())
    parts = () if data.frame_shape else facts[:cut], facts[cut:]
    return tuple(part if any(part) else () for part in parts)


def _check_width(name: str, kind: str, pieces: Sequence[Array], scaler: Scaler) -> None:
    if (found := pieces[0].shape[1]) != scaler.width:
        raise InputError(f"{name} has {found} {kind}columns, and the model {scaler.width}.")


def _taken(values: Array, places: Array | None) -> Array:
    return values if places is None else values[..., places]


def _are_numbers(names: Sequence[str]) -> bool:
    return all(name.isdigit() for name in names)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(repr, names[:LISTED])) + ", …" * (len(names) > LISTED)
