"""What stands behind each printed number: its rows, their outcomes, and its standard error.

A row between two knots counts towards both in proportion, as a row does towards a tree's leaves.

Shapes: N rows, C columns, K latents, S slots, E entries, W numbers in an entry.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from ntk_core._typing import Floats
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.trees.outcomes import Outcomes
from ntk_core.trees.routing import routings, row_chunks
from ntk_core.trees.rules.book import Rulebook
from ntk_core.trees.rules.listing import score_names
from ntk_core.trees.rules.placed import placed_tables
from ntk_core.trees.standard_errors import leaf_errors, table_spread, term_spread
from ntk_core.wording import amount_text, brief_number, number_text, percent, quoted

_COLUMNS = {
    **{"tree": "Int64", "column": "str", "entry": "str", "label": "str", "points": float},
    **dict.fromkeys(("standard_error", "rows", "observed", "predicted"), float),
    "nearest_rows": int,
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
        """What is summed over the rows: 1, the weight, and K weighted outcomes and predictions."""
        model, latents = self.rules.model, self.latent.shape[1]
        predicted = model.response(self.latent)
        observed = self.outcomes.as_predicted(predicted.shape[1])
        scored = [0] if model.gp_.favoured == 0 else slice(-latents, None)
        both = np.hstack([observed[:, scored], predicted[:, scored]]) * self.weights[:, None]
        return np.column_stack([np.ones(len(both)), self.weights, both])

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
            for case, slots in placed.printed.entries(totals[:, 1]):
                entry = case.condition(_MOST_VALUES_NAMED).removeprefix("if ")
                errors = np.linalg.norm(
                    np.average(spread[:, slots], 1, totals[slots, 1] + 1e-9), axis=1
                )
                points, own = table.points[slots[0]], totals[slots].sum(0)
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
            errors = leaf_errors(model.gp_, tree)
            for at, leaf in enumerate(tree.shape.leaves):
                points, entry = (
                    rules.effects[rules.drawn.shape.leaf_index[tree.number, leaf]],
                    f"leaf {leaf}",
                )
                yield from self._rows(
                    tree.number, None, entry, points, errors[at], totals[tree.number][at]
                )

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
        nearest, rows, weight, *sums = totals.tolist()
        observed, predicted = np.reshape(sums, (2, -1)) / (weight if weight > 1e-9 else np.nan)
        points, errors = (np.broadcast_to(own, len(names)) for own in (points, errors))
        if self.rules.model.family and None in (tree, column):  # A question's table has no factors.
            points = self.rules.shown(points)
            errors = errors * points
        for k, name in enumerate(names):
            number = points[k], errors[k]
            yield tree, column, entry, name, *number, rows, observed[k], predicted[k], nearest


def evidence_table(rules: Rulebook, evidence: pd.DataFrame, label: str) -> pd.DataFrame:
    """Return some rows of ``.evidence`` under headings, for one of the `score_names`."""
    model, own = rules.model, evidence[evidence["label"] == label]
    # The leaves that restate terms hold one class's points alone.
    own = own[own["column"].notna() | (own["points"] != 0) | (own["standard_error"] != 0)]
    if isinstance(model, NeuralTreeClassifier):
        means, subject = own[["observed", "predicted"]].map(_or_blank(percent)), quoted(label)
    else:
        unit = model.typical_error
        means = own[["observed", "predicted"]].map(_or_blank(lambda x: amount_text(x, unit)))
        subject = "mean"
    return pd.DataFrame(
        {
            "Part": list(map(_part_name, own["tree"], own["column"])),
            "Entry": own["entry"],
            "Factor or share" if model.family else "Number": [
                number_text(float(f"{x:.5g}") if model.family else x).replace("-", "−")
                for x in own["points"]
            ],
            "Standard error": own["standard_error"].map(_or_blank(_error_text)),
            "Nearest rows": [f"{count:,}" for count in own["nearest_rows"]],
            "Rows, by parts": [f"{x:,.0f}" if x >= 0.5 or not x else "<1" for x in own["rows"]],
            f"Observed {subject}": means["observed"],
            "Predicted": means["predicted"],
        }
    )


def evidence_note(rules: Rulebook, evidence: pd.DataFrame) -> str:
    gp, note = rules.model.gp_, ""
    if gp.trees or any(len(term.slots.knots) > 1 and not term.slots.is_banded for term in gp.terms):
        note = (
            "A row between two listed values is nearest to one, and counts towards both by parts, "
            "as it does towards a tree's leaves. Outcomes follow those parts. "
        )
    what, none = ("A factor", 1) if rules.model.family else ("Points or a leaf", 0)
    note += f"{what} within two standard errors of {none} may be chance."
    if evidence[["tree", "column"]].notna().all(axis=1).any():
        note += " A tree's table only answers a question; where it lists shares, 1 is yes."
    if evidence["label"].nunique() > 1 and evidence["column"].isna().any():
        note += " A leaf's number is its amount times this class's factor."
    if evidence["standard_error"].isna().any():
        note += " A number with no standard error was set after training, or stored without one."
    return note


def _part_name(tree: object, column: object) -> str:
    names = [] if tree is pd.NA else [f"Tree {tree}"]
    return ": ".join([*names, column] if isinstance(column, str) else names)


def _error_text(error: float) -> str:
    return brief_number(float(f"{error:.2g}"))


def _or_blank(text: Callable[[float], str]) -> Callable[[float], str]:
    return lambda value: "" if np.isnan(value) else text(value)
