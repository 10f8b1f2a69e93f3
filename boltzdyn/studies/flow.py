"""A study's plan, in the terms that Snakemake's rules ask for.

Snakemake only schedules. What has to run follows from keys and records, never from the times of
files or from `.snakemake/`.
"""

import os
import shlex
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any

from boltzdyn.errors import BoltzdynError, InputError
from boltzdyn.locks import try_lock
from boltzdyn.provenance.code import PACKAGES, digest
from boltzdyn.provenance.records import STATE, Record, locate
from boltzdyn.studies import resources
from boltzdyn.studies.config import Settings, load_study, validate
from boltzdyn.studies.jobs import OUTPUTS, Job
from boltzdyn.studies.plan import Plan


class Flow:
    """`ancient` is Snakemake's mark for an input whose time is to be ignored."""

    def __init__(
        self, config: Mapping[str, Any], root: Path, ancient: Callable[[str], Any], conda: bool
    ) -> None:
        self.settings = validate(Settings, dict(config), "configuration")
        self.plan = Plan(load_study(self.settings, root / "workflow" / "studies"))
        self.name: str = self.plan.study["name"]
        self.results, self.ancient = Path(self.settings.results), ancient
        self.python = _conda_python() if conda else shlex.quote(_short(Path(sys.executable)))
        # A conda environment is chosen before any job can look for a GPU.
        self.device = "cpu" if conda and self.settings.device == "auto" else self.settings.device
        self._records: dict[str, Record | None] = {}
        self._current: dict[str, bool] = {}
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
        """A job's inputs. The time of one counts only if it will not be what the job read."""
        names = [name for role in job.inputs.values() for name in role]
        paths = [locate(name, self.results / job.folder, self.results) for name in names]
        record = self._record(job)
        if record is None:
            # The marker makes a drawing wait for numbers that are there, but about to change.
            waits = self.files(self.plan.collect)[-1:] if job.stage == "draw" else []
            return [*map(str, paths), *waits]
        if job.stage == "train" and self._is_current(job):  # remade data retrains nothing
            return [self.ancient(str(path)) for path in paths if path.exists()]
        seen = record.input_hashes
        return [
            self.ancient(str(path)) if self._will_be(name, seen.get(name)) else str(path)
            for name, path in zip(names, paths, strict=True)
        ]

    def stored_inputs(self, wildcards: Any) -> list[Any]:
        return self.inputs(self.job(wildcards))

    def command(self, job: Job) -> str:
        """The job's command, but for its threads."""
        device = resources.device_for(job, self.device)
        options = ["--results", str(self.results), "--device", device]
        return f"{self.python} -m boltzdyn.studies.run {shlex.join(options)} {job.arguments()}"

    def claim_results(self) -> None:
        """Hold the results folder until this process ends; a killed run leaves no stale lock."""
        self._lock = try_lock(self.results / STATE / "workflow.lock")
        if self._lock is None:
            raise BoltzdynError(
                f"Another run is using {self.results}. Wait for it to end, or choose another "
                "folder with --config results=FOLDER."
            )

    def farewell(self) -> None:
        if (folder := self.results / self.name).is_dir():  # redrawing alone makes none
            print(f"\nThe results of the study {self.name!r} are in {folder}", file=sys.stderr)

    def _record(self, job: Job) -> Record | None:
        """The job's record, if there is one with its key."""
        if job.key not in self._records:
            record = None
            with suppress(InputError):
                record = Record.read(self.results / job.folder / job.record)
            self._records[job.key] = record if record and record.key == job.key else None
        return self._records[job.key]

    def _is_current(self, job: Job) -> bool:
        """Whether a job will not run: it has all its files, made from inputs that will stay."""
        if job.key not in self._current:
            record = self._record(job)
            read = record.input_hashes if record and job.stage != "train" else {}
            self._current[job.key] = (
                record is not None
                and all(Path(path).exists() for path in self.files(job))
                and all(self._will_be(name, sha) for name, sha in read.items())
            )
        return self._current[job.key]

    def _will_be(self, name: str, sha: str | None) -> bool:
        """Whether an input has this hash, going by its record, and is not about to be remade."""
        *folder, file = name.split("/")
        maker = self.plan.stored[folder[-1]] if folder else self.plan.collect
        record = self._record(maker)
        return record is not None and record.outputs[file] == sha and self._is_current(maker)


def _short(path: Path) -> str:
    """Relative if it lies in the working folder, as commands show in reports that are passed on."""
    return f"./{path.relative_to(Path.cwd())}" if path.is_relative_to(Path.cwd()) else str(path)


def _conda_python() -> str:
    """A conda environment's Python, with this very source, from which the keys were made."""
    specs = filter(None, map(find_spec, PACKAGES))
    packages = [Path(str(spec.origin)).parent for spec in specs]
    folders = [package.parent for package in packages]
    if len(set(folders)) == 1:  # installed, among libraries that must not hide the environment's
        links = Path(".snakemake", "source", digest(str(folders[0])))
        links.mkdir(parents=True, exist_ok=True)
        for path in (*packages, *folders[0].glob("boltzdyn-*.dist-info")):
            with suppress(FileExistsError):
                (links / path.name).symlink_to(path)
        folders = [links]
    return f"PYTHONPATH={shlex.quote(os.pathsep.join(map(_short, folders)))} python -s"
