"""Locks that the operating system drops when their process ends, however it ends."""

import errno
import fcntl
import warnings
from pathlib import Path
from typing import IO

from boltzdyn.errors import BoltzdynError


def try_lock(path: Path, wait: bool = False) -> IO[str] | None:
    """An open file that holds the lock until it is closed, or None if another process has it."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = path.open("a")
    except OSError as error:
        raise BoltzdynError(f"Cannot write {path}: {error.strerror}.") from error
    try:
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except OSError as error:
        if error.errno in (errno.EAGAIN, errno.EACCES):
            file.close()
            return None
        warnings.warn(f"{path} cannot be locked, so start only one run here.", stacklevel=2)
    return file
