"""Figure 2's numbers for one tree.

Shapes: N rows, L leaves and Q nodes of this tree, K latents, G outcome groups, W named features.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ntk_core._typing import Flags, Floats
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.gp.tree import Routing
from ntk_core.kernel.shape import TreeShape
from ntk_core.metrics.weights import Weights
from ntk_core.trees.outcomes import Outcomes
from ntk_core.trees.routing import size_of, value_for
from ntk_core.trees.rules.book import Rule, Rulebook
from ntk_core.trees.rules.questions import Question

# A leaf separates a group when reaching it correlates with the group at least this much, beyond
# chance by this many standard errors, and the group's mean path probability differs by this much.
_SEPARATING_CORRELATION = 0.15
_SEPARATING_ERRORS = 3.0
_SEPARATING_GAP = 0.02
_BARE_LABEL = re.compile(r"[-\d.]+|yes|no|y|n|true|false", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class TreeView:
    """One tree on some rows. A position is a node's number, or ``shape.position_of(leaf)``.

    Attributes:
        cells: (N, C), and ``latent`` (N, K) the whole model's for them.
        rank: 1 for the tree that matters most.
        importance: Its share of all the trees' and terms' mean distance from their own average.
    """

    routing: Routing
    rules: Rulebook
    cells: Floats
    latent: Floats
    outcomes: Outcomes
    row_weights: Weights
    rank: int
    importance: float

    @property
    def shape(self) -> TreeShape:
        return self.routing.shape

    @property
    def number(self) -> int:
        return self.shape.number

    @property
    def is_exact(self) -> bool:
        return self.routing.tree.is_exact

    @property
    def is_sum(self) -> bool:
        """Whether it only restates the leading terms."""
        return self.number not in self.rules.model.gp_.shape.tree_index

    @property
    def multiplies(self) -> bool:
        """Whether its effects are the logs of factors."""
        return self.rules.model.gp_.multiplies

    @cached_property
    def leading_latent(self) -> int:
        """The latent that its leaves move most."""
        return int(np.ptp(self.effects, axis=0).argmax())

    @property
    def target(self) -> str:
        return self.rules.model.target_name_

    @cached_property
    def classes(self) -> tuple[str, ...]:
        """The model's classes. Empty for regression."""
        model = self.rules.model
        return self.groups[: len(model.classes_)] if isinstance(model, NeuralTreeClassifier) else ()

    @cached_property
    def groups(self) -> tuple[str, ...]:
        """Each class or band. One that says nothing alone, such as 1 or "Yes", gets the target."""
        names = self.outcomes.names
        if self.outcomes.values is not None:
            return tuple(f"{self.target} {name}" for name in names)
        if all(_BARE_LABEL.fullmatch(name) for name in names):
            return tuple(f"{self.target} = {name}" for name in names)
        return names

    @property
    def leaf_positions(self) -> tuple[int, ...]:
        return self.shape.leaf_positions

    def name(self, position: int) -> str:
        shape = self.shape
        return f"Leaf {shape.leaf_at(position)}" if shape.is_leaf(position) else f"Node {position}"

    def rule(self, node: int) -> Rule:
        return self.rules.rule(self.number, node)

    def share(self, position: int) -> float:
        """The mean probability of reaching a node or leaf."""
        return self.routing.share(position)

    def comes_all_the_way(self, position: int) -> Flags:
        """Flag the rows, (N,), that the questions on the way to a position name."""
        is_whole = np.ones(len(self.cells), dtype=bool)
        for node, left in self.shape.routes[position]:
            question = self.rule(node)
            assert isinstance(question, Question)
            is_whole &= question.is_named(self.cells, left)
        return is_whole

    def mix(self, position: int) -> Floats:
        """Each group's share, (G,), among the rows that reach a position. Zeros if none does."""
        totals = self.outcomes.totals(self.routing.reach[position] * self.row_weights.values)
        return totals / totals.sum() if totals.sum() > 1e-3 else np.zeros_like(totals)

    @cached_property
    def values(self) -> Floats:
        """The paper's π, (L,)."""
        return self.routing.tree.coordinates

    @cached_property
    def effects(self) -> Floats:
        """What each leaf adds to the latents of a row that surely reaches it, (L, K)."""
        return self.routing.tree.leaf_effects

    @cached_property
    def paths(self) -> Floats:
        """Each row's probability of ending in each leaf, (L, N)."""
        return self.routing.paths

    @cached_property
    def mean_paths(self) -> Floats:
        """The mean path probability of each leaf in each group, (L, G). NaN for an empty group."""
        weights = self.row_weights.values
        sizes = np.where(self.outcomes.counts, self.outcomes.totals(weights), np.nan)
        return np.stack([self.outcomes.totals(path * weights) for path in self.paths]) / sizes

    def paths_of(self, rows: Flags) -> tuple[Floats, Weights]:
        """Return some rows' path probabilities, (L, n), and their weights."""
        return self.paths[:, rows], self.row_weights[rows]

    @cached_property
    def separation(self) -> Floats:
        """The correlation of reaching a leaf with being in a group, (L, G); 0 where it is weak."""
        weights = self.row_weights
        shares = self.outcomes.totals(weights.values) / weights.total
        means = np.average(self.paths, 1, weights.values, keepdims=True)
        variances = np.average((self.paths - means) ** 2, 1, weights.values, keepdims=True)
        gap = np.nan_to_num(self.mean_paths - means) / np.maximum(1 - shares, 1e-12)
        spread = np.maximum(np.sqrt(variances), 1e-12)
        correlation = gap * np.sqrt(shares * (1 - shares).clip(0)) / spread
        least = max(_SEPARATING_CORRELATION, _SEPARATING_ERRORS / weights.size**0.5)
        return correlation * ((np.abs(correlation) >= least) & (np.abs(gap) >= _SEPARATING_GAP))

    @cached_property
    def influence(self) -> dict[int, float]:
        """How far the latents move, on average, when each node or leaf is silenced.

        A silenced node gives all rows its mean gate, and a silenced leaf the tree's mean effect.
        """
        routing = self.routing
        stand_ins: dict[int, Floats | float] = {}
        for node, left, right in self.shape.nodes:
            gate = routing.mean_at(node, routing.gates[node])
            stand_ins[node] = gate * routing.outputs[left] + (1 - gate) * routing.outputs[right]
        effect = np.average(routing.contribution, 0, routing.weights)
        neutral = value_for(routing.tree, effect, routing.average(routing.outputs[self.shape.root]))
        stand_ins |= dict.fromkeys(self.leaf_positions, neutral)
        return {
            at: routing.average(size_of(routing.change(at, new))) for at, new in stand_ins.items()
        }

    @cached_property
    def weights(self) -> Floats:
        """This tree's rows of `NodeWeights.values`, (Q, W)."""
        return self.rules.weights.values[self.rules.drawn.shape.nodes_of(self.number)]

    @cached_property
    def columns(self) -> dict[str, float]:
        """The columns that the tree reads, by their share of its nodes' influence."""
        sway = self.rules.weights.sway[self.rules.drawn.shape.nodes_of(self.number)] ** 2
        influence = np.array([self.influence[node] for node in self.shape.children]) + 1e-300
        totals = influence @ (sway / np.maximum(sway.sum(1, keepdims=True), 1e-300))
        names = self.rules.model.encoder_.names
        order = np.argsort(-totals, kind="stable")
        return {names[c]: float(totals[c] / totals.sum()) for c in order if totals[c] > 0}
