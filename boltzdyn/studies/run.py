"""Running one job and recording it: `python -m boltzdyn.studies.run STAGE --key KEY SPEC`."""

import argparse
import json
import sys
import time
from datetime import UTC, datetime
from importlib import import_module
from pathlib import Path

from threadpoolctl import threadpool_limits

from boltzdyn.errors import BoltzdynError, InputError
from boltzdyn.locks import try_lock
from boltzdyn.provenance import environment
from boltzdyn.provenance.code import code_hash, module_hashes
from boltzdyn.provenance.records import STATE, Record, file_hash, locate, record_of
from boltzdyn.studies.jobs import OUTPUTS, Job
from boltzdyn.studies.plan import Plan
from boltzdyn.studies.stages.task import Task


def run(
    job: Job, results: Path, device: str = "cpu", threads: int = 1, again: bool = False
) -> None:
    """Make a job's outputs, unless they are there and sound. One process does so at a time."""
    folder = results / job.folder
    lock_file = folder / STATE / f"{job.name}.lock"
    if (lock := try_lock(lock_file)) is None:
        print(f"Waiting for another process that is running this job in {folder}", file=sys.stderr)
        lock = try_lock(lock_file, wait=True)
    assert lock is not None
    with lock:
        inputs = checked_inputs(job, folder, results)
        if again or not _is_done(job, folder, inputs):
            (folder / job.record).unlink(missing_ok=True)
            perform(job, inputs, folder, results, device, threads)
        if job.study:
            # Snakemake knows a study's files by name alone; this tells it which key they have.
            for marker in lock_file.parent.glob(f"{job.name}.*.key"):
                marker.unlink()
            (lock_file.parent / f"{job.name}.{job.key}.key").touch()


def checked_inputs(job: Job, folder: Path, results: Path) -> dict[str, dict[str, str]]:
    """The inputs' hashes, which must be the ones that their own records give."""
    hashes: dict[str, dict[str, str]] = {role: {} for role in job.inputs}
    for role, names in job.inputs.items():
        for name in names:
            path = locate(name, folder, results)
            hashes[role][name], record = file_hash(path), record_of(path)
            if record is None or record.outputs[path.name] != hashes[role][name]:
                raise InputError(
                    f"{path} is not what its record says. Delete it to have it remade."
                )
    return hashes


def perform(
    job: Job,
    inputs: dict[str, dict[str, str]],
    folder: Path,
    results: Path,
    device: str,
    threads: int,
) -> Record:
    """Run a job's stage with its outputs in `folder`. The record comes last, and marks it done."""
    started, began, git = datetime.now(UTC), time.perf_counter(), environment.git_state()
    for name in (*job.outputs, job.record) if job.study else ("*",):
        for path in folder.glob(f".{name}.*.partial"):  # left by a killed process
            path.unlink()
    own = results / job.folder
    paths = {role: [locate(name, own, results) for name in job.inputs[role]] for role in job.inputs}
    task = Task(job.parameters, paths, folder, results, device, threads)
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
        seed=job.parameters.get("rule_options", job.parameters).get("seed"),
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


def _is_done(job: Job, folder: Path, inputs: dict[str, dict[str, str]]) -> bool:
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
    given = parser.parse_args()
    try:
        if given.stage == "collect":
            job = Plan(given.spec["parameters"]["study"]).collect
        else:
            job = Job(given.stage, **given.spec)
        if given.key not in (None, job.key):
            raise BoltzdynError(
                f"This job was planned with other source code: its key was {given.key} and would "
                f"now be {job.key}. Start the study again, or drop --key."
            )
        run(job, given.results, given.device, given.threads)
    except BoltzdynError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    main()
