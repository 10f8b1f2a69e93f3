"""Where a command may write: to a new file, a stream, or over an output of its own kind."""

import csv
import os
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from boltzdyn import storage
from boltzdyn.data import receipts
from boltzdyn.errors import InputError

PLOT_MARK = "boltzdyn --plot"  # in a picture's metadata, which lies at its start or its end
MARK_REACH = 2**20
# How Matplotlib's files begin. A paper that includes a plot has its mark, but not these.
PLOT_STARTS = b"\x89PNG", b"%PDF-1.4\n%\xac\xdc \xab\xba", b'<?xml version="1.0" encoding="utf-8"'
UNMARKED_HEIGHTS = 2.8, 4.6, 6.4, 8.2, 11.8  # in inches; 10 by 10 may well be anyone's figure
ADVICE = "Choose another name, or give --force."


@dataclass(frozen=True)
class Destinations:
    """A command's `--out` and `--plot`. All checks are made before its work."""

    out: Path | None
    plot: Path | None
    force: bool

    def check(self, inputs: Iterable[Path]) -> None:
        """That both can be written, that neither is an input, and that `plot` is free."""
        paths, inputs = [path for path in (self.out, self.plot) if path], list(inputs)
        if self.plot and self.plot.suffix.lower() not in (".png", ".pdf", ".svg"):
            raise InputError(f"--plot must name a .png, .pdf or .svg file, not {self.plot}.")
        if len({os.path.realpath(path) for path in paths}) < len(paths):
            raise InputError("--out and --plot name the same file.")
        for path in paths:
            storage.check_writable(path)
            if self.force or not (target := Path(os.path.realpath(path))).is_file():
                continue
            for same in (own for own in inputs if own.exists() and target.samefile(own)):
                raise InputError(f"Writing {path} would overwrite the input {same}. {ADVICE}")
            if not (target.stat().st_mode & 0o222 and os.access(target, os.W_OK)):
                raise InputError(f"{path} is read-only. {ADVICE}")
        self._require(self.plot, "a picture that --plot drew", _is_plot)

    def check_model(self) -> None:
        self._require(self.out, "a boltzdyn model", lambda path: storage.kind_of(path) == "model")

    def check_own(self, kind: str, is_own: Callable[[Path], bool]) -> None:
        self._require(self.out, kind, is_own)

    def check_table(self, *headings: Sequence[str]) -> None:
        """`out` may be a table that a command left there, or one with just such a heading."""

        def is_own(path: Path) -> bool:
            return _first_row(path) in headings or receipts.is_result(path)

        self._require(self.out, "a table that boltzdyn wrote", is_own)

    def remember_table(self) -> None:
        if self.out and not storage.is_stream(self.out):
            receipts.remember(self.out)

    def _require(self, path: Path | None, kind: str, is_own: Callable[[Path], bool]) -> None:
        if self.force or not path:
            return
        target = Path(os.path.realpath(path))  # also through folders that writing would create
        holds_data = target.is_file() and target.stat().st_size and not storage.is_stream(target)
        if target.is_block_device() or (holds_data and not is_own(target)):
            raise InputError(f"{path} exists, and is not {kind}. {ADVICE}")


def _is_plot(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(MARK_REACH)
        file.seek(max(path.stat().st_size - MARK_REACH, 0))
        ends = start + file.read()
    is_earlier = b"Matplotlib" in ends and any(size in ends for size in _unmarked_sizes())
    return start.startswith(PLOT_STARTS) and (PLOT_MARK.encode() in ends or is_earlier)


def _unmarked_sizes() -> Iterator[bytes]:
    """Plots from earlier releases have only their size: 10 inches wide, at 120 dots an inch."""
    for inches in UNMARKED_HEIGHTS:
        yield b"IHDR" + struct.pack(">II", 1200, round(120 * inches))
        yield b"/MediaBox [ 0 0 720 %g ]" % (72 * inches)
        yield b'width="720pt" height="%gpt"' % (72 * inches)


def _first_row(path: Path) -> list[str]:
    with suppress(csv.Error), path.open(encoding="utf-8", errors="replace", newline="") as file:
        return next(csv.reader([file.readline(2**24)]))
    return []
