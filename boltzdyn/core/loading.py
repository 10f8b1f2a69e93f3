"""Making a model by name, and reading one from a file."""

from os import PathLike
from pathlib import Path
from typing import Any

from boltzdyn import registry, storage
from boltzdyn.core.migration import from_version_1
from boltzdyn.core.model import Model


def create(name: str, *, device: str = "auto", threads: int | None = None, **options: Any) -> Model:
    """An untrained model. docs/library.md lists the names and their options.

    Args:
        device: `auto`, `cpu` or `cuda`.
        threads: on the CPU; by default all that the process may use.
    """
    entry = registry.find_model(name)
    settings = entry.options.parse(f"the model {name!r}", options)
    model: Model = entry.implementation()(name, settings, device, threads)
    return model


def load(path: str | PathLike[str], *, device: str = "auto", threads: int | None = None) -> Model:
    """A model that `save` wrote, on whichever device. Reading it runs no code from the file."""
    file = Path(path).expanduser()
    metadata, arrays = storage.read_arrays(file, "model", [from_version_1])
    with storage.reading(file, "model"):
        model = create(metadata["name"], device=device, threads=threads, **metadata["options"])
        model.restore(metadata, storage.grouped(arrays))
    return model
