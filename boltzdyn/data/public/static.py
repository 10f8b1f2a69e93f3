"""Sets of independent cases. Each function gives the train, validation and test splits."""

import io
from collections.abc import Mapping

import numpy as np
from scipy.io import loadmat

from boltzdyn.data.split import Split
from boltzdyn.data.trajectories import Trajectories
from boltzdyn.errors import BoltzdynError

Files = Mapping[str, bytes]  # by their names without folders

MNIST_TRAINING = 50_000  # the other 10,000 of its training images are for validation
PHOTOGRAPHS = "astronaut", "camera", "chelsea", "coffee", "grass", "rocket"
PATCH, TILE, PATCHES = 8, 32, (20_000, 5_000, 5_000)


def _cases(values: np.ndarray, labels: np.ndarray | None = None) -> Split:
    rows = values.reshape(len(values), -1).astype(np.float32)
    shape = values.shape[1:] if values.ndim > 2 else None
    return Split(Trajectories([rows], frame_shape=shape), labels)


def _digits(files: Files, levels: np.ndarray) -> list[Split]:
    """`levels` holds the value for each of the 256 greys."""
    parts: list[tuple[np.ndarray, np.ndarray]] = []
    for name, cuts in (("train", [MNIST_TRAINING]), ("t10k", [])):
        images = np.frombuffer(files[f"{name}-images-idx3-ubyte.gz"], np.uint8, offset=16)
        labels = np.frombuffer(files[f"{name}-labels-idx1-ubyte.gz"], np.uint8, offset=8)
        parts += zip(
            np.split(images.reshape(-1, 28, 28), cuts), np.split(labels, cuts), strict=True
        )
    return [_cases(levels[images], labels) for images, labels in parts]


def mnist(files: Files) -> list[Split]:
    """Pixels of 128 and more are 1."""
    return _digits(files, np.arange(256) >= 128)


def grey_mnist(files: Files) -> list[Split]:
    return _digits(files, np.arange(256, dtype=np.float32) / 255)


def silhouettes(files: Files) -> list[Split]:
    """The shapes are 1, where the file has them 0."""
    content = loadmat(io.BytesIO(*files.values()))
    return [
        _cases(
            1 - content[f"{name}_data"].reshape(-1, 28, 28).mT, content[f"{name}_labels"].ravel()
        )
        for name in ("train", "val", "test")
    ]


def mushrooms(files: Files) -> list[Split]:
    texts = (files[f"mushrooms.{name}.data"] for name in ("train", "valid", "test"))
    return [_cases(np.loadtxt(io.BytesIO(text), delimiter=",")) for text in texts]


def patterns(files: Files) -> list[Split]:
    """Random memories of 400 bits. All splits hold the same ones, as recall is what is tested."""
    return 3 * [_cases(np.random.Generator(np.random.Philox(0)).integers(2, size=(400, 400)))]


def patches(files: Files) -> list[Split]:
    """Grey 8 × 8 patches, in levels from 0 to 256.

    The photographs are cut into tiles, which are dealt to the splits, so no two splits overlap.
    """
    try:
        from skimage import color, data
    except ImportError as error:
        raise BoltzdynError("patches needs scikit-image: install boltzdyn[photographs].") from error

    random, tiles = np.random.Generator(np.random.Philox(0)), list[np.ndarray]()
    for name in PHOTOGRAPHS:
        picture = getattr(data, name)()
        grey = color.rgb2gray(picture) * 255 if picture.ndim == 3 else picture
        grey = grey + random.random(grey.shape)  # a density needs values between the levels
        views = np.lib.stride_tricks.sliding_window_view(grey, (TILE, TILE))[::TILE, ::TILE]
        tiles += [*views.reshape(-1, TILE, TILE)]
    cuts = np.cumsum(PATCHES)[:-1] * len(tiles) // sum(PATCHES)
    parts = []
    for own, count in zip(
        np.split(random.permutation(np.array(tiles)), cuts), PATCHES, strict=True
    ):
        views = np.lib.stride_tricks.sliding_window_view(own, (PATCH, PATCH), axis=(1, 2))
        places = random.integers(views.shape[:3], size=(count, 3))
        parts.append(views[tuple(places.T)].reshape(count, -1))
    return [_cases(part.reshape(-1, PATCH, PATCH)) for part in parts]
