"""Set several charts one above another, in one Plotly figure."""

from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from ntk_core.figures.engine.chart import Chart
from ntk_core.figures.engine.layout import lay_out
from ntk_core.figures.engine.palette import DARK, LIGHT
from ntk_core.figures.engine.plotly import escaped, to_plotly

_TITLE = 44
_MARGIN = 16


def stacked(charts: Sequence[Chart], dark: bool, width: float) -> go.Figure:
    """Return a figure in which each chart keeps its title, its axes and its legend."""
    palette = DARK if dark else LIGHT
    parts = [to_plotly(chart, dark, width).to_dict() for chart in charts]
    height = sum(_TITLE + part["layout"]["height"] for part in parts)
    traces: list[dict[str, Any]] = []
    layout = parts[0]["layout"] | {
        "width": width + 2 * _MARGIN,
        "height": height + 2 * _MARGIN,
        "margin": dict.fromkeys("lrtb", _MARGIN),
        "paper_bgcolor": palette["paper"],
        "showlegend": True,
        "annotations": [],
    }
    top = height
    for number, (chart, part) in enumerate(zip(charts, parts, strict=True), 1):
        own, suffix = part["layout"], str(number) if number > 1 else ""
        x, y, legend = (name + suffix for name in ("x", "y", "legend"))
        scene = lay_out(chart, palette, width)
        left, high = scene.y.margin / width, top - _TITLE - own["margin"]["t"]
        low = high - scene.y.length
        layout[f"xaxis{suffix}"] = own["xaxis"] | {"domain": [left, 1], "anchor": y}
        layout[f"yaxis{suffix}"] = own["yaxis"] | {
            "domain": [max(low, 0) / height, high / height],
            "anchor": x,
        }
        layout[legend] = own["legend"] | {"x": left, "y": (high + scene.headroom) / height}
        traces += [trace | {"xaxis": x, "yaxis": y, "legend": legend} for trace in part["data"]]
        for note in own.get("annotations", ()):
            axes = (f"{x} domain", f"{y} domain") if note.get("xref") == "paper" else (x, y)
            layout["annotations"].append(note | {"xref": axes[0], "yref": axes[1]})
        layout["annotations"].append(_title(chart.title, (top - _TITLE + 4) / height))
        top -= _TITLE + own["height"]
    return go.Figure(traces, layout)


def _title(text: str, y: float) -> dict[str, Any]:
    place = {"xref": "paper", "yref": "paper", "x": 0, "y": y}
    look = {"xanchor": "left", "yanchor": "bottom", "showarrow": False}
    return {"text": f"<b>{escaped([text])}</b>"} | place | look
