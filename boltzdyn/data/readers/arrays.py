"""Making a table of named arrays, whose axes do not say what they are.

An array's axes are spelled with a letter each: e for episodes, t for time, h and w for an image,
c for its colours or for columns. Arrays belong together if they agree in their steps.
"""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from boltzdyn.data.columns import fold
from boltzdyn.data.readers import limits
from boltzdyn.data.readers.cells import fill
from boltzdyn.data.readers.options import option
from boltzdyn.data.readers.roles import END, STEP_NAMES
from boltzdyn.data.readers.table import Column, Table, last_part, matches, numbered
from boltzdyn_kernels.portable import Array

Variable: TypeAlias = Sequence[Array]  # one array, or one for each trajectory
Variables: TypeAlias = dict[str, list[Array]]
Steps: TypeAlias = tuple[int, ...]  # of each trajectory

LAYOUTS = {
    1: ["t"],
    2: ["tc", "ct", "et"],
    3: ["thw", "etc", "hwt"],
    4: ["thwc", "ethw", "tchw"],
    5: ["ethwc"],
}
COLOURS = (1, 3, 4)
SMALLEST_IMAGE, FEW_STEPS = 8, 20
IMAGE_NAME = re.compile(r"frame|image|img|pixel|video")


def _steps(variable: Variable, axes: str) -> Steps:
    sizes = [dict(zip(axes, array.shape, strict=True)) for array in variable]
    return tuple(steps for size in sizes for steps in [size["t"]] * size.get("e", 1))


def _suggests_images(name: str, array: Array) -> bool:
    is_square = array.shape[-2] == array.shape[-1]
    return bool(IMAGE_NAME.search(fold(name))) or array.dtype in (np.uint8, np.bool_) or is_square


def _layouts(name: str, variable: Variable, given: str | None) -> dict[str, Steps]:
    """The ways in which a variable can be read, the most usual first."""
    shape = variable[0].shape
    if given and len(given) == len(shape):
        candidates = [given]
    elif len(shape) == 2 and all(array.shape[1] == 1 for array in variable):
        candidates = ["tc"]
    elif len(shape) == 2 and all(array.shape[0] == 1 for array in variable):
        candidates = ["ct"]
    elif len(shape) == 3 and len(variable) == 1 and shape[2] < SMALLEST_IMAGE:
        candidates = ["thw", "etc"] if _suggests_images(name, variable[0]) else ["etc"]
    else:
        candidates = [
            axes
            for axes in LAYOUTS.get(len(shape), [])
            if not ("e" in axes and len(variable) > 1)
            and not ({"h", "c"} <= set(axes) and shape[axes.index("c")] not in COLOURS)
        ]
    if any(array.ndim != len(shape) for array in variable):
        return {}
    # Trajectories may differ only in their lengths.
    differs = np.ptp([array.shape for array in variable], axis=0) > 0
    return {x: _steps(variable, x) for x in candidates if set(compress(x, differs)) <= set("et")}


def _evident(name: str, array: Array, candidates: Sequence[str]) -> str | None:
    """The one of several layouts that an array's name, type or shape leaves little doubt of."""
    if len(candidates) == 1:
        return candidates[0]
    if array.ndim == 2:
        return "tc" if "tc" in candidates and array.shape[0] >= array.shape[1] else None
    if array.ndim == 4:
        return "thwc" if "thwc" in candidates else None
    if array.shape[0] == array.shape[1] != array.shape[2] and "hwt" in candidates:
        return None  # MATLAB stacks images along the last axis
    return "thw" if "thw" in candidates and _suggests_images(name, array) else None


def _shape(variable: Variable) -> str:
    several = f"{len(variable)} arrays, the first of " if len(variable) > 1 else ""
    return f"has {several}the shape {variable[0].shape}"


def _arranged(variable: Variable, axes: str) -> Array:
    """All steps of a variable along the first axis."""
    order = [axes.index(axis) for axis in "ethwc" if axis in axes]
    arrays = [array.transpose(order) for array in variable]
    if "e" in axes:
        arrays = [array.reshape(-1, *array.shape[2:]) for array in arrays]
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _column(values: Array) -> Column:
    if values.dtype.kind in "Mm":
        return pd.Series(values)
    if values.dtype.kind in "SU":
        return pa.array(values.astype(str).tolist(), pa.large_string())
    return values.astype(values.dtype.newbyteorder("="), copy=False)


def _as_episodes(variables: Variables) -> Variables:
    """A replay buffer's arrays, with a row for each observation, and the workers apart."""
    flags = {name: own for name, own in variables.items() if END.fullmatch(last_part(name))}
    if not flags:
        return variables
    name, flag = next(iter(flags.items()))
    shape, last = flag[0].shape, flag[0].ravel()[-1:]
    if name.endswith("ends") and last.dtype.kind in "iu" and 1 < last.sum() <= limits.ROWS:
        return variables | {name: [np.isin(np.arange(last.item()) + 1, flag[0])]}  # counts of rows
    # Workers' steps are stored side by side, whereas whole episodes end in the last column.
    if len(flag) == 1 and len(shape) == 2 and shape[0] > shape[1] and np.any(flag[0][:, :-1]):
        variables = {
            name: [*own[0].swapaxes(0, 1)] if own[0].shape[:2] == shape else own
            for name, own in variables.items()
        }
    if shape[1:] == (1,):
        return {
            name: [x[:, 0] if x.ndim > 2 and x.shape[:2] == shape else x for x in own]
            for name, own in variables.items()
        }
    # The observation after an episode's last action has no action of its own.
    steps = [len(array) for array in flag]
    lengths = {name: [len(array) for array in own] for name, own in variables.items()}
    if not any("obs" in x and lengths[x] == [n + 1 for n in steps] for x in variables):
        return variables
    return {
        name: [_with_last_step(x, name) for x in own] if lengths[name] == steps else own
        for name, own in variables.items()
    }


def _with_last_step(array: Array, name: str) -> Array:
    if END.fullmatch(last_part(name)):
        return np.concatenate([np.full_like(array[:1], "not_" in name), array])
    blank = np.full((1, *array.shape[1:]), np.nan)
    return np.concatenate([array, blank]) if array.dtype.kind in "biuf" else array


def tabulate(table: Table, variables: Variables) -> Table:
    """Fill a table with the wanted variables, and with all others that have the same steps."""
    source, variables = table.source, variables if table.reading.axes else _as_episodes(variables)
    limits.check_values(source, sum(array.size for own in variables.values() for array in own))
    layouts: dict[str, dict[str, Steps]] = {}
    for name, variable in variables.items():
        first = variable[0]
        if any(array.dtype.kind not in "biufmMSU" or not array.size for array in variable):
            table.leave_out(name, "is empty, or does not hold real numbers")
        elif len(variable) == 1 and first.size == 1:
            table.leave_out(name, "is a single value")
            if last_part(name) in STEP_NAMES and first.dtype.kind in "iuf" and 0 < first < np.inf:
                table.dt = float(first.item())
        else:
            limits.check(source, max(max(array.shape) for array in variable), limits.ROWS, "rows")
            if found := _layouts(name, variable, table.reading.axes):
                layouts[name] = found
            else:
                table.leave_out(name, f"{_shape(variable)}, which makes no table")
    if not layouts:
        raise table.no_rows()

    steps, columns = _common_steps(table, variables, layouts), {}
    for name, found in layouts.items():
        if not (fitting := [axes for axes in found if found[axes] == steps]):
            table.leave_out(name, f"{_shape(variables[name])}, unlike the other arrays")
            continue
        values = _arranged(variables[name], fitting[0])
        if {"h", "w"} <= set(fitting[0]):
            limits.check(source, math.prod(values.shape[1:3]), limits.PIXELS, "pixels in an image")
            columns[name] = values
            continue
        values = values.reshape(len(values), -1)
        limits.check_table(source, len(values), len(columns) + values.shape[1])
        names = [name] if values.shape[1] == 1 else numbered(name, values.shape[1])
        if len(names) > 1:
            if taken := set(names) & set(variables):
                raise table.error(f"{min(taken)!r} is an array and a column of {name!r}.")
            table.matrices[name] = names
        columns.update(zip(names, map(_column, values.T), strict=True))
    if len(steps) > 1:
        table.pieces = np.repeat(np.arange(len(steps)), steps)
    table.frame = pd.DataFrame(index=pd.RangeIndex(1, sum(steps) + 1))
    return fill(table, columns)


def _common_steps(
    table: Table, variables: Variables, layouts: Mapping[str, Mapping[str, Steps]]
) -> Steps:
    """The steps that the wanted arrays share, and with them as many other values as can."""
    chosen = [
        found
        for name in table.wanted
        for found in matches(name, layouts) or matches(re.sub(r"_\d+$", "", name), layouts)
    ]
    shared: Counter[Steps] = Counter()
    for name, possible in layouts.items():
        for steps in dict.fromkeys(possible.values()):
            if all(steps in layouts[other].values() for other in chosen):
                shared[steps] += sum(array.size for array in variables[name])
    if not shared:
        shapes = "; ".join(f"{name!r} {_shape(variables[name])}" for name in dict.fromkeys(chosen))
        raise table.error(f"the arrays need a row for each step, but {shapes}.")
    # A few numbers, one for each column of a long matrix, are settings such as its first state.
    lengths = (x[axes] for x in layouts.values() for axes in ("tc", "ct") if axes in x)
    longest = max((sum(steps) for steps in lengths if steps in shared), default=0)
    shared = Counter({s: n for s, n in shared.items() if sum(s) >= min(longest / 10, FEW_STEPS)})
    # An array that can be read in one way only settles the others.
    sure = {steps for found in layouts.values() if len(found) == 1 for steps in found.values()}
    merits = {steps: (count, steps in sure) for steps, count in shared.items()}
    best = [steps for steps in shared if merits[steps] == max(merits.values())]
    if len(best) == 1 or best[0] in sure:
        return max(best, key=sum)

    name = next(name for name in chosen or layouts if set(best) & set(layouts[name].values()))
    candidates = [axes for axes, steps in layouts[name].items() if steps in best]
    axes = _evident(name, variables[name][0], candidates)
    found = f"{name!r} {_shape(variables[name])}"
    legend = "e is for episodes, t for time, h and w for images, and c for columns or colours"
    if axes is None:
        choices = " or ".join(option("axes", axes) for axes in candidates)
        raise table.error(f"{found}. Say what its axes are, with {choices}: {legend}.")
    if len(axes) == 3 and len(candidates) > 1 and not IMAGE_NAME.search(fold(name)):
        table.note(f"{found}, and is read with {option('axes', axes)}: {legend}.")
    return layouts[name][axes]
