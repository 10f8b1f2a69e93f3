"""How much data a planned job handles, worked out without reading any."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from boltzdyn import registry
from boltzdyn.studies.jobs import Job

Jobs = Mapping[str, Job]  # a plan's stored jobs, by key

FILE_COLUMNS, ROW_BYTES = 8, 16  # a guess at a user's file: a packed value takes about two bytes
UNMEASURED_BYTES = 160_000
SHARES = {"train": 0.7, "validation": 0.15, "test": 0.15}  # typical of a prepared data set

_bytes: dict[str, int] = {}  # of users' files, by the hashes of their content


@dataclass(frozen=True)
class Shape:
    rows: int
    columns: int

    @property
    def values(self) -> int:
        return self.rows * self.columns


def measure(locations: Mapping[str, str | Path]) -> None:
    """Note how large the user's files are, as jobs know them only by their hashes."""
    for sha256, path in locations.items():
        with suppress(OSError):  # the job that reads it says what is wrong
            files = Path(path), *Path(path).rglob("*")
            _bytes[sha256] = sum(file.stat().st_size for file in files if file.is_file())


def makers(job: Job, jobs: Jobs, *roles: str) -> list[Job]:
    return [jobs[path.split("/")[-2]] for role in roles for path in job.inputs.get(role, ())]


def shard(job: Job, jobs: Jobs) -> Shape:
    """The frames and pixels that a rendering stage writes. Full-size frames count no pixels."""
    given = job.parameters
    if job.stage == "generate":
        return Shape((given["stop"] - given["first"]) * given["frames"], 0)
    before = shard(makers(job, jobs, "frames")[0], jobs)
    return Shape(before.rows, before.columns or given["size"] ** 2)


def prepared(job: Job) -> Shape:
    """All three splits of a `prepare` job."""
    given, arguments = job.parameters, job.parameters.get("arguments", {})
    if entry := registry.named(registry.DatasetEntry).get(given["source"]):
        rows, columns = entry.rows, entry.columns
    elif "counts" in arguments:
        rows = sum(arguments["counts"].values()) * arguments["steps"]
        columns = arguments["size"] ** 2 if arguments["observe"] == "pixels" else 16
    else:
        size = sum(_bytes.get(sha, UNMEASURED_BYTES) for _, sha in given.get("user_files", ()))
        rows, columns = size // ROW_BYTES, FILE_COLUMNS
    return Shape(max(1, min(rows // given["every"], 3 * (given["limit"] or rows))), columns)


def splits(job: Job, jobs: Jobs, *roles: str) -> Shape:
    """Those of these splits that a training or an evaluation reads, together."""
    sources = makers(job, jobs, *roles)
    if sources[0].stage != "prepare":
        shards = [shard(source, jobs) for source in sources]
        return Shape(sum(own.rows for own in shards), shards[0].columns)
    whole, limit = prepared(sources[0]), sources[0].parameters["limit"]
    read = [role for role in roles if role in job.inputs]
    thinned = limit and whole.rows == 3 * limit
    rows = sum(limit if thinned else min(SHARES[r] * whole.rows, limit or whole.rows) for r in read)
    return Shape(max(1, round(rows)), whole.columns)


def settings(job: Job, jobs: Jobs) -> list[dict[str, Any]]:
    """All that a training or an evaluation is given, once for each run that it may turn out to be.

    An evaluation's includes the options with which its model was trained.
    """
    train = job if job.stage == "train" else makers(job, jobs, "model")[0]
    return [
        trained.parameters["model_options"] | trained.parameters["rule_options"] | own.parameters
        for own, trained in zip(job.alternatives(), train.alternatives(), strict=True)
    ]
