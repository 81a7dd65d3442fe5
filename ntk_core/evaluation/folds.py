"""Cross-validation: predict every row with a model that was trained without it.

Shapes: N rows.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from ntk_core._typing import Floats, Positions
from ntk_core.decisions.verdicts import LEVEL
from ntk_core.errors import InputError
from ntk_core.evaluation.baselines import fit_baselines
from ntk_core.evaluation.predictions import MOST_ROWS, Predictions, usable_rows
from ntk_core.evaluation.refits import Counter, as_labels, class_map, refit, run_all
from ntk_core.evaluation.scorecard import OURS
from ntk_core.tables.conform import require_columns
from ntk_core.tables.screening import set_aside
from ntk_core.wording import counted

FOLDS = 5
MOST_FOLDS = 20

_KIND = "cross-validated"
_NEVER_SCORED = -1


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """Out-of-fold answers, shaped as in `Predictions`. They hold under any cut-off.

    Attributes:
        values: By model: ours, then the baselines.
    """

    rows: Positions
    truth: np.ndarray
    values: dict[str, Floats]
    bounds: Floats
    notes: tuple[str, ...]

    def decided_by(self, model: Any) -> tuple[Predictions, dict[str, Predictions]]:
        """Return our predictions and the baselines', under the cut-off that ``model`` has now."""
        merged = "The merges are not repeated: these are the scores of unmerged models."
        notes = (*self.notes, merged) if model.merges_ else self.notes
        made = partial(Predictions.of, model, self.rows, self.truth, kind=_KIND)
        ours = made(self.values[OURS], self.bounds, notes=notes)
        return ours, {name: made(v, None) for name, v in self.values.items() if name != OURS}


def cross_validate(
    model: Any,
    X: Any,
    y: Any,
    folds: int = FOLDS,
    *,
    n_jobs: int | None = None,
    progress: Counter | None = None,
) -> CrossValidation:
    """Refit a fitted model's recipe and both baselines, once without each fold of the rows."""
    if not 2 <= folds <= MOST_FOLDS:
        raise InputError(f"{folds} folds cannot be run. Choose from 2 to {MOST_FOLDS}.")
    frame = model.as_table(X)
    rows, truth, notes = usable_rows(model, frame, y, MOST_ROWS)
    require_columns(frame, model.encoder_.names)
    table = frame[model.encoder_.names].iloc[rows]
    classes = truth if is_classifier(model) else np.zeros(len(rows), dtype=np.intp)
    fold_of = assign_folds(table, classes, folds)
    if not np.isin(np.arange(folds), fold_of).all() or len(rows) < 2 * folds:
        raise InputError(f"{counted(len(rows), 'row')} cannot fill {folds} folds. Use fewer folds.")
    tasks = [partial(_fold, model, table, truth, fold_of == fold) for fold in range(folds)]
    parts = run_all(tasks, n_jobs, progress)

    scored = np.concatenate([part.rows for part in parts])
    order = np.argsort(scored)
    remarks = [
        f"Each row was predicted by one of {folds} models, trained with the same settings on the "
        "other folds. The intervals allow for the choice of rows, not for chance in training.",
        *notes,
        *parts[0].notes,
    ]
    if lone := len(rows) - len(scored):
        remarks.append(f"Left out: {counted(lone, 'row')} with no other example of its class.")
    return CrossValidation(
        rows=rows[scored[order]],
        truth=truth[scored[order]],
        values={n: np.concatenate([p.values[n] for p in parts])[order] for n in parts[0].values},
        bounds=np.concatenate([part.bounds for part in parts])[order],
        notes=tuple(remarks),
    )


def assign_folds(X: pd.DataFrame, classes: Positions, folds: int) -> Positions:
    """Deal each class's rows out in turn, (N,), keeping copies of a row together.

    A class that would fall in one fold gets -1: it always trains, and is never scored.
    """
    groups = copy_groups(X)
    first_rows = np.unique(groups, return_index=True)[1]
    shuffled = np.random.default_rng(0).permutation(len(first_rows))
    dealt = shuffled[np.argsort(classes[first_rows][shuffled], kind="stable")]
    fold_of = np.empty(len(first_rows), dtype=np.intp)
    fold_of[dealt] = np.arange(len(dealt)) % folds
    for label in np.unique(classes):
        members = groups[classes == label]
        if len(np.unique(fold_of[members])) == 1:
            fold_of[members] = _NEVER_SCORED
    return fold_of[groups]


def copy_groups(X: pd.DataFrame) -> Positions:
    """Number the rows from 0 so that copies, apart from ids and the like, share a number."""
    used = X.drop(columns=list(set_aside(X)))
    if used.shape[1] == 0:
        return np.arange(len(X))
    groups, distinct = pd.factorize(pd.util.hash_pandas_object(used, index=False))
    # With a few coarse columns most rows repeat by nature. Holding out whole combinations
    # would then score the model only on cases that new data will hardly ever hold.
    return groups if len(distinct) >= len(X) / 2 else np.arange(len(X))


def _fold(model: Any, table: pd.DataFrame, truth: np.ndarray, held: np.ndarray) -> CrossValidation:
    known, new = table[~held], table[held]
    fitted = refit(model, known, truth[~held], seed=model.seed_)
    baselines = fit_baselines(fitted, known, as_labels(model, truth[~held]))
    values, bounds = baselines.predict(new), fitted.predict_interval(new, LEVEL)
    if is_classifier(model):
        values = {OURS: fitted.predict_proba(new), **values}
        spread = class_map(fitted, model)
        values = {name: found @ spread for name, found in values.items()}
        bounds = spread.T @ bounds
    else:
        values = {OURS: fitted.predict(new), **values}
    return CrossValidation(np.flatnonzero(held), truth[held], values, bounds, baselines.notes)
