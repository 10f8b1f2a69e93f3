"""Making small grey frames of large coloured ones."""

from functools import cache

import numpy as np
from PIL import Image


@cache
def _overlaps(before: int, after: int) -> np.ndarray:
    """(after, before): the share that each old pixel has in each new one."""
    edges = np.linspace(0, before, after + 1)[:, None]
    pixels = np.arange(before)
    overlap = np.minimum(edges[1:], pixels + 1) - np.maximum(edges[:-1], pixels)
    return np.asarray(np.maximum(overlap, 0) * after / before, np.float32)


def downscale(frame: np.ndarray, size: int) -> np.ndarray:
    """An RGB frame as (size, size) grey bytes, each the exact mean of the area that it covers.

    Pillow's box filter would count pixels that straddle an edge wholly or not at all.
    """
    grey = np.asarray(Image.fromarray(frame).convert("L"), np.float32)
    small = _overlaps(grey.shape[0], size) @ grey @ _overlaps(grey.shape[1], size).T
    return np.asarray(np.rint(small), np.uint8)
