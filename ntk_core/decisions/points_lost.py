"""What each column of a scorecard costs a row, against a reference that is printed with the card.

Shapes: N rows, C columns.
"""

from __future__ import annotations

import numpy as np

from ntk_core._typing import Floats
from ntk_core.decisions.borderline import Borderline, adverse_of
from ntk_core.estimators.fitted import Model
from ntk_core.features.printing import decimals_of

DECIMALS = 6
"""Losses are compared to so many, so that the order of a sum can break no tie."""


def points_by_column(model: Model, cells: Floats) -> Floats:
    """Map (N, C) cells to their points, (N, C). A date's terms count together."""
    points = np.zeros(cells.shape)
    for term in model.gp_.terms:
        points[:, term.at] += term.read(cells)[0]
    return points


def better_side(model: Model) -> int:
    """Return 1 where more points lead away from the adverse class, and otherwise -1."""
    return -1 if adverse_of(model).position == model.gp_.favoured else 1


def reference_points(model: Model) -> Floats:
    """Return the borderline rows' mean points, (C,), with the card's decimals.

    They are rounded to the better side. So they add up to a score that escapes, and every row
    that does not has lost points somewhere.
    """
    side = better_side(model)
    decimals = max(decimals_of(term.points) for term in model.gp_.terms)
    means = points_by_column(model, Borderline.of(model).cells).mean(0)
    steps = np.ceil((side * means * 10.0**decimals).round(DECIMALS))
    return (side * steps / 10.0**decimals).round(decimals) + 0.0


def points_lost(model: Model, cells: Floats) -> Floats:
    """Map (N, C) cells to (N, C). A column that is better than its reference loses under zero."""
    return better_side(model) * (reference_points(model) - points_by_column(model, cells))
