"""Format 2's way to hold terms and table trees: each table is a feature of a dense forest.

A stored model's hash covers the last bits of its numbers, and a stored run repeats its edits on
opening. So such a model goes on computing in that form, and is written back in it.

Shapes: F features of the columns, W features of the tables, K latents, N rows.
"""

from __future__ import annotations

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple, Self

import numpy as np

from ntk_core._typing import Floats
from ntk_core.features.points import PointsTable
from ntk_core.gp.curve_posterior import CurvePosterior
from ntk_core.gp.curves import GridCurve
from ntk_core.gp.dense_tree import DenseTree
from ntk_core.gp.inputs import Inputs
from ntk_core.gp.model import ForestGP
from ntk_core.gp.table_tree import Logistic, TableTree
from ntk_core.gp.term import Term
from ntk_core.gp.tree import Routing, Tree
from ntk_core.kernel.shape import ForestShape

_TERM, _UNREAD = 0, -1


class Listed(NamedTuple):
    """A table in the file's list. ``owner`` is a tree's number, `_TERM` or `_UNREAD`."""

    owner: int
    table: PointsTable


@dataclass(frozen=True, eq=False)
class FlattenedGP(ForestGP):
    """``listed`` has the file's tables in order, with those that no node reads any more."""

    posterior: CurvePosterior
    listed: tuple[Listed, ...] = ()

    @classmethod
    def of(cls, flat: ForestGP, tables: Sequence[PointsTable], terms: Sequence[int]) -> Self:
        """Restore the parts. ``terms`` holds their positions among the ``tables``."""
        assert isinstance(flat.posterior, CurvePosterior)
        variance = flat.posterior.slope_variance
        own = len(variance) - sum(table.points.shape[1] for table in tables)
        at_feature = dict(zip(_starts(tables, own), tables, strict=False))
        trees = tuple(
            _restored(tree, at_feature) for tree in (flat.dense.trees if flat.dense else ())
        )
        owners = {table: tree.number for tree in trees for table in tree.tables}
        owners |= {tables[at]: _TERM for at in terms}
        return cls(
            trees,
            flat.intercept,
            replace(flat.posterior, slope_variance=variance[:own]),
            tuple(Term(tables[at].at, tables[at].slots, tables[at].points) for at in terms),
            listed=tuple(Listed(owners.get(table, _UNREAD), table) for table in tables),
        )

    @cached_property
    def current(self) -> tuple[Listed, ...]:
        """The list as it stands after any corrections. A dropped term has left it."""
        now: dict[object, PointsTable] = {(_TERM, term.key): term for term in self.terms}
        now |= {(tree.number, table.key): table for tree in self.trees for table in tree.tables}
        return tuple(
            Listed(owner, now.get((owner, table.key), table))
            for owner, table in self.listed
            if owner != _TERM or (owner, table.key) in now
        )

    @property
    def term_positions(self) -> list[int]:
        return [at for at, (owner, _) in enumerate(self.current) if owner == _TERM]

    @cached_property
    def flat(self) -> ForestGP:
        """The trees on all F + W features, without the terms."""
        variance = self.posterior.slope_variance
        padded = np.pad(variance, ((0, self._width - len(variance)), (0, 0)))
        posterior = replace(self.posterior, slope_variance=padded)
        return ForestGP(tuple(map(self._flattened, self.trees)), self.intercept, posterior)

    def mean(self, inputs: Inputs) -> Floats:
        wide, weights = self._widened(inputs), np.zeros((self.n_latents, self._width))
        for term in self.terms:
            weights += np.eye(*weights.shape, self._features[term])
        return self.flat.mean(wide) + (wide.features @ weights.T if self.terms else 0)

    def route_in(self, number: int, inputs: Inputs) -> Routing:
        return replace(self.flat.route_in(number, self._widened(inputs)), tree=self.tree(number))

    def fingerprint(self, number: int, node: int) -> str:
        tree, own = self._flattened(self.tree(number)), self.tree(number).tables
        above = tree.biases[tree.indexes(turn.node for turn in tree.shape.routes[node])]
        tables = [table.plain for _, table in self.current if table in own]
        text = repr((tree.fingerprint(node), above.tolist(), tables))
        return f"m{hashlib.sha256(text.encode()).hexdigest()[:12]}"

    def pruned(self, shape: ForestShape, values: Mapping[tuple[int, int], float]) -> Self:
        return replace(super().pruned(shape, values), listed=self.current)

    def without_column(self, at: int, inputs: Inputs) -> Self:
        kept = (Listed(own, t.after_dropping(at)) for own, t in self.current if t.at != at)
        return replace(super().without_column(at, inputs), listed=tuple(kept))

    @cached_property
    def _features(self) -> dict[PointsTable | None, int]:
        """Where each table's features start. None has their end."""
        tables = [table for _, table in self.current]
        starts = _starts(tables, len(self.posterior.slope_variance))
        return dict(zip([*tables, None], starts, strict=True))

    @property
    def _width(self) -> int:
        return self._features[None]

    def _widened(self, inputs: Inputs) -> Inputs:
        own = inputs.features
        # A product's last bits depend on how its factors lie in memory.
        wide = np.empty((len(own), self._width), order="C" if own.flags.c_contiguous else "F")
        of_tables = [table.read(inputs.cells).T for _, table in self.current]
        return Inputs.of_features(np.concatenate([own, *of_tables], axis=1, out=wide))

    def _flattened(self, tree: Tree) -> DenseTree:
        assert isinstance(tree, TableTree) and isinstance(tree.curve, GridCurve)
        weights = np.zeros((len(tree.gates), self._width))
        for own, gate in zip(weights, tree.gates, strict=True):
            own[[self._features[table] for table in gate.tables]] = gate.line[0]
        biases = np.array([gate.line[1] for gate in tree.gates])
        return DenseTree(tree.shape, tree.values, tree.curve, weights, biases)


def _starts(tables: Sequence[PointsTable], first: int) -> list[int]:
    return list(accumulate((table.points.shape[1] for table in tables), initial=first))


def _restored(tree: DenseTree, at_feature: Mapping[int, PointsTable]) -> TableTree:
    gates = (
        Logistic(tuple(at_feature[f] for f in np.flatnonzero(row).tolist()), row.max().item(), bias)
        for row, bias in zip(tree.weights, tree.biases.tolist(), strict=True)
    )
    return TableTree(tree.shape, tree.values, tree.curve, tuple(gates))
