"""A stand-in for a GPU. It computes on the CPU, but its arrays keep to CuPy's rules.

They do not meet NumPy's own, a reduction stays on the device, and only `download`, `float`, `int`
and `bool` bring a value to the host. While a step is recorded, they allow nothing but views.
"""

import operator
from contextlib import contextmanager
from unittest import mock

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.cpu.backend import CpuBackend


@contextmanager
def using(backend):
    """Have models compute on a back end, and fail if no result came from it."""
    used, download = False, backend.download

    def noted(array):
        nonlocal used
        used = True
        return download(array)

    with (
        mock.patch("boltzdyn.core.model.open_backend", return_value=backend),
        mock.patch.object(backend, "download", noted),
    ):
        yield
    assert used, f"The {type(backend).__name__} was never used."


def unwrapped(value, host=False):
    kind = type(value)
    if kind is OnDevice:
        return value.values
    if kind is tuple or kind is list:
        return kind([v.values if type(v) is OnDevice else unwrapped(v, host) for v in value])
    if isinstance(value, np.ndarray) and value.ndim and not host:
        raise TypeError("An array on the host met one on the device.")
    return value


def wrapped(value):
    if isinstance(value, (np.ndarray, np.generic)):
        return OnDevice(np.asarray(value))
    if isinstance(value, (list, tuple)):
        return [*map(wrapped, value)] if isinstance(value, list) else tuple(map(wrapped, value))
    return value


def refuse_if_recording(operation):
    if StrictBackend.recorder:
        StrictBackend.recorder.refuse_if_recording(f"the array operation {operation}")


def on_device(function, *arguments, **options):
    options = options and {name: unwrapped(value) for name, value in options.items()}
    found = function(*unwrapped(arguments), **options)
    if function.__name__ not in ("reshape", "view") or not np.may_share_memory(
        found, getattr(function, "__self__", 0)
    ):
        refuse_if_recording(function.__name__)
    return wrapped(found)


class OnDevice(NDArrayOperatorsMixin):
    """Not a subclass of NumPy's array, as `np.asarray` would take that without asking."""

    __slots__ = ("values",)

    def __init__(self, values):
        self.values = values

    def __array__(self, *arguments, **options):
        raise TypeError("An array on the device was copied to the host implicitly.")

    def __array_ufunc__(self, ufunc, method, *inputs, **options):
        return on_device(getattr(ufunc, method), *inputs, **options)

    def __array_function__(self, function, types, arguments, options):
        return on_device(function, *arguments, **options)

    def __getattr__(self, name):
        if name.startswith("__") or name == "ctypes":
            raise AttributeError(name)
        found = getattr(self.values, name)
        if callable(found):
            return lambda *arguments, **options: on_device(found, *arguments, **options)
        return wrapped(found)

    def __getitem__(self, index):
        found = self.values[unwrapped(index, host=True)]  # CuPy uploads an index
        if np.size(found) and not np.may_share_memory(found, self.values):
            refuse_if_recording("indexing")
        return wrapped(found)

    def __setitem__(self, index, value):
        on_device(operator.setitem, self, index, value)

    def __len__(self):
        return len(self.values)

    def __iter__(self):
        return map(wrapped, self.values)

    def __bool__(self):
        return on_device(bool, self)

    def __int__(self):
        return on_device(int, self)

    def __float__(self):
        return on_device(float, self)


class StrictBackend(Backend):
    """No `CpuBackend`, so that models take none of the CPU's shortcuts."""

    name = "cuda"
    recorder = None  # the one that is recording

    def __init__(self):
        super().__init__()
        self._cpu = CpuBackend(threads=1)

    def _zeros(self, shape, dtype):
        return OnDevice(self._cpu.zeros(*shape, dtype=dtype))

    def empty(self, *shape):
        return OnDevice(np.full(shape, np.nan, self.dtype))

    @contextmanager
    def recording(self):
        with super().recording() as segments, mock.patch.object(StrictBackend, "recorder", self):
            yield segments

    def _write(self, out, values):
        values = np.asarray(values)
        assert values.shape == out.shape, "CuPy does not broadcast an upload."
        out.values[...] = values

    def _download(self, array):
        return unwrapped(array).copy()

    def run(self, kernel, blocks, *arguments):
        """Another layout or precision would cost a GPU another compilation, and speed."""
        plain = unwrapped(arguments)
        arrays = [argument for argument in plain if isinstance(argument, np.ndarray)]
        assert all(a.flags.c_contiguous and a.dtype != np.float64 for a in arrays), kernel
        self.issue(self._cpu.run, kernel, blocks, *plain)

    def multiply(self, left, right, out, accumulate=False):
        self.issue(self._cpu.multiply, *unwrapped((left, right, out)), accumulate)

    def normal_cdf(self, scores):
        return on_device(self._cpu.normal_cdf, scores)

    def active(self):
        return self._cpu.active()
