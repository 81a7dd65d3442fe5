"""How well a model did on some rows, with bootstrap intervals."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ntk_core.evaluation.predictions import Predictions, predict_rows
from ntk_core.metrics.bootstrap import (
    FEW_ROWS,
    INTERVAL,
    Score,
    estimate_dict,
    percentile_interval,
    resample_weights,
    wilson,
)
from ntk_core.metrics.scores import METRICS
from ntk_core.wording import counted, listed

_SHARES = ("accuracy", "coverage")
_CLASS_BY_CLASS = ("auc", "balanced_accuracy")


@dataclass(frozen=True)
class Scores:
    """All scores of one model on one set of rows, by key: ``scores["auc"]``.

    Attributes:
        basis: The rows in words, such as "200 held-out rows".
        notes: What a reader must know so as not to be misled.
    """

    scores: tuple[Score, ...]
    rows: int
    basis: str
    notes: tuple[str, ...]

    def __iter__(self) -> Iterator[Score]:
        return iter(self.scores)

    def __contains__(self, key: str) -> bool:
        return any(score.metric.key == key for score in self)

    def __getitem__(self, key: str) -> Score:
        return {score.metric.key: score for score in self}[key]

    @property
    def headline(self) -> Score:
        """AUC or R², or where that is not defined the next score that is."""
        return next(score for score in self if np.isfinite(score.value))

    @property
    def sentence(self) -> str:
        best = self.headline
        spread = f" ({INTERVAL} {best.interval})" if best.interval else ""
        return f"{best.metric.name} is {best.text}{spread} on {self.basis}."

    def frame(self) -> pd.DataFrame:
        """Return the scores as text, for display."""
        return pd.DataFrame(
            [(s.metric.name, s.text, s.interval, s.metric.meaning) for s in self],
            columns=["Score", "Value", INTERVAL, "Meaning"],
        )

    def to_dict(self) -> dict[str, dict[str, float | None]]:
        """Return ``{key: {"value", "low", "high"}}`` for JSON, with None in place of NaN."""
        return {s.metric.key: estimate_dict(s.value, s.low, s.high) for s in self}


def score_model(model: Any, X: Any, y: Any, *, kind: str = "held-out") -> Scores:
    """Score a fitted model on rows that are, on the caller's word, of this ``kind``."""
    return score_predictions(predict_rows(model, X, y, kind=kind))


def score_predictions(predictions: Predictions) -> Scores:
    rows = len(predictions)
    measured = predictions.measure(resample_weights(rows))
    # Resampling a handful of rows of a class only repeats them, and would feign certainty.
    thin = bool(predictions.classes) and np.sort(predictions.counts)[-2] < FEW_ROWS // 2
    scores = []
    for key, found in measured.items():
        value, draws = float(found[0]), found[1:]
        if rows < FEW_ROWS or (thin and key in _CLASS_BY_CLASS):
            draws = np.full_like(draws, np.nan)
        low, high = percentile_interval(draws)
        if key in _SHARES and np.isnan(low):
            low, high = map(float, wilson(value * rows, rows))
        scores.append(Score(METRICS[key], value, low, high, draws))
    return Scores(
        tuple(scores), rows, predictions.basis, (*predictions.notes, *_cautions(predictions))
    )


def _cautions(predictions: Predictions) -> Iterator[str]:
    if len(predictions) < 3 * FEW_ROWS:
        yield f"With only {counted(len(predictions), 'row')}, every score is a rough guess."
    if not predictions.classes:
        return
    counts = dict(zip(predictions.classes, predictions.counts, strict=True))
    if absent := [name for name, count in counts.items() if not count]:
        yield f"No scored row is {listed(absent)}, so the scores say nothing about finding those."
    if rare := [name for name, count in counts.items() if 0 < count < FEW_ROWS]:
        each = " each" if len(rare) > 1 else ""
        yield (
            f"Fewer than {FEW_ROWS} scored rows{each} are {listed(rare)}, so AUC and balanced "
            "accuracy are less sure than they look."
        )
