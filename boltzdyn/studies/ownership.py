"""Which study a folder of results belongs to. Two files of one name must not share a folder."""

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from boltzdyn import storage
from boltzdyn.errors import InputError
from boltzdyn.provenance.code import digest
from boltzdyn.provenance.records import STATE, readable_records
from boltzdyn.provenance.study_file import as_written, exhibits_of, read_study
from boltzdyn.studies.jobs import Job

OWNERS = f"{STATE}/owners.json"  # in the results folder
SHIPPED = ["shipped"]


def marks_of(study_file: Path, results: Path) -> list[str]:
    """What knows a study's file again, after the results have moved with it or without it."""
    whole = study_file.resolve()
    return [digest(str(whole)), digest(os.path.relpath(whole, results.resolve()))]


def owners(results: Path) -> dict[str, list[str]]:
    """The marks of each folder's study."""
    with suppress(InputError, KeyError):
        return dict(storage.read_json(results / OWNERS, "owners")["folders"])
    return {}


def claim(results: Path, folder: str, marks: list[str]) -> None:
    if (known := owners(results)).get(folder) != marks:
        storage.write_json(results / OWNERS, "owners", {"folders": known | {folder: marks}})


def check_owner(results: Path, folder: str, study: Mapping[str, Any], marks: list[str]) -> None:
    """Refuse a folder that holds another study's results."""
    try:
        held = read_study(results / folder)
    except InputError:
        return
    if (known := owners(results).get(folder)) and marks:
        is_same = set(known) & set(marks) or _plain(held) == _plain(study)
    else:  # from a clone, or from a version that kept no marks
        is_same = held["title"] == study["title"] and _hashes(held) in ([], _hashes(study))
    if not is_same:
        raise InputError(
            f"{results / folder} holds another study of this name, {held['title']!r}. Rename your "
            "study's file, or choose another folder with --config results=FOLDER. If it is the "
            "same study, move that folder away; its models stay in the store."
        )


def check_unclaimed(folder: Path, jobs: Iterable[Job]) -> None:
    """Refuse to write over a user's files. Those of a job that has lost its record are its own."""
    known = {record.name for record in readable_records(folder)}
    with suppress(InputError):
        known |= exhibits_of(read_study(folder)).keys()
    if known or (folder / STATE).exists():
        known.add("collect")
    for path in (folder / name for job in jobs if job.name not in known for name in job.outputs):
        if path.exists():
            raise InputError(f"{path} is no study's result, and would be replaced. Move it first.")


def _plain(study: Mapping[str, Any]) -> Any:
    return json.loads(json.dumps(as_written(study))), _hashes(study)


def _hashes(study: Mapping[str, Any]) -> list[str]:
    return [sha for dataset in study["datasets"].values() for sha in dataset.get("hashes", ())]
