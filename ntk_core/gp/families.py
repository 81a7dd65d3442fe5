"""Losses for amounts that multiply: the latent is the log of the mean.

A row's target is a rate, which is its total over its exposure. The rate's variance is a
dispersion, times the mean to the family's ``power``, over the exposure.

Shapes: N rows.
"""

from __future__ import annotations

from abc import abstractmethod

import numpy as np
from scipy import stats
from scipy.optimize import brentq
from scipy.special import gammainc, gammaincinv, xlogy

from ntk_core._typing import Flags, Floats
from ntk_core.gp.links import Link

LEAST_OF_COUNTS = 0.8
"""Whole numbers with a smaller dispersion under Poisson's loss are grades or measurements."""

# In training, a step may overshoot this far from the mean before it is drawn back.
_FURTHEST = 25
_COVERED = 0.9
_LEAST_SHAPE, _MOST_SHAPE = 1e-2, 1e10


class Family(Link):
    """``name`` is its ``loss``, and ``suits`` says in plain words what it is for."""

    name: str
    title: str
    suits: str
    power: float
    has_noise = True

    @abstractmethod
    def deviance(self, target: Floats, mean: Floats) -> Floats:
        """Return each row's deviance, which is 0 for a prediction that is right."""

    @abstractmethod
    def quantiles(self, mean: Floats, variance: Floats, shares: Floats) -> Floats:
        """Return the values that so many shares of new totals stay within. All broadcast."""

    def holds(self, target: Floats) -> Flags:
        """Flag the targets that can occur."""
        return target >= 0

    def accepts(self, target: Floats) -> bool:
        return bool(self.holds(target).all() and target.any())

    def dispersion(self, ratios: Floats, sureness: Floats, count: Floats) -> float:
        """Return the one for intervals, from (N,) rates over their means.

        Each stands for so many rows, and has a variance of the dispersion over its ``sureness``.
        """
        if ratios.min() > 0:
            return _covering(ratios, sureness, count)
        return float(np.average(sureness * np.square(ratios - 1), weights=count))

    def variance(self, mean: Floats) -> Floats:
        return mean**self.power

    def response(self, latent: Floats) -> Floats:
        return np.exp(latent)

    def mean(self, latent: Floats) -> Floats:
        return np.exp(np.clip(latent, -_FURTHEST, _FURTHEST))

    def latent_of(self, mean: Floats) -> Floats:
        return np.log(mean)

    def losses(self, latent: Floats, target: Floats) -> Floats:
        return self.deviance(target, self.mean(latent))[0] / 2

    def residual(self, mean: Floats, target: Floats) -> Floats:
        return (target - mean) * mean / self.variance(mean)

    def curvature(self, mean: Floats) -> Floats:
        """It is Fisher's, which no outlier can turn negative."""
        return mean ** (2 - self.power)


class Poisson(Family):
    name, title, suits, power = "poisson", "Poisson", "counts", 1.0

    def deviance(self, target: Floats, mean: Floats) -> Floats:
        return 2 * (xlogy(target, target / mean) - target + mean)

    def dispersion(self, ratios: Floats, sureness: Floats, count: Floats) -> float:
        """One a little under 1 is so by chance."""
        found = super().dispersion(ratios, sureness, count)
        return max(found, 1.0) if found > LEAST_OF_COUNTS else found

    def quantiles(self, mean: Floats, variance: Floats, shares: Floats) -> Floats:
        """A negative binomial's. What scatters less than any count is read as Tweedie's."""
        chance = np.minimum(mean / variance, 1 - 1e-9)
        counts = stats.nbinom.ppf(shares, mean * chance / (1 - chance), chance)
        return np.where(variance >= mean, counts, Tweedie().quantiles(mean, variance, shares))


class Gamma(Family):
    name, title, suits, power = "gamma", "gamma", "amounts above zero", 2.0

    def holds(self, target: Floats) -> Flags:
        return target > 0

    def deviance(self, target: Floats, mean: Floats) -> Floats:
        ratio = target / mean
        return 2 * (ratio - 1 - np.log(ratio))

    def quantiles(self, mean: Floats, variance: Floats, shares: Floats) -> Floats:
        return _gamma_quantiles(mean, variance, shares)


class Tweedie(Family):
    """At this power, a total is a Poisson number of exponential amounts."""

    name, title, suits, power = "tweedie", "Tweedie", "amounts that are often zero", 1.5

    def deviance(self, target: Floats, mean: Floats) -> Floats:
        return 4 * np.square(np.sqrt(target) - np.sqrt(mean)) / np.sqrt(mean)

    def quantiles(self, mean: Floats, variance: Floats, shares: Floats) -> Floats:
        """Zero has its exact chance, and the other totals are read as a gamma."""
        some = -np.expm1(-2 * mean**2 / variance)
        size = mean / some
        scatter = (variance + mean**2) / some - size**2
        return _gamma_quantiles(size, scatter, (1 - (1 - shares) / some).clip(0))


FAMILIES: dict[str, Family] = {family.name: family for family in (Poisson(), Gamma(), Tweedie())}


def _covering(ratios: Floats, sureness: Floats, count: Floats) -> float:
    """Return the least dispersion whose intervals hold nine in ten of (N,) targets over means.

    A few huge amounts would decide a mean of squares.
    """

    def surplus(log_dispersion: float) -> float:
        shapes = sureness / np.exp(log_dispersion)
        is_inside = np.abs(gammainc(shapes, shapes * ratios) - 0.5) < _COVERED / 2
        return float(np.average(is_inside, weights=count)) - _COVERED

    logs = np.log(np.median(sureness) / np.geomspace(_MOST_SHAPE, _LEAST_SHAPE, 25))
    surpluses = np.array(list(map(surplus, logs)))
    if not (at := int(np.argmax(surpluses >= 0))):
        return float(np.exp(logs[surpluses.argmax()]))
    return float(np.exp(brentq(surplus, logs[at - 1], logs[at], xtol=0.01)))


def _gamma_quantiles(mean: Floats, variance: Floats, shares: Floats) -> Floats:
    shape = np.minimum(mean**2 / variance, _MOST_SHAPE)
    return gammaincinv(shape, shares) * mean / shape
