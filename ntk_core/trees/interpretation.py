"""The paper's Figure 2 as DataFrames, with the rules and merges that follow from it.

Shapes: N rows, C columns, T trees, K latents.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.metrics import r2_score

from ntk_core._typing import Floats
from ntk_core.errors import InputError
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model, require_model
from ntk_core.estimators.inputs import as_target
from ntk_core.estimators.regressor import NeuralTreeRegressor
from ntk_core.estimators.scaling import Scaling
from ntk_core.estimators.score_lines import require_scale
from ntk_core.metrics.weights import Weights
from ntk_core.tables.conform import as_numbers
from ntk_core.trees import frames
from ntk_core.trees.evidence import Evidence
from ntk_core.trees.findings import finding_sentence
from ntk_core.trees.gains import tree_gain
from ntk_core.trees.information import class_rows, information_frame
from ntk_core.trees.merge_wording import merge_sentence
from ntk_core.trees.merging import merged
from ntk_core.trees.outcomes import Outcomes
from ntk_core.trees.reading import Reading, read_tree
from ntk_core.trees.routing import routing_in
from ntk_core.trees.rules import listing
from ntk_core.trees.rules.book import Rulebook
from ntk_core.trees.rules.card import ModelCard
from ntk_core.trees.suggestions import free_limit, suggest_merges
from ntk_core.trees.tree_view import TreeView
from ntk_core.trees.unused import unused_columns
from ntk_core.trees.weights import NodeWeights

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

FAITHFUL = 0.9
"""Below this agreement, the printed rules are a sketch of the model rather than the model."""

_LEADING_IMPORTANCE = 0.9
_MOST_CASES = 50_000
_MOST_ROWS_IN_KEPT_VIEWS = 150_000


def interpret(
    model: Model, X: Any, y: Any, *, sample_weight: Any = None, most_rows: int | None = None
) -> Interpretation:
    """Describe a fitted model's trees on the rows ``X``, whose true targets are ``y``.

    Args:
        sample_weight: Shares, means and scores follow it. A counted row comes once a case.
        most_rows: Use a fixed random sample where ``X`` has more rows. None uses them all.
    """
    require_model(model)
    table = model.as_table(X)
    target = as_target(y, len(table))
    weights = model.weights_of(table, sample_weight)
    is_real = weights.values > 0
    if isinstance(model, NeuralTreeRegressor):
        amounts = as_numbers(pd.Series(target, name=model.target_name_))
        is_real &= ~np.isin(amounts, model.codes_among(amounts))
    real, weights = np.flatnonzero(is_real), weights[is_real]
    drawn = weights.typical(most_rows or max(len(real), _MOST_CASES))
    positions = real[drawn]
    if not len(positions):
        raise InputError("There are no rows to interpret the model on. Pass at least one.")
    is_whole = np.array_equal(positions, np.arange(len(table)))
    rows = table.copy(deep=False) if is_whole else table.iloc[positions]
    # A copy, so that frames built later describe this fit even if the caller fits again.
    model = model.with_gp(model.gp_)
    shares = Weights.equal(len(rows)) if weights.are_counts else weights[drawn]
    cells, target = model.encoder_.read(rows), target[positions]
    if model.encoder_.has_exposure:  # Every figure is then of rates, weighted by exposure.
        exposures = model.encoder_.exposures(cells)
        cells, target = model.encoder_.per_unit(cells), amounts[positions] / exposures
        shares = Weights(shares.values * exposures, "sampling")
    outcomes = Outcomes.of(model, target)
    return Interpretation(model, rows, cells, outcomes, shares, positions, weights.cases)


@dataclass(frozen=True, eq=False, repr=False)
class Interpretation:
    """A model on some rows. Each frame is computed on first use.

    Attributes:
        table: The rows used, and ``cells`` (N, C) the same as the model reads them.
        positions: (N,). Their positions in ``X``, which has ``total_rows``.
    """

    model: Model
    table: pd.DataFrame
    cells: Floats
    outcomes: Outcomes
    row_weights: Weights
    positions: NDArray[np.intp]
    total_rows: int
    _views: dict[int, TreeView] = field(default_factory=dict)

    def __repr__(self) -> str:
        shape = self.rules.drawn.shape
        size = f"trees={len(shape.trees)}, nodes={len(shape.node_index)}"
        if self.rules.drawn.terms:
            size += f", terms={len(self.rules.drawn.terms)}"
        return f"Interpretation({size}, rows={len(self.cells)})"

    def _repr_html_(self) -> str:
        from ntk_core.figures.notebook import interpretation_html

        return interpretation_html(self)

    def plot(self, tree: int | None = None, *, dark: bool = False) -> Figure:
        """Return one tree's Figure 2 as a Plotly figure. None takes the tree that matters most."""
        from ntk_core.figures.notebook import tree_figure

        if not self.ranking:
            raise InputError("The model has no tree to plot. See .card for what it does.")
        return tree_figure(self.tree(self.ranking[0] if tree is None else tree), dark)

    @cached_property
    def trees(self) -> pd.DataFrame:
        """``rank, tree, importance, mean_effect, nodes, leaves, is_sum``; the first matters most.

        A tree that ``is_sum`` only restates the strongest terms, which the card prints instead.
        """
        return frames.tree_frame(self.model, self._survey)

    @cached_property
    def terms(self) -> pd.DataFrame:
        """``column, rule, importance, mean_effect``: the one-column effects beside the trees."""
        return frames.term_frame(self.rules, self._survey)

    @cached_property
    def card(self) -> pd.DataFrame:
        """``kind, text, indent, tree, column, importance``: the whole model, line by line."""
        return self.model_card().frame()

    def model_card(self, scaling: Scaling | None = None) -> ModelCard:
        """Return the card to print. A ``scaling`` must be the one that the model was trained on."""
        require_scale(self.model, scaling)
        of_trees = dict(zip(self.ranking, self.trees["importance"], strict=True))
        of_terms = (self._survey.term_effects / self._survey.total_effect).tolist()
        return ModelCard.of(self.rules, of_trees, of_terms, self.agreement_sentence)

    @cached_property
    def nodes(self) -> pd.DataFrame:
        """``tree, node, left, right, rule, share``. ``rule`` is the condition for going left."""
        return frames.node_frame(self.rules, self._survey)

    @cached_property
    def leaves(self) -> pd.DataFrame:
        """``tree, leaf, position, value, share, rule``. ``value`` is the paper's π."""
        return frames.leaf_frame(self.rules, self._survey)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """``tree, leaf, label, effect``: what each leaf adds on the latent scale."""
        return frames.effect_frame(self.model)

    @cached_property
    def paths(self) -> pd.DataFrame:
        """``row, tree, leaf, label, probability``, for every row and leaf."""
        return frames.path_frame(self.model, self.cells, self.positions, self.outcomes)

    @cached_property
    def weights(self) -> pd.DataFrame:
        """``tree, node, column, feature, weight, kind``, for every weight but those of zero."""
        return frames.weight_frame(self.model, self.rules.weights)

    @cached_property
    def findings(self) -> pd.DataFrame:
        """``tree, finding, gain``: what each tree of ramps has found, the first mattering most.

        ``gain`` is the share of these rows' loss that it saves, against terms in its place.
        """
        views = list(map(self.tree, self.ranking if self.is_exact else ()))
        gains = (0.0 if view.is_sum else tree_gain(view, view) for view in views)
        rows = zip(self.ranking, map(finding_sentence, views), gains, strict=False)
        kinds = {"tree": int, "finding": "str", "gain": float}
        return pd.DataFrame(list(rows), columns=list(kinds)).astype(kinds)

    @cached_property
    def evidence(self) -> pd.DataFrame:
        """``tree, column, entry, label, points, standard_error, rows, observed, predicted``.

        It has a row for each entry of a table and each leaf, and of three or more classes for each.
        ``rows`` counts the parts of rows, and ``nearest_rows`` whole ones. Of two classes, an
        entry has a ``weight_of_evidence``, and its part of its table's ``information_value``.
        """
        weights = self.row_weights.values
        return Evidence(self.rules, self.cells, self.latent, self.outcomes, weights).frame()

    @cached_property
    def information(self) -> pd.DataFrame:
        """``column, information_value, groups, by_entries``, highest first. For two classes."""
        sides = class_rows(self.model, self.outcomes, self.row_weights.values)
        return information_frame(self.model, self.evidence, self.cells, sides)

    @cached_property
    def unused(self) -> pd.DataFrame:
        """``column, reason``, for each column that the model does not read."""
        weights = self.row_weights.values
        return unused_columns(self.model, self.cells, self.latent, self.outcomes, weights)

    @cached_property
    def merges(self) -> pd.DataFrame:
        """Each node's cheapest merge, cheapest first. The columns are those of `Suggestion`."""
        return suggest_merges(self.rules, self.cells, self.latent, self.row_weights.values)

    @cached_property
    def free_limit(self) -> float:
        """The largest ``max_change`` of a merge that counts as free."""
        return free_limit(self.model, self.latent)

    @cached_property
    def rules(self) -> Rulebook:
        return Rulebook.of(self.model, NodeWeights.of(self.model, self.cells))

    @cached_property
    def latent(self) -> Floats:
        """The model's latents, (N, K)."""
        return self.model.latent_mean(self.cells)

    @property
    def is_exact(self) -> bool:
        """Whether the printed card is the model itself, so that there is no agreement to show."""
        return self.model.gp_.is_exact

    @cached_property
    def rule_agreement(self) -> float:
        """The share of rows whose class the printed rules keep. For regression, their R²."""
        if self.is_exact:
            return 1.0
        model, by_rules = self.model, self.rules.predict(self.cells)
        if isinstance(model, NeuralTreeClassifier):
            own, ruled = (model.decide(model.response(z)) for z in (self.latent, by_rules))
            return self.row_weights.mean(own == ruled)
        soft, hard = model.response(self.latent), model.response(by_rules)
        if np.ptp(soft) <= 1e-12 * np.abs(soft).max():
            return float(np.allclose(soft, hard, rtol=1e-3, atol=0))
        return float(r2_score(soft, hard, sample_weight=self.row_weights.values))

    @cached_property
    def rule_gaps(self) -> Floats:
        """How far the printed rules move each row's prediction, (N,): of classes, the furthest."""
        by_rules = self.model.response(self.rules.predict(self.cells))
        return np.abs(by_rules - self.model.response(self.latent)).max(1)

    @property
    def agreement_text(self) -> str:
        is_share = isinstance(self.model, NeuralTreeClassifier)
        return format(self.rule_agreement, ".1%" if is_share else ".3f")

    @property
    def agreement_sentence(self) -> str:
        if self.is_exact:
            return self.agreement_meaning
        return f"The rule agreement is {self.agreement_text}. {self.agreement_meaning}"

    @property
    def agreement_meaning(self) -> str:
        if self.is_exact:
            return "This card is exactly the model."
        how = "as its printed rule" if self.rules.is_printable else "as a plain yes or no"
        if isinstance(self.model, NeuralTreeClassifier):
            chosen = self.model.decide(self.model.response(self.latent))
            idle = (
                ""
                if np.ptp(chosen)
                else " It says little here, since every row gets the same class."
            )
            mean_gap = self.row_weights.mean(self.rule_gaps)
            return (
                f"That is how often following each node {how} gives the model's own answer.{idle} "
                f"The rules' probabilities are off by {100 * mean_gap:.1f} points on "
                f"average, and by {100 * self.rule_gaps.max():.1f} at most."
            )
        return f"That is the R² between the model's predictions and following each node {how}."

    @property
    def agreement_caution(self) -> str:
        """A sentence where the agreement is low, else empty."""
        if self.rule_agreement >= FAITHFUL:
            return ""
        if self.rule_agreement < 0.5:
            return "The model blends its nodes' sides so much that the rules do not describe it."
        return "The model blends both sides of its nodes, so read the rules as a sketch of it."

    @property
    def merge_sentence(self) -> str:
        return merge_sentence(self.model, self.merges, self.free_limit)

    @property
    def noun(self) -> str:
        """What ``total_rows`` is a number of."""
        return "row" if self.model.count_column is None else "case"

    @property
    def sample_note(self) -> str:
        """A sentence where the rows are a sample or have weights, else empty."""
        notes = []
        if len(self.cells) < self.total_rows:
            notes.append(
                f"Measured on a random {len(self.cells):,} of the {self.total_rows:,} {self.noun}s."
            )
        if (exposure := self.model.exposure_column) is not None:
            notes.append(f"Means are for one unit of {exposure}, and shares are of all {exposure}.")
        elif not self.row_weights.are_equal:
            notes.append("Shares and means follow the rows' weights.")
        return " ".join(notes)

    @property
    def ranking(self) -> list[int]:
        """The trees' numbers, from the one that matters most."""
        return self.trees["tree"].tolist()

    @property
    def leading_trees(self) -> list[int]:
        """The fewest trees that carry nine tenths of the trees' effect."""
        shares = self.trees["importance"]
        is_leading = shares.cumsum() - shares < _LEADING_IMPORTANCE * shares.sum()
        return self.trees["tree"][is_leading].tolist()

    def tree(self, number: int) -> TreeView:
        """Return what the four panels show of one tree."""
        gp = self.model.gp_.drawn
        if number not in gp.shape.tree_index:
            raise InputError(f"The model has no tree {number}. Choose one from .trees.")
        if (view := self._views.get(number)) is None:
            rank, routing = (
                self.ranking.index(number),
                routing_in(self.model, gp.tree(number), self.cells),
            )
            importance = float(self.trees["importance"].iloc[rank])
            routing = replace(routing, weights=self.row_weights.values)
            rows = self.cells, self.latent, self.outcomes, self.row_weights
            view = TreeView(routing, self.rules, *rows, rank + 1, importance)
            if len(self._views) * len(self.cells) >= _MOST_ROWS_IN_KEPT_VIEWS:
                self._views.clear()
            self._views[number] = view
        return view

    def reading(self, tree: int) -> Reading:
        """Say which of a tree's leaves and nodes matter, on which columns, and which do not."""
        return read_tree(self.tree(tree))

    def rows_through(self, tree: int, position: int) -> pd.Series:
        """Return each row that the rules take through a node or leaf, with its soft probability.

        The index holds positions in ``table``, and the surest rows come first.
        """
        reach = pd.Series(self.tree(tree).routing.reach[position], name="probability")
        passes = self.rules.passes(self.cells, tree, position)
        return reach[passes].sort_values(ascending=False, kind="stable")

    def after(self, merges: pd.DataFrame) -> Interpretation:
        """Interpret, on the same rows, the model that these merges would leave."""
        return replace(self, model=merged(self.model, merges.to_dict("records")), _views={})

    def route(self, tree: int, cells: Floats) -> dict[int, float]:
        """Return the probability that one row, as (1, C) cells, reaches each position."""
        routing = routing_in(self.model, self.tree(tree).routing.tree, cells)
        return {position: float(reach[0]) for position, reach in routing.reach.items()}

    def rules_text(self) -> str:
        """Return the printed model as indented text."""
        return self.model_card().text()

    def rules_table(self) -> pd.DataFrame:
        """Return the printed model with one row per node and leaf, for a CSV."""
        return listing.rules_table(self.rules, self.ranking)

    def sql(self, table: str, *, keep: Sequence[str] = (), dialect: str = "sqlite") -> str:
        """Return the printed model as one SELECT that gives each row's ``prediction``.

        Where the card `is_exact`, that is the model's own export.

        Args:
            table: The name of a table with the columns of ``X``.
            keep: Columns to return beside the prediction, such as an id.
            dialect: "sqlite", "postgresql" or "duckdb".
        """
        from ntk_core.export.sql.query import rules_sql

        return rules_sql(self.rules, self.table, table, keep, dialect)

    @cached_property
    def _survey(self) -> frames.Survey:
        return frames.Survey.of(self.model, self.cells, self.row_weights.values)
