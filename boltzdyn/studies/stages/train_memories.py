"""Store a data set's cases in an associative memory."""

from boltzdyn.data.split import Split
from boltzdyn.studies.stages.outcome import train
from boltzdyn.studies.stages.task import Task


def run(task: Task) -> None:
    (patterns,) = Split.read(*task.inputs["train"]).data.states
    train(task, task.parameters["model"], patterns)
