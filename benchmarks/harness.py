"""Timing the sides of a comparison in turns, each in a fresh process."""

import itertools
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from subprocess import PIPE
from typing import Any

Turn = Callable[[], float]  # does the work once, and gives its seconds
Serve = Callable[[Turn], None]  # takes as many turns as the harness asks for
Report = dict[str, Any]
Command = list[str]


class BenchmarkError(Exception):
    """A side failed, or the sides did not do the same work."""


@dataclass
class Run:
    """One measurement of a benchmark. `sides` holds each side's times and report."""

    seconds: float
    peer: str = ""
    peer_seconds: float | None = None
    sides: dict[str, Report] = field(default_factory=dict)
    excess_memory: float | None = None
    details: Report = field(default_factory=dict)

    @classmethod
    def against_fastest(cls, sides: dict[str, Report], *peers: str, **details: Any) -> "Run":
        """The first side beside the fastest of some peers, by default of all the others."""
        ours, *others = sides
        best = min(peers or others, key=lambda name: sides[name]["median"])
        return cls(sides[ours]["median"], best, sides[best]["median"], sides, details=details)


def timed(work: Callable[[int], object]) -> Turn:
    """Turns by the wall clock. `work` is given the turn's number, from 1."""
    numbers = itertools.count(1)

    def turn() -> float:
        number, began = next(numbers), time.perf_counter()
        work(number)
        return time.perf_counter() - began

    return turn


def worker(function: str, **arguments: Any) -> Command:
    return [sys.executable, "-m", "benchmarks.worker", function, json.dumps(arguments)]


def call(function: str, **arguments: Any) -> Any:
    """The result of a function of `benchmarks.sides`, from a process of its own."""
    done = subprocess.run(worker(function, **arguments), input=b"", stdout=PIPE)
    if done.returncode:
        raise BenchmarkError(f"{function} failed.")
    return json.loads(done.stdout)


def summary(first: float, *seconds: float) -> Report:
    """The first turn compiles, so it stands apart."""
    spread = {"fastest": min(seconds), "slowest": max(seconds)}
    return {"median": statistics.median(seconds), **spread, "first_turn": first}


def in_turn(sides: Mapping[str, Command], turns: int) -> dict[str, Report]:
    """Let workers take turns, so that all meet the same state of the machine."""
    seconds: dict[str, list[float]] = {name: [] for name in sides}
    with ExitStack() as stack:
        workers = {}
        for name, command in sides.items():
            process = subprocess.Popen(command, bufsize=0, stdin=PIPE, stdout=PIPE)
            workers[name] = stack.enter_context(process)
            stack.callback(process.kill)  # if another side fails
        for _ in range(turns + 1):
            for name, process in workers.items():
                seconds[name].append(_take_turn(name, process))
        return {name: summary(*seconds[name]) | _report(name, workers[name]) for name in sides}


def _take_turn(name: str, process: "subprocess.Popen[bytes]") -> float:
    assert process.stdin
    assert process.stdout
    try:
        process.stdin.write(b"\n")
        return float(process.stdout.readline())
    except (BrokenPipeError, ValueError):
        raise BenchmarkError(f"The side {name!r} failed.") from None


def _report(name: str, process: "subprocess.Popen[bytes]") -> Report:
    said = process.communicate()[0]
    if process.returncode:
        raise BenchmarkError(f"The side {name!r} failed after its last turn.")
    return dict(json.loads(said))
