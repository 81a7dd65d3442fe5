"""A term's points as the card prints them, with their band, over the spread of the rows."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from ntk_core._typing import Floats
from ntk_core.decisions.verdicts import class_names, positive_class
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.features.columns import NumberColumn
from ntk_core.figures.engine.chart import Axis, Bars, Chart, Line, Mark, Points, Ranges, Reference
from ntk_core.figures.engine.palette import Colour
from ntk_core.trees.interpretation import Interpretation
from ntk_core.trees.rules.card import ModelCard, how_tables_work
from ntk_core.trees.rules.listing import score_names
from ntk_core.trees.rules.points import Case, PrintedTable
from ntk_core.trees.standard_errors import term_spread
from ntk_core.wording import joined, percent, quoted, shortened

_BAND = 0.9
_HEIGHT = 170
_MOST_CASES = 16
_MOST_CLASSES = 5
_LONGEST_LABEL = 34
_BINS = 30
# The rows' histogram takes this share of the height.
_HISTOGRAM = 0.18


@dataclass(frozen=True, eq=False)
class _Drawn:
    """A term's (S, K) ``reach`` to the ends of its band, and its column's (N,) ``cells``."""

    term: PrintedTable
    reach: Floats
    cells: Floats
    weights: Floats

    @property
    def shares(self) -> Floats:
        """Of the rows in each slot, (S,)."""
        return self.term.table.slots.totals(self.cells, self.weights) / self.weights.sum()


def term_charts(result: Interpretation, card: ModelCard) -> Iterator[Chart]:
    """Draw every term of the interpretation's card, the most important first, on one scale."""
    gp, drawn = result.model.gp_, {}
    unit = ndtri((1 + _BAND) / 2)
    for term, own in zip(card.rules.terms, gp.terms, strict=True):
        errors = np.nan_to_num(np.linalg.norm(term_spread(gp, own), axis=2).T)
        drawn[term] = _Drawn(
            term, unit * errors, result.cells[:, own.at], result.row_weights.values
        )
    low = min((t.shown(t.table.points - d.reach).min() for t, d in drawn.items()), default=0)
    high = max((t.shown(t.table.points + d.reach).max() for t, d in drawn.items()), default=0)
    # The margin holds the bars' labels, and the histogram.
    limits = (low - 0.25 * (high - low), high + 0.2 * (high - low))
    for part, share in card.parts:
        if isinstance(part, PrintedTable):
            is_line = len(part.knots) > 1 and not (part.is_flag or part.is_banded)
            chart = (_curve if is_line else _cases)(card, drawn[part], limits)
            title = f"{part.name}: {percent(share)} of the effect"
            yield replace(chart, title=title, finding=_also_in_trees(card, part))


def _curve(card: ModelCard, drawn: _Drawn, limits: tuple[float, float]) -> Chart:
    term, names = drawn.term, score_names(card.rules.model)
    x, hover = term.table.slots.knots, [case.text() for case in term.knots]
    none = Reference(y=float(term.is_factor), dashed=False, colour="faint")
    marks: list[Mark] = [_histogram(drawn, limits), none]
    # Between two knots a factor bends, so its line needs more points.
    fine = np.interp(
        np.linspace(0, len(x) - 1, 1 + (len(x) - 1) * (6 if term.is_factor else 1)),
        range(len(x)),
        x,
    )
    for k, name in enumerate(names):
        y, reach = term.table.points[: len(x), k], drawn.reach[: len(x), k]
        colour: Colour = k if len(names) > 1 else "accent"
        low, middle, high = (
            term.shown(np.interp(fine, x, y + side * reach)) for side in (-1, 0, 1)
        )
        line = Line(fine, middle, colour=colour, name=name if len(names) > 1 else "")
        if reach.any() and len(names) <= _MOST_CLASSES:
            line = replace(line, low=low, high=high)
        marks += [line, Points(x, term.shown(y), colour=colour, hover=hover)]
    others = ", ".join(case.text(most=3) for case in term.groups)
    return Chart(
        "",
        marks,
        x=Axis(term.name, dates=term.column.kind == "date"),
        y=Axis("Factor" if term.is_factor else "Points", limits=limits),
        caption=f"Off the line: {others}." if others else "",
        height=_HEIGHT,
    )


def _histogram(drawn: _Drawn, limits: tuple[float, float]) -> Bars:
    """Rows past the first or last knot count at that knot, as they do for their points."""
    column, knots = drawn.term.column, drawn.term.table.slots.knots
    assert isinstance(column, NumberColumn)
    amounts = column.amounts(drawn.cells)
    known, edges = ~np.isnan(amounts), np.linspace(knots[0], knots[-1], _BINS + 1)
    if column.is_whole:
        width = np.ceil((knots[-1] - knots[0] + 1) / _BINS)
        edges = np.arange(knots[0] - 0.5, knots[-1] + width, width)
    clipped = amounts[known].clip(knots[0], knots[-1])
    sizes = np.histogram(clipped, edges, weights=drawn.weights[known])[0]
    heights = sizes / (sizes.max() or 1) * _HISTOGRAM * (limits[1] - limits[0])
    return Bars(
        heights,
        at=(edges[1:] + edges[:-1]) / 2,
        base=limits[0],
        horizontal=False,
        thickness=0.9 * (edges[1] - edges[0]),
        colour="muted",
        opacity=0.35,
    )


def _cases(card: ModelCard, drawn: _Drawn, limits: tuple[float, float]) -> Chart:
    term, model, half = drawn.term, card.rules.model, _MOST_CASES // 2
    entries, caption = list(term.entries(drawn.shares)), ""
    if len(entries) > _MOST_CASES:
        caption = f"The first and last {half} of {len(entries):,} cases. The card lists them all."
        entries = entries[:half] + entries[-half:]
    points = np.array([case.points for case, _ in entries])
    reach = np.array([drawn.reach[slots].max(0) for _, slots in entries])
    labels = [
        f"{_label(term, case)} ({percent(drawn.shares[slots].sum())})" for case, slots in entries
    ]
    hover, names = [case.text(most=12) for case, _ in entries], score_names(model)
    # Orange is towards the class to watch on every page, whichever way the score runs.
    is_turned = (
        isinstance(model, NeuralTreeClassifier) and positive_class(model) != model.gp_.favoured
    )
    marks: list[Mark] = [Reference(x=float(term.is_factor), dashed=False)]
    for k, (own, name) in enumerate(zip(points.T, names, strict=True)):
        middle, low, high = (term.shown(own + side * reach[:, k]) for side in (0, -1, 1))
        ranges = Ranges(middle, low, high, hover=hover)
        if len(names) > 1:
            marks.append(replace(ranges, slot=(k, len(names)), colour=k, name=name))
            continue
        colours: list[Colour] = ["positive" if (x > 0) != is_turned else "negative" for x in own]
        text = [case.amount.replace("-", "−") for case, _ in entries]
        marks.append(replace(ranges, colour=colours, text=text))
    return Chart(
        "", marks, x=Axis(_unit(card), limits=limits), y=Axis(categories=labels), caption=caption
    )


def terms_caption(card: ModelCard) -> str:
    """Say how to read all of `term_charts`."""
    model = card.rules.model
    effect = f"raise the predicted {model.target_name_}"
    if isinstance(model, NeuralTreeClassifier):
        favoured = quoted(class_names(model)[model.gp_.favoured])
        effect = f"favour {favoured if len(model.classes_) == 2 else 'their class'}"
    how = f"adds one column's points to the score, and more points {effect}"
    if model.family:
        how = f"multiplies the predicted {model.target_name_} by one column's factor"
    if model.gp_.scale:
        return (
            f"A term {how}. A line through a dot is a {_BAND:.0%} interval, and the share in "
            "brackets is that of the rows."
        )
    return (
        f"A term {how}. A band or a line through a dot is a {_BAND:.0%} interval. Grey bars, and "
        f"the shares in brackets, show where the rows lie. {how_tables_work(card.rules)}"
    )


def _also_in_trees(card: ModelCard, term: PrintedTable) -> str:
    trees = card.rules.model.gp_.trees
    numbers = [own.number for own in trees if any(t.at == term.table.at for t in own.tables)]
    if not numbers:
        return ""
    return f"{'Trees' if numbers[1:] else 'Tree'} {joined(numbers)} may raise this, or lower it."


def _unit(card: ModelCard) -> str:
    model = card.rules.model
    if not isinstance(model, NeuralTreeClassifier):
        return f"{'Factor on' if model.family else 'Change in'} {model.target_name_}"
    if len(model.classes_) > 2:
        return "Points"
    return f"Points towards {quoted(class_names(model)[model.gp_.favoured])}"


def _label(term: PrintedTable, case: Case) -> str:
    if case.is_knot:
        return case.values[0] if term.is_flag else "any amount"
    is_short = len(case.condition()) <= _LONGEST_LABEL
    return shortened(case.condition(None if is_short else 1).removeprefix("if "), _LONGEST_LABEL)
