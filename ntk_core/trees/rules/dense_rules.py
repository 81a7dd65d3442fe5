"""The yes-or-no rules of a dense forest, held so that one product answers all its nodes.

Shapes: N rows, C columns, Q nodes, S slots of a table.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ntk_core._typing import Flags, Floats
from ntk_core.features.encoder import Encoder
from ntk_core.features.points import PointsTable
from ntk_core.gp.dense_tree import DenseForest
from ntk_core.trees.rules.conditions import Condition
from ntk_core.trees.rules.points import TIE, PointsRule
from ntk_core.trees.rules.restating import one_column_rules, own_tally, points_rule


@dataclass(frozen=True, eq=False)
class DenseRules:
    """Nodes go by their index in the forest.

    Attributes:
        conditions: The rule of each node that needs no points table.
        tables: For the other nodes. Their (S, Q) points have a column for each node.
        cuts: (Q,).
    """

    encoder: Encoder
    conditions: dict[int, Condition]
    tables: tuple[PointsTable, ...]
    cuts: Floats

    @classmethod
    def of(cls, forest: DenseForest, encoder: Encoder, typed: Sequence[float]) -> DenseRules:
        conditions = one_column_rules(encoder, forest.weights, forest.biases, typed)
        tabled = np.array([q not in conditions for q in range(len(forest.biases))])
        tables, cuts = own_tally(encoder, forest.weights * tabled[:, None], forest.biases)
        return cls(encoder, conditions, tables, cuts)

    @property
    def table_count(self) -> int:
        return sum(int(table.points.any(0).sum()) for table in self.tables)

    def rule(self, q: int) -> Condition | PointsRule:
        if q in self.conditions:
            return self.conditions[q]
        own = [replace(t, points=t.points[:, [q]]) for t in self.tables if t.points[:, q].any()]
        return points_rule(self.encoder, own, float(self.cuts[q]), is_shared=False)

    def goes_left(self, cells: Floats, nodes: list[int]) -> Flags:
        """Map (N, C) cells to some nodes' answers, (Q, N)."""
        totals = np.zeros((len(nodes), len(cells)))
        for table in self.tables:
            if (points := table.points[:, nodes]).any():
                totals += points.T @ table.slots.shares(cells[:, table.at])
        answers = totals >= self.cuts[nodes, None] - TIE
        for row, q in enumerate(nodes):
            if q in self.conditions:
                answers[row] = self.conditions[q].goes_left(cells)
        return answers
