"""Open a file of any format as names and blocks of rows."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from ntk_core.errors import InputError
from ntk_core.tables.formats.delimited import open_delimited
from ntk_core.tables.formats.parquet import open_parquet
from ntk_core.tables.formats.raw import RawTable
from ntk_core.tables.formats.source import Source, open_source
from ntk_core.tables.formats.workbook import open_workbook
from ntk_core.tables.options import ReadOptions


@contextmanager
def open_table(source: Source, options: ReadOptions, *, limited: bool) -> Iterator[RawTable]:
    """Open ``source``. ``limited`` applies the limits on the bytes and rows held in memory."""
    with ExitStack() as stack:
        opened = stack.enter_context(open_source(source, limited=limited))
        try:
            if opened.format == "workbook":
                yield open_workbook(opened.stream, options, stack)
            elif opened.format == "parquet":
                yield open_parquet(opened.stream, limited=limited)
            else:
                yield open_delimited(opened.stream, options, limited=limited)
        except MemoryError as error:
            raise InputError(
                "The table is too large for the memory that is free. "
                "Keep a sample of its rows, or fewer columns."
            ) from error


def no_rows() -> InputError:
    """Return the error for a header with nothing below it."""
    return InputError(
        "The table has a header but no rows of data. Check the filter or query that made it."
    )
