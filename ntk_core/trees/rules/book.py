"""What is printed of each node, leaf and term.

A tree of ramps is printed as it is. Any other is restated: its nodes as yes-or-no rules and its
leaves rounded. The text, the CSV, the SQL and `Rulebook.predict` then read the same numbers, so
the agreement that is measured is that of the rules as printed.

Shapes: N rows, C columns, Q nodes, L leaves, K latents.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ntk_core._typing import Flags, Floats
from ntk_core.errors import InputError
from ntk_core.estimators.fitted import Model
from ntk_core.features.printing import decimals_of, round_within
from ntk_core.gp.factors import as_factors
from ntk_core.gp.model import ForestGP
from ntk_core.gp.table_tree import TableTree
from ntk_core.trees.routing import row_chunks
from ntk_core.trees.rules.conditions import Condition, Fixed, LevelSet, Network
from ntk_core.trees.rules.dense_rules import DenseRules
from ntk_core.trees.rules.placed import printed_terms
from ntk_core.trees.rules.points import PointsRule, PrintedTable, Span
from ntk_core.trees.rules.questions import Question, questions_of
from ntk_core.trees.rules.restating import logistic_rule
from ntk_core.trees.weights import NodeWeights
from ntk_core.wording import joined

Rule = Question | Condition | PointsRule | Network

MOST_TABLES = 200_000

# Restated leaves are rounded to this share of the largest. Dense trees are many, and need more.
_DENSE_SLACK, _SLACK = 2e-4, 3e-3


def leaf_slack(model: Model) -> float:
    """Return how far rounding may move a leaf's amount. Edits only ever make that finer."""
    if model.gp_.is_exact:
        return 0.0
    trained = model.as_trained.gp_
    slack = (_DENSE_SLACK if trained.dense else _SLACK) * float(np.abs(trained.leaf_effects).max())
    typed = model.typed_numbers("set_leaf")
    if all(round_within(amount, slack) == amount for amount in typed):
        return slack
    return min(slack, 0.6 * 10.0 ** -decimals_of(typed))


@dataclass(frozen=True, eq=False)
class Rulebook:
    """The rules of one model, with those of the tree that restates its leading terms.

    Attributes:
        dense: The rules of dense trees with linear nodes.
        base: (K,). The latents before any tree or term.
        effects: (L, K). What each leaf of `drawn` adds to them.
    """

    model: Model
    weights: NodeWeights
    dense: DenseRules | None
    base: Floats
    effects: Floats
    terms: tuple[PrintedTable, ...]
    _rules: dict[tuple[int, int], Rule] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, model: Model, weights: NodeWeights) -> Rulebook:
        gp, encoder, dense = model.gp_, model.encoder_, None
        if gp.dense and not gp.has_networks:
            dense = DenseRules.of(gp.dense, encoder, model.typed_numbers("move_cut"))
        slack = leaf_slack(model)
        rounded = np.vectorize(lambda value: round_within(value, slack), otypes=[float])
        base, effects = rounded(gp.intercept), rounded(gp.drawn.leaf_effects)
        if gp.is_exact:  # An amount times a class's factor has the digits of both, and no more.
            effects = effects.round(12) if gp.n_latents > 1 else effects
        return cls(model, weights, dense, base, effects, printed_terms(model))

    @property
    def drawn(self) -> ForestGP:
        return self.model.gp_.drawn

    @property
    def is_printable(self) -> bool:
        """False where the nodes are networks, which are then followed by their own sign."""
        return not self.model.gp_.has_networks

    @property
    def table_count(self) -> int:
        """How many points tables are printed."""
        return len(self.model.gp_.tables) + (self.dense.table_count if self.dense else 0)

    def shown(self, amounts: Floats) -> Floats:
        """Return a base score or leaves as they are printed: as they are, or as factors."""
        return as_factors(amounts) if self.model.gp_.multiplies else amounts

    def require_exportable(self) -> None:
        """Raise an `InputError` where the rules cannot be written out."""
        if not self.is_printable:
            raise InputError(
                "This model's nodes are small networks, which no rule or SQL query can restate. "
                "Train it with linear nodes (hidden=()) to export its rules."
            )
        if (count := self.table_count) > MOST_TABLES:
            raise InputError(
                f"This model's rules have {count:,} points tables, and the limit for an export is "
                f'{MOST_TABLES:,}. Train the "readable" preset, or merge nodes first.'
            )

    def rules_of(self, tree: int) -> list[Rule]:
        return [self.rule(tree, node) for node in self.drawn.shape.tree(tree).children]

    def questions(self, tree: int) -> list[Question]:
        """Return a tree's different questions. One that is restated has none."""
        return list({rule: None for rule in self.rules_of(tree) if isinstance(rule, Question)})

    def shared_tables(self, tree: int) -> list[PrintedTable]:
        """Return the tables of points that are printed once for a whole tree."""
        tables = [own.printed for own in self.questions(tree) if not own.gate.is_direct]
        for rule in self.rules_of(tree):
            tables += rule.tables if isinstance(rule, PointsRule) and rule.is_shared else ()
        return list({table.table: table for table in tables}.values())

    def title_of(self, tree: int, table: PrintedTable) -> str:
        """Name a shared table, with its question where the tree has another of the same name."""
        if sum(other.name == table.name for other in self.shared_tables(tree)) == 1:
            return table.name
        asking = (own.letter for own in self.questions(tree) if table.table in own.gate.tables)
        return f"{table.name} in question {joined(asking)}"

    def rule(self, tree: int, node: int) -> Rule:
        if (tree, node) not in self._rules:
            own = self.drawn.tree(tree)
            if isinstance(own, TableTree) and own.is_exact:
                found = questions_of(own, self.model.encoder_)
                self._rules.update({(tree, at): question for at, question in found.items()})
            else:
                self._rules[tree, node] = self._restated(tree, node)
        return self._rules[tree, node]

    def rule_on_route(self, tree: int, node: int) -> Rule:
        """Like `rule`, but a set of levels omits those that the nodes above send elsewhere."""
        rule = self.rule(tree, node)
        if not isinstance(rule, LevelSet):
            return rule
        elsewhere: set[str] = set()
        for above, left in self.drawn.shape.tree(tree).routes[node]:
            if isinstance(earlier := self.rule(tree, above), LevelSet) and earlier.at == rule.at:
                elsewhere.update(earlier.levels(not left))
        narrowed = replace(rule, absent=frozenset(elsewhere))
        return narrowed if narrowed.levels(True) and narrowed.levels(False) else rule

    def columns(self, tree: int, node: int) -> list[str]:
        """Name the columns that a node reads, from the one that sways it most."""
        q, names = self.drawn.shape.node_index[tree, node], self.model.encoder_.names
        read = np.flatnonzero(self.weights.reads[q])
        return [names[at] for at in read[np.argsort(-self.weights.sway[q, read], kind="stable")]]

    def conditions_to(self, tree: int, position: int) -> str:
        """Say what takes a row from the root to a node or leaf."""
        steps: dict[int | str, str] = {}
        spans = self.spans(tree, position)
        for node, left in self.drawn.shape.tree(tree).routes[position]:
            rule = self.rule_on_route(tree, node)
            if isinstance(rule, PointsRule) and rule.is_shared:
                steps[rule.sum_name] = rule.band(spans[rule.sum_name])
            else:
                needs_name = isinstance(rule, PointsRule | Network | Fixed)
                steps[node] = (f"at node {node}, " if needs_name else "") + rule.condition(left)
        return ("; and " if self.drawn.is_exact else "; then ").join(steps.values())

    def answers_to(self, tree: int, position: int) -> str:
        """Name the answers that lead to a leaf of a tree of ramps, as in "A yes, B no"."""
        answers = []
        for node, left in self.drawn.shape.tree(tree).routes[position]:
            question = self.rule(tree, node)
            assert isinstance(question, Question)
            answers.append(f"{question.letter} {'yes' if left else 'no'}")
        return ", ".join(answers)

    def spans(self, tree: int, position: int) -> dict[str, Span]:
        """Return the points that each sum of shared tables must have to reach a node or leaf."""
        spans: dict[str, Span] = {}
        for node, left in self.drawn.shape.tree(tree).routes[position]:
            if isinstance(rule := self.rule(tree, node), PointsRule) and rule.is_shared:
                spans[rule.sum_name] = spans.get(rule.sum_name, Span()).cut(rule.cut, left)
        return spans

    def goes_left(self, cells: Floats, nodes: Sequence[int] | None = None) -> Flags:
        """Map (N, C) cells to the answers, (Q, N), of all nodes or of those indexed."""
        keys = list(self.drawn.shape.node_index)
        picked = list(range(len(keys)) if nodes is None else nodes)
        if self.dense:
            return self.dense.goes_left(cells, picked)
        if forest := self.drawn.dense:
            return forest.gates(self.model.encoder_.expand(cells))[picked] > 0.5
        rules = (self.rule(*keys[q]) for q in picked)
        answers = [rule.goes_left(cells) for rule in rules if not isinstance(rule, Network)]
        return np.reshape(answers, (len(picked), len(cells)))

    def passes(self, cells: Floats, tree: int, position: int) -> Flags:
        """Flag the rows, (N,), that the rules take through a node or into a leaf."""
        shape = self.drawn.shape
        turns = shape.tree(tree).routes[position]
        nodes = [shape.node_index[tree, turn.node] for turn in turns]
        wanted = np.array([turn.left for turn in turns])[:, None]
        parts = (cells[rows] for rows in row_chunks(self.model, len(cells)))
        return np.concatenate([(self.goes_left(part, nodes) == wanted).all(0) for part in parts])

    def predict(self, cells: Floats) -> Floats:
        """Map (N, C) cells to the (N, K) latents that the printed numbers give."""
        parts = (cells[rows] for rows in row_chunks(self.model, len(cells)))
        of_terms = sum(term.table.read(cells).T for term in self.terms)
        return self.base + np.concatenate(list(map(self._of_trees, parts))) + of_terms

    def _of_trees(self, cells: Floats) -> Floats:
        gp = self.model.gp_
        if gp.is_exact:
            added = (routing.contribution for routing in gp.route(self.model.inputs(cells)))
            return sum(added, np.zeros((len(cells), gp.n_latents)))
        paths = np.vstack([routing.paths for routing in gp.route_by(self.goes_left(cells))])
        return paths.T @ self.effects

    def _restated(self, tree: int, node: int) -> Rule:
        own, read = self.drawn.tree(tree), self.columns(tree, node)
        q = self.drawn.shape.node_index[tree, node]
        if isinstance(own, TableTree):
            typed = self.model.typed_numbers("move_cut")
            rule = logistic_rule(own.gate(node), self.model.encoder_, typed)
        elif self.dense:
            rule = self.dense.rule(q)
        else:
            return Network(tuple(read))
        if isinstance(rule, Fixed):
            return Fixed(rule.left, tuple(read))
        if not isinstance(rule, PointsRule):
            return rule
        tables = sorted(rule.tables, key=lambda own: -self.weights.sway[q, own.table.at])
        faint = (name for name in read if all(own.column.name != name for own in tables))
        return replace(rule, tables=tuple(tables), faint=() if rule.is_shared else tuple(faint))
