"""Chunks on the workers of a Dask cluster, which makes a lost worker's again from their source."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from distributed import Client, Future, KilledWorker

from ntk_core.chunks.base import Chunk, Chunks, Result, sum_of
from ntk_core.errors import InputError

# Workers add so many sums into one, until one is left to send.
_FAN_IN = 8


class OnCluster(Chunks[Chunk]):
    """Each future holds a `Part`, and a pass is one task for each."""

    def __init__(self, client: Client, parts: Sequence[Future]) -> None:
        self._client, self._parts = client, parts

    def each(self, function: Callable[[Chunk], Result | None]) -> Iterator[Result]:
        for part in self._of_parts(partial(_mapped, function)):
            yield from _result(part).chunks

    def map(self, function: Callable[[Chunk], Result | None]) -> Chunks[Result]:
        return OnCluster(self._client, self._of_parts(partial(_mapped, function)))

    def gathered(
        self, draw: Callable[[Chunk], Any], join: Callable[[list[Any]], Result]
    ) -> Chunks[Result]:
        drawn = self._of_parts(partial(_mapped, draw))
        return OnCluster(self._client, [self._submit(partial(_joined, join), drawn)])

    def total(self, function: Callable[[Chunk], Result | None]) -> Result:
        sums = self._of_parts(partial(_summed, function))
        while len(sums) > 1:
            starts = range(0, len(sums), _FAN_IN)
            sums = [self._submit(sum_of, sums[start : start + _FAN_IN]) for start in starts]
        return _result(sums[0])

    def _of_parts(self, function: Callable[[Part], Any]) -> list[Future]:
        return self._client.map(function, self._parts, pure=False)

    def _submit(self, function: Callable[[list[Any]], Any], futures: list[Future]) -> Future:
        return self._client.submit(function, futures, pure=False)


class Part:
    """The chunks of one task. Dask goes by their size in keeping them in place, or on disk."""

    def __init__(self, chunks: Iterable[Any]) -> None:
        self.chunks = [chunk for chunk in chunks if chunk is not None]

    def __sizeof__(self) -> int:
        arrays: list[pickle.PickleBuffer] = []
        rest = pickle.dumps(self.chunks, 5, buffer_callback=arrays.append)
        return len(rest) + sum(array.raw().nbytes for array in arrays)


def _mapped(function: Callable[[Any], Any], part: Part) -> Part:
    return Part(map(function, part.chunks))


def _summed(function: Callable[[Any], Any], part: Part) -> Any:
    return sum_of(map(function, part.chunks))


def _joined(join: Callable[[list[Any]], Any], parts: list[Part]) -> Part:
    return Part([join([chunk for part in parts for chunk in part.chunks])])


def _result(future: Future) -> Any:
    try:
        return future.result()
    except KilledWorker as error:
        raise InputError(
            "One part of the table stopped every worker that took it, perhaps because their "
            "memory ran out. Cut the table into smaller parts, or give the workers more memory."
        ) from error
