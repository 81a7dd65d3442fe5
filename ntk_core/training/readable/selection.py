"""Choose the terms that stay, where the card may have only so many.

Shapes: K latents, R coefficients.
"""

from __future__ import annotations

from collections.abc import Collection

import numpy as np

from ntk_core.training.readable.additive import AdditiveFit
from ntk_core.training.readable.bases import Basis


def strongest(fit: AdditiveFit, most: int, wanted: Collection[int]) -> list[Basis]:
    """Drop, one at a time, the term with the least Bayes factor beside those that are left.

    Each drop conditions the posterior on that term being zero, so of two twins one stays.

    Args:
        wanted: The positions of the columns that go last.
    """
    means, covariances = fit.model.coefficients.copy(), fit.covariances.copy()
    left = dict(zip(fit.bases, fit.spans, strict=True))

    def worth(basis: Basis) -> tuple[bool, float]:
        span = left[basis]
        own, spread = means[:, span, None], covariances[:, span, span]
        narrowing = np.log(fit.variances[span]).sum() - np.linalg.slogdet(spread)[1]
        nats = np.sum(own * np.linalg.solve(spread, own)) - narrowing.sum()
        return basis.at in wanted, float(nats)

    while len(left) > most:
        span = left.pop(min(left, key=worth))
        pull = np.linalg.solve(covariances[:, span, span], covariances[:, span]).mT
        means -= np.matvec(pull, means[:, span])
        covariances -= pull @ covariances[:, span]
    return list(left)
