"""Files of named arrays: npy, npz and HDF5. Nothing is unpickled."""

import math
import re
from collections import ChainMap, defaultdict
from collections.abc import Iterable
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


def _variables(arrays: Iterable[tuple[str, Array]]) -> Variables:
    """Arrays of one name are trajectories. A field has its array's name too if another has it."""
    variables, owners = defaultdict[str, list[Array]](list), dict[str, str]()
    for name, array in arrays:
        for field in array.dtype.names or [name]:
            key = field if owners.setdefault(field, name) == name else f"{name}/{field}"
            variables[key].append(np.atleast_1d(array[field] if array.dtype.names else array))
    return variables


def _array(table: Table, name: str, file: IO[bytes], size: int) -> list[tuple[str, Array]]:
    """NumPy allocates what a header asks for, so the header is checked first."""
    is_old = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if is_old else npy.read_array_header_2_0)(file)
    if dtype.hasobject:
        table.leave_out(name, "holds pickled objects, which are never loaded. Save it as numbers")
        return []
    limits.check_values(table.source, math.prod(shape))
    if math.prod(shape) * dtype.itemsize > size:
        raise EOFError(f"{name!r} is cut short")
    file.seek(0)
    return [(name, npy.read_array(file, allow_pickle=False))]


def read_npy(table: Table, path: Path) -> Table:
    """The array is called `data`, so that several files have the same columns."""
    with path.open("rb") as file:
        return tabulate(table, _variables(_array(table, "data", file, path.stat().st_size)))


def read_npz(table: Table, archive: ZipFile) -> Table:
    arrays = []
    for entry in archive.infolist():
        if entry.filename.endswith(".npy"):
            with archive.open(entry) as file:
                arrays += _array(table, entry.filename[:-4], file, entry.file_size)
    return tabulate(table, _variables(arrays))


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

    arrays = []
    with h5py.File(path, "r", locking=False) as file:
        nodes = data_sets(path, file)
        numbers = {name: int(x[1]) if (x := EPISODE.match(name)) else -1 for name in nodes}
        for name in sorted(nodes, key=numbers.__getitem__):
            node, short = nodes[name], EPISODE.sub("", name)
            if "pandas_type" in node.parent.attrs:
                raise InputError(f"{path} is in pandas' own layout. Save the frame as Parquet.")
            is_text = h5py.check_string_dtype(node.dtype)
            arrays.append((short, np.array(node.asstr()[()], str) if is_text else node[...]))
            stated = ChainMap(node.attrs, node.parent.attrs, file.attrs)
            step = np.ravel(stated.get("dt", stated.get("Ts", ())))
            if step.size == 1 and step.dtype.kind in "iuf" and 0 < step < np.inf:
                table.dt = table.dt or float(step.item())
            if isinstance(unit := node.attrs.get("units", node.attrs.get("unit")), bytes):
                unit = unit.decode(errors="replace")
            table.units |= {short: unit} if isinstance(unit, str) else {}
    return tabulate(table, _variables(arrays))
