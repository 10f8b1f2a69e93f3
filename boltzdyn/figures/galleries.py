"""Static models' filters and samples: a strip for each data set and model."""

import numpy as np
from matplotlib.axes import Axes

from boltzdyn.figures.densities import chosen
from boltzdyn.figures.numbers import Numbers
from boltzdyn.figures.pictures import (
    BLACK,
    COLUMN,
    PAGE,
    SMALL,
    WIDE,
    Picture,
    at_most,
    fitted,
    panels,
)

Strips = dict[str, np.ndarray]  # by title; each is (examples, the shape of one)
MOST_STRIPS, STRIP_HEIGHT = 40, 0.52  # inches
WHITE = 0.2  # below this correlation of neighbours, an image looks like noise


def filters(numbers: Numbers) -> Picture:
    strips = {}
    for cell in chosen(numbers):
        if (found := cell.example("filters")) is not None:
            own = found.astype(float)
            sizes = np.abs(own).max(axis=tuple(range(1, own.ndim)), keepdims=True)
            strips[f"{cell['model']} on {cell['dataset']}"] = own / np.where(sizes, sizes, 1)
    return _gallery(
        strips,
        True,
        "The strongest first-layer filters of each model's best setting",
        "Each filter is scaled to its own largest weight: white is negative and black positive. "
        "Curves are the weights of a series, against time.",
    )


def samples(numbers: Numbers) -> Picture:
    """Without classifiers, and without whitened or random images: both give nothing but noise."""
    groups: dict[str, Strips] = {}
    cells = [cell for cell in chosen(numbers) if cell.example("samples") is not None]
    shown = [cell for cell in cells if not cell.has("label_error_percent")] or cells
    for cell in sorted(shown, key=lambda c: [*numbers.study["datasets"]].index(c["dataset"])):
        cases, drawn = cell.example("cases"), cell.example("samples")
        if cases is not None and drawn is not None:
            own = groups.setdefault(
                cell["dataset"], {f"{cell['dataset']}: the data": cases.astype(float)}
            )
            own[f"{cell['model']} on {cell['dataset']}"] = drawn.astype(float)
    noisy = [name for name, own in groups.items() if _is_noise(next(iter(own.values())))]
    noisy = noisy if len(noisy) < len(groups) else []
    return _gallery(
        {title: s for name, own in groups.items() if name not in noisy for title, s in own.items()},
        False,
        "Samples of each model's best setting, under cases of its data",
        "Each strip has its own scale. Series stand side by side. Other cases of bits are the rows "
        "of a strip, and other cases of real numbers are lines across their columns."
        + " Classifiers, which are trained to label cases, are left out."
        * (len(shown) < len(cells))
        + f" Left out, as the data itself looks like noise: {', '.join(noisy)}." * bool(noisy),
    )


def _is_noise(cases: np.ndarray) -> bool:
    if cases.ndim < 3 or cases.shape[2] == 1:
        return False
    centred = cases - cases.mean(axis=(1, 2), keepdims=True)
    return bool(np.mean(centred[:, :, 1:] * centred[:, :, :-1]) < WHITE * np.mean(centred**2))


def _gallery(strips: Strips, are_weights: bool, title: str, note: str) -> Picture:
    if not strips:
        return panels(0, 1)
    listed, more = at_most(MOST_STRIPS, list(strips.items()), "strips")
    columns = 1 if len(listed) <= 10 else 2
    rows = -(-len(listed) // columns)
    size = WIDE if columns > 1 else COLUMN, min(STRIP_HEIGHT * rows + 0.05, PAGE)
    picture = Picture(size, rows, columns)
    picture.figure.set_layout_engine("constrained", h_pad=0.015, hspace=0)
    down_the_columns = [axes for first in range(columns) for axes in picture.axes[first::columns]]
    for axes in down_the_columns:
        axes.set_axis_off()
    for axes, (name, examples) in zip(down_the_columns, listed, strict=False):
        axes.set_title(fitted(name, COLUMN), fontsize=SMALL, pad=1.5)
        _strip(axes, examples, are_weights)
    picture.title, picture.note = title, note + more
    return picture


def _strip(axes: Axes, examples: np.ndarray, are_weights: bool) -> None:
    """Examples side by side: images, curves for a series of one column, or else plain rows."""
    if examples.ndim == 3 and examples.shape[2] == 1:
        axes.plot(
            np.pad(examples[..., 0], ((0, 0), (0, 4)), constant_values=np.nan).ravel(),
            color=BLACK,
            linewidth=0.5,
        )
        axes.margins(x=0)
        return
    if examples.ndim == 2 and not are_weights and not np.isin(examples, (0, 1)).all():
        axes.plot(examples.T, color=BLACK, linewidth=0.3)
        axes.margins(x=0)
        return
    picture = examples
    if examples.ndim > 2:
        grey = examples.reshape(*examples.shape[:3], -1).mean(axis=3)
        picture = np.hstack([*np.pad(grey, ((0, 0), (0, 0), (0, 1)), constant_values=np.nan)])
    reach = float(np.nanmax(np.abs(picture)))
    is_signed = are_weights or np.nanmin(picture) < 0
    axes.imshow(picture, "gray_r", vmin=-reach if is_signed else 0, vmax=reach)
