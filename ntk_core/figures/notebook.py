"""Results as HTML with inline SVG, which a notebook shows with no script and no network."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING

import pandas as pd

from ntk_core.figures.engine.chart import Chart
from ntk_core.figures.engine.svg import to_svg
from ntk_core.figures.influence import importance_chart
from ntk_core.figures.tree_diagram import tree_diagram

if TYPE_CHECKING:
    from ntk_core.evaluation.model_report import ModelReport

WIDTH = 760

_MOST_TREES = 2
# The figures are drawn for white paper, whatever the notebook's theme.
_STYLE = f"max-width:{WIDTH}px;padding:12px;background:#fff;color:#222;font-family:sans-serif"


def report_html(report: ModelReport) -> str:
    """Show the scores beside the baselines', the columns that matter and the leading trees."""
    scores, trees = report.performance().scores, report.interpretation
    parts: list[str | pd.DataFrame | Chart] = [
        f"{report.summary.size} {scores.ours.sentence}",
        scores.frame(),
        *scores.sentences,
        *dict.fromkeys([*scores.notes, *report.summary.notes]),
    ]
    if report.influence.ranking:
        parts.append(importance_chart(report.influence, report.scale(), most=8))
    parts += [tree_diagram(trees.tree(n), width=WIDTH) for n in trees.ranking[:_MOST_TREES]]
    return to_html(f"Predicting {report.model.target_name_}", parts)


def to_html(title: str, parts: Iterable[str | pd.DataFrame | Chart]) -> str:
    """Set paragraphs, tables and figures under a title. All text stays text."""
    body = f"<h3>{escape(title)}</h3>{''.join(map(_part, parts))}"
    # Without these classes MathJax would set whatever stands between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{_STYLE}">{body}</div>'


def _part(part: str | pd.DataFrame | Chart) -> str:
    if isinstance(part, pd.DataFrame):
        return part.to_html(index=False, border=0)
    if isinstance(part, str):
        return f"<p>{escape(part)}</p>" if part else ""
    svg = to_svg(part, WIDTH)
    picture = svg[svg.index("<svg") :].replace("<svg", '<svg style="width:100%;height:auto"', 1)
    return f"<h4>{escape(part.title)}</h4>{_part(part.finding)}{picture}{_part(part.caption)}"
