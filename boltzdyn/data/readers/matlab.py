"""MATLAB files of any version, with their structs, cells and tables, and Simulink's signals."""

import math
import struct
import warnings
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from scipy import sparse

from boltzdyn.data.readers import limits
from boltzdyn.data.readers.archives import data_sets
from boltzdyn.data.readers.arrays import Variables, tabulate
from boltzdyn.data.readers.frames import as_column
from boltzdyn.data.readers.table import Table

HEADER, TAG, COMPRESSED = 128, 8, 15  # two sizes in bytes, and the type of an element
OBJECT = 0xDD000000  # begins the reference that is left of an object without its contents


def read_matlab(table: Table, path: Path) -> Table:
    if h5py.is_hdf5(path):
        with h5py.File(path, "r", locking=False) as file:
            data_sets(path, file)
    else:
        limits.check_bytes(path, sum(_sizes(path)))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # what it cannot read is named below
        import matio

        try:
            contents = matio.load_from_mat(path, spmatrix=False)
        except matio.utils.matclass.MatReadError as error:
            raise ValueError(error) from error
    variables, owners = Variables(), {}
    for top, value in contents.items():
        for name, arrays in () if top.startswith("__") else _flattened(top, [value]):
            if arrays is None:
                table.leave_out(name, "is a MATLAB object, and is left out. Save it as arrays")
                table.notes += [] if table.wanted else [table.faults[name]]
            else:
                while name in variables:
                    name = f"{top}.{name}"
                variables[name], owners[name] = arrays, top
    limits.check_values(path, sum(math.prod(x.shape) for own in variables.values() for x in own))
    dense = {name: [_dense(array) for array in arrays] for name, arrays in variables.items()}
    tabulate(table, dense)
    for name, top in owners.items():  # Simulink's To Workspace block names only the struct
        is_signal = f"{top}.time" in owners and name not in (f"{top}.time", *table.faults)
        if is_signal and top not in variables:
            table.matrices.setdefault(top, []).extend(table.matrices.get(name, [name]))
    return table


def _sizes(path: Path) -> Iterator[int]:
    """The size of each variable, which its first bytes declare even if it is compressed."""
    with path.open("rb") as file:
        order = file.read(HEADER)[HEADER - 2 :]
        tag = struct.Struct("<II" if order == b"IM" else ">II")
        while order in (b"IM", b"MI") and len(start := file.read(TAG)) == TAG:
            kind, size = tag.unpack(start)
            end = file.tell() + size
            if kind == COMPRESSED:
                _, size = tag.unpack(zlib.decompressobj().decompress(file.read(1024), TAG))
            yield size
            file.seek(end)


def _flattened(name: str, values: Sequence[Any]) -> Iterator[tuple[str, list[Any] | None]]:
    """Cells become trajectories, and the fields of a struct variables such as `log.level`."""
    if values and all(isinstance(value, pd.DataFrame) for value in values):
        frames = [x if isinstance(x.index, pd.RangeIndex) else x.reset_index() for x in values]
        for column in frames[0]:
            own = [np.asarray(as_column(frame[column])) for frame in frames]
            yield f"{name}.{column}", [x.astype(str) if x.dtype == object else x for x in own]
    elif not values or all(value is None for value in values):
        yield name, [np.zeros(0)]
    elif any(map(_is_object, values)):
        yield name, None
    elif fields := values[0].dtype.names:
        held = {x: [item for value in values for item in value[x].ravel("F")] for x in fields}
        if {"values", "label"} <= set(fields) or {"values", "dimensions"} <= set(fields):
            yield from _signals(name, held, values[0].size)
        else:
            for field in fields:
                yield from _flattened(f"{name}.{field}", held[field])
    elif all(value.dtype == object for value in values):
        yield from _flattened(name, [item for value in values for item in value.ravel("F")])
    elif len(values) > 1 and all(math.prod(value.shape) == 1 for value in values):
        yield name, [np.array([_dense(value).item() for value in values])]  # a cell for each step
    else:
        yield name, list(values)


def _signals(name: str, held: dict[str, list[Any]], count: int) -> Iterator[tuple[str, list[Any]]]:
    """Simulink's signals lie side by side, and one that is a matrix has time as its last axis."""
    for index in range(count):
        label = "".join(map(str, np.ravel(held["label"][index]))) if "label" in held else ""
        own = [np.asarray(values) for values in held["values"][index::count]]
        own = [x.reshape(-1, x.shape[-1], order="F").T if x.ndim == 3 else x for x in own]
        yield label.strip(" <>") or (f"{name}_{index + 1}" if count > 1 else f"{name}.values"), own


def _is_object(value: Any) -> bool:
    if not isinstance(value, np.ndarray):
        return not sparse.issparse(value)
    is_reference = value.dtype == np.uint32 and value.size > 2 and value.flat[0] == OBJECT
    return bool(is_reference) or type(value).__name__ in ("MatlabFunction", "MatlabOpaqueArray")


def _dense(array: Any) -> Any:
    return array.toarray() if sparse.issparse(array) else np.asarray(array)
