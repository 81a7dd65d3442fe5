"""Figure 2(a): one tree, with its rules, its flow of rows and its leaves' outcomes.

Coordinates are pixels: x from the left, and y negative downwards from the top.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import networkx as nx
import numpy as np

from ntk_core.decisions.verdicts import positive_class
from ntk_core.figures.engine.chart import Axis, Bars, Chart, Labels, Mark, Segments
from ntk_core.figures.engine.palette import Colour
from ntk_core.figures.engine.text_metrics import LEADING, fit, wrap
from ntk_core.kernel.shape import TreeShape
from ntk_core.trees.reading import effect_text, read_tree
from ntk_core.trees.rules.conditions import Fixed, Network
from ntk_core.trees.rules.points import PointsRule
from ntk_core.trees.rules.questions import Question
from ntk_core.trees.rules.sheet import asks_one_sum
from ntk_core.trees.tree_view import TreeView
from ntk_core.wording import brief_number, counted, factor_text, joined, percent, signed_number

_MOST_LEVELS = 4
_MOST_LINES = 12
_TEXT_SIZE = 12.0
_WIDEST_NODE, _WIDEST_LEAF, _ROOMY_LEAF, _NARROW_LEAF = 460.0, 150.0, 76.0, 44.0
_GUTTER, _INSET, _DROP, _BAR = 8.0, 10.0, 48.0, 10.0
_MOST_IN_LEGEND = 12
_PARTLY = (
    "A node names the values that go all or nearly all one way. Others go partly each way, and "
    "such a row gets a blend of its leaves."
)


@dataclass(frozen=True)
class _Box:
    position: int
    x: float
    top: float
    room: float
    height: float
    text: str
    is_end: bool

    @property
    def bottom(self) -> float:
        return self.top - self.height


def tree_graph(shape: TreeShape, around: int | None = None) -> nx.DiGraph:
    """Return the positions to draw: the whole tree, or four levels that hold ``around``."""
    graph = nx.DiGraph((node, child) for node, *children in shape.nodes for child in children)
    above = [turn.node for turn in shape.routes.get(around or shape.root, ())]
    is_deep = len(above) >= _MOST_LEVELS + (around is not None and shape.is_leaf(around))
    return nx.dfs_tree(graph, above[1 - _MOST_LEVELS] if is_deep else shape.root, _MOST_LEVELS)


def tree_diagram(
    view: TreeView,
    *,
    selected: int | None = None,
    route: Mapping[int, float] | None = None,
    width: float = 800,
) -> Chart:
    """Draw a tree. Every box reports its position when clicked.

    Args:
        selected: The position to outline.
        route: One row's probability of reaching each position, from `Interpretation.route`.
            The edges then show that row, and its likeliest way down is lit.
        width: The width at which it will be drawn.
    """
    shape = view.shape
    focus = max(view.leaf_positions, key=route.__getitem__) if route else selected
    focus = focus if focus in shape.routes else None
    lit = set() if focus is None else {focus, *(turn.node for turn in shape.routes[focus])}
    graph = tree_graph(shape, focus)
    boxes = _lay_out(view, graph, width)
    flow = route or {position: view.share(position) for position in boxes}
    height = 2 * _BAR - min(box.bottom for box in boxes.values())
    outlined = lit if route else {focus}
    return Chart(
        f"Tree {view.number}",
        [
            *_edges(shape, graph, boxes, flow, lit),
            *_mix_bars(view, [box for box in boxes.values() if box.is_end]),
            _labels(view, list(boxes.values()), outlined),
        ],
        x=Axis(hidden=True, limits=(0, width)),
        y=Axis(hidden=True, limits=(-height, 4)),
        height=height + 4,
        finding=read_tree(view).tree,
        caption=_caption(
            view,
            is_route=bool(route),
            is_part=len(graph) < len(shape.routes),
            is_bare=any(box.is_end and _has_bare_amounts(view, box.room) for box in boxes.values()),
        ),
    )


def _lay_out(view: TreeView, graph: nx.DiGraph, width: float) -> dict[int, _Box]:
    """Give each box the width of the ends under it, so that no two on a level can meet."""
    levels = list(nx.topological_generations(graph))
    ends = [at for at in nx.dfs_preorder_nodes(graph, levels[0][0]) if not graph.out_degree(at)]
    slot = width / len(ends)
    spans = {at: (i * slot, (i + 1) * slot) for i, at in enumerate(ends)}
    for at in nx.dfs_postorder_nodes(graph, levels[0][0]):
        if children := list(graph.successors(at)):
            spans[at] = (spans[children[0]][0], spans[children[-1]][1])
    boxes, top = {}, 0.0
    for level in levels:
        for at in level:
            start, stop = spans[at]
            room = min(stop - start - _GUTTER, _WIDEST_LEAF if at in ends else _WIDEST_NODE)
            text = _end_text(view, at, room) if at in ends else _node_text(view, at, room)
            lines, size = fit(text, room - _INSET, _TEXT_SIZE, _MOST_LINES)
            height = len(lines) * size * LEADING + _INSET
            boxes[at] = _Box(at, (start + stop) / 2, top, room, height, text, at in ends)
        top = min(boxes[at].bottom for at in level) - _DROP
    return boxes


def _node_text(view: TreeView, node: int, room: float) -> str:
    """Return the fullest wording of the rule that fits."""
    rule, name = view.rules.rule_on_route(view.number, node), view.name(node)
    if isinstance(rule, Question):
        wordings = [f"{name}\n{rule.name}\nyes: {rule.answer(True)}\nno: {rule.answer(False)}"]
        wordings += [f"{name}\n{rule.name}\nyes: {rule.answer(True)}", f"{name}\n{rule.name}"]
    elif isinstance(rule, Network | Fixed):
        wordings = [f"{name}\n{rule.summary()}"]
    elif isinstance(rule, PointsRule) and rule.is_shared:
        is_named = node != view.shape.root and asks_one_sum(view.rules, view.number)
        source = "" if is_named else f" from\n{rule.sum_name}"
        wordings = [f"{name}\n{rule.headline()}{source}?"]
        wordings.append(f"{name}\n{rule.headline()} from {counted(len(rule.tables), 'table')}?")
    elif isinstance(rule, PointsRule):
        head, terms = f"{name}: {rule.headline()}?", rule.tables
        if len(terms) > 3:
            leading = "\n".join(term.summary() for term in terms[:3])
            wordings = [f"{name}: points from {len(terms):,} columns, mostly for\n{leading}"]
        else:
            wordings = [
                "\n".join([head, *(term.outline() for term in terms)]),
                "\n".join([f"{head} Points for", *(term.summary() for term in terms)]),
            ]
        more = f" and {len(terms) - 3:,} more" if len(terms) > 3 else ""
        wordings.append(f"{name}: points from {', '.join(t.name for t in terms[:3])}{more}")
    else:
        wordings = [f"{name}\n{rule.condition()}?", f"{name}\n{rule.summary()}?"]
    fitting = (w for w in wordings if len(wrap(w, room - _INSET, _TEXT_SIZE)) <= _MOST_LINES - 3)
    return next(fitting, wordings[-1])


def _end_text(view: TreeView, at: int, room: float) -> str:
    if not view.shape.is_leaf(at):
        return f"{view.name(at)}\n{len(view.shape.leaves_under(at))} leaves"
    if room < _ROOMY_LEAF:
        if not _has_bare_amounts(view, room):
            return view.name(at).replace(" ", "\n")
        effect = view.effects[view.leaf_positions.index(at), view.leading_latent]
        amount = signed_number(effect) if view.classes else brief_number(effect, signed=True)
        return f"{view.name(at)}\n{factor_text(effect) if view.multiplies else amount}"
    return f"{view.name(at)}\n{effect_text(view, at)}"


def _has_bare_amounts(view: TreeView, room: float) -> bool:
    """Whether a leaf this wide has room for what it adds, but not for words."""
    is_one_score = view.is_exact or view.effects.shape[1] == 1
    return is_one_score and _NARROW_LEAF <= room < _ROOMY_LEAF


def _edges(
    shape: TreeShape,
    graph: nx.DiGraph,
    boxes: dict[int, _Box],
    flow: Mapping[int, float],
    lit: Collection[int | None],
) -> list[Mark]:
    """Edges fan out below a level's tallest box, so that none runs behind a neighbour."""
    pairs = [(boxes[parent], boxes[child]) for parent, child in graph.edges]
    forks = [child.top + _DROP for _, child in pairs]
    widths = [1 + 13 * flow[child.position] for _, child in pairs]
    colours: list[Colour] = ["highlight" if c.position in lit else "muted" for _, c in pairs]
    tips = [(child.x, child.top - 2) for _, child in pairs]
    starts = [parent.x + np.sign(child.x - parent.x) * 8 for parent, child in pairs]
    answers = [
        ("yes" if shape.children[parent.position][0] == child.position else "no")
        + (f" {percent(flow[child.position])}" if child.room >= _ROOMY_LEAF else "")
        for parent, child in pairs
    ]
    stems = [parent.bottom + _INSET for parent, _ in pairs]
    return [
        Segments(starts, stems, starts, forks, width=widths, colour=colours),
        Segments(starts, forks, *zip(*tips, strict=True), width=widths, colour=colours),
        Labels(
            [start + 0.7 * (x - start) for start, (x, _) in zip(starts, tips, strict=True)],
            [fork - 0.62 * _DROP for fork in forks],
            answers,
            size=11,
            fill="paper",
        ),
    ]


def _mix_bars(view: TreeView, ends: list[_Box]) -> list[Mark]:
    mixes = np.array([view.mix(box.position) for box in ends])
    lengths = np.array([box.room for box in ends])[:, None] * mixes
    starts = np.array([box.x - box.room / 2 for box in ends])[:, None] + lengths.cumsum(1) - lengths
    names, colours = view.groups, group_colours(view)
    return [
        Bars(
            lengths[:, group],
            base=starts[:, group],
            at=[box.bottom - _BAR for box in ends],
            thickness=_BAR,
            colour=colours[group],
            name=name if len(names) <= _MOST_IN_LEGEND else "",
            hover=[f"{name}: {percent(share)}" for share in mixes[:, group]],
            ids=[box.position for box in ends],
        )
        for group, name in enumerate(names)
    ]


def watched_class(view: TreeView) -> int:
    """Return which of two classes the other figures paint orange."""
    return positive_class(view.rules.model) if len(view.classes) == 2 else 1


def group_colours(view: TreeView) -> list[int]:
    colours = list(range(len(view.outcomes.labels)))
    return colours if watched_class(view) else [1, 0, *colours[2:]]


def _labels(view: TreeView, boxes: list[_Box], outlined: Collection[int | None]) -> Labels:
    return Labels(
        [box.x for box in boxes],
        [box.top for box in boxes],
        [box.text for box in boxes],
        anchor="top",
        room=[box.room for box in boxes],
        max_lines=_MOST_LINES,
        size=_TEXT_SIZE,
        fill="paper",
        border=["highlight" if box.position in outlined else "muted" for box in boxes],
        border_width=[3 if box.position in outlined else 1 for box in boxes],
        hover=[_hover(view, box.position) for box in boxes],
        ids=[box.position for box in boxes],
    )


def _hover(view: TreeView, at: int) -> str:
    mix, names = view.mix(at), view.groups
    lines = [f"{view.name(at)}: {percent(view.share(at))} of rows"]
    lines += [effect_text(view, at)] if view.shape.is_leaf(at) else []
    commonest = np.argsort(-mix, kind="stable")[:4]
    return "\n".join(lines + [f"{names[g]}: {percent(mix[g])}" for g in commonest if mix[g]])


def _caption(view: TreeView, *, is_route: bool, is_part: bool, is_bare: bool) -> str:
    edges = (
        "An edge's width is this row's chance of taking it, and its likeliest way is lit."
        if is_route
        else "An edge's width is the share of all rows that take it."
    )
    unit = ", in log-odds," if view.classes else ""
    does, unit = ("multiplies", " by,") if view.multiplies else ("adds to", unit)
    rows = "rows, each counted by its part in it" if view.is_exact else "rows that end there"
    sentences = [
        f"Start at the top; yes goes left. {edges}",
        f"A leaf says what it {does} the prediction{unit} and its bar shows the true outcomes "
        f"of the {rows}.",
    ]
    if is_bare and view.classes:
        favoured = view.classes[view.leading_latent + (len(view.classes) == 2)]
        sentences.append(f"Plus is towards {favoured}.")
    if view.is_exact:
        sentences.insert(1, _PARTLY)
    elif tables := view.rules.shared_tables(view.number):
        names = joined(table.name for table in tables)
        sentences.append(f"The points come from the tree's tables for {names}.")
    elif any(isinstance(view.rule(node), PointsRule) for node in view.shape.children):
        sentences.append("A node on several columns adds up their points; … skips some.")
    if is_part:
        sentences.append("Only four levels are drawn.")
    return " ".join(sentences)
