"""Static models' filters and samples: a strip for each data set and model."""

import numpy as np
from matplotlib.axes import Axes

from boltzdyn.figures.densities import chosen
from boltzdyn.figures.numbers import Numbers
from boltzdyn.figures.pictures import BLUE, Picture, say_nothing_came, typeset

Strips = dict[str, np.ndarray]  # by title; each is (examples, the shape of one)


def filters(numbers: Numbers) -> Picture:
    strips = {}
    for cell in chosen(numbers):
        if (found := cell.example("filters")) is not None:
            own = found.astype(float)
            sizes = np.abs(own).max(axis=tuple(range(1, own.ndim)), keepdims=True)
            strips[f"{cell['model']} on {cell['dataset']}"] = own / np.where(sizes, sizes, 1)
    return _gallery(strips, "RdBu_r")


def samples(numbers: Numbers) -> Picture:
    strips: Strips = {}
    for cell in sorted(
        chosen(numbers), key=lambda c: [*numbers.study["datasets"]].index(c["dataset"])
    ):
        cases, drawn = cell.example("cases"), cell.example("samples")
        if cases is not None and drawn is not None:
            strips.setdefault(f"{cell['dataset']}: the data", cases.astype(float))
            strips[f"{cell['model']} on {cell['dataset']}"] = drawn.astype(float)
    return _gallery(strips, "gray_r")


def _gallery(strips: Strips, colours: str) -> Picture:
    rows = max(-(-len(strips) // 2), 1)
    picture = Picture((11, 0.72 * rows + 0.4), rows, 2)
    down_the_columns = picture.axes[::2] + picture.axes[1::2]
    for axes in down_the_columns:
        axes.set_axis_off()
    for axes, (title, examples) in zip(down_the_columns, strips.items(), strict=False):
        axes.set_title(typeset(title), fontsize=8, pad=2)
        _strip(axes, examples, colours)
    if not strips:
        say_nothing_came(picture.axes[0])
    return picture


def _strip(axes: Axes, examples: np.ndarray, colours: str) -> None:
    """Examples side by side: images, curves for a series of one column, or else plain rows."""
    if examples.ndim == 3 and examples.shape[2] == 1:
        axes.plot(
            np.pad(examples[..., 0], ((0, 0), (0, 4)), constant_values=np.nan).ravel(),
            color=BLUE,
            linewidth=0.8,
        )
        return
    picture = examples
    if examples.ndim > 2:
        grey = examples.reshape(*examples.shape[:3], -1).mean(axis=3)
        picture = np.hstack([*np.pad(grey, ((0, 0), (0, 0), (0, 1)), constant_values=np.nan)])
    reach = float(np.nanmax(np.abs(picture)))
    axes.imshow(picture, colours, vmin=-reach if np.nanmin(picture) < 0 else 0, vmax=reach)
