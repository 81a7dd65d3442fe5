"""Tune a neural tree model's own settings, by cross-validation on its training rows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from optuna import Study, Trial
from optuna.storages import BaseStorage
from optuna.trial import FrozenTrial
from sklearn.base import clone, is_classifier

from ntk_core.errors import InputError
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.validation import folds_of
from ntk_core.evaluation.refits import fit_quietly
from ntk_core.gp.grid import BASE_KERNELS
from ntk_core.metrics.rows import Rows
from ntk_core.metrics.scores import log_losses
from ntk_core.metrics.splits import sample_positions
from ntk_core.training.progress import Listener
from ntk_core.training.settings import ModelSettings, resolve_settings
from ntk_core.tuning.record import StudyRecord
from ntk_core.tuning.sampler import NeuralTreeSampler
from ntk_core.tuning.studies import continue_to, join_study

STUDY = "forest"
FOLDS = 3
MOST_ROWS = 3000
NOTHING_TO_TUNE = (
    "A card has nothing to tune. It picks its own columns, knots and trees from the rows, and its "
    "settings only limit its size. The paper's model has settings that matter, so tune that."
)

_BASELINE = "own_settings"
_STARTUP_TRIALS = 6


def tune_forest(
    estimator: Model,
    rows: Rows,
    storage: BaseStorage,
    trials: int,
    progress: Listener | None = None,
) -> Study:
    """Bring the storage's forest study to this many trials. The first is the estimator as it is.

    The preset stays, since it is a choice between reading and accuracy that no score can make.
    """
    rows = rows.take(sample_positions(len(rows), MOST_ROWS))
    own = resolve_settings(estimator.get_params())
    if own.is_readable:
        raise InputError(NOTHING_TO_TUNE)
    metric = "cross-validated " + ("log loss" if is_classifier(estimator) else "RMSE")
    sampler = NeuralTreeSampler(seed=0, n_startup_trials=_STARTUP_TRIALS)
    setup = {"preset": own.preset, "rows": len(rows)}
    study = join_study(storage, STUDY, sampler, setup, metric, "minimize")
    if not study.trials:
        study.enqueue_trial(_params_of(own), {_BASELINE: True})

    def objective(trial: Trial) -> float:
        _suggest(trial, own)
        candidate = clone(estimator).set_params(**estimator_settings(trial.params))
        return _cross_validated(candidate, rows, progress)

    continue_to(study, objective, trials)
    return study


def is_baseline(trial: FrozenTrial) -> bool:
    """Whether the trial ran the model's own settings."""
    return _BASELINE in trial.user_attrs


def gain_sentence(record: StudyRecord) -> str:
    """Compare the best trial with the one that had the model's own settings."""
    own, best = next((t.value for t in record.scored if is_baseline(t)), None), record.scores.min()
    if own is None:
        return "The trial of the model's own settings was interrupted. Go on tuning to repeat it."
    if best == own:
        return "No trial has beaten the model's own settings."
    return (
        f"The best trial's error is {1 - best / own:.1%} below that of the model's own settings. "
        "The best of many trials owes something to luck, so confirm a gain by training it and "
        "comparing the two runs on the Performance page."
    )


def estimator_settings(params: Mapping[str, Any]) -> dict[str, Any]:
    """Turn a trial's parameters into the estimator's keywords."""
    settings = {name: params[name] for name in ("n_trees", "depth", "feature_rate", "base_kernel")}
    if "node_layers" in params:
        settings["hidden"] = (params.get("node_width"),) * params["node_layers"]
    return settings


def _params_of(own: ModelSettings) -> dict[str, Any]:
    size = own.size
    params = {"n_trees": size.trees, "depth": size.depth, "feature_rate": size.feature_rate}
    network = {"node_layers": len(size.hidden), "node_width": max(size.hidden, default=8)}
    return {**params, "base_kernel": own.base_kernel, **network}


def _suggest(trial: Trial, own: ModelSettings) -> None:
    size = own.size
    trial.suggest_int("n_trees", 1, max(size.trees, min(2 * size.trees, 32)), log=True)
    trial.suggest_int("depth", 1, max(size.depth, 4))
    trial.suggest_float("feature_rate", min(size.feature_rate, 0.3), 1)
    trial.suggest_categorical("base_kernel", list(BASE_KERNELS))
    if trial.suggest_int("node_layers", 0, max(len(size.hidden), 1)):
        trial.suggest_int("node_width", min((2, *size.hidden)), max((16, *size.hidden)), log=True)


def _cross_validated(estimator: Model, rows: Rows, progress: Listener | None) -> float:
    """Return the log loss or the RMSE of predictions for rows that each fit left out."""
    loss = total = 0.0
    for train, test, _ in folds_of(estimator, rows, FOLDS):
        if is_classifier(estimator) and train.y.nunique() < 2:
            raise InputError(
                "One class has too few training rows to cross-validate. Add more rows of it."
            )
        model = fit_quietly(clone(estimator), train, progress)
        if is_classifier(model):
            truth = pd.Index(model.classes_).get_indexer(pd.Index(test.y))
            losses = log_losses(truth, model.predict_proba(test.X))
        else:
            test = test.take(~test.y.isin(model.codes_among(test.y.to_numpy())).to_numpy())
            losses = (model.predict(test.X) - test.y.to_numpy()) ** 2
        loss, total = loss + float(losses @ test.weights.values), total + test.weights.total
    return float(loss / total if is_classifier(estimator) else np.sqrt(loss / total))
