"""An additive GP with one term a column, by Laplace's approximation.

Each group of shapes has a prior scale, which MacKay's updates move towards the greatest
marginal likelihood. A hyperprior draws it to the groups' common scale.

Shapes: K latents, N rows, R shapes of all columns, S slots of one.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from itertools import accumulate, pairwise

import numpy as np

from ntk_core._typing import Floats
from ntk_core.gp.links import Identity, Softmax
from ntk_core.training.readable import constants
from ntk_core.training.readable.bases import Basis, Shape
from ntk_core.training.readable.glm import Likelihood, conjugate_gradients, gram, inverse, single

_STEPS = 12
_WIDEST_PRIOR = 100.0


@dataclass(frozen=True)
class AdditiveFit:
    """The posterior. The first of the R coefficients is the intercept.

    Attributes:
        likelihood: For a number, with the fitted noise.
        coefficients: (K, R).
        covariances: (K, R, R).
        variances: (R,), of the prior.
        latent: (K, N).
        freedom: The effective number of coefficients, apart from the intercept.
        evidence: The log Bayes factor over a constant model.
    """

    likelihood: Likelihood
    bases: list[Basis]
    coefficients: Floats
    covariances: Floats
    variances: Floats
    latent: Floats
    freedom: float
    evidence: float

    @property
    def spans(self) -> list[slice]:
        ends = accumulate((len(basis.kinds) for basis in self.bases), initial=1)
        return [slice(start, stop) for start, stop in pairwise(ends)]


def fit_additive(bases: list[Basis], cells: Floats, likelihood: Likelihood) -> AdditiveFit:
    reads = (basis.slots.read(single(basis.shapes), cells[:, basis.at]) for basis in bases)
    design = np.vstack([np.ones((1, len(cells)), np.float32), *reads])
    kinds = np.concatenate([basis.kinds for basis in bases])
    owners = np.repeat(np.arange(len(bases)), [len(basis.kinds) for basis in bases])
    groups = np.unique(owners * len(Shape) + kinds, return_inverse=True)[1]
    # A prior that is so many times narrower leaves the mode where as many times fewer rows would.
    repeats = np.array([basis.repeats for basis in bases])[owners]
    scales = np.full(groups.max(initial=-1) + 1, 0.2)
    coefficients: Floats = np.zeros((len(likelihood.target), len(design)))
    coefficients[:, 0] = likelihood.baseline()
    latent = single(coefficients) @ design

    fixed = gram(design, likelihood.count)[None] if isinstance(likelihood.link, Identity) else None
    # With several classes, the data cannot tell a shift of all latents.
    identified = 1 - isinstance(likelihood.link, Softmax) / len(latent)
    for _ in range(_STEPS):
        variances = np.append(_WIDEST_PRIOR, scales[groups] / repeats)
        mean = likelihood.link.mean(latent)
        if fixed is None:
            grams = np.stack([gram(design, row) for row in likelihood.curvature(mean)])
        else:
            grams = fixed / likelihood.noise
        covariances = np.stack([inverse(g + np.diag(1 / variances)) for g in grams])
        gradient = likelihood.residual(mean) @ design.T - coefficients / variances
        step = _newton_step(likelihood, mean, design, variances, covariances, gradient)
        coefficients, latent, gain = _search(
            likelihood, design, variances, coefficients, latent, step
        )
        determined = identified * (1 - covariances.diagonal(0, 1, 2) / variances).sum(0)[1:]
        freedom = float(determined.sum())
        likelihood = likelihood.with_noise_of(latent, freedom)
        squares = np.bincount(groups, np.square(coefficients[:, 1:]).sum(0))
        scales, last = _mackay(squares, np.bincount(groups, determined), scales), scales
        if gain < 0.3 + freedom / 60 and np.abs(np.log(scales / last)).mean() < 0.1:
            break

    null, fitted = likelihood.null_nats(), likelihood.nats(latent)
    gain = null - fitted
    if fixed is not None:  # The constant model would have a noise of its own.
        gain = float(likelihood.count.sum()) / 2 * np.log((null + 1e-9) / (fitted + 1e-9))
    narrowing = np.log(variances[1:]).sum() - np.linalg.slogdet(covariances[:, 1:, 1:])[1]
    gain -= np.sum(coefficients[:, 1:] ** 2 / variances[1:]) / 2
    parts = (coefficients[:, 1:] ** 2 * grams.diagonal(0, 1, 2)[:, 1:]).sum(0) + 1e-30
    evidence = gain * np.average(1 / repeats, weights=parts) if bases else gain
    # Scales that were free to part from the common one have fitted some chance too.
    apart = scales * np.mean(1 / scales) if bases else scales
    occam = narrowing.sum() + constants.HYPERPRIOR_COUNT * np.sum(np.log(apart) + 1 / apart - 1)
    evidence -= occam / 2
    return AdditiveFit(
        likelihood, bases, coefficients, covariances, variances, latent, freedom, evidence
    )


def _mackay(squares: np.ndarray, determined: np.ndarray, scales: Floats) -> Floats:
    """Return each group's prior variance, given its sum of squares and its effective size."""
    pull = constants.HYPERPRIOR_COUNT
    for _ in range(6):
        common = 1 / np.mean(1 / scales)
        scales = (squares + pull * common) / (determined + pull)
    return np.clip(scales, 1e-7, _WIDEST_PRIOR)


def _newton_step(
    likelihood: Likelihood,
    mean: Floats,
    design: Floats,
    variances: Floats,
    covariances: Floats,
    gradient: Floats,
) -> Floats:
    """Each latent's own covariance gives the step; with several, it only preconditions."""
    precondition = partial(np.matvec, covariances)
    if len(gradient) == 1:
        return precondition(gradient)

    def times(vector: Floats) -> Floats:
        change = likelihood.hessian_times(mean, single(vector) @ design)
        return change @ design.T + vector / variances

    return conjugate_gradients(times, precondition, gradient)


def _search(
    likelihood: Likelihood,
    design: Floats,
    variances: Floats,
    start: Floats,
    latent: Floats,
    step: Floats,
) -> tuple[Floats, Floats, float]:
    """Return the coefficients and latents at a good length along ``step``, and the gain."""
    change = single(step) @ design

    def cost(length: float) -> float:
        prior = np.sum(np.square(start + length * step) / variances) / 2
        return likelihood.nats(latent + length * change) + prior

    before, length, best = cost(0.0), 1.0, cost(1.0)
    # Near separation Newton's step is too short, and far from the mode it can be too long.
    factor = 1.5 if best < before else 0.5
    while 0.01 < length < 3 and ((other := cost(length * factor)) < best or best > before):
        length, best = length * factor, other
    return start + length * step, latent + length * change, before - best
