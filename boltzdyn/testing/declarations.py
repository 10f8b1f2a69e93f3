"""Checks that `gaps`, `uneven_times`, `actions` and `labels` are true exactly where declared."""

from collections.abc import Callable, Iterator

import numpy as np

from boltzdyn.core.model import Model
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.testing import examples
from boltzdyn.testing.assertions import difference, refused, require, require_same
from boltzdyn.testing.calls import GAP, answers, brief_answers
from boltzdyn.testing.subject import Subject


def checks(subject: Subject) -> Iterator[Callable[[Subject], None]]:
    yield from (check_gaps, check_uneven_times, check_actions, check_labels)


def check_gaps(subject: Subject) -> None:
    """After a missing state, `predict` goes on with a band that is wider, or else is NaN."""
    if not subject.can("predict"):
        require(not subject.entry.gaps, "It declares gaps, which is about predict, and has none.")
        return
    model, data = subject.model, subject.test
    whole = model.predict(data, adaptive=False)
    forecast = model.predict(examples.assigned(data, "states", GAP, np.nan), adaptive=False)
    mean = forecast.mean[-1]
    require(np.isfinite(mean[GAP]).all(), "The missing state itself must be forecast.")
    if subject.entry.gaps:
        require(np.isfinite(mean[GAP:]).all(), "It declares gaps, but predict is NaN after one.")
        ratio = np.mean(forecast.std[-1][GAP + 1] / whole.std[-1][GAP + 1])
        if ratio < 1:  # a mixture's band widens only on average: as a row may add to its doubt
            ratio = _mean_widening(model, subject.example("data"))
        require(ratio > 1, f"After a gap the band must widen, and is {ratio:.3g} times as wide.")
    else:
        require(np.isnan(mean[GAP + 1]).all(), "predict goes on after a gap, so declare gaps.")
        require(np.isfinite(mean[-1]).all(), "predict must resume once a gap is out of reach.")


def _mean_widening(model: Model, data: Trajectories) -> float:
    gaps = examples.assigned(data, "states", np.s_[GAP::2], np.nan)
    wide, usual = (
        np.concatenate([std[GAP + 1 :: 2] for std in model.predict(own, adaptive=False).std])
        for own in (gaps, data)
    )
    return float(np.mean(wide / usual))


def check_uneven_times(subject: Subject) -> None:
    """Uneven times are heeded, or else refused."""
    model, data = subject.model, examples.uneven(subject.test)
    if not subject.entry.uneven_times:
        with refused("a fit to uneven times, which it does not declare", "uneven"):
            subject.fit(alter=examples.uneven)
        with refused("a call on uneven times, which it does not declare", "uneven"):
            brief_answers(model, data)
        return
    changed = difference(brief_answers(model, data), brief_answers(model, subject.test))
    require(changed, "It declares uneven_times, but its answers ignore the times.")
    changed = difference(subject.fit(alter=examples.uneven).parameters, model.parameters)
    require(changed, "It declares uneven_times, but its training ignores the times.")


def check_actions(subject: Subject) -> None:
    """Training on other actions gives other answers if it declares `actions`, and else the same."""

    def alter(data: Trajectories) -> Trajectories:
        return examples.assigned(data, "actions", ..., lambda actions: actions[::-1] + 0.5)

    models = subject.fit(alter=alter), subject.model
    found, expected = (brief_answers(model, subject.test) for model in models)
    if not subject.entry.actions:
        require(not subject.can("infer_actions"), "It declares infer_actions, but not actions.")
        require_same(found, expected, "It does not declare actions, so they must not matter")
        found = brief_answers(subject.model, subject.test.replace(actions=None))
        require_same(found, expected, "It does not declare actions, so it must need none")
        return
    if subject.can("infer_actions"):
        found, expected = (answers(model, subject.test, ["infer_actions"]) for model in models)
    require(difference(found, expected), "It declares actions, but learns nothing from them.")


def check_labels(subject: Subject) -> None:
    """It learns from labels if it declares them. Otherwise it refuses `labels=`."""
    data = subject.example("data")
    other = sorted(examples.labelled(data).labels or ())
    expected = brief_answers(subject.model, subject.test)
    if not subject.entry.labels:
        require(not subject.can("classify"), "It declares classify, but not labels.")
        with refused("labels=, which it does not declare", "takes no labels"):
            subject.fit(labels=other)
        found = brief_answers(subject.fit(alter=examples.labelled), subject.test)
        require_same(found, expected, "It does not declare labels, so the data's must not matter")
        return
    classes = subject.model.classes
    require({*classes} == {*examples.LABELS}, f"Its classes must be the labels, not {classes}.")
    model = subject.fit(data=data.replace(labels=None), labels=other)
    changed = difference(brief_answers(model, subject.test), expected)
    require(changed, "It declares labels, but learns nothing from them.")
