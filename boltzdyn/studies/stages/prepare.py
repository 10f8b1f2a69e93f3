"""Find a data set's files, and write its splits."""

from pathlib import Path, PurePath
from pkgutil import resolve_name

from boltzdyn.data.estimation import rejoined
from boltzdyn.data.public.fetch import fetch
from boltzdyn.data.split import SPLITS, Split
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import InputError
from boltzdyn.provenance.records import content_hash
from boltzdyn.studies.stages.task import Task


def run(task: Task) -> None:
    given = task.parameters
    load = resolve_name(code := f"{given['module']}:{given['function']}")
    if "user_files" in given:
        found = load([_checked(task, *file) for file in given["user_files"]], **given["arguments"])
    else:
        files = {PurePath(n).name: fetch(n, **source) for n, source in given["files"].items()}
        found = load(files, **given["arguments"])
    splits = [Split(own) if isinstance(own, Trajectories) else own for own in found]
    if [type(own) for own in splits] != [Split] * len(SPLITS):
        raise InputError(f"{code} must give three Trajectories or Splits: {', '.join(SPLITS)}.")
    if count := given.get("per_class"):
        splits[:2] = splits[0].few(count), splits[1].few(-(-count // 4))
    if given.get("rejoined"):  # older records lack it
        splits[0] = rejoined(*splits[:2])
    for name, split in zip(SPLITS, splits, strict=True):
        split.thinned(given["every"], given["limit"]).write(task.folder / f"{name}.npz")


def _checked(task: Task, name: str, sha256: str) -> Path:
    path = task.locations.get(sha256, Path(name))
    if content_hash(path) != sha256:
        raise InputError(f"{path} has changed since the study was started. Start it again.")
    return path
