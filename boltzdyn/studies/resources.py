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

from boltzdyn.identification import entries as search
from boltzdyn.registry import SEARCH
from boltzdyn.studies import costs, sizes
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
    """Closed forms and the search stay on the CPU, and leave GPUs to jobs that gain from them."""
    gains = job.stage in USES_DEVICE and any(
        own.parameters["rule"] != "closed-form" and own.parameters["model"] != SEARCH
        for own in job.alternatives()
    )
    return device if gains else "cpu"


def threads(job: Job, usual: int) -> int:
    """Snakemake lowers it to the cores that it has."""
    return search.THREADS if job.is_search else usual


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

    Training shares none, so that it is retried, with more time and memory, on its own.
    """
    name = GROUPS.get(job.stage)
    if name != "scores":
        return name
    if needs(job, jobs).seconds > SHORT_SECONDS:
        return None
    return "gpu_scores" if gpus(job, device) else name


def _prepared_needs(stage: str, given: dict[str, Any], data: sizes.Shape) -> Needs:
    values, columns = data.values, data.columns
    hidden = given.get("hidden") or columns
    units = (hidden if isinstance(hidden, int) else 4 * sum(hidden)) * (
        30 if "pool" in given else 1
    )
    span = given.get("window", given.get("history", 1))
    work = span * (units + 200) * (8 if "factors" in given else 1)  # for each value, in one sweep
    if stage == "train":
        repeats = given.get("k", 1) * given.get("rungs", 1) * given.get("flips", 1)
        steps = given.get("updates", 0) * max(500, 16 * given.get("horizon", 1))
        sweeps = (2 + repeats) * (given.get("epochs", 1) * values or 100 * steps * columns)
    else:
        annealing = given.get("annealing_steps", 0) * given.get("annealing_chains", 5000)
        sweeps = 3 * annealing * columns + 20 * values
    return Needs(
        400 + (values * 24 + columns * span * units * 48) / 1e6,
        4 * (sweeps * work / WEIGHTS_A_SECOND + costs.acting_seconds(given, data)),
    )


def _rendered_needs(stage: str, given: dict[str, Any], data: sizes.Shape) -> Needs:
    frames, pixels = data.rows, data.columns
    inputs = (given.get("history", 1) + 1) * pixels
    widths = (given.get(n, 0) for n in ("hidden", "action_factors", "state_factors", "codes"))
    columns = sum(width if isinstance(width, int) else sum(width) for width in widths)
    columns += pixels if "truncation" in given else 0  # autoregressive weights
    weights = inputs * (columns or (inputs if given["model"] in ("ridge", "arx") else 1))
    passes = (1 + given.get("k", 1) / 4) * given.get("horizon", 1) ** 2
    if stage == "train":
        passes *= (given.get("epochs", 1) or given["updates"] * 500 / frames) * max(
            1, 50 / (given.get("batch_size") or 100)
        )
    else:
        passes *= 5 + given.get("free_run_steps", 0) / 2
    megabytes = 300 + (frames * pixels * 8 + weights * (12 if not columns else 48)) / 1e6
    return Needs(megabytes, frames * weights * passes / WEIGHTS_A_SECOND)


def needs(job: Job, jobs: Mapping[str, Job]) -> Needs:
    """`jobs` are the plan's, by key. A run yet to be chosen asks for what any candidate needs."""
    if job.stage in ("generate", "downscale", "standardise"):
        data = sizes.shard(job, jobs)
        return Needs(data.rows * max(FRAME_MB, data.columns * 32e-6), data.rows * FRAME_SECONDS)
    if job.stage == "prepare":
        values = sizes.prepared(job).values
        return Needs(values * 16e-6, 60 + values * 1e-5)
    if job.stage not in USES_DEVICE:
        count = sum(map(len, job.inputs.values()))
        return Needs(200 + count, count / 5)

    if (maker := sizes.makers(job, jobs, *sizes.SHARES)[0]).stage == "prepare":
        of, data = _prepared_needs, sizes.prepared(maker)
    else:
        of, data = _rendered_needs, sizes.splits(job, jobs, *sizes.SHARES)
    if job.is_search:  # which may be left with one core
        return Needs(1500 + data.values * 1e-3, 4 * search.THREADS * costs.search_seconds(data))
    each = [of(job.stage, given, data) for given in sizes.settings(job, jobs)]
    return Needs(max(own.megabytes for own in each), max(own.seconds for own in each))
