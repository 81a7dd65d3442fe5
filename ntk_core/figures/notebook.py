"""Results as HTML with inline SVG, which a notebook shows with no script and no network."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING, TypeAlias

import pandas as pd
from plotly.graph_objects import Figure

from ntk_core.figures.engine.chart import Chart
from ntk_core.figures.engine.stack import stacked
from ntk_core.figures.engine.svg import to_svg
from ntk_core.figures.influence import importance_chart
from ntk_core.figures.sheet import STYLE, sheet_html
from ntk_core.figures.tree_diagram import tree_diagram
from ntk_core.figures.tree_panels import (
    panels,
    ranking_chart,
)
from ntk_core.trees.rules.sheet import Sheet, lay_out, why_no_sheet
from ntk_core.wording import counted

if TYPE_CHECKING:
    from ntk_core.evaluation.model_report import ModelReport
    from ntk_core.trees.interpretation import Interpretation
    from ntk_core.trees.rules.card import ModelCard
    from ntk_core.trees.tree_view import TreeView

WIDTH = 760

_Part: TypeAlias = str | pd.DataFrame | Chart | Sheet

_MOST_TREES = 2
# The figures are drawn for white paper, whatever the notebook's theme.
_STYLE = f"max-width:{WIDTH}px;padding:12px;background:#fff;color:#222;font-family:sans-serif"


def report_html(report: ModelReport) -> str:
    """Show the scores beside the baselines', the leading columns, the card and trees."""
    scores, trees = report.performance().scores, report.interpretation
    parts: list[_Part] = [
        f"{report.summary.size} {scores.ours.sentence} {report.split_sentence}",
        scores.frame(),
        *scores.sentences,
        *dict.fromkeys([*scores.notes, *report.summary.notes]),
    ]
    if report.influence.ranking:
        parts.append(importance_chart(report.influence, report.scale(), most=8))
    if not report.model.gp_.dense:
        parts.append(lay_out(trees.model_card()) or "")
    parts += [tree_diagram(trees.tree(n), width=WIDTH) for n in trees.ranking[:_MOST_TREES]]
    return to_html(f"Predicting {report.model.target_name_}", parts)


def interpretation_html(result: Interpretation) -> str:
    """Show the card, how the trees rank, and the leading ones."""
    trees, terms = result.ranking, len(result.terms)
    size = f"{counted(len(trees), 'tree')} with {counted(len(result.nodes), 'node')}"
    size = (size if trees else "no tree") + f", and {counted(terms, 'term')}" * bool(terms)
    parts: list[_Part] = [f"The model has {size}. {result.sample_note}"]
    if not result.model.gp_.dense:
        parts.append(lay_out(result.model_card()) or "")
    if trees:
        parts += [
            *(
                result.findings["finding"]
                if result.is_exact
                else [f"{result.agreement_sentence} {result.agreement_caution}"]
            ),
            ranking_chart(result),
            *(tree_diagram(result.tree(number), width=WIDTH) for number in trees[:_MOST_TREES]),
            "Any tree's whole figure is .plot(tree), and every rule is in .rules_text().",
        ]
    return to_html(f"Predicting {result.model.target_name_}", parts)


def card_html(card: ModelCard) -> str:
    title = f"Predicting {card.rules.model.target_name_}"
    return to_html(title, [lay_out(card) or why_no_sheet(card.rules)])


def tree_figure(view: TreeView, dark: bool) -> Figure:
    """Return the paper's Figure 2 for one tree: its diagram above its panels."""
    return stacked([tree_diagram(view, width=WIDTH), *panels(view).values()], dark, WIDTH)


def to_html(title: str, parts: Iterable[_Part]) -> str:
    """Set paragraphs, tables and figures under a title. All text stays text."""
    body = f"<h3>{escape(title)}</h3>{''.join(map(_part, parts))}"
    # Without these classes MathJax would set whatever stands between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{_STYLE}">{body}</div>'


def _part(part: _Part) -> str:
    if isinstance(part, Sheet):
        return STYLE + sheet_html(part)
    if isinstance(part, pd.DataFrame):
        return part.to_html(index=False, border=0)
    if isinstance(part, str):
        return f"<p>{escape(part)}</p>" if part else ""
    svg = to_svg(part, WIDTH)
    picture = svg[svg.index("<svg") :].replace("<svg", '<svg style="width:100%;height:auto"', 1)
    return f"<h4>{escape(part.title)}</h4>{_part(part.finding)}{picture}{_part(part.caption)}"
