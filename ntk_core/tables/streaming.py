"""Read a file of any length for scoring, a chunk at a time."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ntk_core.errors import InputError
from ntk_core.tables.conform import require_columns
from ntk_core.tables.formats.header import unique_names
from ntk_core.tables.formats.opening import no_rows, open_table
from ntk_core.tables.formats.source import Source
from ntk_core.tables.options import ReadOptions
from ntk_core.tables.parsing.cells import as_text
from ntk_core.tables.parsing.inference import TypedColumn, TypeInference
from ntk_core.tables.reading import is_blank
from ntk_core.tables.schema import TrainedReading
from ntk_core.wording import quoted


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows, indexed by their position among the file's rows of data.

    Attributes:
        frame: The model's columns, typed.
        text: Every column, as the file spells it.
        header: The file's own name for each column of ``text``. They may be blank, or repeat.
        warnings: For each row, "" or the cells that could not be read and became gaps.
        notes: The sentences about the file that no earlier chunk gave.
    """

    frame: pd.DataFrame
    text: pd.DataFrame
    header: tuple[str, ...]
    warnings: pd.Series
    notes: tuple[str, ...]


def read_chunks(
    source: Source,
    options: ReadOptions | None = None,
    *,
    like: Any,
    rows: int = 50_000,
    extra: Collection[str] = (),
) -> Iterator[Chunk]:
    """Yield every row of data in order, at most ``rows`` at a time, read for the model ``like``.

    Args:
        extra: Columns to type along with the model's, where the file has them. One that holds
            nothing of its kind is left as text.
    """
    trained = TrainedReading.of(like)
    with open_table(source, options or ReadOptions(), trained, scoring=True) as raw:
        names = unique_names(raw.names, [])
        raw.options.check_columns(names)
        require_columns(pd.DataFrame(columns=names), trained.inputs)
        given = dict(zip(names, raw.names if any(raw.names) else names, strict=True))
        inference = TypeInference(raw, trained.columns)
        told: set[str] = set()
        start = 0
        # One block behind, so that the last has all the notes.
        for block, following in pairwise(chain(raw.blocks, [None])):
            assert block is not None
            columns = {n: pa.chunked_array([x]) for n, x in zip(names, block.columns, strict=True)}
            # A whole block is typed at once, so that small chunks lose no evidence.
            typed = inference.type_all({n: columns[n] for n in trained.inputs}, block.lines)
            for name in (name for name in extra if name in columns and name not in typed):
                with suppress(InputError):
                    typed |= inference.type_all({name: columns[name]}, block.lines)
            if not start and following is None:
                # A nameless column may fill further down, so a long file keeps them all.
                columns = {n: x for n, x in columns.items() if given[n] or not is_blank(x)}
            index = pd.RangeIndex(start, start := start + len(block))
            frame = pd.DataFrame({name: x.values for name, x in typed.items()}, index, copy=False)
            text = pd.DataFrame({name: _text(x) for name, x in columns.items()}, index, copy=False)
            header, warnings = tuple(map(given.__getitem__, columns)), _warnings(typed, frame, text)
            notes = tuple(note for note in (*raw.notes, *inference.notes()) if note not in told)
            told.update(notes)
            for at in range(0, len(index), rows):
                part = slice(at, at + rows)
                yield Chunk(frame.iloc[part], text.iloc[part], header, warnings.iloc[part], notes)
                notes = ()
        if not start:
            raise no_rows()


def _text(column: pa.ChunkedArray) -> pd.api.extensions.ExtensionArray:
    return pd.array(as_text(column).cast(pa.large_string()).fill_null(""), dtype="str")


def _warnings(typed: dict[str, TypedColumn], frame: pd.DataFrame, text: pd.DataFrame) -> pd.Series:
    found: dict[int, list[str]] = {}
    for name, column in typed.items():
        if column.unreadable is not None:
            cells = text[name].iloc[column.unreadable]
            for row, cell in zip(column.unreadable, cells, strict=True):
                problem = (
                    f"{name}: {quoted(cell)} is not a {column.reading.kind}, so it counts as a gap"
                )
                found.setdefault(row, []).append(problem)
    for row in np.flatnonzero(frame.isna().all(axis=1)).tolist():
        found.setdefault(row, ["The row has no value in any of the model's columns"])
    warnings = np.full(len(text), "", dtype=object)
    warnings[list(found)] = ["; ".join(problems) for problems in found.values()]
    return pd.Series(warnings, text.index, dtype="str")
