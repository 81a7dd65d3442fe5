"""Several models' scores side by side, and whether the first is really the better."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from ntk_core.evaluation.predictions import Predictions
from ntk_core.evaluation.scores import Scores, score_predictions
from ntk_core.metrics.bootstrap import INTERVAL, Score, estimate_dict, percentile_interval
from ntk_core.metrics.scores import Metric

OURS = "This model"

Outcome = Literal["better", "worse", "unclear"]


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
    def outcome(self) -> Outcome:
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
class Contest:
    """Our model against one rival. The first difference is in the headline score."""

    rival: str
    differences: tuple[Difference, ...]

    @property
    def outcome(self) -> Outcome:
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
class Scorecard:
    """Scores by model name, ours first, and a contest with each rival that met the same rows."""

    models: dict[str, Scores]
    contests: tuple[Contest, ...]
    notes: tuple[str, ...]

    @property
    def ours(self) -> Scores:
        return next(iter(self.models.values()))

    @property
    def sentences(self) -> tuple[str, ...]:
        return tuple(contest.sentence for contest in self.contests)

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
                for name, found in zip(list(self.models)[1:], self.contests, strict=False)
            },
        }


def score_against(ours: Predictions, baselines: Mapping[str, Predictions]) -> Scorecard:
    """Score our predictions beside others' for the same rows."""
    mine = score_predictions(ours)
    theirs = {name: score_predictions(found) for name, found in baselines.items()}
    contests = tuple(contest(mine, scores, name.lower()) for name, scores in theirs.items())
    notes = (*mine.notes, *(note for found in baselines.values() for note in found.notes))
    return Scorecard({OURS: mine, **theirs}, contests, tuple(dict.fromkeys(notes)))


def contest(ours: Scores, theirs: Scores, rival: str) -> Contest:
    """Pair two models' scores. Both must be of the same rows in the same order."""
    return Contest(
        rival,
        tuple(
            Difference.between(score, theirs[score.metric.key])
            for score in ours
            if score.metric.key in theirs and np.isfinite(score.value)
        ),
    )
