"""Turn probabilities into one side, the other, or a referral to a person.

Shapes: N rows, K classes.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from ntk_core._typing import Floats
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.tables.levels import label_text

REFER = "refer to a person"

_ANSWERS = ({"0", "1"}, {"false", "true"}, {"no", "yes"}, {"n", "y"}, {"negative", "positive"})


@dataclass(frozen=True, eq=False)
class Verdicts:
    """What to do with each row.

    Attributes:
        chosen: (N,) the predicted class's position, for referred rows too.
        referred: (N,) true where the interval leaves room for another decision.
        labels: (N,) the class's name, or `REFER`.
    """

    chosen: NDArray[np.intp]
    referred: NDArray[np.bool_]
    labels: NDArray[np.object_]


def give_verdicts(model: Any, probabilities: Floats, bounds: Floats) -> Verdicts:
    """Judge (N, K) probabilities with their (N, K, 2) bounds, by the model's cut-off."""
    chosen = model.decide(probabilities)
    referred = margins(probabilities, bounds, model.cutoff_) < 1
    names = np.array([*class_names(model), REFER], dtype=object)
    return Verdicts(chosen, referred, names[np.where(referred, -1, chosen)])


def margins(probabilities: Floats, bounds: Floats, cutoff: Cutoff | None) -> Floats:
    """Return how many times over each row's intervals could stretch and keep its decision, (N,).

    Under 1, the interval straddles the cut-off. Where the likeliest class decides, it means that
    this class's interval overlaps a rival's, which for two classes is straddling one half.
    """
    odds, low, high = (_log_odds(p) for p in (probabilities, bounds[..., 0], bounds[..., 1]))
    below, above = odds - low, high - odds
    if cutoff is None:
        return _lead(odds, below, above)
    k = cutoff.positive
    gap = odds[:, k] - _log_odds(np.array(cutoff.threshold))
    reached = probabilities[:, k] >= cutoff.threshold
    clearance = _ratio(np.abs(gap), np.where(reached, below[:, k], above[:, k]))
    if cutoff.threshold == 0:
        clearance[:] = np.inf
    among_rest = _lead(*(np.delete(part, k, axis=1) for part in (odds, below, above)))
    return np.where(reached, clearance, np.minimum(clearance, among_rest))


def class_names(model: Any) -> tuple[str, ...]:
    return tuple(label_text(label) for label in model.classes_)


def positive_class(model: Any) -> int:
    """Return the position of the class to watch: the cut-off's, else "yes", else the rarest."""
    if model.cutoff_ is not None:
        return model.cutoff_.positive
    names = [name.lower() for name in class_names(model)]
    if set(names) in _ANSWERS:
        return names.index(max(names))
    return int(model.response(model.latent_mean(model.background_cells_)).mean(0).argmin())


def cutoff_in_force(model: Any) -> Cutoff | None:
    """Return the model's cut-off, which is one half for two classes until another is set."""
    if model.cutoff_ is None and len(model.classes_) == 2:
        return Cutoff(positive_class(model), 0.5)
    return model.cutoff_


def _lead(odds: Floats, below: Floats, above: Floats) -> Floats:
    """Return the likeliest class's smallest lead over a rival, in units of their intervals."""
    best = odds.argmax(1)[:, None]
    gaps = np.take_along_axis(odds, best, 1) - odds
    leads = _ratio(gaps, np.take_along_axis(below, best, 1) + above)
    np.put_along_axis(leads, best, np.inf, 1)
    return leads.min(1)


def _ratio(gap: Floats, width: Floats) -> Floats:
    return np.divide(gap, width, out=np.full_like(gap, np.inf), where=width > 0)


def _log_odds(probabilities: Floats) -> Floats:
    return logit(np.clip(probabilities, 1e-15, 1 - 1e-15))
