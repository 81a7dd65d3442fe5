"""A model beside a later table: what has drifted and, where outcomes are known, how it scores."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import pandas as pd

from ntk_core.estimators.reference import HeldOutScores
from ntk_core.evaluation.drift import ColumnDrift, Drift
from ntk_core.evaluation.harm import has_worsened
from ntk_core.evaluation.performance import ClassPerformance, Performance
from ntk_core.explanations.scale import Scale
from ntk_core.metrics.bootstrap import INTERVAL, Score
from ntk_core.wording import counted, joined, listed, percent, quoted

_MOST_SENTENCES = 6


@dataclass(frozen=True, eq=False)
class Monitoring:
    """What `monitor` found.

    Attributes:
        columns: Those that drifted first, then by their index.
        predictions: The drift of the output that ``scale`` names. None where the model's file
            has no distribution to compare with.
        mean_before, mean: That output's mean in training, where it is known, and later.
        performance: On the later rows that have an outcome, if any has.
        followed: Of its scores, the one that is compared with the held-out one.
        held_out: The scores saved with the model, as far as they still apply.
        harm: A sentence for each way in which the outcomes show that the model has worsened.
        notes: What could not be done and why, and how the table was read.
        reading: The reader's own among those, which may quote cells.
    """

    rows: int
    target: str
    scale: Scale
    columns: tuple[ColumnDrift, ...]
    predictions: Drift | None
    mean_before: float | None
    mean: float
    performance: Performance | None
    followed: Score | None
    held_out: HeldOutScores | None
    harm: tuple[str, ...]
    notes: tuple[str, ...]
    reading: tuple[str, ...]

    @property
    def drifted(self) -> list[str]:
        """The names of the columns that changed by more than chance."""
        return [column.name for column in self.columns if column.drifted]

    @property
    def movers(self) -> list[ColumnDrift]:
        """The columns whose shift moved the mean prediction, furthest first."""
        # An effect is measured on 100 quantiles, whose rounding can give any column a little.
        least = {True: self.scale.resolution, False: 10 * self.scale.resolution}
        moved = [c for c in self.columns if abs(c.effect or 0) >= least[c.drifted]]
        return sorted(moved, key=lambda column: -abs(column.effect or 0))

    @property
    def score_fell(self) -> bool:
        """Whether the main score is below the held-out one by more than chance."""
        return self.followed is not None and has_worsened(self.followed, self.held_out)

    @property
    def needs_attention(self) -> bool:
        moved = self.predictions is not None and self.predictions.drifted
        return bool(self.drifted) or moved or bool(self.harm)

    @property
    def sentence(self) -> str:
        rows, columns = counted(self.rows, "row"), counted(len(self.columns), "column")
        if self.drifted:
            drift = (
                f"In {rows}, {len(self.drifted):,} of {columns} drifted: {listed(self.drifted)}."
            )
        else:
            moved = self.predictions is not None and self.predictions.drifted
            but = ", but the predictions do" if moved else ""
            drift = f"In {rows}, no column differs from training by enough to flag{but}."
        if self.performance is None:
            return f"{drift} No outcome of {quoted(self.target)} was found, so nothing was scored."
        return " ".join([*self.harm, drift])

    @property
    def prediction_sentence(self) -> str:
        scale, found = self.scale, self.predictions
        text = f"The mean {scale.subject} is {scale.value(self.mean)}"
        if found is None or self.mean_before is None:
            return f"{text}."
        verdict = "have drifted" if found.drifted else "are not flagged"
        return (
            f"{text}, against {scale.value(self.mean_before)} in training. "
            f"The predictions {verdict} (PSI {found.psi:.3f})."
        )

    @property
    def mover_sentence(self) -> str:
        parts = [
            f"{quoted(c.name)} ({self.scale.size(c.effect)} {'up' if c.effect > 0 else 'down'})"
            for c in self.movers
            if c.drifted and c.effect
        ]
        return f"The shifts that moved that mean most: {joined(parts[:3])}." if parts else ""

    @property
    def score_sentence(self) -> str:
        if self.performance is None:
            return ""
        text = self.performance.scores.ours.sentence
        if not (self.held_out and (pair := self._headlines)):
            return text
        now, (value, *interval) = pair
        text += f" It was {now.metric.show(value)} on {self.held_out.basis}"
        if not (interval and now.interval):
            return f"{text}."
        return f"{text}: {'a' if self.score_fell else 'no'} fall beyond what chance can give."

    @property
    def calibration_sentence(self) -> str:
        found = self.performance
        if isinstance(found, ClassPerformance):
            return found.calibration.sentence
        return found.by_level.sentence if found else ""

    @property
    def findings(self) -> tuple[str, ...]:
        """The sentences that follow ``sentence``."""
        changed = [column for column in self.columns if column.drifted][:_MOST_SENTENCES]
        sentences = (
            *(f"{quoted(column.name)}: {'; '.join(column.changes)}." for column in changed),
            self.prediction_sentence,
            self.mover_sentence,
            self.score_sentence,
            self.calibration_sentence,
        )
        return tuple(filter(None, sentences))

    @property
    def legend(self) -> str:
        """How to read `frame`."""
        return (
            "PSI is the population stability index. New levels and values out of range are shares "
            "of the later rows. The effect is how far the column's shift moved the mean "
            f"{self.scale.subject}."
        )

    def frame(self) -> pd.DataFrame:
        """Return a row per column, as text for display."""
        unit = f", {self.scale.points}" if self.scale.is_probability else ""
        return pd.DataFrame(
            {
                "Column": column.name,
                "Drifted": "Yes" if column.drifted else "",
                "PSI": f"{column.psi:.3f}",
                "Gaps, training": percent(column.gaps_before),
                "Gaps, later": percent(column.gaps),
                "New levels": percent(column.unseen),
                "Out of range": percent(column.out_of_range),
                f"Effect{unit}": self._effect_text(column),
            }
            for column in self.columns
        )

    def score_frame(self) -> pd.DataFrame:
        """Return a row per score, later and held out, as text. Empty without outcomes."""
        if self.performance is None:
            return pd.DataFrame()
        scores = self.performance.scores.ours
        table = {
            "Score": [score.metric.name for score in scores],
            f"On {scores.basis} ({INTERVAL})": [str(score) for score in scores],
        }
        if saved := self.held_out:
            table[f"On {saved.basis}"] = [_saved_text(saved, score) for score in scores]
        return pd.DataFrame(table)

    def to_dict(self) -> dict[str, Any]:
        """Return what ``ntk monitor --json`` prints."""
        found, saved = self.performance, self.held_out
        calibration: dict[str, Any] | None = None
        if isinstance(found, ClassPerformance):
            stated = found.calibration
            calibration = {"class": stated.label, "gap": stated.gap, "holds": bool(stated.holds)}
            calibration["actual_rate"] = float(stated.observed @ stated.shares)
        means = {"class": self.scale.label, "training_mean": self.mean_before, "mean": self.mean}
        untested: dict[str, Any] = {
            "psi": None,
            "p_value": None,
            "drifted": None,
            "changes": [],
            "bins": [],
        }
        return {
            "rows": self.rows,
            "drifted": self.drifted,
            "columns": {column.name: column.to_dict() for column in self.columns},
            "predictions": means | (self.predictions.to_dict() if self.predictions else untested),
            "scored_rows": found.scores.ours.rows if found else 0,
            "scores": found and found.scores.ours.to_dict(),
            "held_out_scores": saved
            and {
                key: dict(zip(("value", "low", "high"), (*numbers, None, None), strict=False))
                for key, numbers in saved.scores.items()
            },
            "score_fell": self.score_fell,
            "harm": list(self.harm),
            "needs_attention": bool(self.needs_attention),
            "calibration": calibration,
            "findings": [self.sentence, *self.findings],
            "notes": list(self.notes),
        }

    @property
    def _headlines(self) -> tuple[Score, tuple[float, ...]] | None:
        if (now := self.followed) is None or self.held_out is None:
            return None
        saved = self.held_out.scores.get(now.metric.key)
        return (now, saved) if saved else None

    def _effect_text(self, column: ColumnDrift) -> str:
        if column.effect is None:
            return "–"
        is_felt = abs(column.effect) >= self.scale.resolution
        return self.scale.signed(column.effect) if is_felt else "0"


def _saved_text(saved: HeldOutScores, score: Score) -> str:
    value, *ends = [*map(score.metric.show, saved.scores.get(score.metric.key, ()))] or ["–"]
    return f"{value} ({' to '.join(ends)})" if ends else value
