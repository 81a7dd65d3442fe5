"""The yes-or-no model as text and as a table."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

import pandas as pd

from ntk_core._typing import Floats
from ntk_core.errors import InputError
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model
from ntk_core.kernel.shape import TreeShape
from ntk_core.tables.levels import label_text
from ntk_core.trees.rules.book import Rulebook
from ntk_core.trees.rules.points import PointsTable
from ntk_core.wording import number_text

MOST_TERMS = 200_000

HOW_POINTS_WORK = (
    "Between two listed values a number's points run in proportion; "
    "beyond the first or last they stay the same."
)


def require_exportable(rules: Rulebook) -> None:
    """Raise an `InputError` where the rules cannot be written out."""
    if not rules.is_printable:
        raise InputError(
            "This model's nodes are small networks, which no rule or SQL query can restate. "
            "Train it with linear nodes (hidden=()) to export its rules."
        )
    if (terms := rules.count_terms()) > MOST_TERMS:
        raise InputError(
            f"This model's rules have {terms:,} terms, and the limit for an export is "
            f'{MOST_TERMS:,}. Train the "readable" preset, or merge nodes first.'
        )


def score_names(model: Model) -> list[str]:
    """Name each latent: the target, the class whose log-odds it is, or each class."""
    if not isinstance(model, NeuralTreeClassifier):
        return [model.target_name_]
    return [label_text(label) for label in model.classes_[-model.gp_.n_latents :]]


def decision_text(model: Model) -> str:
    """Say how the scores become a prediction."""
    if not isinstance(model, NeuralTreeClassifier):
        return f"The score is the predicted {model.target_name_}."
    names, cutoff = [f'"{label_text(label)}"' for label in model.classes_], model.cutoff_
    if len(names) == 2:
        chance = f"The probability of {names[1]} is 1 / (1 + exp(-score))."
        usual, rest = f"Predict {names[1]} where the score is above 0, else {names[0]}.", "other"
    else:
        chance = "A class's probability is exp(its score) over the sum of exp(score)."
        usual, rest = "Predict the class with the highest score.", "likeliest other"
    if cutoff is None:
        return f"{chance} {usual}"
    return (
        f"{chance} Predict {names[cutoff.positive]} where its probability is at least "
        f"{number_text(cutoff.threshold)}, else the {rest} class."
    )


def rules_text(rules: Rulebook, order: Sequence[int], agreement: str) -> str:
    require_exportable(rules)
    model = rules.model
    lines = [
        f"Rules for {model.target_name_}",
        "",
        "Start from the base score. In each tree, follow the answers to a leaf and add its amount.",
        decision_text(model),
        *([HOW_POINTS_WORK] if rules.slots else []),
        agreement,
        "",
        f"Base score: {_amounts(model, rules.base)}",
    ]
    for number in order:
        tree = model.gp_.shape.tree(number)
        lines += ["", f"Tree {number}", *_branch(rules, tree, tree.root, "", "  ")]
    return "\n".join(lines) + "\n"


def rules_table(rules: Rulebook, order: Sequence[int]) -> pd.DataFrame:
    """Return the base score, then each tree's nodes and leaves, with a column for each score."""
    require_exportable(rules)
    shape = rules.model.gp_.shape
    rows: list[tuple[object, ...]] = [
        (None, "base score", decision_text(rules.model), None, None, *rules.base)
    ]
    for tree in map(shape.tree, order):
        for at in tree.below(tree.root):
            if tree.is_leaf(at):
                amounts = rules.effects[shape.leaf_index[tree.number, tree.leaf_at(at)]]
                rest = (rules.conditions_to(tree.number, at), None, None, *amounts)
            else:
                sides = (_name(tree, child) for child in tree.children[at])
                rest = (rules.rule(tree.number, at).text(), *sides, *rules.base * math.nan)
            rows.append((tree.number, _name(tree, at), *rest))
    scores = [f"adds_to_{name}" for name in score_names(rules.model)]
    frame = pd.DataFrame(rows, columns=["tree", "part", "rule", "if_yes", "if_no", *scores])
    return frame.astype({"tree": "Int64"})


def _branch(rules: Rulebook, tree: TreeShape, at: int, answer: str, indent: str) -> Iterator[str]:
    start = f"{indent}{answer}{_name(tree, at)}"
    if tree.is_leaf(at):
        index = rules.model.gp_.shape.leaf_index[tree.number, tree.leaf_at(at)]
        yield f"{start}: add {_amounts(rules.model, rules.effects[index])}"
        return
    rule = rules.rule(tree.number, at)
    if isinstance(rule, PointsTable):
        yield f"{start}: {rule.headline()}?"
        yield from (f"{indent}  | {term.text()}" for term in rule.terms)
    else:
        yield f"{start}: {rule.text()}?"
    for word, child in zip(("yes → ", "no → "), tree.children[at], strict=True):
        yield from _branch(rules, tree, child, word, indent + "    ")


def _name(tree: TreeShape, at: int) -> str:
    return f"leaf {tree.leaf_at(at)}" if tree.is_leaf(at) else f"node {at}"


def _amounts(model: Model, amounts: Floats) -> str:
    if len(amounts) == 1:
        return number_text(amounts[0])
    pairs = zip(amounts, score_names(model), strict=True)
    return ", ".join(f'{number_text(amount)} for "{name}"' for amount, name in pairs)
