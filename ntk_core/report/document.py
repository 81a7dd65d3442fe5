"""A document as plain data: the blocks that the template knows how to set.

All text is literal. It reaches Typst as JSON, never as markup.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from ntk_core.figures.engine.chart import Chart
from ntk_core.trees.rules.sheet import Sheet


@dataclass(frozen=True)
class Heading:
    """A heading within a section; it appears in the contents and the bookmarks."""

    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]
    title: str = ""


@dataclass(frozen=True)
class Caution:
    """Something that a reader must not miss."""

    text: str


@dataclass(frozen=True)
class Tile:
    label: str
    value: str
    detail: str = ""


@dataclass(frozen=True)
class Tiles:
    """A row of headline numbers."""

    tiles: Sequence[Tile]


@dataclass(frozen=True)
class Facts:
    """Labels and their values, in one or more columns of pairs."""

    pairs: Sequence[tuple[str, str]]
    columns: int = 1
    title: str = ""


@dataclass(frozen=True)
class Grid:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    title: str = ""
    note: str = ""

    @classmethod
    def of(cls, frame: pd.DataFrame, title: str = "", note: str = "", most: int = 40) -> Grid:
        """Return a display frame's first `most` rows, saying so if there were more."""
        cells = frame.head(most).itertuples(index=False)
        rows = [["" if pd.isna(cell) else str(cell) for cell in row] for row in cells]
        if len(frame) > most:
            note = f"The first {most} of {len(frame):,} lines. {note}".strip()
        return cls([str(name) for name in frame.columns], rows, title, note)


@dataclass(frozen=True)
class Figures:
    """Columns of charts side by side, with their texts. A caption is not printed twice."""

    columns: Sequence[Sequence[Chart]]

    @classmethod
    def wide(cls, chart: Chart) -> Figures:
        return cls([[chart]])


def in_pairs(charts: Sequence[Chart]) -> Iterator[Figures]:
    """Yield rows of two charts; an odd one out takes the whole line."""
    for start in range(0, len(charts), 2):
        yield Figures([[chart] for chart in charts[start : start + 2]])


@dataclass(frozen=True)
class Card:
    """The whole model. It stays on one page where it fits one at 8 points."""

    sheet: Sheet


@dataclass(frozen=True)
class Signatures:
    """What is decided on, the choices to tick, and a line to sign for each role."""

    subject: str
    choices: Sequence[str]
    roles: Sequence[str]


@dataclass(frozen=True)
class Together:
    """Blocks that stay on one page, if they fit it at a legible size."""

    blocks: Sequence[Element]


Element = (
    Heading
    | Paragraph
    | Bullets
    | Caution
    | Tiles
    | Facts
    | Grid
    | Figures
    | Card
    | Signatures
    | Together
)


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Element]


@dataclass(frozen=True)
class Document:
    """A title, opening blocks, and numbered sections. With no sections it is one page."""

    kind: str
    title: str
    subtitle: str
    opening: Sequence[Element] = ()
    sections: Sequence[Section] = ()
