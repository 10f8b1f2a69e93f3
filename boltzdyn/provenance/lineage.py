"""A study's `lineage.json`: the records of all jobs that led to its folder.

Version 2 keeps in tables what the records share. Version 1 listed each record in full.

Fields:
    records: each record under its key. Its `code` and `platform` are indices into the tables below.
        It leaves out a `name` that is its stage, empty `cells`, a `command` that follows from its
        other fields, and the hashes of inputs that their makers' `outputs` give.
    code: the distinct values of a record's `code`, whose `modules` are indices into the next table.
    modules: pairs of a module's name and its hash.
    platforms: the distinct combinations of `git`, `packages`, `processor`, `device` and `threads`.
"""

import json
import shlex
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from boltzdyn import storage
from boltzdyn.provenance.records import STORE, Record

# Not in storage.py, which is in the key of every job: a new version here retrains nothing.
storage.VERSIONS["lineage"] = 2

PLATFORM = ("git", "packages", "processor", "device", "threads")

Fields = dict[str, Any]


def write_lineage(path: Path, records: Iterable[Record]) -> None:
    content = storage.stamp("lineage", _packed({r.key: asdict(r) for r in records}))
    members = (f"{_json(name)}:{_lines(value)}" for name, value in content.items())
    storage.write_text(path, "{" + ",\n".join(members) + "}\n")


def read_lineage(path: Path) -> dict[str, Record]:
    """The whole records, by their keys."""
    with storage.reading(path, "lineage"):
        content = json.loads(path.read_bytes())
        tables = storage.unstamp(path, "lineage", content)
        try:
            listed = tables["records"] if content["version"] == 1 else _unpacked(tables)
            return {key: Record.parse(fields, path) for key, fields in listed.items()}
        except AttributeError as error:  # a list or a number where an object belongs
            raise ValueError(error) from error


class _Table:
    """Distinct values, in the order in which they came."""

    def __init__(self) -> None:
        self.rows: list[Any] = []
        self._indices: dict[str, int] = {}

    def index(self, value: object) -> int:
        index = self._indices.setdefault(_json(value), len(self.rows))
        if index == len(self.rows):
            self.rows.append(value)
        return index


def _packed(records: dict[str, Fields]) -> Fields:
    modules, code, platforms = _Table(), _Table(), _Table()
    made, packed = _outputs(records), {}
    for key, whole in sorted(records.items()):
        fields = {name: value for name, value in whole.items() if name not in ("key", *PLATFORM)}
        listed = [modules.index(pair) for pair in whole["code"]["modules"].items()]
        fields["code"] = code.index(whole["code"] | {"modules": listed})
        fields["platform"] = platforms.index({name: whole[name] for name in PLATFORM})
        fields["inputs"] = {
            role: list(hashes) if hashes.items() <= made.items() else hashes
            for role, hashes in whole["inputs"].items()
        }
        for name, implied in _implied(whole).items():
            if fields[name] == implied:
                del fields[name]
        packed[key] = fields
    tables = {"code": code.rows, "modules": modules.rows, "platforms": platforms.rows}
    return {"records": packed, **tables}


def _unpacked(tables: Fields) -> dict[str, Fields]:
    made, records = _outputs(tables["records"]), {}
    code = [
        row | {"modules": dict(tables["modules"][index] for index in row["modules"])}
        for row in tables["code"]
    ]
    for key, fields in tables["records"].items():
        whole = fields | tables["platforms"][fields["platform"]]
        whole |= {"key": key, "code": code[fields["code"]]}
        whole["inputs"] = {
            role: {path: made[path] for path in files} if isinstance(files, list) else files
            for role, files in fields["inputs"].items()
        }
        records[key] = _implied(whole) | whole
    return records


def _outputs(records: dict[str, Fields]) -> dict[str, str]:
    """The hash of every file that these jobs made, by its path as an input."""
    return {
        f"{STORE}/{key}/{name}": sha
        for key, fields in records.items()
        for name, sha in fields["outputs"].items()
    }


def _implied(record: Fields) -> Fields:
    """What a field is where the file leaves it out.

    Stored files rely on these, so they must not follow a change in how jobs are started.
    """
    inputs = {role: list(files) for role, files in record["inputs"].items()}
    spec = {"parameters": record["parameters"], "inputs": inputs, "study": None}
    words = ["--device", record["device"], "--threads", str(record["threads"])]
    words += [record["stage"], "--key", record["key"], json.dumps(spec, separators=(",", ":"))]
    command = f"python -m boltzdyn.studies.run {shlex.join(words)}"
    return {"name": record["stage"], "command": command, "cells": {}}


def _lines(value: object) -> str:
    """A table as JSON with a row on each line, for grep and for Git."""
    if isinstance(value, dict):
        return "{\n" + ",\n".join(f"{_json(k)}:{_json(row)}" for k, row in value.items()) + "\n}"
    if isinstance(value, list):
        return "[\n" + ",\n".join(map(_json, value)) + "\n]"
    return _json(value)


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)
