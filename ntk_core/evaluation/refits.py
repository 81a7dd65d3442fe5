"""Train a model's recipe again on other rows, here or on a cluster, with the same result."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, effective_n_jobs
from sklearn.base import clone, is_classifier

from ntk_core._typing import Floats
from ntk_core.estimators.fitted import Model
from ntk_core.tables.conform import require_columns
from ntk_core.training.threads import one_thread

T = TypeVar("T")

RefitListener = Callable[[int, int], None]
"""Told how many refits are done, and of how many."""


def refit_table(model: Model, frame: pd.DataFrame) -> pd.DataFrame:
    """Return the columns that a refit needs: those that the model reads, and any it splits by."""
    names = [*model.encoder_.names, *filter(None, [model.validation.column])]
    require_columns(frame, names)
    return frame[names]


def refit(model: Model, X: pd.DataFrame, truth: np.ndarray, seed: int) -> Model:
    """Fit the same settings on a `refit_table`. Merges and the cut-off are not settings."""
    fresh = clone(model).set_params(random_state=seed, n_jobs=1, protected=())
    # By name and with their orders: a refit table has fewer columns, and may have other dtypes.
    signs = {name: sign for name, sign in model.directions_.items() if name in X}
    orders = {name: order for name, order in model.encoder_.orders.items() if name in signs}
    fresh.set_params(monotonic_cst=signs or None, level_order=orders or None)
    return fresh.fit(X, as_labels(model, truth))


def as_labels(model: Model, truth: np.ndarray) -> np.ndarray:
    """Turn positions among the model's classes back into labels. Quantities stay as they are."""
    return model.classes_[truth] if is_classifier(model) else truth


def class_map(fitted: Model, model: Model) -> Floats:
    """Return the 0/1 matrix from a refit's classes to the model's, of which it may lack some."""
    return (fitted.classes_[:, None] == model.classes_).astype(float)


def run_all(
    tasks: Sequence[Callable[[], T]], n_jobs: int | None, progress: RefitListener | None
) -> list[T]:
    """Run tasks through joblib, and return their results in order."""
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
