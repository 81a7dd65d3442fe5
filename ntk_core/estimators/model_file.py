"""The ``.ntk`` file: safetensors for arrays and JSON for the rest, so loading runs no code.

The safetensors metadata holds one key, "ntk": JSON with ``format`` (an integer), ``model``
(JSON text) and ``checksum``, the SHA-256 of that text and of every array.
"""

from __future__ import annotations

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from ntk_core.errors import InputError
from ntk_core.estimators.base import FORMAT
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model, require_model
from ntk_core.estimators.saved.dense import Arrays
from ntk_core.estimators.saved.model import format_of, put_together, take_apart
from ntk_core.estimators.step import Step
from ntk_core.files import write_atomically

_ORIGIN = "origin."


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to one file, whole or not at all."""
    write_atomically(path, to_bytes(model))


def load(path: str | os.PathLike[str]) -> Model:
    """Return the `NeuralTreeClassifier` or `NeuralTreeRegressor` in a file."""
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise InputError(
            f'Cannot open the model "{path}": {error.strerror}. '
            'Check the path, or make a model with "ntk fit".'
        ) from None
    return from_bytes(content, Path(path).name)


def model_hash(model: Model) -> str:
    """Return the SHA-256 of the model's file, by which reports and exports name it."""
    return hashlib.sha256(to_bytes(model)).hexdigest()


def to_bytes(model: Model) -> bytes:
    require_model(model)
    version = format_of(model)
    description, arrays = take_apart(model, version)
    if version >= 2 and model.history_:
        _add_history(model, description, arrays)
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    try:
        text = json.dumps(description, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"A label or setting of this model cannot be saved ({error}). "
            "Fit it with text or numbers in its place."
        ) from None
    envelope = {"format": version, "checksum": _checksum(text, arrays), "model": text}
    return safetensors.numpy.save(arrays, {"ntk": json.dumps(envelope)})


def from_bytes(content: bytes, name: str = "model.ntk") -> Model:
    damaged = InputError(
        f'"{name}" is damaged or is not a model file. Copy it again, or train the model anew.'
    )
    try:
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        envelope = json.loads(header["__metadata__"]["ntk"])
        version = int(envelope["format"])
    except (ValueError, LookupError, TypeError, RecursionError):
        raise damaged from None
    if version > FORMAT:
        raise InputError(
            f'"{name}" has the newer model format {version}, and this release reads up to '
            f"{FORMAT}. Upgrade Neural Tree Kernel to open it."
        )
    try:
        arrays = safetensors.numpy.load(content)
        if version < 1 or _checksum(envelope["model"], arrays) != envelope["checksum"]:
            raise damaged
        model = _with_history(json.loads(envelope["model"]), arrays, version)
        if not _is_sound(model, arrays):
            raise damaged
        return model
    except Exception as error:  # Whatever fails in here, the file is at fault.
        raise damaged from (None if error is damaged else error)


def _add_history(model: Model, description: dict[str, Any], arrays: Arrays) -> None:
    """Keep the steps and the model before them, of whose arrays only those that have changed."""
    version = format_of(model.as_trained)
    origin, earlier = take_apart(model.as_trained, version)
    steps = [
        {"action": s.action, "arguments": s.arguments, "text": s.text}
        | {"reason": s.reason, "number": s.number}
        for s in model.history_
    ]
    description["history"] = {"steps": steps, "format": version, "origin": origin}
    for name, array in earlier.items():
        if name not in arrays or not np.array_equal(array, arrays[name], equal_nan=True):
            arrays[_ORIGIN + name] = array


def _with_history(description: dict[str, Any], arrays: Arrays, version: int) -> Model:
    model = put_together(description, arrays, version)
    model.history_, model.origin_ = (), None
    if history := description.get("history"):
        changed = {name.removeprefix(_ORIGIN): arrays[name] for name in arrays if _ORIGIN in name}
        model.origin_ = put_together(history["origin"], arrays | changed, history["format"])  # type: ignore[assignment]
        model.history_ = tuple(
            Step(s["action"], s["arguments"], s["text"], s["reason"], s["number"])
            for s in history["steps"]
        )
    return model


def _is_sound(model: Model, arrays: Arrays) -> bool:
    """A checksum shows that a file is as it was written, but not that it holds a usable model."""
    if not all(np.isfinite(a).all() for name, a in arrays.items() if "background" not in name):
        return False
    cells = model.background_cells_[:2]
    if cells.shape[1] != len(model.encoder_.columns):
        return False
    mean = model.latent_mean(cells)
    if isinstance(model, NeuralTreeClassifier):
        bounds = model.bounds(mean, model.latent_variance(cells), 0.9)
    else:
        bounds = model.bounds(model.response(mean)[:, 0], cells, 0.9)
    if not np.isfinite(bounds).all():
        return False
    if not isinstance(model, NeuralTreeClassifier):
        return mean.shape[1] == 1
    count = model.response(mean).shape[1]
    has_cutoff_class = model.cutoff_ is None or 0 <= model.cutoff_.positive < count
    return has_cutoff_class and len(model.classes_) == len(set(model.classes_)) == count


def _checksum(text: str, arrays: Arrays) -> str:
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.name} {list(array.shape)}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
