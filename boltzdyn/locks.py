"""Locks that hold across the nodes of a cluster, and that no killed process keeps.

On one machine `flock` decides, which the system drops as soon as its process ends. Lustre's
`localflock` and NFS's `local_lock` hide that from other nodes, so the holder also keeps touching a
claim file beside the lock. Another host's claim holds the lock until it has gone stale.
"""

import errno
import fcntl
import hashlib
import os
import random
import re
import socket
import threading
import time
import warnings
import weakref
from contextlib import ExitStack, suppress
from itertools import count
from pathlib import Path
from typing import IO, Self

from boltzdyn.errors import BoltzdynError

HEARTBEAT_SECONDS, STALE_SECONDS = 10.0, 60.0
QUICK_TRIES, QUICK_SECONDS, POLL_SECONDS = 3, 0.2, 4.0


class Lock:
    """A lock that is held until it is closed or dropped, or until the process ends."""

    def __init__(self, held: ExitStack) -> None:
        self._release = weakref.finalize(self, held.close)

    def close(self) -> None:
        self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def try_lock(path: Path, wait: bool = False) -> Lock | None:
    """The lock, or None if another process has it."""
    path = path.absolute()
    claim = path.with_name(f"{path.name}.{_host()}.claim")
    with ExitStack() as held:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if not _flock(held.enter_context(path.open("a")), wait):
                return None
            held.callback(_withdraw, claim)
            if not _win(path, claim, wait):
                return None
        except OSError as error:
            raise BoltzdynError(f"Cannot write {path}: {error.strerror}.") from error
        released = threading.Event()
        heartbeat = threading.Thread(target=_beat, args=(claim, released), daemon=True)
        heartbeat.start()
        held.callback(heartbeat.join)
        held.callback(released.set)
        return Lock(held.pop_all())


def _host() -> str:
    """A digest, as results hold no host's name. The boot's id tells namesakes apart."""
    boot = ""
    with suppress(OSError):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text()
    return hashlib.sha256(f"{socket.gethostname()} {boot}".encode()).hexdigest()[:16]


def _flock(file: IO[str], wait: bool) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
    except OSError as error:
        if error.errno in (errno.EAGAIN, errno.EACCES):
            return False
        warnings.warn(f"{file.name} cannot be locked, so start only one run here.", stacklevel=3)
    return True


def _win(path: Path, claim: Path, wait: bool) -> bool:
    """Claim first and look second, so that of two hosts at least one sees the other."""
    pattern = re.compile(rf"{re.escape(path.name)}\.[0-9a-f]{{16}}\.claim")
    for tried in count(1):
        claim.touch()
        now = _modified(claim)  # by the file system's clock, as the hosts' clocks may differ
        others = [p for p in path.parent.iterdir() if pattern.fullmatch(p.name) and p != claim]
        if not any(abs(now - _modified(other)) < STALE_SECONDS for other in others):
            for other in others:
                _withdraw(other)
            return True
        _withdraw(claim)
        if tried >= QUICK_TRIES and not wait:
            break
        # Two hosts that have both stepped back must not come again together.
        time.sleep(random.uniform(0, QUICK_SECONDS if tried < QUICK_TRIES else POLL_SECONDS))
    return False


def _modified(claim: Path) -> float:
    """Opening the file makes NFS ask its server, where `stat` would answer from a cache."""
    try:
        with claim.open("rb") as file:
            return os.fstat(file.fileno()).st_mtime
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ESTALE):  # it has just been withdrawn
            return 0.0
        raise


def _withdraw(claim: Path) -> None:
    with suppress(OSError):  # one that cannot be removed goes stale
        claim.unlink()


def _beat(claim: Path, released: threading.Event) -> None:
    while not released.wait(HEARTBEAT_SECONDS):
        with suppress(OSError):  # a file server may be away for a moment
            claim.touch()
