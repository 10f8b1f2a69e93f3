"""Checks of `fit`: refusals, seeds, monitoring, patience and warm starts."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from boltzdyn.core.model import Model
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.testing import examples
from boltzdyn.testing.assertions import ROUNDING, difference, refused, require, require_same
from boltzdyn.testing.calls import answers, brief_answers
from boltzdyn.testing.interface import reloaded
from boltzdyn.testing.subject import Subject
from boltzdyn_kernels.portable import Array

MOST_EPOCHS = 40
NEAR = 0.05  # of the distance to a wrong result; a penalty acts otherwise under the old scaling


def checks(subject: Subject) -> Iterator[Callable[[Subject], None]]:
    yield from (check_refused_fit, check_seed_and_fresh_start, check_monitor)
    yield check_warm_start_of_untrained_model
    if subject.iterates:
        yield from (check_patience, check_warm_start_keeps_weights)
    elif subject.entry.form == "memories":
        yield check_warm_start_adds_memories
    else:
        yield check_warm_start_solves_again


def check_refused_fit(subject: Subject) -> None:
    """A fit that is refused, early or late, leaves the model as it was."""
    wider = examples.with_constant(subject.example("validation"), "states", 1)
    mistakes: dict[str, dict[str, Any]] = {
        "an unknown rule": {"rule": "no-such-rule"},
        "an unknown option": {"no_such_option": 1},
        "patience without validation": {"patience": 2, "validation": None},
        "validation data of another width": {"validation": wider},
    }
    if subject.moves:
        single = [(index, 0, 1) for index in range(len(examples.LENGTHS["data"]))]
        mistakes["data without a step"] = {"data": subject.example("data").excerpt(single)}
    model, untrained, other = subject.model, subject.create(), _contrary(subject)
    expected, training, curves = (
        brief_answers(model, subject.test),
        {**model.training},
        [*model.curves],
    )
    for mistake, arguments in mistakes.items():
        for own, warm in ((model, False), (model, True), (untrained, False)):
            with refused(f"a fit with {mistake}"):
                subject.fit(own, warm_start=warm, **other | arguments)
        claim = f"A fit with {mistake} must leave the model as it was"
        require_same(brief_answers(model, subject.test), expected, claim)
        require((model.training, model.curves) == (training, curves), f"{claim}, with its curves.")
        with refused(f"a call after only a fit with {mistake}", "fit first"):
            brief_answers(untrained, subject.test)


def check_seed_and_fresh_start(subject: Subject) -> None:
    """Every fit takes `seed`, and by default owes nothing to an earlier fit."""
    arguments: dict[str, Any] = _contrary(subject) | {"seed": 7}
    new, again = (subject.fit(model, **arguments) for model in (None, subject.model))
    found, expected = (brief_answers(model, subject.test) for model in (again, new))
    require_same(found, expected, "With one seed, a trained model must learn what a new one does")
    require(again.curves == new.curves, "A second fit must start its curves afresh.")


def check_monitor(subject: Subject) -> None:
    """`monitor` changes nothing that is learned, and adds to the curves of an iterative rule."""
    plain, watched = subject.model, subject.fit(monitor=subject.test)
    found, expected = (brief_answers(model, subject.test) for model in (watched, plain))
    require_same(found, expected, "monitor must change nothing that is learned")
    if subject.iterates:
        require(len(watched.curves) == len(plain.curves) > 0, "Each epoch must add to curves.")
        last = watched.curves[-1]
        added = [last[name] for name in last.keys() - plain.curves[-1].keys()]
        require(added and np.isfinite(added).all(), f"monitor must add finite numbers to {last}.")


def check_patience(subject: Subject) -> None:
    """Training stops once the validation score worsens, and keeps the best epoch; 0 the last."""
    contrary = _contrary(subject)["data"]  # learning this must harm the validation score
    steady: dict[str, Any] = {"schedule": "constant"} if "schedule" in subject.rule_options else {}
    if "learning_rate" in subject.rule_options:  # at first, any data teaches it something
        steady["learning_rate"] = 10 * subject.model.training["learning_rate"]

    def fit(epochs: int, patience: int) -> Model:
        settings: dict[str, Any] = steady | {"epochs": epochs, "patience": patience}
        return subject.fit(subject.model, data=contrary, warm_start=True, **settings)

    stopped = fit(MOST_EPOCHS, 1)
    scores = [_score(row) for row in stopped.curves][:MOST_EPOCHS]
    worse = np.flatnonzero(np.diff(scores) >= 0)
    require(len(worse), f"The validation score never worsens on contrary data: {scores}.")
    epochs = int(worse[0]) + 1
    best, last = fit(epochs, 0), fit(epochs + 1, 0)
    phases, rest = divmod(len(last.curves), epochs + 1)
    require(phases and not rest, "With patience=0, every epoch must be run.")
    moved = [n for n, values in best.parameters.items() if difference(last.parameters[n], values)]
    require(moved, "With patience=0 the last epoch must be kept, although it is not the best.")
    kept = [
        name for name in moved if not difference(stopped.parameters[name], best.parameters[name])
    ]
    # Each later phase has a best epoch of its own.
    require(
        kept == moved or (phases > 1 and kept), f"patience=1 must keep epoch {epochs}, the best."
    )
    ran = len(stopped.curves)
    is_early = ran == epochs + 1 if phases == 1 else ran < phases * MOST_EPOCHS
    require(is_early, f"patience=1 must stop after epoch {epochs + 1}, and ran {ran}.")


def check_warm_start_of_untrained_model(subject: Subject) -> None:
    """It is a plain fit."""
    models = subject.fit(warm_start=True), subject.model
    found, expected = (brief_answers(model, subject.test) for model in models)
    require_same(found, expected, "warm_start on an untrained model must be a plain fit")


def check_warm_start_keeps_weights(subject: Subject) -> None:
    """With the least of training, nothing moves: there is no new start, and no pretraining."""
    has_rate, before = "learning_rate" in subject.rule_options, subject.model
    least: dict[str, Any] = _contrary(subject) | {"epochs": 1}
    if has_rate:
        least["learning_rate"] = 1e-12
    for kind, model in (("trained", subject.model), ("loaded", reloaded(before))):
        subject.fit(model, warm_start=True, **least)
        _require_same_scaling(model, before)
        claim = f"A warm start of a {kind} model must go on from its weights"
        if has_rate:
            require_same(model.parameters, before.parameters, claim, ROUNDING)
        else:
            _require_nearer(
                model.parameters, before.parameters, subject.fit(**least).parameters, claim
            )


def check_warm_start_solves_again(subject: Subject) -> None:
    """A closed form keeps its scaling, and is solved for the new data alone."""
    before, other = subject.model, _contrary(subject)

    def answer(model: Model) -> dict[str, Array]:
        found = answers(model, other["validation"], subject.entry.can[:1])
        return dict([next(iter(found.items()))])

    new, old = answer(subject.fit(**other)), answer(before)
    for kind, model in (("trained", subject.model), ("loaded", reloaded(before))):
        subject.fit(model, warm_start=True, **other)
        _require_same_scaling(model, before)
        claim = f"A warm start of a {kind} closed form must answer much as a new fit does"
        _require_nearer(answer(model), new, old, claim)


def check_warm_start_adds_memories(subject: Subject) -> None:
    """Storing patterns in two goes is storing them all."""
    first, second = subject.example("data"), subject.test
    both = subject.fit(data=Trajectories(first.states + second.states))
    for kind, model in (("trained", subject.model), ("loaded", reloaded(subject.model))):
        subject.fit(model, data=second, warm_start=True)
        claim = f"A warm start must add to the memories of a {kind} model"
        require_same(model.parameters, both.parameters, claim, ROUNDING)


def _contrary(subject: Subject) -> dict[str, Any]:
    """Training and validation data with the opposite laws, and another centre and scale."""
    sets = {name: subject.example(name, sign=-1) for name in ("data", "validation")}
    if subject.values == "bits":
        return sets
    return {
        n: examples.assigned(d, "states", ..., lambda x: 1.5 * x + 0.2) for n, d in sets.items()
    }


def _score(row: Mapping[str, float]) -> float:
    if "validation_log_likelihood" in row:
        return -row["validation_log_likelihood"]
    require("validation_score" in row, f"With patience, curves must hold validation_score: {row}.")
    return row["validation_score"]


def _require_same_scaling(model: Model, before: Model) -> None:
    def scaling(own: Model) -> dict[str, Array]:
        both = {"states": own.schema.states, "actions": own.schema.actions}
        return {kind: np.r_[c.scaler.centre, c.scaler.scale] for kind, c in both.items() if c}

    require_same(scaling(model), scaling(before), "A warm start must keep the scaling")


def _require_nearer(
    found: Mapping[str, Array], wanted: Mapping[str, Array], other: Mapping[str, Array], claim: str
) -> None:
    near, far = (
        np.sqrt(sum(np.nansum((own[name] - wanted[name]) ** 2) for name in wanted))
        for own in (found, other)
    )
    is_near = near <= NEAR * far or not difference(found, wanted, ROUNDING)
    require(is_near, f"{claim}, but lies {near:.3g} away, where ignoring that gives {far:.3g}.")
