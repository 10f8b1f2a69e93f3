"""What a result is, and the chain from it back to the raw data."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from boltzdyn.provenance import benchmarks
from boltzdyn.provenance.archive import Archive
from boltzdyn.provenance.records import LINEAGE, Record
from boltzdyn.provenance.selection import (
    METRICS,
    RUN_LABELS,
    Listed,
    Selection,
    dataset_of,
    labels_of,
    select,
)
from boltzdyn.provenance.verify import describe_commit

MOST_NAMED = 6  # runs in a summary
WITHOUT_RESULTS = ("study.json", LINEAGE)


def explain(
    path: Path, row: str | None = None, column: str | None = None, commands: bool = False
) -> Iterator[str]:
    """Lines of text. `row` and `column` pick a table's cell; in metrics.csv, `row` is a line."""
    if benchmarks.is_table(path):
        yield from benchmarks.explain(path, row, column)
        return
    selection = select(path, row, column)
    record, archive = selection.record, selection.archive
    if selection.has_changed:
        yield f"Warning: {path} has changed since the job below made it.\n"
    if row is not None and not selection.runs:
        yield selection.why_unmeasured()
        return

    chain = list(archive.upstream([record]))
    evaluations = filter(None, (archive.stored(run["evaluation"]) for run in selection.runs))
    behind = list(archive.upstream(evaluations)) if selection.collected else chain
    if row is not None:
        chain = [link for link in chain if link.stage in ("draw", "collect")] + behind

    yield headline(selection)
    for name, text in _summary(selection, behind):
        yield f"    {name + ':' * bool(name):<11}{text}"
    yield ""
    shown = {link.key for link in chain}
    for link in chain:
        yield from _describe(link, archive, shown, commands)


def headline(selection: Selection) -> str:
    """The value, or what the file is."""
    values, record = selection.values, selection.record
    if selection.path.name == METRICS and values:
        value = values[selection.column or "value"] or values["status"]
        return f"{selection.place} is {value}: {describe_metric(values)}."
    if values and selection.column:
        return f"{selection.place} is {values.get(selection.column) or 'empty'}."
    if values:
        cells = (f"{n}: {values[n]}" for n in record.cells[str(selection.row)] if values.get(n))
        return f"{selection.place} has {'; '.join(cells)}."
    if record.stage == "draw":
        return f"{selection.place} is a {'table' if record.cells else 'figure'}."
    if record.stage == "collect" and selection.path.name not in WITHOUT_RESULTS:
        return f"{selection.place} holds the {selection.path.stem} of a study's runs."
    return f"{selection.place} is an output of the stage {record.stage}."


def describe_metric(line: Mapping[str, str]) -> str:
    forms = {"metric": "{}", "method": "({})", "split": "on {} data", "horizon": "at horizon {}"}
    return " ".join(form.format(line[name]) for name, form in forms.items() if line[name])


def describe_run(run: Listed) -> str:
    """For a chosen run, what its candidates have in common."""
    first, *others = labels_of(run)
    shared = {n: first[n] for n in RUN_LABELS if all(other[n] == first[n] for other in others)}
    words = [shared.get(name) for name in ("model", "rule", "variant")]
    words += [f"{n}={shared[n]:g}" for n in ("history", "gain") if shared.get(n) is not None]
    words += [f"seed={shared['seed']}"] if shared.get("seed") is not None else []
    words += [f"on {first['dataset']}"]
    choice = f", chosen from {len(others) + 1} on validation data" if "choice" in run else ""
    return " ".join(filter(None, words)) + choice


def describe_seconds(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:.1f} h"


def core_seconds(records: Iterable[Record]) -> float:
    return sum(record.seconds * record.threads for record in records)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def _summary(selection: Selection, jobs: Sequence[Record]) -> Iterator[tuple[str, str]]:
    runs, path = selection.runs, str(selection.path)
    if selection.collected:
        study = selection.collected.parameters["study"]
        yield "study", f"{study['name']}: {study['title']}"
        for index, run in enumerate(runs[:MOST_NAMED]):
            yield "" if index else "runs", f"{run['run']} {describe_run(run)}"
        if len(runs) > MOST_NAMED:
            yield "", f"and {len(runs) - MOST_NAMED} more"
        names = dict.fromkeys(map(dataset_of, runs))
        yield "data", "; ".join(_describe_data(name, study["datasets"][name]) for name in names)
    jobs = jobs or [selection.record]
    yield "code", "; ".join(sorted(set(map(describe_commit, jobs))))
    yield (
        "cost",
        f"{describe_seconds(core_seconds(jobs))} of core time, in {counted(len(jobs), 'job')}",
    )
    if not selection.collected:
        yield "check", shlex.join(["boltzdyn", "verify", "--recompute", path])
    elif selection.path.name not in WITHOUT_RESULTS:
        cell = {"--row": selection.row, "--column": selection.column}
        options = [word for pair in cell.items() if pair[1] is not None for word in map(str, pair)]
        yield "check", shlex.join(["boltzdyn", "reproduce", path, *options])


def _describe_data(name: str, dataset: Mapping[str, Any]) -> str:
    files = [Path(path).name for path in dataset.get("paths", ())]
    source = ", ".join(files) or dataset.get("id") or dataset["source"]
    return name if source == name else f"{name} ({source})"


def flatten(content: Any, prefix: str = "") -> dict[str, Any]:
    """Nested mappings as one, with dotted names. A list of mappings is numbered from 0."""
    if isinstance(content, list) and content and all(isinstance(c, Mapping) for c in content):
        content = dict(enumerate(content))
    if not isinstance(content, Mapping):
        return {prefix: content}
    parts = (flatten(value, f"{prefix}.{name}".lstrip(".")) for name, value in content.items())
    return {name: value for part in parts for name, value in part.items()}


def _describe(record: Record, archive: Archive, shown: set[str], commands: bool) -> Iterator[str]:
    outputs = ", ".join(f"{name} ({sha[:8]})" for name, sha in record.outputs.items())
    yield f"{record.stage} {record.key} → {outputs}"
    if parameters := _shown_parameters(record):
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
        if keys:
            yield f"    {role} ← {', '.join(dict.fromkeys(keys))}"
    if commands:
        yield f"    $ {record.command}"


def _shown_parameters(record: Record) -> dict[str, Any]:
    given = record.parameters
    if record.stage == "collect":
        return {"study": given["study"]["name"], "runs": len(given["runs"])}
    if record.stage in ("train", "evaluate") and "candidates" in given:
        first, *others = map(flatten, given["candidates"])
        shared = {n: v for n, v in first.items() if all(other.get(n) == v for other in others)}
        return {"candidates": len(others) + 1, **shared}
    return flatten(given)
