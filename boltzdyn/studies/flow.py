"""A study's plan, in the terms that Snakemake's rules ask for.

Snakemake only schedules. It is told which jobs are pending through the times of their inputs: all
are `ancient` for a job that is current, and one is new for a job that must run again.
"""

import json
import os
import shlex
import sys
import uuid
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from boltzdyn import caches, storage
from boltzdyn.errors import BoltzdynError, InputError
from boltzdyn.locks import try_lock
from boltzdyn.provenance.environment import PIPELINE_ROOT
from boltzdyn.provenance.records import STATE, locate
from boltzdyn.studies import ownership, preflight, progress, resources, sizes, slurm
from boltzdyn.studies.clean import PLAN, note_plan
from boltzdyn.studies.config import Settings, load_study, study_path
from boltzdyn.studies.freshness import pending_jobs
from boltzdyn.studies.interpreter import python_command, shortened
from boltzdyn.studies.jobs import OUTPUTS, Job
from boltzdyn.studies.plan import Plan
from boltzdyn.studies.run import own_locations
from boltzdyn.studies.sections import validate

SCRATCH = Path(".snakemake", "boltzdyn")


@dataclass(frozen=True)
class Execution:
    """How Snakemake was started."""

    conda: bool = False
    cluster: bool = False
    gpu_profile: bool = False
    module: bool = False  # of another workflow
    inside_job: bool = False  # on a cluster, each job reads the rules again


class Flow:
    """`ancient` is Snakemake's mark for an input whose time is to be ignored."""

    def __init__(
        self,
        config: Mapping[str, Any],
        root: Path,
        ancient: Callable[[str], Any],
        execution: Execution | None = None,
    ) -> None:
        self.execution = how = execution or Execution()
        own = {k: v for k, v in config.items() if k in Settings.model_fields or not how.module}
        preflight.check_as_typed(own, sys.argv)
        self.settings = validate(Settings, own, "configuration")
        studies = (root if root.is_dir() else PIPELINE_ROOT) / "workflow" / "studies"
        self.plan = Plan(load_study(self.settings, studies))
        sizes.measure(self.plan.locations)
        self.name: str = self.plan.study["name"]
        self.results, self.ancient = Path(self.settings.results), ancient
        self.python = python_command(how.conda)
        self.device = self.settings.device
        # A conda environment or a cluster's node is chosen before any job can look for a GPU.
        if self.device == "auto" and (how.conda or how.cluster):
            self.device = "cuda" if how.gpu_profile else "cpu"
        path = study_path(self.settings.study, studies)
        is_shipped = path.parent.resolve() == studies.resolve()
        self._marks = ownership.SHIPPED if is_shipped else ownership.marks_of(path, self.results)
        self._running = ExitStack()
        if not how.inside_job:
            preflight.check_results(self.results)
            preflight.check_arguments(self.plan)
            ownership.check_owner(self.results, self.name, self.plan.study, self._marks)
            own_jobs = (job for job in self.plan.jobs if job.study)
            ownership.check_unclaimed(self.results / self.name, own_jobs)
            preflight.check_user_files(self.plan, self.results)

    @cached_property
    def pending(self) -> dict[str, Job]:
        return pending_jobs(self.plan, self.results)

    def print_estimate(self) -> None:
        if self.pending:
            print(progress.estimate(self.pending.values(), self.plan.stored), file=sys.stderr)

    def job(self, wildcards: Any) -> Job:
        if wildcards.key not in self.plan.stored:
            raise InputError(f"The study {self.name!r} has no job with the key {wildcards.key}.")
        return self.plan.stored[wildcards.key]

    def pattern(self, stage: str) -> list[str]:
        """The outputs of a stage that writes in the store."""
        names = *OUTPUTS[stage], f"{stage}.record.json"
        return [str(self.results / "store" / "{key}" / name) for name in names]

    def files(self, job: Job) -> list[str]:
        """A job's outputs, and then its record."""
        return [str(self.results / job.folder / name) for name in (*job.outputs, job.record)]

    def log(self, name: str) -> str:
        return str(self.results / "logs" / f"{name}.log")

    def targets(self) -> list[Any]:
        return [path for job in self.plan.jobs for path in self.files(job)]

    def inputs(self, job: Job) -> list[Any]:
        names = [name for role in job.inputs.values() for name in role]
        paths = [locate(name, self.results / job.folder, self.results) for name in names]
        if self.execution.inside_job:
            return [*map(str, paths)]
        if job.key not in self.pending:
            # Snakemake would not look at any job below a pending one, even past an ancient input.
            kept = (path for path in paths if path.parent.name not in self.pending)
            return [self.ancient(str(path)) for path in kept]
        has_files = any(map(os.path.exists, self.files(job)))
        return [*map(str, paths), *([self._new_file] if has_files else [])]

    def command(self, job: Job) -> str:
        """The job's command, but for its threads."""
        device = resources.device_for(job, self.device)
        options = ["--results", shortened(self.results), "--device", device]
        if own := own_locations(job, self.plan.locations):
            ways = {sha: shortened(Path(path)) for sha, path in own.items()}
            options += ["--locations", json.dumps(ways)]
        return f"{self.python} -m boltzdyn.studies.run {shlex.join(options)} {job.arguments()}"

    def start(self, cores: int) -> None:
        """Do what must precede the first job, on the machine from which the study is started."""
        if not self.execution.module:  # which may be read twice, and has Snakemake's own lock
            if (lock := try_lock(self.results / STATE / "workflow.lock")) is None:
                raise BoltzdynError(
                    f"Another run is using {self.results}. Wait for it to end, or choose another "
                    "folder with --config results=FOLDER."
                )
            self._running.enter_context(lock)
        caches.make_writable(self.results / STATE / "cache")
        if self.execution.cluster:
            slurm.prepare(SCRATCH)
        if "pending" not in vars(self):  # the targets need nothing of the study
            return
        jobs = [*self.pending.values()]
        ownership.claim(self.results, self.name, self._marks)
        note_plan(self.results / self.name, self.plan.stored)
        _fetch_files(jobs)
        if jobs and not self.execution.module:
            self.print_estimate()
            stop = progress.watch(self.name, jobs, self.plan.stored, self._is_made, cores)
            self._running.callback(stop)

    def finish(self, succeeded: bool) -> None:
        self._running.close()
        if succeeded and (folder := self.results / self.name).is_dir():  # redrawing makes none
            print(f"\nThe results of the study {self.name!r} are in {folder}", file=sys.stderr)

    def _is_made(self, job: Job) -> bool:
        """Since the start, by the clock of the file system."""
        record, plan = self.results / job.folder / job.record, self.results / self.name / PLAN
        with suppress(OSError):
            return record.stat().st_mtime >= plan.stat().st_mtime
        return False

    @cached_property
    def _new_file(self) -> str:
        """Newer than every result, and with other content than Snakemake has seen."""
        storage.write_text(path := SCRATCH / f"{self.name}.planned", uuid.uuid4().hex)
        return str(path)


def _fetch_files(jobs: list[Job]) -> None:
    """A compute node may have no network."""
    for job in jobs:
        for name, source in job.parameters.get("files", {}).items():
            from boltzdyn.data.public.fetch import fetch

            fetch(name, **source)
