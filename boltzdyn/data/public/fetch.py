"""A public file's content, from the folder BOLTZDYN_DATA or else from its address."""

import gzip
import hashlib
import os
import zlib
from pathlib import Path

import pooch

from boltzdyn.errors import BoltzdynError, InputError

SECONDS = 60  # of silence from a server


def fetch(name: str, address: str, sha256: str) -> bytes:
    """Decompressed if it is a `.gz` file. A download is kept in the user's cache."""
    if folder := os.environ.get("BOLTZDYN_DATA"):
        path = Path(folder).expanduser() / name
        if not path.is_file():
            raise InputError(f"BOLTZDYN_DATA lacks {path}. Download it from {address}.")
        return _checked(path, sha256, f"Replace it with {address}.")
    cached = Path(pooch.os_cache("boltzdyn"), "data", name)
    try:
        downloader = pooch.HTTPDownloader(timeout=SECONDS)
        known = None if cached.suffix == ".gz" else sha256
        pooch.retrieve(address, known, cached.name, cached.parent, downloader=downloader)
    except (OSError, ValueError) as error:
        raise BoltzdynError(
            f"Cannot download {address}: {error}. Without a network, put it at {name} in a folder, "
            "and set BOLTZDYN_DATA to that folder."
        ) from error
    return _checked(cached, sha256, "Delete it to have it downloaded again.")


def _checked(path: Path, sha256: str, advice: str) -> bytes:
    try:
        content = path.read_bytes()
        content = gzip.decompress(content) if path.suffix == ".gz" else content
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {error}. {advice}") from error
    if hashlib.sha256(content).hexdigest() != sha256:
        raise InputError(f"{path} does not have the checksum {sha256}. {advice}")
    return content
