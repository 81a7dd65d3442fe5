"""A model with its rows: what the pages, the command line, the PDF and a notebook all show."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ntk_core.decisions.decision import Decision, decide
from ntk_core.decisions.recourse import Aim
from ntk_core.decisions.verdicts import class_names, positive_class
from ntk_core.errors import InputError
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model, require_classifier, require_model
from ntk_core.estimators.recipe import Recipe
from ntk_core.estimators.validation import (
    labelled_rows,
    recognise,
)
from ntk_core.evaluation.baselines import Baselines, fit_baselines
from ntk_core.evaluation.experience import Experience, by_column
from ntk_core.evaluation.fairness import Fairness, measure_fairness
from ntk_core.evaluation.folds import CrossValidation
from ntk_core.evaluation.groups import GroupRates, group_rates
from ntk_core.evaluation.incumbent import Incumbent, IncumbentChoice, compare_incumbent
from ntk_core.evaluation.later_rows import LaterRows, read_later
from ntk_core.evaluation.performance import Performance, measure_performance
from ntk_core.evaluation.predictions import MOST_ROWS, Predictions, predict_rows
from ntk_core.evaluation.score_bands import ScoreBands, score_bands
from ntk_core.evaluation.scores import Scores, score_predictions
from ntk_core.evaluation.side_by_side import SideBySide, side_by_side
from ntk_core.evaluation.sides import Sides
from ntk_core.evaluation.summary import Summary
from ntk_core.evaluation.validation import Periods, describe_split, score_periods
from ntk_core.explanations.effects import Influence, measure_influence
from ntk_core.explanations.precedents import Casebook
from ntk_core.explanations.scale import Scale
from ntk_core.metrics.rows import TRAINING, UNTOLD, Rows, Split, rows_text
from ntk_core.tables.conform import as_numbers, require_columns, without_rare_labels
from ntk_core.tables.profile import Profile, profile_table
from ntk_core.tables.reading import Table
from ntk_core.trees.corrections.corrector import Corrector
from ntk_core.trees.findings import finding_sentence
from ntk_core.trees.gains import gain_text, is_confirmed, tree_gain
from ntk_core.trees.interpretation import Interpretation, interpret
from ntk_core.wording import counted

MOST_ROWS_DRAWN = 5000

CANNOT_TELL = (
    "The model cannot tell whether it was trained on any of these rows. State it with held_out= in "
    "Python, or --held-out on the command line."
)


class ModelReport:
    """A fitted model with labelled rows. Each result is computed on first use.

    The model knows the table that it was trained on by the hashes that it keeps, and any other
    table's rows are new. Scores are of the new rows; the training rows serve the baselines, the
    trees' figures and the precedents. Given nothing but training rows, it scores those and says
    so. Where it cannot tell, it says that.

    Args:
        sample_weight: The rows' weights. By default, those in the model's weight or count column.
        held_out: Where the caller knows the split, true for each row that training never saw.
        table: What ``read_table`` returned, for its notes on how the file was read.
        source: That file's name.
    """

    notes: tuple[str, ...]
    """How the rows were sorted, where a reader of the scores should know."""

    def __init__(
        self,
        model: Model,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        held_out: Any = None,
        table: Table | None = None,
        source: str = "",
    ) -> None:
        require_model(model)
        split = recognise(model, labelled_rows(model, X, y, sample_weight), held_out)
        self._hold(model, split, table, source)
        self._note_sorting()

    @classmethod
    def of_table(cls, model: Model, split: Split) -> Self:
        """Report on rows that were sorted after training, and say how."""
        report = cls.of_split(model, split)
        report._note_sorting()
        return report

    def _note_sorting(self) -> None:
        if self.split.kind == UNTOLD:
            self.notes = (CANNOT_TELL,)
        elif self.held_out and self.training:
            noun = "case" if self.split.weights.are_counts else "row"
            seen = counted(self.training.weights.cases, noun)
            self.notes = (f"Left out: {seen} that the model was trained on.",)

    @classmethod
    def of_split(
        cls, model: Model, split: Split, table: Table | None = None, source: str = ""
    ) -> Self:
        """Report on rows that the caller split before training."""
        report = cls.__new__(cls)
        report._hold(model, split, table, source)
        return report

    def with_model(self, model: Model) -> Self:
        """Report on an edited version of the model, sharing what the edit cannot change."""
        other = self.of_split(model, self.split, self.table, self.source)
        other._before, other.notes, other.folds = self, self.notes, self.folds
        return other

    def with_folds(self, folds: CrossValidation) -> Self:
        """Score a cross-validation of all these rows, in place of the held-out ones."""
        other = self.with_model(self.model)
        other.folds, other.notes = folds, ()
        return other

    def _hold(self, model: Model, split: Split, table: Table | None, source: str) -> None:
        self.model, self.split, self.table, self.source = model, split, table, source
        self.folds: CrossValidation | None = None
        self._before: Self | None = None
        self.notes = ()
        self._performances: dict[int, Performance] = {}
        self._incumbents: dict[IncumbentChoice, Incumbent] = {}
        self._side_by_side: tuple[LaterRows | None, SideBySide] | None = None

    def __repr__(self) -> str:
        return f"ModelReport(training={len(self.training)}, held_out={len(self.held_out)})"

    def _repr_html_(self) -> str:
        from ntk_core.figures.notebook import report_html

        return report_html(self)

    @property
    def training(self) -> Rows:
        return self.split.training

    @property
    def held_out(self) -> Rows:
        return self.split.held_out

    @property
    def has_training_table(self) -> bool:
        """Whether the training rows at hand are enough to refit on, and not chance matches."""
        return len(self.training) >= self.model.n_rows_ / 2

    @property
    def scored(self) -> Rows:
        """The held-out rows or, only where there are none, the training rows."""
        return self.held_out or self.training

    @property
    def explained(self) -> Rows:
        """The rows that the trees are drawn on: the training table, where it is at hand."""
        return self.training if self.has_training_table else self.scored

    def kind_of(self, rows: Rows) -> str:
        """Say what ``scored`` or ``explained`` is to the model."""
        return TRAINING if rows is self.training else self.split.kind

    @property
    def classifies(self) -> bool:
        return isinstance(self.model, NeuralTreeClassifier)

    def position(self, label: object = None) -> int:
        """Return the output that is about a class. None takes the class to watch."""
        if label is not None:
            return require_classifier(self.model, "a class").class_position(label)
        return positive_class(self.model) if self.classifies else 0

    def scale(self, label: object = None) -> Scale:
        return Scale.of(self.model, self.position(label))

    @cached_property
    def predictions(self) -> Predictions:
        """The answers that every score is of. Their ``rows`` are positions in ``X``."""
        if self.folds:
            return self.folds.ours(self.model)
        if not self.held_out:
            note = "The model was trained on all these rows, so it will do worse on new ones."
            found = self.training_predictions
            return replace(found, notes=(note, *found.notes))
        return self._held_out_predictions

    @cached_property
    def _held_out_predictions(self) -> Predictions:
        found = predict_rows(self.model, self.held_out, self.split.kind)
        return replace(found, rows=np.flatnonzero(self.split.held)[found.rows])

    @cached_property
    def training_predictions(self) -> Predictions:
        return predict_rows(self.model, self.training, TRAINING)

    @cached_property
    def scores(self) -> Scores:
        return score_predictions(self.predictions)

    @cached_property
    def baselines(self) -> Baselines | None:
        """They need the training table to learn from, and new rows to be compared on."""
        if self._before and self._before.model.encoder_.names == self.model.encoder_.names:
            return self._before.baselines
        if not (self.held_out and self.has_training_table):
            return None
        return fit_baselines(self.model, self.training)

    def performance(self, label: object = None) -> Performance:
        """Return the scores beside the baselines', and the curves of one class."""
        if (positive := self.position(label)) not in self._performances:
            ours, rivals = self.predictions, {}
            if self.folds:
                rivals = self.folds.baselines(self.model)
            elif self.baselines:
                rivals = self.baselines.beside(self.model, ours, self.split.X)
            ours = replace(ours, notes=(*self.notes, *ours.notes))
            self._performances[positive] = measure_performance(ours, rivals, positive)
        return self._performances[positive]

    @cached_property
    def score_bands(self) -> ScoreBands:
        """Of two classes, the scored rows in bands of the score."""
        return score_bands(self.predictions, Sides.of(self.model))

    def side_by_side(self, later: Any = None) -> SideBySide:
        """Of two classes, return the training and held-out rows beside any ``later`` ones.

        Args:
            later: A table or a file, with the outcomes under the target's name as far as known.
        """
        rows = None if later is None else read_later(self.model, later)
        if (last := self._side_by_side) is None or last[0] is not rows:
            found = [self.training_predictions] if self.training else []
            if self.held_out:
                found.append(self._held_out_predictions)
            table = side_by_side(self.model, found, rows, self.has_training_table)
            self._side_by_side = last = rows, table
        return last[1]

    def incumbent(
        self, column: str | IncumbentChoice, high: object = None, cutoff: float | None = None
    ) -> Incumbent:
        """Of two classes, compare with the score in a column of ``X``, as in `IncumbentChoice`."""
        if not isinstance(choice := column, IncumbentChoice):
            choice = IncumbentChoice(choice, high, cutoff)
        if choice not in self._incumbents:
            found = compare_incumbent(self.model, self.predictions, self.split, choice)
            self._incumbents[choice] = found
        return self._incumbents[choice]

    def groups(self, column: str, label: object = None) -> GroupRates:
        """Return the rates by any column of ``X``, whether or not the model reads it."""
        require_columns(self.split.X, [column])
        return group_rates(self.predictions, self.split.X[column], self.position(label))

    def experience(self, column: str) -> Experience:
        """Return actual over expected by any column of ``X``, where effects multiply."""
        require_columns(self.split.X, [column])
        if self.model.family is None:
            raise InputError("This model's effects do not multiply. Compare its groups instead.")
        return by_column(self.predictions, self.split.X[column])

    def fairness(self, column: str, label: object = None) -> Fairness:
        """Return the ratio of selection rates by a column, and what stands in for that column."""
        require_columns(self.split.X, [column])
        return measure_fairness(
            self.model, self.predictions, self.split, column, self.position(label)
        )

    def periods(self, label: object = None) -> Periods | None:
        """Return the scores period by period, where the model is validated by time."""
        if (name := self.model.validation.time) not in self.split.X:
            return None
        metric = self.scores.headline.metric
        return score_periods(self.predictions, self.split.X[name], metric, self.position(label))

    @cached_property
    def split_sentence(self) -> str:
        """How the scored rows were kept from training. Empty where that was at random."""
        return "" if self.folds else describe_split(self.model.validation, self.split)

    @cached_property
    def summary(self) -> Summary:
        return Summary.of(self.scores, self.scored_interpretation)

    @cached_property
    def interpretation(self) -> Interpretation:
        """The trees on the ``explained`` rows."""
        return self._interpret(self.explained, MOST_ROWS_DRAWN)

    @cached_property
    def scored_interpretation(self) -> Interpretation:
        """The trees on the ``scored`` rows, where the rules' agreement is measured."""
        return self._interpret(self.scored, MOST_ROWS)

    @cached_property
    def counted_interpretation(self) -> Interpretation:
        """Like `interpretation`, but with enough of the rows to count those behind each number."""
        is_whole = len(self.interpretation.cells) == self.interpretation.total_rows
        return self.interpretation if is_whole else self._interpret(self.explained, MOST_ROWS)

    @property
    def explained_rows(self) -> str:
        """Such as "800 training rows"."""
        return self._rows_text(self.interpretation, self.explained)

    def _rows_text(self, result: Interpretation, rows: Rows) -> str:
        return f"{result.total_rows:,} {rows_text(self.kind_of(rows), f'{result.noun}s')}"

    def refitted(self, reason: str) -> Model:
        """Return the model with its other numbers fitted around its corrections."""
        if not self.has_training_table:
            raise InputError(
                "A refit needs the rows that the model was trained on. Give that table."
            )
        rows = self.training
        return Corrector(self.model, reason).refit(rows.X, rows.y, rows.weights)

    def finding(self, tree: int) -> str:
        """Say what a tree of ramps has found, and what it gains on the ``scored`` rows."""
        if tree not in self._findings:
            sentences = [finding_sentence(self.interpretation.tree(tree))]
            if gains := self._gains.get(tree):
                changes = ", and ".join(gain_text(gain, rows) for rows, gain in gains.items())
                metric = "log loss" if self.classifies else "typical error (RMSE)"
                metric = "deviance" if self.model.family else metric
                sentences.append(
                    f"Compared with a term for each column, it makes the {metric} {changes}."
                )
            if tree in self.unconfirmed_trees:
                sentences.append("So those last rows do not confirm this finding.")
            self._findings[tree] = " ".join(sentences)
        return self._findings[tree]

    @property
    def unconfirmed_trees(self) -> list[int]:
        """The trees that gain nothing on the ``scored`` rows, where those are others."""
        later = {tree: list(gains.values())[1:] for tree, gains in self._gains.items()}
        return [tree for tree, gains in later.items() if not all(map(is_confirmed, gains))]

    @cached_property
    def _findings(self) -> dict[int, str]:
        return {}

    @cached_property
    def _gains(self) -> dict[int, dict[str, float]]:
        """What each tree on the card gains on the ``explained`` rows and then the ``scored``."""
        if not (self.model.gp_.trees and self.model.gp_.is_exact):
            return {}
        fitted, scored = self.interpretation, self.scored_interpretation
        rows = {self.explained_rows: fitted}
        rows.setdefault(self._rows_text(scored, self.scored), scored)
        return {
            n: {name: tree_gain(fitted.tree(n), own.tree(n)) for name, own in rows.items()}
            for n in self.model.gp_.shape.tree_index
        }

    def _interpret(self, rows: Rows, most: int) -> Interpretation:
        return interpret(self.model, rows.X, rows.y, sample_weight=rows.weights, most_rows=most)

    @cached_property
    def influence(self) -> Influence:
        """The SHAP values of a sample of the ``explained`` rows."""
        if same := self._with_same_trees:
            return same.influence
        return measure_influence(self.model, self.explained.X, weights=self.explained.weights)

    @cached_property
    def casebook(self) -> Casebook | None:
        if same := self._with_same_trees:
            return same.casebook
        rows = self.training
        if not self.has_training_table:
            return None
        return Casebook.of(self.model, rows.X, rows.y, rows.weights)

    def decision(
        self,
        row: Any,
        *,
        name: str | None = None,
        fixed: Collection[str] | None = None,
        aim: Aim | None = None,
    ) -> Decision:
        """Explain a table of one row, as `decide` does, with precedents from the training rows."""
        found = decide(self.model, row, name=name, fixed=fixed, aim=aim, casebook=self.casebook)
        # Equal cells alone do not make a training row.
        model, label = self.model, self.model.as_table(row).index[0]
        if label not in self.training.X.index:
            return replace(found, seen=False)
        if not model.fingerprints_.is_partial:
            return found
        own, cells = model.read_cells(self.training.X.loc[[label]]), model.read_cells(row)
        return replace(found, seen=any(np.array_equal(x, cells[0], equal_nan=True) for x in own))

    @cached_property
    def profile(self) -> Profile:
        target, table = self.model.target_name_, self.table
        if table is None or target not in table.frame:
            frame = self.split.X.assign(**{target: self.split.y.array}).reset_index(drop=True)
            table = Table(frame, table.notes if table else ())
        without = Recipe.of(self.model, table.frame.columns).unread
        if self.classifies:
            labels = without_rare_labels(table.frame[target], class_names(self.model))
            table = replace(table, frame=table.frame.assign(**{target: labels}))
        if table.frame[target].nunique() < 2:
            return profile_table(table, without=without)
        if self.classifies:
            return profile_table(table, target, "classification", without)
        codes = self.model.codes_among(as_numbers(self.split.y))
        return profile_table(table, target, "regression", without, codes)

    @property
    def _with_same_trees(self) -> Self | None:
        before = self._before
        return before if before is not None and before.model.gp_ is self.model.gp_ else None
