"""Predictions with their intervals and verdicts, for rows whose outcome is not known.

Shapes: N rows, C columns, P outputs (classes, or one).
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ntk_core._typing import Floats
from ntk_core.decisions.verdicts import Verdicts, give_verdicts, positive_class
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.regressor import NeuralTreeRegressor
from ntk_core.metrics.scores import LEVEL
from ntk_core.wording import quoted


@dataclass(frozen=True, eq=False)
class Forecast:
    """What the model says about some rows.

    Attributes:
        values: (N, P). Probabilities, or the target's unit.
        bounds: (N, P, 2), at `LEVEL`.
        verdicts: None for regression.
        shown: (N,). The output to speak of: of two classes the one to watch, and of more the
            predicted one.
    """

    values: Floats
    bounds: Floats
    verdicts: Verdicts | None
    shown: NDArray[np.intp]

    @property
    def chosen(self) -> NDArray[np.intp] | None:
        return None if self.verdicts is None else self.verdicts.chosen


def forecast(model: Model, cells: Floats) -> Forecast:
    """Predict (N, C) cells."""
    mean = model.latent_mean(cells)
    values, bounds = model.response(mean), model.bounds(mean, model.latent_variance(cells), LEVEL)
    if isinstance(model, NeuralTreeRegressor):
        return Forecast(values, bounds[:, None], None, np.zeros(len(cells), dtype=np.intp))
    verdicts = give_verdicts(model, values, bounds)
    shown = verdicts.chosen
    if len(model.classes_) == 2:
        shown = np.full(len(cells), positive_class(model))
    return Forecast(values, bounds, verdicts, shown)


def telling_rows(model: Model, cells: Floats) -> dict[str, int]:
    """Return the positions of a few rows that show the model's range, each with what it shows.

    These are a middling row for each verdict, or a high, a middling and a low prediction.
    """
    result = forecast(model, cells)
    order = np.argsort(result.values[np.arange(len(cells)), result.shown], kind="stable")
    if result.verdicts is None:
        marks = {"A high prediction": 0.9, "A middling prediction": 0.5, "A low prediction": 0.1}
        return {what: int(order[int(share * len(order))]) for what, share in marks.items()}
    labels, referred = result.verdicts.labels[order], result.verdicts.referred[order]
    groups = {
        f"A clear {quoted(label)}": order[(labels == label) & ~referred]
        for label in dict.fromkeys(labels[~referred][::-1])
    }
    groups["A referral"] = order[referred]
    return {what: int(rows[len(rows) // 2]) for what, rows in groups.items() if len(rows)}
