"""Validation by time or by group: when to ask for it, whether it held, and each period's score."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ntk_core.decisions.sensitive import sensitive_trait
from ntk_core.evaluation.grouping import in_periods
from ntk_core.evaluation.predictions import Predictions
from ntk_core.evaluation.scores import Scores, score_predictions
from ntk_core.metrics.bootstrap import INTERVAL, Score
from ntk_core.metrics.rows import UNTOLD, Split
from ntk_core.metrics.scores import Metric
from ntk_core.metrics.splits import Validation
from ntk_core.tables.naming import is_named_id
from ntk_core.tables.screening import set_aside
from ntk_core.wording import brief_number, counted, quoted

_FEWEST_VALUES = 5
# With more values than this share of the rows, the few repeats of an id cannot flatter a score.
_MOST_DISTINCT = 0.95


def suggest_validation(X: pd.DataFrame) -> dict[Validation, str]:
    """Return the splits that a table's dates and repeating ids call for, each with its reason."""
    found, reasons = {}, set_aside(X)
    for key, column in X.items():
        name, is_date = str(key), column.dtype.kind == "M"
        is_id = is_named_id(name) or " id" in reasons.get(key, "").partition(":")[0]
        if not (is_date or is_id) or (distinct := column.nunique()) < _FEWEST_VALUES:
            continue
        if is_date and not sensitive_trait(name):
            found[Validation(time=name)] = (
                f"{quoted(name)} is a date. If the model will meet later rows, test it on the "
                "latest ones: a random test flatters it."
            )
        elif not is_date and distinct < _MOST_DISTINCT * column.count():
            found[Validation(group=name)] = (
                f"{quoted(name)} repeats: {distinct:,} values in {len(X):,} rows. If the model "
                "will meet new ones, test it on whole groups: a random test rewards memorising."
            )
    return found


def describe_split(validation: Validation, split: Split) -> str:
    """Say how the held-out rows stand to the training rows, as the table itself shows it."""
    if validation.column is None or not split.held_out or split.kind == UNTOLD:
        return ""
    name = quoted(validation.column)
    if validation.column not in split.X or not split.training:
        return (
            f"The model is meant to be tested {validation.phrase}. Without that column and the "
            "training rows, it cannot be checked that these rows are."
        )
    groups = validation.groups(split.X)
    trained, held = groups[split.trained & (split.weights.values > 0)], groups[split.held]
    if validation.time is None:
        leaks = np.isin(held, trained)
        fault = f"have a {name} that training saw"
    else:
        leaks = held <= trained.max()
        fault = f"are no later than the training rows, by {name}"
    if not leaks.any():
        return fair_split(validation)
    count = f"{leaks.sum():,} of the {len(held):,} held-out rows"
    return f"{count} {fault}, so the scores flatter the model."


def fair_split(validation: Validation) -> str:
    """Say what holds where rows were split as asked. Empty where that was at random."""
    name = quoted(validation.column)
    if validation.time is not None:
        return f"Split by time: every held-out row is later than all training rows, by {name}."
    return f"Split by group: no held-out {name} occurs in training." if validation.group else ""


@dataclass(frozen=True, eq=False)
class Periods:
    """The scores in each period, in order of time.

    Attributes:
        metric: The headline score of all the rows together.
        outcomes: By period, the true and the predicted mean, or share of the class ``label``.
    """

    column: str
    metric: Metric
    label: str | None
    scores: dict[str, Scores]
    outcomes: dict[str, tuple[float, float]]

    @property
    def headlines(self) -> dict[str, Score]:
        """The headline score of each period that has rows enough to resample."""
        found = {name: scores[self.metric.key] for name, scores in self.scores.items()}
        return {name: score for name, score in found.items() if np.isfinite(score.draws).any()}

    @property
    def sentence(self) -> str:
        found = self.headlines
        known = sorted(found, key=lambda name: found[name].value)
        if len(known) < 2:
            return "Too few periods have rows enough to compare them."
        low, high = found[known[0]], found[known[-1]]
        reading = "do not overlap" if low.high < high.low else "leave room for chance"
        return (
            f"Over {counted(len(known), 'period')}, {self.metric.phrase} runs from {low.text} "
            f"({known[0]}) to {high.text} ({known[-1]}). Their {INTERVAL}s {reading}."
        )

    def frame(self) -> pd.DataFrame:
        """Return a row per period, as text with intervals in brackets."""
        found = self.headlines
        show = brief_number if self.label is None else "{:.1%}".format
        rows = [
            (
                name,
                f"{s.rows:,}",
                str(found.get(name, "too few rows")),
                *map(show, self.outcomes[name]),
            )
            for name, s in self.scores.items()
        ]
        outcomes = ["True mean", "Predicted mean"]
        if self.label is not None:
            outcomes = [f"Really {quoted(self.label)}", f"Mean chance of {quoted(self.label)}"]
        return pd.DataFrame(rows, columns=["Period", "Rows", self.metric.name, *outcomes])

    def to_dict(self) -> list[dict[str, Any]]:
        return [{"period": name, "rows": s.rows, **s.to_dict()} for name, s in self.scores.items()]


def score_periods(predictions: Predictions, column: pd.Series, metric: Metric, k: int) -> Periods:
    """Score by a column of the table that ``predictions`` was made from. ``k`` is a class."""
    periods, names = in_periods(column.iloc[predictions.rows])
    parts = {name: predictions.take(np.flatnonzero(periods == p)) for p, name in enumerate(names)}

    def outcomes(part: Predictions) -> tuple[float, float]:
        if part.classes:
            return part.weights.mean(part.truth == k), part.weights.mean(part.values[:, k])
        return part.weights.mean(part.truth), part.weights.mean(part.values)

    return Periods(
        str(column.name),
        metric,
        predictions.classes[k] if predictions.classes else None,
        {name: score_predictions(part) for name, part in parts.items()},
        {name: outcomes(part) for name, part in parts.items()},
    )
