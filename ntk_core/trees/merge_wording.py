"""Merges and their measured effects, in words."""

from __future__ import annotations

import pandas as pd

from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model
from ntk_core.wording import brief_number, counted, percent


def change_text(model: Model, change: float) -> str:
    """Print a move of a probability or of a value."""
    if not isinstance(model, NeuralTreeClassifier):
        return brief_number(change)
    points = _points(change)
    return f"{points} percentage point{'' if points == '1' else 's'}"


def changes_sentence(model: Model) -> str:
    """A sentence where the model was merged or corrected after training, else empty."""
    counts = {"merge": len(model.merges_), "correction": len(model.corrections)}
    made = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
    return made and f"The model was changed after training, by {made}."


def merge_sentence(model: Model, merges: pd.DataFrame, limit: float) -> str:
    """Say how many merges are free, and what that means."""
    if merges.empty:
        return "The model has no node to merge."
    free = int(merges["free"].sum())
    bound = f"{subject_of(model)} by more than {change_text(model, limit)}"
    if not free:
        return f"No merge is free: each moves some row's {bound}. These are the cheapest."
    return (
        f"{free:,} of {counted(len(merges), 'node')} can be merged for free: "
        f"made alone, such a merge moves no row's {bound}."
    )


def effect_sentence(model: Model, merge: pd.Series) -> str:
    """Say what one row of ``.merges`` does."""
    text = (
        f"It removes {counted(int(merge['removes']), 'node')}. The largest move of a row's "
        f"{subject_of(model)} is {change_text(model, merge['max_change'])}, and the mean move "
        f"{change_text(model, merge['mean_change'])}."
    )
    if not isinstance(model, NeuralTreeClassifier):
        return text
    if not merge["changed_share"]:
        return f"{text} No row changes class."
    return f"{text} {percent(merge['changed_share'])} of the rows change class."


def merge_table(model: Model, merges: pd.DataFrame) -> pd.DataFrame:
    """Return rows of ``.merges`` under headings, ready to show."""
    table = pd.DataFrame({"Tree": merges["tree"], "Node": merges["node"]})
    table["Reads"], table["Merge"] = merges["columns"], merges["action"]
    if isinstance(model, NeuralTreeClassifier):
        table["Largest move"] = [f"{_points(change)} points" for change in merges["max_change"]]
        table["Change class"] = [percent(share) for share in merges["changed_share"]]
    else:
        table["Largest move"] = [brief_number(change) for change in merges["max_change"]]
    table["Why"] = merges["reason"]
    return table


def _points(change: float) -> str:
    if 0 < change < 0.0001:
        return "<0.01"
    return f"{100 * change:.{1 if change >= 0.02 else 2}f}".rstrip("0").rstrip(".")


def subject_of(model: Model) -> str:
    """Name what a move is a move of."""
    is_chance = isinstance(model, NeuralTreeClassifier)
    return "probability" if is_chance else f"predicted {model.target_name_}"
