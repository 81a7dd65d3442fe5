"""Predictions beside the true outcomes: what every score, curve and table is computed from.

Shapes: N rows, K classes.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from ntk_core._typing import Flags, Floats, Positions
from ntk_core.decisions.verdicts import class_names, give_verdicts, positive_class
from ntk_core.errors import InputError
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.referrals import Band, Referrals
from ntk_core.estimators.regressor import NeuralTreeRegressor
from ntk_core.evaluation.score_line import ScoreLine
from ntk_core.gp.families import Family
from ntk_core.metrics.rates import rate_scores
from ntk_core.metrics.rows import HELD_OUT, Rows, rows_text
from ntk_core.metrics.scores import class_scores, value_scores
from ntk_core.metrics.splits import sample_positions
from ntk_core.metrics.weights import Kind, Weights
from ntk_core.tables.conform import as_levels, as_numbers, without_rare_labels
from ntk_core.tables.special_codes import codes_text
from ntk_core.wording import counted, listed, quoted

MOST_ROWS = 50_000


@dataclass(frozen=True, eq=False)
class Predictions:
    """One model's answers on some rows.

    Attributes:
        rows: (N,) positions in the table that was given.
        truth: (N,) positions in ``classes``, or the true values.
        weights: How much each row counts.
        values: (N, K) probabilities, or (N,) predicted values.
        bounds: (N, K, 2) or (N, 2) intervals at `LEVEL`. Baselines have none.
        classes: The labels as text. Empty for regression.
        chosen: (N,) the class that is predicted, under ``cutoff``.
        positive: The class that curves and rates are about, unless another is asked for.
        kind: What the rows are to the model: "held-out", "cross-validated", "later",
            "training", or "untold" where that cannot be told.
        exposures: (N,). Each is 1 where the model has none.
        notes: Sentences on rows that were left out.
        family: The model's, where its effects multiply.
        line: The model's, where it has a scale.
    """

    target: str
    rows: Positions
    truth: np.ndarray
    weights: Weights
    values: Floats
    bounds: Floats | None
    classes: tuple[str, ...]
    chosen: Positions
    cutoff: Cutoff | None
    positive: int
    kind: str
    exposures: Floats
    notes: tuple[str, ...] = ()
    family: Family | None = None
    referrals: Referrals = field(default_factory=Band)
    line: ScoreLine | None = None

    @classmethod
    def of(
        cls,
        model: Model,
        rows: Positions,
        truth: np.ndarray,
        weights: Weights,
        values: Floats,
        bounds: Floats | None,
        kind: str,
        notes: tuple[str, ...] = (),
        exposures: Floats | None = None,
    ) -> Self:
        """Decide on ``values`` as ``model`` would, with its classes and its cut-off."""
        classifies = is_classifier(model)
        return cls(
            target=model.target_name_,
            rows=rows,
            truth=truth,
            weights=weights,
            values=values,
            bounds=bounds,
            classes=class_names(model) if classifies else (),
            chosen=model.decide(values) if classifies else rows[:0],
            cutoff=model.cutoff_ if classifies else None,
            positive=positive_class(model) if classifies else 0,
            kind=kind,
            exposures=np.ones(len(rows)) if exposures is None else exposures,
            notes=notes,
            family=model.family,
            referrals=model.referrals_ if classifies else Band(),
            line=ScoreLine.of(model),
        )

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def basis(self) -> str:
        """Such as "200 held-out rows"."""
        return basis_text(self.weights.cases, self.weights.kind, self.kind)

    @property
    def counts(self) -> Positions:
        """The observations of each true class, (K,)."""
        cases = self.weights.values if self.weights.are_counts else None
        return np.bincount(self.truth, cases, len(self.classes)).astype(np.intp)

    @property
    def referred(self) -> Flags:
        """Flag the rows that go to a person, (N,)."""
        return self.referrals.refers(self.values, self.bounds, self.cutoff)

    @property
    def referred_chances(self) -> tuple[float, ...]:
        """The two ends of the band of referrals, as `Band` states them. Empty without one."""
        return (self.referrals.ends or ()) if isinstance(self.referrals, Band) else ()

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
            scores = value_scores(self.truth, self.values, weights, self.bounds)
            if self.family is None:
                return scores
            deviance = self.family.deviance
            return rate_scores(self.truth, self.values, self.exposures, weights, deviance) | scores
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
            weights=self.weights[positions],
            values=self.values[positions],
            exposures=self.exposures[positions],
            bounds=None if self.bounds is None else self.bounds[positions],
            chosen=self.chosen[positions] if self.classes else self.chosen,
        )


def basis_text(cases: int, weights: Kind, kind: str) -> str:
    noun = "case" if weights == "counts" else "row"
    weighting = {"sampling": "weighted ", "missing": "unweighted "}.get(weights, "")
    return f"{cases:,} {weighting}{rows_text(kind, noun if cases == 1 else f'{noun}s')}"


def predict_rows(
    model: Model, given: Rows, kind: str = HELD_OUT, most: int = MOST_ROWS
) -> Predictions:
    """Predict the rows, or a random ``most`` of them.

    The caller vouches for ``kind``: `ModelReport` tells a table's new rows from training rows.
    """
    rows, truth, notes = usable_rows(model, given, most)
    cells = model.read_cells(given.X.iloc[rows])
    found, exposures = give_verdicts(model, cells), model.encoder_.exposures(cells)
    outputs = slice(None) if found.classes else 0
    values, bounds = found.values[:, outputs], found.bounds[:, outputs]
    notes = (*notes, *filter(None, [given.weights.sentence]))
    return Predictions.of(
        model, rows, truth, given.weights[rows], values, bounds, kind, notes, exposures
    )


def class_positions(model: Model, labels: pd.Series) -> Positions:
    """Return each label's place among the model's classes, or -1 for one that it lacks."""
    names = class_names(model)
    return as_levels(labels, known=names).set_categories(list(names)).codes.astype(np.intp)


def usable_rows(
    model: Model, given: Rows, most: int
) -> tuple[Positions, np.ndarray, tuple[str, ...]]:
    """Return the positions of at most ``most`` rows to score, their truth, and what was left."""
    labels, is_usable, notes = given.y, given.weights.values > 0, []
    if isinstance(model, NeuralTreeRegressor):
        truth = as_numbers(labels)
        if not np.isfinite(truth).all():
            raise InputError("The target has gaps or infinite numbers. Drop those rows.")
        if codes := model.codes_among(truth):
            coded = np.isin(truth, codes)
            is_usable &= ~coded
            notes.append(
                f"Left out: {counted(int(coded.sum()), 'row')} where {quoted(labels.name)} is "
                f"{codes_text(codes, 'number')}, as a code for no amount."
            )
        if (family := model.family) and (strange := int((~family.holds(truth) & is_usable).sum())):
            notes.append(
                f"The deviance is not defined: the {family.title} loss is for {family.suits}, and "
                f"the target does not suit it in {counted(strange, 'row')}."
            )
    else:
        truth = class_positions(model, labels)
        if (unknown := truth < 0).any():
            shown = labels if unknown.all() else without_rare_labels(labels, class_names(model))
            strangers = listed(as_levels(shown[unknown]).categories)
            if unknown.all():
                raise InputError(
                    f"The target holds {strangers}, but the model knows "
                    f"{listed(class_names(model))}. "
                    "Check that it is the right column, and spell its labels as in training."
                )
            is_usable &= ~unknown
            notes.append(
                f"Left out: {counted(int(unknown.sum()), 'row')} of {len(given):,} with a label "
                f"that training never saw ({strangers}). If that is a real outcome, the model gets "
                "every such row wrong, and does worse on the whole table than these scores say."
            )
    if not len(rows := np.flatnonzero(is_usable)):
        raise InputError("There are no rows to score. Give a table with at least one.")
    if len(rows) > most:
        notes.append(f"These figures rest on a random {most:,} of the {len(rows):,} rows.")
        rows = rows[sample_positions(len(rows), most)]
    return rows, truth[rows], tuple(notes)
