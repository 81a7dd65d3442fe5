"""What a figure shows, written once for the screen and for print.

Every coordinate is a number. On a category axis the n-th label stands at n, from 0; on a date axis
a coordinate is days since 1970. Sizes are screen pixels, and print scales them. Text is plain:
pass users' words as they are, with "\\n" for a line break, and the renderers escape them.
`hover` and `ids` hold one entry per item; a click on an item reports its id.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from numpy.typing import ArrayLike

from ntk_core.figures.engine.palette import Colour, Ramp

Colours = Colour | Sequence[Colour]
"""One colour for the whole mark, or one per item."""

Ids = Sequence[str | int]
Symbol = Literal["circle", "square", "diamond", "cross", "star"]


@dataclass(frozen=True)
class Axis:
    """One axis. Categories run left to right, or top to bottom."""

    title: str = ""
    _: KW_ONLY
    categories: Sequence[str] | None = None
    selected: Sequence[int] = ()
    """Positions of the categories to highlight."""
    limits: tuple[float, float] | None = None
    format: str = ""
    """A Python format for the ticks, such as ".0%"; "d" keeps them on whole numbers."""
    dates: bool = False
    log: bool = False
    hidden: bool = False


@dataclass(frozen=True, eq=False)
class Bars:
    """Bars that run from `base` to `base + values`; a base makes stacks and waterfalls."""

    values: ArrayLike
    _: KW_ONLY
    at: ArrayLike | None = None
    """Positions across the bars: 0, 1, 2... unless given."""
    base: ArrayLike = 0.0
    low: ArrayLike | None = None
    high: ArrayLike | None = None
    horizontal: bool = True
    thickness: ArrayLike = 0.7
    slot: tuple[int, int] = (0, 1)
    """(i, n): this is the i-th of n marks that stand side by side at each position."""
    colour: Colours = "accent"
    opacity: ArrayLike = 1.0
    text: Sequence[str] | None = None
    """Printed beyond the end of each bar."""
    name: str = ""
    """A mark with a name gets an entry in the legend."""
    hover: Sequence[str] | None = None
    ids: Ids | None = None


@dataclass(frozen=True, eq=False)
class Ranges:
    """A dot at `middle` on a line from `low` to `high`; with `box`, a box plot."""

    middle: ArrayLike
    low: ArrayLike
    high: ArrayLike
    _: KW_ONLY
    box: tuple[ArrayLike, ArrayLike] | None = None
    """The lower and upper quartiles."""
    at: ArrayLike | None = None
    horizontal: bool = True
    thickness: ArrayLike = 0.7
    slot: tuple[int, int] = (0, 1)
    colour: Colours = "accent"
    text: Sequence[str] | None = None
    name: str = ""
    hover: Sequence[str] | None = None
    ids: Ids | None = None


@dataclass(frozen=True, eq=False)
class Line:
    """A curve, with a band from `low` to `high`. A NaN breaks it."""

    x: ArrayLike
    y: ArrayLike
    _: KW_ONLY
    low: ArrayLike | None = None
    high: ArrayLike | None = None
    step: bool = False
    """Hold each y until the next x."""
    dashed: bool = False
    width: float = 2.0
    colour: Colour = "accent"
    name: str = ""
    hover: Sequence[str] | None = None


@dataclass(frozen=True, eq=False)
class Points:
    """Markers; `size` is their diameter."""

    x: ArrayLike
    y: ArrayLike
    _: KW_ONLY
    size: ArrayLike = 7.0
    symbol: Symbol = "circle"
    colour: Colours = "accent"
    shade: ArrayLike | None = None
    """Colours each point from low (0) to high (1) in place of `colour`; NaN is grey."""
    shade_title: str = ""
    opacity: float = 1.0
    name: str = ""
    hover: Sequence[str] | None = None
    ids: Ids | None = None


@dataclass(frozen=True, eq=False)
class Segments:
    """Straight lines from (x0, y0) to (x1, y1), each with its own width."""

    x0: ArrayLike
    y0: ArrayLike
    x1: ArrayLike
    y1: ArrayLike
    _: KW_ONLY
    width: ArrayLike = 1.0
    colour: Colours = "muted"
    dashed: bool = False
    name: str = ""


@dataclass(frozen=True, eq=False)
class Labels:
    """Text at (x, y); with a `border` or a `fill`, in a box that fits it."""

    x: ArrayLike
    y: ArrayLike
    text: Sequence[str]
    _: KW_ONLY
    align: Literal["left", "center", "right"] = "center"
    anchor: Literal["top", "middle", "bottom"] = "middle"
    """The part of the label that lies at y."""
    room: ArrayLike | None = None
    """The width that each label may take, in x units; it is wrapped and shrunk to fit."""
    max_lines: int = 6
    size: float = 12.0
    bold: bool = False
    colour: Colours = "ink"
    fill: Colours | None = None
    border: Colours | None = None
    border_width: ArrayLike = 1.0
    hover: Sequence[str] | None = None
    ids: Ids | None = None


@dataclass(frozen=True, eq=False)
class Heatmap:
    """Cells on two category axes: `values[i][j]` lies in row i and column j. NaN is blank."""

    values: ArrayLike
    _: KW_ONLY
    ramp: Ramp = "diverging"
    limit: float | None = None
    """The value that takes the strongest colour: the largest in size, unless given."""
    title: str = ""
    """Names the colour key; without it no key is drawn."""
    format: str = ".2g"
    text: Sequence[Sequence[str]] | None = None
    """Printed in the cells, if all of it fits."""
    hover: Sequence[Sequence[str]] | None = None
    ids: Sequence[Ids] | None = None


@dataclass(frozen=True)
class Reference:
    """A line across the plot at `x` or at `y`; with `to`, a shaded span from there."""

    _: KW_ONLY
    x: float | None = None
    y: float | None = None
    to: float | None = None
    label: str = ""
    colour: Colour = "muted"
    dashed: bool = True


Mark = Bars | Ranges | Line | Points | Segments | Labels | Heatmap | Reference


@dataclass(frozen=True, eq=False)
class Chart:
    """A figure. The page or the report sets its title, caption and finding as text around it."""

    title: str
    marks: Sequence[Mark]
    _: KW_ONLY
    x: Axis = Axis()
    y: Axis = Axis()
    caption: str = ""
    """How to read the figure."""
    finding: str = ""
    """What it shows here."""
    height: float | None = None
    """Of the plotting area. Unless given: what the y categories need, or else 260."""
