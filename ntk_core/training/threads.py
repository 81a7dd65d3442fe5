"""Train on one thread.

The order of a sum, and so the model, would otherwise depend on the number of cores. The arrays
are too small to gain from more.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Generic, TypeVar

from threadpoolctl import ThreadpoolController

Setting = TypeVar("Setting")


class SharedSetting(Generic[Setting]):
    """A process-wide setting as it stood before any of the fits that now overlap.

    A fit that began during another would otherwise take that one's limit for the user's own.
    """

    def __init__(self, read: Callable[[], Setting]) -> None:
        self._read, self._lock, self._users = read, Lock(), 0

    @contextmanager
    def borrowed(self, restore: Callable[[Setting], None]) -> Iterator[None]:
        """On leaving, call ``restore`` with the first value.

        Every fit does, since a library may let only one of the threads change its setting.
        """
        with self._lock:
            if not self._users:
                self._original = self._read()
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                restore(self._original)


@cache
def _pools(api: str) -> ThreadpoolController:
    return ThreadpoolController().select(user_api=api)


_BLAS = SharedSetting(lambda: _pools("blas").limit())


@contextmanager
def one_thread() -> Iterator[None]:
    """Limit BLAS, whose count holds for the process, and OpenMP, whose count is each thread's."""
    with (
        _BLAS.borrowed(lambda first: first.restore_original_limits()),
        _pools("openmp").limit(limits=1),
    ):
        _pools("blas").limit(limits=1)
        yield
