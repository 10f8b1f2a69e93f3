"""MATLAB files up to version 7.2, in either byte order."""

import math
import struct
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
from scipy import sparse
from scipy.io import matlab

from boltzdyn.data.readers import limits
from boltzdyn.data.readers.arrays import Variable, tabulate_arrays
from boltzdyn.data.readers.options import Reading
from boltzdyn.data.readers.sheet import Sheet
from boltzdyn.errors import InputError

HEADER, TAG, COMPRESSED = 128, 8, 15  # two sizes in bytes, and the type of an element


def read_matlab(path: Path, wanted: Sequence[str], reading: Reading) -> Sheet:
    limits.check_bytes(path, path.stat().st_size)
    with path.open("rb") as file:
        try:
            version = matlab.matfile_version(file)[0]
            if version == 2:
                raise InputError(f"{path} is a MATLAB 7.3 file. Save it again with `save -v7`.")
            if version == 1:
                limits.check_bytes(path, sum(_sizes(file)))
            limits.check_values(path, sum(math.prod(shape) for _, shape, _ in matlab.whosmat(file)))
            contents = matlab.loadmat(file, spmatrix=False)
        except matlab.MatReadError as error:
            raise ValueError(error) from error
    variables: dict[str, Variable] = {}
    left_out: dict[str, str] = {}
    for top, value in contents.items():
        for name, arrays in () if top.startswith("__") else _flattened(top, [value]):
            if arrays is None:
                left_out[name] = (
                    f"{name!r} is a MATLAB object, such as a table. Save its columns as arrays."
                )
            else:
                variables[name] = arrays
    limits.check_values(path, sum(math.prod(x.shape) for held in variables.values() for x in held))
    dense = {name: [_dense(array) for array in arrays] for name, arrays in variables.items()}
    return tabulate_arrays(path, dense, left_out, wanted, reading)


def _sizes(file: IO[bytes]) -> Iterator[int]:
    """The size of each variable, which its first bytes declare even if it is compressed."""
    file.seek(HEADER - 2)
    tag = struct.Struct("<II" if file.read(2) == b"IM" else ">II")
    while len(start := file.read(TAG)) == TAG:
        kind, size = tag.unpack(start)
        end = file.tell() + size
        if kind == COMPRESSED:
            _, size = tag.unpack(zlib.decompressobj().decompress(file.read(1024), TAG))
        yield size
        file.seek(end)


def _flattened(name: str, values: Sequence[Any]) -> Iterator[tuple[str, Variable | None]]:
    """Cells become trajectories, and the fields of a struct variables such as `log.level`."""
    if not values or any(
        isinstance(value, matlab.MatlabOpaque | matlab.MatlabFunction | str) for value in values
    ):
        yield name, None
    elif values[0].dtype.names:
        for field in values[0].dtype.names:
            held = [item for value in values for item in value[field].ravel(order="F")]
            yield from _flattened(f"{name}.{field}", held)
    elif all(value.dtype == object for value in values):
        yield from _flattened(name, [item for value in values for item in value.ravel(order="F")])
    elif len(values) > 1 and all(math.prod(value.shape) == 1 for value in values):
        yield name, [np.array([_dense(value).item() for value in values])]  # a cell for each step
    else:
        yield name, values


def _dense(array: Any) -> Any:
    return array.toarray() if sparse.issparse(array) else array
