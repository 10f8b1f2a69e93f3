"""Finding the files from which a finished study read its data, by their hashes."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from boltzdyn.errors import InputError
from boltzdyn.provenance.archive import Archive
from boltzdyn.provenance.environment import PIPELINE_ROOT
from boltzdyn.provenance.locations import recalled
from boltzdyn.provenance.records import STORE, content_hash


@dataclass(frozen=True)
class UserFile:
    """A file or a folder of a data set. `path` is as the study has it."""

    path: PurePosixPath
    sha256: str


def user_files(study: Mapping[str, Any], archive: Archive) -> dict[str, list[UserFile]]:
    """The files of each data set that has some and that a run has used."""
    used = {name for block in study["runs"] for name in block["dataset"] or study["datasets"]}
    return {
        name: [
            UserFile(PurePosixPath(path), sha256)
            for path, sha256 in zip(dataset["paths"], _hashes(dataset, archive), strict=True)
        ]
        for name, dataset in study["datasets"].items()
        if dataset["source"] == "files" and name in used
    }


def _hashes(dataset: Mapping[str, Any], archive: Archive) -> list[str]:
    if "hashes" in dataset:
        return list(dataset["hashes"])
    known: dict[str, str] = {}  # in version 1, only the job that read a file has its hash
    for record in archive.lineage.values():
        if record.stage == "prepare":
            known |= record.parameters["arguments"].get("paths", {})
    return [known[path] for path in dataset["paths"]]


def find(file: UserFile, archive: Archive, folders: list[Path]) -> Path | None:
    """Where a file is now, with the content that the study read. `folders` are searched last."""
    for path in _candidates(file, archive, folders):
        with suppress(InputError, OSError):  # what cannot be read is of no use
            if (path.is_file() or path.is_dir()) and content_hash(path) == file.sha256:
                return path
    return None


def _candidates(file: UserFile, archive: Archive, folders: list[Path]) -> Iterator[Path]:
    """The cheapest first, as each has to be hashed."""
    for key, record in archive.lineage.items():
        if record.stage == "prepare":
            remembered = recalled(archive.results / STORE / key)
            if file.sha256 in remembered:
                yield remembered[file.sha256]
    yield archive.results.parent / file.path
    folders = [PIPELINE_ROOT / "workflow" / "studies", *folders]
    for folder in folders:
        yield from (path for path in (folder, *folder.rglob("*")) if path.name == file.path.name)
    for folder in folders:  # it may have been renamed
        yield from (path for path in folder.rglob("*") if path.is_file())
        yield folder
