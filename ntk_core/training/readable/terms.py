"""Choose how each column is read, and fit one term to each.

Shapes: V bins, K latents.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from ntk_core._typing import Floats
from ntk_core.errors import InputError
from ntk_core.features.columns import NumberColumn
from ntk_core.features.points import CALENDAR_SIZES, Slots
from ntk_core.training.progress import Creep
from ntk_core.training.readable import constants
from ntk_core.training.readable.additive import AdditiveFit, fit_additive
from ntk_core.training.readable.bases import (
    Basis,
    step_knots,
)
from ntk_core.training.readable.candidate import Candidate
from ntk_core.training.readable.fit import Fit
from ntk_core.training.readable.grid import Grid
from ntk_core.training.readable.likelihood import in_groups
from ntk_core.training.readable.problem import Problem
from ntk_core.training.readable.selection import strongest
from ntk_core.training.readable.table import Table

_MOST_SUMS = 4_000_000


def fit_terms(problem: Problem, creep: Creep) -> tuple[AdditiveFit, Candidate]:
    """Return the additive GP, and the same as a model with one term for each of its bases."""
    likelihood = problem.likelihood
    amounts = sum(isinstance(column, NumberColumn) for column in problem.columns)
    budget = constants.KNOT_BUDGET / max(amounts, 1) / (1.5 if likelihood.latents > 1 else 1)
    knots = int(np.clip(min(1.2 * likelihood.rows ** (1 / 3), budget), 3, constants.MOST_KNOTS))
    bases = (problem.first_basis(at, knots) for at in range(len(problem.columns)))
    kept = _screened([basis for basis in bases if basis.shapes.any()], problem)
    if problem.support.least and not kept:
        raise InputError(
            f"An entry is to have at least {problem.support.least:,} of the "
            f"{problem.support.total:,.0f} training rows, and no column has two such entries. "
            "Ask for fewer rows."
        )
    fit = fit_additive(kept, likelihood, creep)
    reread = [basis for basis in _reread(fit, problem) if basis.shapes.any()]
    if reread and reread != kept:
        first, fit = fit, _fitted_again(fit, _screened(reread, problem), problem, creep)
        # Each new reading was picked for its fit, so it pays what chance could have given it.
        picked = constants.STEP_STATISTIC / 2 * len(set(reread) - set(kept))
        fit = replace(fit, evidence=max(fit.evidence - picked, first.evidence))
    if (most := problem.shaping.max_terms) is not None and len(fit.bases) > most:
        few = strongest(fit, most, problem.shaping.bands)
        first, fit = fit, _fitted_again(fit, few, problem, creep)
        # These were picked for their fit, so only all the columns together can show a signal.
        fit = replace(fit, evidence=first.evidence)
    coefficients = fit.model.coefficients
    terms = (
        problem.table(basis, np.sqrt(fit.variances[span]), coefficients[:, span])
        for basis, span in zip(fit.bases, fit.spans, strict=True)
    )
    return fit, Candidate(coefficients[:, 0], tuple(terms))


def _fitted_again(
    fit: AdditiveFit, bases: list[Basis], problem: Problem, creep: Creep
) -> AdditiveFit:
    """Start each basis as near as it can come to the term that its column has."""
    terms, start = {term.key: term for term in fit.model.terms}, [fit.model.intercept]
    for basis in bases:
        tally, term = problem.tally(basis), terms.get((basis.at, basis.slots.part))
        points = term.points(tally) if term else np.zeros((len(start[0]), len(tally.rows)))
        totals = basis.slots.totals(tally.values, (points * tally.count).T)
        gram = basis.shapes.T @ tally.metric(basis.slots, tally.count) @ basis.shapes
        start.append(np.linalg.solve(gram + np.eye(len(gram)), basis.shapes.T @ totals).T)
    return fit_additive(bases, fit.likelihood, creep, np.column_stack(start))


def _screened(bases: list[Basis], problem: Problem) -> list[Basis]:
    likelihood = problem.likelihood
    most = constants.MOST_SHAPES / max(1, likelihood.latents / 4) ** 0.5
    if sum(len(basis.kinds) for basis in bases) <= most:
        return bases
    sums = likelihood.total(_by_slot, likelihood.null, bases)
    tests = np.array([_score_test(*own) for own in sums])
    is_free = [basis.at not in problem.shaping.bands for basis in bases]
    order = np.lexsort(((tests[:, 1] - tests[:, 0]) / np.sqrt(tests[:, 1]), is_free))
    count = np.searchsorted(np.cumsum([len(bases[i].kinds) for i in order]), most)
    return [bases[i] for i in sorted(order[: max(count, 1)])]


def _reread(fit: AdditiveFit, problem: Problem) -> Iterator[Basis]:
    """Add steps and a date's parts, or read numbers as categories, where the residuals ask."""
    pairs = list(zip(fit.bases, fit.model.terms, strict=True))
    sizes = [3 * fit.likelihood.latents * len(problem.tally(basis).grid) for basis in fit.bases]
    for some in in_groups(pairs, sizes, _MOST_SUMS):
        yield from _reread_some(some, fit, problem)


def _reread_some(
    pairs: list[tuple[Basis, Table]], fit: AdditiveFit, problem: Problem
) -> Iterator[Basis]:
    amounts = {
        basis.at
        for basis, _ in pairs
        if isinstance(problem.columns[basis.at], NumberColumn) and not basis.slots.is_banded
    }
    tallies = {key: own for key, own in problem.census.tallies.items() if key[0] in amounts}
    grids = [tally.grid for tally in tallies.values()]
    found = fit.likelihood.total(_by_bin, fit.model, grids) if grids else []
    sums = {key: own[..., tallies[key].bins] for key, own in zip(tallies, found, strict=True)}
    for first, term in pairs:
        column, basis = problem.columns[first.at], first
        if first.at not in amounts:
            yield basis
            continue
        assert isinstance(column, NumberColumn)
        tally, (residuals, variances, curvature) = tallies[term.key], sums[term.key]
        cells = tally.values
        if knots := step_knots(column, first.slots, cells, residuals, variances * first.repeats):
            basis = problem.basis(first.at, replace(first.slots, knots=knots))
        for slots in () if first.at in problem.directions else _other_slots(first, problem):
            key = first.at, slots.part
            by_slot = (slots.totals(tallies[key].values, own.T) for own in sums[key][:2])
            statistic, freedom = _score_test(*by_slot)
            if chdtrc(freedom, statistic / first.repeats) > constants.CATEGORY_CHANCE:
                continue
            if slots.part:
                yield problem.basis(first.at, slots)
            # An amount with a few odd values is still an amount.
            elif statistic - freedom > np.sum(curvature * term.points(tally) ** 2) / 2:
                basis = problem.basis(first.at, slots)
        yield basis


def _other_slots(basis: Basis, problem: Problem) -> Iterator[Slots]:
    column, tallies = problem.columns[basis.at], problem.census.tallies
    assert isinstance(column, NumberColumn)
    if column.kind == "date":
        for part, count in CALENDAR_SIZES.items():
            if tallies[basis.at, part].is_amount.sum() > 1:
                groups = tuple((float(i),) for i in range(count))
                yield Slots(groups=groups, part=part, codes=column.codes)
    elif column.is_whole:
        tally = problem.tally(basis)
        values, rows = tally.values[tally.is_amount].tolist(), tally.rows[tally.is_amount].sum()
        if len(basis.slots.knots) < len(values) <= min(constants.MOST_LEVELS, rows / 5):
            yield Slots(groups=(*((value,) for value in values), *basis.slots.groups))


def _score_test(totals: Floats, variances: Floats) -> tuple[float, float]:
    """Return the χ² statistic of the residuals' sums by slot, and its degrees of freedom."""
    ridged = variances + 0.5
    return float(np.sum(totals**2 / ridged)), max(float(np.sum(variances / ridged)), 1.0)


def _by_slot(fit: Fit, bases: list[Basis]) -> list[tuple[Floats, Floats]]:
    variance = fit.variance
    return [(fit.rows.totals(b, fit.residual), fit.rows.totals(b, variance)) for b in bases]


def _by_bin(fit: Fit, grids: list[Grid]) -> list[Floats]:
    """Return each grid's (3, K, V) sums of the residuals, their variances and the curvature."""
    values, found = np.vstack([fit.residual, fit.variance, fit.curvature], dtype=float), []
    for grid in grids:
        bins = grid.bins(fit.rows)
        sums = [np.bincount(bins, own, len(grid)) for own in values]
        found.append(np.reshape(sums, (3, -1, len(grid))).astype(float, copy=False))
    return found
