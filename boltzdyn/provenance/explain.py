"""The chain from a result back to the raw data."""

import csv
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from boltzdyn.errors import InputError, unknown
from boltzdyn.provenance import benchmarks
from boltzdyn.provenance.archive import Archive, key_in
from boltzdyn.provenance.records import Record, file_hash, record_of
from boltzdyn.provenance.verify import describe_commit


def explain(
    path: Path, row: str | None = None, column: str | None = None, commands: bool = False
) -> Iterator[str]:
    """Lines of text. `row` and `column` pick a table's cell; in metrics.csv, `row` is a line."""
    if benchmarks.is_table(path):
        yield from benchmarks.explain(path, row, column)
        return
    record, archive = recorded(path), Archive(path.parent)
    if file_hash(path) != record.outputs[path.name]:
        yield f"Warning: {path} has changed since the job below made it.\n"
    if row is None and column is None:
        chain = list(archive.upstream([record]))
    else:
        runs = (
            _runs_in_line(path, row)
            if path.name == "metrics.csv"
            else _runs_in_cell(record, row, column)
        )
        place = f"Row {row!r}" + (f", column {column!r}," if column else "")
        if not runs:
            yield f"{place} holds no measurement: it is quoted from the paper, a label, or not run."
            return
        yield f"{place} comes from the runs {', '.join(runs)}.\n"
        own = [r for r in archive.upstream([record]) if r.stage in ("draw", "collect")]
        evaluations = [archive.maker(name) for name in own[-1].inputs["evaluation"]]
        chosen = [e for e in evaluations if e and key_in(next(iter(e.inputs["model"]))) in runs]
        chain = own + list(archive.upstream(chosen))

    shown = {link.key for link in chain}
    for link in chain:
        yield from _describe(link, archive, shown, commands)


def recorded(path: Path) -> Record:
    """The record of a file, which must exist and have one."""
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    if (record := record_of(path)) is None:
        raise InputError(f"No readable record in {path.parent} lists {path.name}.")
    return record


def flatten(content: Any, prefix: str = "") -> dict[str, Any]:
    """Nested mappings as one, with dotted names."""
    if not isinstance(content, Mapping):
        return {prefix: content}
    parts = (flatten(value, f"{prefix}.{name}".lstrip(".")) for name, value in content.items())
    return {name: value for part in parts for name, value in part.items()}


def _describe(record: Record, archive: Archive, shown: set[str], commands: bool) -> Iterator[str]:
    outputs = ", ".join(f"{name} ({sha[:8]})" for name, sha in record.outputs.items())
    yield f"{record.stage} {record.key} → {outputs}"
    parameters = flatten(record.parameters)
    if record.stage == "collect":
        parameters = {"study": parameters["study.name"], "runs": len(parameters["runs"])}
    if parameters:
        yield "    " + " ".join(
            f"{name.split('.')[-1]}={value}" for name, value in parameters.items()
        )
    yield (
        f"    {record.started}, {record.seconds:.1f} s, {record.device} × {record.threads}, "
        f"code {record.code['hash']}, {describe_commit(record)}"
    )
    for role, names in record.inputs.items():
        makers = {name: archive.maker(name) for name in names}
        keys = [
            m.key if m else f"{name} (no record)"
            for name, m in makers.items()
            if not m or m.key in shown
        ]
        yield f"    {role} ← {', '.join(dict.fromkeys(keys))}"
    if commands:
        yield f"    $ {record.command}"


def _runs_in_cell(record: Record, row: str | None, column: str | None) -> list[str]:
    if not record.cells:
        raise InputError("Only a table, or metrics.csv, can be narrowed to a cell.")
    rows = list(record.cells)
    if row not in record.cells:
        raise (
            unknown("row", row, rows)
            if row
            else InputError(f"Give --row, from: {'; '.join(rows)}.")
        )
    columns = record.cells[row]
    if column is None:
        return list(dict.fromkeys(run for runs in columns.values() for run in runs))
    if column not in columns:
        raise unknown("column", column, columns)
    return list(dict.fromkeys(columns[column]))


def _runs_in_line(path: Path, row: str | None) -> list[str]:
    with path.open(newline="", encoding="utf-8") as file:
        runs = [line["run"] for line in csv.DictReader(file)]
    if not (row and row.isdigit() and 2 <= int(row) <= len(runs) + 1):
        raise InputError(f"For metrics.csv, --row is a line number from 2 to {len(runs) + 1}.")
    return [runs[int(row) - 2]]
