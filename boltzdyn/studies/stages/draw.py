"""Make one figure or table from the numbers in a study's folder."""

from boltzdyn import registry
from boltzdyn.figures.numbers import Numbers
from boltzdyn.studies.stages.task import Task


def run(task: Task) -> None:
    given, numbers = task.parameters, Numbers.read(task.inputs["numbers"][0].parent)
    make = registry.find(registry.ExhibitEntry, given["kind"]).implementation()
    exhibit = make(numbers, **given["options"])
    task.cells = exhibit.save(task.folder / given["exhibit"], numbers.notice)
