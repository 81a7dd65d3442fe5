"""What can be asked of a table without holding it: a function of each chunk, and their sum."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from typing import Any, Generic, TypeVar

Chunk = TypeVar("Chunk")
Result = TypeVar("Result")

_CELLS = 1_000_000
_FEWEST_ROWS, _MOST_ROWS = 8192, 65_536


class Chunks(ABC, Generic[Chunk]):
    """Chunks in order. A function of them may run in another process, and more than once.

    Wherever a function returns None, its chunk is left out.
    """

    @abstractmethod
    def each(self, function: Callable[[Chunk], Result | None]) -> Iterator[Result]:
        """Bring every chunk's result here, in order."""

    @abstractmethod
    def map(self, function: Callable[[Chunk], Result | None]) -> Chunks[Result]:
        """Store every chunk's result where the chunk is."""

    @abstractmethod
    def gathered(
        self, draw: Callable[[Chunk], Any], join: Callable[[list[Any]], Result]
    ) -> Chunks[Result]:
        """Join what is drawn from all chunks into one chunk. On a cluster, a worker holds it."""

    def total(self, function: Callable[[Chunk], Result | None]) -> Result:
        """Return the sum of all chunks' results."""
        return sum_of(self.each(function))

    def one(self, function: Callable[[Chunk], Result]) -> Result:
        """Return the result of the only chunk."""
        (result,) = self.each(function)
        return result

    def view(self, function: Callable[[Chunk], Result | None]) -> Chunks[Result]:
        """Like `map`, for results that are quicker to make on each pass than to store."""
        return _View(self, function)


class _View(Chunks[Chunk]):
    def __init__(self, source: Chunks[Any], function: Callable[[Any], Chunk | None]) -> None:
        self._source, self._first = source, partial(_in_turn, function)

    def each(self, function: Callable[[Chunk], Result | None]) -> Iterator[Result]:
        return self._source.each(partial(self._first, function))

    def map(self, function: Callable[[Chunk], Result | None]) -> Chunks[Result]:
        return self._source.map(partial(self._first, function))

    def gathered(
        self, draw: Callable[[Chunk], Any], join: Callable[[list[Any]], Result]
    ) -> Chunks[Result]:
        return self._source.gathered(partial(self._first, draw), join)

    def total(self, function: Callable[[Chunk], Result | None]) -> Result:
        return self._source.total(partial(self._first, function))


def _in_turn(first: Callable[[Any], Any], second: Callable[[Any], Any], chunk: Any) -> Any:
    return None if (made := first(chunk)) is None else second(made)


def itself(chunk: Chunk) -> Chunk:
    return chunk


def sum_of(results: Iterable[Any]) -> Any:
    """Add results up. Lists and tuples add item by item, and None adds nothing."""
    return reduce(_added, results, None)


def _added(first: Any, second: Any) -> Any:
    if first is None or second is None:
        return second if first is None else first
    if not isinstance(first, list | tuple):
        return first + second
    items = [_added(*pair) for pair in zip(first, second, strict=True)]
    return getattr(first, "_make", type(first))(items)


def spans(rows: int, columns: int) -> list[slice]:
    """Cut so many rows into chunks of like size, each quick to work on."""
    most = min(max(_CELLS // max(columns, 1), _FEWEST_ROWS), _MOST_ROWS)
    count = -(-rows // most)
    return [slice(i * rows // count, (i + 1) * rows // count) for i in range(count)]
