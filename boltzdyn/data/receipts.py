"""Knowing a command's tables again. They have no room for a mark, so the cache keeps digests."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from boltzdyn import caches, storage
from boltzdyn.errors import BoltzdynError


def remember(path: Path) -> None:
    with suppress(BoltzdynError, OSError):
        storage.write_json(_receipt(path), "receipt", {"sha256": _digest(path)})


def is_result(path: Path) -> bool:
    """Whether a command wrote this file, and it has not changed since."""
    with suppress(BoltzdynError, OSError):
        return storage.read_json(_receipt(path), "receipt").get("sha256") == _digest(path)
    return False


def _receipt(path: Path) -> Path:
    name = hashlib.sha256(os.fsencode(os.path.realpath(path))).hexdigest()[:32]
    return caches.folder() / "receipts" / f"{name}.json"


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
