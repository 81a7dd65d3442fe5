"""What a smaller model costs."""

from __future__ import annotations

from dataclasses import replace
from math import isnan

import pandas as pd

from ntk_core.figures.engine.chart import Axis, Chart, Labels, Line, Mark, Points, Reference
from ntk_core.figures.tree_diagram import tree_diagram
from ntk_core.trees.interpretation import Interpretation
from ntk_core.trees.merging import survivor
from ntk_core.trees.simplifying import Size, SizeCurve
from ntk_core.wording import counted

_MOST_NODES_ON_A_LINEAR_AXIS = 100


def merge_charts(result: Interpretation, merge: pd.DataFrame, width: float) -> tuple[Chart, Chart]:
    """Draw a tree before and after one row of ``result.merges``."""
    number, node, becomes = merge.iloc[0][["tree", "node", "becomes"]]
    view, merged = result.tree(int(number)), result.after(merge)
    before = replace(
        tree_diagram(view, selected=int(node), width=width),
        title=f"Before: tree {number} with {counted(len(view.shape.nodes), 'node')}",
        finding="",
        caption=f"Node {node}, outlined, is the one to merge.",
    )
    if number not in merged.model.gp_.drawn.shape.tree_index:
        note = Labels([0], [0], ["Its average effect becomes part of every row's base."])
        hidden = Axis(hidden=True, limits=(-1, 1))
        return before, Chart(f"After: tree {number} is gone", [note], x=hidden, y=hidden, height=40)
    kept, view = survivor(view.shape, int(node), becomes), merged.tree(int(number))
    return before, replace(
        tree_diagram(view, selected=kept, width=width),
        title=f"After: tree {number} with {counted(len(view.shape.nodes), 'node')}",
        finding="",
        caption=f"{view.name(kept)}, outlined, takes its place. No other tree changes.",
    )


def size_curve_chart(curve: SizeCurve, chosen: Size | None = None) -> Chart:
    """Draw the score against the number of nodes, and mark the ``chosen`` size."""
    is_wide = curve.full.nodes > _MOST_NODES_ON_A_LINEAR_AXIS
    points = curve.points[curve.points["nodes"] > 0] if is_wide else curve.points
    marks: list[Mark] = []
    for column, name in (("training", "Training rows"), ("held_out", "Held-out rows")):
        scores, is_training = points[column], column == "training"
        if scores.notna().any():
            hover = [
                f"{counted(nodes, 'node')}\n{name}: {curve.metric} {score:.3f}"
                for nodes, score in zip(points["nodes"], scores, strict=True)
            ]
            marks.append(
                Line(
                    points["nodes"],
                    scores,
                    colour="muted" if is_training else "accent",
                    dashed=is_training,
                    name=name,
                    hover=hover,
                )
            )
    if chosen is not None and (chosen.nodes or not is_wide):
        marks.append(Reference(x=chosen.nodes, label=counted(chosen.nodes, "node")))
        marks.append(
            Points([chosen.nodes] * 2, [chosen.training, chosen.held_out], colour="highlight")
        )
    return Chart(
        "Score against size",
        marks,
        x=Axis("Nodes", format="" if is_wide else "d", log=is_wide),
        y=Axis(curve.metric),
        caption="From right to left, nodes are merged one after another, the cheapest first. "
        "Training rows set the order and the choice; held-out rows only report.",
        finding="" if chosen is None else _finding(curve, chosen),
    )


def _finding(curve: SizeCurve, chosen: Size) -> str:
    full = curve.full
    earlier = ""
    if f"{curve.trained:.3f}" != f"{full.training:.3f}":
        earlier = (
            f" The loss counts from the model as trained, whose {curve.metric} on training rows "
            f"was {curve.trained:.3f}."
        )
    if chosen.nodes == full.nodes:
        size = counted(full.nodes, "node")
        return f"No model smaller than this one's {size} is within that loss.{earlier}"
    changes = [
        f"{before:.3f} to {after:.3f} on {rows} rows"
        for rows, before, after in (
            ("training", full.training, chosen.training),
            ("held-out", full.held_out, chosen.held_out),
        )
        if not isnan(after)
    ]
    return (
        f"With {chosen.nodes:,} of the {counted(full.nodes, 'node')}, {curve.metric} goes from "
        f"{', and from '.join(changes)}.{earlier}"
    )
