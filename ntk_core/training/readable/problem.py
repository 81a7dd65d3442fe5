"""What a card is fitted to: a sample of the rows, each counted as the evidence that it is.

Shapes: N rows, C columns, K latents.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ntk_core._typing import Floats, Positions
from ntk_core.features.columns import Column, NumberColumn
from ntk_core.features.directions import Direction
from ntk_core.features.points import Slots
from ntk_core.gp.families import Family
from ntk_core.gp.links import Link
from ntk_core.gp.points_scale import PointsScale
from ntk_core.training.readable import constants
from ntk_core.training.readable.bases import Basis, basis_on, first_slots
from ntk_core.training.readable.class_weights import class_weights
from ntk_core.training.readable.clusters import design_effect
from ntk_core.training.readable.glm import Likelihood, single
from ntk_core.training.readable.support import Support
from ntk_core.training.readable.table import Table
from ntk_core.training.task import Sample, Shaping

# Training takes a sample past this many rows, or fewer where each needs many numbers.
MOST_ROWS = 50_000
_FEWEST_ROWS = 8000
_MOST_NUMBERS = 2_000_000
_CLUSTER_KNOTS = 5


@dataclass(frozen=True, eq=False)
class Problem:
    """``cells`` is (N, C), and ``directions`` is by column position.

    Attributes:
        centre, unit: The model's latents are the trained ones times ``unit``, plus ``centre``.
        clusters: (N,). Copies of a row, or the rows of a declared group, share a number.
        repeats: (C,). Each column's design effect, beyond what the likelihood allows for.
        base_repeats: The same for the intercept.
        class_weights: (N,). What the likelihood leaves out of the rows' weights.
    """

    columns: Sequence[Column]
    cells: Floats
    likelihood: Likelihood
    centre: float
    unit: float
    directions: Mapping[int, Direction]
    clusters: Positions | None
    repeats: Floats
    shaping: Shaping
    support: Support
    base_repeats: float = 1.0
    class_weights: Floats | None = None

    @classmethod
    def of(cls, task: Sample, link: Link, shaping: Shaping) -> Problem:
        if (of_classes := class_weights(task)) is not None:
            task = replace(task, weights=task.weights / of_classes)
        rows, count = _drawn(task)
        columns, cells = task.encoder.inputs, np.asfortranarray(task.cells[rows])
        likelihood = Likelihood(
            link, single(np.ascontiguousarray(task.target[rows].T)), single(count)
        )
        centre, unit = task.centre, task.unit
        if isinstance(link, Family):
            assert task.amounts is not None
            totals, exposures = task.amounts[rows], task.encoder.exposures(cells)
            # Rates and exposures that average 1 keep single precision and the priors in range.
            rate, usual = count @ totals / (count @ exposures), np.average(exposures, weights=count)
            target, centre, unit = single(totals / exposures / rate)[None], math.log(rate), 1.0
            likelihood = replace(likelihood, target=target, exposure=single(exposures / usual))
            likelihood = likelihood.with_noise_of(np.zeros_like(target), 0)
        directions = task.directions
        if isinstance(link, PointsScale):
            centre, unit = link.even_score, link.unit
            if link.favoured == 0:
                likelihood = replace(likelihood, target=1 - likelihood.target)
                directions = {at: replace(own, sign=-own.sign) for at, own in directions.items()}
        cases = np.ones(len(task.cells))
        if task.cases is not None:
            cases = task.weights * task.cases / task.weights.sum()
        support, repeats = Support(shaping.min_rows, task.cells, cases), np.ones(len(columns))
        problem = cls(
            columns, cells, likelihood, centre, unit, directions, None, repeats, shaping, support
        )
        if of_classes is not None:
            problem = replace(problem, class_weights=of_classes[rows])
        clusters = task.find_clusters()
        if clusters is None:
            return problem
        return problem._clustered(np.unique(clusters[rows], return_inverse=True)[1])

    def basis(self, at: int, slots: Slots) -> Basis:
        order = self.directions[at].order if at in self.directions else ()
        slots = self.support.kept(at, slots, order)
        column, cells, count = self.columns[at], self.cells[:, at], self.likelihood.count
        basis = basis_on(
            slots, at, column, cells, count, not self.support.leaves_rest_out(at, slots)
        )
        return replace(basis, repeats=float(self.repeats[at]))

    def first_basis(self, at: int, knots: int) -> Basis:
        cells, count = self.cells[:, at], self.likelihood.count
        # One row says much about an amount, and next to nothing about a chance.
        end_rows = 1 if self.likelihood.link.has_noise else constants.LEAST_END_ROWS
        end_rows = min(end_rows, len(cells) // 100)
        slots = first_slots(self.columns[at], cells, count, knots, at in self.directions, end_rows)
        if at in self.shaping.bands:
            slots = self._stated_bands(at, slots)
        return self.basis(at, slots)

    def _stated_bands(self, at: int, slots: Slots) -> Slots:
        column, edges = self.columns[at], self.shaping.bands[at]
        assert isinstance(column, NumberColumn)
        lowest = min(column.low, math.nextafter(edges[0], -math.inf))
        slots = replace(slots, knots=(lowest, *edges), is_banded=True)
        self.support.require_bands(at, slots, column)
        return slots

    def table(self, basis: Basis, scales: Floats, coefficients: Floats) -> Table:
        """``scales`` is the prior standard deviation of each of the shapes' coefficients."""
        at, root = basis.at, basis.shapes * scales
        direction = self.directions.get(at)
        table = Table.of(at, self.cells[:, at], basis.slots, direction, root, coefficients / scales)
        return replace(table, repeats=basis.repeats, is_stated=at in self.shaping.bands)

    def _clustered(self, clusters: Positions) -> Problem:
        """Count every row for less, by the design effect that all columns have in common."""
        given = self.likelihood
        residual = given.residual(given.link.mean(single(given.baseline())[:, None]))
        effects = np.full(len(self.columns), np.inf)
        for at in range(len(self.columns)):
            basis = self.first_basis(at, _CLUSTER_KNOTS)
            if basis.shapes.any():
                design = basis.slots.read(single(basis.shapes), self.cells[:, at])
                effects[at] = design_effect(design, residual, clusters)
        of_base = design_effect(np.ones((1, len(clusters)), np.float32), residual, clusters)
        common = min(float(effects.min()), of_base)
        return replace(
            self,
            likelihood=replace(given, count=given.count / common, repeats=common),
            clusters=clusters,
            repeats=np.where(np.isfinite(effects), effects / common, 1),
            base_repeats=of_base / common,
        )


def _drawn(task: Sample) -> tuple[Positions, Floats]:
    """Return the rows to train on, and how many each stands for. No seed moves them."""
    size, weights = len(task.cells), task.weights / task.weights.max()
    width = task.cells.shape[1] + task.target.shape[1]
    most = int(np.clip(_MOST_NUMBERS // width, _FEWEST_ROWS, MOST_ROWS))
    rows, chances = np.arange(size), np.ones(size)
    if size > most:
        classes = task.classes
        # Rare classes keep all their rows, and the common ones share what is left.
        counts, cap = np.bincount(classes), float(most)
        while np.minimum(counts, cap).sum() > most:
            cap *= 0.97
        chances = np.minimum(cap / counts[classes], 1)
        rows = np.flatnonzero(np.random.default_rng(0).random(size) < chances)
    weights = weights[rows]
    if task.cases is None:
        # Kish's effective sample size sets the weight of the rows against the priors.
        weights = weights * weights.sum() / np.square(weights).sum()
    else:
        weights = weights * task.cases * task.weights.max() / task.weights.sum()
    return rows, np.maximum(weights, 1e-12) * chances.max() / chances[rows]
