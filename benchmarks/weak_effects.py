"""A made-up table of any length whose pattern only many rows can show.

Each of 30 normal columns has a weak effect: a line, a wave, a V or a step. So has a column of 400
levels of uneven size, and two of the columns act together, faintly.
"""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.special import expit

COLUMNS, LEVELS = 30, 400
SHAPES = (
    lambda x: x,
    lambda x: 1.4 * np.sin(1.5 * x),
    lambda x: 1.7 * (np.abs(x) - 0.8),
    lambda x: 2.1 * ((x > 0.5) - 0.3),
)


def weak_effects(rows: int, seed: int) -> tuple[pd.DataFrame, pd.Series, np.ndarray]:
    """Return the columns, the outcomes and the true chances. Every seed has the same truth."""
    truth, rng = np.random.default_rng(0), np.random.default_rng([1, seed])
    sizes = truth.uniform(0.05, 0.12, COLUMNS) * truth.choice([-1, 1], COLUMNS)
    of_shops, shares = truth.normal(0, 0.25, LEVELS), truth.dirichlet(np.full(LEVELS, 2))
    x, shop = rng.normal(size=(COLUMNS, rows)), rng.choice(LEVELS, rows, p=shares)
    odds = sum(size * SHAPES[at % len(SHAPES)](x[at]) for at, size in enumerate(sizes))
    chances = expit(odds + of_shops[shop] + 0.1 * x[0] * x[1] - 1)
    names = pd.array([f"shop {number}" for number in range(LEVELS)], dtype="str")
    X = pd.DataFrame(x.T).add_prefix("x").assign(shop=names.take(shop))
    return X, pd.Series(rng.random(rows) < chances, name="outcome").astype(int), chances
