"""Take a fitted model apart into plain data and arrays, and put it together again.

Every key of the file is written out here, since files on users' disks hold them. A key that
format 2 adds is written only for ``version >= 2``, and has a default on reading.

A model that was read from format 1 is written back in it, byte for byte, for as long as that
format can hold it. So the hash on a signed report stays the hash of the model.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from pandas.api.types import is_list_like

from ntk_core.errors import InputError
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.memory import Fingerprints
from ntk_core.estimators.policy import Adverse, Referrals
from ntk_core.estimators.regressor import NeuralTreeRegressor
from ntk_core.estimators.saved.cutoff import read_cutoff, write_cutoff
from ntk_core.estimators.saved.encoder import (
    read_column,
    read_table,
    write_code,
    write_column,
    write_table,
)
from ntk_core.estimators.saved.gp import Arrays, read_gp, write_gp
from ntk_core.estimators.saved.reference import read_reference, write_reference
from ntk_core.estimators.spread import Spread
from ntk_core.features.encoder import Encoder
from ntk_core.gp.term import Term


def fits_format_1(model: Model) -> bool:
    """Say whether a model came from format 1, and has changed only in ways that it can hold."""
    if model.corrections or (isinstance(model, NeuralTreeClassifier) and _write_policy(model)):
        return False
    return model.keeps_format_1_ and all(
        tree.masked and np.array_equal(np.concatenate(np.multiply(*tree.masked)), tree.weights)
        for tree in model.gp_.trees
    )


def take_apart(model: Model, version: int) -> tuple[dict[str, Any], Arrays]:
    description = {
        "set_aside_": model.set_aside_,
        "reading_": model.reading_,
        "target_name_": model.target_name_,
        "found_signal_": model.found_signal_,
        "seed_": model.seed_,
        "n_rows_": model.n_rows_,
        "n_features_in_": model.n_features_in_,
        "settings": _write_settings(model, version),
        "names": getattr(model, "feature_names_in_", None),
        "columns": [write_column(column, version) for column in model.encoder_.columns],
        "trees": [[tree.number, tree.depth, tree.nodes] for tree in model.gp_.shape.trees],
        "id_columns": model.fingerprints_.id_columns,
        "merges": model.merges_,
    }
    if version >= 2:
        starts = [span.start for span in model.encoder_.table_slices]
        description |= {
            "tables": [write_table(table) for table in model.encoder_.tables],
            "terms": [starts.index(term.features[0]) for term in model.gp_.terms],
            "directions": model.directions_,
            "contradicted": model.contradicted_,
        } | ({"twins": model.twins_} if model.twins_ else {})
    if isinstance(model, NeuralTreeClassifier):
        description["classes"] = _write_classes(model) | _write_policy(model)
    else:
        description["noise_variance"] = model.noise_variance_
        if version >= 2:
            description["is_never_negative"] = model.floor_ == 0
            description["spread"] = {"base": model.spread_.base, "slope": model.spread_.slope}
            description["stray_targets"] = model.stray_targets_
    if model.reference_ is not None:
        description["reference"] = write_reference(model.reference_)
    places = {"row_and_place_hashes": model.fingerprints_.with_places} if version >= 2 else {}
    return _plain(description), write_gp(model, version) | places | {
        "background": model.background_cells_,
        "row_hashes": model.fingerprints_.of_cells,
        "row_and_id_hashes": model.fingerprints_.with_ids,
    }


def put_together(description: dict[str, Any], arrays: Arrays, version: int) -> Model:
    settings = description["settings"] | {"hidden": tuple(description["settings"]["hidden"])}
    model: Model
    if "classes" in description:
        model = _read_classifier(settings, description["classes"])
        _read_policy(model, description["classes"])
    else:
        model = NeuralTreeRegressor(**settings)
        model.noise_variance_ = description["noise_variance"]
        model.floor_ = 0.0 if description.get("is_never_negative") else -np.inf
        if spread := description.get("spread"):
            model.spread_ = Spread(spread["base"], spread["slope"])
        model.stray_targets_ = tuple(description.get("stray_targets", ()))
    # The machine that refits a model need not have the GPU that trained it.
    model.device_, model.device = model.device, "cpu" if model.device == "cpu" else "auto"
    model.keeps_format_1_ = version == 1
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
    model.encoder_ = encoder = Encoder(
        tuple(map(read_column, description["columns"])),
        tuple(map(read_table, description.get("tables", ()))),
    )
    model.background_cells_ = arrays["background"]
    model.fingerprints_ = Fingerprints(
        arrays["row_hashes"],
        arrays["row_and_id_hashes"],
        tuple(description["id_columns"]),
        arrays.get("row_and_place_hashes", arrays["row_hashes"][:0]),
    )
    if "reference" in description:
        model.reference_ = read_reference(description["reference"])
    terms = (Term.on(encoder.table_slices[i], encoder.width) for i in description.get("terms", ()))
    model.gp_ = replace(read_gp(description["trees"], arrays, version), terms=tuple(terms))
    return model


def _plain(value: Any) -> Any:
    """Replace NumPy's types with Python's, at any depth."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def _write_settings(model: Model, version: int) -> dict[str, Any]:
    settings: dict[str, Any] = {"base_kernel": model.base_kernel}
    if isinstance(model, NeuralTreeClassifier):
        weight = model.class_weight  # JSON would turn a mapping's keys into text.
        settings["class_weight"] = list(weight.items()) if isinstance(weight, Mapping) else weight
    roles = {
        "protected": model.protected_columns,
        "split_by_time": model.validation.time,
        "split_by_group": model.validation.group,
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
        "n_jobs": model.n_jobs,
        "n_trees": model.n_trees,
        "preset": model.preset,
        "random_state": None if isinstance(seed, np.random.RandomState) else seed,
    }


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


def _write_policy(model: NeuralTreeClassifier) -> dict[str, Any]:
    """Write only what differs from the defaults, which are all that format 1 can hold."""
    policy: dict[str, Any] = {}
    if (referrals := model.referrals_).share is not None:
        policy["referrals"] = {"margin": referrals.margin, "share": referrals.share}
    if (adverse := model.adverse_) is not None:
        policy["adverse"] = {"position": adverse.position, "codes": adverse.codes}
    return policy


def _read_policy(model: NeuralTreeClassifier, saved: dict[str, Any]) -> None:
    model.referrals_, model.adverse_ = Referrals(), None
    if referrals := saved.get("referrals"):
        model.referrals_ = Referrals(float(referrals["margin"]), float(referrals["share"]))
    if adverse := saved.get("adverse"):
        codes = {name: (code, wording) for name, (code, wording) in adverse["codes"].items()}
        model.adverse_ = Adverse(range(len(model.classes_))[adverse["position"]], codes)


def _read_classifier(settings: dict[str, Any], classes: dict[str, Any]) -> NeuralTreeClassifier:
    if isinstance(settings["class_weight"], list):
        settings = settings | {"class_weight": dict(settings["class_weight"])}
    model = NeuralTreeClassifier(**settings)
    model.classes_ = np.array(classes["labels"], dtype=classes["dtype"])
    model.cutoff_ = read_cutoff(classes["cutoff"])
    return model
