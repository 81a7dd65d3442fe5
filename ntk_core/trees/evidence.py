"""What stands behind each printed number: its rows, their outcomes, and its standard error.

A row between two knots counts towards both in proportion, as a row does towards a tree's leaves.

Shapes: N rows, C columns, K latents, S slots, E entries, W numbers in an entry.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ntk_core._typing import Floats
from ntk_core.trees.information import class_rows, weigh_evidence
from ntk_core.trees.outcomes import Outcomes
from ntk_core.trees.routing import routings, row_chunks
from ntk_core.trees.rules.book import Rulebook
from ntk_core.trees.rules.listing import score_names
from ntk_core.trees.rules.placed import placed_tables
from ntk_core.trees.standard_errors import leaf_errors, table_spread, term_spread

_COLUMNS = {
    **{"tree": "Int64", "column": "str", "entry": "str", "label": "str", "points": float},
    **dict.fromkeys(("standard_error", "rows", "observed", "predicted"), float),
    "nearest_rows": int,
    **dict.fromkeys(("weight_of_evidence", "information_value"), float),
}
_MOST_VALUES_NAMED = 6


@dataclass(frozen=True, eq=False)
class Evidence:
    """A model's rules on (N, C) cells, with their (N, K) latents and (N,) weights."""

    rules: Rulebook
    cells: Floats
    latent: Floats
    outcomes: Outcomes
    weights: Floats

    def frame(self) -> pd.DataFrame:
        """Return a row for each entry, leaf and latent. A plain yes or no is no entry."""
        return pd.DataFrame(
            [*self._of_tables(), *self._of_leaves()], columns=list(_COLUMNS)
        ).astype(_COLUMNS)

    @cached_property
    def _measures(self) -> Floats:
        """What is summed: 1, the weight, K weighted outcomes and predictions, and `class_rows`."""
        model, latents = self.rules.model, self.latent.shape[1]
        predicted = model.response(self.latent)
        observed = self.outcomes.as_predicted(predicted.shape[1])
        scored = [0] if model.gp_.favoured == 0 else slice(-latents, None)
        both = np.hstack([observed[:, scored], predicted[:, scored]]) * self.weights[:, None]
        sides = class_rows(model, self.outcomes, self.weights)
        return np.column_stack([np.ones(len(both)), self.weights, both, sides])

    def _of_tables(self) -> Iterator[tuple[object, ...]]:
        gp = self.rules.model.gp_
        asked = (question for tree in gp.trees for question in self.rules.questions(tree.number))
        plain = {question.printed.table for question in asked if question.is_plain}
        for placed in placed_tables(self.rules.model):
            table = placed.printed.table
            if table in plain:
                continue
            if placed.tree is None:
                spread = term_spread(gp, table)
            else:
                spread = table_spread(gp, gp.tree(placed.tree), table)
            totals = table.slots.totals(self.cells[:, table.at], self._measures)
            slot, onward = table.slots.locate(self.cells[:, table.at])
            nearest = np.bincount(slot + (onward > 0.5), minlength=len(totals))
            totals = np.column_stack([nearest, totals])
            name = placed.printed.name + "".join(f" at node {n}" for n in placed.nodes[:1])
            entries = list(placed.printed.entries(totals[:, 1]))
            sums = _with_evidence(np.array([totals[slots].sum(0) for _, slots in entries]))
            for (case, slots), own in zip(entries, sums, strict=True):
                entry = case.condition(_MOST_VALUES_NAMED).removeprefix("if ")
                errors = np.linalg.norm(
                    np.average(spread[:, slots], 1, totals[slots, 1] + 1e-9), axis=1
                )
                points = table.points[slots[0]]
                yield from self._rows(placed.tree, name, entry, points, errors, own)

    def _of_leaves(self) -> Iterator[tuple[object, ...]]:
        rules, model = self.rules, self.rules.model
        totals = {tree.number: np.zeros(1) for tree in rules.drawn.trees}
        for rows in row_chunks(model, len(self.cells)):
            for routing in routings(model, self.cells[rows]):
                number = routing.shape.number
                answers = (gate >= 0.5 for gate in routing.gates.values())
                nearest = routing.tree.route_by(own * 1.0 for own in answers).paths.sum(1)
                found = np.column_stack([nearest, routing.paths @ self._measures[rows]])
                totals[number] = totals[number] + found
        for tree in rules.drawn.trees:
            errors, sums = leaf_errors(model.gp_, tree), _with_evidence(totals[tree.number])
            for at, leaf in enumerate(tree.shape.leaves):
                points, entry = (
                    rules.effects[rules.drawn.shape.leaf_index[tree.number, leaf]],
                    f"leaf {leaf}",
                )
                yield from self._rows(tree.number, None, entry, points, errors[at], sums[at])

    def _rows(
        self,
        tree: int | None,
        column: str | None,
        entry: str,
        points: Floats,
        errors: Floats,
        totals: Floats,
    ) -> Iterator[tuple[object, ...]]:
        """A tree's table has one number for all classes."""
        names = score_names(self.rules.model)
        nearest, rows, weight, *sums, evidence, information = totals.tolist()
        observed, predicted = np.reshape(sums, (2, -1)) / (weight if weight > 1e-9 else np.nan)
        points, errors = (np.broadcast_to(own, len(names)) for own in (points, errors))
        if self.rules.model.family and None in (tree, column):  # A question's table has no factors.
            points = self.rules.shown(points)
            errors = errors * points
        for k, name in enumerate(names):
            number = points[k], errors[k]
            counts = rows, observed[k], predicted[k], nearest
            yield tree, column, entry, name, *number, *counts, evidence, information


def _with_evidence(totals: Floats) -> Floats:
    """In the E totals of one table or tree, put `weigh_evidence` in place of the classes' rows."""
    return np.column_stack([totals[:, :-2], *weigh_evidence(totals[:, -2:])])
