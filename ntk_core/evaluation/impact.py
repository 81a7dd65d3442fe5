"""What an edit does: the scores before and after it, and whose verdicts it changes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from ntk_core._typing import Floats
from ntk_core.decisions.verdicts import REFER, class_names
from ntk_core.errors import InputError
from ntk_core.estimators.fitted import Model, require_model
from ntk_core.evaluation.model_report import ModelReport
from ntk_core.evaluation.predictions import MOST_ROWS, Predictions, predict_rows
from ntk_core.metrics.rows import TRAINING, Split, rows_text
from ntk_core.metrics.scores import METRICS
from ntk_core.trees.history import stages
from ntk_core.trees.merge_wording import change_text, subject_of
from ntk_core.wording import counted

# A history measures every step, so it takes fewer rows than one preview does.
_HISTORY_ROWS = 5000


def measure_impact(
    before: Model, after: Model, X: Any, y: Any, sample_weight: Any = None, *, held_out: Any = None
) -> Impact:
    """Compare a model with its merged or corrected copy, on every row of ``X``."""
    require_model(after)
    split = ModelReport(before, X, y, sample_weight=sample_weight, held_out=held_out).split
    if is_classifier(before) != is_classifier(after) or (
        is_classifier(before) and class_names(before) != class_names(after)
    ):
        raise InputError("These models answer different questions. Pass a model and an edit of it.")
    return Impact.of(before, after, split, len(split))


@dataclass(frozen=True, eq=False, repr=False)
class Impact:
    """Two models' answers on the same rows of ``split``. ``model`` is the later one."""

    model: Model
    split: Split
    before: Predictions
    after: Predictions

    @classmethod
    def of(cls, before: Model, after: Model, split: Split, most: int = MOST_ROWS) -> Self:
        split = _within(split, most)
        old, new = (predict_rows(model, split, most=most) for model in (before, after))
        return cls(after, split, old, new)

    def __repr__(self) -> str:
        return f"Impact({self.sentence!r})"

    @cached_property
    def scores(self) -> pd.DataFrame:
        """``rows, score, before, after``: each score on the "held-out" and "training" rows."""
        found = []
        held = self.split.held_weights[self.before.rows]
        sides = (self.split.kind, held), (TRAINING, self.before.weights.values - held)
        for kind, weights in sides:
            if weights.any():
                old, new = (side.measure(weights[:, None]) for side in self._sides)
                found += [(kind, key, old[key][0], new[key][0]) for key in old if key in new]
        return pd.DataFrame(found, columns=["rows", "score", "before", "after"]).dropna()

    @cached_property
    def changed(self) -> pd.DataFrame:
        """The rows whose verdict changes, or for a number whose prediction does, largest first.

        ``before`` and ``after`` are the value, or the probability of ``label``. Classifiers add
        ``verdict_before`` and ``verdict_after``. The index is that of ``X``.
        """
        old, new = self._sides
        frame = pd.DataFrame({"held_out": self.split.held[old.rows]}, self.split.X.index[old.rows])
        if not old.classes:
            frame = frame.assign(before=old.values, after=new.values)
            is_changed = self._moves > 1e-9 * np.abs(old.values).max()
        else:
            is_pair, rows = len(old.classes) == 2, np.arange(len(old))
            shown = np.full(len(old), old.positive) if is_pair else old.chosen
            frame = frame.assign(
                label=np.take(old.classes, shown),
                before=old.values[rows, shown],
                after=new.values[rows, shown],
                verdict_before=_verdicts(old),
                verdict_after=_verdicts(new),
            )
            is_changed = (frame["verdict_before"] != frame["verdict_after"]).to_numpy()
        order = np.argsort(-self._moves, kind="stable")
        return frame.iloc[order[is_changed[order]]]

    @property
    def largest_move(self) -> float:
        """Of any row's probabilities, or value."""
        return float(self._moves.max())

    @property
    def sentence(self) -> str:
        """How far the predictions move, and how many verdicts change."""
        rows = counted(len(self.before), "row")
        if len(self.before) < len(self.split):
            rows = f"{len(self.before):,} of the {len(self.split):,} rows"
        text = (
            f"On {rows}, the largest move of a {subject_of(self.model)} is "
            f"{change_text(self.model, self.largest_move)}"
        )
        if not self.before.classes:
            mean = self.before.weights.mean(self._moves)
            text += f", and the mean move {change_text(self.model, mean)}."
            if not self.model.family:
                return text
            old, new = (side.weights.mean(side.values) for side in self._sides)
            return f"{text} The predicted total changes by {new / old - 1:+z.1%}."
        if not (count := len(self.changed)):
            return f"{text}, and no verdict changes."
        text += f", and {counted(count, 'verdict')} change{'s' * (count == 1)}."
        before, after = (int((_verdicts(side) == REFER).sum()) for side in self._sides)
        if before != after:
            text += f" That counts referrals to a person, which go from {before:,} to {after:,}."
        return text

    @property
    def score_sentence(self) -> str:
        """The headline score before and after, on held-out rows where there are any."""
        rows, key, before, after = self.scores.iloc[0]
        metric = METRICS[key]
        old, new = metric.show(before), metric.show(after)
        move = f"stays at {old}" if old == new else f"goes from {old} to {new}"
        return f"{metric.name} on {rows_text(rows)} {move}."

    def score_table(self) -> pd.DataFrame:
        """Return the scores as text, with a line for each and a column for each kind of rows."""
        table: dict[str, dict[str, str]] = {}
        for rows, key, before, after in self.scores.itertuples(index=False):
            metric = METRICS[key]
            column = table.setdefault(rows_text(rows).capitalize(), {})
            column[metric.name] = f"{metric.show(before)} → {metric.show(after)}"
        return pd.DataFrame(table).reset_index(names="Score")

    @property
    def _sides(self) -> tuple[Predictions, Predictions]:
        return self.before, self.after

    @cached_property
    def _moves(self) -> Floats:
        return np.abs(self.after.values - self.before.values).reshape(len(self.before), -1).max(1)


def history_table(report: ModelReport) -> pd.DataFrame:
    """Return each step of the model's history, with its effect as a whole on the report's rows."""
    steps = zip(report.model.history_, _effects(report), strict=True)
    rows = [(n, step.text, step.reason, effect) for n, (step, effect) in enumerate(steps, start=1)]
    return pd.DataFrame(rows, columns=["Step", "Change", "Reason given", "Effect"])


def _effects(report: ModelReport) -> Iterator[str]:
    split = _within(report.split, _HISTORY_ROWS)
    most = MOST_ROWS if split.held.all() else _HISTORY_ROWS

    def answers(model: Model) -> Predictions | None:
        if not model.encoder_.can_read(split.X):
            return None
        return predict_rows(model, split, most=most)

    for before, after in pairwise(map(answers, stages(report.model))):
        if before is None or after is None:
            yield "Not measured: these rows lack a column that was still read then."
        else:
            impact = Impact(report.model, split, before, after)
            yield f"{impact.sentence} {impact.score_sentence}"


def _within(split: Split, most: int) -> Split:
    """Of a larger table take the held-out rows, so that their score is the one on every page."""
    if len(split) <= most or not split.held.any():
        return split
    return Split.of(split.held_out, np.ones(len(split.held_out), bool), split.kind)


def _verdicts(found: Predictions) -> np.ndarray:
    return np.where(found.referred, REFER, np.take(found.classes, found.chosen))
