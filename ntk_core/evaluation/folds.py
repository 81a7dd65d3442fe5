"""Cross-validation: predict every row with a model that was trained without it.

Shapes: N rows.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from ntk_core._typing import Floats, Positions
from ntk_core.errors import InputError
from ntk_core.estimators.fitted import Model, require_model
from ntk_core.estimators.validation import (
    folds_of,
    labelled_rows,
)
from ntk_core.evaluation.baselines import fit_baselines
from ntk_core.evaluation.predictions import Predictions, class_positions
from ntk_core.evaluation.refits import (
    RefitListener,
    class_map,
    refit,
    rows_to_refit,
    run_all,
)
from ntk_core.evaluation.scores import OURS
from ntk_core.metrics.rows import Rows
from ntk_core.metrics.scores import LEVEL
from ntk_core.metrics.weights import Weights
from ntk_core.wording import counted

FOLDS = 5
MOST_FOLDS = 20

_KIND = "cross-validated"


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """Out-of-fold answers, shaped as in `Predictions`. They hold under any cut-off.

    Attributes:
        values: By model: ours, then the baselines.
    """

    rows: Positions
    truth: np.ndarray
    weights: Weights
    values: dict[str, Floats]
    bounds: Floats
    notes: tuple[str, ...]
    exposures: Floats

    def ours(self, model: Model) -> Predictions:
        """Return the refits' predictions, under the cut-off that ``model`` has now."""
        edited = "Merges and corrections are not repeated: these are the scores of unedited models."
        notes = (*self.notes, edited) if model.merges_ or model.history_ else self.notes
        values = self.values[OURS]
        return Predictions.of(
            model,
            self.rows,
            self.truth,
            self.weights,
            values,
            self.bounds,
            _KIND,
            notes,
            self.exposures,
        )

    def baselines(self, model: Model) -> dict[str, Predictions]:
        return {
            name: Predictions.of(
                model, self.rows, self.truth, self.weights, values, None, _KIND, (), self.exposures
            )
            for name, values in self.values.items()
            if name != OURS
        }


def cross_validate(
    model: Model,
    X: Any,
    y: Any,
    folds: int = FOLDS,
    *,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    progress: RefitListener | None = None,
) -> CrossValidation:
    """Refit a fitted model's recipe and both baselines, once without each fold of the rows."""
    require_model(model)
    if not 2 <= folds <= MOST_FOLDS:
        raise InputError(f"{folds} folds cannot be run. Choose from 2 to {MOST_FOLDS}.")
    rows, positions, notes = rows_to_refit(model, labelled_rows(model, X, y, sample_weight))
    validation = model.validation
    tasks = [partial(_fold, model, *fold) for fold in folds_of(model, rows, folds)]
    parts = run_all(tasks, n_jobs, progress)

    scored = np.concatenate([part.rows for part in parts])
    order = np.argsort(scored)
    sources = "the other folds" if validation.time is None else "the earlier periods"
    remarks = [
        f"Each row was predicted by one of {folds} models, trained with the same settings on "
        f"{sources} and tested {validation.phrase}. The intervals allow for the choice of rows, "
        "not for chance in training.",
        *notes,
        *filter(None, [rows.weights.sentence]),
        *parts[0].notes,
    ]
    if lone := len(rows) - len(np.unique(scored)):
        why = (
            "of a class that no other fold has"
            if validation.time is None
            else "of the first period"
        )
        remarks.append(f"Left out: {counted(lone, 'row')} {why}.")
    return CrossValidation(
        rows=positions[scored[order]],
        truth=np.concatenate([part.truth for part in parts])[order],
        weights=replace(
            rows.weights, values=np.concatenate([part.weights.values for part in parts])[order]
        ),
        values={n: np.concatenate([p.values[n] for p in parts])[order] for n in parts[0].values},
        bounds=np.concatenate([part.bounds for part in parts])[order],
        notes=tuple(remarks),
        exposures=np.concatenate([part.exposures for part in parts])[order],
    )


def _fold(model: Model, known: Rows, test: Rows, positions: Positions) -> CrossValidation:
    fitted, new = refit(model, known, seed=model.seed_), test.X
    baselines = fit_baselines(fitted, known)
    values, bounds = baselines.predict(new), fitted.predict_interval(new, LEVEL)
    if is_classifier(model):
        values = {OURS: fitted.predict_proba(new), **values}
        spread = class_map(fitted, model)
        values = {name: found @ spread for name, found in values.items()}
        bounds, truth = spread.T @ bounds, class_positions(model, test.y)
    else:
        values, truth = {OURS: fitted.predict(new), **values}, test.y.to_numpy()
    exposures = fitted.encoder_.exposures(fitted.read_cells(new))
    return CrossValidation(
        positions, truth, test.weights, values, bounds, baselines.notes, exposures
    )
