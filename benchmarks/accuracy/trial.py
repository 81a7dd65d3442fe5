"""Fit one model to one split, and score it."""

from __future__ import annotations

import time
import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics

from benchmarks.accuracy.contenders import PRESETS, build
from benchmarks.accuracy.datasets import Dataset, Split
from benchmarks.accuracy.reading_load import reading_load, stable_reasons
from ntk_core.metrics.scores import calibration_error
from ntk_core.training.dense.descent import torch_training

FIELDS = (
    *("data", "model", "seed", "fit_cpu_s"),
    *("accuracy", "log_loss", "calibration_error", "auc", "r2", "rmse", "coverage"),
    *("nodes", "numbers", "trees", "places", "stable_reasons"),
)


def timed_fit(model: Any, X: pd.DataFrame, y: pd.Series) -> float:
    """Fit on one thread, and return the CPU seconds."""
    with torch_training(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        start = time.process_time()
        model.fit(X, y)
        return time.process_time() - start


def run_trial(name: str, data: Dataset, seed: int) -> dict[str, Any]:
    split = data.split(seed)
    model = build(name, data, seed)
    scores = {"fit_cpu_s": timed_fit(model, split.X, split.y)}
    scores |= scores_of(model, data, split)
    if name in PRESETS:
        scores["nodes"] = len(model.gp_.shape.node_index)
    if name in ("readable", "scorecard"):
        scores |= reading_load(model, split)
        if data.entry["classes"] == 2 and (not seed or data.folder.name == "german"):
            scores["stable_reasons"] = stable_reasons(model, split, seed)
    return {"data": data.name, "model": name, "seed": seed} | {
        key: float(f"{value:.5g}") for key, value in scores.items()
    }


def scores_of(model: Any, data: Dataset, split: Split) -> dict[str, float]:
    return _regression(model, split) if data.is_regression else _classes(model, split)


def _classes(model: Any, split: Split) -> dict[str, float]:
    classes = np.unique(split.y)
    chances, truth = model.predict_proba(split.X_test), classes.searchsorted(split.y_test)
    scores = {
        "accuracy": metrics.accuracy_score(truth, chances.argmax(1)),
        "log_loss": metrics.log_loss(truth, chances, labels=range(len(classes))),
        "calibration_error": calibration_error(truth, chances),
    }
    if len(classes) == 2:
        scores["auc"] = metrics.roc_auc_score(truth, chances[:, 1])
    return scores


def _regression(model: Any, split: Split) -> dict[str, float]:
    predicted = model.predict(split.X_test)
    scores = {
        "r2": metrics.r2_score(split.y_test, predicted),
        "rmse": metrics.root_mean_squared_error(split.y_test, predicted),
    }
    if hasattr(model, "predict_interval"):
        scores["coverage"] = split.y_test.between(*model.predict_interval(split.X_test).T).mean()
    return scores
