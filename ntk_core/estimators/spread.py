"""How the error of a never-negative amount grows with its size.

Shapes: N rows.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ntk_core._typing import Floats

# The errors must grow by this many standard errors of their rank correlation.
_CLEAR = 3.0
_LEAST_BASE = 0.05


@dataclass(frozen=True)
class Spread:
    """An interval is ``base + slope * prediction`` times as wide as it would otherwise be."""

    base: float = 1.0
    slope: float = 0.0

    def at(self, predictions: Floats) -> Floats:
        return self.base + self.slope * predictions

    @classmethod
    def of(cls, predictions: Floats, errors: Floats) -> Spread:
        """Fit (N,) absolute errors by a Gamma model, and keep the share within 90% intervals."""
        usual = np.quantile(errors, 0.9)
        if not usual or np.ptp(predictions) <= 1e-9 * usual:
            return cls()
        ranks = [np.unique(values, return_inverse=True)[1] for values in (predictions, errors)]
        if not np.asarray(np.corrcoef(ranks))[0, 1] * np.sqrt(len(errors)) > _CLEAR:
            return cls()
        unit = predictions.mean()
        sizes, errors = predictions / unit, errors / errors.mean()
        fitted = np.ones_like(errors)
        for _ in range(8):
            slope, base = np.polyfit(sizes, errors, 1, w=1 / fitted)
            slope, base = max(slope, 0), max(base, _LEAST_BASE)
            fitted = base + slope * sizes
        scale = np.quantile(errors / fitted, 0.9) / np.quantile(errors, 0.9)
        return cls(float(base * scale), float(slope * scale / unit))
