"""Fit one model to one split, and score it."""

from __future__ import annotations

import time
import warnings
from typing import Any

import numpy as np
from sklearn import metrics

from benchmarks.accuracy.contenders import PRESETS, build
from benchmarks.accuracy.datasets import Dataset, Split
from ntk_core import interpret
from ntk_core.metrics.scores import calibration_error
from ntk_core.training.descent import torch_training

FIELDS = (
    *("data", "model", "seed", "fit_cpu_s"),
    *("accuracy", "log_loss", "calibration_error", "auc", "r2", "rmse", "coverage"),
    *("nodes", "columns_per_node", "rule_agreement"),
)


def run_trial(name: str, data: Dataset, seed: int) -> dict[str, Any]:
    split = data.split(seed)
    model = build(name, data, seed)
    with torch_training(), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        start = time.process_time()
        model.fit(split.X, split.y)
        scores = {"fit_cpu_s": time.process_time() - start}
        scores |= _regression(model, split) if data.is_regression else _classes(model, split)
        if name in PRESETS:
            scores["nodes"] = len(model.gp_.shape.node_index)
        if name == "readable":
            scores |= _readability(model, split)
    return {"data": data.name, "model": name, "seed": seed} | {
        key: float(f"{value:.5g}") for key, value in scores.items()
    }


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


def _readability(model: Any, split: Split) -> dict[str, float]:
    reading = interpret(model, split.X_test, split.y_test)
    columns = reading.weights.groupby(["tree", "node"])["column"].nunique()
    return {"rule_agreement": reading.rule_agreement, "columns_per_node": columns.mean()}
