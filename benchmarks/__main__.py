"""Time boltzdyn beside its peers, and write the figures. docs/performance.md gives the method."""

import argparse
import os
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

from benchmarks import publishing
from benchmarks.harness import BenchmarkError
from benchmarks.rows import BENCHMARKS, Bench
from boltzdyn.errors import BoltzdynError
from boltzdyn.provenance import environment
from boltzdyn.provenance.benchmarks import headline
from boltzdyn_kernels.devices import cuda_obstacle

FIRST_RELEASE = "3f047d0"
EPOCHS = {"cpu": 3, "cuda": 7}  # a GPU's are short, and its first ones also record their graphs


def count(text: str) -> int:
    if (number := int(text)) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return number


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("--device", choices=["cpu", "cuda"], default="cpu")
    add("--only", nargs="+", choices=BENCHMARKS, metavar="NAME", help=", ".join(BENCHMARKS))
    add("--threads", type=count, default=2)
    add("--runs", type=count, default=3, help="of each benchmark, each in fresh processes")
    add("--epochs", type=count, help=f"timed on each side of a run; by default {EPOCHS}")
    add("--baseline", default=FIRST_RELEASE, metavar="COMMIT", help="the peer of fresh-clone")
    add("--results", type=Path, default=Path("results"), help="where the pendulum's data is kept")
    add("--out", type=Path, default=Path("results/published/benchmarks"), help="without a suffix")
    given = parser.parse_args()
    for name in given.only or ():
        if given.device not in BENCHMARKS[name].devices:
            parser.error(f"{name} does not run on the device {given.device!r}")
    usual = [name for name, own in BENCHMARKS.items() if given.device in own.by_default]
    given.only, given.epochs = given.only or usual, given.epochs or EPOCHS[given.device]
    return given


def command(name: str, given: argparse.Namespace) -> str:
    """What repeats a row. It names no path, as those say nothing of a figure."""
    options = ["device", "threads", "runs", "epochs"] + ["baseline"] * (name == "fresh-clone")
    settings = " ".join(f"--{option} {getattr(given, option)}" for option in options)
    return f"python -m benchmarks --only {name} {settings}"


def hardware(device: str) -> str:
    if device == "cpu":
        return environment.processor()
    import cupy

    card = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.Device().id)["name"].decode()
    return f"{card}; host {environment.processor()}"


def main() -> None:
    given = arguments()
    if given.device == "cuda" and (obstacle := cuda_obstacle()):
        sys.exit(f"The device 'cuda' cannot be used: {obstacle}.")
    if given.device == "cpu" and hasattr(os, "sched_setaffinity"):  # JAX has no count of threads
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: given.threads])
    bench = Bench(given.device, given.threads, given.epochs, given.results, given.baseline)
    machine = {"hardware": hardware(given.device), "threads": given.threads}
    failed = []
    for name in given.only:
        began, started = time.perf_counter(), datetime.now(UTC).isoformat(timespec="seconds")
        code = {"git": environment.git_state(), "packages": publishing.package_versions()}
        try:
            runs = [BENCHMARKS[name].measure(bench) for _ in range(given.runs)]
        except (BenchmarkError, BoltzdynError) as error:  # the other rows are still worth having
            print(f"{name}: {error}", file=sys.stderr)
            failed.append(name)
            continue
        setting = {"command": command(name, given), "started": started} | machine | code
        row = publishing.row(name, given.device, runs, setting)
        publishing.write([row], given.out)
        print(f"{headline(row)} [measured in {time.perf_counter() - began:.0f} s]", flush=True)
    if len(failed) < len(given.only):
        print(f"The figures are in {given.out}.csv, and their record in {given.out}.json")
    if failed:
        sys.exit(f"These were not measured, and keep any earlier figures: {', '.join(failed)}.")


if __name__ == "__main__":
    try:
        main()
    except BoltzdynError as error:
        sys.exit(f"Error: {error}")
