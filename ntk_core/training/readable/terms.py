"""Choose how each column is read, and fit one term to each.

Shapes: N rows, C columns, K latents.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from ntk_core._typing import Floats
from ntk_core.errors import InputError
from ntk_core.features.columns import NumberColumn
from ntk_core.features.points import CALENDAR_SIZES, Slots, calendar_part
from ntk_core.training.readable import constants
from ntk_core.training.readable.additive import AdditiveFit, fit_additive
from ntk_core.training.readable.bases import (
    Basis,
    step_knots,
)
from ntk_core.training.readable.candidate import Candidate
from ntk_core.training.readable.glm import Likelihood
from ntk_core.training.readable.problem import Problem
from ntk_core.training.readable.selection import strongest


def fit_terms(problem: Problem) -> tuple[AdditiveFit, Candidate]:
    """Return the additive GP, and the same as a model with one term for each of its bases."""
    cells, likelihood = problem.cells, problem.likelihood
    amounts = sum(isinstance(column, NumberColumn) for column in problem.columns)
    budget = constants.KNOT_BUDGET / max(amounts, 1) / (1.5 if len(likelihood.target) > 1 else 1)
    knots = int(np.clip(min(1.2 * len(cells) ** (1 / 3), budget), 3, constants.MOST_KNOTS))
    bases = (problem.first_basis(at, knots) for at in range(len(problem.columns)))
    kept = _screened([basis for basis in bases if basis.shapes.any()], problem)
    if problem.support.least and not kept:
        raise InputError(
            f"An entry is to have at least {problem.support.least:,} of the "
            f"{problem.support.rows.sum():,.0f} training rows, and no column has two such entries. "
            "Ask for fewer rows."
        )
    fit = fit_additive(kept, cells, likelihood)
    reread = [basis for basis in _reread(fit, problem) if basis.shapes.any()]
    if reread and reread != kept:
        first, fit = fit, fit_additive(_screened(reread, problem), cells, likelihood)
        # Each new reading was picked for its fit, so it pays what chance could have given it.
        picked = constants.STEP_STATISTIC / 2 * len(set(reread) - set(kept))
        fit = replace(fit, evidence=max(fit.evidence - picked, first.evidence))
    if (most := problem.shaping.max_terms) is not None and len(fit.bases) > most:
        first, fit = (
            fit,
            fit_additive(strongest(fit, most, problem.shaping.bands), cells, likelihood),
        )
        # These were picked for their fit, so only all the columns together can show a signal.
        fit = replace(fit, evidence=first.evidence)
    terms = (
        problem.table(basis, np.sqrt(fit.variances[span]), fit.coefficients[:, span])
        for basis, span in zip(fit.bases, fit.spans, strict=True)
    )
    return fit, Candidate(len(cells), fit.coefficients[:, 0], tuple(terms))


def _screened(bases: list[Basis], problem: Problem) -> list[Basis]:
    likelihood = problem.likelihood
    most = constants.MOST_SHAPES / max(1, len(likelihood.target) / 4) ** 0.5
    if sum(len(basis.kinds) for basis in bases) <= most:
        return bases
    latent = np.broadcast_to(likelihood.baseline()[:, None], likelihood.target.shape)
    tests = np.array(
        [_score_test(b.slots, problem.cells[:, b.at], likelihood, latent) for b in bases]
    )
    is_free = [basis.at not in problem.shaping.bands for basis in bases]
    order = np.lexsort(((tests[:, 1] - tests[:, 0]) / np.sqrt(tests[:, 1]), is_free))
    count = np.searchsorted(np.cumsum([len(bases[i].kinds) for i in order]), most)
    return [bases[i] for i in sorted(order[: max(count, 1)])]


def _reread(fit: AdditiveFit, problem: Problem) -> Iterator[Basis]:
    """Add steps and a date's parts, or read numbers as categories, where the residuals ask."""
    mean = fit.likelihood.link.mean(fit.latent)
    curvature, residuals = fit.likelihood.curvature(mean), fit.likelihood.residual(mean)
    variances = fit.likelihood.score_variance(curvature, residuals)
    for basis, span in zip(fit.bases, fit.spans, strict=True):
        column, cells = problem.columns[basis.at], problem.cells[:, basis.at]
        if not isinstance(column, NumberColumn) or basis.slots.is_banded:
            yield basis
            continue
        first = basis
        if knots := step_knots(column, first.slots, cells, residuals, variances * first.repeats):
            basis = problem.basis(first.at, replace(first.slots, knots=knots))
        for slots in (
            () if first.at in problem.directions else _other_slots(column, cells, first.slots)
        ):
            statistic, freedom = _score_test(slots, cells, fit.likelihood, fit.latent)
            if chdtrc(freedom, statistic / first.repeats) > constants.CATEGORY_CHANCE:
                continue
            if slots.part:
                yield problem.basis(basis.at, slots)
                continue
            points = first.slots.read(first.shapes @ fit.coefficients[:, span].T, cells)
            # An amount with a few odd values is still an amount.
            if statistic - freedom > np.sum(curvature * points**2) / 2:
                basis = problem.basis(basis.at, slots)
        yield basis


def _other_slots(column: NumberColumn, cells: Floats, slots: Slots) -> Iterator[Slots]:
    amounts = cells[np.isfinite(cells) & ~column.is_code(cells)]
    if column.kind == "date":
        for part, count in CALENDAR_SIZES.items():
            if len(np.unique(calendar_part(amounts, part))) > 1:
                groups = tuple((float(i),) for i in range(count))
                yield Slots(groups=groups, part=part, codes=column.codes)
    elif column.is_whole:
        values = np.unique(amounts).tolist()
        if len(slots.knots) < len(values) <= min(constants.MOST_LEVELS, len(amounts) / 5):
            yield Slots(groups=(*((value,) for value in values), *slots.groups))


def _score_test(
    slots: Slots, cells: Floats, likelihood: Likelihood, latent: Floats
) -> tuple[float, float]:
    """Return the χ² statistic of the residuals' sums by slot, and its degrees of freedom."""
    mean = likelihood.link.mean(latent)
    residuals = likelihood.residual(mean)
    of_rows = likelihood.score_variance(likelihood.curvature(mean), residuals)
    totals, variances = slots.totals(cells, residuals.T), slots.totals(cells, of_rows.T)
    ridged = variances + 0.5
    return float(np.sum(totals**2 / ridged)), max(float(np.sum(variances / ridged)), 1.0)
