"""The yes-or-no model: every node as a printed rule, and every leaf as a printed amount.

All rounding happens here. The text, the CSV, the SQL and `Rulebook.predict` read the same
rounded numbers, so the agreement that is measured is that of the rules as printed.

Shapes: N rows, C columns, Q nodes, L leaves, K latents, S slots of all columns in points tables.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ntk_core._typing import Flags, Floats
from ntk_core.estimators.fitted import Model
from ntk_core.trees.routing import gate_logits, row_chunks
from ntk_core.trees.rules.conditions import Condition, Fixed, LevelSet, Network
from ntk_core.trees.rules.points import TIE, PointsTable, Slots, Term
from ntk_core.trees.rules.printing import round_within
from ntk_core.trees.rules.restating import one_column_rules, points_tables, spans
from ntk_core.trees.weights import NodeWeights

Rule = Condition | PointsTable | Network

_EFFECT_SLACK = 2e-4
_COLUMNS_OF_NETWORK = 3


@dataclass(frozen=True, eq=False)
class Rulebook:
    """The rules of one model. They depend on no data.

    Attributes:
        conditions: The rule of each node, by index, that needs no points table.
        points: (S, Q). The other nodes' tables, side by side, so that one product adds them up.
        cuts: (Q,).
        base: (K,). The latents before any tree.
        effects: (L, K). What each leaf adds to them.
    """

    model: Model
    weights: NodeWeights
    conditions: dict[int, Condition]
    slots: tuple[Slots, ...]
    points: Floats
    cuts: Floats
    base: Floats
    effects: Floats
    _rules: dict[int, Rule] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, model: Model, weights: NodeWeights) -> Rulebook:
        gp, nodes = model.gp_, len(model.gp_.shape.node_index)
        conditions: dict[int, Condition] = {}
        slots: tuple[Slots, ...] = ()
        points, cuts = np.zeros((0, nodes)), np.zeros(nodes)
        if gp.is_linear:
            slopes, biases = gp.weights, gp.biases
            conditions = one_column_rules(model.encoder_, slopes, biases)
            tabled = np.array([q not in conditions for q in range(len(biases))], dtype=bool)
            slots, points, cuts = points_tables(model.encoder_, slopes * tabled[:, None], biases)
        effects, base = gp.leaf_effects, gp.intercept
        slack = _EFFECT_SLACK * np.abs(effects).max(initial=0)
        rounded = np.vectorize(lambda value: round_within(value, slack), otypes=[float])
        return cls(model, weights, conditions, slots, points, cuts, rounded(base), rounded(effects))

    @property
    def is_printable(self) -> bool:
        """False where the nodes are networks, which are then followed by their own sign."""
        return self.model.gp_.is_linear

    def rule(self, tree: int, node: int) -> Rule:
        q = self.model.gp_.shape.node_index[tree, node]
        if not self.is_printable:
            return Network(tuple(self.columns(tree, node)[:_COLUMNS_OF_NETWORK]))
        if q not in self._rules:
            self._rules[q] = self.conditions.get(q) or self._table(q)
        return self._rules[q]

    def rule_on_route(self, tree: int, node: int) -> Rule:
        """Like `rule`, but a set of levels omits those that the nodes above send elsewhere."""
        rule = self.rule(tree, node)
        if not isinstance(rule, LevelSet):
            return rule
        elsewhere: set[str] = set()
        for above, left in self.model.gp_.shape.tree(tree).routes[node]:
            if isinstance(earlier := self.rule(tree, above), LevelSet) and earlier.at == rule.at:
                elsewhere.update(earlier.levels(not left))
        narrowed = replace(rule, absent=frozenset(elsewhere))
        return narrowed if narrowed.levels(True) and narrowed.levels(False) else rule

    def columns(self, tree: int, node: int) -> list[str]:
        """Name the columns that a node reads, from the one that sways it most."""
        sway = self.weights.sway[self.model.gp_.shape.node_index[tree, node]]
        columns = self.model.encoder_.columns
        return [columns[c].name for c in np.argsort(-sway, kind="stable")[: np.count_nonzero(sway)]]

    def conditions_to(self, tree: int, position: int) -> str:
        """Say what takes a row from the root to a node or leaf."""
        steps = []
        for node, left in self.model.gp_.shape.tree(tree).routes[position]:
            rule = self.rule_on_route(tree, node)
            needs_name = isinstance(rule, PointsTable | Network | Fixed)
            steps.append((f"at node {node}, " if needs_name else "") + rule.condition(left))
        return "; then ".join(steps)

    def goes_left(self, cells: Floats, nodes: Sequence[int] | None = None) -> Flags:
        """Map (N, C) cells to the answers, (Q, N), of all nodes or of those indexed."""
        picked = slice(None) if nodes is None else list(nodes)
        if not self.is_printable:
            return gate_logits(self.model, cells)[picked] > 0
        shares = [slots.shares(cells[:, slots.at]).T for slots in self.slots]
        totals = self.points[:, picked].T @ np.vstack([np.zeros((0, len(cells))), *shares])
        answers = totals >= self.cuts[picked, None] - TIE
        for row, q in enumerate(range(len(self.cuts)) if nodes is None else nodes):
            if q in self.conditions:
                answers[row] = self.conditions[q].goes_left(cells)
        return answers

    def passes(self, cells: Floats, tree: int, position: int) -> Flags:
        """Flag the rows, (N,), that the rules take through a node or into a leaf."""
        shape = self.model.gp_.shape
        turns = shape.tree(tree).routes[position]
        nodes = [shape.node_index[tree, turn.node] for turn in turns]
        wanted = np.array([turn.left for turn in turns])[:, None]
        parts = (cells[rows] for rows in row_chunks(self.model, len(cells)))
        return np.concatenate([(self.goes_left(part, nodes) == wanted).all(0) for part in parts])

    def predict(self, cells: Floats) -> Floats:
        """Map (N, C) cells to (N, K) latents."""
        added = []
        for rows in row_chunks(self.model, len(cells)):
            routings = self.model.gp_.route_by(self.goes_left(cells[rows]))
            paths = np.vstack([cells[rows, :0].T, *(routing.paths for routing in routings)])
            added.append(paths.T @ self.effects)
        return self.base + np.concatenate(added)

    def count_terms(self) -> int:
        """Count the columns of all points tables."""
        return sum(int(self.points[span].any(0).sum()) for span in spans(self.slots))

    def _table(self, q: int) -> PointsTable | Fixed:
        points = self.points[:, q].astype(int).tolist()
        terms = [
            Term(slots, tuple(points[span]))
            for slots, span in zip(self.slots, spans(self.slots), strict=True)
            if any(points[span])
        ]
        if not 0 < self.cuts[q] <= sum(max(term.points) for term in terms):
            return Fixed(bool(self.cuts[q] <= 0))
        terms.sort(key=lambda term: -self.weights.sway[q, term.slots.at])
        return PointsTable(tuple(terms), int(self.cuts[q]))
