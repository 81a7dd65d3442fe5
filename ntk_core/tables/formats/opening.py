"""Open a file of any format as names and blocks of rows."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO, Any

from ntk_core.errors import InputError
from ntk_core.tables.formats.delimited import open_delimited
from ntk_core.tables.formats.folder import open_folder
from ntk_core.tables.formats.parquet import open_parquet
from ntk_core.tables.formats.raw import RawTable
from ntk_core.tables.formats.source import Source, open_source, pieces
from ntk_core.tables.formats.workbook import find_sheets, open_workbook
from ntk_core.tables.limits import STREAMS
from ntk_core.tables.options import AmbiguityError, ReadOptions
from ntk_core.tables.schema import TrainedReading
from ntk_core.wording import quoted


@contextmanager
def open_table(
    source: Source,
    options: ReadOptions,
    trained: TrainedReading,
    *,
    scoring: bool,
    groups: range | None = None,
) -> Iterator[RawTable]:
    """Open ``source``. For ``scoring``, there is no limit on the rows, and empty ones stay.

    Args:
        groups: Of a Parquet file, the row groups to read.
    """
    if isinstance(source, str | os.PathLike) and os.path.isdir(source):  # noqa: PTH112
        open_file = partial(open_table, options=options, trained=trained, scoring=scoring)
        yield open_folder(Path(source), open_file)
        return
    with ExitStack() as stack:
        stream, form = stack.enter_context(open_source(source, limited=not scoring))
        digest = _digest(stream)
        chosen = options.over(trained.options) if digest == trained.digest else options
        try:
            if form == "workbook":
                raw = open_workbook(stream, chosen, trained.inputs, stack, scoring=scoring)
            elif form == "parquet":
                raw = open_parquet(stream, groups, limited=not scoring)
            else:
                raw = open_delimited(stream, chosen, scoring=scoring)
            if chosen != options:
                raw.notes.append("This is the training file, so it is read as it was then.")
            yield replace(raw, options=chosen, digest=digest)
        except AmbiguityError as error:
            if form != "workbook" or len(raw.sheets) < 2:
                raise
            problem = f"On the sheet {quoted(raw.found.sheet)}, i{error.problem[1:]}"
            raise AmbiguityError(problem, error.option, error.choices) from None
        except MemoryError as error:
            raise InputError(
                "The table is too large for the memory that is free. "
                f"Keep fewer rows or columns here. {STREAMS}"
            ) from error


def list_sheets(source: Source, like: Any = None) -> tuple[tuple[str, ...], str | None]:
    """Return a workbook's sheets, and the one that is read for the model ``like`` by default."""
    trained = TrainedReading.of(like)
    with ExitStack() as stack:
        stream, form = stack.enter_context(open_source(source))
        if form != "workbook":
            return (), None
        sheet = trained.options.sheet if _digest(stream) == trained.digest else None
        return find_sheets(stream, sheet, trained.inputs, stack)


def _digest(stream: IO[bytes]) -> str:
    return hashlib.sha256(next(pieces(stream, limited=False))).hexdigest()


def no_rows() -> InputError:
    """Return the error for a header with nothing below it."""
    return InputError(
        "The table has a header but no rows of data. Check the filter or query that made it."
    )
