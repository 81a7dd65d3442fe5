"""The columns that matter, the merges, and the four panels of each tree that matters."""

from collections.abc import Iterator
from dataclasses import replace

from ntk_core.evaluation.model_report import ModelReport
from ntk_core.explanations.effects import measure_effect
from ntk_core.figures.influence import beeswarm_chart, effect_chart, importance_chart
from ntk_core.figures.tree_diagram import tree_diagram
from ntk_core.figures.tree_panels import (
    leaf_effect_chart,
    leaf_value_chart,
    path_chart,
    ranking_chart,
    weight_chart,
)
from ntk_core.metrics.rows import rows_text
from ntk_core.report.brief import Brief
from ntk_core.report.document import (
    Bullets,
    Caution,
    Element,
    Figures,
    Grid,
    Heading,
    Paragraph,
    Together,
    in_pairs,
)
from ntk_core.report.sections.history import history
from ntk_core.report.sections.summary import agreement_sentence, card
from ntk_core.report.typesetting import LINE_WIDTH
from ntk_core.trees.interpretation import Interpretation
from ntk_core.trees.merge_wording import merge_table
from ntk_core.wording import counted, percent

_MOST_TREES = 16
_TREES_OF_MANY = 4
_MOST_MERGES = 4
_SHORT_HEATMAP = 8
_EFFECT_CURVES = 4


def trees(report: ModelReport, brief: Brief) -> Iterator[Element]:
    result = report.interpretation
    if not result.ranking:
        yield from _without_trees(report, brief)
        return
    leading = result.leading_trees
    drawn = leading if len(leading) <= _MOST_TREES else leading[:_TREES_OF_MANY]
    yield Paragraph(_introduction(report, len(drawn)))
    yield Figures.wide(ranking_chart(result))
    yield from _columns(report, brief)
    yield from _merges(report)
    for number in drawn:
        yield Together(list(_tree(result, number)))
    yield from _rules_unless_printed(report, brief)


def _merges(report: ModelReport) -> Iterator[Element]:
    result = report.interpretation
    yield Heading("Merges and corrections")
    yield Paragraph("A merge replaces a node with one leaf or one of its sides, without a refit.")
    yield from history(report)
    yield Paragraph(result.merge_sentence)
    yield Grid.of(merge_table(result.model, result.merges), "Merges suggested", most=_MOST_MERGES)


def _without_trees(report: ModelReport, brief: Brief) -> Iterator[Element]:
    found = report.summary
    yield Paragraph(found.size) if found.terms else Caution(found.emptiness)
    yield from _columns(report, brief)
    yield from _rules_unless_printed(report, brief)
    yield Heading("Merges and corrections")
    yield from history(report)


def _rules_unless_printed(report: ModelReport, brief: Brief) -> Iterator[Element]:
    if "card" not in brief.sections:
        yield Heading("Every rule")
        yield from card(report, brief)


def _introduction(report: ModelReport, drawn: int) -> str:
    result = report.interpretation
    kind = report.kind_of(report.explained)
    rows = f"{result.total_rows:,} {rows_text(kind, f'{result.noun}s')}"
    leading = len(result.leading_trees)
    which = "Each is drawn below" if drawn == leading else f"The first {drawn} are drawn below"
    return (
        f"{report.summary.size} Nine tenths of the trees' effect comes from "
        f"{counted(leading, 'tree')}. {which}, on {rows}. "
        f"{result.sample_note} {agreement_sentence(report)}"
    ).replace("  ", " ")


def _columns(report: ModelReport, brief: Brief) -> Iterator[Element]:
    influence, scale = report.influence, report.scale(brief.label)
    if not influence.ranking:
        return
    yield Heading("Which columns matter")
    importance = replace(importance_chart(influence, scale), title="Their mean effect")
    yield from in_pairs([importance, beeswarm_chart(influence, scale)])
    if report.summary.trees and not report.model.gp_.dense:
        return  # The card has each column's points, and each tree takes a page.
    names = [influence.columns[i].name for i in influence.ranking[:_EFFECT_CURVES]]
    effects = (measure_effect(report.model, influence, name, scale) for name in names)
    yield from in_pairs([effect_chart(effect) for effect in effects])


def _tree(result: Interpretation, number: int) -> Iterator[Element]:
    view = result.tree(number)
    yield Heading(f"Tree {number}: {percent(view.importance)} of the effect")
    yield Figures.wide(replace(tree_diagram(view, width=LINE_WIDTH), title=""))
    panels = [leaf_value_chart(view), leaf_effect_chart(view), path_chart(view), weight_chart(view)]
    if len(panels[-1].y.categories or ()) > _SHORT_HEATMAP:
        yield Figures([panels[:-1], panels[-1:]])
    else:
        yield Figures([panels[:2], panels[2:]])
    reading = result.reading(number)
    yield Bullets(list(filter(None, (*reading.routes, reading.minor))))
