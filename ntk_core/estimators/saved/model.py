"""Take a fitted model apart into plain data and arrays, and put it together again.

Every key of the file is written out here, since files on users' disks hold them. A key that
a format adds is written only from that version on, and has a default on reading.

A model that was read from an older format is written back in it, byte for byte, for as long as
that format can hold it. So the hash on a signed report stays the hash of the model.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ntk_core.errors import InputError
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.losses import ADDING
from ntk_core.estimators.regressor import NeuralTreeRegressor
from ntk_core.estimators.saved.cutoff import read_cutoff, write_cutoff
from ntk_core.estimators.saved.dense import Arrays, write_shape
from ntk_core.estimators.saved.encoder import read_column, write_column
from ntk_core.estimators.saved.fingerprints import (
    read_fingerprints,
    write_fingerprints,
    write_hashes,
)
from ntk_core.estimators.saved.gp import read_gp, write_gp
from ntk_core.estimators.saved.policy import least_format, read_policy, write_policy
from ntk_core.estimators.saved.reference import read_reference, write_reference
from ntk_core.estimators.saved.settings import read_settings, write_settings
from ntk_core.estimators.spread import Spread
from ntk_core.features.encoder import Encoder


def format_of(model: Model) -> int:
    """Return the format that a model came in or, after changes that it cannot hold, a later one."""
    least = least_format(model) if isinstance(model, NeuralTreeClassifier) else 1
    has_its_weights = model.format_ == 1 and all(
        tree.masked and np.array_equal(np.concatenate(np.multiply(*tree.masked)), tree.weights)
        for tree in (model.gp_.dense.trees if model.gp_.dense else ())
    )
    return max(model.format_, least, 1 if has_its_weights and not model.corrections else 2)


def take_apart(model: Model, version: int) -> tuple[dict[str, Any], Arrays]:
    description: dict[str, Any] = {
        "set_aside_": model.set_aside_,
        "reading_": model.reading_,
        "target_name_": model.target_name_,
        "found_signal_": model.found_signal_,
        "seed_": model.seed_,
        "n_rows_": model.n_rows_,
        "n_features_in_": model.n_features_in_,
        "settings": write_settings(model, version),
        "names": getattr(model, "feature_names_in_", None),
        "columns": [write_column(column, version) for column in model.encoder_.columns],
        "trees": list(map(write_shape, model.gp_.shape.trees)),
        "id_columns": model.fingerprints_.id_columns,
        "merges": model.merges_,
    }
    parts, arrays = write_gp(model, version)
    description |= parts
    if version >= 2:
        description |= {"directions": model.directions_, "contradicted": model.contradicted_}
    if version >= 3:
        description |= {
            "fingerprints": write_fingerprints(model.fingerprints_),
            "is_weighted": model.is_weighted_,
            "twins": model.twins_,
            "sampled_rows": model.sampled_rows_,
            "leaks": model.leaks_,
            "weight_cautions": model.weight_cautions_,
        }
    if isinstance(model, NeuralTreeClassifier):
        policy, of_policy = write_policy(model, version)
        description["classes"] = _write_classes(model) | policy
        arrays |= of_policy
        if version >= 3:
            description["classes"]["rows"] = model.class_rows_
    else:
        description["noise_variance"] = model.noise_variance_
        if version >= 2:
            description["is_never_negative"] = model.floor_ == 0
            description["spread"] = {"base": model.spread_.base, "slope": model.spread_.slope}
            description["stray_targets"] = model.stray_targets_
        if version >= 3:
            description["target_range"] = model.target_range_
            description["loss"] = model.loss_
    if model.reference_ is not None:
        description["reference"] = write_reference(model.reference_)
    arrays |= write_hashes(model.fingerprints_, version)
    return _plain(description), arrays | {"background": model.background_cells_}


def put_together(description: dict[str, Any], arrays: Arrays, version: int) -> Model:
    settings = read_settings(description["settings"])
    model: Model
    if "classes" in description:
        model = _read_classifier(settings, description["classes"])
        read_policy(model, description["classes"], arrays)
    else:
        model = NeuralTreeRegressor(**settings)
        model.noise_variance_ = description["noise_variance"]
        model.loss_ = description.get("loss", ADDING)
        model.floor_ = 0.0 if description.get("is_never_negative") else -np.inf
        if spread := description.get("spread"):
            model.spread_ = Spread(spread["base"], spread["slope"])
        model.stray_targets_ = tuple(description.get("stray_targets", ()))
        ends = description.get("target_range")
        model.target_range_ = ends and (ends[0], ends[1])
    # The machine that refits a model need not have the GPU that trained it.
    model.device_, model.device = model.device, "cpu" if model.device == "cpu" else "auto"
    model.format_ = version
    model.is_weighted_ = description.get("is_weighted", False)
    model.sampled_rows_ = description.get("sampled_rows")
    model.leaks_ = tuple(description.get("leaks", ()))
    model.weight_cautions_ = tuple(description.get("weight_cautions", ()))
    model.set_aside_ = description["set_aside_"]
    model.reading_ = description["reading_"]
    model.target_name_ = description["target_name_"]
    model.found_signal_ = description["found_signal_"]
    model.seed_ = description["seed_"]
    model.n_rows_ = description["n_rows_"]
    model.n_features_in_ = description["n_features_in_"]
    if description["names"] is not None:
        model.feature_names_in_ = np.array(description["names"], dtype=object)
    model.merges_ = tuple(description["merges"])
    model.directions_ = description.get("directions", {})
    model.contradicted_ = tuple(description.get("contradicted", ()))
    model.twins_ = description.get("twins", {})
    model.monotonic_cst = dict(model.directions_) or None
    model.encoder_ = Encoder(tuple(map(read_column, description["columns"])))
    model.background_cells_ = arrays["background"]
    model.fingerprints_ = read_fingerprints(description, arrays)
    if "reference" in description:
        model.reference_ = read_reference(description["reference"])
    model.gp_ = read_gp(description, arrays, version)
    return model


def _plain(value: Any) -> Any:
    """Replace NumPy's types with Python's, at any depth."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _write_classes(model: NeuralTreeClassifier) -> dict[str, Any]:
    labels, cut = model.classes_, model.cutoff_
    if labels.dtype.kind in "mM":
        labels = labels.view(np.int64)
    if strange := [x for x in _plain(labels) if not isinstance(x, str | int | float)]:
        raise InputError(
            f"A model cannot be saved with a class that is a {type(strange[0]).__name__}. "
            "Convert the target to text, and fit again."
        )
    cutoff = write_cutoff(cut)
    return {"labels": labels, "dtype": model.classes_.dtype.str, "cutoff": cutoff}


def _read_classifier(settings: dict[str, Any], classes: dict[str, Any]) -> NeuralTreeClassifier:
    model = NeuralTreeClassifier(**settings)
    model.classes_ = np.array(classes["labels"], dtype=classes["dtype"])
    model.cutoff_ = read_cutoff(classes["cutoff"])
    model.class_rows_ = tuple(classes.get("rows", ()))
    return model
