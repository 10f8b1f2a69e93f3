"""Make one figure or table from the numbers in a study's folder."""

from boltzdyn import registry
from boltzdyn.figures.numbers import Numbers
from boltzdyn.studies.stages.task import Task


def run(task: Task) -> None:
    name = task.parameters["exhibit"]
    make = registry.find(registry.ExhibitEntry, name).implementation()
    numbers = Numbers.read(task.inputs["numbers"][0].parent)
    task.cells = make(numbers).save(task.folder / name, numbers.notice)
