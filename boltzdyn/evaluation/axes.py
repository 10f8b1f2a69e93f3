"""What exhibits need to label their axes: the time step, and the names of the columns shown."""

import numpy as np

from boltzdyn.data.columns import unit_of
from boltzdyn.data.schema import Columns
from boltzdyn.evaluation.scores import Scores
from boltzdyn.evaluation.trained_run import TrainedRun


def evaluate(trained: TrainedRun, scores: Scores) -> None:
    schema = trained.model.schema
    known = {"time_step": schema.dt, "time_unit": schema.time_unit}
    if schema.actions and not schema.discrete:
        known["action_name"] = heading(schema.actions, 0)
    scores.add_examples({name: np.array(value) for name, value in known.items() if value})


def heading(columns: Columns, index: int) -> str:
    """A column's name with its unit; empty if it has no name."""
    name = columns.names[index] if columns.names else ""
    unit = columns.units[index] if columns.units else None
    return f"{name} [{unit}]" if name and unit and not unit_of(name) else name
