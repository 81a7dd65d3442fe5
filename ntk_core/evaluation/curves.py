"""How well one class is told from the rest, and which classes are confused.

Shapes: P points of a curve, K classes.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score, confusion_matrix_at_thresholds

from ntk_core._typing import Floats
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.evaluation.predictions import Predictions
from ntk_core.metrics.scores import auc
from ntk_core.wording import brief_number, counted, quoted

_MOST_POINTS = 300


@dataclass(frozen=True, eq=False)
class Tradeoff:
    """One class against the rest, as the cut-off falls.

    Attributes:
        thresholds: (P,), falling.
        recall: (P,) the share of the class that is flagged.
        false_alarms: (P,) the share of the other rows that is flagged.
        precision: (P,) the share of flagged rows that are of the class.
        in_force: Those three, in that order, for the decisions as the model now takes them.
        base_rate: The class's share of the rows.
        scores: (P,) on a scale, the last score that each threshold flags.
    """

    label: str
    thresholds: Floats
    recall: Floats
    false_alarms: Floats
    precision: Floats
    in_force: tuple[float, float, float]
    auc: float
    average_precision: float
    base_rate: float
    scores: Floats | None = None

    @property
    def roc_sentence(self) -> str:
        recall, false_alarms, _ = self.in_force
        return (
            f"As it decides now, the model finds {recall:.0%} of the {quoted(self.label)} rows "
            f"and wrongly flags {false_alarms:.0%} of the others."
        )

    @property
    def precision_sentence(self) -> str:
        label, precision = quoted(self.label), self.in_force[2]
        if np.isnan(precision):
            return f"As it decides now, the model flags no row as {label}."
        return (
            f"Of the rows flagged as {label}, {precision:.1%} really are, against "
            f"{self.base_rate:.1%} of all rows."
        )


@dataclass(frozen=True, eq=False)
class Confusion:
    """``counts[i, j]`` rows of class i were predicted as class j, (K, K).

    Attributes:
        sums: The same before rounding. With weights, they are sums of those.
        noun: What is counted.
        referred: How many of them go to a person. They are counted as the model leans.
    """

    classes: tuple[str, ...]
    sums: Floats
    cutoff: Cutoff | None
    noun: str = "row"
    referred: int = 0

    @property
    def counts(self) -> NDArray[np.intp]:
        return self.sums.round().astype(np.intp)

    @property
    def sentence(self) -> str:
        if not self.referred:
            return self._outcome
        referred = counted(self.referred, f"referred {self.noun}")
        return f"{self._outcome} That counts the {referred} by the class that the model leans to."

    @property
    def _outcome(self) -> str:
        total, right = int(self.counts.sum()), int(self.counts.trace())
        if np.array_equal(self.sums, np.diag(self.sums.diagonal())):
            return f"No mistake in {counted(total, self.noun)}."
        if self.cutoff and self.cutoff.costs:
            return self._in_costs(self.cutoff.positive, *self.cutoff.costs)
        mistakes = self.counts - np.diag(self.counts.diagonal())
        true, given = np.unravel_index(mistakes.argmax(), mistakes.shape)
        sizes = self.counts.sum(1)
        return (
            f"{right:,} of {counted(total, self.noun)} get the right class; always answering "
            f"{quoted(self.classes[sizes.argmax()])} would get {sizes.max():,}. The commonest "
            f"mistake is {quoted(self.classes[true])} taken for {quoted(self.classes[given])} "
            f"({counted(int(mistakes.max()), self.noun)})."
        )

    def _in_costs(self, k: int, miss: float, alarm: float) -> str:
        """A cut-off from costs makes more mistakes on purpose, so counting them would mislead."""
        total, members, hits = self.sums.sum(), self.sums[k].sum(), self.sums[k, k]
        missed, alarms = members - hits, self.sums[:, k].sum() - hits
        blind = min(miss * members, alarm * (total - members))
        return (
            f"The model misses {missed:,.0f} of the {members:,.0f} {quoted(self.classes[k])} "
            f"{self.noun}s and raises {counted(round(alarms), 'false alarm')}. That costs "
            f"{brief_number((miss * missed + alarm * alarms) / total)} a row, against "
            f"{brief_number(blind / total)} for the cheaper of flagging all rows and flagging none."
        )

    def frame(self) -> pd.DataFrame:
        return pd.DataFrame(
            self.counts,
            index=pd.Index(self.classes, name="True class"),
            columns=pd.Index(self.classes, name="Predicted"),
        )


def tradeoff(predictions: Predictions, positive: int) -> Tradeoff | None:
    """Trace one class against the rest. None where the rows hold only one of the two."""
    members, scores = predictions.truth == positive, predictions.values[:, positive]
    if members.all() or not members.any():
        return None
    weights = predictions.weights
    _, alarms, _, hits, thresholds = confusion_matrix_at_thresholds(
        members, scores, sample_weight=weights.values
    )
    recall, false_alarms = hits / hits[-1], alarms / alarms[-1]
    # Points are spaced by distance along the curve, so that a rare class keeps its steep start.
    travelled = (recall + false_alarms) / 2
    kept = np.unique(np.searchsorted(travelled, np.linspace(0, 1, _MOST_POINTS)))
    flagged = predictions.chosen == positive
    points = None
    if (line := predictions.line) is not None:
        rows = np.unique(scores, return_index=True)[1][::-1]
        points = line.scores(predictions.values[rows[kept]])
    return Tradeoff(
        label=predictions.classes[positive],
        thresholds=thresholds[kept],
        recall=recall[kept],
        false_alarms=false_alarms[kept],
        precision=(hits / (hits + alarms))[kept],
        in_force=(
            weights[members].mean(flagged[members]),
            weights[~members].mean(flagged[~members]),
            weights[flagged].mean(members[flagged]),
        ),
        auc=auc(members, scores, weights.values),
        average_precision=float(
            average_precision_score(members, scores, sample_weight=weights.values)
        ),
        base_rate=weights.mean(members),
        scores=points,
    )


def confusion(predictions: Predictions) -> Confusion:
    size, weights = len(predictions.classes), predictions.weights
    sums = np.bincount(predictions.truth * size + predictions.chosen, weights.values, size**2)
    referred = round(float(weights.values @ predictions.referred))
    return Confusion(
        predictions.classes,
        sums.reshape(size, size) + 0.0,
        predictions.cutoff,
        weights.noun,
        referred,
    )
