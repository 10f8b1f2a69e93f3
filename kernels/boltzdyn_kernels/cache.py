"""A cache of compiled code that concurrent jobs and unlike machines can share.

Numba's own cache has three gaps, closed here. It misses changes to helpers in other files, so
the folder is named by the hash of all kernel sources. Two jobs that add different signatures
to one index can swap their code, so every signature and device gets an index of its own.
And it writes beside the source, which may be read-only.
"""

import hashlib
import os
import pickle
import sys
import tempfile
import warnings
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite.binding
import numba
import numpy as np

from boltzdyn_kernels.portable import Function


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def fingerprint() -> str:
    """A name for all that compiled code depends on, besides its signature."""
    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py"))]
    processor = (
        numba.config.CPU_NAME or llvmlite.binding.get_host_cpu_name(),
        numba.config.CPU_FEATURES or llvmlite.binding.get_host_cpu_features().flatten(),
    )
    return digest(sources, processor, numba.__version__, np.__version__, sys.version)


def _home() -> Path:
    try:
        return Path.home()
    except RuntimeError:  # a container's user may have none
        return Path.cwd()


@cache
def cache_folder() -> Path | None:
    """Where compiled code is kept, or None if that place cannot be written."""
    shared = os.environ.get("XDG_CACHE_HOME") or _home() / ".cache"
    folder = Path(os.environ.get("BOLTZDYN_CACHE") or Path(shared, "boltzdyn")) / fingerprint()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        warnings.warn(
            f"Kernels will be compiled on every start, as {folder} cannot be written "
            f"({error.strerror}). Set BOLTZDYN_CACHE to a folder that can.",
            stacklevel=2,
        )
        return None
    return folder


def entry_name(kernel: Function, *variant: object) -> str:
    """The `__qualname__` under which one compilation of a kernel gets an index of its own."""
    return f"{kernel.__module__}.{kernel.__name__}_{digest(*variant)}".replace(".", "_")


def load_or_compile(compiled: Any, signature: tuple[object, ...]) -> None:
    """Give a new dispatcher, for either device, its one signature.

    The caller holds Numba's compiler lock, because the cache's folder is a global setting.
    """
    folder = cache_folder()
    if folder is not None:
        users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            compiled.enable_caching()
        finally:
            numba.config.CACHE_DIR = users_folder
    try:
        try:
            compiled.compile(signature)
        except (EOFError, pickle.UnpicklingError):  # a crash left the entry half written
            for path in folder.rglob(f"*{compiled.py_func.__qualname__}*") if folder else ():
                path.unlink(missing_ok=True)
            compiled.compile(signature)
    except OSError:
        if not compiled.signatures:  # or else only saving failed, as on a full disk
            raise
    compiled.disable_compile()
