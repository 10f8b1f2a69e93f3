"""How a command ends when something goes wrong: with one line and a status."""

import io
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO, cast

from boltzdyn.errors import BoltzdynError

FAILED, INTERRUPTED, READER_LEFT = 2, 130, 141  # the last two as a shell reports their signals
TRACEBACK = "BOLTZDYN_TRACEBACK"


class _Guarded:
    """A standard stream that keeps its `failure` from Typer, Rich and Snakemake's log.

    If it is `vital`, a failure ends the command.
    """

    def __init__(self, stream: TextIO | None, vital: bool) -> None:
        # Python gives None for a stream that was closed before it started.
        self._stream = stream or io.TextIOWrapper(io.BufferedReader(io.BytesIO()), "utf-8")
        self._vital = vital
        self.failure: OSError | None = None
        if isinstance(stream, io.TextIOWrapper) and stream.errors == "strict":
            stream.reconfigure(errors="backslashreplace")

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._attempt(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, call: Callable[..., object], *arguments: str) -> None:
        try:
            call(*arguments)
        except OSError as error:
            if any(arguments) or not arguments:  # Typer probes a stream by writing nothing
                with suppress(OSError):  # or Python would try its buffer again when it exits
                    self._stream.close()
                self._stream, self.failure = io.StringIO(), error
                if self._vital:
                    sys.exit(FAILED)


@contextmanager
def plain_endings() -> Iterator[None]:
    """Lost progress lines are not worth a lost result, so standard error may fail unnoticed."""
    out, err = _Guarded(sys.stdout, vital=True), _Guarded(sys.stderr, vital=False)
    with redirect_stdout(cast(TextIO, out)), redirect_stderr(cast(TextIO, err)):
        try:
            try:
                yield
            finally:
                out.flush()
        except SystemExit as ending:
            if isinstance(out.failure, BrokenPipeError):  # as after `| head`, which is no mistake
                sys.exit(READER_LEFT)
            if out.failure:
                cause = out.failure.strerror or "it is closed"
                print(f"Error: Cannot write to standard output: {cause}.", file=sys.stderr)
                sys.exit(FAILED)
            if ending.code == INTERRUPTED:  # Typer has caught the Ctrl-C
                print("Interrupted.", file=sys.stderr)
            raise
        except (Exception, KeyboardInterrupt) as error:
            line, status = _explain(error)
            print(line, file=sys.stderr)
            sys.exit(status)


def _explain(error: BaseException) -> tuple[str, int]:
    cause: BaseException | None = error
    while cause:  # compiled code wraps a Ctrl-C in an error of its own
        if isinstance(cause, KeyboardInterrupt):
            return "Interrupted.", INTERRUPTED
        cause = cause.__cause__ or cause.__context__
    text = " ".join(str(error).split())
    if isinstance(error, BoltzdynError):
        return f"Error: {error}", FAILED
    if isinstance(error, MemoryError):
        return f"Error: out of memory{text and f' ({text})'}. Use a smaller model or file.", FAILED
    if isinstance(error, OSError) and error.strerror:
        return f"Error: {f'{error.filename}: ' * bool(error.filename)}{error.strerror}.", FAILED
    if os.environ.get(TRACEBACK):
        return "".join(traceback.format_exception(error)), FAILED
    return f"Error: unexpected {type(error).__name__}: {text} ({TRACEBACK}=1 shows where.)", FAILED
