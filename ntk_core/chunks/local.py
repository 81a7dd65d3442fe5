"""Chunks on this machine: in memory, or in a scratch file."""

from __future__ import annotations

import pickle
import tempfile
import weakref
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from threading import Lock
from typing import IO, Any

from ntk_core.chunks.base import Chunk, Chunks, Result
from ntk_core.errors import InputError

# Each thread runs up to this many chunks ahead of the one whose result is awaited.
_AHEAD = 2


class InMemory(Chunks[Chunk]):
    """Results come in the chunks' order, so the ``threads`` change no sum."""

    def __init__(self, chunks: Iterable[Chunk], threads: int = 1) -> None:
        self._threads, self._stored = threads, [self._store(chunk) for chunk in chunks]

    def each(self, function: Callable[[Chunk], Result | None]) -> Iterator[Result]:
        results = _in_order(lambda own: function(self._load(own)), self._stored, self._threads)
        return (result for result in results if result is not None)

    def map(self, function: Callable[[Chunk], Result | None]) -> Chunks[Result]:
        kind: Callable[..., Chunks[Any]] = type(self)
        return kind(self.each(function), self._threads)

    def gathered(
        self, draw: Callable[[Chunk], Any], join: Callable[[list[Any]], Result]
    ) -> Chunks[Result]:
        return InMemory([join(list(self.each(draw)))])

    def _store(self, chunk: Chunk) -> Any:
        return chunk

    def _load(self, stored: Any) -> Chunk:
        return stored


class OnDisk(InMemory[Chunk]):
    """Only each chunk's place is in memory. The file has no name, so no way of ending leaves it."""

    def __init__(self, chunks: Iterable[Chunk], threads: int = 1) -> None:
        self._file: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = Lock()
        weakref.finalize(self, _discard, self._file)
        super().__init__(chunks, threads)

    def _store(self, chunk: Chunk) -> int:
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

    def _load(self, stored: int) -> Chunk:
        with self._lock:
            self._file.seek(stored)
            return pickle.load(self._file)


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # Closing tries once more to write to a full disk.
        file.close()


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
