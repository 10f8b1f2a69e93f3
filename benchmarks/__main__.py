"""Time boltzdyn beside its peer, and write the figures. docs/performance.md gives the method."""

import argparse
import csv
import json
import statistics
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import cache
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
MOST_DISAGREEMENT, MOST_SSE_RATIO, MOST_ERROR_RATIO = 0.01, 1.05, 1.1

Row = dict[str, Any]


def worker(function: str, arguments: dict[str, Any]) -> list[str]:
    return [sys.executable, "-m", "benchmarks.worker", function, json.dumps(arguments)]


def measure(function: str, **arguments: Any) -> Any:
    done = subprocess.run(worker(function, arguments), check=True, stdout=subprocess.PIPE)
    return json.loads(done.stdout)


def summary(first: float, *seconds: float) -> dict[str, float]:
    """The first run compiles, so it stands apart."""
    median = statistics.median(seconds)
    spread = {"fastest": min(seconds), "slowest": max(seconds)}
    return {"median": median, **spread, "first_run_extra": first - median}


def in_turn(sides: dict[str, list[str]], epochs: int) -> dict[str, dict[str, Any]]:
    """Let workers take turns, an epoch each, so that all meet the same state of the machine."""
    seconds: dict[str, list[float]] = {name: [] for name in sides}
    with ExitStack() as stack:
        pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        workers = {
            name: stack.enter_context(subprocess.Popen(sides[name], **pipes)) for name in sides
        }
        for _ in range(epochs + 1):
            for name, process in workers.items():
                print(file=process.stdin, flush=True)
                if not (process.stdout and (answer := process.stdout.readline())):
                    sys.exit(f"The side {name!r} failed.")
                seconds[name].append(float(answer))
        return {
            name: summary(*seconds[name]) | json.loads(process.communicate()[0])
            for name, process in workers.items()
        }


def row(
    name: str, device: str, peer: str, ours: float, theirs: float | None, **details: Any
) -> Row:
    ratio = theirs and theirs / ours
    return dict(zip(COLUMNS, [name, device, peer, ours, theirs, ratio], strict=True)) | details


class Bench:
    def __init__(self, given: argparse.Namespace) -> None:
        self.device, self.threads, self.results = given.device, given.threads, given.results
        self.epochs = given.epochs
        self.rate = measure("product_rate", device=self.device, threads=self.threads)

    def side(self, function: str, work: Work, **changes: Any) -> list[str]:
        settings = {"work": asdict(work), "device": self.device, "threads": self.threads}
        return worker(function, settings | changes)

    def race(self, name: str, work: Work) -> Row:
        """Both sides in turn, once they are known to learn the same thing."""
        apart = measure("disagreement", work=asdict(work), device=self.device)
        if not apart < MOST_DISAGREEMENT:
            sys.exit(f"{name}: with the same draws, the two sides end {apart:.1%} apart.")
        peers = {"pytorch-eager": self.side("peer", work, compiled=False)}
        if self.device == "cpu":
            peers["pytorch-compiled"] = self.side("peer", work, compiled=True)
        sides = in_turn({"boltzdyn": self.side("ours", work), **peers}, self.epochs)
        errors = [side["state_sse"] for side in sides.values()]
        if not max(errors) < MOST_SSE_RATIO * min(errors):
            sys.exit(f"{name}: the sides reached different state errors: {errors}.")
        ours, best = sides["boltzdyn"], min(peers, key=lambda side: sides[side]["median"])
        share = ours["flop"] / ours["median"] / self.rate
        details = {"sides": sides, "disagreement": apart, "share_of_product_rate": share}
        return row(name, self.device, best, ours["median"], sides[best]["median"], **details)

    def family_rows(self, name: str, *peers: str) -> list[Row]:
        """A row for each peer, once boltzdyn is known to have learned about as much as the best."""
        module = [sys.executable, "-m", "benchmarks.families", name]
        commands = {side: [*module, side, str(self.threads)] for side in ("boltzdyn", *peers)}
        sides = in_turn(commands, self.epochs)
        errors = [side["error"] for side in sides.values()]
        if not sides["boltzdyn"]["error"] < MOST_ERROR_RATIO * min(errors):
            sys.exit(f"{name}: the sides reached different errors: {errors}.")
        ours = sides["boltzdyn"]["median"]
        return [row(f"{name}-{p}", "cpu", p, ours, sides[p]["median"], sides=sides) for p in peers]

    def against_itself(self, name: str, commands: dict[str, list[str]], epochs: int) -> Row:
        """The first of some settings of boltzdyn, with the second as its peer."""
        sides = in_turn(commands, epochs)
        medians = [side["median"] for side in sides.values()][:2]
        return row(name, "cpu", f"boltzdyn, {list(sides)[1]}", *medians, sides=sides)

    def threads_row(self, work: Work) -> Row:
        if measure("draws", threads=1) != measure("draws", threads=self.threads):
            sys.exit("The random numbers depend on the threads.")
        sides = {f"{self.threads} threads": self.side("ours", work)}
        sides["1 thread"] = self.side("ours", work, threads=1)
        for threads in (self.threads, 1):
            sides[f"control, {threads}"] = worker("products", {"threads": threads})
        return self.against_itself("threads", sides, self.epochs)

    def growth_row(self, work: Work) -> Row:
        sizes = {f"{n} trajectories": replace(work, trajectories=n) for n in (3000, 300)}
        sides = {name: self.side("ours", sized) for name, sized in sizes.items()}
        with np.load(str(work.frames)) as stored:
            added = 2700 * FRAMES * stored["states"].shape[2] * 4 / 2**20
        result = self.against_itself("ten-times-the-data", sides, max(self.epochs // 2, 1))
        return result | {"megabytes_of_added_frames": added}

    def start_row(self, job: dict[str, Any]) -> Row:
        seconds = []
        for _ in range(6):
            began = time.perf_counter()
            measure("first_update", job=job, results=str(self.results), threads=self.threads)
            seconds.append(time.perf_counter() - began)
        times = summary(*seconds)
        return row("job-start", "cpu", "", times["median"], None, sides={"boltzdyn": times})

    def study_row(self, epochs: int) -> Row:
        """Every epoch of the paper's twelve runs."""
        works = [Work("smccd", history, gain) for history in HISTORIES for gain in GAINS]
        works += [Work(rule, 1, 1) for rule in ("cd", "acd", "ccd")]
        total = 0.0
        for work in works:
            done = subprocess.run(
                self.side("ours", work), input=b"\n" * epochs, stdout=subprocess.PIPE, check=True
            )
            total += sum(map(float, done.stdout.splitlines()[:-1]))
        return row("paper-study-training", self.device, "", total, None, epochs=epochs)


def pendulum(results: Path) -> tuple[str, dict[str, Any]]:
    """The quick study's training frames in one file, and its first training job."""
    from boltzdyn.studies.config import Settings, load_study
    from boltzdyn.studies.plan import Plan
    from boltzdyn.studies.run import run

    plan = Plan(
        load_study(Settings.model_validate({}), environment.SOURCE_ROOT / "workflow" / "studies")
    )
    print("Making the quick study's data, if it is not there", file=sys.stderr)
    for job in plan.stored.values():
        if job.stage == "train":
            break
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
    parser.add_argument("--epochs", type=int, default=7, help="timed on each side")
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
        data = cache(lambda: pendulum(given.results))

        def sparse() -> Work:
            return Work(frames=data()[0])

        benchmarks = {
            "smccd-epoch": lambda: bench.race("smccd-epoch", sparse()),
            "cd10-epoch": lambda: bench.race("cd10-epoch", Work("cd", 1, 1, data()[0])),
            "smccd-epoch-dense": lambda: bench.race("smccd-epoch-dense", Work()),
            "threads": lambda: bench.threads_row(sparse()),
            "ten-times-the-data": lambda: bench.growth_row(sparse()),
            "job-start": lambda: bench.start_row(data()[1]),
            "pcd-epoch": lambda: bench.family_rows("pcd-epoch", "pytorch", "scikit-learn"),
            "rnn-rbm-epoch": lambda: bench.family_rows("rnn-rbm-epoch", "pytorch"),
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
        found = benchmarks[name]()
        rows = found if isinstance(found, list) else [found]
        print(json.dumps(rows, indent=1))
        write([result | setting for result in rows], given.out)
    print(f"The figures are in {given.out}.csv, and their spreads in {given.out}.json")


main()
