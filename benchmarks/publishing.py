"""From the runs of a benchmark to its row, and from the rows to the table and its record."""

import csv
import io
import platform
import statistics
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any

from benchmarks.harness import Run
from benchmarks.rows import BENCHMARKS
from boltzdyn import storage
from boltzdyn.provenance import benchmarks as record
from boltzdyn.provenance.benchmarks import FIGURES, Row
from boltzdyn.provenance.records import file_hash

PACKAGES = (
    "boltzdyn", "numpy", "scipy", "numba", "llvmlite", "torch", "scikit-learn", "diffrax", "jax",
    "numba-cuda", "cupy", "cupy-cuda12x", "cupy-cuda13x", "pandas", "pyarrow", "jax-sysid",
)  # fmt: skip


def package_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions


def row(name: str, device: str, runs: Sequence[Run], setting: Mapping[str, Any]) -> Row:
    """Medians and ranges. A ratio is taken within a run, whose sides met the same machine."""
    listed: list[Row] = [
        asdict(run) | {"ratio": run.peer_seconds and run.peer_seconds / run.seconds} for run in runs
    ]
    peers = " or ".join(dict.fromkeys(run.peer for run in runs))
    result: Row = {"benchmark": name, "device": device, "peer": peers}
    for figure in FIGURES:
        values = [run[figure] for run in listed if run[figure] is not None]
        for suffix, statistic in (("", statistics.median), ("_min", min), ("_max", max)):
            result[figure + suffix] = statistic(values) if values else None
    about = {"description": BENCHMARKS[name].description, "check": BENCHMARKS[name].check}
    return result | about | dict(setting) | {"runs": listed}


def write(rows: Sequence[Row], stem: Path) -> None:
    """Replace the rows of the same benchmark and device, and keep the others that still exist."""
    table, details = (stem.with_name(stem.name + suffix) for suffix in (".csv", ".json"))
    unmeasured = [
        record.completed({"benchmark": name, "device": "cuda", "description": own.description})
        for name, own in BENCHMARKS.items()
        if "cuda" in own.by_default
    ]
    old = [r for r in record.read(details).rows if r["runs"]] if details.exists() else []
    merged = {(r["device"], r["benchmark"]): r for r in (*unmeasured, *old, *rows)}
    devices = sorted({device for device, _ in merged})
    listed = [merged[d, name] for d in devices for name in BENCHMARKS if (d, name) in merged]

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(record.COLUMNS)
    writer.writerows([record.cell(r, column) for column in record.COLUMNS] for r in listed)
    storage.write_text(table, text.getvalue())
    storage.write_json(details, record.KIND, {"table_hash": file_hash(table), "rows": listed})
