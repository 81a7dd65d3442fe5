"""What a card is fitted to: all the rows, each counted as the evidence that it is.

Shapes: C columns.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ntk_core._typing import Floats, Positions
from ntk_core.features.columns import Column, NumberColumn
from ntk_core.features.directions import Direction
from ntk_core.features.points import Slots, TableKey
from ntk_core.gp.families import Family
from ntk_core.gp.links import Identity, Link
from ntk_core.gp.points_scale import PointsScale
from ntk_core.training.readable import constants
from ntk_core.training.readable.bases import Basis, basis_on, first_slots
from ntk_core.training.readable.clusters import ClusterSums, cluster_sizes
from ntk_core.training.readable.fit import Fit, Loss
from ntk_core.training.readable.grid import find_grids
from ntk_core.training.readable.likelihood import Likelihood, in_groups
from ntk_core.training.readable.located import Reader
from ntk_core.training.readable.support import Support
from ntk_core.training.readable.table import Table
from ntk_core.training.readable.tally import Tally, take_tallies
from ntk_core.training.readable.weighting import weighting
from ntk_core.training.task import Batch, Shaping, TrainingRows

_CLUSTER_KNOTS, _CLUSTER_LATENTS = 5, 8
# One pass sums about so many scores for each cluster.
_CLUSTER_SCORES = 100


@dataclass(frozen=True, eq=False)
class Census:
    """What is known of the rows under any link. ``loss`` has their weights."""

    task: TrainingRows
    shaping: Shaping
    loss: Loss
    tallies: Mapping[TableKey, Tally]
    has_clusters: bool

    @classmethod
    def of(cls, task: TrainingRows, shaping: Shaping) -> Census:
        loss, clusters = Loss(Identity(), *weighting(task)), task.batches.total(cluster_sizes)
        grids = list(find_grids(task.batches, task.encoder.inputs, shaping.bands))
        tallies = take_tallies(task.batches, grids, loss.count)
        has_clusters = clusters is not None and bool((clusters.totals.sums[0] > 1).any())
        return cls(task, shaping, loss, tallies, has_clusters)


@dataclass(frozen=True, eq=False)
class Problem:
    """``directions`` is by column position.

    Attributes:
        centre, unit: The model's latents are the trained ones times ``unit``, plus ``centre``.
        repeats: (C,). Each column's design effect, beyond what the likelihood allows for.
        base_repeats: The same for the intercept.
    """

    census: Census
    likelihood: Likelihood
    centre: float
    unit: float
    directions: Mapping[int, Direction]
    repeats: Floats
    base_repeats: float = 1.0

    @classmethod
    def of(cls, census: Census, link: Link) -> Problem:
        task, loss = census.task, replace(census.loss, link=link)
        centre, unit, directions = task.centre, task.unit, task.directions
        if isinstance(link, Family):
            loss = replace(loss, exposure=1.0 if task.encoder.has_exposure else None)
            count, total, exposure = task.batches.total(partial(_amounts, loss))
            # Rates and exposures that average 1 keep single precision and the priors in range.
            loss = replace(loss, rate=total / exposure, exposure=loss.exposure and exposure / count)
            centre, unit = math.log(total / exposure), 1.0
        if isinstance(link, PointsScale):
            centre, unit = link.even_score, link.unit
            if link.favoured == 0:
                directions = {at: replace(own, sign=-own.sign) for at, own in directions.items()}
        likelihood = Likelihood.of(task.batches, loss)
        if isinstance(link, Family):
            likelihood = likelihood.with_noise_of(likelihood.null, 0)
        repeats = np.ones(len(task.encoder.inputs))
        problem = cls(census, likelihood, centre, unit, directions, repeats)
        return problem._clustered() if census.has_clusters else problem

    @property
    def columns(self) -> Sequence[Column]:
        return self.census.task.encoder.inputs

    @property
    def shaping(self) -> Shaping:
        return self.census.shaping

    @property
    def support(self) -> Support:
        census = self.census
        return Support(census.shaping.min_rows, census.tallies, census.task.cases is not None)

    def tally(self, table: Reader) -> Tally:
        return self.census.tallies[table.at, table.slots.part]

    def basis(self, at: int, slots: Slots) -> Basis:
        order = self.directions[at].order if at in self.directions else ()
        slots = self.support.kept(at, slots, order)
        tally, fits_rest = (
            self.census.tallies[at, slots.part],
            not self.support.leaves_rest_out(at, slots),
        )
        basis = basis_on(slots, at, self.columns[at], tally, fits_rest)
        return replace(basis, repeats=float(self.repeats[at]))

    def first_basis(self, at: int, knots: int) -> Basis:
        # One row says much about an amount, and next to nothing about a chance.
        end_rows = 1 if self.likelihood.link.has_noise else constants.LEAST_END_ROWS
        end_rows = min(end_rows, self.likelihood.rows // 100)
        tally = self.census.tallies[at, None]
        slots = first_slots(self.columns[at], tally, knots, at in self.directions, end_rows)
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
        table = Table.of(at, basis.slots, self.directions.get(at), root, coefficients / scales)
        return replace(table, repeats=basis.repeats, is_stated=at in self.shaping.bands)

    def _clustered(self) -> Problem:
        """Count every row for less, by the design effect that all columns have in common."""
        given = self.likelihood
        bases = [self.first_basis(at, _CLUSTER_KNOTS) for at in range(len(self.columns))]
        effects, of_base = (
            np.full(len(bases), np.inf),
            given.total(_of_base, given.null).design_effect,
        )
        # Of many classes or labels, the commonest stand for all.
        latents = np.argsort(-given.null.intercept)[:_CLUSTER_LATENTS]
        most = _CLUSTER_SCORES // len(latents)
        shaped = [replace(own, shapes=own.shapes[:, :most]) for own in bases if own.shapes.any()]
        for some in in_groups(shaped, [own.shapes.shape[1] for own in shaped], most):
            sums = given.total(_of_bases, given.null, some, latents)
            effects[[basis.at for basis in some]] = [own.design_effect for own in sums]
        common = min(float(effects.min()), of_base)
        return replace(
            self,
            likelihood=Likelihood.of(given.batches, replace(given.loss, repeats=common)),
            repeats=np.where(np.isfinite(effects), effects / common, 1),
            base_repeats=of_base / common,
        )


def _amounts(loss: Loss, batch: Batch) -> Floats:
    assert batch.amounts is not None
    count = loss.count(batch).astype(np.float64)
    return np.array([count.sum(), count @ batch.amounts, count @ loss.exposures(batch)])


def _of_base(fit: Fit) -> ClusterSums:
    return ClusterSums.of(fit.residual, fit.rows.batch)


def _of_bases(fit: Fit, bases: Sequence[Basis], latents: Positions) -> list[ClusterSums]:
    """A score is a shape times a residual."""
    shapes = (fit.rows.read(basis, basis.shapes) for basis in bases)
    scores = ((own[:, None] * fit.residual[latents]).reshape(-1, len(fit.rows)) for own in shapes)
    return [ClusterSums.of(own, fit.rows.batch) for own in scores]
