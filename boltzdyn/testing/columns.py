"""Checks of named columns, and of columns that were constant in training."""

from collections.abc import Callable, Iterator

import numpy as np

from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import ExtrapolationWarning, InputError, TrainingWarning
from boltzdyn.testing import calls, examples
from boltzdyn.testing.assertions import ROUNDING, refused, require, require_same, warned
from boltzdyn.testing.calls import GAP, answers, ask
from boltzdyn.testing.subject import Subject

BY_COLUMN = (
    "predict",
    "simulate",
    "track",
    "infer_actions",
    "reconstruct",
    "fill",
    "denoise",
    "sample",
    "recall",
)


def checks(subject: Subject) -> Iterator[Callable[[Subject], None]]:
    yield check_named_columns
    if subject.can("log_likelihood"):
        yield check_constant_state
    if subject.entry.actions and subject.can("predict"):
        yield check_constant_action


def check_named_columns(subject: Subject) -> None:
    """Columns are matched by name, results come in the data's order, and strangers are refused."""
    model = subject.fit(
        alter=examples.named, validation=examples.named(subject.example("validation"), 1)
    )
    claim = "The order of the validation data's named columns must not matter"
    found, expected = (calls.brief_answers(own, subject.test) for own in (model, subject.model))
    require_same(found, expected, claim, ROUNDING)
    data, turned = examples.named(subject.test), examples.named(subject.test, 1)
    own_names, own_units = data.names or (), data.units or ()
    for call in subject.entry.can:
        if call == "drift" or (call == "sample" and "data" not in calls.parameters(model, call)):
            continue  # it takes nothing that has names
        expected = answers(model, data, [call])
        if call in BY_COLUMN:
            expected = {name: examples.turned(values, 1) for name, values in expected.items()}
        claim = "Named columns in another order must give the same result, in that order"
        require_same(answers(model, turned, [call]), expected, claim, ROUNDING)
        for place in (0, -1) if subject.entry.actions else (0,):
            names, units = list(own_names), list(own_units)
            names[place], units[place] = "stranger", "ft"
            with refused(f"another name in {call}", "stranger", own_names[place]):
                ask(model, call, data.replace(names=names))
            with refused(f"another unit in {call}", own_names[place], "ft", "mm"):
                ask(model, call, data.replace(units=units))


def check_constant_state(subject: Subject) -> None:
    """A state that was constant in training is forecast so, and is the most unusual if it moves."""

    def alter(data: Trajectories) -> Trajectories:
        return examples.assigned(data, "states", np.s_[:, 1], 1)

    model, data = subject.fit(alter=alter), alter(subject.test)
    if subject.can("predict"):
        mean = answers(model, data, ["predict"])["predict.mean"]
        known = mean[~np.isnan(mean[:, 0]), 1]
        require_same(known, np.ones(len(known)), "A constant must be forecast as it is", ROUNDING)
    moved = examples.assigned(data, "states", (GAP, 1), 0 if subject.values == "bits" else 1.01)
    if subject.entry.labels and not subject.moves:
        try:
            ask(model, "log_likelihood", data.replace(labels=None))
        except InputError:
            return  # its likelihood is that of the labels, and not of the states
    for values in ask(model, "log_likelihood", moved).values:
        lowest = np.nanargmin(values)
        require(lowest == GAP, f"A constant state moves in row {GAP}, yet {lowest} scores lowest.")


def check_constant_action(subject: Subject) -> None:
    """It gives a warning, and is ignored."""
    with warned("a constant action", TrainingWarning, "action", "never changes"):
        model = subject.fit(alter=lambda data: examples.with_constant(data, "actions", 2))
    with warned("a constant action that has changed", ExtrapolationWarning, "action"):
        found = answers(model, examples.with_constant(subject.test, "actions", 5), ["predict"])
    expected = answers(subject.model, subject.test, ["predict"])
    require_same(found, expected, "A constant action must be ignored", ROUNDING)
