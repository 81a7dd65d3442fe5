"""Move a chart's selection out of its Plotly figure and into CSS.

A page draws a changed figure again from nothing, which for several charts takes the browser most
of a second. Here the figure holds every possible highlight, unseen, and is the same whatever is
selected. A few CSS rules reveal the chosen ones.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import plotly.graph_objects as go

from ntk_core.figures.engine.chart import Chart, Heatmap, Labels, Mark, Segments
from ntk_core.figures.engine.palette import DARK, LIGHT
from ntk_core.figures.engine.plotly import to_plotly


def unselected(chart: Chart) -> Chart:
    """Return the chart with nothing highlighted."""
    x, y = replace(chart.x, selected=()), replace(chart.y, selected=())
    return replace(chart, marks=[_unlit(mark) for mark in chart.marks], x=x, y=y)


def selectable_figure(chart: Chart, dark: bool, width: float) -> go.Figure:
    """Return the figure of an `unselected` chart, with its unseen highlights."""
    colour = (DARK if dark else LIGHT)["highlight"]
    shapes = [shape | {"opacity": 0} for shape, _ in _highlights(chart, colour)]
    return to_plotly(chart, dark, width).update_layout(shapes=shapes)


def selection_css(chart: Chart, figure: go.Figure, dark: bool) -> str:
    """Return the rules that show a chart's selection, to nest in its container's own rule."""
    colour = (DARK if dark else LIGHT)["highlight"]
    rules = [
        f'.shapelayer path[data-index="{index}"] {{ opacity: 1 !important }}'
        for index, (_, is_lit) in enumerate(_highlights(chart, colour))
        if is_lit
    ]
    for name, axis in (("x", chart.x), ("y", chart.y)):
        for at in axis.selected:
            tick = f"g:nth-child({at + 1} of .{name}tick)"
            rules.append(f"{tick} text {{ font-weight: 700 !important }}")
    outlined = {
        (x, y)
        for mark in chart.marks
        if isinstance(mark, Labels)
        for x, y, is_lit in np.broadcast(mark.x, mark.y, _is_lit(mark.border))
        if is_lit
    }
    rules += [
        f'.annotation[data-index="{index}"] .bg '
        f"{{ stroke: {colour} !important; stroke-width: 3px !important }}"
        for index, label in enumerate(figure.layout.annotations if outlined else ())
        if (label.x, label.y) in outlined
    ]
    return "\n".join(rules)


def _is_lit(colours: Any) -> np.ndarray:
    return np.array(colours, dtype=object) == "highlight"


def _muted(colours: Any) -> Any:
    return np.where(_is_lit(colours), "muted", np.array(colours, dtype=object)).tolist()


def _unlit(mark: Mark) -> Mark:
    if isinstance(mark, Segments):
        return replace(mark, colour=_muted(mark.colour))
    if isinstance(mark, Labels) and mark.border is not None:
        widths = np.where(_is_lit(mark.border), 1, mark.border_width).tolist()
        return replace(mark, border=_muted(mark.border), border_width=widths)
    return mark


def _highlights(chart: Chart, colour: str) -> Iterator[tuple[dict[str, Any], bool]]:
    """Yield a Plotly shape for each category and each segment, and whether it is selected."""
    # A heatmap's cells would hide a strip, and tinting them would change what they say.
    if any(isinstance(mark, Heatmap) for mark in chart.marks):
        look: dict[str, Any] = {"line": {"color": colour, "width": 2.5}}
    else:
        look = {"line": {"width": 0}, "fillcolor": f"{colour}33", "layer": "below"}
    for name, other, axis in (("x", "y", chart.x), ("y", "x", chart.y)):
        across = {f"{other}ref": f"{other} domain", f"{other}0": 0, f"{other}1": 1}
        for at in range(len(axis.categories or ())):
            strip = {"type": "rect", f"{name}0": at - 0.5, f"{name}1": at + 0.5}
            yield strip | across | look, at in axis.selected
    for mark in chart.marks:
        if isinstance(mark, Segments):
            ends = mark.x0, mark.y0, mark.x1, mark.y1
            for x0, y0, x1, y1, width, is_lit in np.broadcast(
                *ends, mark.width, _is_lit(mark.colour)
            ):
                line = {"color": colour, "width": width}
                yield {"type": "line", "x0": x0, "y0": y0, "x1": x1, "y1": y1, "line": line}, is_lit
