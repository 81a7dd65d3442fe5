"""The parts of a table that can be read apart: its files, and runs of Parquet row groups."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ntk_core.errors import InputError
from ntk_core.tables.formats.opening import open_table
from ntk_core.tables.formats.parquet import group_cells
from ntk_core.tables.formats.raw import RawTable
from ntk_core.tables.formats.source import open_source
from ntk_core.tables.options import ReadOptions
from ntk_core.tables.schema import TrainedReading
from ntk_core.wording import quoted

# Past either size, a file is read in chunks, though memory might hold it.
_LONG_BYTES, _LONG_CELLS = 2**28, 25_000_000
_PART_CELLS = 8_000_000


@dataclass(frozen=True)
class Part:
    """The ``number``-th part, which has about this ``share`` of the table.

    Attributes:
        name: The file's, where a message must tell it from others.
    """

    number: int
    path: Path
    groups: range | None
    share: float
    name: str

    @contextmanager
    def opened(self, options: ReadOptions) -> Iterator[RawTable]:
        try:
            with open_table(
                self.path, options, TrainedReading(), scoring=True, groups=self.groups
            ) as raw:
                yield raw
        except InputError as error:
            if not self.name:
                raise
            raise InputError(self.about(str(error))) from None

    def about(self, sentence: str) -> str:
        # A PDF blanks what notes have in straight quotation marks, since that may be a cell.
        return f"“{self.name}”: {sentence}" if self.name else sentence


def is_long(source: str | Path) -> bool:
    """Say whether this is a folder, or a file that is better read in chunks."""
    path = Path(source).expanduser()
    if not path.is_file():
        return path.is_dir()
    cells = _group_cells(path)
    return path.stat().st_size > _LONG_BYTES if cells is None else sum(cells) > _LONG_CELLS


def find_parts(source: str | Path) -> list[Part]:
    path = Path(source).expanduser().absolute()
    files = _files_in(path) if path.is_dir() else [path]
    found = [(file, groups, size) for file in files for groups, size in _of_file(file)]
    total = sum(size for _, _, size in found) or 1
    return [
        Part(number, file, groups, size / total, file.name if path.is_dir() else "")
        for number, (file, groups, size) in enumerate(found)
    ]


def _files_in(folder: Path) -> list[Path]:
    """Spark and the like keep their own records under names that start with a dot or a low line."""
    files = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "_")))
    if inner := [path for path in files if path.is_dir()]:
        raise InputError(
            f"The folder {quoted(folder.name)} holds another, {quoted(inner[0].name)}. Give a "
            "folder with only the table's files, each with all the columns."
        )
    if not files:
        raise InputError(
            f"The folder {quoted(folder.name)} is empty. Give one with the table's files."
        )
    return files


def _of_file(file: Path) -> list[tuple[range | None, float]]:
    """Return each part's row groups, and about how many bytes it has."""
    try:
        cells, size = _group_cells(file), file.stat().st_size
    except InputError as error:
        raise InputError(f"“{file.name}”: {error}") from None
    if not cells or not sum(cells):
        return [(None, size)]
    return [(own, size * sum(cells[own.start : own.stop]) / sum(cells)) for own in _runs(cells)]


def _group_cells(file: Path) -> list[int] | None:
    with open_source(file, limited=False) as (stream, form):
        return group_cells(stream) if form == "parquet" else None


def _runs(cells: list[int]) -> Iterator[range]:
    start = size = 0
    for group, own in enumerate(cells, 1):
        if (size := size + own) >= _PART_CELLS or group == len(cells):
            yield range(start, group)
            start, size = group, 0
