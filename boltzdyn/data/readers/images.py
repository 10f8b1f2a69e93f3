"""Sequences of images: a folder with a file for each step, or one file with many frames."""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageSequence

from boltzdyn.data.readers import limits
from boltzdyn.data.readers.sheet import Sheet
from boltzdyn.errors import InputError

SUFFIXES = (".bmp", ".gif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp")
FORMATS = ("BMP", "GIF", "JPEG", "PNG", "PPM", "TIFF", "WEBP")  # none starts another program
DEEP_GREY = ("F", "I", "I;16", "I;16B", "I;16L")


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # our limit is lower
            with Image.open(path, formats=FORMATS) as image:
                limits.check(path, math.prod(image.size), limits.PIXELS, "pixels in an image")
                yield image
    except Image.DecompressionBombError as error:
        raise InputError(f"{path} is too large: {error}") from error
    except (OSError, SyntaxError, EOFError) as error:
        raise InputError(f"{path} is damaged, or not an image: {error}") from error


def read_images(source: Path, files: Sequence[Path]) -> Sheet:
    """One column, `frames`: (T, height, width) if all are grey, and with three colours if not."""
    count, colours, size = 0, 1, None
    for path in files:
        with _opened(path) as image:
            size = size or image.size
            count += getattr(image, "n_frames", 1)
            colours = max(colours, 1 if Image.getmodebase(image.mode) == "L" else 3)
            limits.check_values(source, count * math.prod(size) * colours)
    assert size is not None
    frames, step = np.empty((count, size[1], size[0], colours), np.float32), 0
    for path in files:
        with _opened(path) as image:
            for frame in ImageSequence.Iterator(image):
                if frame.size != size:
                    raise InputError(
                        f"{path} is {frame.width} × {frame.height} pixels, but {files[0].name} is "
                        f"{size[0]} × {size[1]}."
                    )
                is_deep = frame.mode in DEEP_GREY
                pixels = frame if is_deep else frame.convert("L" if colours == 1 else "RGB")
                frames[step] = np.atleast_3d(np.asarray(pixels))
                step += 1
    is_grey = bool((frames == frames[..., :1]).all())
    columns = {"frames": np.ascontiguousarray(frames[..., 0]) if is_grey else frames}
    return Sheet(str(source), columns, list(files), line_word="frame")
