"""A study as a crate carries it: one folder with its YAML file and the user's data."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any, Self

import yaml

from boltzdyn.errors import InputError
from boltzdyn.provenance.archive import Archive
from boltzdyn.provenance.records import Record
from boltzdyn.provenance.study_file import as_written, read_study
from boltzdyn.provenance.user_files import UserFile, find, user_files

FOLDER = "study"
HOMES = "home", "Users"


@dataclass(frozen=True)
class PortableStudy:
    name: str
    content: dict[str, Any]  # of its YAML file, with every default filled in
    data: dict[str, Path]  # the place of a file or folder in the crate → where it is now
    hashes: dict[str, str]  # of the same places

    @classmethod
    def of(cls, archive: Archive, data: Path | None) -> Self:
        study = read_study(archive.folder)
        content, listed = as_written(study), user_files(study, archive)
        files = list(dict.fromkeys(file for own in listed.values() for file in own))
        _refuse_homes(files)
        # The study may itself be in a crate.
        folders = [archive.results.parent / FOLDER, *([data] if data else [])]
        found = {file: path for file in files if (path := find(file, archive, folders))}
        if lost := [str(file.path) for file in files if file not in found]:
            raise InputError(
                f"Cannot find {', '.join(lost)} as the study read it: it has moved or changed. "
                "Name a folder that holds the original with --data, or run the study again."
            )
        places = _places(files, PurePosixPath(f"{study['name']}.yaml"))
        for name, dataset in list(content["datasets"].items()):
            if name in listed:
                dataset["paths"] = [str(places[file]) for file in listed[name]]
            elif dataset["source"] == "files":  # no run used it, so it is not passed on
                del content["datasets"][name]
        inside = {f"{FOLDER}/{place}": file for file, place in places.items()}
        sources = {place: found[file] for place, file in inside.items()}
        return cls(study["name"], content, sources, {p: file.sha256 for p, file in inside.items()})

    @property
    def place(self) -> str:
        return f"{FOLDER}/{self.name}.yaml"

    def read_by(self, record: Record) -> list[str]:
        """The places of the files that a job read: its parameters hold their hashes."""
        parameters = str(record.parameters) if record.stage == "prepare" else ""
        return [place for place, sha256 in self.hashes.items() if sha256 in parameters]

    def texts(self) -> dict[str, str]:
        """The study's file, and the configuration that chooses it, by their places."""
        return {
            place: yaml.dump(content, Dumper=_Dumper, sort_keys=False, allow_unicode=True)
            for place, content in (
                (self.place, self.content),
                ("config.yaml", {"study": self.place}),
            )
        }


def _refuse_homes(files: list[UserFile]) -> None:
    """A record cannot be reworded, as its key covers its text."""
    for path in (file.path for file in files):
        outside = path.is_absolute() or ".." in path.parts
        if outside and {*HOMES, Path.home().name} & set(path.parts[:-1]):
            raise InputError(
                f"The study's records hold the path {path}, which may name a user. Run the study "
                "again, with that path either absolute or inside the folder of the study's file."
            )


def _places(files: list[UserFile], study_file: PurePosixPath) -> dict[UserFile, PurePosixPath]:
    """A file keeps its path if it can, and always its name, which is in its job's key."""
    places: dict[UserFile, PurePosixPath] = {}
    for file in files:
        path, taken = file.path, [study_file, *places.values()]
        if path.is_absolute() or ".." in path.parts or any(_overlap(path, p) for p in taken):
            path = PurePosixPath(f"data-{file.sha256[:8]}", "" if path.name == ".." else path.name)
        places[file] = path
    return places


def _overlap(first: PurePosixPath, second: PurePosixPath) -> bool:
    """Whether one is or holds the other, also on a disk that ignores letter case."""
    return all(
        a.casefold() == b.casefold() for a, b in zip(first.parts, second.parts, strict=False)
    )


class _Dumper(yaml.SafeDumper):  # type: ignore[misc]
    """Quotes a text like 1e3, which a study's reader would take for a number."""


_Dumper.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?[\d.]+[eE][-+]?\d+$"), list("-+0123456789")
)
