"""The whole model, line by line, with how to work a prediction out from it.

Shapes: N rows, C columns, K latents.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ntk_core._typing import Floats
from ntk_core.features.directions import directions_text
from ntk_core.kernel.shape import TreeShape
from ntk_core.trees.rules.book import Rulebook
from ntk_core.trees.rules.listing import decision_text, position_name, score_names
from ntk_core.trees.rules.points import PointsRule, PrintedTable
from ntk_core.wording import number_text

_LINES = (
    "Between two listed values a number's points run in proportion; beyond the first or last "
    "they stay the same."
)
_UNLISTED = (
    "Whatever is not listed, such as a missing value or a new level, gets the "
    'points of "anything else", or 0 where there is no such entry.'
)
HOW_POINTS_WORK = f"{_LINES} {_UNLISTED}"
_BANDS = "Every amount in a band counts the same."
_TREE_POINTS = "A tree's points only answer its questions, and are not added to the score."
HOW_TREES_WORK = (
    "In each tree, a question's answer is part yes and the rest no: yes is 1, and no is 0. "
    "Multiply each leaf's amount by the parts of the answers beside it, and add all these up. "
    'If A is yes and B is 30% yes, the leaf "A yes, B no" counts 1 × 0.7 of its amount.'
)
_HOW_FACTORS_WORK = (
    "Between two listed values a number's factor changes by the same percentage with each step: "
    "a share s of the way from the factor f to the factor g, it is f × ((g / f) to the power s). "
    "Beyond the first or last it stays the same. Whatever is not listed, such as a missing value "
    'or a new level, gets the factor of "anything else", or 1 where there is no such entry.'
)
_HOW_TREES_MULTIPLY = (
    "In each tree, a question's answer is part yes and the rest no: yes is 1, and no is 0, and "
    "between two listed values it runs in proportion. A leaf's share is the product of the parts "
    "of the answers beside it. Multiply by each leaf's factor to the power of its share. "
    'If A is yes and B is 30% yes, the leaf "A yes, B no" has a share of 1 × 0.7.'
)
_FACTORS = "Each class gets that sum times its factor."


class Line(NamedTuple):
    """``kind`` is "base", "tree", "points", "node", "leaf", "factors" or "term"."""

    kind: str
    text: str
    indent: int = 0
    tree: int | None = None
    column: str | None = None
    importance: float | None = None


class Part(NamedTuple):
    """A tree's number or a term, with its share of the model's effect."""

    subject: int | PrintedTable
    importance: float


@dataclass(frozen=True, eq=False)
class ModelCard:
    """What the text, the pages and the PDF print of a model.

    Attributes:
        parts: The most important first.
        fidelity: Sentences on how near the card's predictions are to the model's.
    """

    rules: Rulebook
    parts: tuple[Part, ...]
    fidelity: str

    @classmethod
    def of(
        cls,
        rules: Rulebook,
        of_trees: Mapping[int, float],
        of_terms: Sequence[float],
        fidelity: str,
    ) -> ModelCard:
        """``of_trees`` and ``of_terms`` are the importances."""
        printed = (tree.number for tree in rules.model.gp_.trees)
        parts = [*(Part(n, of_trees[n]) for n in printed), *map(Part, rules.terms, of_terms)]
        return cls(rules, tuple(sorted(parts, key=lambda part: -part.importance)), fidelity)

    def __repr__(self) -> str:
        return f"ModelCard(trees={len(self.rules.model.gp_.trees)}, terms={len(self.rules.terms)})"

    def _repr_html_(self) -> str:
        from ntk_core.figures.notebook import card_html

        return card_html(self)

    def score(self, X: Any) -> Floats:
        """Return the score that the card gives each row, (N,), or (N, K) for many classes.

        Where effects multiply, that is the product of the base and the factors.
        """
        scores = self.rules.predict(self.rules.model.read_cells(X))
        scores = np.exp(scores) if self.rules.model.family else scores
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def frame(self) -> pd.DataFrame:
        """Return the base score, then the trees and terms, with one row for each `Line`."""
        frame = pd.DataFrame(self._lines())
        return frame.astype({"tree": "Int64", "column": "str", "importance": float})

    def text(self) -> str:
        self.rules.require_exportable()
        title = f"Rules for {self.rules.model.target_name_}"
        lines = [title, "", *self.steps(f"the {self._start}"), *self.directions, self.fidelity]
        last = ""
        for line in self._lines():
            if not line.indent and (line.kind, last) != ("term", "term"):
                lines.append("")
            lines.append("  " * line.indent + line.text)
            last = line.kind
        return "\n".join(lines) + "\n"

    def steps(self, start: str) -> Iterator[str]:
        """Say how to work a prediction out. ``start`` names or prints the base score."""
        rules = self.rules
        trees = rules.model.gp_.trees
        if rules.model.family:
            yield from self._steps_with_factors(start)
            return
        if rules.table_count:
            yield f"Look the row up in every table. {how_tables_work(rules)}"

        first = f"Start from {start}."
        if len(rules.base) > 1:
            order = "; ".join(f'"{name}"' for name in score_names(rules.model))
            first += f" Each class has its own score, and brackets hold them as ({order})."
        yield first

        if trees:
            walk = "In each tree, find the row's leaf and add its amount."
            if rules.model.gp_.is_exact:
                walk = HOW_TREES_WORK if len(rules.base) == 1 else f"{HOW_TREES_WORK} {_FACTORS}"
            if any(rules.shared_tables(tree.number) for tree in trees):
                walk += f" {_TREE_POINTS}"
            yield walk
        if rules.terms and trees:
            yield "Add the row's points from every table outside the trees."
        elif rules.terms:
            yield "Add the row's points from every table."
        yield self.decision

    def _steps_with_factors(self, start: str) -> Iterator[str]:
        rules, trees = self.rules, self.rules.model.gp_.trees
        yield f"Start from {start}."
        if rules.terms:
            tables = "every table outside the trees" if trees else "every table"
            yield f"Multiply by the row's factor from {tables}. {how_tables_work(rules)}"
        if any(rules.shared_tables(tree.number) for tree in trees):
            yield f"{_HOW_TREES_MULTIPLY} {_TREE_POINTS} {HOW_POINTS_WORK}"
        elif trees:
            yield _HOW_TREES_MULTIPLY
        yield self.decision

    @property
    def decision(self) -> str:
        """How a score becomes a prediction."""
        return decision_text(self.rules.model)

    @property
    def directions(self) -> list[str]:
        """A sentence for each way in which the model's directions run."""
        model = self.rules.model
        turn = 2 * model.gp_.favoured - 1
        score = "the prediction" if model.family else "the score"
        signs = {name: turn * sign for name, sign in model.directions_.items()}
        columns = [column for column in model.encoder_.columns if column.name in signs]
        return directions_text(columns, signs, score)

    @property
    def _start(self) -> str:
        if self.rules.model.family:
            return "base"
        # Under a scaling, the base score is the one that stands for the stated odds.
        return "starting points" if self.rules.model.gp_.scale else "base score"

    def _lines(self) -> Iterator[Line]:
        rules = self.rules
        rules.require_exportable()
        yield Line(
            "base", f"{self._start.capitalize()}: {_amounts(rules, rules.shown(rules.base))}"
        )
        for subject, share in self.parts:
            if isinstance(subject, PrintedTable):
                yield Line("term", subject.text(), 0, None, subject.column.name, share)
            else:
                yield Line("tree", f"Tree {subject}", 0, subject, None, share)
                yield from _tree(rules, subject)


def how_tables_work(rules: Rulebook) -> str:
    """Say how to read the tables that this card has."""
    gp = rules.model.gp_
    amounts = [table.slots.is_banded for table in gp.tables if table.slots.knots]
    bands = [_BANDS] if any(amounts) else []
    if gp.multiplies:
        return " ".join([*bands, _HOW_FACTORS_WORK])
    lines = [] if gp.scale or (amounts and all(amounts)) else [_LINES]
    return " ".join([*bands, *lines, _UNLISTED])


def _tree(rules: Rulebook, number: int) -> Iterator[Line]:
    for table in rules.shared_tables(number):
        yield Line(
            "points",
            f"points for {rules.title_of(number, table)}: {table.cases_text()}",
            1,
            number,
            table.column.name,
        )
    tree = rules.model.gp_.tree(number)
    if not tree.is_exact:
        yield from _branch(rules, tree.shape, tree.shape.root, "", 1)
        return
    for question in rules.questions(number):
        column = question.printed.column.name if question.gate.is_direct else None
        yield Line("node", f"question {question.letter}, {question.text()}", 1, number, column)
    verb = "×" if rules.model.family else "add"
    for at, amount in zip(tree.shape.leaf_positions, rules.shown(tree.values), strict=True):
        leaf = f"{position_name(tree.shape, at)} ({rules.answers_to(number, at)})"
        yield Line("leaf", f"{leaf}: {verb} {number_text(amount)}", 1, number)
    if tree.n_latents > 1:
        yield Line("factors", f"factors: {_amounts(rules, tree.effect(np.ones(1))[0])}", 1, number)


def _branch(rules: Rulebook, tree: TreeShape, at: int, answer: str, indent: int) -> Iterator[Line]:
    start, number = f"{answer}{position_name(tree, at)}", tree.number
    if tree.is_leaf(at):
        amounts = rules.effects[rules.model.gp_.shape.leaf_index[number, tree.leaf_at(at)]]
        yield Line("leaf", f"{start}: add {_amounts(rules, amounts)}", indent, number)
        return
    rule = rules.rule(number, at)
    if not isinstance(rule, PointsRule):
        yield Line("node", f"{start}: {rule.text()}?", indent, number)
    elif rule.is_shared:
        yield Line("node", f"{start}: {rule.question()}?", indent, number)
    else:
        yield Line("node", f"{start}: {rule.headline()}?", indent, number)
        for table in rule.tables:
            yield Line("points", f"| {table.text()}", indent + 1, number, table.column.name)
        if rule.faint:
            yield Line("points", f"| {rule.faint_text}", indent + 1, number)
    for word, child in zip(("yes → ", "no → "), tree.children[at], strict=True):
        yield from _branch(rules, tree, child, word, indent + 2)


def _amounts(rules: Rulebook, amounts: Floats) -> str:
    if len(amounts) == 1:
        return number_text(amounts[0])
    pairs = zip(amounts, score_names(rules.model), strict=True)
    return ", ".join(f'{number_text(amount)} for "{name}"' for amount, name in pairs)
