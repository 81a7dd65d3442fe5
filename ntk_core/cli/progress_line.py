"""Show on stderr how training is going."""

from __future__ import annotations

import math
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ntk_core.training.progress import Progress

_WIDTH = 20


class ProgressLine:
    """On a terminal, a bar that rewrites itself. Elsewhere, a line for each stage."""

    def __init__(self) -> None:
        self.said: list[str] = []
        self._live, self._shown = sys.stderr.isatty(), ""

    def __enter__(self) -> ProgressLine:
        return self

    def __call__(self, moment: Progress) -> None:
        if self._live:
            bar = "#" * round(_WIDTH * moment.fraction)
            loss = "" if math.isnan(moment.loss) else f", loss {moment.loss:.3f}"
            line = f"[{bar:<{_WIDTH}}] {moment.fraction:4.0%}  {moment.stage}{loss}"
            print(f"\r{line:<{len(self._shown)}}", end="", file=sys.stderr, flush=True)
            self._shown = line
        elif moment.stage != self._shown:
            print(f"{moment.stage}...", file=sys.stderr)
            self._shown = moment.stage

    def say(self, note: str) -> None:
        """Print a line that stays."""
        self._clear()
        print(note, file=sys.stderr)
        self.said.append(note)

    def __exit__(self, *_: object) -> None:
        self._clear()

    def _clear(self) -> None:
        if self._live:
            print(f"\r{'':<{len(self._shown)}}\r", end="", file=sys.stderr)
