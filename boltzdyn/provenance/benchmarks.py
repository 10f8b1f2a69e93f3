"""The record of a table of benchmarks: the JSON file of the same name beside it.

Rows are measured one at a time and on different machines, so each has its own commit and hardware.
Fields have only ever been added, and a row that lacks them is read as a single run.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from boltzdyn import storage
from boltzdyn.errors import InputError, unknown
from boltzdyn.provenance.records import file_hash

KIND, TABLE = "benchmarks", "benchmarks.csv"
FIGURES = "seconds", "peer_seconds", "ratio", "excess_memory"  # ratio is peer_seconds / seconds
NUMBERS = [figure + suffix for figure in FIGURES for suffix in ("", "_min", "_max")]
COLUMNS = ["benchmark", "device", "peer", "runs", *NUMBERS, "description"]
NOT_MEASURED = "not measured"

Row = dict[str, Any]


@dataclass(frozen=True)
class Benchmarks:
    rows: list[Row]
    table_hash: str | None


def read(path: Path) -> Benchmarks:
    with storage.reading(path, KIND):
        content = storage.read_json(path, KIND)
        rows = [_sde_row(content)] if "ratios" in content else content["rows"]
        return Benchmarks([completed(dict(row)) for row in rows], content.get("table_hash"))


def completed(row: Mapping[str, Any]) -> Row:
    """A row with every column."""
    labels = {"benchmark": row["benchmark"], "device": row["device"], "peer": "", "description": ""}
    whole = labels | dict(row)
    if "runs" not in row:
        figures = {name: row.get(name) for name in FIGURES}
        figures = {name: None if v == NOT_MEASURED else v for name, v in figures.items()}
        run = figures | {"peer": whole["peer"], "sides": whole.pop("sides", {})}
        whole |= figures | {"runs": [] if run["seconds"] is None else [run]}
    return whole | {name: whole.get(name) for name in NUMBERS}


def cell(row: Row, column: str) -> str:
    if column == "runs":
        return str(len(row["runs"]))
    return NOT_MEASURED if column == "seconds" and not row["runs"] else _shown(row[column])


def headline(row: Row) -> str:
    """A row's medians, with their ranges."""
    label = f"{row['benchmark']} on {row['device']}"
    if not row["runs"]:
        return f"{label}: {NOT_MEASURED}"
    parts = []
    for figure in (name for name in FIGURES if row[name] is not None):
        ends = "–".join(cell(row, figure + end) for end in ("_min", "_max"))
        parts.append(f"{figure} {cell(row, figure)}" + f" ({ends})" * (len(row["runs"]) > 1))
    return label + (f", against {row['peer']}" if row["peer"] else "") + ": " + ", ".join(parts)


def is_table(path: Path) -> bool:
    """Whether a file has a record of benchmarks beside it. The usual table's may be damaged."""
    details = path.with_suffix(".json")
    if path.suffix != ".csv" or not (path.is_file() and details.is_file()):
        return False
    try:
        storage.read_json(details, KIND)
    except InputError:
        return path.name == TABLE
    return True


def has_changed(table: Path) -> bool:
    """Whether it differs from its record. Without a hash there, that cannot be told."""
    return read(table.with_suffix(".json")).table_hash not in (None, file_hash(table))


def explain(table: Path, row: str | None, column: str | None) -> list[str]:
    """Lines of text. `row` is a benchmark's name, or `name on device` to choose between two."""
    details = table.with_suffix(".json")
    rows = read(details).rows
    names = list(dict.fromkeys(str(own["benchmark"]) for own in rows))
    if column is not None and row is None:
        raise InputError(f"Give --row, from: {'; '.join(names)}.")
    if column not in (None, *COLUMNS):
        raise unknown("column", column, COLUMNS)
    chosen = [
        r for r in rows if row in (None, r["benchmark"], f"{r['benchmark']} on {r['device']}")
    ]
    if row is not None and not chosen:
        raise unknown("row", row, names)
    lines = [f"Warning: {table} has changed since it was measured.\n"] * has_changed(table)
    with storage.reading(details, KIND):
        for own in chosen:
            lines += _describe(own)
            lines += _describe_runs(own, column) if row is not None else []
    return lines


def _describe(row: Row) -> Iterator[str]:
    yield headline(row)
    yield from (f"    {row[key]}" for key in ("description", "check") if row.get(key))
    if not row["runs"]:
        return
    git, where = row["git"], "outside a checkout"
    if git["commit"]:
        where = f"commit {git['commit'][:12]}" + " with changes" * bool(git["dirty"])
    facts = row.get("started"), f"{row['hardware']} × {row['threads']}", where
    yield "    " + ", ".join(filter(None, facts))
    if row.get("packages"):
        yield "    " + ", ".join(f"{name} {version}" for name, version in row["packages"].items())
    if row.get("command"):
        yield f"    $ {row['command']}"


def _describe_runs(row: Row, column: str | None) -> Iterator[str]:
    if column in NUMBERS and row["runs"]:
        figure = column.removesuffix("_min").removesuffix("_max")
        statistic = {"_min": "least", "_max": "largest"}.get(column[-4:], "median")
        values = ", ".join(_shown(run[figure]) for run in row["runs"])
        if row[column] is None:
            yield f"    Column {column!r} holds no measurement."
            return
        yield f"    Column {column!r} is {cell(row, column)}, the {statistic} of {values}."
    for number, run in enumerate(row["runs"], 1):
        yield f"    run {number}: {_listed({name: run[name] for name in FIGURES})}"
        for name, side in run["sides"].items():
            yield f"        {name}: {_listed(side)}"
        for name, value in run.get("details", {}).items():
            for item in value if isinstance(value, list) else [value]:
                yield f"        {name}: {_listed(item) if isinstance(item, dict) else _shown(item)}"


def _listed(values: Mapping[str, Any]) -> str:
    plain = {n: v for n, v in values.items() if isinstance(v, float | int | str) and v != ""}
    return " ".join(f"{name}={_shown(value)}" for name, value in plain.items())


def _shown(value: Any) -> str:
    return "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)


def _sde_row(content: Mapping[str, Any]) -> Row:
    """The SDE benchmark once had a file of its own."""
    ours, theirs = (content["sides"][name]["median"] for name in ("boltzdyn", "diffrax"))
    figures = {"seconds": ours, "peer_seconds": theirs, "ratio": theirs / ours}
    same = {name: content[name] for name in ("device", "threads", "git", "sides")}
    labels = {"benchmark": "sde-paths", "peer": "diffrax", "hardware": content["processor"]}
    return labels | figures | same
