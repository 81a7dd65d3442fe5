"""Take a fitted model apart into plain data and arrays, and put it together again.

The names here are format 1. Files on users' disks hold them, so a change needs a new
format number and a migration.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import torch

from ntk_core.estimators.base import NeuralTreeModel
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.estimators.memory import Fingerprints
from ntk_core.estimators.regressor import NeuralTreeRegressor
from ntk_core.features.columns import Column, Curve, LevelColumn, NumberColumn
from ntk_core.features.encoder import Encoder
from ntk_core.gp.posterior import ForestGP
from ntk_core.kernel.forest import SoftForest
from ntk_core.kernel.gates import Gates
from ntk_core.kernel.shape import ForestShape, Node, TreeShape

Arrays = dict[str, np.ndarray]

_PLAIN = (
    "set_aside_",
    "reading_",
    "target_name_",
    "found_signal_",
    "seed_",
    "n_rows_",
    "n_features_in_",
)
_HEAD = (
    "intercept",
    "curves",
    "basis",
    "intercept_spread",
    "curve_spread",
    "slope_variance",
    "misfit_variance",
)


def take_apart(model: NeuralTreeModel) -> tuple[dict[str, Any], Arrays]:
    description = {name: getattr(model, name) for name in _PLAIN} | {
        "settings": _plain_settings(model.get_params()),
        "names": _plain(getattr(model, "feature_names_in_", None)),
        "columns": [asdict(column) for column in model.encoder_.columns],
        "trees": [[tree.number, tree.depth, tree.nodes] for tree in model.gp_.shape.trees],
        "id_columns": model.fingerprints_.id_columns,
        "merges": _plain(model.merges_),
    }
    if isinstance(model, NeuralTreeClassifier):
        description["classes"] = {
            "labels": _plain(model.classes_),
            "dtype": model.classes_.dtype.str,
            "cutoff": model.cutoff_ and _plain(asdict(model.cutoff_)),
        }
    else:
        description["noise_variance"] = model.noise_variance_
    arrays = {name: getattr(model.gp_, name).numpy() for name in _HEAD}
    arrays |= {f"forest.{k}": v.numpy() for k, v in model.gp_.forest.state_dict().items()}
    return description, arrays | {
        "background": model.background_cells_,
        "row_hashes": model.fingerprints_.of_cells,
        "row_and_id_hashes": model.fingerprints_.with_ids,
    }


def put_together(description: dict[str, Any], arrays: Arrays) -> NeuralTreeModel:
    settings = description["settings"] | {"hidden": tuple(description["settings"]["hidden"])}
    model: NeuralTreeModel
    if "classes" in description:
        model = _classifier(settings, **description["classes"])
    else:
        model = NeuralTreeRegressor(**settings)
        model.noise_variance_ = description["noise_variance"]
    for name in _PLAIN:
        setattr(model, name, description[name])
    if description["names"] is not None:
        model.feature_names_in_ = np.array(description["names"], dtype=object)
    model.merges_ = tuple(description["merges"])
    model.encoder_ = Encoder(tuple(_column(column) for column in description["columns"]))
    model.background_cells_ = arrays["background"]
    model.fingerprints_ = Fingerprints(
        arrays["row_hashes"], arrays["row_and_id_hashes"], tuple(description["id_columns"])
    )
    head = {name: torch.tensor(arrays[name]) for name in _HEAD}
    model.gp_ = ForestGP(_forest(description["trees"], arrays), **head)
    return model


def _plain(value: Any) -> Any:
    """Replace NumPy's types with Python's, at any depth."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _plain_settings(settings: dict[str, Any]) -> dict[str, Any]:
    if isinstance(settings.get("class_weight"), Mapping):  # JSON would turn its keys into text.
        settings["class_weight"] = list(settings["class_weight"].items())
    if isinstance(settings["random_state"], np.random.RandomState):
        settings["random_state"] = None
    return _plain(
        settings | {"device": str(settings["device"]), "hidden": settings["hidden"] or ()}
    )


def _classifier(
    settings: dict[str, Any], labels: list[Any], dtype: str, cutoff: dict[str, Any] | None
) -> NeuralTreeClassifier:
    if isinstance(settings["class_weight"], list):
        settings = settings | {"class_weight": dict(settings["class_weight"])}
    model = NeuralTreeClassifier(**settings)
    model.classes_ = np.array(labels, dtype=dtype)
    model.cutoff_ = None
    if cutoff is not None:
        costs = cutoff["costs"] and tuple(cutoff["costs"])
        model.cutoff_ = Cutoff(cutoff["positive"], cutoff["threshold"], costs)
    return model


def _column(fields: dict[str, Any]) -> Column:
    if fields["kind"] == "level":
        fields["levels"], fields["shares"] = tuple(fields["levels"]), tuple(fields["shares"])
        return LevelColumn(**fields)
    fields["curves"] = tuple(Curve(tuple(c["knots"]), tuple(c["values"])) for c in fields["curves"])
    return NumberColumn(**fields)


def _forest(trees: list[Any], arrays: Arrays) -> SoftForest:
    def layers(kind: str) -> list[torch.Tensor]:
        count = sum(name.startswith(f"forest.gates.{kind}.") for name in arrays)
        return [torch.tensor(arrays[f"forest.gates.{kind}.{i}"]) for i in range(count)]

    shapes = (TreeShape(t, depth, tuple(Node(*n) for n in nodes)) for t, depth, nodes in trees)
    gates = Gates(layers("weights"), layers("biases"), torch.tensor(arrays["forest.gates.mask"]))
    return SoftForest(ForestShape(tuple(shapes)), gates, torch.tensor(arrays["forest.values"]))
