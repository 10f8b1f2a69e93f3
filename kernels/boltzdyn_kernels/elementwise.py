"""The plainest operations on arrays, as kernels, so that a step that uses them can be replayed."""

from boltzdyn_kernels.backend import Backend
from boltzdyn_kernels.portable import ZERO, Array, Number, across, kernel


@kernel
def rescale(case: int, out: Array, factor: Number, offset: Number) -> None:
    """In place. A factor of zero also clears what is not finite."""
    for column in across(out.shape[1]):
        out[case, column] = offset if factor == ZERO else factor * out[case, column] + offset


@kernel
def put_columns(
    case: int,
    out: Array,
    first: int,
    values: Array,
    start: int,
    stop: int,
    factor: Number,
    offset: Number,
    accumulate: bool,
) -> None:
    """Put or add factor · values[:, start:stop] + offset, from the column `first` on."""
    target, source = out[case, first:], values[min(case, values.shape[0] - 1), start:stop]
    for column in across(source.shape[0]):
        target[column] = factor * source[column] + (target[column] if accumulate else offset)


@kernel
def scale_columns(row: int, values: Array, scale: Array) -> None:
    """Multiply in place, by a single row or by an array of the same shape."""
    factors = scale[min(row, scale.shape[0] - 1)]
    for column in across(values.shape[1]):
        values[row, column] *= factors[column]


def fill(backend: Backend, out: Array, value: float = 0.0) -> None:
    scale(backend, out, 0.0, value)


def scale(backend: Backend, out: Array, factor: float, offset: float = 0.0) -> None:
    backend.run(rescale, len(out), out, backend.real(factor), backend.real(offset))


def multiply(backend: Backend, out: Array, factors: Array) -> None:
    backend.run(scale_columns, len(out), out, factors)


def copy(
    backend: Backend,
    out: Array,
    values: Array,
    factor: float = 1.0,
    offset: float = 0.0,
    *,
    first: int = 0,
    columns: slice = slice(None),
) -> Array:
    """out[:, first:] = factor · values[:, columns] + offset. `values` may be a single row."""
    _put(backend, out, first, values, columns, factor, offset, False)
    return out


def add(
    backend: Backend,
    out: Array,
    values: Array,
    factor: float = 1.0,
    *,
    first: int = 0,
    columns: slice = slice(None),
) -> None:
    """out[:, first:] += factor · values[:, columns]. `values` may be a single row."""
    _put(backend, out, first, values, columns, factor, 0.0, True)


def _put(
    backend: Backend,
    out: Array,
    first: int,
    values: Array,
    columns: slice,
    factor: float,
    offset: float,
    accumulate: bool,
) -> None:
    start, stop, _ = columns.indices(values.shape[1])
    if first + stop - start > out.shape[1] or len(values) not in (1, len(out)):
        raise ValueError(f"Cannot put columns of {values.shape} in {out.shape}.")
    scalars = backend.real(factor), backend.real(offset), accumulate
    backend.run(put_columns, len(out), out, first, values, start, stop, *scalars)
