"""What differs between two runs, or two studies."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from boltzdyn import storage
from boltzdyn.errors import InputError
from boltzdyn.provenance.archive import Archive, key_in, study_folders
from boltzdyn.provenance.explain import flatten
from boltzdyn.provenance.records import STORE, Record, records_in
from boltzdyn.provenance.selection import METRIC_LABELS, RUN_LABELS
from boltzdyn.provenance.study_file import STUDY_FILE, exhibits_of, read_study
from boltzdyn.provenance.verify import describe_commit

Facts = dict[str, dict[str, Any]]  # section → name → value


def diff(one: str, other: str, results: Path) -> Iterator[str]:
    """Lines of text. Each side is a run's key, its folder or a file in it; or a study's folder."""
    before, after = _facts(one, results), _facts(other, results)
    for section, old in before.items():
        new = after[section]
        changed = [name for name in old | new if old.get(name) != new.get(name)]
        yield f"{section}:" + ("" if changed else " the same" if old else " none found")
        for name in changed:
            yield f"    {name}: {old.get(name, '(absent)')} → {new.get(name, '(absent)')}"


def _facts(name: str, results: Path) -> Facts:
    path = Path(name).parent if Path(name).is_file() else Path(name)
    if (path / STUDY_FILE).is_file():
        records = list(Archive(path).upstream(records_in(path)))
        study = read_study(path)
        study["exhibits"] = {
            stem: {"kind": kind, **options} for stem, (kind, options) in exhibits_of(study).items()
        }
        return _gather(flatten(study), records, _metrics([path], None))
    if path.is_dir():
        name, results = path.resolve().name, Archive(path).results
    studies = study_folders(results)
    found = records_in(results / STORE / name) if name.isalnum() else []
    found = found or [r for folder in studies if (r := Archive(folder).lineage.get(name))]
    if not found:
        raise InputError(f"{name} is neither a study's folder nor the key of a job in {results}.")
    record = found[0]
    inputs = {
        f"inputs.{role}": " ".join(map(key_in, names)) for role, names in record.inputs.items()
    }
    return _gather(flatten(record.parameters) | inputs, [record], _metrics(studies, record.key))


def _gather(
    parameters: dict[str, Any], records: Sequence[Record], metrics: dict[str, str]
) -> Facts:
    found: dict[str, dict[str, set[str]]] = {"code": {}, "packages": {}, "machine": {}}
    for record in records:
        sections = {
            "code": {"git": describe_commit(record), **record.code["modules"]},
            "packages": record.packages,
            "machine": {name: getattr(record, name) for name in ("processor", "device", "threads")},
        }
        for section, facts in sections.items():
            for name, value in facts.items():
                found[section].setdefault(name, set()).add(str(value))
    joined = {
        section: {name: " and ".join(sorted(values)) for name, values in facts.items()}
        for section, facts in found.items()
    }
    return {"parameters": parameters, **joined, "metrics": metrics}


def _metrics(studies: Sequence[Path], run: str | None) -> dict[str, str]:
    """Of one run, from the first study that has each; or else of all runs."""
    labels = METRIC_LABELS if run else RUN_LABELS + METRIC_LABELS
    values: dict[str, str] = {}
    for path in filter(Path.exists, (folder / "metrics.csv" for folder in studies)):
        with storage.reading(path, "metrics"), path.open(newline="", encoding="utf-8") as file:
            for row in csv.DictReader(file):
                if run in (None, row["run"]):
                    name = " ".join(filter(None, (row[label] for label in labels)))
                    values.setdefault(name, row["value"] or row["status"])
    return values
