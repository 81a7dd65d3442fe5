"""Find each node's cheapest merge, say why it is cheap or not, and measure its effect.

A merge changes one tree's contribution only, so no candidate model is ever built.

Shapes: N rows, C columns, K latents.
"""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
import pandas as pd

from ntk_core._typing import Flags, Floats
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model
from ntk_core.gp.tree import Routing
from ntk_core.trees.merge_wording import change_text
from ntk_core.trees.merging import Becomes, survivor
from ntk_core.trees.routing import planning_sample, routings, row_chunks, size_of, value_for
from ntk_core.trees.rules.book import Rulebook
from ntk_core.wording import joined, percent

FREE = 0.01
"""A merge is free when no probability moves further, or no value by this share of their range."""

_SIDES: tuple[Becomes, Becomes] = ("left", "right")
_RARE_SHARE = 0.01
_STUCK_GATE = 0.02
_FLAT_GATE = 0.05
_NEAR_HALF, _ABOUT_HALF = 0.15, 0.25


@dataclass(frozen=True)
class Suggestion:
    """One row of ``.merges``.

    Attributes:
        action: The merge in words.
        removes: How many nodes go.
        value: The new leaf's value, where the node becomes a leaf.
    """

    tree: int
    node: int
    reason: str
    max_change: float
    changed_share: float
    mean_change: float
    free: bool
    action: str
    removes: int
    becomes: Becomes
    value: float
    fingerprint: str


@dataclass(frozen=True)
class Merge:
    """One way to merge a node."""

    node: int
    becomes: Becomes
    value: float

    def change(self, routing: Routing) -> Floats:
        """Return how the latents move, (N, K)."""
        if self.becomes == "leaf":
            return routing.change(self.node, self.value)
        return routing.change(
            self.node, routing.outputs[survivor(routing.shape, self.node, self.becomes)]
        )

    def removes(self, routing: Routing) -> int:
        tree = routing.shape
        kept = tree.leaves_under(survivor(tree, self.node, self.becomes))
        return len(tree.leaves_under(self.node)) - len(kept)


@dataclass(frozen=True, eq=False)
class Gauge:
    """Measures moves of some rows' (N, K) latents on the scale of their predictions."""

    model: Model
    latent: Floats
    predictions: Floats

    @classmethod
    def of(cls, model: Model, latent: Floats) -> Gauge:
        return cls(model, latent, model.response(latent))

    @cached_property
    def classes(self) -> np.ndarray:
        return self.model.decide(self.predictions)

    def moves(self, change: Floats) -> tuple[Floats, Flags]:
        """Return each row's largest move, and whether it changes class, both (N,)."""
        after = self.model.response(self.latent + change)
        moves = np.abs(after - self.predictions).T.copy().max(0)
        if not isinstance(self.model, NeuralTreeClassifier):
            return moves, np.zeros(len(moves), dtype=bool)
        return moves, self.model.decide(after) != self.classes


def free_limit(model: Model, latent: Floats) -> float:
    """Return the largest ``max_change`` of a free merge."""
    return (
        FREE
        if isinstance(model, NeuralTreeClassifier)
        else FREE * float(np.ptp(model.response(latent) if model.family else latent))
    )


def suggest_merges(rules: Rulebook, cells: Floats, latent: Floats, weights: Floats) -> pd.DataFrame:
    """Return one merge per node, cheapest first. A sample shapes them; all rows measure them."""
    model = rules.model
    limit = free_limit(model, latent)
    sample = planning_sample(model, len(cells))
    gauge = Gauge.of(model, latent[sample])
    rows = [
        _suggest(routing, node, gauge, limit)
        for routing in routings(model, cells[sample], weights[sample])
        for node in routing.shape.children
    ]
    frame = suggestion_frame(rows, rules)
    if len(sample) < len(cells):
        candidates = {(row.tree, row.node): Merge(row.node, row.becomes, row.value) for row in rows}
        frame[["max_change", "mean_change", "changed_share"]] = _measure(
            model, cells, latent, weights / weights.sum(), candidates
        )
        frame["free"] = frame["max_change"] <= limit
    return frame.sort_values("max_change", kind="stable", ignore_index=True)


def _suggest(routing: Routing, node: int, gauge: Gauge, limit: float) -> Suggestion:
    """An idle tree should go whole, even where keeping a part of it would change less."""
    if node == routing.shape.root:
        drop = Merge(node, "leaf", _leaf_values(routing, node)[-1])
        if gauge.moves(drop.change(routing))[0].max() <= limit:
            return describe(routing, drop, gauge, limit)
    return describe(routing, best_merge(routing, node)[0], gauge, limit)


def suggestion_frame(rows: list[Suggestion], rules: Rulebook) -> pd.DataFrame:
    """Return the suggestions, and in ``columns`` what each node reads."""
    kinds = {f.name: "str" if f.type == "Becomes" else f.type for f in fields(Suggestion)}
    frame = pd.DataFrame(map(vars, rows), columns=list(kinds)).astype(kinds)
    names = [joined(rules.columns(row.tree, row.node), 3) for row in rows]
    return frame.assign(columns=pd.Series(names, dtype="str"))


def best_merge(routing: Routing, node: int) -> tuple[Merge, Floats]:
    """Return the merge of a node that moves the latents least in mean square, and that move."""
    candidates = [Merge(node, "leaf", value) for value in _leaf_values(routing, node)]
    for name, side in zip(_SIDES, routing.shape.children[node], strict=True):
        value = routing.tree.as_leaf(routing.mean(side))
        candidates.append(Merge(node, "leaf" if routing.shape.is_leaf(side) else name, value))
    candidates.sort(key=lambda merge: merge.becomes != "leaf")
    changes = [merge.change(routing) for merge in candidates]
    costs = [np.sqrt(routing.average(size_of(change) ** 2)) for change in changes]
    # Leaves come first and remove the most, so they win a near tie.
    best = next(i for i, cost in enumerate(costs) if cost <= min(costs) * 1.02 + 1e-12)
    return candidates[best], changes[best]


def _leaf_values(routing: Routing, node: int) -> tuple[float, float]:
    """Return a subtree's mean output, and since the curve may bend, that of its mean effect."""
    mean = routing.mean(node)
    if routing.tree.curve.is_straight:
        return routing.tree.as_leaf(mean), routing.tree.as_leaf(mean)
    effect = np.array(
        [routing.mean_at(node, added) for added in routing.tree.effect(routing.outputs[node]).T]
    )
    return mean, value_for(routing.tree, effect, mean)


def describe(routing: Routing, merge: Merge, gauge: Gauge, limit: float) -> Suggestion:
    """Measure a merge on the routing's rows, as a suggestion that fits the gauge's model."""
    moves, changed = gauge.moves(merge.change(routing))
    drops_tree = merge.node == routing.shape.root and merge.becomes == "leaf"
    if merge.becomes == "leaf":
        action = "Drop the tree" if drops_tree else "Replace with one leaf"
    else:
        action = f"Keep only its {'yes' if merge.becomes == 'left' else 'no'} side"
    return Suggestion(
        tree=routing.shape.number,
        node=merge.node,
        reason=_reason(routing, merge.node, gauge, limit, drops_tree and moves.max() <= limit),
        max_change=float(moves.max()),
        changed_share=routing.average(changed),
        mean_change=routing.average(moves),
        free=bool(moves.max() <= limit),
        action=action,
        removes=merge.removes(routing),
        becomes=merge.becomes,
        value=merge.value,
        fingerprint=gauge.model.gp_.fingerprint(routing.shape.number, merge.node),
    )


def _reason(routing: Routing, node: int, gauge: Gauge, limit: float, is_idle: bool) -> str:
    share = routing.share(node)
    if share < _RARE_SHARE:
        return f"Hardly any row reaches it ({percent(share)})."
    gate = routing.mean_at(node, routing.gates[node])
    if min(gate, 1 - gate) < _STUCK_GATE:
        side = "yes" if gate > 0.5 else "no"
        return (
            f"Its gate is stuck: {percent(max(gate, 1 - gate))} of its rows take the {side} side."
        )
    if routing.mean_at(node, (routing.gates[node] - gate) ** 2) < _FLAT_GATE**2:
        if abs(gate - 0.5) < _NEAR_HALF:
            return "Its weights are near zero, so its gate stays near 0.5 for every row."
        return f"Its gate hardly varies: it stays near {gate:.2f} for every row."
    low, high = np.quantile(routing.gates[node], [0.05, 0.95])
    if max(0.5 - low, high - 0.5) < _ABOUT_HALF:
        return f"Its gate stays about one half: from {low:.2f} to {high:.2f} for nine rows in ten."
    if is_idle:
        return "The whole tree is idle: it does nearly the same to every row."
    left, right = (
        routing.change(node, routing.outputs[side]) for side in routing.shape.children[node]
    )
    yes, no = (gauge.model.response(gauge.latent + side) for side in (left, right))
    apart = routing.average(np.abs(yes - no).max(1)) / share
    if apart <= limit:
        return "Both sides lead to nearly the same effect."
    gap = change_text(gauge.model, apart)
    return f"Its sides differ by about {gap}, for {percent(share)} of the rows."


def _measure(
    model: Model,
    cells: Floats,
    latent: Floats,
    shares: Floats,
    candidates: dict[tuple[int, int], Merge],
) -> Floats:
    """Return each merge's largest move, mean move and share of classes changed, (candidates, 3)."""
    totals = np.zeros((len(candidates), 3))
    for rows in row_chunks(model, len(cells)):
        gauge = Gauge.of(model, latent[rows])
        changes = (
            candidates[routing.shape.number, node].change(routing)
            for routing in routings(model, cells[rows])
            for node in routing.shape.children
        )
        for total, change in zip(totals, changes, strict=True):
            moves, changed = gauge.moves(change)
            total[0] = max(total[0], moves.max())
            total[1:] += shares[rows] @ moves, shares[rows] @ changed
    return totals
