"""A run's table on disk: the cells, how they were read, and which rows are held out."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from ntk_core.files import write_atomically
from ntk_core.runs.disk import damaged
from ntk_core.tables.formats.parquet import open_parquet
from ntk_core.tables.options import ReadOptions
from ntk_core.tables.reading import Table
from ntk_core.tables.schema import ColumnReading, carrying

CELLS, READING, HELD_OUT = "table.parquet", "table.json", "held_out.npy"
TABLE_FILES = (CELLS, READING, HELD_OUT)
TEST_CELLS, TEST_READING = TEST_FILES = "test.parquet", "test.json"


def save_tables(folder: Path, table: Table, test: Table | None, held: np.ndarray) -> None:
    """``held`` says which rows of both, in turn, are held out, or how many of their cases."""
    _save_table(folder / CELLS, folder / READING, table)
    if test is not None:
        _save_table(folder / TEST_CELLS, folder / TEST_READING, test)
    content = io.BytesIO()
    np.save(content, held, allow_pickle=False)
    write_atomically(folder / HELD_OUT, content.getvalue())


def _save_table(cells_file: Path, reading_file: Path, table: Table) -> None:
    write_atomically(cells_file, table.frame.to_parquet(index=False))
    reading = {
        "notes": table.notes,
        "columns": [column.to_dict() for column in table.columns],
        "found": table.found.to_dict(),
        "format": table.format,
        "sheets": table.sheets,
        "options": table.options.to_dict(),
        "digest": table.digest,
    }
    write_atomically(reading_file, json.dumps(reading, indent=1).encode())


def check_cells(content: bytes) -> None:
    """Refuse cells from outside that are over the reader's limits, before any is held in memory."""
    cells = open_parquet(io.BytesIO(content), limited=True)
    if cells.notes:  # Lists and records, whose size cannot be told beforehand.
        raise damaged(CELLS)
    for _ in cells.blocks:
        pass


def load_table(folder: Path, cells: str = CELLS, reading: str = READING) -> Table:
    try:
        frame = pd.read_parquet(folder / cells)
    except (OSError, ValueError, pa.ArrowException) as error:
        raise damaged(cells) from error
    try:
        saved = json.loads((folder / reading).read_bytes())
        columns = tuple(map(ColumnReading.from_dict, saved["columns"]))
        return Table(
            frame=carrying(frame, columns),
            notes=tuple(map(str, saved["notes"])),
            columns=columns,
            found=ReadOptions.from_dict(saved["found"]),
            format=saved["format"],
            sheets=tuple(map(str, saved["sheets"])),
            options=ReadOptions.from_dict(saved.get("options", {})),
            digest=str(saved.get("digest", "")),
        )
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise damaged(reading) from error


def load_held(folder: Path, rows: int) -> np.ndarray:
    try:
        with (folder / HELD_OUT).open("rb") as file:
            held = np.lib.format.read_array(file, allow_pickle=False)
    except (OSError, ValueError, MemoryError) as error:
        raise damaged(HELD_OUT) from error
    if held.shape != (rows,) or held.dtype.kind not in "bf":
        raise damaged(HELD_OUT)
    return held
