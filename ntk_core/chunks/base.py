"""What can be asked of a table without holding it: a function of each chunk, and their sum."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any, Generic, TypeVar

Chunk = TypeVar("Chunk")
Result = TypeVar("Result")

_CELLS = 1_000_000
_FEWEST_ROWS, _MOST_ROWS = 8192, 65_536


class Chunks(ABC, Generic[Chunk]):
    """One or more chunks, in order. A function may run in another process, and more than once."""

    @abstractmethod
    def each(self, function: Callable[[Chunk], Result]) -> Iterator[Result]:
        """Bring every chunk's result here, in order."""

    @abstractmethod
    def map(self, function: Callable[[Chunk], Result | None]) -> Chunks[Result]:
        """Keep every chunk's result where the chunk is. None leaves it out."""

    @abstractmethod
    def gathered(
        self, draw: Callable[[Chunk], Any], join: Callable[[list[Any]], Result]
    ) -> Chunks[Result]:
        """Join what is drawn from all chunks into one chunk. On a cluster, a worker holds it."""

    def total(self, function: Callable[[Chunk], Result]) -> Result:
        """Return the sum of all chunks' results, as `added` takes it."""
        return reduce(added, self.each(function))

    def one(self, function: Callable[[Chunk], Result]) -> Result:
        """Return the result of the only chunk."""
        (result,) = self.each(function)
        return result


def added(first: Any, second: Any) -> Any:
    """Add two results. Lists and tuples add item by item."""
    if not isinstance(first, list | tuple):
        return first + second
    items = [added(*pair) for pair in zip(first, second, strict=True)]
    return getattr(first, "_make", type(first))(items)


def spans(rows: int, columns: int) -> list[slice]:
    """Cut so many rows into chunks of like size, each quick to work on."""
    most = min(max(_CELLS // max(columns, 1), _FEWEST_ROWS), _MOST_ROWS)
    count = -(-rows // most)
    return [slice(i * rows // count, (i + 1) * rows // count) for i in range(count)]
