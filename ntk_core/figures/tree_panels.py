"""Figure 2(b) to (d), and the ranking of trees.

``selected`` is a position in the tree. A node selects the leaves under it, and a leaf the nodes
above it. Every item reports its position when clicked.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ntk_core._typing import Floats, Positions
from ntk_core.figures.engine.chart import Axis, Bars, Chart, Heatmap, Mark, Ranges, Reference
from ntk_core.figures.engine.palette import Colour
from ntk_core.figures.findings import finding_chart
from ntk_core.figures.tree_diagram import group_colours, watched_class
from ntk_core.trees.findings import Finding
from ntk_core.trees.interpretation import Interpretation
from ntk_core.trees.node_effects import NodeEffects
from ntk_core.trees.reading import read_tree
from ntk_core.trees.tree_view import TreeView
from ntk_core.wording import brief_number, counted, factor_text, percent, signed_number

_MOST_GROUPS_SIDE_BY_SIDE = 5
_MOST_FEATURES = 24
_MOST_VALUES = 14
_MOST_TREES = 16
# Past this a weight says how sharp its gate is, and would drown the other nodes' colours.
_SHARP_WEIGHT = 10
# Path probabilities are shaded by these lower bounds where nearly all are 0 or 1.
_SHADES = ((0.9, 1.0), (0.5, 0.65), (0.1, 0.3))
_SHARP_SHARE = 0.75


def ranking_chart(result: Interpretation, selected: int | None = None) -> Chart:
    """Rank the trees, above the terms as one bar. ``selected`` and the ids are trees' numbers.

    The terms' bar has the id 0.
    """
    top, terms = result.trees.head(_MOST_TREES), result.terms
    numbers, shares = top["tree"].tolist(), top["importance"].tolist()
    names = [f"Tree {n}: {_first_of(list(result.tree(n).columns))}" for n in numbers]
    colours: list[Colour] = ["accent"] * len(numbers)
    count, running = len(result.trees), result.trees["importance"].cumsum()
    half = int((running < 0.5).sum()) + 1
    first = "first tree carries" if half == 1 else f"first {half} of {count} trees carry"
    finding = f"The {first} {percent(running[:half].max())} of the effect."
    if len(terms):
        numbers, shares = [*numbers, 0], [*shares, terms["importance"].sum()]
        names.append(f"{counted(len(terms), 'term')}: {_first_of(terms['column'].tolist())}")
        colours.append("muted")
        finding = f"Trees carry {percent(running.max())} of the effect, and terms the rest."
    shown = f" The first {len(top)} of {count} trees are shown." if len(top) < count else ""
    whole = "product" if result.model.family else "sum"
    parts = "trees and terms" if len(terms) else "trees"
    return Chart(
        f"Which {parts} matter",
        [Bars(shares, colour=colours, text=[percent(share) for share in shares], ids=numbers)],
        x=Axis("Share of the model's effect", format=".0%"),
        y=Axis(categories=names, selected=[i for i, n in enumerate(numbers) if n == selected]),
        caption=f"The prediction is a {whole} over {parts}. A longer bar moves it further from row "
        f"to row.{shown}",
        finding=finding if running.any() else "No tree moves the prediction.",
    )


def panels(view: TreeView, selected: int | None = None) -> dict[str, Chart]:
    """Return the charts that go with a tree's diagram, by name.

    A tree of ramps holds its leaves' amounts themselves, so its finding takes the place of π.
    """
    effects, paths = leaf_effect_chart(view, selected), path_chart(view, selected)
    if not view.is_exact:
        values, weights = leaf_value_chart(view, selected), weight_chart(view, selected)
        return {"values": values, "effects": effects, "paths": paths, "weights": weights}
    charts = {"values": replace(effects, title="Leaf values"), "paths": paths}
    charts["weights"] = node_effect_chart(view, selected)
    if finding := Finding.of(view):
        drawn = {"finding": finding_chart(finding)}
        return charts | drawn if view.is_sum else drawn | charts
    return charts


def leaf_value_chart(view: TreeView, selected: int | None = None) -> Chart:
    ends = (view.values.argmin(), view.values.argmax())
    low, high = (f"{signed_number(view.values[i])} at leaf {view.shape.leaves[i]}" for i in ends)
    return Chart(
        "Leaf values",
        [
            Bars(
                view.values,
                colour="muted",
                text=[signed_number(value) for value in view.values],
                ids=view.leaf_positions,
            ),
            Reference(x=0, dashed=False),
        ],
        x=Axis("Leaf value (π)"),
        y=_leaf_axis(view, selected),
        caption="A leaf's value is a coordinate that the model reads, not a prediction: its "
        "sign and size mean nothing alone. What the leaf does is its effect.",
        finding=f"The values run from {low} to {high}.",
    )


def leaf_effect_chart(view: TreeView, selected: int | None = None) -> Chart:
    effects, classes = view.effects, view.classes
    marks: list[Mark]
    if view.multiplies:
        return _leaf_factor_chart(view, selected)
    if effects.shape[1] > 1:
        text = [[signed_number(effect) for effect in row] for row in effects]
        ids = [[position] * len(classes) for position in view.leaf_positions]
        marks = [Heatmap(effects, title="Adds to the score", text=text, ids=ids)]
        x, adds = Axis(categories=classes), "each class's score (log-odds); the highest total wins"
    else:
        # The signs are the card's. Orange is towards the class to watch, as on every page.
        effect, watched = effects[:, 0], watched_class(view)
        colours: list[Colour] = ["positive" if (v > 0) == watched else "negative" for v in effect]
        labels = [signed_number(v) if classes else brief_number(v, signed=True) for v in effect]
        bars = Bars(effect, colour=colours, text=labels, ids=view.leaf_positions)
        marks = [bars, Reference(x=0, dashed=False)]
        if classes:
            x = Axis(f"← towards {classes[0]}  |  towards {classes[1]} →")
            adds = f'the log-odds of "{classes[1]}"; +0.7 doubles the odds'
        else:
            x, adds = Axis(f"Change in {view.target}"), f"the predicted {view.target}"
    return Chart(
        "What each leaf does",
        marks,
        x=x,
        y=_leaf_axis(view, selected),
        caption=f"For a row that surely ends in a leaf, this is what the tree adds to {adds}.",
        finding=read_tree(view).leaves,
    )


def _leaf_factor_chart(view: TreeView, selected: int | None) -> Chart:
    logs = view.effects[:, 0]
    colours: list[Colour] = ["positive" if log > 0 else "negative" for log in logs]
    labels = list(map(factor_text, logs))
    bars = Bars(np.expm1(logs), base=1, colour=colours, text=labels, ids=view.leaf_positions)
    return Chart(
        "What each leaf does",
        [bars, Reference(x=1, dashed=False)],
        x=Axis(f"Factor on {view.target}", log=bool(np.abs(logs).max() > 1)),
        y=_leaf_axis(view, selected),
        caption="For a row that surely ends in a leaf, the tree multiplies the prediction by this.",
        finding=read_tree(view).leaves,
    )


def path_chart(view: TreeView, selected: int | None = None) -> Chart:
    names, paths = view.groups, view.paths
    group = "class" if view.classes else "band"
    present = np.flatnonzero(view.outcomes.counts).tolist()
    marks: list[Mark]
    if len(names) > _MOST_GROUPS_SIDE_BY_SIDE:
        ids = [[position] * len(names) for position in view.leaf_positions]
        hover = [_path_hover(view, g) for g in range(len(names))]
        marks = [
            Heatmap(
                view.mean_paths,
                ramp="sequential",
                title="Mean path probability",
                format=".0%",
                hover=list(zip(*hover, strict=True)),
                ids=ids,
            )
        ]
        x, how = Axis(categories=names), f"A cell is a {group}'s mean chance of ending in a leaf."
    elif (paths.max(0) >= _SHADES[0][0]).mean() >= _SHARP_SHARE:
        # Box plots of zeros and ones would all look alike.
        marks = [bar for g in present for bar in _shaded(view, g)]
        x = Axis(f"Share of the {group}'s rows", format=".0%")
        how = (
            f"A bar is the share of a {group}'s rows whose path probability to the leaf is above "
            "90% (solid), 50% (paler) or 10% (palest)."
        )
    else:
        marks = [_box_plot(view, g) for g in present]
        x = Axis("Path probability: a row's chance of ending in the leaf", format=".0%")
        how = f"A box holds the middle half of a {group}'s rows, its line 90%; a tick is the mean."
    return Chart(
        "Who ends in each leaf",
        marks,
        x=x,
        y=_leaf_axis(view, selected, starred=True),
        caption=f"{how} ★ marks a leaf that separates one {group} from the rest.",
        finding=read_tree(view).paths,
    )


def node_effect_chart(view: TreeView, selected: int | None = None) -> Chart:
    watched = watched_class(view) if len(view.classes) == 2 else view.leading_latent
    effects, nodes = NodeEffects.of(view, watched), list(view.shape.children)
    shown = _strongest(effects.owners, np.nan_to_num(effects.values), _MOST_VALUES)
    values, names = effects.values[:, shown].T, [effects.names[i] for i in shown]
    subject, unit = f"the predicted {view.target}", view.target
    if view.classes:
        subject, unit = f'the chance of "{view.classes[watched]}"', "Percentage points"
        values = 100 * values
    text = [[_effect_text(value, bool(view.classes)) for value in row] for row in values]
    heatmap = Heatmap(
        values if shown else np.full((1, len(nodes)), np.nan),
        title=unit if shown else "",
        text=text or None,
        hover=[
            [f"Node {q}\n{name}\n{cell or 'not read'}" for q, cell in zip(nodes, row, strict=True)]
            for name, row in zip(names, text, strict=True)
        ]
        or None,
        ids=[nodes] * max(len(shown), 1),
    )
    caption = (
        f"A cell is how far that value moves {subject}, through this tree, for the rows at that "
        "node. Compare along a line: one value can count for more in one branch than in another."
    )
    if len(shown) < len(effects.names):
        caption += f" The strongest {len(shown)} of {len(effects.names):,} values are shown."
    return _node_heatmap(view, selected, heatmap, names, effects.owners[shown], caption)


def weight_chart(view: TreeView, selected: int | None = None) -> Chart:
    book, nodes = view.rules.weights, list(view.shape.children)
    features, owners, weights = _inputs(view)
    shown = _strongest(owners, weights, _MOST_FEATURES)
    values, names = weights[:, shown].T, [features[i] for i in shown]
    noun = "mean input gradient" if book.are_gradients else "weight"
    drawn, key = values, noun
    unit = f"A {noun} is in log-odds per standard deviation, so columns compare."
    if np.abs(values).max(initial=0) >= _SHARP_WEIGHT:
        drawn, key = values / np.maximum(np.abs(values).max(0), 1), f"relative {noun}"
        unit = (
            "Each node is scaled so that its strongest input has size 1; a weaker node stays pale."
        )
    caption = (
        "Orange sends a row towards yes and blue towards no, as the number rises or where the "
        f"level holds. {unit}"
    )
    if is_unsigned := not view.rules.drawn.dense:
        caption = f"The stronger the colour, the more a column sways the node. {unit}"
    if book.are_gradients:
        caption = f"These nodes are small networks, so a cell is a {noun}, not a weight. {caption}"
    if len(shown) < (used := int(weights.any(0).sum())):
        caption += f" The strongest {len(shown)} of {used:,} inputs are shown."
    heatmap = Heatmap(
        np.where(values == 0, np.nan, drawn) if shown else np.full((1, len(nodes)), np.nan),
        title=key.capitalize() if shown else "",
        ramp="sequential" if is_unsigned else "diverging",
        text=[[_weight_text(value, is_unsigned) for value in row] for row in drawn] or None,
        hover=[
            [f"Node {q}\n{name}\n{noun} {v:+.3g}" for q, v in zip(nodes, row, strict=True)]
            for name, row in zip(names, values, strict=True)
        ]
        or None,
        ids=[nodes] * max(len(shown), 1),
    )
    return _node_heatmap(view, selected, heatmap, names, owners[shown], caption)


def _node_heatmap(
    view: TreeView,
    selected: int | None,
    heatmap: Heatmap,
    names: list[str],
    owners: Positions,
    caption: str,
) -> Chart:
    nodes, chosen = list(view.shape.children), {selected}
    if selected in view.leaf_positions:
        chosen = {turn.node for turn in view.shape.routes[selected]}
    borders = np.flatnonzero(owners[1:] != owners[:-1]) + 0.5
    return Chart(
        "What each node looks at",
        [heatmap, *(Reference(y=y, colour="muted", dashed=False) for y in borders)],
        x=Axis(
            "Node",
            categories=[str(node) for node in nodes],
            selected=[i for i, node in enumerate(nodes) if node in chosen],
        ),
        y=Axis(categories=names or ["no column"]),
        caption=caption,
        finding=read_tree(view).nodes,
    )


def _first_of(names: list[str]) -> str:
    return ", ".join(names if len(names) <= 3 else [*names[:2], "…"]) or "no column"


def _effect_text(value: float, are_points: bool) -> str:
    if np.isnan(value):
        return ""
    return (
        signed_number(value, 0 if abs(value) >= 9.5 else 1)
        if are_points
        else brief_number(float(f"{value:.2g}"), signed=True)
    )


def _weight_text(value: float, is_unsigned: bool) -> str:
    if abs(value) < 0.05:
        return "≈0" if value else ""
    return f"{value:.1f}" if is_unsigned else signed_number(value, 1)


def _leaf_axis(view: TreeView, selected: int | None, *, starred: bool = False) -> Axis:
    stars = np.any(view.separation, axis=1) & starred
    under = set(view.shape.below(selected)) if selected in view.shape.routes else set()
    return Axis(
        categories=[
            f"{'★ ' if star else ''}{view.name(at)}"
            for star, at in zip(stars.tolist(), view.leaf_positions, strict=True)
        ],
        selected=[i for i, at in enumerate(view.leaf_positions) if at in under],
    )


def _path_hover(view: TreeView, group: int) -> list[str]:
    return [
        f"{view.name(at)}\n{view.groups[group]}: mean path probability {percent(mean)}"
        for at, mean in zip(
            view.leaf_positions, np.nan_to_num(view.mean_paths[:, group]), strict=True
        )
    ]


def _shaded(view: TreeView, group: int) -> list[Bars]:
    paths, weights = view.paths_of(view.outcomes.codes == group)
    ends = [np.zeros(len(paths))]
    ends += [np.average(paths >= least, 1, weights.values) for least, _ in _SHADES]
    return [
        Bars(
            ends[i + 1] - ends[i],
            base=ends[i],
            slot=(group, len(view.outcomes.labels)),
            colour=group_colours(view)[group],
            opacity=opacity,
            name="" if i else view.groups[group],
            hover=_path_hover(view, group),
            ids=view.leaf_positions,
        )
        for i, (_, opacity) in enumerate(_SHADES)
    ]


def _box_plot(view: TreeView, group: int) -> Ranges:
    paths, weights = view.paths_of(view.outcomes.codes == group)
    quantiles = [weights.quantile(path, [0.05, 0.25, 0.75, 0.95]) for path in paths]
    low, lower, upper, high = np.array(quantiles).T
    return Ranges(
        view.mean_paths[:, group],
        low,
        high,
        box=(lower, upper),
        slot=(group, len(view.outcomes.labels)),
        colour=group_colours(view)[group],
        name=view.groups[group],
        hover=_path_hover(view, group),
        ids=view.leaf_positions,
    )


def _inputs(view: TreeView) -> tuple[Sequence[str], Positions, Floats]:
    """Return the names and columns of the nodes' W inputs, and their (Q, W) weights.

    Nodes that share points tables differ only in how much they weigh each, so a table is one input.
    """
    book, model = view.rules.weights, view.rules.model
    if model.gp_.dense:
        return book.features, book.owners, view.weights
    sway = book.sway[model.gp_.drawn.shape.nodes_of(view.number)]
    return model.encoder_.names, np.arange(sway.shape[1]), sway


def _strongest(owners: Positions, weights: Floats, most: int) -> list[int]:
    """Return the inputs to draw, grouped by column, the weightiest column first."""
    sizes = np.abs(weights).max(0)
    order = [i for i in np.argsort(-sizes, kind="stable").tolist() if sizes[i]]
    best = {owners[i]: i for i in reversed(order)}
    # Where there are few columns, none goes without its strongest input.
    first = [i for i in order if best[owners[i]] == i] if len(best) <= most / 2 else []
    kept = list(dict.fromkeys([*first, *order]))[:most]
    columns = list(dict.fromkeys(owners[kept].tolist()))
    return sorted(kept, key=lambda i: (columns.index(owners[i]), i))
