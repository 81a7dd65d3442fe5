"""The saved form of an estimator's parameters."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pandas.api.types import is_list_like

from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.saved.encoder import write_code
from ntk_core.estimators.scaling import Scaling
from ntk_core.tables.levels import label_text


def write_settings(model: Model, version: int) -> dict[str, Any]:
    """Return them for JSON. The directions are saved apart, by column name."""
    settings: dict[str, Any] = {"base_kernel": model.base_kernel}
    if isinstance(model, NeuralTreeClassifier):
        weight = model.class_weight  # JSON would turn a mapping's keys into text.
        settings["class_weight"] = list(weight.items()) if isinstance(weight, Mapping) else weight
        if model.scaling is not None:
            settings["scaling"] = write_scaling(model.scaling)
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
        settings["special_values"] = _write_values(model.special_values)
    shaping = {
        "max_terms": model.max_terms,
        "min_rows": model.min_rows,
        "bands": _write_values(model.bands or {}),
    }
    settings |= {key: value for key, value in shaping.items() if value}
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


def write_scaling(scaling: Scaling) -> dict[str, Any]:
    base_score, odds, points_to_double = scaling.numbers
    return {
        "base_score": base_score,
        "odds": odds,
        "points_to_double": points_to_double,
        "label": None if scaling.label is None else label_text(scaling.label),
    }


def _write_values(by_column: Mapping[Any, Any]) -> dict[str, list[Any]]:
    return {
        str(name): [*map(write_code, values if is_list_like(values) else [values])]
        for name, values in by_column.items()
    }


def read_settings(saved: Mapping[str, Any]) -> dict[str, Any]:
    """Return an estimator's keywords, from those that JSON gave back."""
    settings = dict(saved)
    if isinstance(settings.get("hidden"), list):
        settings["hidden"] = tuple(settings["hidden"])
    if isinstance(settings.get("class_weight"), list | tuple):
        settings["class_weight"] = dict(settings["class_weight"])
    if isinstance(settings.get("scaling"), Mapping):
        settings["scaling"] = Scaling(**settings["scaling"])
    return settings
