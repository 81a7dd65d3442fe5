"""Open a Parquet file, checking its size before any of it is unpacked."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ntk_core.errors import InputError
from ntk_core.tables import limits
from ntk_core.tables.formats.raw import RawTable, RowBlock
from ntk_core.tables.options import ReadOptions
from ntk_core.wording import listed, quoted

_BATCH_CELLS = 1_000_000


def open_parquet(stream: IO[bytes], *, limited: bool) -> RawTable:
    """Open the file. Its numbers and dates stay typed, and all else becomes text."""
    with _parsing():
        file = pq.ParquetFile(stream)
        schema, meta = file.schema_arrow, file.metadata
        limits.check_shape(meta.num_rows if limited else 0, len(schema))
        groups = [meta.row_group(i) for i in range(meta.num_row_groups)]
        if limited:
            limits.check_bytes(sum(group.total_byte_size for group in groups))
        nested = [field.name for field in schema if pa.types.is_nested(field.type)]
        index = [name for name in schema.names if name.startswith("__index_level_")]
        kept = [name for name in schema.names if name not in nested + index]
        # Left encoded, a long text that is repeated can be measured before it is expanded.
        chunks = [group.column(i) for group in groups[:1] for i in range(meta.num_columns)]
        encoded = [
            chunk.path_in_schema
            for chunk in chunks
            if chunk.physical_type == "BYTE_ARRAY" and chunk.has_dictionary_page
        ]
        file = pq.ParquetFile(stream, read_dictionary=encoded, pre_buffer=False, buffer_size=2**20)
    notes = [f"Left out {listed(nested)}: lists and records cannot be read."] if nested else []
    if index:
        notes.append("Left out the row labels that pandas saved.")
    if not kept:
        raise InputError("The Parquet file has no plain column. Flatten its lists and records.")
    names = list(dict.fromkeys(kept))
    in_order = tuple(name.strip() for name in names for _ in range(kept.count(name)))
    categories = {f.name.strip(): "level" for f in schema if pa.types.is_dictionary(f.type)}
    found = ReadOptions(kinds=categories)
    return RawTable("parquet", in_order, _blocks(file, names, limited), notes, found)


def _blocks(file: pq.ParquetFile, names: list[str], limited: bool) -> Iterator[RowBlock]:
    row = size = 0
    with _parsing():
        rows = min(65_536, max(1, _BATCH_CELLS // len(names)))
        for batch in file.iter_batches(rows, columns=names, use_threads=False):
            batch.validate(full=True)
            size = size * limited + sum(map(_expanded_size, batch.columns))
            limits.check_bytes(size)
            if len(batch):
                yield RowBlock([*map(_plain, batch.columns)], np.arange(len(batch)) + row + 1)
            row += len(batch)


def _expanded_size(column: pa.Array) -> int:
    if pa.types.is_dictionary(column.type) and not pa.types.is_primitive(column.type.value_type):
        return pc.sum(pc.binary_length(column.dictionary).take(column.indices)).as_py() or 0
    return column.nbytes


def _plain(column: pa.Array) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    kind = column.type
    if pa.types.is_integer(kind):
        return column if kind == pa.uint64() else column.cast(pa.int64())
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return column.cast(pa.float64(), safe=False)
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return column.cast(pa.timestamp("us"), safe=False)
    if pa.types.is_duration(kind):
        return column
    try:
        return column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        cells = column.to_pylist()
        return pa.array([x if x is None else str(x) for x in cells], pa.string())


@contextmanager
def _parsing() -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except (pa.ArrowException, OSError, ValueError, KeyError) as error:
        raise InputError(
            f"The Parquet file is damaged or cut short: {quoted(error)}. Export it again."
        ) from error
