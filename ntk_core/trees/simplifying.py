"""Merge a model down to nothing, and find the smallest one within a chosen loss of score.

A loss counts from the model as trained, so that shrinking twice cannot lose twice as much.
Training rows decide the order of the merges and where to stop. Held-out rows only report.

Shapes: N rows, C columns, K latents.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ntk_core._typing import Floats
from ntk_core.errors import InputError
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model
from ntk_core.gp.tree import Routing
from ntk_core.metrics.rates import rate_scores
from ntk_core.metrics.scores import auc, r2
from ntk_core.trees.history import stages
from ntk_core.trees.interpretation import Interpretation
from ntk_core.trees.merge_wording import change_text
from ntk_core.trees.merging import merged, survivor
from ntk_core.trees.routing import planning_sample, routings
from ntk_core.trees.suggestions import (
    Gauge,
    Merge,
    Suggestion,
    best_merge,
    describe,
    suggestion_frame,
)
from ntk_core.wording import percent

# Each step looks afresh at this many trees: those that were cheapest when last looked at.
_SHORTLIST = 16
_MOST_POINTS = 65
_POINTS_WHEN_THINNED = 30


@dataclass(frozen=True, eq=False)
class Size:
    """One point of the curve: the model after its first ``len(merges)`` merges."""

    merges: pd.DataFrame
    nodes: int
    trees: int
    training: float
    held_out: float


@dataclass(frozen=True, eq=False)
class SizeCurve:
    """Score against size.

    Attributes:
        metric: "AUC" for two classes, "Accuracy" for more, "R²" for regression, or
            "Deviance explained" where its effects multiply.
        merges: All merges, in order. Any first few of them fit the full model, and each one's
            change is measured on top of those before it.
        points: ``merges, nodes, trees, training, held_out``, from the full model to none.
            A score is NaN where its rows are missing or cannot give one.
        trained: The training score before any merge or correction in the model's history.
    """

    metric: str
    merges: pd.DataFrame
    points: pd.DataFrame
    trained: float

    @property
    def full(self) -> Size:
        return self._size(0)

    def within(self, loss: float) -> Size:
        """Return the smallest model whose training score is at most ``loss`` below `trained`."""
        if not loss >= 0:
            raise InputError(f"The loss is {loss}. Choose 0 or more, such as 0.01.")
        scores = self.points["training"].to_numpy()
        return self._size(int(np.flatnonzero(scores >= self.trained - loss).max(initial=0)))

    def _size(self, row: int) -> Size:
        count, nodes, trees, training, held_out = self.points.iloc[row]
        return Size(self.merges.head(int(count)), int(nodes), int(trees), training, held_out)


def size_curve(training: Interpretation, held_out: Interpretation | None = None) -> SizeCurve:
    """Score one model at ever smaller sizes, given its interpretations on two sets of rows."""
    if not isinstance(training, Interpretation) or not isinstance(held_out, Interpretation | None):
        raise InputError("size_curve takes what interpret(model, X, y) returns. Call that first.")
    model = training.model
    merges = suggestion_frame(list(_merge_in_turn(training)), training.rules)
    counts = np.arange(len(merges) + 1)
    if len(counts) > _MOST_POINTS:
        # Steps grow with the nodes that are left, since the last few matter most.
        left = np.geomspace(1, len(counts), _POINTS_WHEN_THINNED).round().astype(int)
        counts = np.unique(len(counts) - left)
    points = []
    for count in counts.tolist():
        smaller = merged(model, merges.head(count).to_dict("records"))
        size = len(smaller.gp_.drawn.shape.node_index), len(smaller.gp_.drawn.shape.trees)
        points.append((count, *size, _score(smaller, training), _score(smaller, held_out)))
    columns = ["merges", "nodes", "trees", "training", "held_out"]
    first = next(stage for stage in stages(model) if stage.encoder_.can_read(training.table))
    cells = first.encoder_.per_unit(first.read_cells(training.table))
    trained = _score(first, replace(training, cells=cells))
    return SizeCurve(_metric(model), merges, pd.DataFrame(points, columns=columns), trained)


def term_costs(rows: Interpretation) -> pd.DataFrame:
    """Say what dropping each term alone would do, the cheapest first, ready to show."""
    model, found, form = rows.model, [], ".2%" if rows.model.family else ".3f"
    gauge, full = Gauge.of(model, rows.latent), _score(model, rows)
    for term in rows.rules.terms:
        points = term.table.read(rows.cells).T
        change = term.table.read(model.background_cells_).mean(1) - points
        moves, changed = gauge.moves(change)
        score = _score_of(model, rows.latent + change, rows)
        texts = f"{full:{form}} → {score:{form}}", change_text(model, moves.max())
        mean_move, share = rows.row_weights.mean(moves), rows.row_weights.mean(changed)
        found.append((-score, mean_move, term.name, *texts, percent(share)))
    columns = ["Term", _metric(model), "Largest move", "Change class"]
    table = pd.DataFrame([row[2:] for row in sorted(found)], columns=columns)
    return table if isinstance(model, NeuralTreeClassifier) else table.drop(columns="Change class")


@dataclass(frozen=True, eq=False)
class _Options:
    """The merges open to one tree. A cost is a weighted square of moves, per node removed.

    Attributes:
        pulls: (nodes, N * K). Each merge's weighted move of the latents.
        costs: (nodes,). Its cost where the latents have not yet drifted.
    """

    routing: Routing
    candidates: tuple[Merge, ...]
    pulls: Floats
    costs: Floats

    @classmethod
    def of(cls, routing: Routing, weights: Floats) -> _Options:
        candidates, changes = zip(
            *(best_merge(routing, node) for node in routing.shape.children), strict=True
        )
        moves = _centred(np.stack(changes))
        removes = np.array([merge.removes(routing) for merge in candidates])
        pulls = (moves * weights).reshape(len(candidates), -1) / removes[:, None]
        return cls(routing, candidates, pulls, (pulls * moves.reshape(pulls.shape)).sum(1))

    def cheapest(self, drift: Floats) -> tuple[float, int]:
        """Return the least cost on top of an (N, K) drift, and its index."""
        costs = self.costs + 2 * self.pulls @ drift.ravel()
        return float(costs.min()), int(costs.argmin())

    def after(self, merge: Merge) -> Routing | None:
        routing = self.routing
        kept = survivor(routing.shape, merge.node, merge.becomes)
        shape = routing.shape.replace(merge.node, kept)
        if shape is None:
            return None
        values = {shape.leaf_at(kept): merge.value} if merge.becomes == "leaf" else {}
        return replace(routing, tree=routing.tree.pruned(shape, values))


def _merge_in_turn(training: Interpretation) -> Iterator[Suggestion]:
    """Always take the merge that keeps the predictions nearest the full model's.

    That needs no labels, so the order cannot chase the training rows' noise.
    """
    model, latent = training.model, training.latent
    sample = planning_sample(model, len(latent))
    full = latent = latent[sample]
    of_rows = training.row_weights.values[sample]
    weights = _sensitivity(model, full) * of_rows[:, None]
    routed = routings(model, training.cells[sample], of_rows)
    options = {routing.shape.number: _Options.of(routing, weights) for routing in routed}
    costs = {n: tree.cheapest(latent - full) for n, tree in options.items()}
    while costs:
        drift, shortlist = _centred(latent - full), sorted(costs, key=costs.__getitem__)
        costs |= {n: options[n].cheapest(drift) for n in shortlist[:_SHORTLIST]}
        number = min(shortlist[:_SHORTLIST], key=costs.__getitem__)
        tree, choice = options.pop(number), costs.pop(number)[1]
        merge = tree.candidates[choice]
        yield describe(tree.routing, merge, Gauge.of(model, latent), training.free_limit)
        latent = latent + merge.change(tree.routing)
        if smaller := tree.after(merge):
            options[number] = _Options.of(smaller, weights)
            costs[number] = options[number].cheapest(_centred(latent - full))


def _sensitivity(model: Model, latent: Floats) -> Floats:
    """Weigh each latent, (N, K), by its Fisher information: a sure row can spare a move."""
    if not isinstance(model, NeuralTreeClassifier):
        return model.link.curvature(model.link.mean(latent))
    chances = model.response(latent)[:, -latent.shape[1] :]
    # The floor counts a move large enough to make a sure row unsure.
    return chances * (1 - chances) + 0.02


def _centred(moves: Floats) -> Floats:
    return moves if moves.shape[-1] == 1 else moves - moves.mean(-1, keepdims=True)


def _metric(model: Model) -> str:
    if not isinstance(model, NeuralTreeClassifier):
        return "Deviance explained" if model.family else "R²"
    return "AUC" if len(model.classes_) == 2 else "Accuracy"


def _score(model: Model, rows: Interpretation | None) -> float:
    if rows is None:
        return np.nan
    return _score_of(model, model.latent_mean(rows.cells), rows)


def _score_of(model: Model, latent: Floats, rows: Interpretation) -> float:
    codes = rows.outcomes.codes
    if model.family and (rates := rows.outcomes.values) is not None:
        weights, predicted = rows.row_weights.values[:, None], model.response(latent)[:, 0]
        scores = rate_scores(rates, predicted, np.ones(len(rates)), weights, model.family.deviance)
        return float(scores["deviance_explained"][0])
    if rows.outcomes.values is not None:
        return r2(rows.outcomes.values, model.response(latent)[:, 0], rows.row_weights.values)
    if _metric(model) == "Accuracy":
        return rows.row_weights.mean(model.decide(model.response(latent)) == codes)
    return auc(codes == 1, latent[:, 0], rows.row_weights.values)
