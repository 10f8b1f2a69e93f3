"""A small computation that shows whether a GPU can be used."""

import numpy as np

from boltzdyn_kernels.backend import Backend, DeviceError
from boltzdyn_kernels.portable import Array, across


def square(row: int, out: Array, values: Array) -> None:
    for column in across(out.shape[1]):
        out[row, column] = values[row, column] * values[row, column]


def probe(backend: Backend) -> None:
    """Launch a kernel and form a product, which rely on different libraries, and check both."""
    values = np.arange(1, 7).reshape(2, 3)  # small integers are exact in any precision
    with backend.active():
        given, out = backend.upload(values), backend.zeros(*values.shape)
        backend.run(square, len(out), out, given)
        if not np.array_equal(backend.download(out), values**2):
            raise DeviceError("a kernel gave a wrong result")
        if not np.array_equal(backend.download(backend.product(given, given.T)), values @ values.T):
            raise DeviceError("a matrix product gave a wrong result")
