"""The first page of a study's report.

It is one block of HTML, as reStructuredText would act on the marks in a title or a column's name.
"""

import csv
import html
import json
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any

from boltzdyn import registry, storage
from boltzdyn.figures.names import CAPTION
from boltzdyn.provenance.archive import Archive
from boltzdyn.provenance.records import Record, records_in
from boltzdyn.provenance.study_file import STUDY_FILE, as_written, exhibits_of, read_study
from boltzdyn.provenance.verify import describe_commit
from boltzdyn.registry import DatasetEntry, ExhibitEntry

LONGEST_LINE = 1000  # characters before escaping; docutils refuses a line of over 10,000
LONGEST_CELL = 40  # characters that stay on one line
HEADINGS = {"dataset": "data set"}


def describe(study: Mapping[str, Any], folder: Path) -> str:
    """The study's title, commit, data sets, runs and exhibits, as reStructuredText.

    `folder` holds its results, if there are any yet.
    """
    parts = [
        '<div class="overview">',
        _element("h1", study["title"]),
        *(_element("p", sentence) for sentence in _state(study, folder)),
        _element("h2", "Data sets"),
        _table(
            ["name", "holds"],
            ([name, _contents(dataset)] for name, dataset in study["datasets"].items()),
        ),
        _element("h2", "Runs"),
        *_runs(study),
        *_exhibits(study, folder),
        "</div>",
    ]
    return ".. raw:: html\n\n" + textwrap.indent("\n".join(parts), "   ") + "\n"


def _state(study: Mapping[str, Any], folder: Path) -> Iterator[str]:
    if not (folder / STUDY_FILE).is_file():
        yield f"The study {study['name']} has no results yet."
        return
    finished = read_study(folder)
    records = list(Archive(folder).upstream(records_in(folder)))
    yield f"The study {study['name']} was run with boltzdyn at {_origin(records)}."
    if study["shortened"]:
        yield "It is shortened, so its numbers are not those of a full run."
    planned = json.loads(json.dumps(dict(study)))
    if as_written(finished) != as_written(planned) or _hashes(finished) != _hashes(planned):
        yield "The study or its data has changed since these results were made. Run it again."
    count = sum(record.stage == "train" for record in records)
    yield (
        f"Models fitted: {count}. Diverged: {len(finished['diverged'])}. "
        f"With warnings: {len(finished.get('warnings', ()))}."
    )


def _hashes(study: Mapping[str, Any]) -> list[Any]:
    return [dataset.get("hashes") for dataset in study["datasets"].values()]


def _origin(records: list[Record]) -> str:
    """Jobs that are reused from the store may be older than the rest."""
    oldest_first = sorted(records, key=lambda record: record.started)
    return ", and at ".join(dict.fromkeys(map(describe_commit, oldest_first)))


def _contents(dataset: Mapping[str, Any]) -> str:
    source = dataset["source"]
    if source == "files":
        # A folder's name can be a user's.
        text = f"Read from {_shown([PurePath(path).name for path in dataset['paths']])}."
        for role in ("states", "actions"):
            text += f" {role.title()}: {_shown(dataset[role])}." if dataset[role] else ""
        text += " Held out: {validation:.0%} for validation and {test:.0%} for testing.".format(
            **dataset
        )
    elif source in ("pendulum", "gymnasium"):
        if source == "pendulum":
            kind = "Rendered frames of Pendulum-v1"
        else:
            kind = f"{dataset['id']} under random actions, observed as {dataset['observe']}"
        text = (
            f"{kind}: {dataset['train']} training, {dataset['validation']} validation and "
            f"{dataset['test']} test trajectories of up to {dataset['steps']} steps."
        )
    else:
        text = f"The data set {source} ({registry.find(DatasetEntry, source).credit})."
    if dataset.get("every", 1) > 1:
        text += f" One row in {dataset['every']} is kept."
    if dataset.get("limit"):
        text += f" Each split has at most {dataset['limit']} rows."
    return text


def _runs(study: Mapping[str, Any]) -> Iterator[str]:
    blocks = [
        block | {"dataset": block["dataset"] or [*study["datasets"]]} for block in study["runs"]
    ]
    keys = [key for key in blocks[0] if any(block[key] for block in blocks)]
    yield _element("p", "A row stands for every combination of its values. A blank is the default.")
    yield _table(
        [HEADINGS.get(key, key) for key in keys],
        ([_shown(block[key]) for key in keys] for block in blocks),
    )
    if study["options"]:
        yield _element("p", f"For every run that has these options: {_shown(study['options'])}.")


def _exhibits(study: Mapping[str, Any], folder: Path) -> Iterator[str]:
    entries = {
        stem: registry.find(ExhibitEntry, kind) for stem, (kind, _) in exhibits_of(study).items()
    }
    figures = [
        [stem, entry.caption, _caption(folder / f"{stem}.{CAPTION}")]
        for stem, entry in entries.items()
        if "csv" not in entry.suffixes
    ]
    if figures:
        yield _element("h2", "Figures")
        yield _element("p", "To see one, choose Figures in the menu and press its eye.")
        yield _table(["name", "shows", "caption"], figures)
    if tables := {stem: e.caption for stem, e in entries.items() if "csv" in e.suffixes}:
        yield _element("h2", "Tables")
    for stem, caption in tables.items():
        yield _element("h3", f"{stem}: {caption}")
        yield from _numbers(folder / f"{stem}.csv")


def _caption(path: Path) -> str:
    if not path.is_file():
        return ""
    with storage.reading(path, "caption"):
        return path.read_text(encoding="utf-8")


def _numbers(path: Path) -> Iterator[str]:
    if not path.is_file():
        yield _element("p", "This table has not been made yet.")
        return
    with storage.reading(path, "table"), path.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    # Each row repeats its source, so that it keeps it in a spreadsheet. Here once is enough.
    sources = {row[-1] for row in rows}
    if header[-1] == "source" and len(sources) == 1:
        yield _table(header[:-1], (row[:-1] for row in rows))
        yield _element("p", sources.pop())
    else:
        yield _table(header, rows)


def _shown(value: object) -> str:
    if isinstance(value, Mapping):
        return "; ".join(f"{key} = {_shown(item)}" for key, item in value.items())
    if isinstance(value, list):
        return ", ".join(str(v) if isinstance(v, list) else _shown(v) for v in value)
    if isinstance(value, float):
        return f"{value:g}"
    return "" if value is None else str(value)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = ['<div class="scrolled"><table><thead><tr>', *(_element("th", t) for t in header)]
    lines.append("</tr></thead><tbody>")
    for row in rows:
        lines += ["<tr>", *(_element("td", text) for text in row), "</tr>"]
    return "\n".join([*lines, "</tbody></table></div>"])


def _element(tag: str, text: str) -> str:
    """Any line break of the text's own would end the block of HTML."""
    lines = textwrap.wrap(" ".join(text.split()), LONGEST_LINE, break_on_hyphens=False)
    escaped = html.escape("\n".join(lines), quote=False)
    kind = ' class="long"' if tag == "td" and len(text) > LONGEST_CELL else ""
    return f"<{tag}{kind}>{escaped}</{tag}>"
