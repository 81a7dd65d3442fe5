"""An additive GP with one term a column, by Laplace's approximation.

Each group of shapes has a prior scale, which MacKay's updates move towards the greatest
marginal likelihood. A hyperprior draws it to the groups' common scale.

Shapes: K latents, R shapes of all columns, S slots of one.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, partial
from itertools import accumulate, pairwise

import numpy as np

from ntk_core._typing import Floats
from ntk_core.gp.links import Identity, Softmax
from ntk_core.training.progress import Creep
from ntk_core.training.readable import constants
from ntk_core.training.readable.bases import Basis, Shape
from ntk_core.training.readable.candidate import Candidate
from ntk_core.training.readable.fit import Fit
from ntk_core.training.readable.likelihood import Likelihood
from ntk_core.training.readable.newton import conjugate_gradients, inverse, steadied
from ntk_core.training.readable.table import Table

_STEPS = 12
_WIDEST_PRIOR = 100.0
_STALE = 0.1
_SHARE_OF_TRAINING = 0.5


@dataclass(frozen=True)
class AdditiveFit:
    """The posterior. The first of the R coefficients is the intercept.

    Attributes:
        likelihood: For a number, with the fitted noise.
        covariances: (K, R, R).
        variances: (R,), of the prior.
        model: The posterior mean, with a term for each basis.
        freedom: The effective number of coefficients, apart from the intercept.
        evidence: The log Bayes factor over a constant model.
    """

    likelihood: Likelihood
    bases: list[Basis]
    covariances: Floats
    variances: Floats
    model: Candidate
    freedom: float
    evidence: float

    @property
    def spans(self) -> list[slice]:
        return _spans(self.bases)


def fit_additive(
    bases: list[Basis], likelihood: Likelihood, creep: Creep, start: Floats | None = None
) -> AdditiveFit:
    """``start`` has (K, R) coefficients. Without it, the fit starts from the constant model."""
    kinds = np.concatenate([basis.kinds for basis in bases])
    owners = np.repeat(np.arange(len(bases)), [len(basis.kinds) for basis in bases])
    groups = np.unique(owners * len(Shape) + kinds, return_inverse=True)[1]
    # A prior that is so many times narrower leaves the mode where as many times fewer rows would.
    repeats = np.array([basis.repeats for basis in bases])[owners]
    scales = np.full(groups.max(initial=-1) + 1, 0.2)
    if start is None:
        start = np.pad(likelihood.null.coefficients, ((0, 0), (0, len(kinds))))
    model = _model(bases, start)

    # With several classes, the data cannot tell a shift of all latents.
    identified = 1 - isinstance(likelihood.link, Softmax) / likelihood.latents
    is_linear, bend = isinstance(likelihood.link, Identity), None
    for _ in range(_STEPS):
        variances = np.append(_WIDEST_PRIOR, scales[groups] / repeats)
        if bend is None or not (is_linear or bend.holds_at(model)):
            gradient, grams = likelihood.total(_gradient_and_grams, model)
            bend = _Bend(model.coefficients, steadied(grams) * likelihood.noise)
        else:
            gradient = likelihood.total(_gradient, model)
        grams = bend.grams / likelihood.noise
        covariances = np.stack([inverse(g + np.diag(1 / variances)) for g in grams])
        gradient = gradient - model.coefficients / variances
        step = _newton_step(likelihood, model, variances, covariances, gradient)
        model, gain = _search(likelihood, bases, variances, model, step)
        determined = identified * (1 - covariances.diagonal(0, 1, 2) / variances).sum(0)[1:]
        freedom = float(determined.sum())
        likelihood = likelihood.with_noise_of(model, freedom)
        creep.towards(_SHARE_OF_TRAINING, likelihood.mean_loss(model))
        squares = np.bincount(groups, np.square(model.coefficients[:, 1:]).sum(0))
        scales, last = _mackay(squares, np.bincount(groups, determined), scales), scales
        if gain < 0.3 + freedom / 60 and np.abs(np.log(scales / last)).mean() < 0.1:
            break

    coefficients, null, fitted = model.coefficients, likelihood.null_nats, likelihood.nats(model)
    gain = null - fitted
    if is_linear:  # The constant model would have a noise of its own.
        gain = likelihood.count / 2 * np.log((null + 1e-9) / (fitted + 1e-9))
    narrowing = np.log(variances[1:]).sum() - np.linalg.slogdet(covariances[:, 1:, 1:])[1]
    gain -= np.sum(coefficients[:, 1:] ** 2 / variances[1:]) / 2
    parts = (coefficients[:, 1:] ** 2 * grams.diagonal(0, 1, 2)[:, 1:]).sum(0) + 1e-30
    evidence = gain * np.average(1 / repeats, weights=parts) if bases else gain
    # Scales that were free to part from the common one have fitted some chance too.
    apart = scales * np.mean(1 / scales) if bases else scales
    occam = narrowing.sum() + constants.HYPERPRIOR_COUNT * np.sum(np.log(apart) + 1 / apart - 1)
    evidence -= occam / 2
    return AdditiveFit(likelihood, bases, covariances, variances, model, freedom, evidence)


@dataclass(frozen=True)
class _Bend:
    """The (K, R, R) Gram matrices at some (K, R) coefficients, which are dear to sum."""

    coefficients: Floats
    grams: Floats

    def holds_at(self, model: Candidate) -> bool:
        """Say whether the latents have moved so little that the curvature is much the same."""
        moved = model.coefficients - self.coefficients
        squares = np.vecdot(moved, np.matvec(self.grams, moved))
        return bool(np.all(squares < _STALE**2 * self.grams[:, 0, 0]))


def _spans(bases: list[Basis]) -> list[slice]:
    ends = accumulate((len(basis.kinds) for basis in bases), initial=1)
    return [slice(start, stop) for start, stop in pairwise(ends)]


def _model(bases: list[Basis], coefficients: Floats) -> Candidate:
    terms = (
        Table(basis.at, basis.slots, None, basis.shapes, coefficients[:, span])
        for basis, span in zip(bases, _spans(bases), strict=True)
    )
    return Candidate(coefficients[:, 0], tuple(terms))


def _mackay(squares: np.ndarray, determined: np.ndarray, scales: Floats) -> Floats:
    """Return each group's prior variance, given its sum of squares and its effective size."""
    pull = constants.HYPERPRIOR_COUNT
    for _ in range(6):
        common = 1 / np.mean(1 / scales)
        scales = (squares + pull * common) / (determined + pull)
    return np.clip(scales, 1e-7, _WIDEST_PRIOR)


def _newton_step(
    likelihood: Likelihood,
    model: Candidate,
    variances: Floats,
    covariances: Floats,
    gradient: Floats,
) -> Floats:
    """Each latent's own covariance gives the step; with several, it only preconditions."""
    precondition = partial(np.matvec, covariances)
    if len(gradient) == 1:
        return precondition(gradient)

    def times(vector: Floats) -> Floats:
        return likelihood.total(_hessian_times, model, vector) + vector / variances

    return conjugate_gradients(times, precondition, gradient)


def _search(
    likelihood: Likelihood, bases: list[Basis], variances: Floats, start: Candidate, step: Floats
) -> tuple[Candidate, float]:
    """Return the model at a good length along ``step``, and the gain."""

    @cache
    def moved(length: float) -> Candidate:
        return _model(bases, start.coefficients + length * step) if length else start

    def cost(length: float) -> float:
        prior = np.sum(np.square(moved(length).coefficients) / variances) / 2
        return likelihood.nats(moved(length)) + prior

    likelihood.measure(moved(1.0), moved(1.5), start)
    before, length, best = cost(0.0), 1.0, cost(1.0)
    # Near separation Newton's step is too short, and far from the mode it can be too long.
    factor = 1.5 if best < before else 0.5
    while 0.01 < length < 3 and ((other := cost(length * factor)) < best or best > before):
        length, best = length * factor, other
    return moved(length), before - best


def _gradient(fit: Fit) -> Floats:
    return fit.model.design(fit.rows).totals(fit.residual)


def _gradient_and_grams(fit: Fit) -> tuple[Floats, Floats]:
    return _gradient(fit), np.stack(fit.grams(fit.model.design(fit.rows)))


def _hessian_times(fit: Fit, vector: Floats) -> Floats:
    design = fit.model.design(fit.rows)
    return design.totals(fit.hessian_times(design.times(vector)))
