"""A time at which training stops, with the parameters that it has reached."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_deadline = ContextVar("deadline", default=math.inf)


@contextmanager
def until(deadline: float) -> Iterator[None]:
    """For all training in this thread. The time is `time.monotonic`'s."""
    token = _deadline.set(deadline)
    try:
        yield
    finally:
        _deadline.reset(token)


def is_past() -> bool:
    return time.monotonic() > _deadline.get()
