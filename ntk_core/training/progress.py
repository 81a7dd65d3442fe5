"""Tell a listener how training is going."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Progress:
    """A moment in training.

    Attributes:
        stage: What is being done, in plain words. Losses compare only within a stage.
        fraction: The share of all the work that is done.
        loss: Log loss, or half the squared error in standard deviations. NaN before there is one.
    """

    stage: str
    fraction: float
    loss: float


Listener = Callable[[Progress], None]


@dataclass(frozen=True)
class Stage:
    """A part of training that fills the progress bar from ``start`` to ``end``."""

    listener: Listener | None = None
    name: str = ""
    start: float = 0.0
    end: float = 1.0

    def report(self, done: float, loss: float) -> None:
        if self.listener is not None:
            self.listener(Progress(self.name, self.start + done * (self.end - self.start), loss))


class Creep:
    """Reports on work of unknown length. Each report goes a part of the way that is left."""

    def __init__(self, stage: Stage) -> None:
        self._stage, self._done = stage, 0.0

    def towards(self, end: float, loss: float, share: float = 0.15) -> None:
        self._done += max(end - self._done, 0) * share
        self._stage.report(self._done, loss)
