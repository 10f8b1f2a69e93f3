"""What a stage is given, and what it may add to its record."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class Task:
    parameters: dict[str, Any]
    inputs: dict[str, list[Path]]
    folder: Path
    results: Path
    device: str  # as asked for
    threads: int
    locations: dict[str, Path] = field(default_factory=dict)  # of users' files, by their hashes
    used_device: str = "cpu"
    cells: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    leftovers: list[Path] = field(default_factory=list)  # to delete once the record is written
