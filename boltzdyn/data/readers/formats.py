"""Telling a file's format by its first bytes, and a folder's by what it holds."""

import os
import re
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeAlias
from zipfile import ZipFile

import pandas as pd

from boltzdyn import storage
from boltzdyn.data import receipts
from boltzdyn.data.readers import archives, frames, images, limits
from boltzdyn.data.readers.instruments import read_lines
from boltzdyn.data.readers.options import Reading
from boltzdyn.data.readers.table import Table, listed
from boltzdyn.errors import InputError

Source: TypeAlias = str | os.PathLike | pd.DataFrame | pd.Series  # type: ignore[type-arg]
Blank: TypeAlias = Callable[[str], Table]  # makes an empty table for a source

TABLES = (".csv", ".dat", ".mat", ".npy", ".npz", ".parquet", ".tsv", ".xlsx")
PERHAPS_TABLES = (".asc", ".h5", ".hdf5", ".log", ".lvm", ".prn", ".tab", ".txt", ".xlsm")
REFUSED = {
    b"\xd0\xcf\x11\xe0": "an xls workbook, or one with a password. Save it as xlsx or CSV",
    b"\x1f\x8b": "compressed with gzip. Unpack it",
    b"\x80\x04": "a pickle, which is never loaded. Save its table as Parquet or CSV",
    b"\x80\x05": "a pickle, which is never loaded. Save its table as Parquet or CSV",
    b"#ROSBAG": "a ROS bag. Export its topics as CSV",
    b"TDSm": "a TDMS file. Export it as lvm or CSV",
}
DAMAGE = (*storage.DAMAGE, OverflowError, MemoryError, struct.error)


def read_tables(
    sources: Iterable[Source], asked: Sequence[str], reading: Reading
) -> Iterator[Table]:
    """A table for each file, frame or folder of images. `asked` are the states and actions."""
    if not (sources := list(sources)):
        raise InputError("There is no file to read.")
    blank = partial(Table, reading=reading, asked=asked)
    for number, source in enumerate(sources, 1):
        if isinstance(source, pd.DataFrame | pd.Series):
            table = blank(f"Data frame {number}" if sources[1:] else "The data frame")
            yield frames.read_frame(table, source)
            continue
        if not isinstance(source, str | os.PathLike):
            raise InputError(f"Cannot read a {type(source).__name__}. Give a path or a data frame.")
        try:
            path = Path(source).expanduser()
            yield from _read_path(path, blank)
        except (FileNotFoundError, PermissionError, NotADirectoryError) as error:
            raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error


def _read_path(path: Path, blank: Blank) -> list[Table]:
    if path.is_dir():
        return _read_folder(path, blank)
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot read {path}: it is not an ordinary file.")
    with path.open("rb") as file:
        start = file.read(128)
    if not start:
        raise InputError(f"{path} is empty.")
    for mark, advice in REFUSED.items():
        if start.startswith(mark):
            raise InputError(f"{path} is {advice}.")
    limits.check_bytes(path, path.stat().st_size)
    try:
        return [_read_format(replace(blank(str(path)), files=[path]), path, start)]
    except InputError:
        raise
    except DAMAGE as error:
        raise InputError(
            f"{path} is damaged, or in no format that boltzdyn reads: {error}"
        ) from error


def _read_format(table: Table, path: Path, start: bytes) -> Table:
    """A reader whose library is slow to load is imported on use."""
    suffix = path.suffix.lower()
    if start.startswith(b"PK\x03\x04"):
        with ZipFile(path) as archive:
            # The sizes that an archive declares can be trusted: zipfile never inflates past them.
            limits.check_bytes(path, sum(entry.file_size for entry in archive.infolist()))
            if "[Content_Types].xml" not in archive.namelist():
                return archives.read_npz(table, archive)
        from boltzdyn.data.readers.excel import read_excel

        return read_excel(table, path)
    if start.startswith(b"\x93NUMPY"):
        return archives.read_npy(table, path)
    if start.startswith(b"\x89HDF"):
        return archives.read_hdf5(table, path)
    if start.startswith(b"PAR1\x15") or suffix == ".parquet":
        return frames.read_parquet(table, path)
    if re.match(rb"MATLAB \d\.\d MAT-file", start) or (suffix == ".mat" and b"\0" in start):
        from boltzdyn.data.readers.matlab import read_matlab

        return read_matlab(table, path)
    if suffix in images.SUFFIXES:
        return images.read_images(table, [path])
    return read_lines(table, path)


def _entries(folder: Path) -> tuple[list[Path], list[Path], list[Path]]:
    """A folder's images, its files that may be tables, and its folders. 2 comes before 10."""

    def order(path: Path) -> tuple[list[str | int], Path]:
        parts = re.split(r"(\d+)", path.name.casefold())
        return [int(part) if place % 2 else part for place, part in enumerate(parts)], path

    entries = sorted((x for x in folder.iterdir() if not x.name.startswith((".", "~$"))), key=order)
    return (
        [entry for entry in entries if entry.suffix.lower() in images.SUFFIXES],
        [x for x in entries if x.suffix.lower() in TABLES + PERHAPS_TABLES and not x.is_dir()],
        [entry for entry in entries if entry.is_dir() and not entry.is_symlink()],
    )


def _read_folder(folder: Path, blank: Blank) -> list[Table]:
    """Images with at most one table beside them; or else all logs, also in folders within."""
    pictures, files, folders = _entries(folder)
    results = [path for path in files if receipts.is_result(path)]
    results = results if len(results) < len(files) + len(folders) + len(pictures) else []
    files = [path for path in files if path not in results]
    certain = [path for path in files if path.suffix.lower() in TABLES]
    if len(pictures) > len(files):
        return [_read_sequence(folder, pictures, certain, blank)]  # no plots of logs
    # Notes and results lie among logs, so a file that need not be a log must resemble one.
    found: dict[Path, list[Table]] = {}
    skipped = [f"{path} is left out, as a command wrote it." for path in results]
    for path in (*files, *folders):
        try:
            found[path] = _read_path(path, blank)
        except InputError as error:
            if path in certain or (path in folders and not files):
                raise
            skipped.append(f"{path} is left out. {error}")
    if not found:
        raise InputError(" ".join([f"{folder} holds no images and no tables.", *skipped[:1]]))
    sure = certain or folders * (not files)
    tables = [table for path in sure or found for table in found[path]]
    wanted, kept = tables[0].wanted, []
    model = max(tables, key=lambda table: (all(map(table.has, wanted)), len(table)))
    for path, own in found.items():
        for table in own:
            if path in sure or any(all(map(table.has, x)) for x in (model.kinds, wanted) if x):
                kept.append(table)
            else:
                skipped.append(f"{table.source} is left out, as it has other columns.")
    kept[0].notes += skipped
    return kept


def _read_sequence(folder: Path, pictures: list[Path], files: list[Path], blank: Blank) -> Table:
    if len(files) > 1:
        names = listed([file.name for file in files])
        raise InputError(f"{folder} holds images and the tables {names}. Keep one table there.")
    sequence = images.read_images(blank(str(folder)), pictures)
    if not files:
        return sequence
    (table,) = _read_path(files[0], blank)
    if len(table) != len(sequence):
        found = f"{len(sequence)} images, but {files[0].name} has {len(table)} rows"
        raise InputError(f"{folder} holds {found}. It needs one for each image.")
    table.add(sequence.images)
    table.files += sequence.files
    return table
