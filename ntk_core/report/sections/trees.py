"""The columns that matter, the merges, and the four panels of each tree that matters."""

from collections.abc import Iterator
from dataclasses import replace

from ntk_core.evaluation.model_report import ModelReport
from ntk_core.explanations.effects import measure_effect
from ntk_core.figures.findings import finding_chart
from ntk_core.figures.influence import beeswarm_chart, effect_chart, importance_chart
from ntk_core.figures.tree_diagram import tree_diagram
from ntk_core.figures.tree_panels import (
    panels,
    ranking_chart,
)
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
from ntk_core.report.sections.evidence import evidence, terms
from ntk_core.report.sections.history import history
from ntk_core.report.sections.summary import agreement_sentence, card
from ntk_core.report.typesetting import LINE_WIDTH
from ntk_core.trees.findings import Finding
from ntk_core.trees.merge_wording import merge_table
from ntk_core.wording import counted, percent

_MOST_TREES = 16
_TREES_OF_MANY = 4
_TREES_OF_RAMPS = 2
_MOST_MERGES = 4
_SHORT_HEATMAP = 8
_EFFECT_CURVES = 4
_LOW = 170


def trees(report: ModelReport, brief: Brief) -> Iterator[Element]:
    result = report.interpretation
    if not result.ranking:
        yield from _without_trees(report, brief)
        return
    leading = result.leading_trees
    drawn = leading if len(leading) <= _MOST_TREES else leading[:_TREES_OF_MANY]
    drawn = drawn[:_TREES_OF_RAMPS] if result.is_exact else drawn
    yield Paragraph(_introduction(report, len(drawn)))
    if len(result.ranking) > 1 or not result.is_exact:
        yield Figures.wide(ranking_chart(result))
    yield from _columns(report, brief)
    yield from terms(report, brief)
    for number in drawn:
        yield Together(list(_tree(report, number)))
    if result.is_exact and (others := [n for n in result.ranking if n not in drawn]):
        yield Heading("What the other trees found")
        yield from _findings(report, others)
    yield from _merges(report)
    yield from evidence(report, brief)
    yield from _rules_unless_printed(report, brief)


def _findings(report: ModelReport, numbers: list[int]) -> Iterator[Element]:
    charts = []
    for number in numbers:
        if finding := Finding.of(report.interpretation.tree(number)):
            chart = finding_chart(finding)
            title = f"Tree {number}: {chart.title}"
            charts.append(
                replace(
                    chart,
                    title=title,
                    finding=report.finding(number),
                    height=_LOW if chart.y.categories is None else None,
                )
            )
        else:
            yield Paragraph(f"Tree {number}: {report.finding(number)}")
    yield from in_pairs(charts)


def _merges(report: ModelReport) -> Iterator[Element]:
    result = report.interpretation
    yield Heading("Merges and corrections")
    yield Paragraph("A merge replaces a node with one leaf or one of its sides, without a refit.")
    yield from history(report)
    yield Paragraph(result.merge_sentence)
    yield Grid.of(merge_table(result.model, result.merges), "Merges suggested", most=_MOST_MERGES)


def _without_trees(report: ModelReport, brief: Brief) -> Iterator[Element]:
    found = report.summary
    if not found.terms:
        yield Caution(found.emptiness)
    elif "summary" not in brief.sections:
        yield Paragraph(found.size)
    yield from terms(report, brief)
    yield from evidence(report, brief)
    yield from _rules_unless_printed(report, brief)
    yield Heading("Merges and corrections")
    yield from history(report)


def _rules_unless_printed(report: ModelReport, brief: Brief) -> Iterator[Element]:
    if "card" not in brief.sections:
        yield Heading("Every rule")
        yield from card(report, brief)


def _introduction(report: ModelReport, drawn: int) -> str:
    result = report.interpretation
    rows = report.explained_rows
    leading = len(result.leading_trees)
    if len(result.ranking) == 1 and result.is_exact:
        return f"{report.summary.size} The figures are on {rows}. {result.sample_note}".strip()
    which = "Each is drawn below" if drawn == leading else f"The first {drawn} are drawn below"
    return (
        (
            f"{report.summary.size} Nine tenths of the trees' effect comes from "
            f"{counted(leading, 'tree')}. {which}, on {rows}. "
            f"{result.sample_note} {agreement_sentence(report)}"
        )
        .replace("  ", " ")
        .strip()
    )


def _columns(report: ModelReport, brief: Brief) -> Iterator[Element]:
    if not report.model.gp_.trees:
        return  # The card gives each term's share, and the terms are drawn as they are.
    influence, scale = report.influence, report.scale(brief.label)
    if not influence.ranking:
        return
    yield Heading("Which columns matter")
    importance = replace(importance_chart(influence, scale), title="Their mean effect")
    yield from in_pairs([importance, beeswarm_chart(influence, scale)])
    if report.model.gp_.tables:
        return  # Its terms and trees are drawn as they are.
    names = [influence.columns[i].name for i in influence.ranking[:_EFFECT_CURVES]]
    effects = (measure_effect(report.model, influence, name, scale) for name in names)
    yield from in_pairs([effect_chart(effect) for effect in effects])


def _tree(report: ModelReport, number: int) -> Iterator[Element]:
    result = report.interpretation
    view = result.tree(number)
    yield Heading(f"Tree {number}: {percent(view.importance)} of the effect")
    if view.is_exact:
        yield Paragraph(report.finding(number))
    yield Figures.wide(replace(tree_diagram(view, width=LINE_WIDTH), title=""))
    named = panels(view)
    charts = list(named.values())
    if view.is_exact:
        # The picture of a plain sum would only repeat the terms'.
        found = [named["finding"]] if "finding" in named and not view.is_sum else []
        low = [replace(own, height=None if own.y.categories else _LOW) for own in found]
        yield Figures([[named["values"], named["paths"]], [*low, named["weights"]]])
    elif len(charts[-1].y.categories or ()) > _SHORT_HEATMAP:
        yield Figures([charts[:-1], charts[-1:]])
    else:
        yield Figures([charts[:2], charts[2:]])
    reading = result.reading(number)
    yield Bullets(list(filter(None, (*reading.routes, reading.minor))))
