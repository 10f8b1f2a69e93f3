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
    height, width, _ = frame.shape
    background = _grey(frame[:1, :1])
    differs = frame.reshape(height, -1) != np.tile(frame[0, 0], width)
    rows = _span(differs.any(axis=1))  # most of a rendered frame is background
    columns = _span(differs[rows].any(axis=0).reshape(width, -1).any(axis=1))
    down, across = _overlaps(height, size)[:, rows], _overlaps(width, size)[:, columns]
    sums = (down @ (_grey(frame[rows, columns]) - background)).astype(float) @ across.T
    sums += background.item() * height * width
    return np.asarray(np.rint(sums / (height * width)), np.uint8)


def _grey(frame: np.ndarray) -> np.ndarray:
    return np.asarray(Image.fromarray(frame).convert("L"), np.float32)


def _span(flags: np.ndarray) -> slice:
    """From the first flag to the last; everything if there is none."""
    return slice(flags.argmax(), len(flags) - flags[::-1].argmax())
