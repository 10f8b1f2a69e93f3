"""Planning a finished study again with today's code, and pairing its jobs with their records.

Keys change with the code, so a run is recognised by its labels.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from boltzdyn import storage
from boltzdyn.errors import InputError
from boltzdyn.provenance.archive import Archive, key_in
from boltzdyn.provenance.explain import describe_run
from boltzdyn.provenance.records import LINEAGE, Record
from boltzdyn.provenance.selection import RUN_LABELS, Listed, Selection, labels_of
from boltzdyn.provenance.study_file import OUTCOMES, read_study
from boltzdyn.provenance.user_files import find, user_files
from boltzdyn.provenance.verify import describe_commit
from boltzdyn.studies.jobs import Job
from boltzdyn.studies.plan import Plan

Renamed = dict[tuple[str, str], str]  # a data set and a model's label → the model that ran


@dataclass(frozen=True)
class Replanned:
    plan: Plan
    pairs: list[tuple[Listed, Listed]]  # each run as it was, and as it is planned now
    jobs: list[Job]  # inputs first
    records: dict[str, Record]  # of the original jobs, by today's keys


def replan(selection: Selection, runs: list[Listed]) -> Replanned:
    assert selection.collected is not None
    archive, everything = selection.archive, selection.collected.parameters["runs"]
    renamed = dict(_renamed(everything, archive))
    advice = f"Check out {describe_commit(selection.collected)}, and run the study there."
    try:
        plan = Plan(_study(archive, renamed))
    except InputError as error:
        raise InputError(f"Today's code cannot plan this study. {error} {advice}") from error

    planned = {_identity(run, {}): run for run in plan.collect.parameters["runs"]}
    pairs, records = [], dict[str, Record]()
    for old in runs:
        if (new := planned.get(_identity(old, renamed))) is None:
            raise InputError(f"Today's code plans no run {describe_run(old)}. {advice}")
        pairs.append((old, new))
        _pair(
            plan.stored[new["evaluation"]],
            _record(archive, old["evaluation"]),
            plan,
            archive,
            records,
        )
    jobs = plan.needed([plan.stored[new["evaluation"]] for _, new in pairs])
    return Replanned(plan, pairs, jobs, records)


def _record(archive: Archive, key: str) -> Record:
    if (record := archive.stored(key)) is None:
        raise InputError(f"{archive.folder / LINEAGE} is missing, or lacks the record of {key}.")
    return record


def _renamed(runs: list[Listed], archive: Archive) -> Iterator[tuple[tuple[str, str], str]]:
    """A label once stood for another model on some data, which the training's record names."""
    for run in runs:
        if "choice" not in run:
            yield (run["dataset"], run["model"]), _record(archive, run["run"]).parameters["model"]


def _identity(run: Listed, renamed: Renamed) -> tuple[Any, ...]:
    def today(labels: Mapping[str, Any]) -> tuple[Any, ...]:
        model = renamed.get((labels["dataset"], labels["model"]), labels["model"])
        return tuple(model if name == "model" else labels[name] for name in RUN_LABELS)

    return "choice" in run, *map(today, labels_of(run))


def _study(archive: Archive, renamed: Renamed) -> dict[str, Any]:
    study = {key: v for key, v in read_study(archive.folder).items() if key not in OUTCOMES}
    blocks = []
    for block in study["runs"]:
        datasets = block["dataset"] or list(study["datasets"])
        models = {d: [renamed.get((d, m), m) for m in block["model"]] for d in datasets}
        if all(own == block["model"] for own in models.values()):
            blocks.append(block)
        else:
            blocks += [block | {"dataset": [d], "model": own} for d, own in models.items()]
    with storage.reading(archive.folder / LINEAGE, "lineage"):
        for name, files in user_files(study, archive).items():  # version 1 lists no hashes
            study["datasets"][name]["hashes"] = [file.sha256 for file in files]
    return study | {"runs": blocks}


def _pair(job: Job, record: Record, plan: Plan, archive: Archive, found: dict[str, Record]) -> None:
    """Walk up from a job and from its record side by side."""
    if job.key in found or job.stage != record.stage:
        return
    found[job.key] = record
    for role, names in job.inputs.items():
        for name, original in zip(names, record.inputs.get(role, ()), strict=False):
            if maker := archive.maker(original):
                _pair(plan.stored[key_in(name)], maker, plan, archive, found)


def find_files(
    plan: Plan, pending: list[Job], archive: Archive, data: Path | None
) -> dict[str, Path]:
    """The user's files that these jobs read, by their hashes."""
    found, read = {}, {sha for job in pending for _, sha in job.parameters.get("user_files", ())}
    for file in (file for own in user_files(plan.study, archive).values() for file in own):
        if file.sha256 in read:
            if (path := find(file, archive, [data] if data else [])) is None:
                raise InputError(
                    f"The study read {file.path.name}, with the hash {file.sha256}. "
                    + (f"Nothing in {data} has that content. " if data else "It was not found. ")
                    + "Give a folder that holds the original with --data."
                )
            found[file.sha256] = path
    return found
