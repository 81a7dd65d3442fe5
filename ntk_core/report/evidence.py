"""The rows behind a report, and the results that its sections share."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
from sklearn.base import is_classifier

from ntk_core.decisions.verdicts import positive_class
from ntk_core.errors import InputError
from ntk_core.estimators.base import NeuralTreeModel
from ntk_core.estimators.inputs import as_target
from ntk_core.evaluation.assessment import Assessment, assess
from ntk_core.evaluation.baselines import fit_baselines, holds_training_table
from ntk_core.evaluation.predictions import predict_rows
from ntk_core.evaluation.summary import Summary, summarise
from ntk_core.explanations.effects import Influence, measure_influence
from ntk_core.explanations.scale import Scale
from ntk_core.tables.profile import Profile, profile_table
from ntk_core.tables.reading import Table
from ntk_core.trees.interpretation import Interpretation, interpret

INTERPRETED_ROWS = 5000

Rows = tuple[pd.DataFrame, pd.Series]


@dataclass(frozen=True, eq=False)
class Evidence:
    """A model and its rows. Each result is computed on first use.

    Attributes:
        unseen: Rows that training never saw, if there are any.
        training: Those of the training rows that are at hand, if any.
        table: The file that the rows came from, as it was read.
        source: That file's name.
    """

    model: Any
    unseen: Rows | None
    training: Rows | None
    table: Table | None = None
    source: str = ""

    @classmethod
    def sorted_out(
        cls, model: Any, X: Any, y: Any, table: Table | None = None, source: str = ""
    ) -> Evidence:
        """Tell the model's training rows from the others, by the hashes that it keeps."""
        if not isinstance(model, NeuralTreeModel):
            raise InputError(
                f"Cannot report on a {type(model).__name__}. Pass a fitted NeuralTreeClassifier or "
                "NeuralTreeRegressor, such as ntk_core.load returns."
            )
        frame = model.as_table(X)
        if not len(frame):
            raise InputError("There are no rows to report on. Pass at least one.")
        target = pd.Series(as_target(y, len(frame)), frame.index, name=model.target_name_)
        seen = model.seen(frame)
        unseen, training = ((frame[m], target[m]) if m.any() else None for m in (~seen, seen))
        return cls(model, unseen, training, table, source)

    @property
    def scored(self) -> Rows:
        """The rows that every score is of. They are training rows only if there are no others."""
        return self.unseen or self.explained

    @property
    def kind(self) -> str:
        return "held-out" if self.unseen else "training"

    @property
    def has_training_table(self) -> bool:
        return self.training is not None and holds_training_table(self.model, len(self.training[1]))

    @property
    def explained(self) -> Rows:
        """The rows that the trees are drawn on: as in the app, training rows where possible."""
        rows = self.training if self.has_training_table else self.unseen or self.training
        assert rows is not None
        return rows

    @property
    def classifies(self) -> bool:
        return is_classifier(self.model)

    @property
    def scale(self) -> Scale:
        return Scale.of(self.model, positive_class(self.model) if self.classifies else 0)

    @cached_property
    def summary(self) -> Summary:
        return summarise(self.model, *self.scored, kind=self.kind)

    @cached_property
    def assessment(self) -> Assessment:
        X, y = self.scored
        ours = predict_rows(self.model, X, y, kind=self.kind)
        if not (self.unseen and self.has_training_table):
            return assess(ours)
        return assess(ours, fit_baselines(self.model, *self.explained).beside(self.model, ours, X))

    @cached_property
    def interpretation(self) -> Interpretation:
        return interpret(self.model, *self.explained, most_rows=INTERPRETED_ROWS)

    @cached_property
    def influence(self) -> Influence:
        return measure_influence(self.model, self.explained[0])

    @cached_property
    def profile(self) -> Profile:
        target, table = self.model.target_name_, self.table
        if table is None or target not in table.frame:
            parts = (X.assign(**{target: y.array}) for X, y in filter(None, self.parts))
            table = Table(pd.concat(parts, ignore_index=True), table.notes if table else ())
        given = getattr(self.model, "feature_names_in_", self.model.encoder_.names)
        without = set(table.frame.columns) - set(given)
        if table.frame[target].nunique() < 2:
            return profile_table(table, without=without)
        task = "classification" if self.classifies else "regression"
        return profile_table(table, target, task, without)

    @property
    def parts(self) -> tuple[Rows | None, Rows | None]:
        return self.training, self.unseen
