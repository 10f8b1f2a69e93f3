"""Make one figure or table from the numbers in a study's folder."""

from importlib import import_module

from boltzdyn.figures.exhibits import EXHIBITS
from boltzdyn.figures.numbers import Numbers
from boltzdyn.studies.stages.task import Task


def run(task: Task) -> None:
    name = task.parameters["exhibit"]
    make = getattr(import_module(EXHIBITS[name].module), task.parameters["function"])
    numbers = Numbers.read(task.inputs["numbers"][0].parent)
    task.cells = make(numbers).save(task.folder / name, numbers.notice)
