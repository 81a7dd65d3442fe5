"""A chart laid out at one width: the few shapes that both renderers draw.

Positions are in axis units, already logarithms on a log axis; sizes and offsets are pixels, with y
downwards; colours are `#rrggbb`. Text is still unescaped.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ntk_core.figures.engine.chart import Ids, Symbol
from ntk_core.figures.engine.text_metrics import BOLD_WIDENING, LEADING, SIZE, text_width

PADDING = 4.0
"""Between a text and its box."""

SIGN_WIDTH = 24.0
"""Of the swatch before a name in the legend."""


@dataclass(frozen=True, eq=False)
class Boxes:
    """Filled rectangles."""

    x0: np.ndarray
    x1: np.ndarray
    y0: np.ndarray
    y1: np.ndarray
    colours: Sequence[str]
    opacity: np.ndarray
    horizontal: bool = False
    hover: Sequence[str] | None = None
    ids: Ids | None = None


@dataclass(frozen=True, eq=False)
class Stroke:
    """A line through points, broken at each NaN."""

    x: np.ndarray
    y: np.ndarray
    colour: str
    width: float
    dashed: bool = False


@dataclass(frozen=True, eq=False)
class Band:
    """A translucent polygon."""

    x: np.ndarray
    y: np.ndarray
    colour: str
    opacity: float = 0.18


@dataclass(frozen=True, eq=False)
class Dots:
    """Markers. With no opacity they only carry hover text and ids."""

    x: np.ndarray
    y: np.ndarray
    sizes: np.ndarray
    colours: Sequence[str]
    symbol: Symbol = "circle"
    opacity: float = 1.0
    hover: Sequence[str] | None = None
    ids: Ids | None = None


@dataclass(frozen=True)
class Text:
    """Lines of text, moved by `shift` from (x, y)."""

    x: float
    y: float
    lines: Sequence[str]
    colour: str
    size: float = SIZE
    align: str = "center"
    anchor: str = "middle"
    shift: tuple[float, float] = (0.0, 0.0)
    bold: bool = False
    fill: str | None = None
    border: str | None = None
    border_width: float = 0.0
    hover: str | None = None
    id: str | int | None = None

    @property
    def padding(self) -> float:
        return PADDING if self.fill or self.border else 0.0

    @property
    def box(self) -> tuple[float, float, float, float]:
        """Return its left and top, as offsets from (x, y), and its width and height."""
        size = self.size * (BOLD_WIDENING if self.bold else 1)
        width = text_width("\n".join(self.lines), size) + 2 * self.padding
        height = len(self.lines) * self.size * LEADING + 2 * self.padding
        left = self.shift[0] - width * {"left": 0, "center": 0.5, "right": 1}[self.align]
        top = self.shift[1] - height * {"top": 0, "middle": 0.5, "bottom": 1}[self.anchor]
        return left, top, width, height


Shape = Boxes | Stroke | Band | Dots | Text


@dataclass(frozen=True)
class Tick:
    at: float
    lines: Sequence[str]
    bold: bool = False


@dataclass(frozen=True)
class Ruler:
    """An axis that runs from `start` (left, or bottom) to `end` over `length` pixels."""

    start: float
    end: float
    length: float
    title: Sequence[str] = ()
    ticks: Sequence[Tick] = ()
    grid: bool = False
    slanted: bool = False
    depth: float = 0.0
    """The room that the tick labels take beside the plot."""

    @property
    def pixels_per_unit(self) -> float:
        return self.length / abs(self.end - self.start)

    @property
    def margin(self) -> float:
        return self.depth + len(self.title) * SIZE * LEADING + 8

    def offset(self, position: np.ndarray | float) -> np.ndarray:
        """Return the distance in pixels from `start`."""
        return (np.asarray(position) - self.start) / (self.end - self.start) * self.length


@dataclass(frozen=True)
class Entry:
    """A line of the legend: a swatch, a line or a marker, and its name."""

    name: str
    colour: str
    sign: str
    opacity: float = 1.0


@dataclass(frozen=True)
class Key:
    """A colour ramp and the values at its ends."""

    title: str
    stops: Sequence[str]
    low: str
    high: str


@dataclass(frozen=True)
class Scene:
    x: Ruler
    y: Ruler
    shapes: Sequence[Shape]
    legend: Sequence[Entry]
    key: Key | None

    @property
    def headroom(self) -> float:
        """Return the room above the plot that its texts and the top tick label need."""
        texts = [shape for shape in self.shapes if isinstance(shape, Text)]
        tops = [float(self.y.offset(text.y)) - text.box[1] - self.y.length for text in texts]
        return max([6.0, *tops]) + 2

    def legend_rows(self, width: float) -> list[list[tuple[float, Entry]]]:
        """Return the legend as rows of (left edge, entry)."""
        rows: list[list[tuple[float, Entry]]] = []
        left = np.inf
        for entry in self.legend:
            needs = SIGN_WIDTH + text_width(entry.name)
            if left + needs > width:
                rows.append([])
                left = 0.0
            rows[-1].append((left, entry))
            left += needs + 16
        return rows
