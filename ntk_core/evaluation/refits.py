"""Train a model's recipe again on other rows, here or on a cluster, with the same result."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, effective_n_jobs
from sklearn.base import is_classifier

from ntk_core._typing import Floats, Positions
from ntk_core.errors import InputError, InputWarning
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.recipe import Recipe
from ntk_core.estimators.regressor import NeuralTreeRegressor
from ntk_core.evaluation.predictions import MOST_ROWS, usable_rows
from ntk_core.metrics.rows import Rows
from ntk_core.tables.conform import as_levels, require_columns
from ntk_core.tables.schema import ColumnReading, carrying, readings_in
from ntk_core.tables.screening import overruled, screened_like
from ntk_core.training.progress import Listener
from ntk_core.training.threads import one_thread

T = TypeVar("T")

RefitListener = Callable[[int, int], None]
"""Told how many refits are done, and of how many."""


def require_weights(rows: Rows) -> None:
    if rows.weights.kind == "missing":
        raise InputError(
            "This model was trained with weights, and these rows have none. Give their weights, "
            "as sample_weight, with --weight or in the weight column. "
            "If they need none, pass sample_weight=1."
        )


def rows_to_refit(model: Model, given: Rows) -> tuple[Rows, Positions, tuple[str, ...]]:
    """Return the rows as refits take them, their positions, and notes on any left out.

    They hold the columns that the model reads or splits by, and the model's own labels.
    """
    require_weights(given)
    read = model.encoder_.names
    names = [*read, *filter(None, [model.validation.column])]
    require_columns(given.X, names)
    positions, truth, notes = usable_rows(model, given, MOST_ROWS)
    # A fold must not decide anew which columns are ids, or which values are codes.
    whole = _as_read(model, given.X[names])
    X = overruled(screened_like(whole.iloc[positions], whole), dict.fromkeys(read, ""))
    labels = model.classes_[truth] if is_classifier(model) else truth
    return (
        Rows(X, pd.Series(labels, X.index, name=model.target_name_), given.weights[positions]),
        positions,
        notes,
    )


def _as_read(model: Model, X: pd.DataFrame) -> pd.DataFrame:
    """Give the columns the kinds and codes that they had in training."""
    saved = map(ColumnReading.from_dict, model.reading_.get("columns", []))
    readings = readings_in(X.attrs) | {column.name: column for column in saved if column.name in X}
    labels = {
        name: pd.Series(as_levels(X[name]), X.index).astype("str")
        for name in X
        if name in readings and readings[name].kind in ("level", "text")
        if X[name].dtype.kind in "iufM"
    }
    return carrying(X.assign(**labels), readings.values())


def refit(model: Model, rows: Rows, seed: int, **changes: Any) -> Model:
    """Train the model's recipe, with any changes to its settings, on some of `rows_to_refit`."""
    columns = [*rows.X.columns, *filter(None, [model.weighted_by])]
    recipe = Recipe.of(model).for_columns(columns)
    recipe = recipe.with_settings(random_state=seed, n_jobs=1, min_rows=_min_rows(model, rows))
    recipe = recipe.with_settings(**changes)
    if isinstance(model, NeuralTreeRegressor):  # Every fold's answers are scored under one loss.
        meets_zero = model.loss == "auto" and model.loss_ == "gamma" and not rows.y.all()
        recipe = recipe.with_settings(loss="tweedie" if meets_zero else model.loss_)
    return fit_quietly(recipe.estimator(), rows)


def _min_rows(model: Model, rows: Rows) -> int | None:
    """Ask no more rows of an entry than the analyst's thinnest band has left among these."""
    if not (model.min_rows and model.bands):
        return model.min_rows
    cases = rows.weights.values if rows.weights.are_counts else np.ones(len(rows))
    trained, counts = model.as_trained, []
    for term in trained.gp_.terms:
        column, slots = trained.encoder_.columns[term.at], term.slots
        if column.name in map(str, model.bands):
            counts += slots.totals(column.read(rows.X[column.name]), cases)[
                : len(slots.knots)
            ].tolist()
    return int(min([model.min_rows, *counts])) or None


def fit_quietly(estimator: Model, rows: Rows, progress: Listener | None = None) -> Model:
    """Fit without warnings. The model keeps them as its ``cautions``."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InputWarning)
        return estimator.fit(rows.X, rows.y, rows.weights, progress=progress)


def class_map(fitted: Model, model: Model) -> Floats:
    """Return the 0/1 matrix from a refit's classes to the model's, of which it may lack some."""
    return (fitted.classes_[:, None] == model.classes_).astype(float)


def run_all(
    tasks: Sequence[Callable[[], T]], n_jobs: int | None, progress: RefitListener | None
) -> list[T]:
    """Run tasks through joblib, and return their results in order."""
    if n_jobs == 0:
        raise InputError(
            "The number of jobs is 0.\nGive a number of processes, or -1 for every core."
        )
    report = progress or (lambda done, total: None)
    report(0, len(tasks))
    # Data rides inside each task: Dask would scatter a bare argument, and lose it with a worker.
    calls = (delayed(partial(_on_one_thread, task))() for task in tasks)
    results = []
    workers = min(effective_n_jobs(n_jobs), len(tasks))
    for result in Parallel(workers, return_as="generator", batch_size=1)(calls):
        results.append(result)
        report(len(results), len(tasks))
    return results


def _on_one_thread(task: Callable[[], T]) -> T:
    """Sums come out differently when they are split among threads."""
    with one_thread():
        return task()
