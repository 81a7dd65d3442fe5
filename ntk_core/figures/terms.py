"""A term's points, drawn exactly as the card prints them."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ntk_core.decisions.verdicts import class_names, positive_class
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.figures.engine.chart import Axis, Bars, Chart, Heatmap, Line, Mark, Points, Reference
from ntk_core.figures.engine.palette import Colour
from ntk_core.trees.rules.card import HOW_POINTS_WORK, ModelCard
from ntk_core.trees.rules.listing import score_names
from ntk_core.trees.rules.points import Case, PrintedTable
from ntk_core.wording import percent, quoted

_HEIGHT = 170
_MOST_CASES = 16
_MOST_CLASSES_NAMED = 12


def term_charts(card: ModelCard) -> Iterator[Chart]:
    """Draw every term, the most important first. Those of one score share their axis."""
    points = [term.table.points for term in card.rules.terms]
    low = min((table.min() for table in points), default=0)
    high = max((table.max() for table in points), default=0)
    # The margin holds the bars' labels.
    limits = (low - 0.2 * (high - low), high + 0.2 * (high - low))
    axis = Axis(_unit(card), limits=limits if high > low else None)
    for term, share in card.parts:
        if isinstance(term, PrintedTable):
            title = f"{term.name}: {percent(share)} of the effect"
            yield (_curve if len(term.knots) > 1 else _cases)(card, term, title, axis)


def _curve(card: ModelCard, term: PrintedTable, title: str, axis: Axis) -> Chart:
    x, names = term.table.slots.knots, score_names(card.rules.model)
    marks: list[Mark] = [Reference(y=0, dashed=False, colour="faint")]
    for k, y in enumerate(term.table.points[: len(x)].T):
        colour: Colour = k if len(names) > 1 else "accent"
        name = names[k] if 1 < len(names) <= _MOST_CLASSES_NAMED else ""
        hover = [case.text() for case in term.knots]
        marks += [Line(x, y, colour=colour, name=name), Points(x, y, colour=colour, hover=hover)]
    others = ", ".join(case.text(most=3) for case in term.groups)
    return Chart(
        title,
        marks,
        x=Axis(term.name, dates=term.column.kind == "date"),
        y=Axis("Points", limits=axis.limits),
        caption=f"Off the line: {others}." if others else "",
        height=_HEIGHT,
    )


def _cases(card: ModelCard, term: PrintedTable, title: str, axis: Axis) -> Chart:
    cases, half = term.cases, _MOST_CASES // 2
    caption = ""
    if len(cases) > _MOST_CASES:
        caption = f"The first and last {half} of {len(cases):,} cases. The card lists them all."
        cases = cases[:half] + cases[-half:]
    y = Axis(categories=[_label(case) for case in cases])
    points = np.array([case.points for case in cases])
    if points.shape[1] > 1:
        text = [[f"{value:+g}".replace("-", "−") for value in row] for row in points]
        x = Axis(categories=score_names(card.rules.model))
        return Chart(title, [Heatmap(points, text=text)], x=x, y=y, caption=caption)
    model = card.rules.model
    # Orange is towards the class to watch on every page, whichever way the score runs.
    is_turned = isinstance(model, NeuralTreeClassifier) and positive_class(model) != card.favoured
    colours: list[Colour] = [
        "positive" if (value > 0) != is_turned else "negative" for value in points[:, 0]
    ]
    labels = [case.amount.replace("-", "−") for case in cases]
    bars = Bars(points[:, 0], colour=colours, text=labels, hover=[c.text(most=12) for c in cases])
    return Chart(title, [bars, Reference(x=0, dashed=False)], x=axis, y=y, caption=caption)


def terms_caption(card: ModelCard) -> str:
    """Say how to read all of `term_charts`."""
    model = card.rules.model
    effect = f"raise the predicted {model.target_name_}"
    if isinstance(model, NeuralTreeClassifier):
        favoured = quoted(class_names(model)[card.favoured])
        effect = f"favour {favoured if len(model.classes_) == 2 else 'their class'}"
    adds = f"A term adds one column's points to the score, and more points {effect}."
    return f"{adds} {HOW_POINTS_WORK}"


def _unit(card: ModelCard) -> str:
    model = card.rules.model
    if not isinstance(model, NeuralTreeClassifier):
        return f"Change in {model.target_name_}"
    return f"Points towards {quoted(class_names(model)[card.favoured])}"


def _label(case: Case) -> str:
    return "any amount" if case.is_knot else case.condition(most=1).removeprefix("if ")
