"""The parts of a table that can be read apart: its files, and runs of Parquet row groups."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ntk_core.tables.formats.folder import files_in, naming
from ntk_core.tables.formats.opening import open_table
from ntk_core.tables.formats.parquet import group_cells
from ntk_core.tables.formats.raw import RawTable
from ntk_core.tables.formats.source import open_source
from ntk_core.tables.options import ReadOptions
from ntk_core.tables.schema import TrainedReading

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
        opened = open_table(self.path, options, TrainedReading(), scoring=True, groups=self.groups)
        with naming(self.name), opened as raw:
            yield raw


def is_long(source: str | Path) -> bool:
    """Say whether this is a folder, or a file that is better read in chunks."""
    path = Path(source).expanduser()
    if not path.is_file():
        return path.is_dir()
    cells = _group_cells(path)
    return path.stat().st_size > _LONG_BYTES if cells is None else sum(cells) > _LONG_CELLS


def find_parts(source: str | Path) -> list[Part]:
    path = Path(source).expanduser().absolute()
    files = files_in(path) if path.is_dir() else [path]
    found = [(file, groups, size) for file in files for groups, size in _of_file(file)]
    total = sum(size for _, _, size in found) or 1
    return [
        Part(number, file, groups, size / total, file.name if path.is_dir() else "")
        for number, (file, groups, size) in enumerate(found)
    ]


def _of_file(file: Path) -> list[tuple[range | None, float]]:
    """Return each part's row groups, and about how many bytes it has."""
    with naming(file.name):
        cells, size = _group_cells(file), file.stat().st_size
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
