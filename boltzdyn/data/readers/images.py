"""Sequences of images, as a viewer shows them: a file for each step, or one with many frames."""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image, ImageOps, ImageSequence

from boltzdyn.data.readers import limits
from boltzdyn.data.readers.table import Table
from boltzdyn.errors import InputError
from boltzdyn_kernels.portable import Array

SUFFIXES = (".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")
FORMATS = ("BMP", "GIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP")  # none starts another program
DEEP_GREY = ("F", "I", "I;16", "I;16B", "I;16L")
ORIENTATION, BITS, PLANAR = 274, 258, 284  # tags of EXIF and TIFF


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # our limit is lower
            with path.open("rb") as file, Image.open(file, formats=FORMATS) as image:
                limits.check(path, math.prod(image.size), limits.PIXELS, "pixels in an image")
                yield image
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} is too large: {error}") from error
    except (OSError, SyntaxError, EOFError, RuntimeError) as error:
        raise InputError(f"{path} is damaged, or not an image: {error}") from error


def read_images(table: Table, files: Sequence[Path]) -> Table:
    """One column, `frames`: (T, height, width) if all are grey, and with three colours if not."""
    frames: list[Array] = []
    source, size, background = table.source, 0, None
    for path in files:
        own, durations = [], []
        with _opened(path) as image:
            for frame in ImageSequence.Iterator(image):
                limits.check_values(source, size := size + math.prod(frame.size))
                pixels, opacity = _pixels(path, frame)
                if opacity is not None and (opacity < 1).any():
                    white = np.iinfo(pixels.dtype).max
                    if background is None and opacity.any():  # white on white would show nothing
                        background = white * bool((opacity * (white - pixels)).any())
                    back = white if background is None else background
                    pixels = np.rint(opacity * pixels + (1 - opacity) * back)
                own.append(pixels[..., :1] if (pixels == pixels[..., :1]).all() else pixels)
                durations.append(round(frame.info.get("duration") or 0))
        # An animation stores a frame that is repeated once, and shows it for longer.
        tick = math.gcd(*durations) if math.gcd(*durations) > 10 else min(durations)
        for pixels, duration in zip(own, durations, strict=True):
            if pixels.shape[:2] != (first := (frames or own)[0]).shape[:2]:
                raise InputError(
                    f"{path} is {pixels.shape[1]} × {pixels.shape[0]} pixels, but {files[0].name} "
                    f"is {first.shape[1]} × {first.shape[0]}."
                )
            count = round(duration / tick) if tick and own[1:] else 1
            limits.check_values(source, (len(frames) + count) * pixels.size)
            frames += [pixels] * count
    shape = max(frame.shape for frame in frames)
    limits.check_values(source, len(frames) * math.prod(shape))
    stack = np.array([np.broadcast_to(frame, shape) for frame in frames], np.float32)
    table.frame = pd.DataFrame(index=range(1, len(stack) + 1))
    table.line_word, table.files = "frame", [*files]
    table.add({"frames": stack[..., 0] if shape[2] == 1 else stack})
    return table


def _pixels(path: Path, frame: Any) -> tuple[Array, Array | None]:
    """A frame's (height, width, colours) the right way up, and its opacity if it has any."""
    tags = getattr(frame, "tag_v2", {})
    is_deep = 16 in tags.get(BITS, ()) or any(";16" in str(tile.args) for tile in frame.tile)
    if is_deep and frame.format in ("PNG", "TIFF") and frame.mode in ("RGB", "RGBA"):
        import imagecodecs  # Pillow keeps only 8 bits of a colour

        data = np.memmap(path, np.uint8, "r")
        deep = imagecodecs.tiff_decode(data, frame.tell()) if tags else imagecodecs.png_decode(data)
        planes = [*map(Image.fromarray, deep if tags.get(PLANAR) == 2 else np.moveaxis(deep, 2, 0))]
        for plane in planes:
            plane.getexif()[ORIENTATION] = frame.getexif().get(ORIENTATION, 1)
    elif frame.mode in DEEP_GREY or (frame.mode == "L" and not frame.has_transparency_data):
        planes = [frame]
    else:
        planes = [ImageOps.exif_transpose(frame).convert("RGBA")]
    pixels = np.dstack([np.asarray(ImageOps.exif_transpose(plane)) for plane in planes])
    if pixels.shape[2] in (1, 3):
        return pixels, None
    return pixels[..., :-1], pixels[..., -1:] / np.iinfo(pixels.dtype).max
