"""How large a file may be. Readers ask before they allocate."""

from boltzdyn.data.clock import MOST_STEPS
from boltzdyn.errors import InputError

ROWS = MOST_STEPS
COLUMNS = 10_000
VALUES = 500_000_000  # cells or pixels
BYTES = 4_000_000_000  # after decompression
PIXELS = 4_000_000  # of one image
LINE = 1_000_000  # characters


def check(source: object, count: int, limit: int, what: str) -> None:
    if count > limit:
        raise InputError(
            f"{source} is too large: it has at least {count:,} {what}, and the limit is {limit:,}."
        )


def check_table(source: object, rows: int, columns: int) -> None:
    check(source, rows, ROWS, "rows")
    check(source, columns, COLUMNS, "columns")
    check_values(source, rows * columns)


def check_values(source: object, count: int) -> None:
    check(source, count, VALUES, "values")


def check_bytes(source: object, count: int) -> None:
    check(source, count, BYTES, "bytes uncompressed")
