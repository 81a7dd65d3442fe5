"""How well a model did on some rows, with bootstrap intervals, and whether it beats others."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from ntk_core._typing import Floats
from ntk_core.evaluation.predictions import Predictions
from ntk_core.metrics.bootstrap import (
    FEW_ROWS,
    INTERVAL,
    Score,
    estimate_dict,
    percentile_interval,
    wilson,
)
from ntk_core.metrics.scores import Metric, metric_of, ranking_scores
from ntk_core.wording import alternatives, counted, listed

OURS = "This model"

Standing = Literal["better", "worse", "unclear"]

_SHARES = ("accuracy", "coverage")
_CLASS_BY_CLASS = ("auc", "gini", "ks", "balanced_accuracy")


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
        """AUC, deviance explained or R², or where that is not defined the next score that is."""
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


@dataclass(frozen=True)
class Scored:
    """The rows behind some scores.

    Attributes:
        size: As `Weights.size` gives it.
        counts: The observations of each true class. Empty for an amount.
        called: The classes that some row was given.
    """

    rows: int
    cases: int
    size: float
    basis: str
    counts: dict[str, int]
    called: set[str]
    notes: tuple[str, ...]

    @classmethod
    def of(cls, found: Predictions) -> Scored:
        weights, names = found.weights, found.classes
        counts = dict(zip(names, found.counts, strict=True)) if names else {}
        called = {names[at] for at in np.unique(found.chosen)}
        return cls(
            len(found), weights.cases, weights.size, found.basis, counts, called, found.notes
        )


@dataclass(frozen=True)
class Difference:
    """Our score less a rival's, over the same resamples of the same rows."""

    ours: Score
    theirs: Score
    low: float
    high: float

    @classmethod
    def between(cls, ours: Score, theirs: Score) -> Difference:
        return cls(ours, theirs, *percentile_interval(ours.draws - theirs.draws))

    @property
    def metric(self) -> Metric:
        return self.ours.metric

    @property
    def value(self) -> float:
        return self.ours.value - self.theirs.value

    @property
    def with_interval(self) -> str:
        """Such as "0.034 (0.018 to 0.049)"."""
        draws = self.ours.draws - self.theirs.draws
        return str(Score(self.metric, self.value, self.low, self.high, draws))

    @property
    def outcome(self) -> Standing:
        if not (self.metric.better and (self.low > 0 or self.high < 0)):
            return "unclear"
        return "better" if self.low * self.metric.better > 0 else "worse"

    @property
    def text(self) -> str:
        """Such as "AUC 0.796 against 0.801; 95% interval of the difference -0.031 to 0.022"."""
        show = self.metric.show
        pair = f"{self.metric.phrase} {self.ours.text} against {self.theirs.text}"
        if np.isnan(self.low):
            return pair
        return f"{pair}; {INTERVAL} of the difference {show(self.low)} to {show(self.high)}"


@dataclass(frozen=True)
class PairedComparison:
    """Our model against one rival. The first difference is in the headline score."""

    rival: str
    differences: tuple[Difference, ...]

    @property
    def outcome(self) -> Standing:
        return self.differences[0].outcome

    @property
    def sentence(self) -> str:
        main = self.differences[0]
        verdict = {
            "better": f"is better than {self.rival} ({main.text}).",
            "worse": f"is worse than {self.rival} ({main.text}).",
            "unclear": f"is not better than {self.rival}, as far as these rows can tell "
            f"({main.text}).",
        }[self.outcome]
        # A win in ranking must not hide worse probabilities or dearer decisions, nor the reverse.
        others = [
            f" Its {d.metric.phrase} is {d.outcome}: {d.ours.text} against {d.theirs.text}."
            for d in self.differences[1:]
            if d.metric.key in ("log_loss", "cost") and d.outcome not in ("unclear", self.outcome)
        ]
        return f"{OURS} {verdict}{''.join(others)}"


@dataclass(frozen=True)
class ScoreTable:
    """Scores by model name, ours first, and a comparison with each rival that met the same rows."""

    models: dict[str, Scores]
    comparisons: tuple[PairedComparison, ...]
    notes: tuple[str, ...]

    @property
    def ours(self) -> Scores:
        return next(iter(self.models.values()))

    @property
    def sentences(self) -> tuple[str, ...]:
        return tuple(found.sentence for found in self.comparisons)

    def frame(self) -> pd.DataFrame:
        """Return a row per score and a column per model, as text with intervals in brackets."""
        metrics = {s.metric.key: s.metric for scores in self.models.values() for s in scores}
        rows = [
            [m.name, *(str(s[key]) if key in s else "–" for s in self.models.values())]
            for key, m in metrics.items()
        ]
        return pd.DataFrame(rows, columns=["Score", *self.models])

    def to_dict(self) -> dict[str, Any]:
        """Return each model's scores, and ours less each rival's, for JSON."""
        return {
            "scores": {name: scores.to_dict() for name, scores in self.models.items()},
            "differences": {
                name: {
                    d.metric.key: {**estimate_dict(d.value, d.low, d.high), "outcome": d.outcome}
                    for d in found.differences
                }
                for name, found in zip(list(self.models)[1:], self.comparisons, strict=False)
            },
        }


def score_predictions(predictions: Predictions) -> Scores:
    return with_intervals(
        Scored.of(predictions), predictions.measure(predictions.weights.resampled())
    )


def score_ranking(predictions: Predictions, risks: Floats, position: int) -> Scores:
    """Return AUC, Gini and KS of any (N,) numbers that should be high for one of two classes."""
    members, weights = predictions.truth == position, predictions.weights.resampled()
    return with_intervals(Scored.of(predictions), ranking_scores(members, risks, weights))


def with_intervals(scored: Scored, measured: dict[str, Floats]) -> Scores:
    """``measured`` has each score, and then its value in each resample."""
    # Resampling a handful of rows of a class only repeats them, and would feign certainty.
    thin = bool(scored.counts) and sorted(scored.counts.values())[-2] < FEW_ROWS // 2
    scores = []
    for key, found in measured.items():
        value, draws = float(found[0]), found[1:]
        if scored.cases < FEW_ROWS or (thin and key in _CLASS_BY_CLASS):
            draws = np.full_like(draws, np.nan)
        low, high = percentile_interval(draws)
        if key in _SHARES and np.isnan(low):
            low, high = map(float, wilson(value * scored.size, scored.size))
        scores.append(Score(metric_of(key, bool(scored.counts)), value, low, high, draws))
    return Scores(tuple(scores), scored.rows, scored.basis, (*scored.notes, *_cautions(scored)))


def score_against(ours: Predictions, baselines: Mapping[str, Predictions]) -> ScoreTable:
    """Score our predictions beside others' for the same rows."""
    mine = score_predictions(ours)
    theirs = {name: score_predictions(found) for name, found in baselines.items()}
    comparisons = tuple(
        pair_scores(mine, scores, _in_a_sentence(name)) for name, scores in theirs.items()
    )
    notes = (*mine.notes, *(note for found in baselines.values() for note in found.notes))
    return ScoreTable({OURS: mine, **theirs}, comparisons, tuple(dict.fromkeys(notes)))


def pair_scores(ours: Scores, theirs: Scores, rival: str) -> PairedComparison:
    """Pair two models' scores. Both must be of the same rows in the same order."""
    return PairedComparison(
        rival,
        tuple(
            Difference.between(score, theirs[score.metric.key])
            for score in ours
            if score.metric.key in theirs and np.isfinite(score.value)
        ),
    )


def _cautions(scored: Scored) -> Iterator[str]:
    if scored.cases < 3 * FEW_ROWS:
        yield f"With only {counted(scored.cases, 'row')}, every score is a rough guess."
    counts = scored.counts
    if never := [name for name in counts if counts[name] and name not in scored.called]:
        missed = sum(counts[name] for name in never)
        yield (
            f"The model calls no row {alternatives(never, 4)}, so it misses every one of those "
            f"({counted(missed, 'row')}), however high its accuracy and rule agreement are. To "
            "find them, set a lower cut-off."
        )
    if absent := [name for name, count in counts.items() if not count]:
        yield f"No scored row is {listed(absent)}, so the scores say nothing about finding those."
    if rare := [name for name, count in counts.items() if 0 < count < FEW_ROWS]:
        each = " each" if len(rare) > 1 else ""
        yield (
            f"Fewer than {FEW_ROWS} scored rows{each} are {listed(rare)}, so AUC and balanced "
            "accuracy are less sure than they look."
        )


def _in_a_sentence(name: str) -> str:
    return name if name.startswith(("Poisson", "Tweedie")) else name.lower()
