"""A user's files as a study's data set."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from boltzdyn.data.readers.read import read
from boltzdyn.data.split import Split, in_turn


def logs(paths: Sequence[Path], reading: Mapping[str, Any], shares: Sequence[float]) -> list[Split]:
    return in_turn(read(paths, **reading), *shares)
