"""Chunks on this machine: in memory, or in scratch files."""

from __future__ import annotations

import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import islice
from threading import Lock
from typing import IO, Any

from ntk_core.chunks.base import Chunk, Chunks, Result
from ntk_core.errors import InputError

# Threads run this many chunks each ahead of the one whose result is awaited.
_AHEAD = 4


class InMemory(Chunks[Chunk]):
    """Results add up in the chunks' order, so the ``threads`` change no sum."""

    def __init__(self, chunks: Iterable[Chunk], threads: int = 1) -> None:
        self._chunks, self._threads = list(chunks), threads

    def each(self, function: Callable[[Chunk], Result]) -> Iterator[Result]:
        return _in_order(function, self._chunks, self._threads)

    def map(self, function: Callable[[Chunk], Result | None]) -> Chunks[Result]:
        return InMemory((own for own in self.each(function) if own is not None), self._threads)

    def gathered(
        self, draw: Callable[[Chunk], Any], join: Callable[[list[Any]], Result]
    ) -> Chunks[Result]:
        return InMemory([join(list(self.each(draw)))])


class OnDisk(Chunks[Chunk]):
    """The scratch file has no name, so it goes with this object, however the process ends."""

    def __init__(self, chunks: Iterable[Chunk], threads: int = 1) -> None:
        self._threads, self._lock = threads, Lock()
        self._file: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115
        self._places = [self._write(chunk) for chunk in chunks]

    def __del__(self) -> None:
        self._file.raw.close()  # type: ignore[attr-defined]

    def each(self, function: Callable[[Chunk], Result]) -> Iterator[Result]:
        return _in_order(partial(self._of_stored, function), self._places, self._threads)

    def map(self, function: Callable[[Chunk], Result | None]) -> Chunks[Result]:
        return OnDisk((own for own in self.each(function) if own is not None), self._threads)

    def gathered(
        self, draw: Callable[[Chunk], Any], join: Callable[[list[Any]], Result]
    ) -> Chunks[Result]:
        return InMemory([join(list(self.each(draw)))])

    def _write(self, chunk: Chunk) -> int:
        place = self._file.tell()
        try:
            pickle.dump(chunk, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()
        except OSError as error:
            raise InputError(
                f'The rows cannot be kept in "{tempfile.gettempdir()}" during training: '
                f"{error.strerror}. Free about 16 bytes there for each cell of the table, or set "
                "TMPDIR to a folder with more room."
            ) from error
        return place

    def _of_stored(self, function: Callable[[Chunk], Result], place: int) -> Result:
        with self._lock:
            self._file.seek(place)
            chunk = pickle.load(self._file)
        return function(chunk)


def _in_order(
    function: Callable[[Any], Result], items: list[Any], threads: int
) -> Iterator[Result]:
    if threads == 1 or len(items) == 1:
        yield from map(function, items)
        return
    with ThreadPoolExecutor(threads) as pool:
        started = (pool.submit(function, item) for item in items)
        running = list(islice(started, _AHEAD * threads))
        while running:
            yield running.pop(0).result()
            running += islice(started, 1)
