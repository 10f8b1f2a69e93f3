"""NumPy's npy and npz files. Nothing is unpickled."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import IO
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy

from boltzdyn.data.readers import limits
from boltzdyn.data.readers.arrays import Variable, tabulate_arrays
from boltzdyn.data.readers.options import Reading
from boltzdyn.data.readers.sheet import Sheet


class _Contents:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.variables: dict[str, Variable] = {}
        self.left_out: dict[str, str] = {}

    def add(self, name: str, file: IO[bytes], size: int) -> None:
        """NumPy allocates what a header asks for, so the header is checked first."""
        is_old = npy.read_magic(file) == (1, 0)
        shape, _, dtype = (npy.read_array_header_1_0 if is_old else npy.read_array_header_2_0)(file)
        if dtype.hasobject:
            self.left_out[name] = (
                f"{name!r} holds pickled objects, which are never loaded. Save it as numbers."
            )
            return
        limits.check_values(self.path, math.prod(shape))
        if math.prod(shape) * dtype.itemsize > size:
            raise EOFError(f"{name!r} is cut short")
        file.seek(0)
        array = npy.read_array(file, allow_pickle=False)
        if array.dtype.names:
            self.variables |= {field: [array[field]] for field in array.dtype.names}
        else:
            self.variables[name] = [np.atleast_1d(array)]


def read_npy(path: Path, wanted: Sequence[str], reading: Reading) -> Sheet:
    """The array is called `data`, so that several files have the same columns."""
    contents, size = _Contents(path), path.stat().st_size
    limits.check_bytes(path, size)
    with path.open("rb") as file:
        contents.add("data", file, size)
    return tabulate_arrays(path, contents.variables, contents.left_out, wanted, reading)


def read_npz(path: Path, wanted: Sequence[str], reading: Reading) -> Sheet:
    contents = _Contents(path)
    with ZipFile(path) as archive:
        for entry in archive.infolist():
            if entry.filename.endswith(".npy"):
                with archive.open(entry) as file:
                    contents.add(entry.filename.removesuffix(".npy"), file, entry.file_size)
    return tabulate_arrays(path, contents.variables, contents.left_out, wanted, reading)
