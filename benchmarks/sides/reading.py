"""Reading a clean CSV: a time and four columns of numbers."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa

import boltzdyn as bd
from benchmarks.harness import Report, Serve, timed
from boltzdyn.provenance.environment import peak_memory_mb

CHUNK = 100_000


def write(path: str, rows: int) -> None:
    random = np.random.default_rng(0)
    for start in range(0, rows, CHUNK):
        frame = pd.DataFrame(random.normal(size=(CHUNK, 4)).round(4), columns=[*"abcd"])
        frame.insert(0, "time", np.arange(start, start + CHUNK) / 100)
        frame.to_csv(path, index=False, header=not start, mode="a")


def ours(serve: Serve, path: str, threads: int) -> Report:
    pa.set_cpu_count(threads)
    return _report(serve, lambda: bd.read(path), lambda data: data.states[0])


def pandas(serve: Serve, path: str) -> Report:
    return _report(serve, lambda: pd.read_csv(path), lambda frame: frame.to_numpy()[:, 1:])


def _report(serve: Serve, read: Callable[[], object], values: Callable[..., np.ndarray]) -> Report:
    idle = peak_memory_mb()
    serve(timed(lambda turn: read()))
    megabytes, found = peak_memory_mb() - idle, values(read())
    return {"rows": len(found), "sum": float(abs(found).sum()), "megabytes": megabytes}
