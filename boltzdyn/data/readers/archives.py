"""Files of named arrays: npy, npz and HDF5. Nothing is unpickled."""

import math
import re
from collections import defaultdict
from pathlib import Path
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
from numpy.lib import format as npy

from boltzdyn.data.readers import limits
from boltzdyn.data.readers.arrays import Variables, tabulate
from boltzdyn.data.readers.table import Table
from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array

EPISODE = re.compile(r"(?:.*/)?(?:episode|ep|demo|traj|trajectory|run|trial)[-_]?(\d+)/")


def _fields(name: str, array: Array) -> Variables:
    fields = array.dtype.names
    return {x: [array[x]] for x in fields} if fields else {name: [np.atleast_1d(array)]}


def _array(table: Table, name: str, file: IO[bytes], size: int) -> Variables:
    """NumPy allocates what a header asks for, so the header is checked first."""
    is_old = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if is_old else npy.read_array_header_2_0)(file)
    if dtype.hasobject:
        table.leave_out(name, "holds pickled objects, which are never loaded. Save it as numbers")
        return {}
    limits.check_values(table.source, math.prod(shape))
    if math.prod(shape) * dtype.itemsize > size:
        raise EOFError(f"{name!r} is cut short")
    file.seek(0)
    return _fields(name, npy.read_array(file, allow_pickle=False))


def read_npy(table: Table, path: Path) -> Table:
    """The array is called `data`, so that several files have the same columns."""
    with path.open("rb") as file:
        return tabulate(table, _array(table, "data", file, path.stat().st_size))


def read_npz(table: Table, archive: ZipFile) -> Table:
    variables = Variables()
    for entry in archive.infolist():
        if entry.filename.endswith(".npy"):
            with archive.open(entry) as file:
                variables |= _array(table, entry.filename[:-4], file, entry.file_size)
    return tabulate(table, variables)


def data_sets(path: Path, file: Any) -> dict[str, Any]:
    """Those of an open HDF5 file, by their paths, once their sizes are known to be allowed."""
    found: dict[str, Any] = {}
    file.visititems(lambda name, node: found.update({name: node} if hasattr(node, "dtype") else {}))
    if any(node.external or node.is_virtual for node in found.values()):
        raise InputError(f"{path} keeps its arrays in other files. Save them in one.")
    limits.check_values(path, sum(node.size or 0 for node in found.values()))
    limits.check_bytes(path, sum(node.nbytes for node in found.values() if node.size))
    return {name: node for name, node in found.items() if node.size}


def read_hdf5(table: Table, path: Path) -> Table:
    """Numbered groups such as `episode_0` are trajectories. Attributes may give `dt` and units."""
    import h5py

    variables = defaultdict[str, list[Array]](list)
    with h5py.File(path, "r", locking=False) as file:
        nodes = data_sets(path, file)
        numbers = {name: int(x[1]) if (x := EPISODE.match(name)) else -1 for name in nodes}
        for name in sorted(nodes, key=numbers.__getitem__):
            node, short = nodes[name], EPISODE.sub("", name)
            if "pandas_type" in node.parent.attrs:
                raise InputError(f"{path} is in pandas' own layout. Save the frame as Parquet.")
            values = (
                np.array(node.asstr()[()], str) if h5py.check_string_dtype(node.dtype) else node[()]
            )
            for field, arrays in _fields(short, np.asarray(values)).items():
                variables[field] += arrays
            for attributes in (file.attrs, node.parent.attrs, node.attrs):
                if np.size(step := attributes.get("dt", attributes.get("Ts", ()))) == 1:
                    variables.setdefault("dt", [np.atleast_1d(step)])
            if isinstance(unit := node.attrs.get("units", node.attrs.get("unit")), str | bytes):
                table.units[short] = (
                    unit if isinstance(unit, str) else unit.decode(errors="replace")
                )
    return tabulate(table, variables)
