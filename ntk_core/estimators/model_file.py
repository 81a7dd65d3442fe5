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
from sklearn.utils.validation import check_is_fitted

from ntk_core.errors import InputError
from ntk_core.estimators.base import NeuralTreeModel
from ntk_core.estimators.model_parts import Arrays, fits_format_1, put_together, take_apart
from ntk_core.files import write_atomically

FORMAT = 2


def save(model: NeuralTreeModel, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to one file, whole or not at all."""
    write_atomically(path, to_bytes(model))


def load(path: str | os.PathLike[str]) -> Any:
    """Return the `NeuralTreeClassifier` or `NeuralTreeRegressor` in a file."""
    try:
        content = Path(path).read_bytes()
    except OSError as error:
        raise InputError(
            f'Cannot open the model "{path}": {error.strerror}. '
            'Check the path, or make a model with "ntk fit".'
        ) from None
    return from_bytes(content, Path(path).name)


def to_bytes(model: NeuralTreeModel) -> bytes:
    check_is_fitted(model)
    version = 1 if fits_format_1(model) else FORMAT
    description, arrays = take_apart(model, version)
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    text = json.dumps(description, allow_nan=False)
    envelope = {"format": version, "checksum": _checksum(text, arrays), "model": text}
    return safetensors.numpy.save(arrays, {"ntk": json.dumps(envelope)})


def from_bytes(content: bytes, name: str = "model.ntk") -> NeuralTreeModel:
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
        return put_together(json.loads(envelope["model"]), arrays, version)
    except Exception as error:  # Whatever fails in here, the file is at fault.
        raise damaged from (None if error is damaged else error)


def _checksum(text: str, arrays: Arrays) -> str:
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.name} {list(array.shape)}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
