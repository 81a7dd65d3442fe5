"""The printed model as a table, and the words that its card shares."""

from __future__ import annotations

import math
from collections.abc import Sequence

import pandas as pd

from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.score_lines import band_text, pass_mark_text, scale_text
from ntk_core.kernel.shape import TreeShape
from ntk_core.tables.levels import label_text
from ntk_core.trees.rules.book import Rulebook
from ntk_core.wording import number_text


def score_names(model: Model) -> list[str]:
    """Name each latent: the target, the class that it favours, or each class."""
    if not isinstance(model, NeuralTreeClassifier):
        return [model.target_name_]
    scored = [model.classes_[model.gp_.favoured]] if model.gp_.n_latents == 1 else model.classes_
    return [label_text(label) for label in scored]


def decision_text(model: Model) -> str:
    """Say how the scores become a prediction."""
    if (exposure := model.exposure_column) is not None:
        return (
            f"Multiply by the row's {exposure}. The result is the predicted {model.target_name_}."
        )
    if model.family:
        return f"The result is the predicted {model.target_name_}."
    if not isinstance(model, NeuralTreeClassifier):
        floor = ", or zero where it is negative" * (model.floor_ == 0)
        return f"The score is the predicted {model.target_name_}{floor}."
    rule = f"{scale_text(model)} {pass_mark_text(model)}" if model.gp_.scale else _by_chance(model)
    return f"{rule} {band_text(model)}".rstrip()


def _by_chance(model: NeuralTreeClassifier) -> str:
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


def rules_table(rules: Rulebook, order: Sequence[int]) -> pd.DataFrame:
    """Return the base score, each tree's nodes and leaves, and each case of each term."""
    rules.require_exportable()
    shape = rules.model.gp_.shape
    rows: list[tuple[object, ...]] = [
        (None, "base score", decision_text(rules.model), None, None, *rules.shown(rules.base))
    ]
    for tree in (shape.tree(number) for number in order if number in shape.tree_index):
        is_exact = rules.model.gp_.tree(tree.number).is_exact
        for table in rules.shared_tables(tree.number) if is_exact else ():
            text = f"{rules.title_of(tree.number, table)}: {table.cases_text()}"
            rows.append((tree.number, "points", text, None, None, *rules.base * math.nan))
        for at in tree.below(tree.root):
            if tree.is_leaf(at):
                amounts = rules.effects[rules.drawn.shape.leaf_index[tree.number, tree.leaf_at(at)]]
                rest = (rules.conditions_to(tree.number, at), None, None, *rules.shown(amounts))
            else:
                sides = (position_name(tree, child) for child in tree.children[at])
                rest = (rules.rule(tree.number, at).text(), *sides, *rules.base * math.nan)
            rows.append((tree.number, position_name(tree, at), *rest))
    for term in rules.terms:
        rows += [
            (None, "term", f"{term.name} {case.condition()}", None, None, *case.numbers)
            for case in term.cases
        ]
    verb = "multiplies" if rules.model.family else "adds_to"
    scores = [f"{verb}_{name}" for name in score_names(rules.model)]
    frame = pd.DataFrame(rows, columns=["tree", "part", "rule", "if_yes", "if_no", *scores])
    return frame.astype({"tree": "Int64"})


def position_name(tree: TreeShape, at: int) -> str:
    return f"leaf {tree.leaf_at(at)}" if tree.is_leaf(at) else f"node {at}"
