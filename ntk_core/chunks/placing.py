"""Read the parts of a table into chunks: on a Dask cluster if there is a client, or else here."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from ntk_core.chunks.base import Chunk, Chunks
from ntk_core.chunks.local import OnDisk


def current_client() -> Any:
    """Return Dask's default client, or None. Without one, Dask is not imported."""
    if (distributed := sys.modules.get("distributed")) is None:
        return None
    try:
        return distributed.default_client()
    except ValueError:
        return None


def placed(
    sources: Sequence[Any],
    read: Callable[[Any], Iterable[Chunk]],
    threads: int = 1,
    watch: Callable[[Chunk], None] = lambda chunk: None,
) -> Chunks[Chunk]:
    """Read each source in turn, or each on a worker. A source may be a Dask ``Delayed``.

    Args:
        watch: Sees each chunk that is read on this machine.
    """
    if (client := current_client()) is None:
        return OnDisk(_in_turn(sources, read, watch), threads)

    from dask import delayed

    from ntk_core.chunks.cluster import OnCluster

    part_of = delayed(partial(_part, read), name="read", pure=False)
    # Left to look inside a source, Dask would take a dataclass apart.
    tasks = [part_of(delayed(source, traverse=False)) for source in sources]
    return OnCluster(client, client.compute(tasks))


def _in_turn(
    sources: Sequence[Any], read: Callable[[Any], Iterable[Chunk]], watch: Callable[[Chunk], None]
) -> Iterator[Chunk]:
    for source in sources:
        for chunk in read(source.compute() if hasattr(source, "compute") else source):
            watch(chunk)
            yield chunk


def _part(read: Callable[[Any], Iterable[Any]], source: Any) -> Any:
    from ntk_core.chunks.cluster import Part

    return Part(read(source))
