"""Find each node's cheapest merge, say why it is cheap or not, and measure its effect.

A merge changes one tree's contribution only, so no candidate model is ever built.

Shapes: N rows, C columns, K latents.
"""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
import pandas as pd

from ntk_core._typing import Floats
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model
from ntk_core.trees.merge_wording import change_text
from ntk_core.trees.merging import Becomes, fingerprint, survivor
from ntk_core.trees.routing import Flow, flows, planning_sample, row_chunks, size_of
from ntk_core.trees.rules.book import Rulebook
from ntk_core.wording import joined, percent

FREE = 0.01
"""A merge is free when no probability moves further, or no value by this share of their range."""

_SIDES: tuple[Becomes, Becomes] = ("left", "right")
_RARE_SHARE = 0.01
_STUCK_GATE = 0.02
_FLAT_GATE = 0.05
_NEAR_HALF = 0.15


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
class Plan:
    """One way to merge a node."""

    node: int
    becomes: Becomes
    value: float

    def change(self, flow: Flow) -> Floats:
        """Return how the latents move, (N, K)."""
        if self.becomes == "leaf":
            return flow.change(self.node, self.value)
        return flow.change(self.node, flow.blend[survivor(flow.tree, self.node, self.becomes)])

    def removes(self, flow: Flow) -> int:
        tree = flow.tree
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

    def moves(self, change: Floats) -> tuple[Floats, int]:
        """Return each row's largest move, (N,), and the number of rows that change class."""
        after = self.model.response(self.latent + change)
        moves = np.abs(after - self.predictions).T.copy().max(0)
        if not isinstance(self.model, NeuralTreeClassifier):
            return moves, 0
        return moves, int((self.model.decide(after) != self.classes).sum())


def free_limit(model: Model, latent: Floats) -> float:
    """Return the largest ``max_change`` of a free merge."""
    return FREE if isinstance(model, NeuralTreeClassifier) else FREE * float(np.ptp(latent))


def suggest_merges(rules: Rulebook, cells: Floats, latent: Floats) -> pd.DataFrame:
    """Return one merge per node, cheapest first. A sample shapes them; all rows measure them."""
    model = rules.model
    limit = free_limit(model, latent)
    sample = planning_sample(model, len(cells))
    gauge = Gauge.of(model, latent[sample])
    rows = [
        _suggest(flow, node, gauge, limit)
        for flow in flows(model, cells[sample])
        for node in flow.tree.children
    ]
    frame = as_frame(rows, rules)
    if len(sample) < len(cells):
        plans = {(row.tree, row.node): Plan(row.node, row.becomes, row.value) for row in rows}
        frame[["max_change", "mean_change", "changed_share"]] = _measure(
            model, cells, latent, plans
        )
        frame["free"] = frame["max_change"] <= limit
    return frame.sort_values("max_change", kind="stable", ignore_index=True)


def _suggest(flow: Flow, node: int, gauge: Gauge, limit: float) -> Suggestion:
    """An idle tree should go whole, even where keeping a part of it would change less."""
    if node == flow.tree.root:
        drop = Plan(node, "leaf", _leaf_values(flow, node)[-1])
        if gauge.moves(drop.change(flow))[0].max() <= limit:
            return describe(flow, drop, gauge, limit)
    return describe(flow, best_plan(flow, node)[0], gauge, limit)


def as_frame(rows: list[Suggestion], rules: Rulebook) -> pd.DataFrame:
    """Return the suggestions, and in ``columns`` what each node reads."""
    kinds = {f.name: "str" if f.type == "Becomes" else f.type for f in fields(Suggestion)}
    frame = pd.DataFrame(map(vars, rows), columns=list(kinds)).astype(kinds)
    names = [joined(rules.columns(row.tree, row.node), 3) for row in rows]
    return frame.assign(columns=pd.Series(names, dtype="str"))


def best_plan(flow: Flow, node: int) -> tuple[Plan, Floats]:
    """Return the merge of a node that moves the latents least in mean square, and that move."""
    plans = [Plan(node, "leaf", value) for value in _leaf_values(flow, node)]
    for name, side in zip(_SIDES, flow.tree.children[node], strict=True):
        value = flow.mean_at(node, flow.blend[side])
        plans.append(Plan(node, "leaf" if flow.tree.is_leaf(side) else name, value))
    plans.sort(key=lambda plan: plan.becomes != "leaf")
    changes = [plan.change(flow) for plan in plans]
    costs = [np.sqrt(np.mean(size_of(change) ** 2)) for change in changes]
    # Leaves come first and remove the most, so they win a near tie.
    best = next(i for i, cost in enumerate(costs) if cost <= min(costs) * 1.02 + 1e-12)
    return plans[best], changes[best]


def _leaf_values(flow: Flow, node: int) -> tuple[float, float]:
    """Return a subtree's mean output, and since the curve may bend, that of its mean effect."""
    mean = flow.mean_at(node, flow.blend[node])
    effect = np.array([flow.mean_at(node, added) for added in flow.curve(flow.blend[node]).T])
    return mean, flow.value_for(effect, mean)


def describe(flow: Flow, plan: Plan, gauge: Gauge, limit: float) -> Suggestion:
    """Measure a plan on the flow's rows, as a suggestion that fits the gauge's model."""
    moves, flips = gauge.moves(plan.change(flow))
    drops_tree = plan.node == flow.tree.root and plan.becomes == "leaf"
    if plan.becomes == "leaf":
        action = "Drop the tree" if drops_tree else "Replace with one leaf"
    else:
        action = f"Keep only its {'yes' if plan.becomes == 'left' else 'no'} side"
    return Suggestion(
        tree=flow.tree.number,
        node=plan.node,
        reason=_reason(flow, plan.node, gauge, limit, drops_tree and moves.max() <= limit),
        max_change=float(moves.max()),
        changed_share=flips / len(moves),
        mean_change=float(moves.mean()),
        free=bool(moves.max() <= limit),
        action=action,
        removes=plan.removes(flow),
        becomes=plan.becomes,
        value=plan.value,
        fingerprint=fingerprint(gauge.model.gp_, flow.tree.number, plan.node),
    )


def _reason(flow: Flow, node: int, gauge: Gauge, limit: float, is_idle: bool) -> str:
    share = float(flow.reach[node].mean())
    if share < _RARE_SHARE:
        return f"Hardly any row reaches it ({percent(share)})."
    gate = flow.mean_at(node, flow.gates[node])
    if min(gate, 1 - gate) < _STUCK_GATE:
        side = "yes" if gate > 0.5 else "no"
        return (
            f"Its gate is stuck: {percent(max(gate, 1 - gate))} of its rows take the {side} side."
        )
    if flow.mean_at(node, (flow.gates[node] - gate) ** 2) < _FLAT_GATE**2:
        if abs(gate - 0.5) < _NEAR_HALF:
            return "Its weights are near zero, so its gate stays near 0.5 for every row."
        return f"Its gate hardly varies: it stays near {gate:.2f} for every row."
    if is_idle:
        return "The whole tree is idle: it adds nearly the same to every row."
    left, right = (flow.change(node, flow.blend[side]) for side in flow.tree.children[node])
    apart = gauge.moves(left - right)[0].mean() / share
    if apart <= limit:
        return "Both sides lead to nearly the same effect."
    gap = change_text(gauge.model, apart)
    return f"Its sides differ by about {gap}, for {percent(share)} of the rows."


def _measure(
    model: Model, cells: Floats, latent: Floats, plans: dict[tuple[int, int], Plan]
) -> Floats:
    """Return each plan's largest move, mean move and share of classes changed, (plans, 3)."""
    totals = np.zeros((len(plans), 3))
    for rows in row_chunks(model, len(cells)):
        gauge = Gauge.of(model, latent[rows])
        changes = (
            plans[flow.tree.number, node].change(flow)
            for flow in flows(model, cells[rows])
            for node in flow.tree.children
        )
        for total, change in zip(totals, changes, strict=True):
            moves, flips = gauge.moves(change)
            total[0] = max(total[0], moves.max())
            total[1:] += moves.sum() / len(cells), flips / len(cells)
    return totals
