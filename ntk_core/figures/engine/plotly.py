"""Draw a chart with Plotly, for the screen."""

import html
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from ntk_core.figures.engine.chart import Chart, Ids
from ntk_core.figures.engine.layout import lay_out
from ntk_core.figures.engine.palette import DARK, LIGHT, Palette, blend
from ntk_core.figures.engine.scene import Band, Boxes, Dots, Entry, Key, Ruler, Scene, Stroke, Text
from ntk_core.figures.engine.text_metrics import SIZE, printable, wrap

FONT = '"Source Sans", "Source Sans Pro", system-ui, sans-serif'
LEGEND_ROW = 22
HOVER_WIDTH = 420
SYMBOLS = {"cross": "x"}
# A label that is held by one side lies towards the other.
_AWAY = {"left": "right", "right": "left", "top": "bottom", "bottom": "top"}
_AWAY |= {"center": "center", "middle": "middle"}

Trace = dict[str, Any]


def to_plotly(chart: Chart, dark: bool = False, width: float = 800) -> go.Figure:
    """Return the chart as a Plotly figure that stretches to its container.

    `width` is the width to expect, in pixels; labels are wrapped for it.
    """
    palette = DARK if dark else LIGHT
    scene = lay_out(chart, palette, width)
    texts = [shape for shape in scene.shapes if isinstance(shape, Text)]
    traces = [_trace(shape) for shape in scene.shapes if not isinstance(shape, Text)]
    traces += _text_traces([text for text in texts if _is_plain(text)], scene)
    traces += [*_targets(texts, scene), *map(_legend_entry, scene.legend)]
    # Within a layer Plotly draws bars behind lines, whatever their order. Layers are slow to
    # draw, so a new one starts only where a bar must cover a line.
    layer, previous = 0, "bar"
    for trace in traces:
        layer += (previous, trace["type"]) == ("scatter", "bar")
        previous = trace["type"]
        trace.update(zorder=layer, showlegend="name" in trace)
    annotations = [_annotation(text) for text in texts if not _is_plain(text)]
    layout = _layout(scene, palette, width)
    if scene.key is not None:
        annotations.append(_key(scene.key, palette, above=layout["margin"]["t"]))
    return go.Figure(traces, layout | {"annotations": annotations})


def clicked_id(points: Sequence[Mapping[str, Any]]) -> str | int | None:
    """Return the id of the first selected point that has one."""
    return next((point["customdata"][0] for point in points if point.get("customdata")), None)


def escaped(lines: Iterable[str]) -> str:
    """Join lines so that Plotly shows them as they are, not as HTML, LaTeX or a template."""
    text = "<br>".join(html.escape(printable(line), quote=False) for line in lines)
    return text.replace("$", "&#36;").replace("%{", "%&#123;")


def _layout(scene: Scene, palette: Palette, width: float) -> dict[str, Any]:
    # Plotly spaces its legend more widely than print does.
    top = scene.headroom + LEGEND_ROW * len(scene.legend_rows(width * 0.85))
    top += 8 if scene.legend else 0
    bottom = scene.x.margin + (8 if scene.x.title else 0)
    top += LEGEND_ROW if scene.key else 0
    return {
        "template": "none",
        "height": max(math.ceil(top + scene.y.length + bottom), 10),
        "margin": {"l": 8, "r": 16 if scene.x.ticks else 8, "t": top, "b": bottom},
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "font": {"family": FONT, "size": SIZE + 1, "color": palette["ink"]},
        "xaxis": _axis(scene.x, palette),
        "yaxis": _axis(scene.y, palette),
        "barmode": "overlay",
        "dragmode": False,
        "hovermode": "closest",
        "hoverlabel": {
            "align": "left",
            "bgcolor": palette["paper"],
            "bordercolor": palette["muted"],
            "font": {"family": FONT, "color": palette["ink"]},
        },
        "showlegend": bool(scene.legend),
        "legend": {
            "orientation": "h",
            "x": 0,
            "y": 1 + scene.headroom / scene.y.length,
            "yanchor": "bottom",
            "itemclick": False,
            "itemdoubleclick": False,
        },
    }


def _axis(ruler: Ruler, palette: Palette) -> dict[str, Any]:
    labels = [f"<b>{escaped(t.lines)}</b>" if t.bold else escaped(t.lines) for t in ruler.ticks]
    title_font = {"size": SIZE + 1, "color": palette["muted"]}
    return {
        "type": "linear",
        "range": [ruler.start, ruler.end],
        "fixedrange": True,
        "visible": bool(ruler.ticks or ruler.title),
        "automargin": True,
        "title": {"text": escaped(ruler.title), "standoff": 8, "font": title_font},
        "tickvals": [tick.at for tick in ruler.ticks],
        "ticktext": labels,
        "tickangle": -45 if ruler.slanted else 0,
        "ticklabelstandoff": 4,
        "showgrid": ruler.grid,
        "gridcolor": palette["faint"],
        "zeroline": False,
    }


def _trace(shape: Boxes | Stroke | Band | Dots) -> Trace:
    match shape:
        case Boxes():
            along, across = (shape.x0, shape.x1), (shape.y0, shape.y1)
            if not shape.horizontal:
                along, across = across, along
            lengths, centres = (along[1] - along[0]).tolist(), np.mean(across, axis=0).tolist()
            return _responses(shape.hover, shape.ids) | {
                "type": "bar",
                "orientation": "h" if shape.horizontal else "v",
                "x": lengths if shape.horizontal else centres,
                "y": centres if shape.horizontal else lengths,
                "base": along[0].tolist(),
                "width": np.nan_to_num(np.abs(across[1] - across[0])).tolist(),
                "marker": {"line": {"width": 0}} | _coloured(shape.colours, shape.opacity),
            }
        case Stroke():
            dash = "5px,4px" if shape.dashed else "solid"
            line = {"color": shape.colour, "width": shape.width, "dash": dash}
            return _scatter(shape, mode="lines", line=line, hoverinfo="skip")
        case Band():
            fill = {"fill": "toself", "fillcolor": _translucent(shape.colour, shape.opacity)}
            return _scatter(shape, mode="none", hoverinfo="skip", **fill)
        case Dots():
            marker = _coloured(shape.colours, np.full(len(shape.x), shape.opacity)) | {
                "size": shape.sizes,
                "symbol": SYMBOLS.get(shape.symbol, shape.symbol),
                "line": {"width": 0},
            }
            responses = _responses(shape.hover, shape.ids)
            return _scatter(shape, mode="markers", marker=marker, cliponaxis=False, **responses)


def _scatter(shape: Stroke | Band | Dots, **properties: Any) -> Trace:
    return {"type": "scatter", "x": shape.x.tolist(), "y": shape.y.tolist(), **properties}


def _translucent(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity:.3f})"


def _coloured(colours: Sequence[str], opacity: np.ndarray) -> dict[str, Any]:
    shades = [_translucent(*look) for look in zip(colours, opacity, strict=True)]
    return {"color": shades[0] if len(set(shades)) == 1 else shades, "opacity": 1}


def _responses(hover: Sequence[str] | None, ids: Ids | None) -> Trace:
    """Return what a trace needs to answer the pointer."""
    # Plotly dims whatever was not clicked; our charts mark the selection themselves.
    trace: Trace = {"hoverinfo": "skip", "unselected": {"marker": {"opacity": 1}}}
    if ids is not None:
        plain = [one.item() if isinstance(one, np.generic) else one for one in ids]
        trace |= {"hoverinfo": "none", "customdata": [[one] for one in plain]}
    if hover is not None:
        trace |= {"hoverinfo": "text", "hovertext": [_hover_text(text) for text in hover]}
    return trace


def _hover_text(text: str) -> str:
    lines = str(text).split("\n")
    return escaped(lines if max(map(len, lines)) <= 60 else wrap(text, HOVER_WIDTH))


def _is_plain(text: Text) -> bool:
    return len(text.lines) == 1 and not (text.fill or text.border or text.bold)


def _text_traces(texts: Sequence[Text], scene: Scene) -> list[Trace]:
    """Draw plain labels as one trace: the browser lays out each annotation apart, slowly."""
    if not texts:
        return []
    across = (scene.x.end - scene.x.start) / scene.x.length
    up = (scene.y.end - scene.y.start) / scene.y.length
    # Plotly hides a text whose point is outside the plot, as a label above a line's end would be.
    bottom, top = sorted((scene.y.start, scene.y.end))
    trace = {
        "type": "scatter",
        "mode": "text",
        "x": [text.x + text.shift[0] * across for text in texts],
        "y": [min(max(text.y - text.shift[1] * up, bottom), top) for text in texts],
        "text": [escaped(text.lines) for text in texts],
        "textposition": [f"{_AWAY[text.anchor]} {_AWAY[text.align]}" for text in texts],
        "textfont": {
            "size": [text.size + 0.5 for text in texts],
            "color": [text.colour for text in texts],
        },
        "cliponaxis": False,
    }
    return [trace | _responses(None, None)]


def _annotation(text: Text) -> dict[str, Any]:
    return {
        "x": text.x,
        "y": text.y,
        "text": escaped(text.lines),
        "font": {
            "size": text.size + 0.5,
            "color": text.colour,
            "weight": 700 if text.bold else 400,
        },
        "showarrow": False,
        "align": text.align,
        "xanchor": text.align,
        "yanchor": text.anchor,
        "xshift": text.shift[0],
        "yshift": -text.shift[1],
        "bgcolor": text.fill,
        "bordercolor": text.border,
        "borderwidth": text.border_width,
        "borderpad": max(text.padding - 1, 0),
    }


def _targets(texts: Sequence[Text], scene: Scene) -> list[Trace]:
    """Tile each label that has an id or hover text with unseen markers: only they report clicks."""
    tiles = []
    for text in texts:
        if text.id is None and text.hover is None:
            continue
        left, top, width, height = text.box
        side = min(width, height)
        for across in np.linspace(side / 2, width - side / 2, 2 * math.ceil(width / side) - 1):
            for down in np.linspace(side / 2, height - side / 2, 2 * math.ceil(height / side) - 1):
                x = text.x + (left + across) * (scene.x.end - scene.x.start) / scene.x.length
                y = text.y - (top + down) * (scene.y.end - scene.y.start) / scene.y.length
                tiles.append((x, y, side, text))
    if not tiles:
        return []
    xs, ys, sides, owners = zip(*tiles, strict=True)
    hover, ids = [owner.hover or "" for owner in owners], [owner.id for owner in owners]
    places = np.array(xs), np.array(ys), np.array(sides)
    return [_trace(Dots(*places, ["#000000"] * len(xs), "square", 0.0, hover, ids))]


def _legend_entry(entry: Entry) -> Trace:
    trace: Trace = {"type": "scatter", "x": [None], "y": [None], "name": escaped([entry.name])}
    if entry.sign in ("line", "dashes"):
        dash = "5px,4px" if entry.sign == "dashes" else "solid"
        return trace | {"mode": "lines", "line": {"color": entry.colour, "dash": dash}}
    symbol, colour = SYMBOLS.get(entry.sign, entry.sign), _translucent(entry.colour, entry.opacity)
    return trace | {"mode": "markers", "marker": {"color": colour, "symbol": symbol, "size": 11}}


def _key(key: Key, palette: Palette, above: float) -> dict[str, Any]:
    """Write the colour key as one line of text; Plotly's own colour bar needs three."""
    shades = blend(list(key.stops), np.linspace(0, 1, 9))
    ramp = "".join(f'<span style="color:{shade}">■</span>' for shade in shades)
    title = f'<span style="color:{palette["muted"]}">{escaped([key.title])}</span>'
    return {
        "text": f"{title}   {escaped([key.low])} {ramp} {escaped([key.high])}",
        "showarrow": False,
        "xref": "paper",
        "yref": "paper",
        "x": 1,
        "y": 1,
        "xanchor": "right",
        "yanchor": "top",
        "yshift": above,
    }
