"""A user's files as a study's data set."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from boltzdyn.data.readers.read import read
from boltzdyn.data.split import Split, in_turn
from boltzdyn.errors import InputError
from boltzdyn.provenance.records import content_hash


def logs(
    files: object, paths: Mapping[str, str], reading: Mapping[str, Any], shares: Sequence[float]
) -> list[Split]:
    """`paths` has each file's hash from when the study was planned."""
    for name, sha256 in paths.items():
        if content_hash(Path(name)) != sha256:
            raise InputError(f"{name} has changed since the study was started. Start it again.")
    return in_turn(read(list(paths), **reading), *shares)
