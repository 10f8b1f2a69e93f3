"""The command `classify`."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from boltzdyn.cli.apply import applies
from boltzdyn.cli.output import say
from boltzdyn.errors import InputError

if TYPE_CHECKING:
    from boltzdyn.cli.job import Application


@applies("classify")
def classify(job: "Application") -> None:
    """Give each row its class, with probabilities; under a model of motion, each trajectory."""
    import numpy as np
    import pyarrow as pa

    from boltzdyn.data.labels import as_class

    model, table, truth = job.model, job.table, job.data.labels
    if len(model.classes) < 2:
        raise InputError(f"This {model.name} knows no classes. Fit it with --labels.")
    names = [f"probability_{label}" for label in model.classes]
    job.reserve(["class", *names])
    pieces = _probabilities(job)
    found, owners = table.per_row(pieces), table.trajectory
    shown = [found]  # as one line: where labels alternate, trajectories are single rows
    if model.entry.form != "static":  # one row for each trajectory, with the keys of its first
        numbers, firsts = np.unique(owners, return_index=True)
        firsts = np.sort(firsts[numbers >= 0])
        keys = {name: text.take(firsts) for name, text in table.keys.items()}
        found, owners = found[firsts], owners[firsts]
        job = replace(job, table=replace(table, keys=keys, trajectory=owners, step=0 * owners))
    best = [None if np.isnan(row).any() else model.classes[row.argmax()] for row in found]
    summary: dict[str, Any] = {"classes": model.classes}
    if truth:
        truth = [as_class(label, model.classes) for label in truth]
        pairs = zip(best, owners, strict=True)
        right = [str(label) == str(truth[owner]) for label, owner in pairs if owner >= 0]
        summary["accuracy"] = sum(right) / len(right)
        say(f"{sum(right):,} of {len(right):,} classes are those that the files give.")
    classes = pa.array(["" if label is None else str(label) for label in best])
    job.deliver({"class": classes, **dict(zip(names, found.T, strict=True))}, summary)
    job.draw("probabilities of the classes", names, None, shown)


def _probabilities(job: "Application") -> list[Any]:
    """A (rows, classes) array for each trajectory."""
    import numpy as np

    model, data = job.model, job.data.replace(labels=None)
    lengths = [len(piece) for piece in data.states]
    if model.entry.form != "static":
        each = model.classify(data, probabilities=True)
        return [np.tile(own, (rows, 1)) for own, rows in zip(each, lengths, strict=True)]
    # As arrays, rows are classified one by one, but units are not checked.
    states = model.schema.align(data, "data", uneven=True, needs_actions=False).data.states
    if getattr(model.options, "window", 1) > 1:
        return [model.classify(piece, probabilities=True) for piece in states]
    found = model.classify(np.concatenate(states), probabilities=True)
    return np.split(found, np.cumsum(lengths)[:-1])
