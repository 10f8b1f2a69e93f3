"""What a job asks a scheduler for, from its size.

The rates are a few times below those measured on one core, so that a first try is enough.
"""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from boltzdyn import registry
from boltzdyn.studies.jobs import Job

BASE_MB, BASE_SECONDS = 700, 60  # Python, the two Snakemakes around it on a cluster, compiling
FRAME_SECONDS, FRAME_MB = 0.02, 0.1  # a full-size frame: rendering it, and holding it packed
WEIGHTS_A_SECOND = 2e10  # times cases, in one pass forward and back
USES_DEVICE = ("train", "evaluate")
SHORT_SECONDS = 300  # a longer job is worth its own wait in the queue
GROUPS = {
    "generate": "frames",
    "downscale": "frames",
    "statistics": "scaling",
    "standardise": "scaling",
    "evaluate": "scores",
    "draw": "exhibits",
}


@dataclass(frozen=True)
class Needs:
    megabytes: float
    seconds: float

    def memory(self, attempt: int) -> int:
        return math.ceil((BASE_MB + self.megabytes) * 1.5 ** (attempt - 1))

    def minutes(self, attempt: int) -> int:
        return math.ceil((BASE_SECONDS + self.seconds) / 60) * int(2 ** (attempt - 1))


def device_for(job: Job, device: str) -> str:
    """Closed-form baselines stay on the CPU, and so leave GPUs to the jobs that gain from them."""
    gains = job.stage in USES_DEVICE and job.parameters["rule"] != "closed-form"
    return device if gains else "cpu"


def gpus(job: Job, device: str) -> int:
    """Under `auto`, what this machine has decides; on a cluster, ask for `cuda`."""
    device = device_for(job, device)
    return int(device == "cuda" or (device == "auto" and _sees_gpu()))


@cache
def _sees_gpu() -> bool:
    """A guess that spares planning the import of CuPy. The second file is WSL's."""
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    driver = any(Path(name).exists() for name in ("/dev/nvidiactl", "/dev/dxg"))
    return driver and not hidden and find_spec("cupy") is not None


def group(job: Job, jobs: Mapping[str, Job], device: str) -> str | None:
    """The kind of short jobs with which it may share one cluster job.

    Training shares none, as a group that fails loses the outputs of all its members.
    """
    name = GROUPS.get(job.stage)
    if name != "scores":
        return name
    if needs(job, jobs).seconds > SHORT_SECONDS:
        return None
    return "gpu_scores" if gpus(job, device) else name


def _values(prepare: Job) -> tuple[int, int]:
    """The values and the columns of a prepared data set."""
    given, arguments = prepare.parameters, prepare.parameters["arguments"]
    if entry := registry.named(registry.DatasetEntry).get(given["source"]):
        rows, columns = entry.rows, entry.columns
    elif "paths" in arguments:  # a packed value takes about two bytes
        files = [
            f for p in map(Path, arguments["paths"]) for f in (p, *p.rglob("*")) if f.is_file()
        ]
        rows, columns = sum(file.stat().st_size for file in files) // 16 + 1, 8
    else:
        rows = sum(arguments["counts"].values()) * arguments["steps"]
        columns = arguments["size"] ** 2 if arguments["observe"] == "pixels" else 16
    return min(rows // given["every"], 3 * (given["limit"] or rows)) * columns, columns


def _prepared_needs(job: Job, train: Job, values: int, columns: int) -> Needs:
    options: dict[str, Any] = train.parameters["model_options"] | train.parameters["rule_options"]
    hidden = options.get("hidden") or columns
    units = (hidden if isinstance(hidden, int) else 4 * sum(hidden)) * (
        30 if "pool" in options else 1
    )
    span = options.get("window", options.get("history", 1))
    work = span * (units + 200) * (8 if "factors" in options else 1)  # for each value, in one sweep
    if job.stage == "train":
        repeats = options.get("k", 1) * options.get("rungs", 1) * options.get("flips", 1)
        steps = options.get("updates", 0) * max(500, 16 * options.get("horizon", 1))
        sweeps = (2 + repeats) * (options.get("epochs", 1) * values or 100 * steps * columns)
    else:
        annealing = job.parameters.get("annealing_steps", 0) * job.parameters.get(
            "annealing_chains", 5000
        )
        sweeps = 3 * annealing * columns + 20 * values
    return Needs(
        400 + (values * 24 + columns * span * units * 48) / 1e6,
        4 * sweeps * work / WEIGHTS_A_SECOND,
    )


def needs(job: Job, jobs: Mapping[str, Job]) -> Needs:
    """`jobs` are the plan's, by key."""

    def makers(of: Job, *roles: str) -> list[Job]:
        paths = (path for role in roles or of.inputs for path in of.inputs.get(role, ()))
        return [jobs[path.split("/")[-2]] for path in paths]

    def size(of: Job) -> tuple[int, int]:
        """The frames and pixels of a shard."""
        if of.stage == "generate":
            return (of.parameters["stop"] - of.parameters["first"]) * of.parameters["frames"], 0
        frames, pixels = size(makers(of, "frames")[0])
        return frames, pixels or of.parameters["size"] ** 2

    if job.stage in ("generate", "downscale", "standardise"):
        frames, pixels = size(job)
        return Needs(frames * max(FRAME_MB, pixels * 32e-6), frames * FRAME_SECONDS)
    if job.stage == "prepare":
        return Needs(_values(job)[0] * 16e-6, 60 + _values(job)[0] * 1e-5)
    if job.stage not in USES_DEVICE:
        count = sum(map(len, job.inputs.values()))
        return Needs(200 + count, count / 5)

    train = job if job.stage == "train" else makers(job, "model")[0]
    if (maker := makers(train, "train")[0]).stage == "prepare":
        return _prepared_needs(job, train, *_values(maker))
    shards = [size(shard) for shard in makers(job, "train", "validation", "test")]
    frames, pixels = sum(frames for frames, _ in shards), shards[0][1]
    options: dict[str, Any] = train.parameters["model_options"] | train.parameters["rule_options"]
    inputs = (options["history"] + 1) * pixels
    sizes = (options.get(n, 0) for n in ("hidden", "action_factors", "state_factors", "codes"))
    columns = sum(size if isinstance(size, int) else sum(size) for size in sizes)
    columns += pixels if "truncation" in options else 0  # autoregressive weights
    weights = inputs * (columns or (inputs if train.parameters["model"] in ("ridge", "arx") else 1))
    passes = (1 + options.get("k", 1) / 4) * options.get("horizon", 1) ** 2
    if job.stage == "train":
        passes *= (options.get("epochs", 1) or options["updates"] * 500 / frames) * max(
            1, 50 / (options.get("batch_size") or 100)
        )
    else:
        passes *= 5 + job.parameters.get("free_run_steps", 0) / 2
    megabytes = 300 + (frames * pixels * 8 + weights * (12 if not columns else 48)) / 1e6
    return Needs(megabytes, frames * weights * passes / WEIGHTS_A_SECOND)
