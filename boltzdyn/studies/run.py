"""Running one job and recording it: `python -m boltzdyn.studies.run STAGE --key KEY SPEC`."""

import argparse
import json
import shutil
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path

from threadpoolctl import threadpool_limits

from boltzdyn import caches, storage
from boltzdyn.errors import BoltzdynError, InputError
from boltzdyn.locks import try_lock
from boltzdyn.provenance import environment
from boltzdyn.provenance.code import code_hash, module_hashes
from boltzdyn.provenance.locations import recalled, remember
from boltzdyn.provenance.records import (
    STATE,
    SUFFIX,
    Record,
    file_hash,
    locate,
    readable_records,
    record_of,
)
from boltzdyn.provenance.study_file import exhibits_of
from boltzdyn.studies.jobs import OUTPUTS, Job
from boltzdyn.studies.plan import Plan
from boltzdyn.studies.stages.task import Task

READS = "reads"  # in a running job's `.state`: its inputs, which `boltzdyn clean` must keep
Hashes = dict[str, dict[str, str]]  # role → path → hash


def run(
    job: Job,
    results: Path,
    device: str = "cpu",
    threads: int = 1,
    again: bool = False,
    locations: Mapping[str, str | Path] | None = None,
) -> None:
    """Make a job's outputs, unless they are there and sound. One process does so at a time."""
    folder = results / job.folder
    lock_file, reads = (folder / STATE / f"{job.name}.{kind}" for kind in ("lock", READS))
    if (lock := try_lock(lock_file)) is None:
        print(f"Waiting for another process that is running this job in {folder}", file=sys.stderr)
        lock = try_lock(lock_file, wait=True)
    assert lock is not None
    with lock:
        if own := own_locations(job, locations or {}):
            remember(folder, own)
        if not job.study:
            storage.write_json(reads, READS, {"inputs": job.inputs})
        inputs = checked_inputs(job, folder, results)
        if again or not _is_done(job, folder, inputs):
            (_replace if job.study else _make)(job, inputs, results, device, threads)
        reads.unlink(missing_ok=True)


def own_locations(job: Job, locations: Mapping[str, str | Path]) -> dict[str, str]:
    """Of the user's files that a job reads."""
    hashes = (sha for _, sha in job.parameters.get("user_files", ()))
    return {sha: str(locations[sha]) for sha in hashes if sha in locations}


def _make(job: Job, inputs: Hashes, results: Path, device: str, threads: int) -> None:
    folder = results / job.folder
    (folder / job.record).unlink(missing_ok=True)
    for path in folder.glob(".*.partial"):  # left by a killed process
        path.unlink()
    perform(job, inputs, folder, results, device, threads)


def _replace(job: Job, inputs: Hashes, results: Path, device: str, threads: int) -> None:
    """In a study's folder, the earlier files stay until all the new ones are written."""
    folder = results / job.folder
    shutil.rmtree(draft := folder / STATE / f"{job.name}.draft", ignore_errors=True)
    try:
        perform(job, inputs, draft, results, device, threads)
        for record in readable_records(folder):
            if record.name == job.name or _is_dropped(record, job):
                _remove(record, folder, kept=job.outputs if record.name == job.name else None)
        for name in (*job.outputs, job.record):
            (draft / name).replace(folder / name)
            for path in folder.glob(f".{name}.*.partial"):  # left by a killed process
                path.unlink()
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _is_dropped(record: Record, job: Job) -> bool:
    """Whether it is of an exhibit that the study no longer has."""
    is_exhibit = job.stage == "collect" and record.stage == "draw"
    return is_exhibit and record.name not in exhibits_of(job.parameters["study"])


def _remove(record: Record, folder: Path, kept: tuple[str, ...] | None) -> None:
    """A job's files but the `kept` ones, and any that the user has changed."""
    for name in record.outputs.keys() - set(kept or ()):
        with suppress(InputError):
            if file_hash(folder / name) == record.outputs[name]:
                (folder / name).unlink()
    if kept is None:
        (folder / f"{record.name}{SUFFIX}").unlink()


def checked_inputs(job: Job, folder: Path, results: Path) -> Hashes:
    """The inputs' hashes, which must be the ones that their own records give."""
    hashes: Hashes = {role: {} for role in job.inputs}
    for role, names in job.inputs.items():
        for name in names:
            path = locate(name, folder, results)
            hashes[role][name], record = file_hash(path), record_of(path)
            if record is None or record.outputs[path.name] != hashes[role][name]:
                raise InputError(
                    f"{path} is not what its record says. Run its study again to remake it."
                )
    return hashes


def perform(
    job: Job,
    inputs: Hashes,
    folder: Path,
    results: Path,
    device: str,
    threads: int,
) -> Record:
    """Run a job's stage with its outputs in `folder`. The record comes last, and marks it done."""
    started, began, git = datetime.now(UTC), time.perf_counter(), environment.git_state()
    own = results / job.folder
    paths = {role: [locate(name, own, results) for name in job.inputs[role]] for role in job.inputs}
    chosen = job
    if "candidates" in job.parameters:
        chosen = job.alternatives()[storage.read_json(paths["choice"][0], "choice")["index"]]
    task = Task(chosen.parameters, paths, folder, results, device, threads, recalled(own))
    stage = import_module(job.modules[0])
    with threadpool_limits(threads, "blas"):  # sums differ in their last bits with the threads
        stage.run(task)

    options = f"--device {task.used_device} --threads {task.threads}"
    record = Record(
        name=job.name,
        stage=job.stage,
        key=job.key,
        command=f"python -m boltzdyn.studies.run {options} {job.arguments()}",
        parameters=job.parameters,
        seed=task.parameters.get("rule_options", task.parameters).get("seed"),
        inputs=inputs,
        outputs={name: file_hash(folder / name) for name in job.outputs},
        code={
            "hash": code_hash(job.modules),
            "roots": job.modules,
            "modules": module_hashes(job.modules),
        },
        git=git,
        packages=environment.package_versions(),
        processor=environment.processor(),
        device=task.used_device,
        threads=task.threads,
        started=started.isoformat(timespec="seconds"),
        seconds=round(time.perf_counter() - began, 3),
        peak_memory_mb=environment.peak_memory_mb(),
        cells=task.cells,
    )
    record.write(folder)
    for path in task.leftovers:
        path.unlink(missing_ok=True)
    return record


def _is_done(job: Job, folder: Path, inputs: Hashes) -> bool:
    try:
        record = Record.read(folder / job.record)
        outputs = {name: file_hash(folder / name) for name in job.outputs}
    except InputError:
        return False
    return (record.key, record.inputs, record.outputs) == (job.key, inputs, outputs)


def main() -> None:
    # argparse, unlike Typer, costs each of thousands of jobs no time to import.
    parser = argparse.ArgumentParser(description="Run one job of a study.")
    parser.add_argument("stage", choices=[*OUTPUTS, "draw"])
    parser.add_argument("spec", type=json.loads, help="its parameters and inputs, as JSON")
    parser.add_argument("--key", help="the key that it was planned with")
    parser.add_argument("--results", type=Path, default=Path("results"))
    parser.add_argument("--device", default="auto")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--locations", type=json.loads, help="of the user's files, by their hashes")
    given = parser.parse_args()
    try:
        if given.stage != "prepare":  # which must find what the login node has fetched
            caches.make_writable(given.results / STATE / "cache")
        if given.stage == "collect":
            job = Plan(given.spec["parameters"]["study"]).collect
        else:
            job = Job(given.stage, **given.spec)
        if given.key not in (None, job.key):
            raise BoltzdynError(
                f"This job was planned with other source code: its key was {given.key} and would "
                f"now be {job.key}. Start the study again, or drop --key."
            )
        run(job, given.results, given.device, given.threads, locations=given.locations)
    except (BoltzdynError, OSError) as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
