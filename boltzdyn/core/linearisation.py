"""A model of motion as a linear state-space system about an operating point."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from boltzdyn.core.bands import Bands
from boltzdyn.core.dynamics import Belief, Dynamics, History
from boltzdyn.core.ensemble import Ensemble
from boltzdyn.core.recurrence import Recurrence, reaching
from boltzdyn.data.arrays import is_pandas, numbers
from boltzdyn.data.schema import Columns, Schema
from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array

SETTLING_ROWS = 100  # of constant history, over which a memory or a filter settles
NEAR = 1e-2  # training deviations, within which given states are the steady ones
SAME_SLOPE = 1e-5
MOST_VALUES = 4096  # in a belief


@dataclass(frozen=True, repr=False)
class Linearisation:
    """x[t + 1] = A x[t] + B u[t] and y[t] = C x[t] + D u[t], in the user's units.

    Here u is the actions less `actions`, and y is the states less `states`. Their columns are in
    the order of training. x is the model's own state, followed by any actions that have yet to
    take effect, so the realisation need not be minimal.

    Attributes:
        dt: the time step; 1 if the training data had none.
        states, actions: the operating point.
        is_steady: whether the model stays at that point.
    """

    A: Array
    B: Array
    C: Array
    D: Array
    dt: float
    states: Array
    actions: Array
    is_steady: bool

    def __repr__(self) -> str:
        outputs, inputs = self.D.shape
        return f"<Linearisation of order {len(self.A)}, with {inputs} inputs and {outputs} outputs>"


def obstacle(schema: Schema) -> str | None:
    """Why no model of this data can be linearised."""
    if schema.is_image or schema.is_binary:
        return f"its states are {'images' if schema.is_image else 'bits'}"
    return "its action is discrete, and has no small changes" if schema.discrete else None


class Lineariser:
    """Of one model. `lead` is the rows of history that it needs, and `delay` its input delay."""

    def __init__(self, dynamics: Dynamics, bands: Bands, lead: int, delay: int) -> None:
        self.dynamics, self.bands, self.schema = dynamics, bands, bands.schema
        self.lead, self.delay = lead, delay
        states, actions = self.schema.states.scaler, self.schema.actions
        self.usual_states = states.forward(states.mean)
        self.usual_inputs = actions.scaler.forward(actions.scaler.mean) if actions else np.zeros(0)

    def obstacle(self) -> str | None:
        """Why this model cannot be linearised."""
        inputs = self.usual_inputs
        beliefs = tuple(self._settled(self.usual_states, inputs, seed, 1) for seed in (0, 1))
        if (values := sum(array.size for array in beliefs[0].values())) > MOST_VALUES:
            return f"its state holds {values:,} values, and the limit is {MOST_VALUES:,}"
        for _ in range(2):  # noise may enter only after the first mean
            steps = [self.dynamics.coast(own, inputs[None]) for own in beliefs]
            beliefs, means = zip(*steps, strict=True)
        return None if np.array_equal(*means) else "its own state is drawn at random"

    def about(self, states: Any, actions: Any) -> Linearisation:
        """The operating point is the user's, or None where it is left open."""
        wanted = _scaled(states, "states", self.schema.states)
        given = _scaled(actions, "actions", self.schema.actions)
        level = self.usual_states if wanted is None else wanted
        inputs = self.usual_inputs if given is None else given
        self.bands.warn_if_far(level[None], inputs[None])
        belief = self._settled(level, inputs)
        recurrence = Recurrence(self.dynamics, belief, inputs)
        vector, is_steady = recurrence.vector(belief), False
        usual = recurrence.jacobian(vector, inputs)

        def holds_at(vector: Array, inputs: Array) -> bool:
            """Only a model that is linear may be trusted far from its training data."""
            return np.allclose(recurrence.jacobian(vector, inputs), usual, 0, SAME_SLOPE)

        if wanted is not None and given is None and len(inputs):
            inputs = recurrence.holding(vector, inputs, wanted)
            if not holds_at(vector, inputs):
                inputs = inputs.clip(*self.bands.familiar[1][:2])
            vector = recurrence.vector(self._settled(level, inputs))
        if rest := recurrence.rest(vector, inputs):
            low, high, std = self.bands.familiar[0]
            if wanted is not None:
                low, high = wanted - NEAR * std, wanted + NEAR * std
            elif given is not None and holds_at(rest[0], inputs):
                low, high = self.bands.bounds
            if is_steady := bool(((low <= rest[1]) & (rest[1] <= high)).all()):
                vector, level = rest[0], rest[1] if wanted is None else wanted
        system = self._in_users_units(recurrence, recurrence.jacobian(vector, inputs))
        point = self.schema.states.scaler.inverse(level), self._users_actions(inputs)
        return Linearisation(*system, self.schema.dt or 1.0, *point, is_steady)

    def _settled(
        self, states: Array, inputs: Array, seed: int = 0, more_rows: int = SETTLING_ROWS
    ) -> Belief:
        rows, classes = self.lead + more_rows, max(len(self.schema.classes), 1)
        states, inputs = (np.tile(values, (1, rows, 1)) for values in (states, inputs))
        shares = np.full((1, classes), 1 / classes)
        return self.dynamics.start(History(states, inputs, np.ones((1, rows)), shares, seed))

    def _users_actions(self, inputs: Array) -> Array:
        if not (actions := self.schema.actions):
            return inputs
        return actions.scaler.inverse(inputs) if len(inputs) else actions.scaler.low.copy()

    def _in_users_units(
        self, recurrence: Recurrence, jacobian: Array
    ) -> tuple[Array, Array, Array, Array]:
        states, actions, size = self.schema.states, self.schema.actions, len(recurrence.places)
        # From the model's units and columns to the user's, among which are the constant ones.
        outputs = np.diag(states.scaler.scale)[:, states.scaler.kept]
        inputs = np.zeros((0, 0))
        if actions:
            inputs = np.diag(1 / actions.scaler.scale)[actions.scaler.kept]
        scales = {"states": outputs.sum(axis=0), "inputs": 1 / inputs.sum(axis=1)}
        own = np.ones(size)
        if isinstance(self.dynamics, Ensemble):  # its window holds states and actions
            own[:] = [
                scales[name][at[-1]] if name in scales else 1 for name, at in recurrence.places
            ]
        jacobian = np.hstack([jacobian[:, :size] / own, jacobian[:, size:] @ inputs])
        steps, outcomes = own[:, None] * jacobian[:size], outputs @ jacobian[size:]
        if inputs.size and not self.delay:
            return steps[:, :size], steps[:, size:], outcomes[:, :size], outcomes[:, size:]
        return _delayed(*_with_outputs_first(steps, outcomes), len(outputs), self.delay - 1)


def _with_outputs_first(steps: Array, outcomes: Array) -> tuple[Array, Array]:
    """A and B of the outputs and then the vector, given the rows of each by [vector, inputs].

    A window's newest values are the outputs, so they are not kept twice.
    """
    size, width = len(steps), len(outcomes)
    both = np.vstack([outcomes, steps])
    transition = np.hstack([np.zeros((len(both), width)), both[:, :size]])
    for output, row in enumerate(outcomes):
        for twin in width + np.flatnonzero((steps == row).all(axis=1) & row.any()):
            transition[:, output] += transition[:, twin]
            transition[:, twin] = 0
    kept = reaching(transition, np.eye(width, len(both)))
    return transition[np.ix_(kept, kept)], both[kept, size:]


def _delayed(
    transition: Array, drive: Array, outputs: int, dead_steps: int
) -> tuple[Array, Array, Array, Array]:
    """With a queue of actions, oldest first, after the system's own state."""
    size, inputs = drive.shape
    total = size + max(dead_steps, 0) * inputs
    both = np.eye(total, total + inputs, inputs)
    both[:size] = 0
    both[:size, : size + inputs] = np.hstack([transition, drive])
    return both[:, :total], both[:, total:], np.eye(outputs, total), np.zeros((outputs, inputs))


def _scaled(given: Any, name: str, columns: Columns | None) -> Array | None:
    if given is None:
        return None
    if columns is None:
        raise InputError(f"This model was trained without {name}, so give none.")
    named = dict(given) if is_pandas(given) or isinstance(given, Mapping) else {}
    values, width = numbers(name, [*named.values()] if named else given), columns.scaler.width
    if values.size != width:
        raise InputError(f"{name} must have {width} values, one a column, and has {values.size}.")
    if not np.isfinite(values := values.astype(float).ravel()).all():
        raise InputError(f"{name} must be finite numbers, not {values.tolist()}.")
    if named and all(isinstance(key, str) for key in named):
        places = columns.places([*named], f"These {name}")
        values = values if places is None else values[places]
    return columns.scaler.forward(values)
