"""The CPU back end, with arrays that refuse to meet NumPy's own, as CuPy's do."""

import numpy as np

from boltzdyn_kernels.cpu.backend import CpuBackend


def unwrapped(value):
    if isinstance(value, OnDevice):
        return np.ndarray.view(value, np.ndarray)
    if isinstance(value, np.ndarray) and value.ndim:
        raise TypeError("An array on the host met one on the device.")
    if isinstance(value, dict):
        return {key: unwrapped(item) for key, item in value.items()}
    return type(value)(map(unwrapped, value)) if type(value) in (list, tuple) else value


def wrapped(value):
    if isinstance(value, list | tuple):
        return [*map(wrapped, value)] if isinstance(value, list) else tuple(map(wrapped, value))
    return value.view(OnDevice) if isinstance(value, np.ndarray) else value


class OnDevice(np.ndarray):
    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        return wrapped(getattr(ufunc, method)(*unwrapped(inputs), **unwrapped(options)))

    def __array_function__(self, function, types, arguments, options):
        return wrapped(function(*unwrapped(arguments), **unwrapped(options)))

    def __setitem__(self, index, value):
        unwrapped(self)[unwrapped(index)] = unwrapped(value)


class StrictBackend(CpuBackend):
    def zeros(self, *shape, dtype=None):
        return wrapped(super().zeros(*shape, dtype=dtype))

    def empty(self, *shape):
        return self.zeros(*shape)

    def write(self, out, values):
        assert not isinstance(values, OnDevice), "What is uploaded must be on the host."
        unwrapped(out)[...] = values

    def download(self, array):
        return unwrapped(array).copy()

    def run(self, kernel, blocks, *arguments):
        """Kernels are compiled once, so their arguments must always be laid out alike."""
        plain = unwrapped(arguments)
        if "cpu" not in kernel.__module__:
            assert all(a.flags.c_contiguous for a in plain if isinstance(a, np.ndarray)), kernel
        assert all(a.dtype != np.float64 for a in plain if isinstance(a, np.ndarray)), kernel
        super().run(kernel, blocks, *plain)
