"""A study's plan, in the terms that Snakemake's rules ask for.

Snakemake only schedules. What has to run follows from keys and records, never from the times of
files or from `.snakemake/`.
"""

import shlex
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, Any

from boltzdyn.errors import BoltzdynError, InputError
from boltzdyn.locks import try_lock
from boltzdyn.provenance.records import STATE, Record, locate
from boltzdyn.studies import resources
from boltzdyn.studies.config import Settings, load_study, validate
from boltzdyn.studies.jobs import OUTPUTS, Job
from boltzdyn.studies.plan import Plan


class Flow:
    """`ancient` is Snakemake's mark for an input whose time is to be ignored."""

    def __init__(
        self, config: Mapping[str, Any], root: Path, ancient: Callable[[str], Any]
    ) -> None:
        self.settings = validate(Settings, dict(config), "configuration")
        self.plan = Plan(load_study(self.settings, root / "workflow" / "studies"))
        self.name: str = self.plan.study["name"]
        self.results, self.ancient = Path(self.settings.results), ancient
        self._records: dict[str, Record | None] = {}
        self._lock: IO[str] | None = None

    def job(self, wildcards: Any) -> Job:
        if wildcards.key not in self.plan.stored:
            raise InputError(f"The study {self.name!r} has no job with the key {wildcards.key}.")
        return self.plan.stored[wildcards.key]

    def pattern(self, stage: str) -> list[str]:
        """The outputs of a stage that writes in the store."""
        names = *OUTPUTS[stage], f"{stage}.record.json"
        return [str(self.results / "store" / "{key}" / name) for name in names]

    def files(self, job: Job) -> list[str]:
        """A job's outputs; then its record; then, in a study's folder, the marker of its key."""
        marker = [f"{STATE}/{job.name}.{job.key}.key"] if job.study else []
        return [str(self.results / job.folder / n) for n in (*job.outputs, job.record, *marker)]

    def log(self, name: str) -> str:
        return str(self.results / "logs" / f"{name}.log")

    def targets(self) -> list[Any]:
        jobs = *self.plan.stored.values(), self.plan.collect, *self.plan.exhibits.values()
        return [self.ancient(path) for job in jobs for path in self.files(job)]

    def inputs(self, job: Job) -> list[Any]:
        """A job's inputs. Their times count only if its record says that it saw other bytes."""
        names = [name for role in job.inputs.values() for name in role]
        paths = [locate(name, self.results / job.folder, self.results) for name in names]
        record = self._record(job)
        if record is None or record.key != job.key:
            # The marker makes a drawing wait for numbers that are there, but about to change.
            waits = self.files(self.plan.collect)[-1:] if job.stage == "draw" else []
            return [*map(str, paths), *waits]
        if job.stage == "train" and all(Path(path).exists() for path in self.files(job)):
            paths = [path for path in paths if path.exists()]  # remade data retrains nothing
            return [self.ancient(str(path)) for path in paths]
        seen = record.input_hashes
        return [
            self.ancient(str(path)) if self._recorded_hash(name) == seen.get(name) else str(path)
            for name, path in zip(names, paths, strict=True)
        ]

    def stored_inputs(self, wildcards: Any) -> list[Any]:
        return self.inputs(self.job(wildcards))

    def command(self, job: Job, python: str) -> str:
        """The job's command, but for its threads."""
        device = resources.device_for(job, self.settings.device)
        options = ["--results", str(self.results), "--device", device]
        return f"{shlex.join([python, '-m', 'boltzdyn.studies.run', *options])} {job.arguments()}"

    def claim_results(self) -> None:
        """Hold the results folder until this process ends; a killed run leaves no stale lock."""
        self._lock = try_lock(self.results / STATE / "workflow.lock")
        if self._lock is None:
            raise BoltzdynError(
                f"Another run is using {self.results}. Wait for it to end, or choose another "
                "folder with --config results=FOLDER."
            )

    def farewell(self) -> None:
        print(
            f"\nThe results of the study {self.name!r} are in {self.results / self.name}",
            file=sys.stderr,
        )

    def _record(self, job: Job) -> Record | None:
        path = f"{job.folder}/{job.record}"
        if path not in self._records:
            try:
                self._records[path] = Record.read(self.results / path)
            except InputError:
                self._records[path] = None
        return self._records[path]

    def _recorded_hash(self, name: str) -> str | None:
        *folder, file = name.split("/")
        record = self._record(self.plan.stored[folder[-1]] if folder else self.plan.collect)
        return record.outputs.get(file) if record else None
