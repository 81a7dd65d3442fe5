"""What is done with a classifier's answers: who is referred to a person, and who gets reasons.

Shapes: N rows, K classes.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, count
from typing import Self

import numpy as np
from scipy.special import logit

from ntk_core._typing import Floats
from ntk_core.errors import InputError
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.estimators.scaling import Scaling
from ntk_core.wording import listed, quoted

_WIDEST_MARGIN = 1e12


@dataclass(frozen=True)
class Referrals:
    """Refer a row whose `margins` value is under ``margin``.

    Attributes:
        share: The share of rows that ``margin`` was chosen to refer. None for the default rule.
    """

    margin: float = 1.0
    share: float | None = None

    @classmethod
    def of_share(cls, share: float, found: Floats, weights: Floats) -> Self:
        """Refer at most this share of rows with these (N,) margins and weights: ties all stay."""
        if not 0 <= share < 1:
            raise InputError(
                f"The share to refer is {share:g}. Give one from 0 to under 1, such as 0.1."
            )
        if share and not len(found):
            raise InputError(
                "A share to refer is measured on rows. Give some, best the training rows."
            )
        margin = 0.0
        if share:
            order = np.argsort(found)
            taken = weights[order].cumsum() / weights.sum()
            margin = found[order[taken[:-1].searchsorted(share + 1e-12)]]
        return cls(float(min(margin, _WIDEST_MARGIN)), float(share))


@dataclass(frozen=True)
class Adverse:
    """The class for which a row is owed reasons.

    Attributes:
        position: Its place in ``classes_``.
        codes: A code and a wording by column. Where either is empty, the default serves.
    """

    position: int
    codes: dict[str, tuple[str, str]] = field(default_factory=dict)

    def numbered(self, columns: Sequence[str]) -> Adverse:
        """Give each column without a code the one of its place, or else the first that is free."""
        codes = dict(self.codes)
        taken = {code for code, _ in codes.values()}
        for place, name in enumerate(columns, start=1):
            code, wording = codes.get(name, ("", ""))
            if not code:
                numbers = chain([place], count(len(columns) + 1))
                code = next(f"R{n:02}" for n in numbers if f"R{n:02}" not in taken)
                taken.add(code)
            codes[name] = code, wording
        return Adverse(self.position, codes)


@dataclass(frozen=True)
class Policy:
    """All that is set on a trained classifier. The fields are the keys under which runs save it.

    Attributes:
        target, classes: What it was set for. The positions refer to these classes.
    """

    target: str = ""
    classes: tuple[str, ...] = ()
    cutoff: Cutoff | None = None
    referral_share: float | None = None
    adverse: Adverse | None = None
    scaling: Scaling | None = None

    def for_classes(self, classes: tuple[str, ...]) -> Policy:
        """Return it for another model's classes, less any part about a class that they lack."""
        places = {
            at: classes.index(name) for at, name in enumerate(self.classes) if name in classes
        }
        cutoff = adverse = scaling = None
        if self.cutoff is not None and self.cutoff.positive in places:
            cutoff = replace(self.cutoff, positive=places[self.cutoff.positive])
        if self.adverse is not None and self.adverse.position in places:
            adverse = replace(self.adverse, position=places[self.adverse.position])
        if self.scaling is not None and self.scaling.label in (None, *classes):
            scaling = self.scaling
        return replace(self, classes=classes, cutoff=cutoff, adverse=adverse, scaling=scaling)


def checked_codes(
    codes: Mapping[str, Sequence[str]], columns: Collection[str]
) -> dict[str, tuple[str, str]]:
    """Return a code and a wording by column, each on one line."""
    checked = {}
    for name, pair in codes.items():
        if name not in columns:
            raise InputError(
                f"The model reads no column {quoted(name)}, so it cannot be a reason. Choose from "
                f"{listed(columns, 10)}."
            )
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InputError(
                f'{quoted(name)} needs a code and a wording, such as ("R1", "Too little income").'
            )
        code, wording = (" ".join(str(part).split()) for part in pair)
        checked[name] = code, wording
    return checked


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
