"""The saved form of the training rows' hashes."""

from typing import Any

import numpy as np

from ntk_core.estimators.fingerprints import Fingerprints, Key
from ntk_core.estimators.saved.gp import Arrays

# Each array's name, and the first format that has it.
_ARRAYS: dict[Key, tuple[str, int]] = {
    "cells": ("row_hashes", 1),
    "ids": ("row_and_id_hashes", 1),
    "places": ("row_and_place_hashes", 2),
    "target": ("row_and_target_hashes", 3),
    "rest": ("whole_row_hashes", 3),
}


def write_hashes(found: Fingerprints, version: int) -> Arrays:
    arrays: Arrays = {
        name: found.hashes.get(key, np.zeros(0, np.uint64))
        for key, (name, since) in _ARRAYS.items()
        if version >= since
    }
    held = {"held_cases": found.held_cases, "held_bits": found.held_bits}
    return arrays | (held if version >= 3 else {})


def write_fingerprints(found: Fingerprints) -> dict[str, Any]:
    return {
        "rows": found.rows,
        "other_columns": found.other_columns,
        "columns": found.columns,
        "chance": found.chance,
        "held_out": found.held_out,
        "is_lenient": found.is_lenient,
        "trained": found.trained,
    }


def read_fingerprints(description: dict[str, Any], arrays: Arrays) -> Fingerprints:
    hashes = {key: arrays[name] for key, (name, _) in _ARRAYS.items() if len(arrays.get(name, ()))}
    hashes["cells"] = arrays["row_hashes"]
    ids = tuple(description["id_columns"])
    if (saved := description.get("fingerprints")) is None:
        # Formats 1 and 2 kept each hash once. At most twice the rows lost so had an equal.
        rows = description["n_rows_"]
        chance = min(1.0, 2 * (1 - len(hashes["cells"]) / rows))
        return Fingerprints(hashes, rows, ids, chance=chance, is_lenient=False)
    return Fingerprints(
        hashes,
        saved["rows"],
        ids,
        tuple(saved["other_columns"]),
        tuple(saved["columns"]),
        saved["chance"],
        saved["held_out"],
        arrays["held_cases"],
        saved["is_lenient"],
        saved["trained"],
        arrays["held_bits"],
    )
