"""`make` in a fresh clone, as a new user runs it: nothing is installed, compiled or cached."""

import csv
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path

from benchmarks.harness import BenchmarkError, Report

MOST_ERROR_RATIO = 1.1
RUN_LABELS = "model", "variant", "rule", "history", "gain", "seed", "split", "horizon"
CACHES = "XDG_CACHE_HOME", "BOLTZDYN_CACHE", "UV_CACHE_DIR", "PIP_CACHE_DIR", "MPLCONFIGDIR"
# These would lead the clone to this checkout's code, or hand it the options of `make bench`.
NOT_INHERITED = "PYTHONPATH", "VIRTUAL_ENV", "MAKEFLAGS", "MAKELEVEL", "ARGS", "STUDY", "GPU"


def resolve(repository: Path, commit: str) -> str:
    return _run(["git", "rev-parse", "--verify", f"{commit}^{{commit}}"], repository).strip()


def make(repository: Path, commit: str, cores: int) -> Report:
    """The seconds of installing and of the default study, and the study's state errors."""
    with tempfile.TemporaryDirectory(prefix="boltzdyn-clone-") as scratch:
        clone = Path(scratch, "boltzdyn")
        _run(["git", "clone", "--quiet", "--no-checkout", ".", str(clone)], repository)
        _run(["git", "checkout", "--quiet", "--detach", commit], clone)
        environment = {name: v for name, v in os.environ.items() if name not in NOT_INHERITED}
        environment |= {name: str(Path(scratch, name.lower())) for name in CACHES}
        seconds = {}
        for part, targets in (("installation", [".venv/cpu.done"]), ("study", [])):
            began = time.perf_counter()
            _run(
                ["make", *targets, f"PYTHON={sys.executable}", f"CORES={cores}"], clone, environment
            )
            seconds[f"{part}_seconds"] = time.perf_counter() - began
        errors = _state_errors(clone / "results" / "quick" / "metrics.csv")
    return {"commit": commit, "median": sum(seconds.values()), **seconds, "state_sse": errors}


def require_same_results(ours: Report, theirs: Report) -> None:
    """Every run of the other commit's study was made, and learned about as much."""
    if not theirs["state_sse"]:
        raise BenchmarkError("The study has measured no state error.")
    for run, error in theirs["state_sse"].items():
        own = ours["state_sse"].get(run)
        if own is None or not own <= MOST_ERROR_RATIO * error:
            raise BenchmarkError(f"The state error of {run} is {own}, and was {error}.")


def _state_errors(metrics: Path) -> dict[str, float]:
    if not metrics.is_file():
        raise BenchmarkError("`make` has left no metrics of the quick study.")
    with metrics.open(newline="", encoding="utf-8") as file:
        lines = [line for line in csv.DictReader(file) if line["metric"] == "state_sse"]
    return {
        " ".join(f"{key}={line[key]}" for key in RUN_LABELS if line[key]): float(line["value"])
        for line in lines
        if line["value"]
    }


def _run(command: list[str], folder: Path, environment: Mapping[str, str] | None = None) -> str:
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise BenchmarkError(
            f"`{' '.join(command)}` failed:\n{(done.stdout + done.stderr)[-2000:]}"
        )
    return done.stdout
