"""A two-class model on its training, held-out and later rows, side by side."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ntk_core.decisions.verdicts import give_verdicts
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.reference import Histogram, rounded
from ntk_core.evaluation.later_rows import LaterRows
from ntk_core.evaluation.predictions import Predictions, class_positions
from ntk_core.evaluation.scores import Scores, score_ranking
from ntk_core.evaluation.sides import Sides, json_ready, rate_text
from ntk_core.metrics.bootstrap import INTERVAL
from ntk_core.metrics.rows import TRAINING, UNTOLD
from ntk_core.metrics.scores import METRICS
from ntk_core.metrics.shift import stability_index
from ntk_core.wording import joined, quoted

_NO_OUTCOME = -1


@dataclass(frozen=True)
class Sample:
    """One kind of rows. A number is NaN where it cannot be had.

    Attributes:
        kind: As in `Predictions`.
        rows, with_outcome: Rows or cases. Every other number follows the weights.
        bad_rate, predicted: Of the rows with an outcome, the share that is bad and the mean
            probability of that.
        predicted_of_all, approved, referred, mean_score: Of all the rows.
        psi: The population stability index of the score, against the training rows.
        ranking: AUC, Gini and KS, where any row has an outcome.
    """

    kind: str
    title: str
    rows: int
    with_outcome: int
    bad_rate: float
    predicted: float
    predicted_of_all: float
    approved: float
    referred: float
    mean_score: float
    psi: float
    ranking: Scores | None

    def score_text(self, key: str) -> str:
        found = self.ranking
        return "–" if found is None or np.isnan(found[key].value) else str(found[key])

    def to_dict(self) -> dict[str, Any]:
        numbers = {key: value for key, value in vars(self).items() if key != "ranking"}
        return json_ready(numbers) | {"scores": self.ranking and self.ranking.to_dict()}


@dataclass(frozen=True)
class SideBySide:
    """The kinds of rows that are at hand: training, held-out, and last the later ones."""

    samples: tuple[Sample, ...]
    sides: Sides
    notes: tuple[str, ...]

    @property
    def title(self) -> str:
        kinds = dict.fromkeys("other" if own.kind == UNTOLD else own.kind for own in self.samples)
        return f"{joined(kinds).capitalize()} rows"

    @property
    def sentence(self) -> str:
        """How Gini moves from one kind of rows to the next. Empty without two to compare."""
        parts = [
            f"{sample.ranking['gini'].text} on {sample.ranking.basis}"
            for sample in self.samples
            if sample.ranking and np.isfinite(sample.ranking["gini"].value)
        ]
        return f"Gini is {', '.join(parts[:-1])} and {parts[-1]}." if len(parts) > 1 else ""

    @property
    def legend(self) -> str:
        """How to read `frame`."""
        return (
            f"{self.sides.approval_meaning} Brackets hold {INTERVAL}s. The shift is the population "
            "stability index (PSI) over the training rows' deciles. By custom, under 0.1 is small "
            "and over 0.25 large; a few hundred rows show some by chance."
        )

    def frame(self) -> pd.DataFrame:
        """Return a line for each measure and a column for each kind of rows, as text."""
        rows = [[name, *map(text, self.samples)] for name, text in self._lines()]
        return pd.DataFrame(rows, columns=["Measure", *(sample.title for sample in self.samples)])

    def to_dict(self) -> dict[str, Any]:
        samples = [sample.to_dict() for sample in self.samples]
        return {"bad": self.sides.bad, "samples": samples, "notes": list(self.notes)}

    def _lines(self) -> Iterator[tuple[str, Callable[[Sample], str]]]:
        yield "Rows", lambda own: f"{own.rows:,}"
        is_partial = any(own.with_outcome < own.rows for own in self.samples)
        if is_partial:
            yield "Rows with an outcome", lambda own: f"{own.with_outcome:,}"
        yield self.sides.bad_rate, lambda own: rate_text(own.bad_rate)
        if is_partial:
            yield "Mean predicted, with an outcome", lambda own: rate_text(own.predicted)
        of_all = "Mean predicted, all rows" if is_partial else "Mean predicted"
        yield of_all, lambda own: rate_text(own.predicted_of_all)
        yield self.sides.approval_rate, lambda own: rate_text(own.approved)
        if any(own.referred > 0 for own in self.samples):
            yield "Referral rate", lambda own: rate_text(own.referred)
        yield METRICS["gini"].name, lambda own: own.score_text("gini")
        yield METRICS["ks"].name, lambda own: own.score_text("ks")
        if np.isfinite(self.samples[0].mean_score):
            yield "Mean score", lambda own: f"{own.mean_score:.1f}"
        yield "Shift of the score (PSI)", lambda own: "–" if np.isnan(own.psi) else f"{own.psi:.3f}"


def side_by_side(
    model: Model, found: list[Predictions], later: LaterRows | None, knows_training: bool
) -> SideBySide:
    """Measure the training and held-out predictions that are ``found``, and any later rows.

    Args:
        knows_training: The training rows among them are most of the model's.
    """
    sides = Sides.of(model)
    usual = _training_scores(model, sides, found[0] if knows_training else None)
    titled = [(_title(own.kind, "Scored"), own) for own in found]
    if later is not None:
        titled.append((_title(later.kind, "Later"), _predict_later(model, later)))
    whose: dict[str, list[str]] = {}
    for title, own in titled:
        for note in own.notes:
            whose.setdefault(note, []).append(title)
    notes = [
        note if len(titles) == len(titled) else f"{joined(titles)}: {note}"
        for note, titles in whose.items()
    ]
    if usual is None:
        notes.append("The shift needs the training rows, which this table lacks.")
    samples = (_measure(title, own, sides, usual) for title, own in titled)
    return SideBySide(tuple(samples), sides, tuple(notes))


def _title(kind: str, untold: str) -> str:
    if kind == UNTOLD:
        return f"{untold} rows, which may include training rows"
    return f"{kind.capitalize()} rows"


def _training_scores(model: Model, sides: Sides, training: Predictions | None) -> Histogram | None:
    """Prefer the histogram in the model's file, so that the index is monitoring's."""
    reference = model.reference_
    if reference is not None and reference.predictions and reference.describes(model):
        return reference.predictions[sides.position]
    if training is None:
        return None
    return Histogram.of_numbers(rounded(training.values[:, sides.position]), training.weights)


def _predict_later(model: Model, later: LaterRows) -> Predictions:
    """The truth is `_NO_OUTCOME` where it is not known."""
    rows = later.rows
    found = give_verdicts(model, model.read_cells(rows.X))
    positions, truth = np.arange(len(rows)), class_positions(model, rows.y)
    source = f"From {quoted(later.source)}." if later.source else ""
    notes = tuple(filter(None, [" ".join([source, *later.notes]).strip(), rows.weights.sentence]))
    return Predictions.of(
        model, positions, truth, rows.weights, found.values, found.bounds, later.kind, notes
    )


def _measure(title: str, found: Predictions, sides: Sides, usual: Histogram | None) -> Sample:
    weights, chances, referred = found.weights, found.values[:, sides.position], found.referred
    known = found.take(np.flatnonzero(found.truth != _NO_OUTCOME))
    risks = known.values[:, sides.position]
    psi = np.nan
    if usual is not None and found.kind != TRAINING:
        # Rounded as the edges were, or the rows that tie with one would cross it.
        counts = usual.count(rounded(chances), weights.values) * weights.size / weights.total
        psi = stability_index(np.array(usual.counts), counts)
    return Sample(
        kind=found.kind,
        title=title,
        rows=weights.cases,
        with_outcome=known.weights.cases,
        bad_rate=known.weights.mean(known.truth == sides.position),
        predicted=known.weights.mean(risks),
        predicted_of_all=weights.mean(chances),
        approved=weights.mean((found.chosen != sides.position) & ~referred),
        referred=weights.mean(referred),
        mean_score=weights.mean(found.line.scores(found.values)) if found.line else np.nan,
        psi=psi,
        ranking=score_ranking(known, risks, sides.position) if len(known) else None,
    )
