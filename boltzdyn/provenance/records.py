"""The record that each job leaves beside its outputs.

A path in a record is a bare name for a file in the record's own folder, and otherwise starts at
the results folder, as in `store/<key>/model.npz`. So records hold wherever that folder is moved.
"""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from boltzdyn import storage
from boltzdyn.errors import InputError
from boltzdyn.provenance.code import digest

SUFFIX = ".record.json"
LINEAGE = "lineage.json"  # in a study's folder: copies of the records of all that led to it
STORE, PUBLISHED = "store", "published"
STATE = ".state"  # a folder of locks and of Snakemake's markers; never a result


def job_key(
    stage: str, parameters: Mapping[str, Any], inputs: Mapping[str, Iterable[str]], code: str
) -> str:
    return digest([stage, parameters, {role: list(inputs[role]) for role in inputs}, code])


def file_hash(path: Path) -> str:
    with storage.reading(path, "result"), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Record:
    """How one job was run. It holds no user name, host name, absolute path or variable.

    Attributes:
        name, stage: what the job is.
        key: the hash of the stage, the parameters, the inputs' paths and the code.
        command: runs the job again from the checkout's root. Add `--results` for another folder.
        parameters, seed: the job's settings, with every default resolved.
        inputs, outputs: the SHA-256 of each file. A bare name is in the record's folder, and other
            paths start at the results folder.
        code: the hash of each module that the job imports, and of all together.
        git: the commit, and whether the tree had changes outside `results/`. A package that was
            installed from a Git address has that commit but not the address, and any other null.
        packages: the versions of Python and of every package that the job imported, plugins too.
        processor, device, threads: what it ran on.
        started, seconds, peak_memory_mb: the start, time and memory of the process that finished
            it.
        cells: for a table, the runs behind each cell.
    """

    name: str
    stage: str
    key: str
    command: str
    parameters: dict[str, Any]
    seed: int | None
    inputs: dict[str, dict[str, str]]  # role → path → hash
    outputs: dict[str, str]  # name → hash
    code: dict[str, Any]
    git: dict[str, Any]
    packages: dict[str, str]
    processor: str
    device: str
    threads: int
    started: str
    seconds: float
    peak_memory_mb: int
    cells: dict[str, dict[str, list[str]]] = field(default_factory=dict)  # row → column → runs

    @classmethod
    def parse(cls, content: dict[str, Any], path: Path) -> Self:
        try:
            record = cls(**{f.name: content[f.name] for f in fields(cls) if f.name in content})
            paths = [*record.outputs, *record.input_hashes]
            key = job_key(record.stage, record.parameters, record.inputs, record.code["hash"])
        except (TypeError, AttributeError, KeyError) as error:
            raise InputError(f"{path} is damaged, or not a boltzdyn record: {error}") from error
        if key != record.key:
            raise InputError(f"{path} was changed: its key is not that of its content.")
        if any(Path(name).is_absolute() or ".." in Path(name).parts for name in paths):
            raise InputError(f"{path} is damaged: it names a file outside the results folder.")
        return record

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.parse(storage.read_json(path, "record"), path)

    def write(self, folder: Path) -> None:
        storage.write_json(folder / (self.name + SUFFIX), "record", asdict(self))

    @property
    def input_hashes(self) -> dict[str, str]:
        return {path: sha for role in self.inputs.values() for path, sha in role.items()}


def records_in(folder: Path) -> list[Record]:
    return [Record.read(path) for path in sorted(folder.glob(f"*{SUFFIX}"))]


def readable_records(folder: Path) -> Iterator[Record]:
    """Without those that are damaged, or that a job running beside this one has just removed."""
    for path in sorted(folder.glob(f"*{SUFFIX}")):
        with suppress(InputError):
            yield Record.read(path)


def record_of(path: Path) -> Record | None:
    """The record that lists a file among its outputs."""
    return next((r for r in readable_records(path.parent) if path.name in r.outputs), None)


def locate(path: str, folder: Path, results: Path) -> Path:
    """Where a path from a record in `folder` leads."""
    return results / path if "/" in path else folder / path


def content_hash(path: Path) -> str:
    """Of a user's file, or of the names and contents of all files in a folder."""
    if not path.is_dir():
        return file_hash(path)
    members = sorted(member for member in path.rglob("*") if member.is_file())
    listing = [(member.relative_to(path).as_posix(), file_hash(member)) for member in members]
    return hashlib.sha256(repr(listing).encode()).hexdigest()
