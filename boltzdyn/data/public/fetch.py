"""A public file's content, from the folder BOLTZDYN_DATA, the cache or else its address."""

import gzip
import hashlib
import os
import zlib
from contextlib import suppress
from pathlib import Path

from boltzdyn import caches
from boltzdyn.errors import BoltzdynError, InputError

SECONDS = 60  # of silence from a server


def fetch(name: str, address: str, sha256: str) -> bytes:
    """Decompressed if it is a `.gz` file. Once cached, it needs no network or right to write."""
    if folder := os.environ.get("BOLTZDYN_DATA"):
        path = Path(folder).expanduser() / name
        if not path.is_file():
            raise InputError(f"BOLTZDYN_DATA lacks {path}. Download it from {address}.")
        return _checked(path, sha256, f"Replace it with {address}.")
    for cache in caches.readable():
        with suppress(InputError):  # one that is missing or damaged is downloaded
            return _checked(cache / "data" / name, sha256, "")

    import pooch  # slow to import, and seldom needed

    cached = caches.folder() / "data" / name
    try:
        cached.parent.mkdir(parents=True, exist_ok=True)
        cached.unlink(missing_ok=True)
    except OSError as error:
        raise BoltzdynError(
            f"Cannot keep {name} in {cached.parent}: {error.strerror}. Set BOLTZDYN_CACHE to a "
            "folder that can be written, and that every node can read."
        ) from error
    try:
        downloader = pooch.HTTPDownloader(timeout=SECONDS)
        known = None if cached.suffix == ".gz" else sha256
        pooch.retrieve(address, known, cached.name, cached.parent, downloader=downloader)
        cached.chmod(cached.parent.stat().st_mode & 0o666)  # pooch's are for their owner alone
    except (OSError, ValueError) as error:
        raise BoltzdynError(
            f"Cannot download {address}: {error}. Without a network, put it at {name} in a folder, "
            "and set BOLTZDYN_DATA to that folder."
        ) from error
    return _checked(cached, sha256, f"It has just come from {address}.")


def _checked(path: Path, sha256: str, advice: str) -> bytes:
    try:
        content = path.read_bytes()
        content = gzip.decompress(content) if path.suffix == ".gz" else content
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"Cannot read {path}: {error}. {advice}") from error
    if hashlib.sha256(content).hexdigest() != sha256:
        raise InputError(f"{path} does not have the checksum {sha256}. {advice}")
    return content
