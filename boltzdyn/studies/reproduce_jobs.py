"""The jobs of a reproduction: where they are kept, what they cost, and running them."""

import json
import shlex
import subprocess
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path

from boltzdyn.errors import BoltzdynError, InputError
from boltzdyn.provenance.archive import Archive, key_in
from boltzdyn.provenance.explain import core_seconds, counted, describe_seconds
from boltzdyn.provenance.records import PUBLISHED, STORE, Record, file_hash
from boltzdyn.studies.jobs import Job
from boltzdyn.studies.reproduce_plan import Replanned
from boltzdyn.studies.run import own_locations

APART = ".reproduced"  # in a results folder: a second one, whose store holds no original
LAST_LINES = 15  # of a failed job's output


def choose_results(archive: Archive, replanned: Replanned, given: Path | None) -> Path:
    """The usual store saves work, but finding the original there would prove nothing."""
    results, study = given or archive.results, archive.folder.resolve()
    whole = results.resolve()
    if whole.is_relative_to(study) or whole.is_relative_to(archive.results / PUBLISHED):
        raise InputError(
            f"--results must lie outside the results that are checked, not in {given}."
        )
    results = whole.relative_to(Path.cwd()) if whole.is_relative_to(Path.cwd()) else results
    is_own = study.parent == whole  # even a file that is missing there is for its study to make
    originals = (
        (stored := stored_record(job, results)) and stored == archive.lineage.get(job.key)
        for job in replanned.jobs
    )
    return results / APART if is_own or any(originals) else results


def stored_record(job: Job, results: Path) -> Record | None:
    try:
        return Record.read(results / job.folder / job.record)
    except InputError:
        return None


def pending_jobs(jobs: list[Job], results: Path) -> list[Job]:
    """Those that are not in the store, whole and made from the inputs that are there."""
    done: dict[str, Record] = {}
    for job in jobs:
        record, folder = stored_record(job, results), results / job.folder
        if (
            record is not None
            and record.key == job.key
            and all(
                key_in(name) in done and done[key_in(name)].outputs[Path(name).name] == sha
                for name, sha in record.input_hashes.items()
            )
            and all(
                (folder / name).is_file() and file_hash(folder / name) == sha
                for name, sha in record.outputs.items()
            )
        ):
            done[job.key] = record
    return [job for job in jobs if job.key not in done]


def describe_cost(replanned: Replanned, pending: list[Job], results: Path) -> str:
    total, store = len(replanned.jobs), results / STORE
    text = f"It needs {counted(len(replanned.pairs), 'run')} in {counted(total, 'job')}"
    if not pending:
        return f"{text}, all of which today's code has already made in {store}."
    records = [replanned.records[job.key] for job in pending if job.key in replanned.records]
    text += f", with {total - len(pending) or 'none'} already in {store}."
    text += (
        f" The {len(pending)} to run took {describe_seconds(core_seconds(records))} of core time"
    )
    text += " when recorded" + ", partly on a GPU" * any(r.device == "cuda" for r in records)
    unknown = len(pending) - len(records)
    return text + f", not counting {unknown} without a record" * bool(unknown) + "."


def run_jobs(
    pending: list[Job],
    records: Mapping[str, Record],
    results: Path,
    files: Mapping[str, Path],
    cores: int,
    say: Callable[[str], None],
) -> None:
    """Each in a process of its own, on the recorded device and threads where there are enough."""
    waiting, unfinished = list(pending), {job.key for job in pending}
    running: dict[Future[None], tuple[Job, int]] = {}
    with ThreadPoolExecutor(cores) as pool:
        while unfinished:
            for job in list(waiting):
                record = records.get(job.key)
                threads = min(record.threads, cores) if record else 1
                free = cores - sum(taken for _, taken in running.values())
                inputs = (key_in(name) for names in job.inputs.values() for name in names)
                if threads <= free and unfinished.isdisjoint(inputs):
                    waiting.remove(job)
                    device = "auto" if record and record.device == "cuda" else "cpu"
                    running[pool.submit(launch, job, results, device, threads, files)] = (
                        job,
                        threads,
                    )
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                job, _ = running.pop(future)
                future.result()
                unfinished.remove(job.key)
                say(f"[{len(pending) - len(unfinished)}/{len(pending)}] {job.stage} {job.key}")


def launch(job: Job, results: Path, device: str, threads: int, files: Mapping[str, Path]) -> None:
    options = [f"--results={results}", "--device", device, "--threads", str(threads)]
    options += ["--locations", json.dumps(own_locations(job, files))]
    command = [
        sys.executable,
        "-m",
        "boltzdyn.studies.run",
        *options,
        *shlex.split(job.arguments()),
    ]
    ended = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    )
    if ended.returncode:
        said = ended.stdout.splitlines()[-LAST_LINES:]
        heading = f"The job {job.stage} {job.key} failed with the status {ended.returncode}:"
        raise BoltzdynError("\n".join([heading, *said, "The same command goes on from here."]))
