"""Data frames: a user's own, and those in Parquet files."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api.types import infer_dtype, is_integer_dtype

from boltzdyn.data.columns import is_time_name
from boltzdyn.data.readers import limits
from boltzdyn.data.readers.cells import fill
from boltzdyn.data.readers.table import Column, Table, as_text, distinct


def read_frame(table: Table, frame: Any) -> Table:
    """The index is the time, unless it only counts the rows. An outer level is the episode."""
    frame = frame.to_frame() if isinstance(frame, pd.Series) else frame
    if frame.empty:
        raise table.no_rows()
    names = [".".join(map(str, n)) if isinstance(n, tuple) else str(n) for n in frame.columns]
    columns = dict(zip(distinct(names), (as_column(own) for _, own in frame.items()), strict=True))
    if "Unnamed: 0" in columns and is_integer_dtype(columns["Unnamed: 0"]):
        del columns["Unnamed: 0"]  # the row index of a CSV that pandas wrote and read again
    for level, given in enumerate(frame.index.names):
        stamps = frame.index.get_level_values(level).to_series()
        index, is_count = as_column(stamps), is_integer_dtype(stamps)
        choices = given, "time", "index", f"index {level}"
        name = next(choice for choice in choices if choice not in (None, *columns))
        is_dated = hasattr(index, "dt") or infer_dtype(stamps) in ("date", "datetime")
        if level == 0 < frame.index.nlevels - 1 and not (is_dated or is_time_name(str(given))):
            table.pieces = None if table.reading.episode else pd.factorize(frame.index.codes[0])[0]
            columns |= {str(name): index} if table.reading.episode else {}
        elif given is not None or is_dated or (not is_count and hasattr(index, "dtype")):
            columns[str(name)] = index
            is_rising = isinstance(index, np.ndarray) and (np.diff(index) > 0).all()
            if is_rising and not is_count and not any(map(is_time_name, names)):
                table.time = str(name)
    table.frame = pd.DataFrame(index=pd.RangeIndex(1, len(frame) + 1))
    return fill(table, columns)


def as_column(values: pd.Series) -> Column:
    """Any of pandas' types as floats, dates, durations or text."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        values = pd.Series(np.asarray(values))
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.dt.to_timestamp()
    if values.dtype.kind in "Mm":
        return pa.array(values).to_pandas(date_as_object=False)
    if values.dtype.kind in "biuf":
        is_plain = isinstance(values.dtype, np.dtype)
        return values.to_numpy() if is_plain else values.to_numpy(float, na_value=np.nan)
    if infer_dtype(values) in ("floating", "mixed-integer-float", "decimal"):
        return values.to_numpy(float, na_value=np.nan)
    return as_text(values.astype("str"))


def read_parquet(table: Table, path: Path) -> Table:
    from pyarrow import parquet

    with path.open("rb") as file:
        metadata = parquet.read_metadata(file)
        groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
        limits.check_table(path, sum(group.num_rows for group in groups), metadata.num_columns)
        limits.check_bytes(path, sum(group.total_byte_size for group in groups))
        for field in (schema := metadata.schema.to_arrow_schema()):
            if pa.types.is_nested(field.type) or "binary" in str(field.type):
                table.leave_out(field.name, f"holds {field.type}, not numbers")
        flat = [name for name in schema.names if name not in table.faults]
        # Repeated texts are stored once, so they stay so until their full size is known.
        stored = parquet.ParquetFile(file, read_dictionary=flat).read(flat, use_threads=False)
    limits.check_bytes(path, sum(_size(chunk) for column in stored for chunk in column.chunks))
    return read_frame(table, stored.to_pandas())


def _size(chunk: Any) -> int:
    if pa.types.is_dictionary(chunk.type) and "string" in str(chunk.type.value_type):
        return int(pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0)
    return int(chunk.nbytes)
