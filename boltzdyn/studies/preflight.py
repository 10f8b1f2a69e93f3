"""Checks that need more than a study's file, made before its first job."""

import json
import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from boltzdyn.errors import InputError
from boltzdyn.studies import limits
from boltzdyn.studies.plan import Plan
from boltzdyn.studies.run import own_locations


def check_as_typed(config: Mapping[str, Any], words: Sequence[str]) -> None:
    """Snakemake reads `results=010` as 10, and `results=2024_01` as 202401."""
    typed = [word.removeprefix("results=") for word in words if word.startswith("results=")]
    read = config.get("results", "")
    if typed and not isinstance(read, str) and typed[-1] != str(read):
        raise InputError(f"Snakemake reads {typed[-1]} as {read!r}. Write results=./{typed[-1]}")


def check_results(folder: Path) -> None:
    nearest = next(own for own in (folder, *folder.absolute().parents) if os.path.lexists(own))
    if not nearest.is_dir():
        raise InputError(f"results must be a folder, but {nearest} is not one.")


def check_arguments(plan: Plan) -> None:
    """A job gets its part of the study, and the places of its files, on its command line."""
    for job in (plan.collect, *(job for job in plan.stored.values() if job.stage == "prepare")):
        texts = job.arguments(), json.dumps(own_locations(job, plan.locations))
        advice = "Name folders in place of many files, or divide the study."
        size = max(len(text.encode()) for text in texts)
        limits.check("A job's settings take", size, limits.ARGUMENT, "bytes", advice)


def check_user_files(plan: Plan, results: Path) -> None:
    """Read the files that no job has yet read so, as their jobs will. It loads the readers."""
    for job in plan.stored.values():
        if "user_files" not in (given := job.parameters):
            continue
        if (results / job.folder / job.record).exists():
            continue
        load = resolve_name(f"{given['module']}:{given['function']}")
        paths = [Path(plan.locations[sha256]) for _, sha256 in given["user_files"]]
        try:
            with warnings.catch_warnings(action="ignore"):  # the job gives them
                load(paths, **given["arguments"])
        except InputError as error:
            hint = " In a study, such an option goes under `reading`." * ("(--" in str(error))
            raise InputError(f"{plan.study['name']}.yaml: {error}{hint}") from None
