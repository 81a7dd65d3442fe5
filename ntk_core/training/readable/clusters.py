"""How many rows make one piece of evidence, where rows are copies or belong to one group.

This is the design effect of survey statistics. It differs by column: a customer's age is seen
once however many rows they have, and their monthly balance every month.

Shapes: N rows, R shapes, K latents.
"""

from __future__ import annotations

import numpy as np
from scipy.sparse import csr_array

from ntk_core._typing import Floats, Positions
from ntk_core.training.readable import constants


def design_effect(design: Floats, residual: Floats, clusters: Positions) -> float:
    """Return the variance of some scores over whole clusters, as a multiple of that over rows.

    Args:
        design: (R, N), and ``residual`` (K, N). Each product of the two is a row's score.
        clusters: (N,), numbered from 0.
    """
    rows = np.arange(len(clusters))
    members = csr_array((np.ones(len(rows), np.float32), (clusters, rows)))
    of_clusters = of_rows = 1e-30
    for own in residual:
        scores = (design * own).T
        scores -= scores.mean(0)
        of_clusters += float(np.square(members @ scores).sum())
        of_rows += float(np.square(scores).sum())
    effect = of_clusters / of_rows
    return effect if effect >= constants.LEAST_DESIGN_EFFECT else 1.0
