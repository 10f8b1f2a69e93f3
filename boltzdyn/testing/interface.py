"""Checks of the calls that a model has, of their results' shapes, and of its file."""

import pickle
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from boltzdyn import registry
from boltzdyn.core.forecast import Forecast, StepForecast
from boltzdyn.core.likelihood import Likelihood
from boltzdyn.core.loading import load
from boltzdyn.core.model import Model
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.testing import calls, examples
from boltzdyn.testing.assertions import ROUNDING, difference, refused, require, require_same
from boltzdyn.testing.calls import COUNT, GAP, ROWS, answers, ask
from boltzdyn.testing.subject import Subject


def checks(subject: Subject) -> Iterator[Callable[[Subject], None]]:
    yield from (check_declared_calls, check_calls_before_fit, check_result_shapes)
    yield from (check_inputs_are_not_modified, check_saving_and_pickling)
    if any(map(subject.can, calls.SEEDED)):
        yield check_seeds_of_calls
    if subject.can("fill"):
        yield check_fill_changes_only_gaps
    if not subject.moves:
        yield check_arrays_of_cases


def check_declared_calls(subject: Subject) -> None:
    """It has exactly the calls in `can`, and the error for another names the models that have."""
    unknown = sorted(set(subject.entry.can) - set(calls.CALLS))
    require(not unknown, f"It declares {unknown}, which are not among {calls.CALLS}.")
    model = subject.create()
    for call in calls.CALLS:
        has = hasattr(model, call)
        require(has == subject.can(call), f"hasattr(model, {call!r}) is {has}, against its entry.")
        if not has:
            with refused(call, subject.name, *registry.models_that_can(call)):
                getattr(model, call)


def check_calls_before_fit(subject: Subject) -> None:
    """Each call says to fit first."""
    for call in subject.entry.can:
        with refused(f"{call} before fit", "fit first"):
            ask(subject.create(), call, subject.test)
    with TemporaryDirectory() as folder, refused("save before fit", "fit first"):
        subject.create().save(Path(folder, "model.npz"))


def check_result_shapes(subject: Subject) -> None:
    """Each declared call gives its documented type and shape, and not NaN alone."""
    model, data = subject.model, subject.test
    types = dict.fromkeys(("predict", "simulate", "infer_actions"), Forecast)
    wanted: dict[str, type] = {**types, "track": StepForecast, "log_likelihood": Likelihood}
    for call in subject.entry.can:
        try:
            result = ask(model, call, data)
        except NotImplementedError as error:
            raise AssertionError(f"It declares {call}, and does not implement it.") from error
        kind = wanted.get(call, object)
        require(isinstance(result, kind), f"{call} must give a {kind.__name__}, not {result!r}.")
        parts = [result.values] if isinstance(result, Likelihood) else [result]
        if isinstance(result, Forecast | StepForecast):
            parts = [result.mean, result.std, result.quantile(0.9)]
        for part in parts:
            shape = [own.shape for own in part] if isinstance(part, list) else part.shape
            expected = _shape(model, call, data, np.shape(part[0])[-1:])
            require(shape == expected, f"{call} must give the shape {expected}, not {shape}.")
        for name, values in calls.flattened(call, result).items():
            if call == "classify":
                require({*values} <= {*model.classes}, f"classify gives {values}, not its classes.")
            else:
                is_sound = np.isfinite(values).any() and not np.isinf(values).any()
                require(is_sound, f"{name} is infinite somewhere, or NaN everywhere.")


def check_inputs_are_not_modified(subject: Subject) -> None:
    """Neither `fit` nor a call writes into what it is given, even where that has gaps."""
    given = {name: subject.example(name) for name in examples.LENGTHS}
    given["gaps"] = examples.assigned(subject.test, "states", GAP, np.nan)
    given["gaps"] = examples.assigned(given["gaps"], "actions", GAP, np.nan)

    def content() -> dict[str, Any]:
        both = {name: (own.states, own.actions or []) for name, own in given.items()}
        return {name: np.hstack([np.vstack(part) for part in own]) for name, own in both.items()}

    before = content()
    model = subject.fit(data=given["data"], validation=given["validation"])
    require_same(content(), before, "fit must leave its data as it was")
    for call in subject.entry.can:
        takes_gaps = subject.moves or call in ("fill", "recall")
        ask(model, call, given["gaps" if takes_gaps else "test"])
        require_same(content(), before, f"{call} must leave its data as it was")


def check_saving_and_pickling(subject: Subject) -> None:
    """A loaded and an unpickled model are the model that was saved."""
    model, data = subject.model, subject.test
    expected = model.parameters | answers(model, data)
    for kind, other in (
        ("loaded", reloaded(model)),
        ("unpickled", pickle.loads(pickle.dumps(model))),
    ):
        found = other.parameters | answers(other, data)
        require_same(found, expected, f"The {kind} model must give the same answers")
        for name in ("options", "training", "curves", "classes"):
            ours, theirs = getattr(other, name), getattr(model, name)
            require(ours == theirs, f"The {kind} model has the {name} {ours}, and not {theirs}.")


def check_seeds_of_calls(subject: Subject) -> None:
    """A call that may draw takes `seed`, which decides its result."""
    model, data = subject.model, subject.test
    for call in filter(subject.can, calls.SEEDED):
        require("seed" in calls.parameters(model, call), f"{call} must take seed=.")
        first, again = (answers(model, data, [call], seed=7) for _ in range(2))
        require_same(again, first, "The same seed must give the same result")
        if call == "sample":
            other = answers(model, data, [call], seed=8)
            require(difference(other, first), "sample gives the same for another seed.")


def check_fill_changes_only_gaps(subject: Subject) -> None:
    """`fill` leaves no NaN, and returns known values as they were."""
    data = examples.assigned(subject.test, "states", ([0, GAP], [0, 1]), np.nan)
    given = np.concatenate(data.states)
    filled = calls.flattened("fill", ask(subject.model, "fill", data))["fill"]
    require(np.isfinite(filled).all(), "fill must leave no NaN.")
    require_same(np.where(np.isnan(given), np.nan, filled), given, "fill must keep what is known")


def check_arrays_of_cases(subject: Subject) -> None:
    """An array of cases serves as the rows of trajectories do, and gets arrays back."""
    arguments: dict[str, Any] = {}
    for name, keyword in (("data", "labels"), ("validation", "validation_labels")):
        data = subject.example(name)
        arguments[name] = np.concatenate(data.states)
        if data.labels:
            arguments[keyword] = np.repeat(data.labels, examples.LENGTHS[name])
    model, claim = subject.fit(**arguments), "An array must serve as Trajectories do"
    if getattr(model.options, "window", 1) == 1:  # longer ones would cross between trajectories
        require_same(model.parameters, subject.model.parameters, claim, ROUNDING)
    data = subject.test.excerpt([(0, 0, GAP)])
    (rows,) = data.states
    for call in subject.entry.can:
        labels = {"labels": data.labels * GAP} if data.labels and call == "log_likelihood" else {}
        result = ask(model, call, rows, **labels)
        result = result.values if isinstance(result, Likelihood) else result
        require(isinstance(result, np.ndarray), f"For an array, {call} must give an array.")
        if call == "classify":
            require_same(result.shape, (GAP,), "classify must give a label for each row")
        else:
            expected = calls.flattened(call, ask(model, call, data))
            require_same({call: result}, expected, claim, ROUNDING)


def reloaded(model: Model) -> Model:
    with TemporaryDirectory() as folder:
        model.save(Path(folder, "model.npz"))
        return load(Path(folder, "model.npz"), device=model.device)


def _shape(model: Model, call: str, data: Trajectories, own: tuple[int, ...]) -> object:
    """A list stands for a list of arrays. `own` is a last axis that the model may choose."""
    assert data.actions
    lengths, width = [len(piece) for piece in data.states], data.states[0].shape[1]
    if model.entry.form == "memories":
        return (sum(lengths),) if call == "energy" else (sum(lengths), width)
    if call == "sample":
        names, window = calls.parameters(model, call), getattr(model.options, "window", 1)
        if "data" in names:
            return [(COUNT, rows, width) for rows in lengths]
        if "rows" in names:
            return COUNT, ROWS, width + model.options.hidden
        return (COUNT, width) if window == 1 else (COUNT, window, width)
    if call == "drift":
        return ROWS, width + model.options.hidden
    whole = {"track": (1, ROWS, width), "classify": (len(data),)}
    each = {"log_likelihood": (), "infer_actions": data.actions[0].shape[1:], "transform": own}
    return whole.get(call) or [(rows, *each.get(call, (width,))) for rows in lengths]
