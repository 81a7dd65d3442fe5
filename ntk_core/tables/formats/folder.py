"""Open a folder of files with the same columns as one table."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path

import pyarrow as pa

from ntk_core.errors import InputError
from ntk_core.tables.formats.header import unique_names
from ntk_core.tables.formats.raw import RawTable, RowBlock
from ntk_core.tables.limits import TooLongError
from ntk_core.tables.parsing.cells import as_text
from ntk_core.wording import counted, listed, quoted

Opener = Callable[[Path], AbstractContextManager[RawTable]]


def open_folder(folder: Path, open_file: Opener) -> RawTable:
    files = files_in(folder)
    with naming(files[0].name), open_file(files[0]) as first:
        notes: list[str] = []
    return replace(first, blocks=_blocks(files, first.names, open_file, notes), notes=notes)


def files_in(folder: Path) -> list[Path]:
    """Spark and the like keep their own records under names that start with a dot or a low line."""
    files = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "_")))
    if inner := [path for path in files if path.is_dir()]:
        raise InputError(
            f'The folder "{folder}" holds another, {quoted(inner[0].name)}. Give a '
            "folder with only the table's files, each with all the columns. In Python, Dask's "
            "read_parquet takes folders within folders."
        )
    if not files:
        raise InputError(f'The folder "{folder}" is empty. Give one that holds the table.')
    return files


@contextmanager
def naming(file: str) -> Iterator[None]:
    """Say which of a folder's files an error is about. Without a name, it is the only one."""
    try:
        yield
    except InputError as error:
        if not file:
            raise
        kind = TooLongError if isinstance(error, TooLongError) else InputError
        raise kind(f"“{file}”: {error}") from None


def told_once(notes: Iterable[tuple[str, str]], files: int) -> list[str]:
    """Give each sentence once, from pairs of a file's name and a note, with the files it is of."""
    about: dict[str, dict[str, None]] = {}
    for file, note in notes:
        about.setdefault(note, {})[file] = None
    told = []
    for note, (first, *others) in about.items():
        more = f" and {counted(len(others), 'more file')}" if others else ""
        # A PDF blanks what notes have in straight quotation marks, since that may be a cell.
        told.append(note if 1 + len(others) == files else f"“{first}”{more}: {note}")
    return told


def order_of(header: Sequence[str], first: Sequence[str]) -> list[int]:
    """Return where a file has each column of the first file."""
    own, wanted = unique_names(tuple(header), []), unique_names(tuple(first), [])
    lacking, spare = [x for x in wanted if x not in own], [x for x in own if x not in wanted]
    if lacking or spare:
        how = f"lacks {listed(lacking)}" if lacking else f"has {listed(spare)}"
        raise InputError(
            f"Unlike the first file, it {how}. Give every file the same header, and move any "
            "other file out of the folder."
        )
    return list(map(own.index, wanted))


def joined(arrays: Sequence[pa.Array]) -> pa.ChunkedArray:
    """Join a column's blocks. Files that store it in different types agree on it as text."""
    if len({array.type for array in arrays}) > 1:
        texts = (as_text(pa.chunked_array([array])).cast(pa.large_string()) for array in arrays)
        arrays = [text.combine_chunks() for text in texts]
    return pa.chunked_array(arrays)


def _blocks(
    files: Sequence[Path], names: Sequence[str], open_file: Opener, notes: list[str]
) -> Iterator[RowBlock]:
    found = []
    for file in files:
        with naming(file.name), open_file(file) as raw:
            order = order_of(raw.names, names)
            for block in raw.blocks:
                yield block.select(order)
        found += [(file.name, note) for note in raw.notes]
    notes += told_once(found, len(files))
