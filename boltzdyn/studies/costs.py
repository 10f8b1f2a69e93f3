"""The time and the disk that a job is likely to take. `resources` asks a scheduler for more.

A training or an evaluation is counted in three kinds of work, each of which has a measured rate.
`python -m benchmarks.estimates` fits those rates to the published studies' records.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from boltzdyn.studies import sizes
from boltzdyn.studies.jobs import Job
from boltzdyn.studies.sizes import Jobs, Shape

Given = Mapping[str, Any]
Work = tuple[float, float, float]  # calls of kernels, updates of a unit, multiplications

# Seconds on one core: to begin with, and for each of the three kinds of work.
RATES = {
    ("train", "closed-form"): (1.0, 0, 1e-8, 1e-11),
    ("train", "diffusion"): (2.0, 0, 1e-8, 0),
    ("train", "sequence"): (1.0, 1e-4, 1e-8, 3e-11),
    ("train", "static"): (1.0, 1e-4, 1e-8, 3e-11),
    ("train", "transition"): (1.0, 1e-4, 1e-8, 3e-11),
    ("evaluate", "closed-form"): (1.0, 0, 1e-8, 1e-11),
    ("evaluate", "diffusion"): (2.0, 0, 1e-8, 0),
    ("evaluate", "sequence"): (1.0, 1e-4, 1e-8, 3e-11),
    ("evaluate", "static"): (1.0, 1e-4, 1e-8, 3e-11),
    ("evaluate", "transition"): (1.0, 1e-4, 1e-8, 3e-11),
}
START_SECONDS = 0.5  # Python's own, which no record holds
FRAME_SECONDS = {"generate": 4e-3, "downscale": 1.2e-3, "standardise": 8e-5}
FRAME_BYTES = {"generate": 7200, "downscale": 130, "standardise": 0}
RECORD_BYTES = 12_000  # with its log
WITH_MEMORY = "trbm", "rtrbm", "srtrbm", "ss-srtrbm", "rnn-rbm", "lstm-rbm"


@dataclass(frozen=True)
class Cost:
    seconds: float
    disk: float  # bytes


def cost(job: Job, jobs: Jobs) -> Cost:
    """A run yet to be chosen costs the mean of its candidates."""
    if job.stage in FRAME_SECONDS:
        data = sizes.shard(job, jobs)
        seconds = data.rows * FRAME_SECONDS[job.stage]
        disk = data.rows * (FRAME_BYTES[job.stage] or 4.0 * data.columns)
    elif job.stage == "prepare":
        values = sizes.prepared(job).values
        seconds, disk = 0.4 + 5e-8 * values, values * (0.3 if values > 1e6 else 4)  # images pack
    elif job.stage in ("train", "evaluate"):
        each = [_run_cost(job, given, jobs) for given in sizes.settings(job, jobs)]
        seconds, disk = fmean(own.seconds for own in each), fmean(own.disk for own in each)
    elif job.stage == "draw":
        seconds, disk = 2, 100_000
    else:
        count = sum(map(len, job.inputs.values()))
        seconds, disk = 1 + count / 100, count * 15_000 * (job.stage == "collect")
    return Cost(START_SECONDS + seconds, RECORD_BYTES + disk)


def _run_cost(job: Job, given: Given, jobs: Jobs) -> Cost:
    data = data_of(job, jobs)
    start, *rates = RATES[job.stage, kind(given)]
    amounts = work(job.stage, given, data)
    seconds = start + sum(rate * amount for rate, amount in zip(rates, amounts, strict=True))
    if job.stage == "train":
        return Cost(seconds, 4 * _weights(given, data.columns))
    return Cost(seconds, 10_000 + 200 * data.columns)  # mostly examples


def data_of(job: Job, jobs: Jobs) -> Shape:
    return sizes.splits(job, jobs, *(["train"] if job.stage == "train" else sizes.SHARES))


def kind(given: Given) -> str:
    """How a run learns, told by its options, so that a plugin's model has a kind too."""
    if given["rule"] == "closed-form":
        return "closed-form"
    marks = {"substeps": "diffusion", "updates": "sequence", "first_steps": "transition"}
    return next((name for option, name in marks.items() if option in given), "static")


def work(stage: str, given: Given, data: Shape) -> Work:
    units = data.columns * given.get("window", 1) + _hidden(given, data.columns)
    weights = _weights(given, data.columns)
    if stage == "evaluate":
        calls, cases = _scoring(given, data, units)
        # Annealing passes between the visible and hidden units alone.
        annealed = kind(given) == "sequence" and cases > 100 * data.rows
        return calls, cases * units, cases * (units**2 / 4 if annealed else weights)
    if kind(given) == "closed-form":
        inputs = weights / data.columns
        return 0, data.values, (data.rows + inputs / 3) * inputs**2
    sweeps = given.get("k", 1) * (1 + given.get("rungs", 0) / 3) + given.get("flips", 0)
    if kind(given) == "sequence":
        updates, steps, cases = _segments(given, data.rows)
        gibbs = sweeps * data.columns * _hidden(given, data.columns) * ("k" in given)
        return updates * sweeps + steps, cases * sweeps * units, cases * (weights + gibbs)
    cases = data.rows * (_count(given, "epochs") + _count(given, "pretraining_epochs"))
    cases *= _count(given, "horizon") or 1
    if kind(given) == "diffusion":
        return 0, cases * units * given["substeps"], 0
    updates = cases / (given.get("batch_size") or 100)
    if kind(given) == "transition":  # the past is multiplied once, and is mostly blank
        gibbs = data.columns * given.get("state_factors", 0) * given.get("k", 0)
        return cases * gibbs, cases * units, cases * weights
    return updates * (1 + sweeps), cases * (1 + sweeps) * units, cases * (1 + sweeps) * weights


def _count(given: Given, name: str) -> int:
    """An option that counts something, summed over layers; 0 if it is absent or means otherwise."""
    value = given.get(name)
    layers = value if isinstance(value, list | tuple) else [value]
    return sum(own for own in layers if isinstance(own, int))


def _hidden(given: Given, columns: int) -> float:
    if "pool" in given:  # each filter has a unit at most positions
        return float(_count(given, "hidden") * columns * given.get("window", 1) / 2)
    return _count(given, "hidden") + _count(given, "factors") + _count(given, "memory")


def _weights(given: Given, columns: int) -> float:
    visible, past = columns * given.get("window", 1), columns * _count(given, "history")
    hidden = _hidden(given, columns)
    if kind(given) == "closed-form":
        linear = given["model"] in ("ridge", "arx", "var")
        return float(columns * (past + 1 if linear else 1))
    if "pool" in given:
        return 25 * hidden
    if given["model"] == "gated-rbm":
        return past * columns * hidden
    if kind(given) == "transition":
        return float((visible + past) * (given.get("state_factors") or hidden))
    return float((visible + past) * hidden + past * columns)


def _segments(given: Given, rows: int) -> tuple[float, float, float]:
    """The updates of a sequence model's training, the steps taken in turn, and the cases."""
    memory, horizon = given["model"] in WITH_MEMORY, given.get("horizon", 1)
    truncation, burn_in = given.get("truncation") or 100, given.get("burn_in", 0) * memory
    length = horizon if horizon > 1 else truncation if memory else 1
    batch = given.get("batch_size") or max(16, min(100, 500 / length))
    updates = given.get("epochs", 0) * rows / (batch * length) or given["updates"]
    first = given.get("pretraining_updates", 0)
    steps, first_steps = updates * (length + burn_in), first * (truncation + burn_in) ** memory
    return (
        updates + first,
        steps + first_steps,
        steps * batch + first_steps * (16 if memory else 256),
    )


def _scoring(given: Given, data: Shape, units: float) -> tuple[float, float]:
    """The steps that an evaluation takes in turn, and the cases that pass through the model."""
    if "lead_in" in given:
        return 0, data.rows * (5 + given.get("free_run_steps", 0) / 2)
    steps = 0 if given.get("exact") else given.get("annealing_steps", 0)
    if "annealing_chains" in given:
        return steps, 5 * data.rows + steps * given["annealing_chains"]
    hidden = units - data.columns
    # With few hidden units the likelihood is exact, and a sampler is annealed only if it samples.
    annealed = kind(given) == "sequence" and hidden > 16 and given["model"] != "narx"
    scored = min(data.rows, 2 * (given.get("scored_rows") or data.rows))
    horizon = given.get("horizon", 0)
    return data.rows * (not horizon), data.rows * (5 + horizon) + annealed * steps * scored
