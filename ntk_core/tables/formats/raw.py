"""What every format is turned into: names, and rows that arrive a block at a time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from ntk_core.tables.options import ReadOptions
from ntk_core.tables.schema import ColumnReading


@dataclass(frozen=True)
class RowBlock:
    """Some rows. ``columns`` are text, or typed if the format is; an empty cell is null.

    ``lines`` is (rows,) the line, or the row, where a user would look for each.
    """

    columns: list[pa.Array]
    lines: np.ndarray

    def __len__(self) -> int:
        return len(self.lines)

    def take(self, rows: np.ndarray) -> "RowBlock":
        """Return the rows at these positions."""
        return RowBlock([column.take(rows) for column in self.columns], self.lines[rows])

    def select(self, columns: Sequence[int]) -> "RowBlock":
        """Return the columns at these positions."""
        return RowBlock([self.columns[at] for at in columns], self.lines)

    def row(self, position: int) -> list[str]:
        """Return one row's text, trimmed."""
        return [(column[position].as_py() or "").strip() for column in self.columns]


@dataclass(frozen=True)
class RawTable:
    """An open table.

    Attributes:
        names: The header's cells, "" where there is none.
        notes: Grows as ``blocks`` is consumed.
        found: The options in force, guessed or given. What does not apply is ``None``.
        sheets: The sheets to choose from, in a workbook.
        readings: How the columns were once read, where a Parquet file has kept that.
        options: The options that were given, or that the training file was read with.
        digest: A hash of the file's start.
    """

    format: str
    names: tuple[str, ...]
    blocks: Iterator[RowBlock]
    notes: list[str]
    found: ReadOptions
    sheets: tuple[str, ...] = ()
    readings: Mapping[str, ColumnReading] = field(default_factory=dict)
    options: ReadOptions = field(default_factory=ReadOptions)
    digest: str = ""
