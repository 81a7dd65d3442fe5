"""Read a file of any length for scoring, a chunk at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ntk_core.tables.conform import require_columns
from ntk_core.tables.formats.header import unique_names
from ntk_core.tables.formats.opening import no_rows, open_table
from ntk_core.tables.formats.raw import RawTable, RowBlock
from ntk_core.tables.formats.source import Source
from ntk_core.tables.options import ReadOptions
from ntk_core.tables.parsing.inference import TypedColumn, TypeInference
from ntk_core.tables.reading import check_names, named_columns, trained_columns
from ntk_core.wording import quoted


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows, indexed by their position among the file's rows of data.

    Attributes:
        frame: The model's columns, typed.
        text: Every column, as the file spells it.
        warnings: For each row, "" or the cells that could not be read and became gaps.
        notes: The sentences about the file that no earlier chunk gave.
    """

    frame: pd.DataFrame
    text: pd.DataFrame
    warnings: pd.Series
    notes: tuple[str, ...]


def read_chunks(
    source: Source, options: ReadOptions | None = None, *, like: Any, rows: int = 50_000
) -> Iterator[Chunk]:
    """Yield every row of data in order, at most ``rows`` at a time, read for the model ``like``."""
    options = options or ReadOptions()
    trained = trained_columns(like)
    used = [str(name) for name in like.encoder_.kinds]
    with open_table(source, options, limited=False) as raw:
        inference = TypeInference(options, raw.found, trained)
        told: set[str] = set()
        start = 0
        for columns, lines in _named_blocks(raw):
            check_names(options, list(columns))
            require_columns(pd.DataFrame(columns=list(columns)), used)
            # A whole block is typed at once, so that small chunks lose no evidence.
            typed = inference.type_all({name: columns[name] for name in used}, lines)
            index = pd.RangeIndex(start, start := start + len(lines))
            frame = pd.DataFrame({name: x.values for name, x in typed.items()}, index, copy=False)
            text = pd.DataFrame({name: _text(x) for name, x in columns.items()}, index, copy=False)
            warnings = _warnings(typed, text)
            notes = tuple(note for note in (*raw.notes, *inference.notes()) if note not in told)
            told.update(notes)
            for at in range(0, len(index), rows):
                part = slice(at, at + rows)
                yield Chunk(frame.iloc[part], text.iloc[part], warnings.iloc[part], notes)
                notes = ()


def _named_blocks(raw: RawTable) -> Iterator[tuple[dict[str, pa.ChunkedArray], np.ndarray]]:
    """Yield each block's columns by name, one block behind, so that the last has all notes."""
    first = list(islice(raw.blocks, 2))
    if not first:
        raise no_rows()
    if len(first) == 1:
        yield named_columns(raw, _chunked(first[0])), first[0].lines
        return
    # A nameless column may fill further down, so a long file keeps them all.
    names = unique_names(raw.names, raw.notes)
    for block, _ in pairwise(chain(first, raw.blocks, [first[0]])):
        yield dict(zip(names, _chunked(block), strict=True)), block.lines


def _chunked(block: RowBlock) -> list[pa.ChunkedArray]:
    return [pa.chunked_array([column]) for column in block.columns]


def _text(column: pa.ChunkedArray) -> pd.api.extensions.ExtensionArray:
    text = column.cast(pa.large_string())
    if pa.types.is_timestamp(column.type):
        text = pc.replace_substring_regex(text, r"(?: 00:00:00)?\.000000$", "")
    return pd.array(text.fill_null(""), dtype="str")


def _warnings(typed: dict[str, TypedColumn], text: pd.DataFrame) -> pd.Series:
    found: dict[int, list[str]] = {}
    for name, column in typed.items():
        if column.unreadable is not None:
            cells = text[name].iloc[column.unreadable]
            for row, cell in zip(column.unreadable, cells, strict=True):
                problem = (
                    f"{name}: {quoted(cell)} is not a {column.reading.kind}, so it counts as a gap"
                )
                found.setdefault(row, []).append(problem)
    warnings = np.full(len(text), "", dtype=object)
    warnings[list(found)] = ["; ".join(problems) for problems in found.values()]
    return pd.Series(warnings, text.index, dtype="str")
