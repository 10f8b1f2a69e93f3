"""`study.json`: a study with every default filled in, and how its runs ended."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from boltzdyn import storage

STUDY_FILE = "study.json"
OUTCOMES = "diverged", "warnings", "searches"

Exhibits = dict[str, tuple[str, dict[str, Any]]]  # the files' stem → the kind and its options


def read_study(folder: Path) -> dict[str, Any]:
    """In today's form, whichever version wrote it."""
    with storage.reading(path := folder / STUDY_FILE, "study"):
        content = json.loads(path.read_bytes())
        study = storage.unstamp(path, "study", content)
        if content["version"] == 1:  # a block without data sets ran on the first
            for block in study["runs"]:
                block["dataset"] = block["dataset"] or list(study["datasets"])[:1]
                block.setdefault("choose", None)
            for dataset in study["datasets"].values():
                if dataset["source"] == "pendulum":
                    dataset["arrow"] = 1.0
            study["evaluation"]["probe"] = False
        return study


def exhibits_of(study: Mapping[str, Any]) -> Exhibits:
    found: Exhibits = {}
    for given in study["exhibits"]:
        options = {"kind": given} if isinstance(given, str) else dict(given)
        kind = options.pop("kind")
        found[options.pop("name", kind)] = kind, options
    return found


def as_written(study: Mapping[str, Any]) -> dict[str, Any]:
    """Only what a study's YAML file may hold."""
    written = {key: value for key, value in study.items() if key not in ("name", *OUTCOMES)}
    written["datasets"] = {
        name: {key: value for key, value in dataset.items() if key != "hashes"}
        for name, dataset in study["datasets"].items()
    }
    return written
