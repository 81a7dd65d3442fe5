"""Predictions beside the true outcomes: what every score, curve and table is computed from.

Shapes: N rows, K classes.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from ntk_core._typing import Floats, Positions
from ntk_core.decisions.verdicts import class_names, give_verdicts, positive_class
from ntk_core.errors import InputError
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.inputs import as_target
from ntk_core.estimators.policy import Referrals, margins
from ntk_core.metrics.scores import class_scores, value_scores
from ntk_core.metrics.splits import sample_positions
from ntk_core.tables.conform import as_levels, as_numbers
from ntk_core.wording import counted, listed

MOST_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class Predictions:
    """One model's answers on some rows.

    Attributes:
        rows: (N,) positions in the table that was given.
        truth: (N,) positions in ``classes``, or the true values.
        values: (N, K) probabilities, or (N,) predicted values.
        bounds: (N, K, 2) or (N, 2) intervals at `LEVEL`. Baselines have none.
        classes: The labels as text. Empty for regression.
        chosen: (N,) the class that is predicted, under ``cutoff``.
        positive: The class that curves and rates are about, unless another is asked for.
        kind: What the rows are to the model: "held-out", "cross-validated" or "training".
        notes: Sentences on rows that were left out.
    """

    target: str
    rows: Positions
    truth: np.ndarray
    values: Floats
    bounds: Floats | None
    classes: tuple[str, ...]
    chosen: Positions
    cutoff: Cutoff | None
    positive: int
    kind: str
    notes: tuple[str, ...] = ()
    referrals: Referrals = field(default_factory=Referrals)

    @classmethod
    def of(
        cls,
        model: Model,
        rows: Positions,
        truth: np.ndarray,
        values: Floats,
        bounds: Floats | None,
        kind: str,
        notes: tuple[str, ...] = (),
    ) -> Self:
        """Decide on ``values`` as ``model`` would, with its classes and its cut-off."""
        classifies = is_classifier(model)
        return cls(
            target=model.target_name_,
            rows=rows,
            truth=truth,
            values=values,
            bounds=bounds,
            classes=class_names(model) if classifies else (),
            chosen=model.decide(values) if classifies else rows[:0],
            cutoff=model.cutoff_ if classifies else None,
            positive=positive_class(model) if classifies else 0,
            kind=kind,
            notes=notes,
            referrals=model.referrals_ if classifies else Referrals(),
        )

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def basis(self) -> str:
        """Such as "200 held-out rows"."""
        return counted(len(self), f"{self.kind} row")

    @property
    def counts(self) -> Positions:
        """The rows of each true class, (K,)."""
        return np.bincount(self.truth, minlength=len(self.classes))

    @property
    def margins(self) -> Floats:
        """How clear each decision is, (N,). Those under ``referrals.margin`` go to a person."""
        assert self.bounds is not None
        return margins(self.values, self.bounds, self.cutoff)

    @property
    def costs(self) -> Floats | None:
        """What each row's decision cost, (N,), where the cut-off came from costs."""
        if self.cutoff is None or self.cutoff.costs is None:
            return None
        actual, flagged = self.truth == self.cutoff.positive, self.chosen == self.cutoff.positive
        miss, alarm = self.cutoff.costs
        return miss * (actual & ~flagged) + alarm * (~actual & flagged) + 0.0

    def measure(self, weights: Floats) -> dict[str, Floats]:
        """Return each score that applies, (B,), for (N, B) weights of the rows."""
        if not self.classes:
            return value_scores(self.truth, self.values, weights, self.bounds)
        scores = class_scores(self.truth, self.values, self.chosen, weights)
        if (costs := self.costs) is not None:
            scores["cost"] = costs @ weights / weights.sum(0)
        return scores

    def take(self, positions: Positions) -> Self:
        """Return the predictions at some positions of this object."""
        return replace(
            self,
            rows=self.rows[positions],
            truth=self.truth[positions],
            values=self.values[positions],
            bounds=None if self.bounds is None else self.bounds[positions],
            chosen=self.chosen[positions] if self.classes else self.chosen,
        )


def predict_rows(
    model: Model, X: Any, y: Any, *, kind: str = "held-out", most: int = MOST_ROWS
) -> Predictions:
    """Predict the rows of ``X``, or a random ``most`` of them.

    The caller vouches for ``kind``: `ModelReport` tells a table's new rows from training rows.
    """
    frame = model.as_table(X)
    rows, truth, notes = usable_rows(model, frame, y, most)
    found = give_verdicts(model, model.read_cells(frame.iloc[rows]))
    outputs = slice(None) if found.classes else 0
    values, bounds = found.values[:, outputs], found.bounds[:, outputs]
    return Predictions.of(model, rows, truth, values, bounds, kind, notes)


def usable_rows(
    model: Model, frame: pd.DataFrame, y: Any, most: int
) -> tuple[Positions, np.ndarray, tuple[str, ...]]:
    """Return the positions of at most ``most`` rows to score, their truth, and what was left."""
    if not len(frame):
        raise InputError("There are no rows to score. Give a table with at least one.")
    labels = pd.Series(as_target(y, len(frame)), name=model.target_name_)
    rows, notes = np.arange(len(frame)), []
    if is_classifier(model):
        names = class_names(model)
        found = as_levels(labels, known=names)
        truth = found.set_categories(list(names)).codes.astype(np.intp)
        if (unknown := truth < 0).any():
            strangers = listed(pd.unique(np.asarray(found)[unknown]))
            if unknown.all():
                raise InputError(
                    f"The target holds {strangers}, but the model knows {listed(names)}. "
                    "Check that it is the right column, and spell its labels as in training."
                )
            rows = rows[~unknown]
            notes.append(
                f"Left out: {counted(int(unknown.sum()), 'row')} of {len(frame):,} with a label "
                f"that training never saw ({strangers}). The model gets every such row wrong, "
                "so it does worse on the whole table than these scores say."
            )
    else:
        truth = as_numbers(labels)
        if not np.isfinite(truth).all():
            raise InputError("The target has gaps or infinite numbers. Drop those rows.")
    if len(rows) > most:
        notes.append(f"These figures rest on a random {most:,} of the {len(rows):,} rows.")
        rows = rows[sample_positions(len(rows), most)]
    return rows, truth[rows], tuple(notes)
