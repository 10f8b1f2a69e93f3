"""Making a model by name, and reading one from a file."""

from os import PathLike
from pathlib import Path
from typing import Any

from boltzdyn import registry, storage
from boltzdyn.core.migration import from_version_1
from boltzdyn.core.model import Model


def create(name: str, *, device: str = "auto", threads: int | None = None, **options: Any) -> Model:
    """Make an untrained model.

    Args:
        name: one of the names that `boltzdyn models` lists.
        device: `auto`, `cpu` or `cuda`. `auto` takes a GPU that passes a test computation. If one
            is there but fails, it warns and takes the CPU.
        threads: on the CPU; by default `OMP_NUM_THREADS`, or all cores that the process may use.
        options: the model's own, which `boltzdyn models NAME` describes.

    Returns:
        The model, ready for `fit`.

    Example:
        >>> bd.create("rbm", hidden=4).options.hidden
        4
    """
    entry = registry.find_model(name)
    settings = entry.options.parse(f"the model {name!r}", options)
    model: Model = entry.implementation()(name, settings, device, threads)
    return model


def load(path: str | PathLike[str], *, device: str = "auto", threads: int | None = None) -> Model:
    """Read a model that `save` wrote, on whichever device. No code from the file is run.

    Args:
        path: the model's file.
        device, threads: as for `create`.

    Returns:
        The trained model.

    Example:
        >>> bd.create("hopfield").fit([[1, 1, -1]]).save("memory.npz")
        >>> bd.load("memory.npz").name
        'hopfield'
    """
    file = Path(path).expanduser()
    metadata, arrays = storage.read_arrays(file, "model", [from_version_1])
    with storage.reading(file, "model"):
        model = create(metadata["name"], device=device, threads=threads, **metadata["options"])
        model.restore(metadata, storage.grouped(arrays))
    return model
