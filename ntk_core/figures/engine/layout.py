"""Lay a chart out at a given width. Both renderers draw the result, so they show the same thing."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ntk_core.figures.engine import axes
from ntk_core.figures.engine.chart import Bars, Chart, Heatmap, Labels, Points, Ranges, Reference
from ntk_core.figures.engine.palette import Palette
from ntk_core.figures.engine.scene import Band, Boxes, Entry, Key, Ruler, Scene, Shape, Stroke, Text
from ntk_core.figures.engine.shapes import SMALL, Painter, heat_range
from ntk_core.figures.engine.text_metrics import wrap

HEIGHT = 260.0
RIGHT_MARGIN = 20.0
CELL_WIDTH = 46.0


def lay_out(chart: Chart, palette: Palette, width: float, max_height: float = np.inf) -> Scene:
    """Return the chart's scene, `width` pixels wide with its labels."""
    painter = Painter(chart, palette)
    shapes = [shape for mark in chart.marks for shape in painter.shapes(mark)]
    x, y = _rulers(chart, shapes, width, max_height)
    for mark in chart.marks:
        if isinstance(mark, Labels):
            shapes += painter.labels(mark, x)
        elif isinstance(mark, Heatmap):
            shapes += painter.cell_texts(mark, x, y)
    guides = [*_selection(chart, palette, x, y), *_references(chart, palette, shapes, x, y)]
    behind = [guide for guide in guides if isinstance(guide, Band)]
    shapes = [*behind, *shapes, *(guide for guide in guides if not isinstance(guide, Band))]
    shapes.sort(key=lambda shape: isinstance(shape, Text))
    return Scene(x, y, shapes, _legend(painter, width), _key(chart, palette, width))


def _rulers(
    chart: Chart, shapes: Sequence[Shape], width: float, max_height: float
) -> tuple[Ruler, Ruler]:
    room = min(width * 0.42, 340)
    if chart.x.categories is not None:
        room = max(room, min(width - 40 - CELL_WIDTH * len(chart.x.categories), width * 0.66))
    height = chart.height or HEIGHT
    if chart.height is None and chart.y.categories is not None:
        slots = [mark.slot[1] for mark in chart.marks if isinstance(mark, Bars | Ranges)]
        height = max(axes.rows_height(chart.y, room, max(slots, default=1)), 44)
    height = min(height, max_height)
    y = axes.vertical(chart.y, _ends(chart, shapes, "y", height), height, room)
    length = width - y.margin - (8 if chart.x.hidden else RIGHT_MARGIN)
    x = axes.horizontal(chart.x, _ends(chart, shapes, "x", length), length)
    if x.slanted and (overhang := x.depth - y.margin - x.pixels_per_unit / 2) > 0:
        y = replace(y, depth=y.depth + overhang)
        x = axes.horizontal(chart.x, (x.start, x.end), length - overhang)
    return x, y


def _ends(chart: Chart, shapes: Sequence[Shape], name: str, length: float) -> tuple[float, float]:
    """Return the range of axis "x" or "y" that holds every shape and the text beside it."""
    axis = getattr(chart, name)
    positions = [np.empty(0)]
    for shape in shapes:
        fields = (f"{name}0", f"{name}1") if isinstance(shape, Boxes) else (name,)
        positions += [np.atleast_1d(getattr(shape, field)) for field in fields]
    for mark in chart.marks:
        if isinstance(mark, Labels | Reference) and getattr(mark, name) is not None:
            positions.append(axes.place(axis, getattr(mark, name)))
    from_zero = any(isinstance(mark, Bars) for mark in chart.marks)
    low, high = axes.span(axis, np.concatenate(positions), from_zero=from_zero)
    if axis.categories is not None or low > high:
        return low, high
    texts = [shape for shape in shapes if isinstance(shape, Text) and any(shape.shift)]
    reaches = [(getattr(text, name), *_reach(text, name)) for text in texts]
    # Making room for one text changes the scale for the others, so go round a few times.
    for _ in range(6):
        unit = (high - low) / length
        for position, back, forward in reaches:
            low = min(low, position + max(back, -length / 3) * unit)
            high = max(high, position + min(forward, length / 3) * unit)
    return low, high


def _reach(text: Text, name: str) -> tuple[float, float]:
    left, top, width, height = text.box
    return (left - 4, left + width) if name == "x" else (-top - height, -top)


def _strip(x: tuple[float, float], y: tuple[float, float], colour: str, opacity: float) -> Band:
    return Band(np.array([x[0], x[1], x[1], x[0]]), np.repeat(y, 2), colour, opacity)


def _selection(chart: Chart, palette: Palette, x: Ruler, y: Ruler) -> Iterator[Shape]:
    colour = palette["highlight"]
    # A heatmap's cells would hide a strip, and tinting them would change what they say.
    outline = any(isinstance(mark, Heatmap) for mark in chart.marks)
    strips = [
        _strip((at - 0.5, at + 0.5), (y.start, y.end), colour, 0.2) for at in chart.x.selected
    ]
    strips += [
        _strip((x.start, x.end), (at - 0.5, at + 0.5), colour, 0.2) for at in chart.y.selected
    ]
    for strip in strips:
        closed = np.r_[strip.x, strip.x[0]], np.r_[strip.y, strip.y[0]]
        yield Stroke(*closed, colour, 2.5) if outline else strip


def _references(
    chart: Chart, palette: Palette, shapes: Sequence[Shape], x: Ruler, y: Ruler
) -> Iterator[Shape]:
    labels: list[Text] = []
    for mark in chart.marks:
        if not isinstance(mark, Reference):
            continue
        upright, colour = mark.x is not None, palette[mark.colour]
        value = mark.x if upright else mark.y
        ends = np.array([value, value if mark.to is None else mark.to], dtype=float)
        start, end = axes.place(chart.x if upright else chart.y, ends).tolist()
        if np.isnan(start + end):
            continue
        xs, ys = ((start, end), (y.start, y.end)) if upright else ((x.start, x.end), (start, end))
        if mark.to is None:
            yield Stroke(np.array(xs), np.array(ys), colour, 1.2, mark.dashed)
        else:
            yield _strip(xs, ys, colour, 0.15)
        if mark.label:
            lines = wrap(mark.label, x.length, SMALL, max_lines=1)
            middle = (start + end) / 2
            label = Text(middle, y.end, lines, colour, SMALL, anchor="bottom", shift=(0, -2))
            if not upright:
                label = _clear_of_curves(shapes, replace(label, y=middle), x, y)
            labels.append(_clear_of(labels, label, x, y))
    yield from labels


def _edges(text: Text, x: Ruler, y: Ruler) -> tuple[float, float, float, float]:
    """Return left, right, top and bottom, in pixels right of and below the plot's origin."""
    left, top, width, height = text.box
    left, top = left + float(x.offset(text.x)), top - float(y.offset(text.y))
    return left - 3, left + width + 3, top, top + height


def _clear_of_curves(shapes: Sequence[Shape], label: Text, x: Ruler, y: Ruler) -> Text:
    """Put a level line's label at whichever end and side the fewest curves cross."""

    def crossings(text: Text) -> float:
        left, right, top, bottom = _edges(text, x, y)
        count = np.inf if bottom > 0 else 0.0
        for curve in (shape for shape in shapes if isinstance(shape, Stroke)):
            across, down = x.offset(curve.x), -y.offset(curve.y)
            count += np.sum((left < across) & (across < right) & (top < down) & (down < bottom))
        return count

    places = [
        replace(label, x=end, align=align, anchor=anchor, shift=(0, lift))
        for anchor, lift in (("bottom", -2), ("top", 2))
        for end, align in ((x.end, "right"), (x.start, "left"))
    ]
    return min(places, key=crossings)


def _clear_of(others: Sequence[Text], label: Text, x: Ruler, y: Ruler) -> Text:
    """Move a label sideways into the plot's width, and up until it touches no other."""
    left, right, _, _ = _edges(label, x, y)
    label = replace(label, shift=(max(-left, 0) - max(right - x.length, 0), label.shift[1]))
    for other in sorted((_edges(text, x, y) for text in others), key=lambda sides: -sides[3]):
        left, right, top, bottom = _edges(label, x, y)
        if left < other[1] and other[0] < right and top < other[3] and other[2] < bottom:
            label = replace(label, shift=(label.shift[0], label.shift[1] - bottom + other[2]))
    return label


def _legend(painter: Painter, width: float) -> list[Entry]:
    entries: dict[str, Entry] = {}
    for mark in painter.chart.marks:
        if isinstance(mark, Labels | Heatmap | Reference) or not mark.name:
            continue
        opacity = 1.0
        if isinstance(mark, Bars):
            sign, opacity = "square", float(np.max(np.asarray(mark.opacity), initial=0.1))
        elif isinstance(mark, Ranges):
            sign = "circle" if mark.box is None else "square"
        elif isinstance(mark, Points):
            sign = mark.symbol
        else:
            sign = "dashes" if mark.dashed else "line"
        name = wrap(mark.name, width - 60, max_lines=1)[0]
        for colour in painter.colours(mark.colour, 1)[:1]:
            entries.setdefault(mark.name, Entry(name, colour, sign, opacity))
    return list(entries.values())


def _key(chart: Chart, palette: Palette, width: float) -> Key | None:
    for mark in chart.marks:
        if isinstance(mark, Heatmap) and mark.title:
            title, stops = mark.title, palette.stops(mark.ramp)
            low, high = (_key_end(end, mark.format) for end in heat_range(mark))
        elif isinstance(mark, Points) and mark.shade is not None:
            title, stops, low, high = mark.shade_title, palette.stops("low_high"), "low", "high"
        else:
            continue
        return Key(wrap(title, width - 200, max_lines=1)[0], stops, low, high)
    return None


def _key_end(value: float, style: str) -> str:
    text = format(value, style)
    return (f"{value:,.0f}" if "e+0" in text else text).replace("-", "−")
