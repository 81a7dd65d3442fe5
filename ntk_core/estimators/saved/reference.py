"""The saved form of the training distributions and held-out scores, for monitoring."""

from __future__ import annotations

from typing import Any

from ntk_core.estimators.reference import HeldOutScores, Histogram, Reference
from ntk_core.estimators.saved.cutoff import read_cutoff, write_cutoff


def write_reference(reference: Reference) -> dict[str, Any]:
    def write(found: Histogram) -> dict[str, Any]:
        # As text, since a code may be an infinity, which JSON lacks.
        codes = list(map(str, found.codes))
        return {
            "edges": found.edges,
            "codes": codes,
            "counts": found.counts,
            "singletons": found.singletons,
        } | ({"levels": found.levels} if found.levels else {})

    held = reference.held_out
    return {
        "columns": list(map(write, reference.columns)),
        "predictions": list(map(write, reference.predictions)),
        "means": reference.means,
        "probe": reference.probe,
        "held_out": held
        and {"basis": held.basis, "scores": held.scores, "cutoff": write_cutoff(held.cutoff)},
    } | ({"tilts": reference.tilts} if reference.tilts else {})


def read_reference(saved: dict[str, Any]) -> Reference:
    def read(found: dict[str, Any]) -> Histogram:
        codes = tuple(map(float, found["codes"]))
        counts, levels = tuple(found["counts"]), tuple(found.get("levels", ()))
        return Histogram(tuple(found["edges"]), codes, counts, found["singletons"], levels)

    if held := saved["held_out"]:
        scores = {key: tuple(numbers) for key, numbers in held["scores"].items()}
        held = HeldOutScores(held["basis"], scores, read_cutoff(held["cutoff"]))
    return Reference(
        columns=tuple(map(read, saved["columns"])),
        predictions=tuple(map(read, saved["predictions"])),
        means=tuple(saved["means"]),
        probe=tuple(saved["probe"]),
        held_out=held,
        tilts=tuple(saved.get("tilts", ())),
    )
