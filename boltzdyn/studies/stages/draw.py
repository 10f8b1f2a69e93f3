"""Make one figure or table from the numbers in a study's folder."""

from boltzdyn import registry
from boltzdyn.figures.numbers import Numbers
from boltzdyn.figures.tables import Table
from boltzdyn.studies.stages.task import Task


def run(task: Task) -> None:
    given, numbers = task.parameters, Numbers.read(task.inputs["numbers"][0].parent)
    entry = registry.find(registry.ExhibitEntry, given["kind"])
    exhibit = entry.implementation()(numbers, **given["options"])
    exhibit.title = exhibit.title or entry.caption
    if isinstance(exhibit, Table):  # one manuscript may hold the same table of two studies
        exhibit.label = exhibit.label or f"{numbers.study['name']}-{given['exhibit']}"
    task.cells = exhibit.save(task.folder / given["exhibit"], numbers.notice)
