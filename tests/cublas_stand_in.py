"""The CUDA back end's products and graphs, over the host's memory and BLAS.

BLAS has cuBLAS's conventions. Streams behave as far as a capture depends on them.
"""

import ctypes
from ctypes import POINTER, byref, c_char, c_double, c_float, c_int, c_void_p
from functools import cached_property, partial
from types import SimpleNamespace

import numpy as np

from boltzdyn_kernels.cpu.blas import routine
from boltzdyn_kernels.cuda.backend import SimulatedBackend
from boltzdyn_kernels.cuda.blas import Cublas


class DeviceArray(np.ndarray):
    data = property(lambda self: SimpleNamespace(ptr=self.ctypes.data))


class Stream:
    current = captured = None

    def __init__(self, non_blocking=False):
        self.ptr = 64 * non_blocking

    def __enter__(self):
        Stream.current = self
        return self

    def __exit__(self, *error):
        Stream.current = None

    def begin_capture(self):
        assert self.ptr, "The default stream cannot be captured."
        Stream.captured = []

    def end_capture(self):
        nodes, Stream.captured = Stream.captured, None
        return SimpleNamespace(launch=lambda: [node() for node in nodes])


class Library:
    """Its products are called through ctypes, with the prototypes of cublas_api.h."""

    def __init__(self):
        self.stream, self.has_workspace, self.products = None, False, 0
        for name, real in (("cublasSgemm_v2", c_float), ("cublasDgemm_v2", c_double)):
            matrix = c_void_p, c_int
            kinds = c_void_p, *[c_int] * 5, POINTER(real), *matrix * 2, POINTER(real), *matrix
            setattr(self, name, ctypes.CFUNCTYPE(c_int, *kinds)(partial(self._gemm, real)))

    def cublasCreate_v2(self, handle):
        return 0

    def cublasSetStream_v2(self, handle, stream):
        self.stream, self.has_workspace = stream.value or 0, False
        return 0

    def cublasSetWorkspace_v2(self, handle, address, size):
        self.has_workspace = True
        return 0

    def _gemm(self, real, handle, form_a, form_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc):
        if lda < max(k if form_a else m, 1) or ldb < max(n if form_b else k, 1) or ldc < max(m, 1):
            return 7  # an invalid value
        if (Stream.captured is not None) != bool(self.stream) or not self.has_workspace:
            return 13  # the execution failed
        forms = (c_char(b"NT"[form]) for form in (form_a, form_b))
        given = *forms, *map(c_int, (m, n, k)), real(alpha[0]), a, c_int(lda), b, c_int(ldb)
        given += real(beta[0]), c, c_int(ldc)
        gemm = ctypes.CFUNCTYPE(None, *[c_void_p] * 13)(routine("gemm", np.dtype(real)))
        node = partial(gemm, *(own if isinstance(own, int) else byref(own) for own in given))
        Stream.captured.append(node) if self.stream else node()
        self.products += 1
        return 0


class StandInBackend(SimulatedBackend):
    _gemm, replayable = (getattr(SimulatedBackend.__base__, n) for n in ("_gemm", "replayable"))

    def _array_library(self):
        self.library = Library()
        return SimpleNamespace(
            zeros=lambda *given: np.zeros(*given).view(DeviceArray),
            empty=lambda shape, dtype: np.full(shape, np.nan, dtype).view(DeviceArray),
            cuda=SimpleNamespace(
                Stream=Stream, get_current_stream=lambda: Stream.current or Stream()
            ),
        )

    @cached_property
    def _cublas(self):
        return Cublas(self.library, self.zeros(1))
