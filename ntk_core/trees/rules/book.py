"""The yes-or-no model: every node as a printed rule, every leaf as an amount, and the terms.

All rounding happens here. The text, the CSV, the SQL and `Rulebook.predict` read the same
rounded numbers, so the agreement that is measured is that of the rules as printed.

Shapes: N rows, C columns, Q nodes, L leaves, K latents, S slots of a table.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from ntk_core._typing import Flags, Floats
from ntk_core.errors import InputError
from ntk_core.estimators.fitted import Model
from ntk_core.features.points import PointsTable
from ntk_core.features.printing import decimals_of, round_within
from ntk_core.trees.routing import gate_logits, row_chunks
from ntk_core.trees.rules.conditions import Condition, Fixed, LevelSet, Network
from ntk_core.trees.rules.points import TIE, PointsRule, PrintedTable, Span
from ntk_core.trees.rules.restating import one_column_rules, own_tally, shared_tally
from ntk_core.trees.weights import NodeWeights

Rule = Condition | PointsRule | Network

MOST_TABLES = 200_000

# Leaf amounts are rounded to this share of the largest. A few trees can afford fewer digits.
_EFFECT_SLACK, _SHARED_EFFECT_SLACK = 2e-4, 3e-3


def leaf_slack(model: Model) -> float:
    """Return how far rounding may move a leaf's amount. Edits only ever make that finer."""
    trained = model.as_trained
    share = _SHARED_EFFECT_SLACK if trained.encoder_.tables else _EFFECT_SLACK
    slack = share * float(np.abs(trained.gp_.leaf_effects).max(initial=0))
    typed = model.typed_numbers("set_leaf")
    if all(round_within(amount, slack) == amount for amount in typed):
        return slack
    return min(slack, 0.6 * 10.0 ** -decimals_of(typed))


@dataclass(frozen=True, eq=False)
class Rulebook:
    """The rules of one model. They depend on no data.

    Attributes:
        conditions: The rule of each node, by index, that needs no points table.
        tables: For the other nodes. Their (S, Q) points have a column for each node, so that one
            product adds them all up.
        cuts: (Q,).
        base: (K,). The latents before any tree or term.
        effects: (L, K). What each leaf adds to them.
    """

    model: Model
    weights: NodeWeights
    conditions: dict[int, Condition]
    tables: tuple[PointsTable, ...]
    cuts: Floats
    base: Floats
    effects: Floats
    terms: tuple[PrintedTable, ...]
    _rules: dict[int, Rule] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, model: Model, weights: NodeWeights) -> Rulebook:
        gp, encoder = model.gp_, model.encoder_
        conditions: dict[int, Condition] = {}
        tables: tuple[PointsTable, ...] = ()
        cuts: Floats = np.zeros(len(gp.shape.node_index))
        if gp.is_linear:
            typed = model.typed_numbers("move_cut")
            conditions = one_column_rules(encoder, gp.weights, gp.biases, typed)
            tabled = np.array([q not in conditions for q in range(len(cuts))], dtype=bool)
            tally = partial(shared_tally, typed=typed) if encoder.tables else own_tally
            tables, cuts = tally(encoder, gp.weights * tabled[:, None], gp.biases)
        slack = leaf_slack(model)
        rounded = np.vectorize(lambda value: round_within(value, slack), otypes=[float])
        terms = tuple(PrintedTable(encoder.columns[table.at], table) for table in model.term_tables)
        base, effects = rounded(gp.intercept), rounded(gp.leaf_effects)
        return cls(model, weights, conditions, tables, cuts, base, effects, terms)

    @property
    def is_printable(self) -> bool:
        """False where the nodes are networks, which are then followed by their own sign."""
        return self.model.gp_.is_linear

    def require_exportable(self) -> None:
        """Raise an `InputError` where the rules cannot be written out."""
        if not self.is_printable:
            raise InputError(
                "This model's nodes are small networks, which no rule or SQL query can restate. "
                "Train it with linear nodes (hidden=()) to export its rules."
            )
        if (count := sum(int(table.points.any(0).sum()) for table in self.tables)) > MOST_TABLES:
            raise InputError(
                f"This model's rules have {count:,} points tables, and the limit for an export is "
                f'{MOST_TABLES:,}. Train the "readable" preset, or merge nodes first.'
            )

    def shared_tables(self, tree: int) -> list[PrintedTable]:
        """Return the tables that are printed once for a whole tree."""
        rules = (self.rule(tree, node) for node in self.model.gp_.shape.tree(tree).children)
        shared = (rule.tables for rule in rules if isinstance(rule, PointsRule) and rule.is_shared)
        return list({table.name: table for tables in shared for table in tables}.values())

    def rule(self, tree: int, node: int) -> Rule:
        q = self.model.gp_.shape.node_index[tree, node]
        if not self.is_printable:
            return Network(tuple(self.columns(tree, node)))
        if q not in self._rules:
            rule, read = self.conditions.get(q) or self._table(q), self.columns(tree, node)
            if isinstance(rule, Fixed):
                rule = Fixed(rule.left, tuple(read))
            elif isinstance(rule, PointsRule) and not rule.is_shared:
                printed = {table.column.name for table in rule.tables}
                rule = replace(rule, faint=tuple(name for name in read if name not in printed))
            self._rules[q] = rule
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
        gp, encoder = self.model.gp_, self.model.encoder_
        q = gp.shape.node_index[tree, node]
        # The weights decide, since a rare gap or code may sway none of the rows behind `sway`.
        weights = gp.weights.reshape(len(gp.shape.node_index), -1, encoder.width)[q]
        read = np.unique(encoder.owners[weights.any(0)])
        order = np.argsort(-self.weights.sway[q, read], kind="stable")
        return [encoder.columns[at].name for at in read[order]]

    def conditions_to(self, tree: int, position: int) -> str:
        """Say what takes a row from the root to a node or leaf."""
        steps: dict[int | str, str] = {}
        spans = self.spans(tree, position)
        for node, left in self.model.gp_.shape.tree(tree).routes[position]:
            rule = self.rule_on_route(tree, node)
            if isinstance(rule, PointsRule) and rule.is_shared:
                steps[rule.sum_name] = rule.band(spans[rule.sum_name])
            else:
                needs_name = isinstance(rule, PointsRule | Network | Fixed)
                steps[node] = (f"at node {node}, " if needs_name else "") + rule.condition(left)
        return "; then ".join(steps.values())

    def spans(self, tree: int, position: int) -> dict[str, Span]:
        """Return the points that each sum of shared tables must have to reach a node or leaf."""
        spans: dict[str, Span] = {}
        for node, left in self.model.gp_.shape.tree(tree).routes[position]:
            if isinstance(rule := self.rule(tree, node), PointsRule) and rule.is_shared:
                spans[rule.sum_name] = spans.get(rule.sum_name, Span()).cut(rule.cut, left)
        return spans

    def goes_left(self, cells: Floats, nodes: Sequence[int] | None = None) -> Flags:
        """Map (N, C) cells to the answers, (Q, N), of all nodes or of those indexed."""
        picked = slice(None) if nodes is None else list(nodes)
        if not self.is_printable:
            return gate_logits(self.model, cells)[picked] > 0
        totals = np.zeros((len(self.cuts[picked]), len(cells)))
        for table in self.tables:
            if (points := table.points[:, picked]).any():
                totals += points.T @ table.slots.read(np.eye(len(points)), cells[:, table.at])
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
        of_terms = sum(term.table.read(cells).T for term in self.terms)
        return self.base + np.concatenate(added) + of_terms

    def _table(self, q: int) -> PointsRule | Fixed:
        columns, cut = self.model.encoder_.columns, float(self.cuts[q])
        own = [replace(t, points=t.points[:, [q]]) for t in self.tables if t.points[:, q].any()]
        fewest = sum(float(table.points.min()) for table in own)
        if not fewest < cut <= sum(table.points.max() for table in own):
            return Fixed(cut <= fewest)
        own.sort(key=lambda table: -self.weights.sway[q, table.at])
        tables = tuple(PrintedTable(columns[table.at], table) for table in own)
        return PointsRule(tables, cut, is_shared=bool(self.model.encoder_.tables))
