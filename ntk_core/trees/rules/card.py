"""The whole yes-or-no model, line by line. The text, the page and the PDF all show these lines.

Shapes: K latents.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from ntk_core._typing import Floats
from ntk_core.kernel.shape import TreeShape
from ntk_core.trees.rules.book import Rulebook
from ntk_core.trees.rules.listing import decision_text, position_name, score_names
from ntk_core.trees.rules.points import PointsRule
from ntk_core.wording import number_text

HOW_POINTS_WORK = (
    "Between two listed values a number's points run in proportion; beyond the first or last "
    "they stay the same. Whatever a table does not list, such as a gap or a new level, gives 0."
)


class Line(NamedTuple):
    """``kind`` is "base", "tree", "points", "node", "leaf" or "term"."""

    kind: str
    text: str
    indent: int = 0
    tree: int | None = None
    column: str | None = None
    importance: float | None = None


def card_frame(rules: Rulebook, trees: pd.DataFrame, of_terms: Sequence[float]) -> pd.DataFrame:
    """Return the base score, then the trees and terms from the most important."""
    rules.require_exportable()
    parts = [
        [Line("tree", f"Tree {number}", 0, number, None, share), *_tree(rules, number)]
        for number, share in zip(trees["tree"].tolist(), trees["importance"], strict=True)
    ]
    parts += [
        [Line("term", term.text(), 0, None, term.column.name, share)]
        for term, share in zip(rules.terms, of_terms, strict=True)
    ]
    parts.sort(key=lambda lines: -(lines[0].importance or 0))
    base = Line("base", f"Base score: {_amounts(rules, rules.base)}")
    frame = pd.DataFrame([base, *(line for lines in parts for line in lines)])
    return frame.astype({"tree": "Int64", "column": "str", "importance": float})


def instructions(rules: Rulebook) -> list[str]:
    """Say how to work a prediction out from the card."""
    steps = ["Start from the base score."]
    if rules.model.gp_.trees:
        steps.append("In each tree, follow the answers to a leaf and add its amount.")
    if rules.terms:
        steps.append("Add the points of each line that starts with a column's name.")
        if len(rules.base) > 1:
            order = "; ".join(f'"{name}"' for name in score_names(rules.model))
            steps.append(f"Points in brackets are for ({order}).")
    has_tables = rules.terms or any(table.points.any() for table in rules.tables)
    return [" ".join(steps), *[HOW_POINTS_WORK] * bool(has_tables), decision_text(rules.model)]


def card_text(rules: Rulebook, card: pd.DataFrame, agreement: str) -> str:
    lines = [f"Rules for {rules.model.target_name_}", "", *instructions(rules), agreement]
    last = ""
    for kind, text, indent in zip(card["kind"], card["text"], card["indent"], strict=True):
        if not indent and (kind, last) != ("term", "term"):
            lines.append("")
        lines.append("  " * indent + text)
        last = kind
    return "\n".join(lines) + "\n"


def _tree(rules: Rulebook, number: int) -> Iterator[Line]:
    for table in rules.shared_tables(number):
        yield Line("points", f"points for {table.text()}", 1, number, table.column.name)
    shape = rules.model.gp_.shape.tree(number)
    yield from _branch(rules, shape, shape.root, "", 1)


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
