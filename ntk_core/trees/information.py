"""Weights of evidence and information values, for a model of two classes.

A weight of evidence has the sign of the points: it is positive where the class that they favour
is commoner than among all rows.

Shapes: N rows, C columns, E entries or groups.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from ntk_core._typing import Floats, Positions
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model
from ntk_core.features.columns import Column, LevelColumn
from ntk_core.features.points import PointsTable
from ntk_core.metrics.shift import bin_shares
from ntk_core.trees.outcomes import Outcomes
from ntk_core.trees.rules.placed import printed_terms
from ntk_core.wording import counted

_GROUPS = 10
_COLUMNS = {"column": "str", "information_value": float, "groups": int, "by_entries": bool}
# A row that is moved on to the next knot leaves this much rounding behind.
_NOTHING = 1e-7


def class_rows(model: Model, outcomes: Outcomes, weights: Floats) -> Floats:
    """Return what each row counts in the unfavoured class and in the favoured one, (N, 2).

    Each class's weights add up to its number of rows. All is 0 without two classes.
    """
    found = np.zeros((len(weights), 2))
    if isinstance(model, NeuralTreeClassifier) and len(model.classes_) == 2:
        for side, position in enumerate((1 - model.gp_.favoured, model.gp_.favoured)):
            if (own := outcomes.codes == position).any():
                found[own, side] = weights[own] / weights[own].mean()
    return found


def weigh_evidence(totals: Floats) -> tuple[Floats, Floats]:
    """Map (E, 2) sums of `class_rows` to weights of evidence, and parts of the information value.

    Both are (E,), and NaN for an entry without rows, or for all where a class has none.
    """
    totals = np.where(totals > _NOTHING, totals, 0.0)
    evidence, parts = np.full((2, len(totals)), np.nan)
    if totals.any(0).all():
        has_rows = totals.any(1)
        other, favoured = bin_shares(*totals[has_rows].T)
        evidence[has_rows] = np.log(favoured / other)
        parts[has_rows] = (favoured - other) * evidence[has_rows]
    return evidence, parts


def is_line(table: PointsTable) -> bool:
    """Whether a row can lie between two of its entries."""
    return len(table.slots.knots) > 1 and not table.slots.is_banded


def information_frame(
    model: Model, evidence: pd.DataFrame, cells: Floats, sides: Floats
) -> pd.DataFrame:
    """Return a row for each term in steps, and for each other column, the most telling first.

    A line's entries share their rows, which would understate what its column tells.
    """
    rows: list[tuple[object, ...]] = []
    if sides.any(0).all():
        in_steps = [term.name for term in printed_terms(model) if not is_line(term.table)]
        of_terms = evidence[evidence["tree"].isna() & evidence["column"].isin(in_steps)]
        for name, parts in of_terms.groupby("column", sort=False)["information_value"]:
            rows.append((name, parts.sum(), parts.count(), True))
        for column, own in zip(model.encoder_.columns, cells.T, strict=True):
            if column.name not in in_steps:
                groups = _groups(column, own)
                totals = np.column_stack([np.bincount(groups, side) for side in sides.T])
                _, found = weigh_evidence(totals.astype(float))
                rows.append((column.name, np.nansum(found), np.isfinite(found).sum(), False))
    frame = pd.DataFrame(rows, columns=list(_COLUMNS)).astype(_COLUMNS)
    return frame.sort_values("information_value", ascending=False, ignore_index=True, kind="stable")


def information_table(information: pd.DataFrame, used: list[str]) -> pd.DataFrame:
    """Return ``.information`` under headings. ``used`` are the columns that the model reads."""
    rows = [
        (
            name,
            f"{value:.3f}",
            f"Its entries on the card ({groups:,})" if by_entries else counted(groups, "group"),
            "Yes" if by_entries or name in used else "No",
        )
        for name, value, groups, by_entries in information.itertuples(index=False)
    ]
    return pd.DataFrame(rows, columns=["Column", "Information value", "Measured on", "In use"])


def information_note(information: pd.DataFrame) -> str:
    sentences = [
        "The information value is the sum, over a column's entries, of the weight of evidence "
        "times the difference between the two classes' shares. It takes each column alone. By "
        "custom, under 0.02 is nothing and over 0.3 is strong."
    ]
    if not information["by_entries"].all():
        sentences.append(
            "Groups are a column's deciles, or its ten commonest levels and the "
            "rest, with gaps and each code apart. More groups give a higher value by chance."
        )
    return " ".join(sentences)


def _groups(column: Column, cells: Floats) -> Positions:
    """Number the groups of a column's (N,) cells."""
    if isinstance(column, LevelColumn):
        # A level's cell is its rank by frequency, and an unseen one's is negative.
        keys = np.where((cells < 0) | (cells > _GROUPS), _GROUPS, cells)
        return np.unique(keys, return_inverse=True)[1]
    groups = np.unique(cells, return_inverse=True)[1] + _GROUPS
    amounts = column.amounts(cells)
    is_amount = ~np.isnan(amounts)
    if is_amount.any():
        levels = np.arange(1, _GROUPS) / _GROUPS
        edges = np.quantile(amounts[is_amount], levels, method="inverted_cdf")
        groups[is_amount] = np.searchsorted(edges, amounts[is_amount])
    return groups
