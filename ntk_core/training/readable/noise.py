"""How far new rows of an amount will scatter about a finished card."""

from __future__ import annotations

import numpy as np
from scipy.special import ndtri

from ntk_core.features.encoder import Encoder
from ntk_core.gp.families import Family
from ntk_core.gp.inputs import Inputs
from ntk_core.gp.model import ForestGP
from ntk_core.training.readable.candidate import Candidate
from ntk_core.training.readable.finishing import Finished, Finishing
from ntk_core.training.readable.fit import Fit
from ntk_core.training.readable.pooling import Pooled, log_bins


def noise_variance(card: Finished, finishing: Finishing, model: Candidate, freedom: float) -> float:
    """Return the noise with which a normal 90% interval should hold 90% of new rows.

    No row is held out, so the errors of a fit with so many effective parameters are widened.
    """
    likelihood = finishing.likelihood
    if not likelihood.link.has_noise:
        return 1.0
    optimism = _optimism(likelihood.count, freedom)
    if isinstance(likelihood.link, Family):
        return _dispersion(card.gp, finishing, likelihood.link, optimism)
    errors = likelihood.total(_errors, model)
    ninth = np.quantile(errors.means[0], 0.9, weights=errors.sums[0], method="inverted_cdf")
    # The floor serves a target that is nearly always one value.
    least = likelihood.measure(model).squares / likelihood.count / 4
    variance = max((ninth / ndtri(0.95)) ** 2, least)
    error = float(variance * optimism + 1e-8) * finishing.unit**2
    # That error already holds the doubt about the latent, which intervals add for each row.
    return max(error - float(card.doubt[0]), error / 4)


def _optimism(rows: float, freedom: float) -> float:
    """Return a new row's squared error over a training row's, given the effective parameters."""
    freedom = min(freedom + 1, 0.8 * rows)
    return (rows + freedom) / (rows - freedom)


def _dispersion(gp: ForestGP, finishing: Finishing, family: Family, optimism: float) -> float:
    """Likewise, in the target's own unit. Intervals add the other half of the optimism as doubt."""
    likelihood = finishing.likelihood
    pooled = likelihood.total(_ratios, likelihood.null, gp, finishing.encoder, family)
    ratios, sureness = pooled.means
    found = family.dispersion(ratios, sureness, pooled.sums[0])
    return max(found * optimism**0.5, 1e-12 * np.exp(finishing.problem.centre * (2 - family.power)))


def _errors(fit: Fit) -> Pooled:
    errors, count = np.abs(fit.target - fit.latent)[0], fit.count.astype(np.float64)
    return Pooled.of([log_bins(errors, 512)], [count, count * errors])


def _ratios(fit: Fit, gp: ForestGP, encoder: Encoder, family: Family) -> Pooled:
    """Pool each row's total over its mean, and how sure that is."""
    batch, count = fit.rows.batch, fit.count.astype(np.float64)
    assert batch.amounts is not None
    mean, exposures = np.exp(gp.mean(Inputs(batch.cells, encoder))[:, 0]), fit.loss.exposures(batch)
    ratios, sureness = batch.amounts / exposures / mean, exposures * mean**2 / family.variance(mean)
    bins = log_bins(np.log(ratios.clip(1e-300)), 128), log_bins(sureness, 16)
    return Pooled.of(bins, [count, count * ratios, count * sureness])
