"""The two usual alternatives, trained on the model's own columns and rows.

Shapes: N rows, C columns, K classes.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn._loss import HalfTweedieLoss
from sklearn.base import is_classifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge, TweedieRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

from ntk_core._typing import Floats
from ntk_core.errors import InputError
from ntk_core.estimators.fitted import Model
from ntk_core.evaluation.predictions import Predictions, usable_rows
from ntk_core.gp.families import Family
from ntk_core.metrics.rows import Rows
from ntk_core.metrics.scores import log_losses
from ntk_core.metrics.splits import Splitter
from ntk_core.metrics.weights import Weights
from ntk_core.wording import quoted

BOOSTING = "Gradient boosting"

# Rows times columns times latents. It keeps both fits to seconds on one core.
_MOST_WORK = 2_000_000
_FEWEST_SAMPLED = 2_000
_MOST_CASES = 100_000
_MOST_LEVELS = 100
_STRENGTHS = np.logspace(-2.5, 2.5, 11)
_FOLDS = 3
# Rare claims need far more shrinkage than the strongest of those gives.
_GLM_PENALTY = 300
_EARLY_STOPPING_ROWS = 200


@dataclass(frozen=True, eq=False)
class Baselines:
    """A linear model and boosted trees, fitted. They read cells as ``model`` does."""

    model: Model
    linear: Any
    boosting: Any
    notes: tuple[str, ...]

    def predict(self, X: Any) -> dict[str, Floats]:
        """Return each one's (N, K) probabilities or (N,) values, by name."""
        cells = _cells(self.model, X)
        if not is_classifier(self.model):
            exposures = self.model.encoder_.exposures(self.model.read_cells(X))
            fitted = {linear_name(self.model): self.linear, BOOSTING: self.boosting}
            return {name: own.predict(cells) * exposures for name, own in fitted.items()}
        found: dict[str, Floats] = {}
        for name, own in ((linear_name(self.model), self.linear), (BOOSTING, self.boosting)):
            found[name] = np.zeros((len(cells), len(self.model.classes_)))
            found[name][:, own.classes_] = own.predict_proba(cells)
        return found

    def beside(self, model: Model, ours: Predictions, X: Any) -> dict[str, Predictions]:
        """Predict the rows of ``X`` that ``ours`` holds, and decide by the model's cut-off."""
        found = self.predict(model.as_table(X).iloc[ours.rows])
        return {
            name: Predictions.of(
                model,
                ours.rows,
                ours.truth,
                ours.weights,
                values,
                None,
                ours.kind,
                self.notes,
                ours.exposures,
            )
            for name, values in found.items()
        }


def linear_name(model: Model) -> str:
    if model.family:
        return f"{model.family.title.capitalize()} regression"
    return "Logistic regression" if is_classifier(model) else "Ridge regression"


def fit_baselines(model: Model, given: Rows) -> Baselines:
    """Fit both on the rows that ``model`` was trained on, or on a sample of a large table."""
    classifies = is_classifier(model)
    rows, truth, _ = usable_rows(model, given, len(given))
    if classifies and len(np.unique(truth)) < 2:
        raise InputError(
            f"The baselines need training rows of two classes, and these are all "
            f"{quoted(model.classes_[truth[0]])}. Give the whole table."
        )
    latents = len(model.classes_) if classifies and len(model.classes_) > 2 else 1
    most = max(_FEWEST_SAMPLED, _MOST_WORK // (len(model.encoder_.columns) * latents))
    frame, weights = given.X.iloc[rows], given.weights[rows]
    if weights.are_counts:  # The folds below part rows, so each case becomes one.
        cases = weights.typical(min(most, _MOST_CASES))
        frame, truth, weights = frame.iloc[cases], truth[cases], Weights.equal(len(cases))
    if model.validation.column in (None, *frame.columns):
        splitter = model.splitter(frame, truth)
    else:
        splitter = Splitter.of(frame, truth, classifies)
    kept = splitter.sample(most / len(frame), seed=0)
    cells, truth, relative = _cells(model, frame.iloc[kept]), truth[kept], weights.values[kept]
    if model.family:  # They learn rates, under the model's own loss.
        exposures = model.encoder_.exposures(model.read_cells(frame.iloc[kept]))
        truth, relative = truth / exposures, relative * exposures
    relative = relative / relative.mean()
    notes, learned = [], max(model.n_rows_, given.weights.cases)
    if len(kept) < 0.95 * learned:
        notes.append(
            f"The baselines learned from {len(kept):,} rows and this model from "
            f"{learned:,}, which favours this model."
        )
    levels = np.ones(cells.shape[1], dtype=bool)
    levels[: len(model.encoder_.inputs)] = [x.kind == "level" for x in model.encoder_.inputs]
    # Its threads gain little on tables this size, and stall badly when the cores are busy.
    with threadpool_limits(1, user_api="openmp"):
        boosting = _boosting(cells, levels, truth, relative, splitter.take(kept), model.family)
    linear = _linear(cells, levels, truth, relative, splitter.take(kept), model.family)
    return Baselines(model, linear, boosting, tuple(notes))


def _cells(model: Model, X: Any) -> Floats:
    """Levels are numbered commonest first. The rarest and the unseen share the last number.

    A column's special codes leave gaps among its amounts, and are levels of an added column.
    """
    columns, added = model.encoder_.inputs, []
    cells = model.read_cells(X)[:, : len(columns)].copy()
    for column, values in zip(columns, cells.T, strict=True):
        if column.kind == "level":
            values[(values < 0) | (values > _MOST_LEVELS)] = _MOST_LEVELS
            continue
        if column.codes:
            codes = column.codes[:_MOST_LEVELS]
            added.append(sum(i * (values == code) for i, code in enumerate(codes, 1)))
        values[:] = column.amounts(values)
    return np.column_stack([cells, *added])


def _boosting(
    cells: Floats,
    levels: np.ndarray,
    truth: np.ndarray,
    weights: Floats,
    splitter: Splitter,
    family: Family | None,
) -> Any:
    """Stop early on a tenth of the rows: the default hundred rounds overfit a small table."""
    fold_of = splitter.folds(10, seed=0)
    tested = fold_of == fold_of.max()
    stops = len(truth) >= _EARLY_STOPPING_ROWS and tested.mean() < 0.5
    if splitter.classifies:
        stops = stops and np.isin(truth, truth[~tested]).all()
    stops = stops and bool(truth[~tested].any())
    kind = HistGradientBoostingClassifier if splitter.classifies else HistGradientBoostingRegressor
    boosting = kind(
        categorical_features=levels,
        min_samples_leaf=int(np.clip(len(truth) // 10, 1, 20)),
        early_stopping=bool(stops),
        max_iter=300 if stops else 50,
        random_state=0,
    )
    if family:
        boosting.set_params(loss=HalfTweedieLoss(power=family.power))
    known = ~tested if stops else np.ones(len(truth), dtype=bool)
    # It cannot bin a column that holds nothing but gaps.
    cells = np.where(np.isnan(cells[known]).all(0), 0, cells)
    checks = {"X_val": cells[tested], "y_val": truth[tested]} if stops else {}
    if np.ptp(weights):  # Weights make it slower, even where they are all the same.
        checks["sample_weight"] = weights[known]
        checks |= {"sample_weight_val": weights[tested]} if stops else {}
    return boosting.fit(cells[known], truth[known], **checks)


def _linear(
    cells: Floats,
    levels: np.ndarray,
    truth: np.ndarray,
    weights: Floats,
    splitter: Splitter,
    family: Family | None,
) -> Any:
    numbers = make_pipeline(
        SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True),
        StandardScaler(),
    )
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), levels), (numbers, ~levels), sparse_threshold=0.1
    )
    features = encoder.fit_transform(cells)
    make = partial(LogisticRegression, max_iter=300) if splitter.classifies else _ridge
    if family:
        make = partial(_glm, family.power, truth @ weights / len(truth), len(truth))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        strength = _best_strength(make, features, truth, weights, splitter, family)
        return make_pipeline(encoder, make(C=strength).fit(features, truth, weights))


def _ridge(C: float) -> Ridge:
    return Ridge(alpha=1 / C)


def _glm(power: float, rate: float, rows: int, C: float) -> TweedieRegressor:
    """Its penalty is on a mean deviance, which grows with the rate's unit."""
    alpha = _GLM_PENALTY * rate ** (2 - power) / (C * rows)
    return TweedieRegressor(power=power, link="log", alpha=alpha, solver="newton-cholesky")


def _best_strength(
    make: Callable[..., Any],
    features: Any,
    truth: np.ndarray,
    weights: Floats,
    splitter: Splitter,
    family: Family | None,
) -> float:
    """Weaken the penalty while the cross-validated loss falls. The weakest fits are the slowest."""
    fold_of = splitter.folds(_FOLDS, seed=0)
    tests = [fold_of == fold for fold in range(fold_of.max() + 1)]
    tests = [test for test in tests if test.any() and len(np.unique(truth[~test])) > 1]
    best, lowest = 1.0, np.inf
    for strength in _STRENGTHS if tests else ():
        loss = 0.0
        for test in tests:
            fit = make(C=strength).fit(features[~test], truth[~test], weights[~test])
            if splitter.classifies:
                known = pd.Index(fit.classes_).get_indexer(pd.Index(truth[test]))
                loss += log_losses(known, fit.predict_proba(features[test])) @ weights[test]
            elif family:
                loss += family.deviance(truth[test], fit.predict(features[test])) @ weights[test]
            else:
                loss += np.square(fit.predict(features[test]) - truth[test]) @ weights[test]
        if loss >= lowest:
            break
        best, lowest = float(strength), loss
    return best
