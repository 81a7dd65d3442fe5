"""The saved form of a cut-off."""

from typing import Any

from ntk_core.estimators.cutoff import Cutoff


def write_cutoff(cut: Cutoff | None) -> dict[str, Any] | None:
    if cut is None:
        return None
    return {"positive": cut.positive, "threshold": cut.threshold, "costs": cut.costs}


def read_cutoff(cut: dict[str, Any] | None) -> Cutoff | None:
    if cut is None:
        return None
    return Cutoff(cut["positive"], cut["threshold"], cut["costs"] and tuple(cut["costs"]))
