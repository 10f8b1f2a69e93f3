"""Choosing the form in which a data set's frames are held."""

from collections.abc import Sequence

from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.cpu.backend import CpuBackend
from boltzdyn_kernels.cpu.sparse import SparseFrames, find_background
from boltzdyn_kernels.portable import Array
from boltzdyn_kernels.rows import DenseFrames, Frames


def upload_frames(backend: Backend, pieces: Sequence[Array]) -> Frames:
    """Hold rows on the device, end to end, in the form that multiplies fastest."""
    if isinstance(backend, CpuBackend) and (background := find_background(pieces)) is not None:
        return SparseFrames(backend, pieces, background)
    return DenseFrames(backend, pieces)
