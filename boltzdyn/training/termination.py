"""Letting a run save itself when a scheduler ends it."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class Termination:
    requested: bool = False


@contextmanager
def deferred_termination(enabled: bool) -> Iterator[Termination]:
    """Hold SIGTERM back until the block ends, then let it do what it would have done."""
    termination = Termination()
    if not enabled or threading.current_thread() is not threading.main_thread():
        yield termination
        return

    def note(number: int, frame: object) -> None:
        termination.requested = True

    before = signal.signal(signal.SIGTERM, note)
    try:
        yield termination
    finally:
        signal.signal(signal.SIGTERM, before)
    if termination.requested:
        signal.raise_signal(signal.SIGTERM)
        # A handler that returns must not make half a run pass for a whole one.
        raise SystemExit(128 + signal.SIGTERM)
