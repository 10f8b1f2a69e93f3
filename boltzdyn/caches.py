"""Where compiled kernels, downloads and libraries' caches go, also if the home is read-only."""

import os
import tempfile
from pathlib import Path

READ_ONLY = "BOLTZDYN_READ_ONLY_CACHE"  # tells child processes which folder was given up


def folder() -> Path:
    """boltzdyn's own cache. The kernels, which import nothing from here, find the same one."""
    return _setting("BOLTZDYN_CACHE", _shared() / "boltzdyn")


def readable() -> list[Path]:
    """That folder, and any that it replaced: what was downloaded there can still be read."""
    return [folder(), *([Path(os.environ[READ_ONLY])] if os.environ.get(READ_ONLY) else [])]


def make_writable(fallback: Path) -> None:
    """Move each cache that cannot be written into `fallback`, for this process and its children."""
    fallback, own, shared = fallback.absolute(), folder(), _shared()
    configuration = _setting("XDG_CONFIG_HOME", _home() / ".config")
    plotting = [_setting("MPLCONFIGDIR", base / "matplotlib") for base in (configuration, shared)]
    if not _can_write(shared / "snakemake"):
        os.environ["XDG_CACHE_HOME"] = str(fallback)
        os.environ["BOLTZDYN_CACHE"] = str(own)  # which would otherwise move along with it
    if not _can_write(own):
        os.environ[READ_ONLY], os.environ["BOLTZDYN_CACHE"] = str(own), str(fallback / "boltzdyn")
    if not all(map(_can_write, plotting)):
        os.environ["MPLCONFIGDIR"] = str(fallback / "matplotlib")
    if not _can_write(_setting("CUPY_CACHE_DIR", _home() / ".cupy" / "kernel_cache")):
        os.environ["CUPY_CACHE_DIR"] = str(fallback / "cupy")


def _home() -> Path:
    try:
        return Path.home()
    except RuntimeError:  # a container's user may have none
        return Path.cwd()


def _shared() -> Path:
    return _setting("XDG_CACHE_HOME", _home() / ".cache")


def _setting(variable: str, default: Path) -> Path:
    return Path(os.environ.get(variable) or default).absolute()


def _can_write(path: Path) -> bool:
    """Whether a folder can be made or written. Only trying tells, given quotas and mounts."""
    try:
        nearest = next(own for own in (path, *path.parents) if own.is_symlink() or own.exists())
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError:
        return False
    return True
