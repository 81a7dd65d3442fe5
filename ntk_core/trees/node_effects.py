"""Figure 2(d) for a tree of ramps: how far each value moves the prediction at each node.

Nodes on one level weigh their columns alike, so what sets them apart is what hangs below.

Shapes: Q nodes, W values, N rows.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ntk_core._typing import Floats, Positions
from ntk_core.trees.routing import routing_in
from ntk_core.trees.rules.points import Case, PrintedTable
from ntk_core.trees.rules.questions import Question
from ntk_core.trees.tree_view import TreeView

_ROWS = 1000


@dataclass(frozen=True, eq=False)
class NodeEffects:
    """``values`` (Q, W) is NaN where a node does not read the value's column.

    Attributes:
        owners: (W,). The position of each value's column.
    """

    names: list[str]
    owners: Positions
    values: Floats

    @classmethod
    def of(cls, view: TreeView, output: int) -> NodeEffects:
        """``output`` is the position of the class whose chance is measured, or 0 for a number."""
        model, tree, rows = view.rules.model, view.routing.tree, view.row_weights.typical(_ROWS)
        cells, loading = view.cells[rows], tree.effect(np.ones(1))
        routing = routing_in(model, tree, cells)
        found: dict[tuple[int, str], Floats] = {}
        for q, (node, left, right) in enumerate(view.shape.nodes):
            question, outputs = view.rule(node), routing.outputs
            assert isinstance(question, Question)
            # The latents of these rows, if each came wholly to this node and went on to its no.
            start = (
                view.latent[rows] + (outputs[right] - outputs[view.shape.root])[:, None] * loading
            )
            gap = (outputs[left] - outputs[right])[:, None] * loading
            usual = model.response(start + routing.gates[node][:, None] * gap)[:, output]
            for case in _cases(question.printed):
                moved = model.response(start + question.share_of(case) * gap)[:, output]
                key = question.printed.table.at, f"{question.name}: {_name(case)}"
                by_node = found.setdefault(key, np.full(len(view.shape.nodes), np.nan))
                by_node[q] = routing.mean_at(node, moved - usual)
        owners = np.array([at for at, _ in found], dtype=np.intp)
        return cls([name for _, name in found], owners, np.array(list(found.values())).T)


def _cases(printed: PrintedTable) -> Iterator[Case]:
    is_idle = not printed.has_unlisted_rows
    return (case for case in printed.cases if not (is_idle and case is printed.rest_case))


def _name(case: Case) -> str:
    return case.condition(most=1).removeprefix("if ").removeprefix("at ").replace('"', "")
