"""The columns that matter, the four panels of each tree that matters, and the merges."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from ntk_core.estimators.fitted import Model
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
from ntk_core.report.sections.summary import agreement_sentence
from ntk_core.report.typesetting import LINE_WIDTH
from ntk_core.trees.interpretation import Interpretation
from ntk_core.trees.merge_wording import merge_table
from ntk_core.trees.reading import effect_text
from ntk_core.trees.rules.book import Rule
from ntk_core.trees.rules.card import HOW_POINTS_WORK
from ntk_core.trees.rules.points import PointsRule, PrintedTable
from ntk_core.trees.tree_view import TreeView
from ntk_core.wording import counted, percent

_MOST_TREES = 16
_TREES_OF_MANY = 4
_MOST_RULES = 64
_MOST_TERMS = 3
_LONGEST_RULE = 450
_MOST_MERGES = 8
_SHORT_HEATMAP = 8
_EFFECT_CURVES = 4
_ABRIDGED = "The export of the rules, on the Simplify page, holds every abridged rule in full."


def trees(report: ModelReport, brief: Brief) -> Iterator[Element]:
    result = report.interpretation
    if not result.ranking:
        yield Caution(report.summary.emptiness)
        yield _applied_merges(report.model)
        return
    leading = result.leading_trees
    drawn = leading if len(leading) <= _MOST_TREES else leading[:_TREES_OF_MANY]
    yield Paragraph(_introduction(report, len(drawn)))
    yield Figures.wide(ranking_chart(result))
    yield from _columns(report, brief)
    for number in drawn:
        yield Together(list(_tree(result, number)))
    yield Heading("Every rule")
    if len(result.nodes) <= _MOST_RULES:
        yield _rules(result)
    else:
        yield Paragraph(f"The model's {len(result.nodes):,} nodes are too many to print.")
    yield Heading("Merges")
    yield Paragraph(
        "A merge replaces a node with one leaf or with one of its sides, and needs no refit. "
        + result.merge_sentence
    )
    yield Grid.of(merge_table(result.model, result.merges), "Merges suggested", most=_MOST_MERGES)
    yield _applied_merges(report.model)


def _introduction(report: ModelReport, drawn: int) -> str:
    result = report.interpretation
    kind = report.kind_of(report.explained)
    leading = len(result.leading_trees)
    which = "Each is drawn below" if drawn == leading else f"The first {drawn} are drawn below"
    return (
        f"{report.summary.size} Nine tenths of the trees' effect comes from "
        f"{counted(leading, 'tree')}. {which}, on {counted(result.total_rows, f'{kind} row')}. "
        f"{result.sample_note} {agreement_sentence(report)}"
    ).replace("  ", " ")


def _columns(report: ModelReport, brief: Brief) -> Iterator[Element]:
    influence, scale = report.influence, report.scale(brief.label)
    if not influence.ranking:
        return
    yield Heading("Which columns matter")
    importance = replace(importance_chart(influence, scale), title="Their mean effect")
    yield from in_pairs([importance, beeswarm_chart(influence, scale)])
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
        yield from in_pairs(panels)
    reading = result.reading(number)
    yield Bullets(list(filter(None, (*reading.routes, reading.minor))))


def _rules(result: Interpretation) -> Grid:
    rows, notes = [], {}
    for view in map(result.tree, result.ranking):
        for node, children in view.shape.children.items():
            rule = view.rule(node)
            parts: list[Rule | PrintedTable]
            if isinstance(rule, PointsRule) and len(rule.tables) <= _MOST_TERMS:
                lines, parts = [f"{rule.headline()}, from"], list(rule.tables)
                notes["points"] = HOW_POINTS_WORK
            else:
                lines, parts = [], [rule]
            for part in parts:
                if len(text := part.text()) > _LONGEST_RULE:
                    text, notes["long"] = f"{part.summary()} (abridged)", _ABRIDGED
                lines.append(text)
            yes, no = (_end(view, child) for child in children)
            rows.append([view.number, node, "\n• ".join(lines) + f"\nYes: {yes}.  No: {no}."])
    frame = pd.DataFrame(rows, columns=["Tree", "Node", "Rule"])
    return Grid.of(frame, note=" ".join(notes.values()), most=_MOST_RULES)


def _end(view: TreeView, position: int) -> str:
    if not view.shape.is_leaf(position):
        return view.name(position)
    return f"{view.name(position)}, {effect_text(view, position)}"


def _applied_merges(model: Model) -> Element:
    if not model.merges_:
        return Paragraph("No merge has been applied: the model is as training left it.")
    applied = merge_table(model, pd.DataFrame(list(model.merges_)))
    note = "Each merge was measured alone, on the model as it stood when the merge was suggested."
    return Grid.of(applied, "Merges applied", note, most=_MOST_RULES)
