"""Drive the CUDA back end and the real compiler, and print what would have reached the driver."""

import json
import sys
from contextlib import contextmanager
from types import SimpleNamespace
from unittest import mock

import numpy as np
from numba import cuda
from numba.cuda import codegen, dispatcher
from numba.cuda.cudadrv.driver import ExperimentalStream

from boltzdyn_kernels.cuda import compiler
from boltzdyn_kernels.cuda.backend import CudaBackend
from boltzdyn_kernels.cuda.probe import square

CARD = SimpleNamespace(compute_capability=(int(sys.argv[1]), 0))
gpu = SimpleNamespace(launches=[], compilations=0, linalg="ignore", stream=0, now=0.0, queued=0.0)


class DeviceArray(np.ndarray):
    data = property(lambda self: SimpleNamespace(ptr=self.ctypes.data))


@contextmanager
def errstate(linalg):
    with mock.patch.object(gpu, "linalg", linalg):
        yield


def synchronize():
    gpu.now, gpu.queued = gpu.now + gpu.queued, 0.0


def build(*arguments, real=dispatcher._Kernel.__init__, **options):
    gpu.compilations += 1
    gpu.now += 100
    real(*arguments, **options)


def bind(kernel):
    gpu.now += 10


def launch(kernel, arguments, grid, block, stream, shared):
    gpu.queued += 1
    gpu.launches.append({"type": str(kernel.argument_types[0][1]), "stream": int(stream.handle)})


def launched(values, blocks=2):
    gpu.launches.clear()
    try:
        backend.run(square, blocks, backend.zeros(2, 2), values)
    except TypeError as error:
        return str(error)
    return list(gpu.launches)


sys.modules["cupyx"] = SimpleNamespace(errstate=errstate)
sys.modules["cupy"] = SimpleNamespace(
    ndarray=DeviceArray,
    zeros=lambda *arguments: np.zeros(*arguments).view(DeviceArray),
    cuda=SimpleNamespace(
        get_current_stream=lambda: SimpleNamespace(ptr=gpu.stream, synchronize=synchronize)
    ),
)
for owner, name, stand_in in [
    (cuda, "get_current_device", lambda: CARD),
    (cuda, "external_stream", ExperimentalStream.from_handle),
    (cuda.runtime, "get_version", lambda: (13, 0)),
    (dispatcher, "get_current_device", lambda: CARD),
    (dispatcher._Kernel, "__init__", build),
    (dispatcher._Kernel, "bind", bind),
    (dispatcher._Kernel, "launch", launch),
    (codegen.CUDACodeLibrary, "_ensure_cc", lambda *_: CARD.compute_capability),
    (codegen.JITCUDACodegen, "magic_tuple", lambda _: ()),
    (compiler, "as_argument", np.asarray),
]:
    mock.patch.object(owner, name, stand_in).start()

backend = CudaBackend()
plain = backend.zeros(2, 2)
with backend.active(), mock.patch("time.perf_counter", side_effect=lambda: gpu.now):
    found = {
        "plain": launched(plain),
        "double": launched(backend.zeros(2, 2, dtype=np.float64)),
        "transposed": launched(plain.T),
        "host": launched(np.zeros((2, 2), np.float32)),
        "empty": launched(plain, blocks=0),
    }
    gpu.stream = 64
    found |= {"streamed": launched(plain), "linalg": gpu.linalg, "seconds": backend.seconds()}
print(json.dumps(found | {"compilations": gpu.compilations}))
