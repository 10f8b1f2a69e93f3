"""Telling a file's format by its first bytes, and a folder's by what it holds."""

import os
import re
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from zipfile import ZipFile

from boltzdyn import storage
from boltzdyn.data.readers import images, limits
from boltzdyn.data.readers.names import listed
from boltzdyn.data.readers.options import Reading
from boltzdyn.data.readers.sheet import Sheet
from boltzdyn.errors import InputError

TABLES = (".csv", ".dat", ".mat", ".npy", ".npz", ".parquet", ".tsv", ".xlsx")
REFUSED = {
    b"\xd0\xcf\x11\xe0": "an xls workbook, or one with a password. Save it as xlsx or CSV",
    b"\x1f\x8b": "compressed with gzip. Unpack it",
    b"\x89HDF": "an HDF5 file. Save its arrays as npz",
    b"\x80\x04": "a pickle, which is never loaded. Save its table as Parquet or CSV",
    b"\x80\x05": "a pickle, which is never loaded. Save its table as Parquet or CSV",
}
DAMAGE = (*storage.DAMAGE, SyntaxError, IndexError, OverflowError, MemoryError, struct.error)


def read_sheets(paths: Sequence[Path], wanted: Sequence[str], reading: Reading) -> Iterator[Sheet]:
    """A sheet for each file or folder of images. `wanted` are the names that will be asked for."""
    if not paths:
        raise InputError("There is no file to read.")
    for path in paths:
        try:
            if path.is_dir():
                yield from _read_folder(path, wanted, reading)
            else:
                yield _read_file(path, wanted, reading)
        except (FileNotFoundError, PermissionError, NotADirectoryError) as error:
            raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error


def _read_file(path: Path, wanted: Sequence[str], reading: Reading) -> Sheet:
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot read {path}: it is not an ordinary file.")
    with path.open("rb") as file:
        start = file.read(128)
    if not start:
        raise InputError(f"{path} is empty.")
    for mark, advice in REFUSED.items():
        if start.startswith(mark):
            raise InputError(f"{path} is {advice}.")
    try:
        sheet = _read_format(path, start, wanted, reading)
    except InputError:
        raise
    except DAMAGE as error:
        raise InputError(
            f"{path} is damaged, or in no format that boltzdyn reads: {error}"
        ) from error
    sheet.files = [path]
    return sheet


def _read_format(path: Path, start: bytes, wanted: Sequence[str], reading: Reading) -> Sheet:
    """Each reader is imported on use, because its library is slow to load."""
    suffix = path.suffix.lower()
    if start.startswith(b"PK\x03\x04"):
        with ZipFile(path) as archive:
            limits.check_archive(path, archive)
            is_workbook = "[Content_Types].xml" in archive.namelist()
        if is_workbook:
            from boltzdyn.data.readers.excel import read_excel

            return read_excel(path, wanted, reading)
        from boltzdyn.data.readers.numpy_files import read_npz

        return read_npz(path, wanted, reading)
    if start.startswith(b"\x93NUMPY"):
        from boltzdyn.data.readers.numpy_files import read_npy

        return read_npy(path, wanted, reading)
    if start.startswith(b"PAR1\x15") or suffix == ".parquet":
        from boltzdyn.data.readers.parquet import read_parquet

        return read_parquet(path)
    if re.match(rb"MATLAB \d\.\d MAT-file", start) or (suffix == ".mat" and b"\0" in start):
        from boltzdyn.data.readers.matlab import read_matlab

        return read_matlab(path, wanted, reading)
    if suffix in images.SUFFIXES:
        return images.read_images(path, [path])
    from boltzdyn.data.readers.text import read_text

    return read_text(path, wanted, reading)


def _natural_order(path: Path) -> list[str | int]:
    """Frame 2 comes before frame 10."""
    parts = re.split(r"(\d+)", path.name.casefold())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]


def _read_folder(folder: Path, wanted: Sequence[str], reading: Reading) -> Iterator[Sheet]:
    """Images with at most one table beside them; or else tables; or else folders of either."""
    entries = sorted(
        (entry for entry in folder.iterdir() if not entry.name.startswith((".", "~$"))),
        key=lambda entry: (_natural_order(entry), os.fspath(entry)),
    )
    frames = [entry for entry in entries if entry.suffix.lower() in images.SUFFIXES]
    tables = [entry for entry in entries if entry.suffix.lower() in TABLES]
    folders = [entry for entry in entries if entry.is_dir() and not entry.is_symlink()]
    if len(frames) <= len(tables):  # a plot beside each log is no sequence
        if not tables and not folders:
            raise InputError(f"{folder} holds no images and no tables.")
        yield from read_sheets(tables or folders, wanted, reading)
        return
    if len(tables) > 1:
        names = listed([table.name for table in tables])
        raise InputError(f"{folder} holds images and the tables {names}. Keep one table there.")
    sheet = images.read_images(folder, frames)
    if tables:
        table = _read_file(tables[0], wanted, reading)
        if len(table) != len(sheet):
            raise InputError(
                f"{folder} holds {len(sheet)} images, but {tables[0].name} has {len(table)} rows. "
                "It needs one for each image."
            )
        table.columns |= sheet.columns
        table.files += sheet.files
        sheet = table
    yield sheet
