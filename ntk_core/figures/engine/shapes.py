"""Turn each kind of mark into the scene's shapes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ntk_core.figures.engine import chart as marks
from ntk_core.figures.engine.axes import place
from ntk_core.figures.engine.chart import Chart, Colours
from ntk_core.figures.engine.palette import Palette, blend
from ntk_core.figures.engine.scene import PADDING, Band, Boxes, Dots, Ruler, Shape, Stroke, Text
from ntk_core.figures.engine.text_metrics import BOLD_WIDENING, SIZE, fit, printable, text_width

SMALL = SIZE - 1
SHADES = 24
"""Steps in the ramp for points: print draws all points of one colour at once."""
END_GAP = 5.0
"""Between the end of a bar and its text."""

_SLIVER = 0.02


@dataclass(frozen=True)
class Painter:
    """Makes the shapes of a chart's marks in a palette's colours."""

    chart: Chart
    palette: Palette

    def colours(self, colour: Colours, count: int) -> list[str]:
        if isinstance(colour, str | int | np.integer):
            return [self.palette[colour]] * count
        return [self.palette[one] for one in colour]

    def shapes(self, mark: marks.Mark) -> Iterator[Shape]:
        """Yield the shapes that do not depend on the size of the plot."""
        match mark:
            case marks.Bars():
                yield from self._bars(mark)
            case marks.Ranges():
                yield from self._ranges(mark)
            case marks.Line():
                yield from self._line(mark)
            case marks.Points():
                yield self._points(mark)
            case marks.Segments():
                x0, y0 = self._placed(mark.x0, mark.y0)
                x1, y1 = self._placed(mark.x1, mark.y1)
                x0, y0, x1, y1 = np.broadcast_arrays(x0, y0, x1, y1)
                colours = self.colours(mark.colour, len(x0))
                yield from _strokes((x0, y0), (x1, y1), colours, mark.width, mark.dashed)
            case marks.Heatmap():
                yield self._cells(mark)

    def labels(self, mark: marks.Labels, x: Ruler) -> Iterator[Text]:
        count = len(mark.text)
        xs, ys = (_each(positions, count) for positions in self._placed(mark.x, mark.y))
        colours, widths = self.colours(mark.colour, count), _each(mark.border_width, count)
        fills, borders = (
            [None] * count if colour is None else self.colours(colour, count)
            for colour in (mark.fill, mark.border)
        )
        rooms = _each(np.inf if mark.room is None else mark.room, count) * x.pixels_per_unit
        for i, text in enumerate(mark.text):
            if not text or np.isnan(xs[i] + ys[i]):
                continue
            room = rooms[i] - (2 * (PADDING + 1) if fills[i] or borders[i] else 0)
            room /= BOLD_WIDENING if mark.bold else 1
            lines, size = fit(text, room, mark.size, mark.max_lines)
            yield Text(
                *(xs[i], ys[i], lines, colours[i], size, mark.align, mark.anchor),
                bold=mark.bold,
                fill=fills[i],
                border=borders[i],
                border_width=widths[i] if borders[i] else 0.0,
                hover=None if mark.hover is None else mark.hover[i],
                id=None if mark.ids is None else mark.ids[i],
            )

    def cell_texts(self, mark: marks.Heatmap, x: Ruler, y: Ruler) -> Iterator[Text]:
        if mark.text is None:
            return
        texts = [printable(text) for row in mark.text for text in row]
        widest = max((text_width(text, 1) for text in texts), default=0)
        tallest = max((text.count("\n") + 1 for text in texts), default=1)
        size = min(
            SIZE, (x.pixels_per_unit - 4) / max(widest, 1), y.pixels_per_unit / tallest / 1.3
        )
        if size < 8.5:
            return
        values = np.asarray(mark.values, dtype=float)
        cells = zip(np.ndindex(values.shape), texts, self._heat(mark), strict=True)
        for (row, column), text, fill in cells:
            if text:
                yield Text(column, row, text.split("\n"), self.palette.text_on(fill), size)

    def _placed(self, x: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        return place(self.chart.x, x), place(self.chart.y, y)

    def _oriented(
        self, mark: marks.Bars | marks.Ranges, along: ArrayLike, across: ArrayLike
    ) -> tuple[np.ndarray, np.ndarray]:
        return self._placed(along, across) if mark.horizontal else self._placed(across, along)

    def _blocks(
        self, mark: marks.Bars | marks.Ranges, start: ArrayLike, end: ArrayLike, opacity: ArrayLike
    ) -> Boxes:
        count = np.size(end)
        centre, half = _lanes(mark, count)
        x0, y0 = self._oriented(mark, start, centre - half)
        x1, y1 = self._oriented(mark, end, centre + half)
        colours, opacity = self.colours(mark.colour, count), _each(opacity, count)
        return Boxes(x0, x1, y0, y1, colours, opacity, mark.horizontal, mark.hover, mark.ids)

    def _bars(self, mark: marks.Bars) -> Iterator[Shape]:
        count = np.size(mark.values)
        base = _each(mark.base, count)
        end = base + _each(mark.values, count)
        centre, _ = _lanes(mark, count)
        yield self._blocks(mark, base, end, mark.opacity)
        falls, reach = end < base, end
        is_sliver = np.abs(end - base) <= _SLIVER * np.nanmax(np.abs(end - base), initial=0)
        if mark.ids is not None and mark.text is not None and is_sliver.any():
            # A bar without length cannot be clicked, so it gets a dot.
            x, y = self._oriented(mark, np.where(is_sliver, end, np.nan), centre)
            colours = self.colours(mark.colour, count)
            yield Dots(x, y, _each(6, count), colours, "circle", 1.0, mark.hover, mark.ids)
        if mark.low is not None and mark.high is not None:
            low, high = _each(mark.low, count), _each(mark.high, count)
            ends = self._oriented(mark, low, centre), self._oriented(mark, high, centre)
            yield from _strokes(*ends, self.colours("ink", count), 1.3)
            reach = np.where(falls, np.fmin(end, low), np.fmax(end, high))
        yield from self._end_texts(mark, reach, centre, falls)

    def _ranges(self, mark: marks.Ranges) -> Iterator[Shape]:
        count = np.size(mark.middle)
        middle, low, high = (_each(part, count) for part in (mark.middle, mark.low, mark.high))
        centre, half = _lanes(mark, count)
        colours = self.colours(mark.colour, count)
        ends = self._oriented(mark, low, centre), self._oriented(mark, high, centre)
        yield from _strokes(*ends, colours, 2.0 if mark.box is None else 1.0)
        if mark.box is not None:
            yield self._blocks(mark, _each(mark.box[0], count), _each(mark.box[1], count), 0.5)
            across = (self._oriented(mark, middle, centre + side * half) for side in (-1, 1))
            yield from _strokes(next(across), next(across), colours, 2.5)
        x, y = self._oriented(mark, middle, centre)
        opacity = 1.0 if mark.box is None else 0.0
        yield Dots(x, y, _each(8, count), colours, "circle", opacity, mark.hover, mark.ids)
        yield from self._end_texts(mark, np.fmax(middle, high), centre, np.zeros(count, bool))

    def _end_texts(
        self,
        mark: marks.Bars | marks.Ranges,
        reach: np.ndarray,
        centre: np.ndarray,
        falls: np.ndarray,
    ) -> Iterator[Text]:
        if mark.text is None:
            return
        ink = self.palette["ink"]
        for text, x, y, back in zip(
            mark.text, *self._oriented(mark, reach, centre), falls, strict=True
        ):
            if not text or np.isnan(x + y):
                continue
            lines, gap = printable(text).split("\n"), -END_GAP if back else END_GAP
            if mark.horizontal:
                yield Text(x, y, lines, ink, SMALL, "right" if back else "left", shift=(gap, 0))
            else:
                anchor = "top" if back else "bottom"
                yield Text(x, y, lines, ink, SMALL, anchor=anchor, shift=(0, -gap / 2))

    def _line(self, mark: marks.Line) -> Iterator[Shape]:
        x, y = self._placed(mark.x, mark.y)
        colour = self.palette[mark.colour]

        def outline(xs: np.ndarray, ys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            return (xs.repeat(2)[1:], ys.repeat(2)[:-1]) if mark.step else (xs, ys)

        if mark.low is not None and mark.high is not None and len(x):
            low, high = place(self.chart.y, mark.low), place(self.chart.y, mark.high)
            for run in np.ma.clump_unmasked(np.ma.masked_invalid(x + low + high)):
                (along, lower), (_, upper) = outline(x[run], low[run]), outline(x[run], high[run])
                yield Band(np.r_[along, along[::-1]], np.r_[lower, upper[::-1]], colour)
        yield Stroke(*outline(x, y), colour, mark.width, mark.dashed)
        # A line through one point would not show at all.
        if mark.hover is not None or len(x) == 1:
            sizes, opacity = _each(6, len(x)), float(len(x) == 1)
            yield Dots(x, y, sizes, [colour] * len(x), opacity=opacity, hover=mark.hover)

    def _points(self, mark: marks.Points) -> Dots:
        x, y = np.broadcast_arrays(*self._placed(mark.x, mark.y))
        colours = self.colours(mark.colour, len(x))
        if mark.shade is not None:
            shares = np.round(_each(mark.shade, len(x)) * SHADES) / SHADES
            colours = self._ramp(shares, self.palette.stops("low_high"), "muted")
        sizes = _each(mark.size, len(x))
        return Dots(x, y, sizes, colours, mark.symbol, mark.opacity, mark.hover, mark.ids)

    def _cells(self, mark: marks.Heatmap) -> Boxes:
        y, x = (index.ravel() for index in np.indices(np.shape(mark.values)))
        hover = None if mark.hover is None else [text for row in mark.hover for text in row]
        ids = None if mark.ids is None else [one for row in mark.ids for one in row]
        edges = x - 0.49, x + 0.49, y - 0.47, y + 0.47
        return Boxes(*edges, self._heat(mark), np.ones(len(x)), hover=hover, ids=ids)

    def _heat(self, mark: marks.Heatmap) -> list[str]:
        low, high = heat_range(mark)
        shares = (np.asarray(mark.values, dtype=float).ravel() - low) / (high - low)
        return self._ramp(shares, self.palette.stops(mark.ramp), "blank")

    def _ramp(self, shares: np.ndarray, stops: list[str], missing: str) -> list[str]:
        pairs = zip(np.isnan(shares), blend(stops, np.nan_to_num(shares)), strict=True)
        return [self.palette.roles[missing] if gap else colour for gap, colour in pairs]


def heat_range(mark: marks.Heatmap) -> tuple[float, float]:
    """Return the values at the two ends of a heatmap's ramp."""
    sizes = np.abs(np.nan_to_num(np.asarray(mark.values, dtype=float)))
    limit = mark.limit or float(sizes.max(initial=0)) or 1.0
    return (-limit if mark.ramp == "diverging" else 0.0), limit


def _each(values: ArrayLike, count: int) -> np.ndarray:
    return np.broadcast_to(np.asarray(values, dtype=float), (count,))


def _lanes(mark: marks.Bars | marks.Ranges, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the centre and half the thickness of each item, within its slot."""
    at = np.arange(count) if mark.at is None else _each(mark.at, count)
    slot, slots = mark.slot
    lane = _each(mark.thickness, count) / slots
    return at + (slot - (slots - 1) / 2) * lane, lane * (0.5 if slots == 1 else 0.45)


def _strokes(
    start: tuple[np.ndarray, np.ndarray],
    end: tuple[np.ndarray, np.ndarray],
    colours: Sequence[str],
    width: ArrayLike,
    dashed: bool = False,
) -> Iterator[Stroke]:
    """Join the segments that look alike into one broken line each."""
    groups: dict[tuple[str, float], list[int]] = {}
    for i, look in enumerate(zip(colours, _each(width, len(colours)).tolist(), strict=True)):
        groups.setdefault(look, []).append(i)
    for (colour, thickness), items in groups.items():
        gaps = np.full(len(items), np.nan)
        x, y = (np.c_[a[items], b[items], gaps].ravel() for a, b in zip(start, end, strict=True))
        yield Stroke(x, y, colour, thickness, dashed)
