"""Parquet tables."""

from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from boltzdyn.data.readers import limits
from boltzdyn.data.readers.names import distinct
from boltzdyn.data.readers.sheet import Column, Sheet
from boltzdyn.errors import InputError


def read_parquet(path: Path) -> Sheet:
    sheet = Sheet(str(path), {})
    with path.open("rb") as file:
        metadata = parquet.read_metadata(file)
        groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
        rows = sum(group.num_rows for group in groups)
        limits.check_table(path, rows, metadata.num_columns)
        limits.check_bytes(path, sum(group.total_byte_size for group in groups))
        flat = []
        for field in metadata.schema.to_arrow_schema():
            if pa.types.is_nested(field.type) or "binary" in str(field.type):
                sheet.left_out[field.name] = f"{field.name!r} holds {field.type}, not numbers."
            elif not (field.name.startswith("__index_level_") and pa.types.is_integer(field.type)):
                flat.append(field.name)
        # Repeated texts are stored once, so they stay so until their full size is known.
        table = parquet.ParquetFile(file, read_dictionary=flat).read(flat, use_threads=False)
    if not rows or not flat:
        raise InputError(f"{path} has no rows of numbers.")
    limits.check_bytes(path, sum(_size(chunk) for column in table for chunk in column.chunks))
    sheet.columns = dict(zip(distinct(table.column_names), map(_column, table), strict=True))
    for name, column in zip(sheet.columns, table, strict=True):
        if pa.types.is_duration(column.type):
            sheet.units[name] = "s"
    return sheet


def _size(chunk: Any) -> int:
    if pa.types.is_dictionary(chunk.type) and "string" in str(chunk.type.value_type):
        return int(pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0)
    return int(chunk.nbytes)


def _column(column: Any) -> Column:
    kind = column.type
    if pa.types.is_duration(kind):
        return column.to_numpy() / np.timedelta64(1, "s")
    if pa.types.is_floating(kind) or pa.types.is_integer(kind):
        return column.to_numpy()
    if pa.types.is_decimal(kind):
        return column.cast(pa.float64()).to_numpy()
    return pc.utf8_trim_whitespace(column.cast(pa.large_string()).combine_chunks().fill_null(""))
