"""Time boltzdyn beside its peer, and write the figures. docs/performance.md gives the method."""

import argparse
import csv
import json
import statistics
import subprocess
import sys
import time
from dataclasses import asdict, replace
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.work import FRAMES, Work
from boltzdyn import storage
from boltzdyn.figures.paper import GAINS, HISTORIES
from boltzdyn.provenance import environment
from boltzdyn_kernels.devices import cuda_obstacle

COLUMNS = ["benchmark", "device", "peer", "seconds", "peer_seconds", "ratio"]
GPU_ROWS = ["smccd-epoch", "paper-study-training"]
MOST_DISAGREEMENT, MOST_SSE_RATIO = 0.01, 1.05

Row = dict[str, Any]


def measure(function: str, **arguments: Any) -> Any:
    command = [sys.executable, "-m", "benchmarks.worker", function, json.dumps(arguments)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def summary(results: list[dict[str, Any]]) -> dict[str, float]:
    """Over all the epochs of some processes, but for the first of each."""
    seconds = [second for result in results for second in result["seconds"]]
    median = statistics.median(seconds)
    spread = {"fastest": min(seconds), "slowest": max(seconds)}
    return {"median": median, **spread, "first_epoch_extra": results[0]["first"] - median}


def row(
    name: str, device: str, peer: str, ours: float, theirs: float | None, **details: Any
) -> Row:
    ratio = theirs and theirs / ours
    return dict(zip(COLUMNS, [name, device, peer, ours, theirs, ratio], strict=True)) | details


class Bench:
    def __init__(self, given: argparse.Namespace) -> None:
        self.device, self.threads, self.results = given.device, given.threads, given.results
        self.epochs, self.rounds = given.epochs, given.rounds
        self.rate = measure("product_rate", device=self.device, threads=self.threads)

    def time(self, side: str, work: Work, **changes: Any) -> Any:
        settings = {"device": self.device, "threads": self.threads, "epochs": self.epochs}
        return measure(side, work=asdict(work), **settings | changes)

    def race(self, name: str, work: Work) -> Row:
        """Both sides in turn, once they are known to learn the same thing."""
        apart = measure("disagreement", work=asdict(work), device=self.device)
        if not apart < MOST_DISAGREEMENT:
            sys.exit(f"{name}: with the same draws, the two sides end {apart:.1%} apart.")
        peers = {"pytorch-eager": False} | (
            {"pytorch-compiled": True} if self.device == "cpu" else {}
        )
        runs: dict[str, list[Any]] = {side: [] for side in ("boltzdyn", *peers)}
        for _ in range(self.rounds):
            runs["boltzdyn"].append(self.time("ours", work))
            for side, compiled in peers.items():
                runs[side].append(self.time("peer", work, compiled=compiled))
        errors = {side: results[0]["state_sse"] for side, results in runs.items()}
        if not max(errors.values()) < MOST_SSE_RATIO * min(errors.values()):
            sys.exit(f"{name}: the sides reached different state errors: {errors}.")
        sides = {side: summary(results) for side, results in runs.items()}
        ours, best = sides["boltzdyn"]["median"], min(peers, key=lambda side: sides[side]["median"])
        share = runs["boltzdyn"][0]["flop"] / ours / self.rate
        details = {
            "sides": sides,
            "state_sse": errors,
            "disagreement": apart,
            "share_of_product_rate": share,
        }
        return row(name, self.device, best, ours, sides[best]["median"], **details)

    def threads_row(self, work: Work) -> Row:
        if measure("draws", threads=1) != measure("draws", threads=self.threads):
            sys.exit("The random numbers depend on the threads.")
        runs = [
            [self.time("ours", work, threads=n) for n in (self.threads, 1)]
            for _ in range(self.rounds)
        ]
        many, one = (summary(list(results)) for results in zip(*runs, strict=True))
        sides = {f"{self.threads} threads": many, "1 thread": one}
        return row(
            "threads", "cpu", "boltzdyn, 1 thread", many["median"], one["median"], sides=sides
        )

    def growth_row(self, work: Work) -> Row:
        small, large = (
            self.time("ours", work),
            self.time("ours", replace(work, trajectories=3000), epochs=2),
        )
        with np.load(str(work.frames)) as stored:
            added = 2700 * FRAMES * stored["states"].shape[2] * 4 / 2**20
        sides = {"3000 trajectories": summary([large]), "300 trajectories": summary([small])}
        memory = {"small": small["megabytes"], "large": large["megabytes"], "added_frames": added}
        medians = (side["median"] for side in sides.values())
        return row(
            "ten-times-the-data",
            "cpu",
            "boltzdyn, 300 trajectories",
            *medians,
            sides=sides,
            megabytes=memory,
        )

    def start_row(self, job: dict[str, Any]) -> Row:
        seconds = []
        for _ in range(6):
            began = time.perf_counter()
            measure("first_update", job=job, results=str(self.results), threads=self.threads)
            seconds.append(time.perf_counter() - began)
        times = summary([{"first": seconds[0], "seconds": seconds[1:]}])
        return row("job-start", "cpu", "", times["median"], None, sides={"boltzdyn": times})

    def study_row(self, epochs: int) -> Row:
        """Every epoch of the paper's twelve runs."""
        works = [Work("smccd", history, gain) for history in HISTORIES for gain in GAINS]
        works += [Work(rule, 1, 1) for rule in ("cd", "acd", "ccd")]
        runs = [self.time("ours", work, epochs=epochs - 1) for work in works]
        total = sum(run["first"] + sum(run["seconds"]) for run in runs)
        return row("paper-study-training", self.device, "", total, None, epochs=epochs)


def pendulum(results: Path) -> tuple[str, dict[str, Any]]:
    """The quick study's training frames in one file, and its first training job."""
    from boltzdyn.studies.config import Settings, load_study
    from boltzdyn.studies.plan import Plan
    from boltzdyn.studies.run import run

    plan = Plan(
        load_study(Settings.model_validate({}), environment.SOURCE_ROOT / "workflow" / "studies")
    )
    for job in plan.stored.values():
        if job.stage == "train":
            break
        print(f"{job.stage} {job.key}", file=sys.stderr)
        run(job, results)
    shards = [storage.read_arrays(results / path, "shard")[1] for path in job.inputs["train"]]
    path = results / ".state" / "benchmark-frames.npz"
    arrays = {
        name: np.concatenate([shard[name] for shard in shards]) for name in ("states", "actions")
    }
    storage.write_arrays(path, "shard", {}, arrays)
    return str(path), asdict(job)


def write(rows: list[Row], stem: Path) -> None:
    """Replace the rows of the same benchmark and device, and keep the others."""
    details = stem.with_suffix(".json")
    unmeasured = [
        dict(zip(COLUMNS, [name, "cuda", "", *["not measured"] * 3], strict=True))
        for name in GPU_ROWS
    ]
    old = storage.read_json(details, "benchmarks")["rows"] if details.exists() else []
    merged = {(r["device"], r["benchmark"]): r for r in (*unmeasured, *old, *rows)}
    listed = sorted(merged.values(), key=lambda r: r["device"])
    storage.write_json(details, "benchmarks", {"rows": listed})
    with storage.atomic(stem.with_suffix(".csv")) as partial, partial.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(COLUMNS)
        writer.writerows(
            [f"{r[c]:.3f}" if isinstance(r[c], float) else r[c] for c in COLUMNS] for r in listed
        )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--only", nargs="+", metavar="BENCHMARK")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--epochs", type=int, default=3, help="timed in each process")
    parser.add_argument("--rounds", type=int, default=2, help="processes for each side")
    parser.add_argument("--study-epochs", type=int, default=600)
    parser.add_argument("--results", type=Path, default=Path("results"))
    parser.add_argument("--out", type=Path, default=Path("results/published/benchmarks"))
    given = parser.parse_args()
    if given.device == "cuda" and (obstacle := cuda_obstacle()):
        sys.exit(f"The device 'cuda' cannot be used: {obstacle}.")

    bench, hardware = Bench(given), environment.processor()
    if given.device == "cuda":  # its path is dense whatever the frames, so noise serves
        import torch

        hardware = torch.cuda.get_device_name()
        benchmarks = {
            "smccd-epoch": lambda: bench.race("smccd-epoch", Work()),
            "paper-study-training": lambda: bench.study_row(given.study_epochs),
        }
    else:
        frames, job = pendulum(given.results)
        sparse = Work(frames=frames)
        benchmarks = {
            "smccd-epoch": lambda: bench.race("smccd-epoch", sparse),
            "cd10-epoch": lambda: bench.race("cd10-epoch", Work("cd", 1, 1, frames)),
            "smccd-epoch-dense": lambda: bench.race("smccd-epoch-dense", Work()),
            "threads": lambda: bench.threads_row(sparse),
            "ten-times-the-data": lambda: bench.growth_row(sparse),
            "job-start": lambda: bench.start_row(job),
        }
    if strange := set(given.only or ()) - benchmarks.keys():
        parser.error(f"unknown benchmark {strange.pop()}; choose from {', '.join(benchmarks)}")
    setting = {
        "hardware": hardware,
        "threads": given.threads,
        "product_gflops": round(bench.rate / 1e9),
        "git": environment.git_state(),
        "packages": {name: metadata.version(name) for name in ("numpy", "scipy", "numba", "torch")},
    }
    for name in given.only or benchmarks:
        result = benchmarks[name]() | setting
        print(json.dumps({key: result[key] for key in result if key not in setting}, indent=1))
        write([result], given.out)
    print(f"The figures are in {given.out}.csv, and their spreads in {given.out}.json")


main()
