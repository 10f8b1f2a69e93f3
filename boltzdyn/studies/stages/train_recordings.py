"""Train one forecasting model on a data set's trajectories."""

from functools import partial

from boltzdyn.data.split import Split
from boltzdyn.studies.stages.latency import timings
from boltzdyn.studies.stages.outcome import train
from boltzdyn.studies.stages.task import Task


def run(task: Task) -> None:
    given = task.parameters
    training, validation = (Split.read(*task.inputs[role]).data for role in ("train", "validation"))
    timed = partial(timings, training, given["model_options"])
    train(task, f"{given['model']} {given['rule']}", training, timed, validation=validation)
