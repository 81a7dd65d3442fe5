"""How large a table may be. Every refusal for size is worded here."""

from ntk_core.errors import InputError

MAX_BYTES = 2**30
MAX_ROWS = 5_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 100_000_000
MAX_LINE = 2**22
MAX_WORKBOOK_MEMORY = 5 * 2**29
MAX_LEVELS = 10_000
MAX_CLASSES = 100

STREAMS = "`ntk fit` trains on a CSV or Parquet file of any length, and `ntk predict` scores one."


class TooLongError(InputError):
    """A table that does not fit in memory, though it could be read chunk by chunk."""


def check_bytes(count: int) -> None:
    """Refuse a file that holds ``count`` bytes once it is unpacked."""
    if count > MAX_BYTES:
        raise TooLongError(
            f"The file is too large: unpacked, it is over the limit of {MAX_BYTES / 2**20:,.0f} "
            f"MiB. Keep fewer rows or columns here. {STREAMS}"
        )


def check_shape(rows: int, columns: int) -> None:
    """Refuse a table that has at least this many rows and columns."""
    if columns > MAX_COLUMNS:
        raise InputError(
            f"The table has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Keep the columns that may matter."
        )
    if rows > MAX_ROWS:
        raise TooLongError(
            f"The table is over the limit of {MAX_ROWS:,} rows. Keep fewer here. {STREAMS}"
        )
    if rows * columns > MAX_CELLS:
        raise TooLongError(
            f"The table is over the limit of {MAX_CELLS:,} cells. "
            f"With {columns:,} columns, keep at most {MAX_CELLS // columns:,} rows here. {STREAMS}"
        )
