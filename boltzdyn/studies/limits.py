"""How large a study may be. All is counted from its file, before any run or job is listed."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from boltzdyn.errors import InputError

YAML_BYTES, YAML_VALUES = 2**20, 100_000  # the second with every alias written out
RUNS, DATASETS, EXHIBITS = 10_000, 1_000, 500
ROWS, VALUES = 10**8, 10**10  # of a data set that is generated
SHARDS, SHARD_FRAMES = 1_000, 100_000  # of a pendulum data set
SHARD_READS = 10**6  # runs times shards, each of which Snakemake tracks
SIZE, NUMBER = 10**6, 10**9  # of the options in SIZES, and of any other whole number
SEED = 2**64 - 1
ARGUMENT = 130_000  # bytes; Linux passes a job no argument above 128 KiB
SIZES = (
    "annealing_chains", "annealing_steps", "chains", "codes", "components", "epochs", "factors",
    "flips", "gates", "groups", "hidden", "history", "input_delay", "input_history", "k", "lags",
    "memory", "pretraining_epochs", "rungs", "samples", "slabs", "styles", "warmup", "window",
)  # fmt: skip
SPLITS = "train", "validation", "test"


def check(subject: str, count: float, most: int, things: str = "", advice: str = "") -> None:
    if count > most:
        shown = f"{count:,.0f}" if count < 10**15 else "over 10¹⁵"
        found = f"{subject} {shown} {things}".strip()
        raise InputError(f"{found}, and the limit is {most:,}. {advice}".strip())


def check_study(study: Mapping[str, Any]) -> None:
    datasets = study["datasets"]
    check("It has", len(datasets), DATASETS, "data sets")
    shards = {name: _check_dataset(f"datasets.{name}", own) for name, own in datasets.items()}
    runs = reads = 0
    for block in study["runs"]:
        names, each = block["dataset"] or datasets, _runs_on_a_dataset(block)
        runs += each * len(names)
        reads += each * sum(shards.get(name, 0) for name in names)
    advice = "Take fewer seeds or values, or divide it into studies, which share the store."
    check("Its blocks have", runs, RUNS, "combinations of values", advice)
    check("Its runs read", reads, SHARD_READS, "shards in all", "Raise shard.")
    for place, key, value in _numbers(study, "", ""):
        if key in SIZES or key.endswith("updates") or isinstance(value, int):
            most = SEED if key in ("seed", "seeds") else SIZE if key in SIZES else NUMBER
            check(f"{place} is", value, most)


def _check_dataset(place: str, dataset: Mapping[str, Any]) -> int:
    """It gives the number of shards."""
    if dataset["source"] not in ("pendulum", "gymnasium"):
        return 0
    length = dataset.get("lead_in", 0) + dataset["steps"] + 1
    rows = sum(dataset[split] for split in SPLITS) * length
    fewer = "Lower train, validation, test or steps"
    check(f"{place} has", rows, ROWS, "rows", f"{fewer}.")
    if dataset.get("observe") != "vector":
        check(f"{place} has", rows * dataset["size"] ** 2, VALUES, "pixels", f"{fewer}, or size.")
    if "shard" not in dataset:
        return 0
    largest = min(dataset["shard"], max(dataset[split] for split in SPLITS)) * length
    check(f"{place} has", largest, SHARD_FRAMES, "frames in a shard", "Lower shard or steps.")
    shards = sum(math.ceil(dataset[split] / dataset["shard"]) for split in SPLITS)
    check(f"{place} has", shards, SHARDS, "shards", f"{fewer}, or raise shard.")
    return shards


def _runs_on_a_dataset(block: Mapping[str, Any]) -> int:
    """At most. A choice plans every setting under its new seeds too."""
    axes = [
        *(block[key] for key in ("model", "rule", "history", "gain")),
        *block["options"].values(),
    ]
    seeds = len(block["seed"]) + (len(block["choose"]["seeds"]) if block["choose"] else 0)
    return seeds * math.prod(len(values) for values in axes if values)


def _numbers(value: Any, place: str, key: str) -> Iterator[tuple[str, str, float]]:
    """Each with its place and its own key. What is to be read as missing is no size."""
    if isinstance(value, dict):
        for name, own in value.items():
            if name != "reading":
                yield from _numbers(own, f"{place}.{name}".lstrip("."), name)
    elif isinstance(value, list):
        for index, own in enumerate(value):
            yield from _numbers(own, f"{place}.{index}" if isinstance(own, dict) else place, key)
    elif isinstance(value, int | float):
        yield place, key, value
