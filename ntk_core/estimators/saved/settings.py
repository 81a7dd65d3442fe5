"""The saved form of an estimator's parameters."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pandas.api.types import is_list_like

from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.saved.encoder import write_code


def write_settings(model: Model, version: int) -> dict[str, Any]:
    """Return them for JSON. The directions are saved apart, by column name."""
    settings: dict[str, Any] = {"base_kernel": model.base_kernel}
    if isinstance(model, NeuralTreeClassifier):
        weight = model.class_weight  # JSON would turn a mapping's keys into text.
        settings["class_weight"] = list(weight.items()) if isinstance(weight, Mapping) else weight
    elif model.loss != "auto":
        settings["loss"] = model.loss
    roles = {
        "exposure": model.exposure_column,
        "protected": model.protected_columns,
        "split_by_time": model.validation.time,
        "split_by_group": model.validation.group,
        "weight_column" if model.count_column is None else "count_column": model.weighted_by,
    }
    settings |= {key: names for key, names in roles.items() if names and version >= 2}
    if version >= 2 and model.level_order:
        settings["level_order"] = model.encoder_.orders
    if version >= 2 and model.special_values:
        settings["special_values"] = {
            str(name): [*map(write_code, codes if is_list_like(codes) else [codes])]
            for name, codes in model.special_values.items()
        }
    seed = model.random_state
    return settings | {
        "depth": model.depth,
        "device": model.device_,
        "feature_rate": model.feature_rate,
        "hidden": model.hidden or (),
        # It moves nothing in the model, so it must not move the hash.
        "n_jobs": model.n_jobs if model.format_ < 3 else None,
        "n_trees": model.n_trees,
        "preset": model.preset,
        "random_state": None if isinstance(seed, np.random.RandomState) else seed,
    }


def read_settings(saved: Mapping[str, Any]) -> dict[str, Any]:
    """Return an estimator's keywords, from those that JSON gave back."""
    settings = dict(saved)
    if isinstance(settings.get("hidden"), list):
        settings["hidden"] = tuple(settings["hidden"])
    if isinstance(settings.get("class_weight"), list | tuple):
        settings["class_weight"] = dict(settings["class_weight"])
    return settings
