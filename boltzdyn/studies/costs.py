"""The time and the disk that a job is likely to take. `resources` asks a scheduler for more.

A training or an evaluation is counted in four kinds of work, each of which has a measured rate.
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
# Calls of kernels, updates of a unit, and multiplications outside and inside Gibbs sampling.
Work = tuple[float, float, float, float]

# Seconds on one core: to begin with, and for each of the four kinds of work.
RATES = {
    ("evaluate", "closed-form"): (2.5, 2.3e-05, 0, 4.2e-12, 0),
    ("evaluate", "diffusion"): (2.2, 0, 6.8e-08, 0, 0),
    ("evaluate", "sequence"): (2.5, 0.00024, 1.9e-08, 4.9e-10, 0),
    ("evaluate", "static"): (4.3, 0, 1.3e-08, 0, 6.3e-11),
    ("evaluate", "transition"): (4.4, 0, 1.5e-08, 0, 0),
    ("train", "closed-form"): (0.86, 0, 1.2e-07, 3.8e-11, 0),
    ("train", "diffusion"): (3.6, 0, 7.1e-07, 0, 0),
    ("train", "sequence"): (2.7, 0.00022, 1.9e-09, 3.1e-10, 0),
    ("train", "static"): (4.2, 0, 4.3e-09, 1.1e-10, 1.8e-11),
    ("train", "transition"): (14, 0.0026, 6.6e-09, 2e-11, 2.9e-11),
}
START_SECONDS = 0.5  # Python's own, which no record holds
FRAME_SECONDS = {"generate": 4e-3, "downscale": 1.2e-3, "standardise": 8e-5}
FRAME_BYTES = {"generate": 7200, "downscale": 130, "standardise": 0}
SEARCH_SECONDS, SEARCH_SECONDS_A_VALUE = (30, 180), 5e-3  # rough, on two cores
DECISION_SECONDS = {"vector": 2e-3, "pixels": 8e-3}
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
        data = sizes.prepared(job)
        # Wide data is mostly bits or images, which compress well. Measurements hardly do.
        seconds, disk = 0.4 + 5e-8 * data.values, data.values * (0.1 if data.columns > 80 else 7.5)
    elif job.is_search:
        seconds, disk = search_seconds(data_of(job, jobs)), 100_000
    elif job.stage in ("train", "evaluate"):
        each = [_run_cost(job, given, jobs) for given in sizes.settings(job, jobs)]
        seconds, disk = fmean(own.seconds for own in each), fmean(own.disk for own in each)
    elif job.stage == "draw":
        seconds, disk = 2, 100_000
    else:
        count = sum(map(len, job.inputs.values()))
        seconds, disk = 1 + count / 100, count * 15_000 * (job.stage == "collect")
    return Cost(START_SECONDS + seconds, RECORD_BYTES + disk)


def search_seconds(data: Shape) -> float:
    """The search limits its own work, so a long record costs no more than a fixed time."""
    least, most = SEARCH_SECONDS
    return min(least + SEARCH_SECONDS_A_VALUE * data.values, most)


def _run_cost(job: Job, given: Given, jobs: Jobs) -> Cost:
    data = data_of(job, jobs)
    start, *rates = RATES[job.stage, kind(given)]
    amounts = work(job.stage, given, data)
    seconds = start + sum(rate * amount for rate, amount in zip(rates, amounts, strict=True))
    seconds += acting_seconds(given, data) if job.stage == "evaluate" else 0
    if job.stage == "train":
        return Cost(seconds, 4 * _weights(given, data.columns))
    return Cost(seconds, 10_000 + 200 * data.columns)  # mostly examples


def acting_seconds(given: Given, data: Shape) -> float:
    """Of a run's control tasks, roughly: their decisions, and as much again for an agent's fits."""
    if not (control := given.get("control")):
        return 0.0
    scored, budgets = control["starts"] * control["steps"], control["budgets"]
    decisions = {
        "learning": 2 * len(control["gatherers"]) * (len(budgets) * scored + budgets[-1]),
        "exploration": 2 * control["starts"] * min(budgets[-1], 1000),
    }
    decodes = given["observe"] == "pixels" and not given.get("latent_states")
    each = DECISION_SECONDS[given["observe"]] + decodes * 8e-5 * data.columns
    return float(each * sum(decisions.get(task, scored) for task in control["tasks"]))


def data_of(job: Job, jobs: Jobs) -> Shape:
    return sizes.splits(job, jobs, *(["train"] if job.stage == "train" else sizes.SHARES))


def kind(given: Given) -> str:
    """How a run learns, told by its options, so that a plugin's model has a kind too."""
    if given["rule"] in ("closed-form", "search"):  # what a search chooses is as quick to score
        return "closed-form"
    marks = {"substeps": "diffusion", "updates": "sequence", "first_steps": "transition"}
    return next((name for option, name in marks.items() if option in given), "static")


def work(stage: str, given: Given, data: Shape) -> Work:
    visible, hidden = data.columns * given.get("window", 1), _hidden(given, data.columns)
    units, weights = visible + hidden, _weights(given, data.columns)
    # A step of sampling leaves out the weights from the past, which are applied once.
    gibbs = weights if kind(given) == "static" else visible * given.get("state_factors", hidden)
    if stage == "evaluate":
        calls, cases, annealed = _scoring(given, data)
        return calls, (cases + annealed) * units, cases * weights, annealed * gibbs
    if kind(given) == "closed-form":
        inputs = weights / data.columns
        return 0, data.values, (data.rows + inputs / 3) * inputs**2, 0
    sweeps = given.get("k", 1) * (1 + given.get("rungs", 0) / 3) + given.get("flips", 0)
    if kind(given) == "sequence":
        updates, steps, cases = _segments(given, data.rows)
        sampled = cases * given.get("k", 0) * gibbs
        return updates * sweeps + steps, cases * sweeps * units, cases * weights, sampled
    epochs = _count(given, "epochs") or 50 * (kind(given) == "static")  # the least that 0 can mean
    cases = data.rows * (epochs + _count(given, "pretraining_epochs"))
    cases *= _count(given, "horizon") or 1
    if kind(given) == "diffusion":
        return 0, cases * units * given["substeps"], 0, 0
    updates = cases / (given.get("batch_size") or 100)
    if kind(given) == "transition":
        return updates, cases * units, cases * weights, cases * given.get("k", 0) * gibbs
    return updates * sweeps, cases * (1 + sweeps) * units, cases * weights, cases * sweeps * gibbs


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


def _scoring(given: Given, data: Shape) -> tuple[float, float, float]:
    """The steps that an evaluation takes in turn, its cases, and its steps of annealing."""
    if "lead_in" in given:
        return 0, data.rows * (5 + given.get("free_run_steps", 0) / 2), 0
    steps = 0 if given.get("exact") else given.get("annealing_steps", 0)
    if "annealing_chains" in given:
        return steps, 5 * data.rows, steps * given["annealing_chains"]
    # Each row has a partition function of its own, which is exact if there are few units.
    anneals = "k" in given and min(data.columns, _count(given, "hidden")) > 16
    scored = min(data.rows, 2 * (given.get("scored_rows") or data.rows))
    horizon = given.get("horizon", 0)
    return data.rows * (not horizon), data.rows * (5 + horizon), anneals * steps * scored
