"""Where a user's files lie. Records know them by name and hash alone, as a path can name a user.

So that a job can be run again, its folder's `.state` remembers the way to them. That is never
published or exported.
"""

import os
from collections.abc import Mapping
from pathlib import Path

from boltzdyn import storage
from boltzdyn.provenance.records import STATE

LOCATIONS = f"{STATE}/locations.json"


def remember(folder: Path, locations: Mapping[str, str | Path]) -> None:
    """`locations` are by the files' hashes."""
    ways = {
        sha: os.path.relpath(Path(p).resolve(), folder.resolve()) for sha, p in locations.items()
    }
    storage.write_json(folder / LOCATIONS, "locations", {"ways": ways})


def recalled(folder: Path) -> dict[str, Path]:
    """Empty if the job read no such files. They may have moved or changed since."""
    if not (folder / LOCATIONS).exists():
        return {}
    ways = storage.read_json(folder / LOCATIONS, "locations")["ways"]
    return {sha: (folder.resolve() / way).resolve() for sha, way in ways.items()}
