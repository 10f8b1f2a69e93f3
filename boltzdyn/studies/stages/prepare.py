"""Fetch a data set's files, and write its splits."""

from importlib import import_module
from pathlib import PurePath

from boltzdyn.data.public.fetch import fetch
from boltzdyn.data.split import SPLITS
from boltzdyn.studies.stages.task import Task


def run(task: Task) -> None:
    given = task.parameters
    files = {PurePath(n).name: fetch(n, **source) for n, source in given["files"].items()}
    load = getattr(import_module(given["module"]), given["function"])
    for name, split in zip(SPLITS, load(files, **given["arguments"]), strict=True):
        split.thinned(given["every"], given["limit"]).write(task.folder / f"{name}.npz")
