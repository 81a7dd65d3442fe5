"""Where the decision changes, as scores on a scorecard's scale, and the policy in words."""

from __future__ import annotations

import math

import numpy as np

from ntk_core.errors import InputError
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.referrals import Band
from ntk_core.estimators.scaling import Scaling
from ntk_core.features.printing import decimal_product
from ntk_core.gp.points_scale import PointsScale
from ntk_core.tables.levels import label_text
from ntk_core.wording import number_text, quoted


def require_scale(model: Model, scaling: Scaling | None) -> None:
    """Refuse to print a card on any scale but its model's own."""
    own = model.gp_.scale
    if scaling is None:
        return
    is_same = own is not None and scaling.numbers == (
        own.base_score,
        own.odds,
        own.points_to_double,
    )
    if is_same and own is not None and scaling.label is not None:
        is_same = model.class_position(scaling.label) == own.favoured
    if not is_same:
        raise InputError(
            "This model was not trained on that scale, so such a card would differ from it. "
            'Train one with NeuralTreeClassifier("scorecard", scaling=...).'
        )


def pass_mark(model: Model) -> float:
    """Return the lowest score that gets the favoured class. It is infinite for all or none."""
    scale = _scale(model)
    return scale.lowest_score(lambda chances: model.decide(chances) == scale.favoured)


def referred_scores(model: Model) -> tuple[float, float] | None:
    """Return the lowest and the highest score that go to a person, if any does."""
    scale, band = _scale(model), model.referrals_
    if not isinstance(band, Band) or band.ends is None:
        return None
    (low, high), k = band.ends, 1 if model.cutoff_ is None else model.cutoff_.positive
    if k == scale.favoured:
        first = scale.lowest_score(lambda chances: chances[k] >= low)
        beyond = scale.lowest_score(lambda chances: chances[k] > high)
    else:
        first = scale.lowest_score(lambda chances: chances[k] <= high)
        beyond = scale.lowest_score(lambda chances: chances[k] < low)
    return (first, beyond - 1) if first < beyond else None


def scale_text(model: Model) -> str:
    scale = _scale(model)
    base, odds, step = map(number_text, (scale.base_score, scale.odds, scale.points_to_double))
    return (
        f"A score of {base} means odds of {odds} to 1 on {_name(model, scale.favoured)}, and every "
        f"{step} points more double the odds."
    )


def pass_mark_text(model: Model) -> str:
    favoured, mark = _scale(model).favoured, pass_mark(model)
    high, low = _name(model, favoured), _name(model, 1 - favoured)
    if math.isinf(mark):
        return f"A row is called {high if mark < 0 else low} at any score."
    return f"A row is called {high} at a score of {number_text(mark)} or more, and otherwise {low}."


def band_text(model: Model, watched: int = 1) -> str:
    """Say which rows a band refers. Empty for none.

    Args:
        watched: Of two classes without a cut-off, the one to speak of. The band is the same.
    """
    band, cutoff = model.referrals_, model.cutoff_
    if not isinstance(band, Band):
        return ""
    cases = []
    if model.gp_.scale is not None:
        if scores := referred_scores(model):
            cases.append(f"its score is {_span(*scores)}")
    elif band.ends is not None:
        low, high = (number_text(float(end)) for end in decimal_product(np.array(band.ends), 100))
        name = _name(model, watched if cutoff is None else cutoff.positive)
        cases.append(f"its probability of {name} is from {low}% to {high}%")
    if band.lead > 1:
        under = "" if cutoff is None else "under the cut-off, "
        other = "" if cutoff is None else "other "
        cases.append(
            f"{under}its likeliest {other}class is less than {number_text(band.lead)} times as "
            "likely as the next"
        )
    return f"A row goes to a person when {', or when '.join(cases)}." if cases else ""


def _span(low: float, high: float) -> str:
    if math.isinf(low):
        return f"{number_text(high)} or less"
    if math.isinf(high):
        return f"{number_text(low)} or more"
    return number_text(low) if low == high else f"from {number_text(low)} to {number_text(high)}"


def _name(model: Model, position: int) -> str:
    return quoted(label_text(model.classes_[position]))


def _scale(model: Model) -> PointsScale:
    assert model.gp_.scale is not None
    return model.gp_.scale
