"""What a tree of ramps has found: how one question changes what another does.

Every figure is of the whole model. It is taken on the rows that give each answer to one question,
with their answer to the other set in turn.

Shapes: N rows, C columns, K latents, G values drawn.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product

import numpy as np

from ntk_core._typing import Floats
from ntk_core.features.points import calendar_part
from ntk_core.metrics.splits import sample_positions
from ntk_core.trees.rules.listing import score_names
from ntk_core.trees.rules.points import PrintedTable
from ntk_core.trees.rules.questions import Question
from ntk_core.trees.tree_view import TreeView
from ntk_core.wording import brief_number, joined, quoted, signed_number

_ROWS = 200
# Two effects count as alike within this share of the larger.
_ALIKE = 0.1
_MOST_DRAWN = 12


@dataclass(frozen=True)
class Profile:
    """The mean score along one column, (G,), under the context's yes and under its no.

    Attributes:
        cells: (G,), increasing amounts. None where ``names`` holds labels instead.
    """

    table: PrintedTable
    cells: Floats | None
    names: tuple[str, ...]
    scores: tuple[Floats, Floats]


@dataclass(frozen=True, eq=False)
class Finding:
    """The tree's ``context`` question sets how much its ``subject`` matters."""

    view: TreeView
    context: Question
    subject: Question

    @classmethod
    def of(cls, view: TreeView) -> Finding | None:
        """Take the two questions that act together most. None where there are no two."""
        questions = view.rules.questions(view.number)
        pairs = [
            pair
            for pair in combinations(questions, 2)
            if pair[0].printed.column is not pair[1].printed.column
        ]
        if not pairs or not np.ptp(view.routing.tree.values):
            return None
        pair = pairs[0] if view.is_sum else max(pairs, key=lambda own: _strength(view, *own))
        simplest_first = sorted(
            pair, key=lambda own: (bool(own.printed.knots[2:]), len(own.printed.cases))
        )
        return cls(view, *(question.typical(view.cells) for question in simplest_first))

    @property
    def unit(self) -> str:
        """Such as 'the score of "bad"', or the target's name."""
        name = score_names(self.view.rules.model)[self.view.leading_latent]
        return f"the score of {quoted(name)}" if self.view.classes else name

    @cached_property
    def effects(self) -> list[float]:
        """What the subject's yes adds over its no, under the context's yes and under its no."""
        return [
            self._score(self._answering(rows, self.subject, True))
            - self._score(self._answering(rows, self.subject, False))
            for rows in self._groups
        ]

    @property
    def sentence(self) -> str:
        first = int(np.argmax(np.abs(self.effects)))
        rises = self.effects[first] > 0
        strong, weak = (self.effects[i] * (1 if rises else -1) for i in (first, 1 - first))
        there, otherwise = (self.context.condition(bool(i)) for i in (1 - first, first))
        how = "matters less"
        if weak < -_ALIKE * strong:
            how = "works the other way"
        elif weak > (1 - _ALIKE) * strong:
            how = "matters about as much"
        subject = self.subject
        does = f"adds {self._amount(weak)} to {self.unit}; where {there}, it adds "
        if self.view.multiplies:
            does = f"multiplies {self.unit} by {self._amount(weak)}; where {there}, by "
        text = (
            f"Where {otherwise}, {subject.name} {how}. There, {subject.name} "
            f"{subject.answer(rises)} rather than {subject.answer(not rises)} {does}"
            f"{self._amount(strong)}. "
            "These are the whole model's averages"
        )
        others = [n for n in _names(self.view) if n not in (self.context.name, subject.name)]
        return (
            f"{text}, and in this tree they vary with {joined(others)}." if others else f"{text}."
        )

    @cached_property
    def profile(self) -> Profile:
        printed = self.subject.printed
        at, slots = printed.table.at, printed.table.slots
        cells: Floats | None = None
        if slots.is_banded:
            values, names = np.array(slots.knots), tuple(printed.bands.values())
        elif slots.knots:
            tables = (table for table in self.view.rules.model.gp_.tables if table.at == at)
            values = cells = np.unique(np.concatenate([table.slots.knots for table in tables]))
            names = tuple(map(printed.word, values.tolist()))
        else:
            values, names = self._examples(printed)
        scores = []
        for group in self._groups:
            rows = np.tile(group, (len(values), 1, 1))
            rows[..., at] = values[:, None]
            found = np.array(list(map(self._score, rows)))
            scores.append(np.exp(found) if self.view.multiplies else found)
        return Profile(printed, cells, names, (scores[0], scores[1]))

    @cached_property
    def _groups(self) -> list[Floats]:
        """Some rows that give the context's yes, and some that give its no.

        They are real ones, since other columns may follow the context, as a weekday does a holiday.
        """
        cells, weights, groups = self.view.cells, self.view.row_weights, []
        for left in (True, False):
            if (is_named := self.context.is_named(cells, left)).any():
                groups.append(cells[is_named][weights[is_named].typical(_ROWS)])
            else:
                groups.append(self._answering(cells[weights.typical(_ROWS)], self.context, left))
        return groups

    def _score(self, cells: Floats) -> float:
        """Return the mean latent or, where effects multiply, the log of the mean rate."""
        latent = self.view.rules.model.latent_mean(cells)[:, self.view.leading_latent]
        return float(np.log(np.exp(latent).mean()) if self.view.multiplies else latent.mean())

    def _amount(self, amount: float) -> str:
        if self.view.multiplies:
            return brief_number(math.exp(amount))
        return signed_number(amount) if self.view.classes else brief_number(amount, signed=True)

    def _answering(self, rows: Floats, question: Question, left: bool) -> Floats:
        """Give rows the cells that `Question.condition` names, from real rows where some have."""
        table, answered = question.printed.table, rows.copy()
        cells = self.view.cells[question.is_named(self.view.cells, left), table.at]
        if not (len(cells) or table.slots.part):
            cells = table.slots.examples[question.ends(left)[:-1]]
        if len(cells):
            answered[:, table.at] = np.resize(
                cells[sample_positions(len(cells), len(rows))], len(rows)
            )
        return answered

    def _examples(self, printed: PrintedTable) -> tuple[Floats, tuple[str, ...]]:
        """Return a cell and its name for the commonest values of a table without knots."""
        cells, part = self.view.cells[:, printed.table.at], printed.table.slots.part
        cells = cells[np.isfinite(cells) & (cells >= 0 if printed.column.kind == "level" else True)]
        values = calendar_part(cells, part) if part else cells
        found, first, counts = np.unique(values, return_index=True, return_counts=True)
        kept = np.sort(np.argsort(-counts, kind="stable")[: None if part else _MOST_DRAWN])
        return cells[first[kept]], tuple(map(printed.word, found[kept].tolist()))


def finding_sentence(view: TreeView) -> str:
    """Say what a tree of ramps has found. Empty for any other."""
    if not view.is_exact:
        return ""
    if view.is_sum:
        return _sum_sentence(view)
    if not np.ptp(view.routing.tree.values):
        return "This tree does the same to every row."
    finding = Finding.of(view)
    text = finding.sentence if finding else f"This tree asks only about {joined(_names(view), 9)}."
    if view.number in view.rules.model.as_trained.gp_.shape.tree_index:
        return text
    return f"In training these columns each had a term; a later change made them a tree. {text}"


def _sum_sentence(view: TreeView) -> str:
    names, tables = joined(_names(view), 9), view.routing.tree.tables
    if len(view.shape.nodes) == 1:
        return f"This tree only draws {names}, which the card prints as a term."
    read = {table.at for table in tables}
    trees = view.rules.model.gp_.trees
    others = [tree.number for tree in trees if any(table.at in read for table in tree.tables)]
    drawn, combine = ("their product", "multiply") if view.multiplies else ("their sum", "add up")
    if len(view.classes) > 2:
        drawn = f"what they add to the score of {quoted(view.classes[view.leading_latent])}"
    if not others:
        return (
            f"The strongest terms, {names}, simply {combine}. This tree draws {drawn}, and the "
            "card prints them as terms."
        )
    return (
        f"The strongest terms are {names}. This tree draws {drawn}, and the card prints them as "
        f"terms. For what these columns do together with others, see "
        f"{'trees' if others[1:] else 'tree'} {joined(others)}."
    )


def _names(view: TreeView) -> list[str]:
    return list(dict.fromkeys(question.name for question in view.rules.questions(view.number)))


def _strength(view: TreeView, first: Question, second: Question) -> float:
    """Return the size, over the rows, of the product of two questions in the tree's output."""
    routing, total = view.routing, np.zeros(1)
    nodes = {
        own: [n for n in view.shape.children if view.rule(n) is own] for own in (first, second)
    }
    for a, b in product((0, 1), repeat=2):
        gates = dict(routing.gates)
        gates |= dict.fromkeys(nodes[first], np.full(len(view.cells), float(a)))
        gates |= dict.fromkeys(nodes[second], np.full(len(view.cells), float(b)))
        total = (
            total + (-1) ** (a + b) * routing.tree.route_by(gates.values()).outputs[view.shape.root]
        )
    spreads = [routing.gates[own[0]].std() for own in nodes.values()]
    return float(abs(routing.average(total)) * np.prod(spreads))
