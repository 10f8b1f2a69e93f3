"""Choose devices beside a simulated GPU that has the fault named on the command line."""

import json
import multiprocessing
import os
import sys
import warnings
from importlib.machinery import ModuleSpec
from types import SimpleNamespace

from boltzdyn_kernels.backend import DeviceError
from boltzdyn_kernels.cuda import backend
from boltzdyn_kernels.devices import open_backend

FAULT, PARENT = sys.argv[1], os.getpid()


class Gpu(backend.SimulatedBackend):
    launches = 0

    def run(self, *arguments):
        Gpu.launches += 1
        if FAULT == "launch" or os.getpid() != PARENT:
            raise OSError("Linking failed.\nUnsupported PTX version")
        if FAULT != "kernel":
            super().run(*arguments)

    def multiply(self, *arguments):
        if FAULT != "product":
            super().multiply(*arguments)


def choose(device):
    try:
        return open_backend(device).name
    except DeviceError as error:
        return str(error)


if __name__ == "__main__":
    backend.CudaBackend = Gpu
    sys.modules["cupy"] = SimpleNamespace(
        __spec__=ModuleSpec("cupy", None),
        cuda=SimpleNamespace(runtime=SimpleNamespace(getDeviceCount=lambda: 1)),
    )
    with warnings.catch_warnings(record=True, action="always") as caught:
        found = {"auto": [choose("auto"), choose("auto")], "cuda": choose("cuda")}
    if FAULT == "fork":
        with multiprocessing.get_context("fork").Pool(1) as pool:
            found["auto"] += pool.map_async(choose, ["auto"]).get(60)
    messages = [str(warning.message) for warning in caught]
    print(json.dumps(found | {"warnings": messages, "launches": Gpu.launches}))
