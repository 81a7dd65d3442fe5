"""Apply merges: replace a node with one leaf or with one of its subtrees."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypeVar

import pandas as pd

from ntk_core.errors import InputError
from ntk_core.estimators.fitted import Model, require_model
from ntk_core.estimators.step import Step
from ntk_core.gp.model import ForestGP
from ntk_core.kernel.shape import ForestShape, TreeShape
from ntk_core.trees.directions import require_directions
from ntk_core.wording import joined, listed

M = TypeVar("M", bound=Model)

Becomes = Literal["leaf", "left", "right"]
"""What takes a node's place: a new leaf, or the subtree on that side."""

_NEEDED = ("tree", "node", "becomes", "value", "fingerprint")
_REMEDY = "Take new suggestions from interpret(model, X, y).merges."


def merge_nodes(model: M, merges: Any) -> M:
    """Return a smaller copy of ``model``. It needs no data and no refit.

    Args:
        merges: One or more rows of ``interpret(model, X, y).merges``. Where one merge removes
            the node of another, the one nearer the root stands.

    Raises:
        InputError: A row was suggested for another model, or for a part of this one that an
            earlier edit has changed; or its new leaf would break a direction.
    """
    require_model(model)
    rows = _as_records(merges)
    for row in rows:
        _check_place(model.gp_.drawn, row)
        if row["fingerprint"] != model.gp_.fingerprint(row["tree"], int(row["node"])):
            raise InputError(
                f"The merge of node {row['node']} in tree {row['tree']} was suggested for another "
                f"model, or before that part of the tree changed. {_REMEDY}"
            )
    return merged(model, rows)


def merged(model: M, rows: Sequence[dict[str, Any]]) -> M:
    """Apply merges as one step of the history, whatever their fingerprints."""
    if not rows:
        return model.with_gp(model.gp_)  # type: ignore[return-value]
    for row in rows:
        _check_place(model.gp_.drawn, row)
        _check_action(model.gp_.drawn, row)
    rows = list({(row["tree"], row["node"]): row for row in rows}.values())
    places = (f"node {row['node']} of tree {row['tree']}" for row in rows)
    step = Step("merge", {"merges": rows}, f"Merged {joined(places, 4)}.")
    other = model.after(step, pruned_by(model.gp_, rows))
    other.merges_ = (*model.merges_, *rows)
    settle(other)
    return other  # type: ignore[return-value]


def settle(edited: Model) -> None:
    """Refuse an edit that breaks a direction, and let the policy follow any other."""
    require_directions(edited)
    edited.follow_changes()


def pruned_by(gp: ForestGP, rows: Sequence[Mapping[str, Any]]) -> ForestGP:
    """Carry out each row's ``tree, node, becomes, value``."""
    gp = gp.holding([row["tree"] for row in rows])
    trees: dict[int, TreeShape | None] = {tree.number: tree for tree in gp.shape.trees}
    values: dict[tuple[int, int], float] = {}
    # A node's number is below those of all nodes under it.
    for row in sorted(rows, key=lambda row: row["node"]):
        number, node = int(row["tree"]), int(row["node"])
        tree = trees[number]
        if tree is None or node not in tree.children:
            continue
        kept = survivor(tree, node, row["becomes"])
        if row["becomes"] == "leaf":
            values[number, tree.leaf_at(kept)] = float(row["value"])
        trees[number] = tree.replace(node, kept)
    shape = ForestShape(tuple(tree for tree in trees.values() if tree is not None))
    return gp.pruned(shape, values)


def survivor(tree: TreeShape, node: int, becomes: Becomes) -> int:
    """Return the position that takes the node's place. A new leaf has its leftmost leaf's."""
    if becomes == "leaf":
        return tree.position_of(tree.leaves_under(node)[0])
    return tree.children[node][becomes == "right"]


def _as_records(merges: Any) -> list[dict[str, Any]]:
    if isinstance(merges, pd.Series | Mapping):
        merges = [dict(merges)]
    try:
        frame = pd.DataFrame(merges)
    except (TypeError, ValueError):
        raise InputError(f"The merges are not rows of a table. {_REMEDY}") from None
    missing = [name for name in _NEEDED if name not in frame.columns]
    if missing and len(frame):
        raise InputError(f"The merges lack {listed(missing)}. {_REMEDY} Keep all their columns.")
    return frame.rename(columns=str).to_dict("records")


def _check_place(gp: ForestGP, row: dict[str, Any]) -> None:
    tree, node = row["tree"], row["node"]
    if (tree, node) not in gp.shape.node_index:
        raise InputError(
            f"This model has no node {node} in tree {tree}; it may be merged already. {_REMEDY}"
        )


def _check_action(gp: ForestGP, row: dict[str, Any]) -> None:
    tree, node, becomes = row["tree"], row["node"], row["becomes"]
    shape = gp.shape.tree(tree)
    if becomes == "leaf":
        is_valid = isinstance(row["value"], int | float) and gp.tree(tree).curve.accepts(
            row["value"]
        )
    else:
        is_valid = becomes in ("left", "right") and not shape.is_leaf(
            survivor(shape, node, becomes)
        )
    if not is_valid:
        raise InputError(f"The merge of node {node} in tree {tree} has been altered. {_REMEDY}")
