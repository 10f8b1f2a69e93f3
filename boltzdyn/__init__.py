"""Learn how a system moves with Boltzmann machines."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from boltzdyn.core.adaptation import adapt
    from boltzdyn.core.loading import create, load
    from boltzdyn.data.readers.read import read
    from boltzdyn.data.trajectories import Trajectories
    from boltzdyn.errors import BoltzdynError, DivergenceError

__all__ = ["BoltzdynError", "DivergenceError", "Trajectories", "adapt", "create", "load", "read"]

# Imported on first use, so that planning a study and `--help` load neither NumPy nor Numba.
_HOMES = {
    "BoltzdynError": "errors",
    "DivergenceError": "errors",
    "Trajectories": "data.trajectories",
    "adapt": "core.adaptation",
    "create": "core.loading",
    "load": "core.loading",
    "read": "data.readers.read",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'boltzdyn' has no attribute {name!r}")
    return getattr(import_module(f"boltzdyn.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
