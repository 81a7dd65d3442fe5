"""The rows of a two-class model in bands of its score, from the safest to the riskiest.

Shapes: N rows, B bands.
"""

from __future__ import annotations

from dataclasses import asdict, dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from ntk_core._typing import Flags, Floats
from ntk_core.evaluation.predictions import Predictions
from ntk_core.evaluation.sides import Sides, json_ready, rate_text
from ntk_core.features.printing import round_within
from ntk_core.metrics.weights import Weights
from ntk_core.wording import number_text, quoted, threshold_text

_MOST_BANDS = 10
_ROWS_FOR_A_BAND = 20
# An edge of the quantiles gives way to one of the policy within this share of a band's rows.
_CROWDED = 1 / 3


@dataclass(frozen=True)
class ScoreBand:
    """One band. A rate is NaN where it has no rows to be of.

    Attributes:
        low, high: It holds the scores from the one to under the other. The outer ones are infinite.
        rows: Its rows, or cases. Every other number follows the weights.
        predicted: The mean probability of the bad class.
        approved: The share that gets the good class, and is not referred.
        cumulative_rows, cumulative_good, cumulative_bad: The shares of all rows, and of each
            class, that lie in this band or a safer one.
        cumulative_bad_rate: Among those rows.
    """

    name: str
    low: float
    high: float
    rows: int
    bad_rate: float
    predicted: float
    approved: float
    referred: float
    cumulative_rows: float
    cumulative_good: float
    cumulative_bad: float
    cumulative_bad_rate: float


@dataclass(frozen=True)
class ScoreBands:
    """The bands, safest first. Without a scale, the score is the probability of the bad class."""

    bands: tuple[ScoreBand, ...]
    sides: Sides
    in_points: bool
    basis: str
    approved: float
    bad_among_approved: float
    referred: float

    @property
    def sentence(self) -> str:
        """What the policy comes to."""
        good, bad = quoted(self.sides.good), quoted(self.sides.bad)
        text = f"Of {self.basis}, {rate_text(self.approved)} get the verdict {good}"
        if self.approved:
            text += f", and {rate_text(self.bad_among_approved)} of those are {bad}"
        return f"{text}. {rate_text(self.referred)} are referred." if self.referred else f"{text}."

    @property
    def legend(self) -> str:
        """How to read `frame`."""
        return (
            f"{self.sides.approval_meaning} The cumulative columns take in the safer bands above: "
            "they say what a cut-off at the band's riskier end would pass, of all rows and of "
            f"each class, and how many of the passed rows are {quoted(self.sides.bad)}."
        )

    def frame(self) -> pd.DataFrame:
        """Return a row per band, as text for display."""
        bad, good = quoted(self.sides.bad), quoted(self.sides.good)
        headings = {
            "bad_rate": self.sides.bad_rate,
            "predicted": "Predicted",
            "approved": self.sides.approval_rate,
            "referred": "Referred",
            "cumulative_rows": "Cumul. rows",
            "cumulative_good": f"Cumul. {good}",
            "cumulative_bad": f"Cumul. {bad}",
            "cumulative_bad_rate": f"Cumul. {bad} rate",
        }
        if not any(band.referred > 0 for band in self.bands):
            del headings["referred"]
        rows = [
            [band.name, f"{band.rows:,}", *(rate_text(getattr(band, key)) for key in headings)]
            for band in self.bands
        ]
        first = "Score" if self.in_points else f"Chance of {bad}"
        return pd.DataFrame(rows, columns=[first, "Rows", *headings.values()])

    def to_dict(self) -> dict[str, Any]:
        return {
            "bad": self.sides.bad,
            "unit": "points" if self.in_points else "probability",
            "bands": [json_ready(asdict(band)) for band in self.bands],
        }


def score_bands(predictions: Predictions, sides: Sides) -> ScoreBands:
    """Cut near the deciles, and wherever the verdict changes. Equal scores stay together."""
    line, weights = predictions.line, predictions.weights
    chances = predictions.values[:, sides.position]
    if line is None:
        scores, fixed = chances, _policy_chances(predictions, sides)
    else:
        scores, fixed = line.scores(predictions.values), [line.pass_mark]
        if line.referred is not None:
            fixed += [line.referred[0], line.referred[1] + 1]
    edges = _edges(scores, weights, fixed, is_whole=line is not None)
    spans = list(pairwise([-np.inf, *edges, np.inf]))
    if line is not None and line.scale.favoured != sides.position:
        spans.reverse()

    is_bad, referred = predictions.truth == sides.position, predictions.referred
    approved = (predictions.chosen != sides.position) & ~referred
    bands, passed = [], np.zeros(len(scores), dtype=bool)
    for low, high in spans:
        own = (low <= scores) & (scores < high)
        passed |= own
        band = ScoreBand(
            name=_chances_text(low, high) if line is None else _scores_text(low, high),
            low=low,
            high=high,
            rows=weights[own].cases,
            bad_rate=weights[own].mean(is_bad[own]),
            predicted=weights[own].mean(chances[own]),
            approved=weights[own].mean(approved[own]),
            referred=weights[own].mean(referred[own]),
            cumulative_rows=weights.mean(passed),
            cumulative_good=weights[~is_bad].mean(passed[~is_bad]),
            cumulative_bad=weights[is_bad].mean(passed[is_bad]),
            cumulative_bad_rate=weights[passed].mean(is_bad[passed]),
        )
        bands.append(band)
    return ScoreBands(
        tuple(bands),
        sides,
        line is not None,
        predictions.basis,
        approved=weights.mean(approved),
        bad_among_approved=weights[approved].mean(is_bad[approved]),
        referred=weights.mean(referred),
    )


def _edges(scores: Floats, weights: Weights, fixed: list[float], is_whole: bool) -> list[float]:
    """Return where each band but the lowest starts."""

    def share_under(edge: float) -> float:
        return weights.mean(scores < edge)

    count = int(np.clip(weights.cases // _ROWS_FOR_A_BAND, 2, _MOST_BANDS))
    levels = np.arange(1, count) / count
    edges = {float(edge) for edge in fixed if np.isfinite(edge)}
    for edge in np.quantile(scores, levels, weights=weights.values, method="inverted_cdf"):
        start = float(edge) + 1 if is_whole else round_within(edge, min(edge, 1 - edge) / 20)
        taken = np.array([0, 1, *map(share_under, edges)])
        if np.abs(taken - share_under(start)).min() > _CROWDED / count:
            edges.add(start)
    return sorted(edges)


def _policy_chances(predictions: Predictions, sides: Sides) -> list[float]:
    """Return the probabilities of the bad class at which the verdict changes."""
    cutoff, chances = predictions.cutoff, predictions.values[:, sides.position]
    stated_of = 1 if cutoff is None else cutoff.positive
    stated = np.array([0.5 if cutoff is None else cutoff.threshold, *predictions.referred_chances])
    line, *ends = stated if stated_of == sides.position else 1 - stated
    is_refused = predictions.chosen == sides.position
    edges = [_parting(line, chances, is_refused)]
    if ends:
        referred = predictions.referred
        edges.append(_parting(min(ends), chances, is_refused | referred))
        edges.append(_parting(max(ends), chances, is_refused & ~referred))
    return [edge for edge in edges if 0 < edge < 1]


def _parting(edge: float, chances: Floats, is_above: Flags) -> float:
    """Move an edge by its last bits, so that a row right on it falls on the side of its verdict."""
    lowest = np.nextafter(chances[~is_above].max(initial=-1), 2)
    return float(np.clip(edge, lowest, chances[is_above].min(initial=2)))


def _scores_text(low: float, high: float) -> str:
    if np.isinf(low):
        return "any" if np.isinf(high) else f"{number_text(high - 1)} or less"
    if np.isinf(high):
        return f"{number_text(low)} or more"
    if high == low + 1:
        return number_text(low)
    return f"{number_text(low)} to {number_text(high - 1)}"


def _chances_text(low: float, high: float) -> str:
    start = "0%" if np.isinf(low) else threshold_text(low)
    end = "100%" if np.isinf(high) else threshold_text(high)
    return f"{start} to {end}"
