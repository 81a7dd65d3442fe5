"""How many rows make one piece of evidence, where rows are copies or belong to one group.

This is the design effect of survey statistics. It differs by column: a customer's age is seen
once however many rows they have, and their monthly balance every month.

Shapes: N rows.
"""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ntk_core._typing import Floats, Positions
from ntk_core.training.readable import constants


def design_effect(scores: Iterable[Floats], clusters: Positions) -> float:
    """Return the variance of some (N,) scores over whole clusters, as a multiple of that over rows.

    Args:
        clusters: (N,), numbered from 0.
    """
    of_clusters = of_rows = 1e-30
    for own in scores:
        centred = own - own.mean(dtype=np.float64)
        totals = np.bincount(clusters, centred)
        of_clusters += float(totals @ totals)
        of_rows += float(centred @ centred)
    effect = of_clusters / of_rows
    return effect if effect >= constants.LEAST_DESIGN_EFFECT else 1.0
