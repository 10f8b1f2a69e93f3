"""Making small grey frames of large coloured ones."""

from functools import cache

import numpy as np
from PIL import Image


@cache
def _overlaps(before: int, after: int) -> np.ndarray:
    """(after, before): how much of each new pixel each old one covers, in 1 / `before` of it."""
    new, old = before * np.arange(after + 1)[:, None], after * np.arange(before + 1)
    overlap = np.minimum(new[1:], old[1:]) - np.maximum(new[:-1], old[:-1])
    return np.asarray(np.maximum(overlap, 0), np.float32)


def downscale(frame: np.ndarray, size: int) -> np.ndarray:
    """An RGB frame as (size, size) grey bytes, each the exact mean of the area that it covers.

    Pillow's box filter would count pixels that straddle an edge wholly or not at all. All sums
    here are of whole numbers that fit their floats, so every machine gets the same bytes.
    """
    grey = np.asarray(Image.fromarray(frame).convert("L"), np.float32)
    rows = (_overlaps(grey.shape[0], size) @ grey).astype(float)
    return np.asarray(np.rint(rows @ _overlaps(grey.shape[1], size).T / grey.size), np.uint8)
