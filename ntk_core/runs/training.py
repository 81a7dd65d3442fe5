"""Fit a model on a table, the same way for the worker and for ``ntk fit``."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pandas as pd
from sklearn.base import is_classifier

import ntk_core
from ntk_core.errors import InputError
from ntk_core.evaluation.model_report import ModelReport
from ntk_core.evaluation.monitor import with_reference
from ntk_core.features.encoder import Encoder
from ntk_core.features.learning import learn_encoder
from ntk_core.metrics.splits import Split
from ntk_core.runs.folder import Record
from ntk_core.tables.conform import require_columns
from ntk_core.tables.reading import Table
from ntk_core.tables.screening import screened_like, set_aside
from ntk_core.training.progress import Listener
from ntk_core.wording import listed

DEFAULT_SETTINGS: Mapping[str, Any] = {"preset": "readable", "random_state": 0}
ROLE_SETTINGS = ("protected", "split_by_time", "split_by_group")
"""The settings that name columns. They belong to a table, and outlast a change of preset."""
LARGEST_SEED = 2**32 - 1

# Enough rows to count a table's features without making a visitor wait.
_SIZING_ROWS = 20_000


def make_estimator(task: str, settings: Mapping[str, Any]) -> Any:
    """Return an unfitted estimator, refusing settings that could not train on any table."""
    classify = task == "classification"
    estimator = (ntk_core.NeuralTreeClassifier if classify else ntk_core.NeuralTreeRegressor)()
    if unknown := set(settings) - set(estimator.get_params()):
        raise InputError(f"There is no setting {listed(sorted(unknown))}.\nLeave it out.")
    seed = settings.get("random_state", 0)
    if not isinstance(seed, int) or not 0 <= seed <= LARGEST_SEED:
        raise InputError(f"The seed is {seed}.\nChoose a whole number from 0 to {LARGEST_SEED:,}.")
    estimator.set_params(**settings).check_settings()
    return estimator


def left_out(without: Sequence[str], estimator: Any) -> tuple[str, ...]:
    """Return the columns to drop. One that is protected or split by stays: it is never read."""
    return tuple(name for name in dict.fromkeys(without) if name not in estimator.unread_columns)


def usable_columns(X: pd.DataFrame, without: Sequence[str]) -> pd.DataFrame:
    require_columns(X, list(without))
    if set(X.columns) <= set(without):
        raise InputError("Every column is left out.\nKeep at least one to predict from.")
    return X.drop(columns=list(without))


def with_directions(
    settings: Mapping[str, Any], signs: Mapping[str, int], encoder: Encoder
) -> dict[str, Any]:
    """Return the settings with more directions. Their labels' orders come from the encoder."""
    signs = {**settings.get("monotonic_cst", {}), **signs}
    orders = {name: order for name, order in encoder.orders.items() if name in signs}
    orders = {**settings.get("level_order", {}), **orders}
    directions = {"monotonic_cst": signs, "level_order": orders}
    return {**settings, **{key: value for key, value in directions.items() if value}}


def without_directions(settings: Mapping[str, Any], columns: Collection[str]) -> dict[str, Any]:
    """Return the settings with no direction or order for these columns."""
    return {
        key: {name: own for name, own in value.items() if name not in columns}
        if key in ("monotonic_cst", "level_order") and isinstance(value, Mapping)
        else value
        for key, value in settings.items()
    }


def check_fit(record: Record, X: pd.DataFrame, y: pd.Series) -> None:
    """Refuse, before it is queued, a run whose size or directions do not suit its table."""
    estimator = make_estimator(record.task, record.settings)
    rows = screened_like(usable_columns(X, record.without).iloc[:: 1 + len(X) // _SIZING_ROWS], X)
    # With no column left, the estimator's own error explains best, and comes at once.
    if len(used := rows.columns.difference(list(set_aside(rows)), sort=False)):
        encoder = learn_encoder(rows[used])
        estimator.check_settings(encoder.width)
        classes = y.nunique() if is_classifier(estimator) else 1
        estimator.directed(encoder, list(rows), classes if classes > 2 else 1)


def fit_model(
    estimator: Any, table: Table, split: Split, without: Sequence[str], progress: Listener
) -> Any:
    """Fit on the training rows. The model keeps its held-out scores, and how the table was read."""
    rows = split.training
    X = screened_like(usable_columns(rows.X, without), table.frame)
    if (target := str(rows.y.name)) in table.options.special_values and not is_classifier(
        estimator
    ):
        # The inputs carry their own codes; only the target's must be handed over.
        estimator.set_params(special_values={target: table.options.special_values[target]})
    model = estimator.fit(X, rows.y, progress=progress)
    model.reading_ = table.reading
    return with_reference(ModelReport.of_split(model, split))
