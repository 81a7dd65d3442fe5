"""Read a tree in a few sentences, as section 3 of the paper reads its Figure 2."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ntk_core._typing import Floats
from ntk_core.trees.tree_view import TreeView
from ntk_core.wording import brief_number, counted, factor_text, joined, percent, signed_number

# A node or leaf matters little below this share of the influence of the tree's strongest.
_MINOR = 0.1
_MOST_NAMED = 3


@dataclass(frozen=True)
class Reading:
    """A tree in words. The first four statements each go with one of its figures.

    Attributes:
        routes: Who ends in the leaves that matter most, and with what outcome.
        minor: The nodes and leaves that do not matter.
    """

    tree: str
    leaves: str
    paths: str
    nodes: str
    routes: tuple[str, ...]
    minor: str

    @property
    def sentences(self) -> tuple[str, ...]:
        return (self.tree, self.leaves, self.paths, self.nodes, *self.routes, self.minor)

    @property
    def summary(self) -> tuple[str, ...]:
        """What to print under the four panels."""
        return (*self.routes, self.nodes, self.minor)


def read_tree(view: TreeView) -> Reading:
    return Reading(
        _tree(view), _leaves(view), _paths(view), _nodes(view), _routes(view), _minor(view)
    )


def effect_text(view: TreeView, position: int) -> str:
    """Say in a few words what a leaf does to the prediction."""
    effect = view.effects[view.leaf_positions.index(position)]
    if view.multiplies:
        return factor_text(effect[0])
    if not view.classes:
        return f"{brief_number(effect[0], signed=True)} to {view.target}"
    if len(effect) == 1:
        return f"{abs(effect[0]):.2f} towards {view.classes[int(effect[0] > 0)]}"
    latent = view.leading_latent if view.is_sum else effect.argmax()
    return f"{signed_number(effect[latent])} to {view.classes[latent]}"


def describe_position(view: TreeView, at: int) -> str:
    """Say who reaches a node or leaf, and what a leaf does."""
    share = percent(view.share(at))
    text = f"{share} of the rows reach it{_outcomes(view, view.routing.reach[at])}."
    if view.is_exact and not np.allclose(
        is_whole := view.comes_all_the_way(at), view.routing.reach[at]
    ):
        text = "No row comes all the way here: it marks the end of a slope."
        if is_whole.any():
            text = (
                f"{percent(view.row_weights.mean(is_whole))} of the rows come all or nearly all "
                f"the way here{_outcomes(view, is_whole * 1.0)}."
            )
        text += f" With the parts of all rows, it counts {share}."
    does = "Its factor is" if view.multiplies else "It adds"
    return f"{text} {does} {effect_text(view, at)}." if view.shape.is_leaf(at) else text


def _outcomes(view: TreeView, parts: Floats) -> str:
    """Describe the outcomes of the rows, counted by (N,) parts."""
    weights = parts * view.row_weights.values
    if weights.sum() <= 1e-3:
        return ""
    if view.outcomes.values is not None:
        mean = np.average(view.outcomes.values, weights=weights)
        return f", with a mean {view.target} of {brief_number(mean)}"
    mix = view.outcomes.totals(weights) / weights.sum()
    commonest = np.argsort(-mix, kind="stable")[:_MOST_NAMED]
    return ": " + joined(f'{percent(mix[g])} "{view.groups[g]}"' for g in commonest if mix[g])


def _tree(view: TreeView) -> str:
    trees = len(view.rules.drawn.trees)
    if view.is_sum:
        return f"Tree {view.number} draws {percent(view.importance)} of the model's effect."
    asks = f"It has {counted(len(view.shape.nodes), 'node')}"
    if names := list(view.columns):
        mostly = " mostly" if len(names) > _MOST_NAMED else ""
        asks += f",{mostly} on {joined(names[:_MOST_NAMED])}"
    if trees == 1 and not view.rules.drawn.terms:
        return f"Tree {view.number} is the model's only tree. {asks}."
    place = "is the model's only tree" if trees == 1 else f"ranks {view.rank} of {trees}"
    share = f"{percent(view.importance)} of the model's effect"
    return f"Tree {view.number} {place} and carries {share}. {asks}."


def _leaves(view: TreeView) -> str:
    leading = _ranked(view, view.leaf_positions)[0][:2]
    if not leading:
        return "No leaf moves the prediction."
    parts = []
    for at in leading:
        rows = "" if view.is_exact else f"{percent(view.share(at))} of rows, "
        parts.append(f"{view.name(at).lower()} ({rows}{effect_text(view, at)})")
    verb = "leaves that matter most are" if len(parts) > 1 else "leaf that matters most is"
    return f"The {verb} {joined(parts)}."


def _routes(view: TreeView) -> tuple[str, ...]:
    return tuple(
        f"{view.name(at)}{' is for rows where' if view.is_exact else ':'} "
        f"{view.rules.conditions_to(view.number, at)}. "
        f"{describe_position(view, at)}"
        for at in _ranked(view, view.leaf_positions)[0][:_MOST_NAMED]
    )


def _paths(view: TreeView) -> str:
    separation = view.separation
    groups = "classes" if view.classes else f"bands of {view.target}"
    marked = np.flatnonzero(separation.any(1))
    if not len(marked):
        return f"No single leaf clearly separates the {groups}."
    strength = separation if (separation > 0).any() else -separation
    leaf, group = np.unravel_index(strength.argmax(), strength.shape)
    paths, weights = view.paths_of(view.outcomes.codes != group)
    others = weights.mean(paths[leaf])
    name = view.groups[group]
    members = f'"{name}" rows' if view.classes else f"rows with {name}"
    return (
        f"{_names(view, [view.leaf_positions[i] for i in marked]).capitalize()} "
        f"{'separates' if len(marked) == 1 else 'separate'} the {groups}: "
        f"{percent(view.mean_paths[leaf, group])} of {members} reach leaf "
        f"{view.shape.leaves[leaf]}, against {percent(others)} of the others."
    )


def _nodes(view: TreeView) -> str:
    leading = _ranked(view, list(view.shape.children))[0][:2]
    if not leading:
        return "No node moves the prediction."
    parts = [f"node {node} ({_columns_of(view, node)})" for node in leading]
    if len(view.shape.nodes) == 1:
        return f"The tree rests on {parts[0]} alone."
    if len({_columns_of(view, node) for node in view.shape.children}) == 1:
        parts = [f"node {node}" for node in leading]
    return f"The tree rests most on {', then on '.join(parts)}."


def _minor(view: TreeView) -> str:
    nodes, leaves = (
        _ranked(view, at)[1] for at in (list(view.shape.children), view.leaf_positions)
    )
    parts = [_names(view, sorted(positions)) for positions in (nodes, leaves) if positions]
    if not parts:
        return "Every node and leaf of this tree plays a part."
    verb = "matter" if len(nodes) + len(leaves) > 1 else "matters"
    joint = " and " if max(len(nodes), len(leaves)) == 1 else ", and "
    text = f"{joint.join(parts).capitalize()} {verb} little to the predictions."
    if nodes and not view.is_sum:
        text += (
            f" {'That node is' if len(nodes) == 1 else 'Those nodes are'} worth trying to merge."
        )
    return text


def _ranked(view: TreeView, positions: Sequence[int]) -> tuple[list[int], list[int]]:
    """Split positions into those that matter, strongest first, and the rest."""
    order = sorted(positions, key=lambda at: -view.influence[at])
    least = max(_MINOR * view.influence[order[0]], 1e-9 * np.abs(view.effects).max())
    count = sum(view.influence[at] > least for at in order)
    return order[:count], order[count:]


def _names(view: TreeView, positions: Sequence[int]) -> str:
    """Return "leaves 1 and 2" or "node 3", for positions of one kind."""
    shape = view.shape
    if shape.is_leaf(positions[0]):
        noun, numbers = ("leaf", "leaves"), [shape.leaf_at(at) for at in positions]
    else:
        noun, numbers = ("node", "nodes"), list(positions)
    return f"{noun[len(numbers) > 1]} {joined(numbers, 8)}"


def _columns_of(view: TreeView, node: int) -> str:
    return joined(view.rules.columns(view.number, node), _MOST_NAMED) or "no column"
