"""Which rows go to a person: none, or those in a stated band around the cut-off.

Shapes: N rows, P classes, M sampled rows, B made-up rows.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from scipy.special import expit

from ntk_core._typing import Flags, Floats
from ntk_core.errors import InputError
from ntk_core.estimators.close_calls import log_odds, margins
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.features.printing import round_within

if TYPE_CHECKING:
    from ntk_core.estimators.classifier import NeuralTreeClassifier

_SAMPLED_ROWS = 1000
_SHUFFLES = 10
# A made-up row is near the cut-off within about this many log-odds.
_NEAR = 0.5
_MOST_CROWDING = 3.0
_WIDEST_MARGIN = 1e12
# An end of a band is rounded by at most this many log-odds, and this share of the band.
_END_SLACK, _BAND_SLACK = 0.004, 0.01


@dataclass(frozen=True, eq=False)
class Band:
    """Refer the rows nearest to another decision. As it comes, it refers nobody.

    Attributes:
        share: The share of rows that it was drawn to take.
        ends: A row is referred whose probability of the cut-off's class lies from one to the
            other. Two classes without a cut-off have one of a half.
        lead: Where three or more classes vie, so is a row whose likeliest is less than this many
            times as likely as the next.
        sample: (M, P) probabilities of evenly spaced rows, and ``made_up`` (B, P) those of made-up
            ones, when it was measured. The first draw the band under any other cut-off. The others
            tell how far a correction has crowded the cut-off, with no rows at hand.
        is_estimate: It rests on those made-up rows.
    """

    share: float | None = None
    ends: tuple[float, float] | None = None
    lead: float = 1.0
    sample: Floats = field(default_factory=lambda: np.zeros((0, 0)), repr=False)
    made_up: Floats = field(default_factory=lambda: np.zeros((0, 0)), repr=False)
    is_estimate: bool = False

    @classmethod
    def measured(
        cls, share: float, model: NeuralTreeClassifier, cells: Floats, weights: Floats
    ) -> Self:
        """Draw the band that comes nearest to this share of some rows, with (N,) weights."""
        chances = model.response(model.latent_mean(cells))
        order = np.lexsort((distances(chances, model.cutoff_), model.decide(chances)))
        steps = (np.arange(_SAMPLED_ROWS) + 0.5) / _SAMPLED_ROWS
        rows = order[(weights[order].cumsum() / weights.sum()).searchsorted(steps)]
        return cls(share, sample=chances[rows], made_up=_made_up_chances(model)).following(model)

    def following(self, model: NeuralTreeClassifier) -> Self:
        """Draw it again, for the model as it now stands."""
        if not self.share:
            return self
        chances, now, centre = self.sample, _made_up_chances(model), _centre(model)
        crowding = round(_near(now, centre) / _near(self.made_up, centre), 6)
        share = self.share / np.clip(crowding, 1 / _MOST_CROWDING, _MOST_CROWDING)
        width = _width_for(share, distances(chances, centre))
        cutoff = _in_force(centre, chances)
        ends = _ends(cutoff.threshold, width) if cutoff and width else None
        lead = 1.0
        if chances.shape[1] > 2:
            lead = round_within(np.exp(width), np.exp(width) * min(_END_SLACK, _BAND_SLACK * width))
        return replace(self, ends=ends, lead=lead, is_estimate=crowding != 1)

    @property
    def refers_any(self) -> bool:
        return self.ends is not None or self.lead > 1

    def refers(self, chances: Floats, bounds: Floats | None, cutoff: Cutoff | None) -> Flags:
        """Flag the rows with these (N, P) probabilities, (N,)."""
        referred = _leads(chances, cutoff) < self.lead
        if self.ends is not None:
            own = chances[:, 1 if cutoff is None else cutoff.positive]
            referred |= (self.ends[0] <= own) & (own <= self.ends[1])
        return referred

    def clearances(self, chances: Floats, bounds: Floats | None, cutoff: Cutoff | None) -> Floats:
        """Rank the rows, (N,): a wider rule would refer them from the smallest on."""
        return distances(chances, cutoff)


@dataclass(frozen=True)
class ByInterval:
    """The rule of formats 1 and 2: refer a row whose `margins` value is under ``margin``.

    Attributes:
        share: The share of rows that ``margin`` was chosen to take. None refers every close call.
    """

    margin: float = 1.0
    share: float | None = None

    @classmethod
    def measured(cls, share: float, found: Floats, weights: Floats) -> Self:
        """Refer at most this share of rows with these (N,) margins and weights: ties all stay."""
        order = np.argsort(found)
        taken = weights[order].cumsum() / weights.sum()
        margin = found[order[taken[:-1].searchsorted(share + 1e-12)]]
        return cls(float(min(margin, _WIDEST_MARGIN)), share)

    def following(self, model: NeuralTreeClassifier) -> Self:
        return self

    @property
    def refers_any(self) -> bool:
        return self.margin > 0

    def refers(self, chances: Floats, bounds: Floats | None, cutoff: Cutoff | None) -> Flags:
        return self.clearances(chances, bounds, cutoff) < self.margin

    def clearances(self, chances: Floats, bounds: Floats | None, cutoff: Cutoff | None) -> Floats:
        assert bounds is not None
        return margins(chances, bounds, cutoff)


Referrals = Band | ByInterval


def check_share(share: object) -> None:
    if not isinstance(share, int | float | np.number) or not 0 <= share < 1:
        raise InputError(f"The share to refer is {share}. Give one from 0 to under 1, such as 0.1.")


def distances(chances: Floats, cutoff: Cutoff | None) -> Floats:
    """Return how many log-odds each of (N, P) probabilities is from another decision, (N,)."""
    found = np.log(_leads(chances, cutoff))
    if own := _in_force(cutoff, chances):
        to_cutoff = log_odds(chances[:, own.positive]) - log_odds(np.array(own.threshold))
        found = np.minimum(found, np.abs(to_cutoff))
    return found


def _centre(model: NeuralTreeClassifier) -> Cutoff | None:
    """On a scale, all cut-offs that pass the same scores have one band."""
    cutoff, scale = model.cutoff_, model.gp_.scale
    if scale is None:
        return cutoff
    mark = scale.lowest_score(lambda chances: model.decide(chances) == scale.favoured)
    positive = 1 if cutoff is None else cutoff.positive
    return Cutoff(positive, scale.chance_just_under(mark, positive))


def _in_force(cutoff: Cutoff | None, chances: Floats) -> Cutoff | None:
    return Cutoff(1, 0.5) if cutoff is None and chances.shape[1] == 2 else cutoff


def _leads(chances: Floats, cutoff: Cutoff | None) -> Floats:
    """Return the likeliest class's probability over the next's. Infinite if a cut-off decides."""
    if chances.shape[1] == 2:
        return np.full(len(chances), np.inf)
    rivals = chances if cutoff is None else np.delete(chances, cutoff.positive, axis=1)
    second, first = np.sort(rivals, axis=1)[:, -2:].clip(1e-300).T
    if cutoff is None:
        return first / second
    return np.where(chances[:, cutoff.positive] >= cutoff.threshold, np.inf, first / second)


def _width_for(share: float, found: Floats) -> float:
    """Rows at one distance go together, so the width lies half way between two distances."""
    steps, counts = np.unique(found.round(9), return_counts=True)
    widths = np.append(0, (steps[:-1] + steps[1:]) / 2)
    taken = np.append(0, counts.cumsum()[:-1]) / len(found)
    return float(widths[np.abs(taken - share).argmin()])


def _ends(threshold: float, width: float) -> tuple[float, float]:
    """Return short decimals, so that the band which is printed is the one that decides."""
    exact = expit(log_odds(np.array(threshold)) + np.array([-width, width]))
    slack = np.minimum(_END_SLACK * exact * (1 - exact), _BAND_SLACK * np.ptp(exact))
    low, high = map(round_within, exact, slack)
    return low, high


def _made_up_chances(model: NeuralTreeClassifier) -> Floats:
    return model.response(model.latent_mean(model.shuffled_background(_SHUFFLES)))


def _near(chances: Floats, cutoff: Cutoff | None) -> float:
    """Count the rows near another decision. Where they are few, the added ten keep it steady."""
    return float(np.exp(-np.square(distances(chances, cutoff) / _NEAR) / 2).sum()) + 10
