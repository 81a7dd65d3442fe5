"""One row's decision, with all that someone needs to defend it."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ntk_core._typing import Floats
from ntk_core.decisions.adverse import AdverseReason, adverse_class, find_adverse, reasons_basis
from ntk_core.decisions.recourse import Aim, Recourse, find_recourse
from ntk_core.decisions.verdicts import REFER, cutoff_in_force, give_verdicts
from ntk_core.decisions.worksheet import Worksheet, work_out
from ntk_core.errors import InputError
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.referrals import ByInterval
from ntk_core.estimators.score_lines import pass_mark
from ntk_core.explanations.cell_text import cell_text
from ntk_core.explanations.precedents import Casebook, Precedent
from ntk_core.explanations.reasons import Reason, give_reasons
from ntk_core.explanations.routes import Ledger, trace
from ntk_core.explanations.scale import Scale
from ntk_core.explanations.shapley.values import attribute
from ntk_core.explanations.unfamiliar import find_unfamiliar
from ntk_core.features.columns import UNSEEN
from ntk_core.metrics.scores import LEVEL
from ntk_core.tables.conform import as_levels
from ntk_core.tables.levels import label_text
from ntk_core.tables.naming import is_named_id
from ntk_core.wording import joined, number_text, percent, quoted, threshold_text

_MOST_REASONS, _MAIN_REASONS, _COUNTER_REASONS = 40, 4, 2
_PRECEDENTS = 5


@dataclass(frozen=True, eq=False)
class Decision:
    """What the model says about one row, and why.

    Attributes:
        name: What to call the row, such as "Row 17".
        identity: Its id, such as "loan_id L0016", or empty where the table has none.
        cells: (C,). The row, as the model reads it.
        values: Those cells as text, by column.
        seen: The model was trained on this row.
        classes: Empty for regression.
        predictions: (P,). Each class's probability, or the one predicted value.
        bounds: (P, 2), at `LEVEL`.
        scale: The output that ``value``, ``base``, the reasons and the recourse are about.
        label: The predicted class, for a referred row too. Empty for regression.
        base: The prediction for a typical row. With the reasons and ``rest`` it makes ``value``.
        reasons: Those for the predicted class, then those against, each the strongest first.
        adverse: What counts against a row of the adverse class, and ``adverse_basis`` from what.
        is_close: The interval leaves room for another decision.
        by_interval: Referrals follow the intervals, and not a band around the cut-off.
        score, pass_mark: Where the model has a scale, the row's and the lowest that passes.
        worksheet: Where the model is a scorecard, the sum that decides.
        exposure: The column to which the prediction and ``base`` are in proportion, if any.
        precedents: Empty without the training rows.
    """

    name: str
    identity: str
    cells: Floats
    values: dict[str, str]
    seen: bool
    classes: tuple[str, ...]
    predictions: Floats
    bounds: Floats
    scale: Scale
    label: str
    referred: bool
    cutoff: Cutoff | None
    base: float
    reasons: tuple[Reason, ...]
    adverse: tuple[AdverseReason, ...]
    adverse_basis: str
    is_close: bool
    by_interval: bool
    ledger: Ledger
    recourse: Recourse
    precedents: tuple[Precedent, ...]
    precedent_note: str
    warnings: tuple[str, ...]
    exposure: str | None = None
    score: float | None = None
    pass_mark: float | None = None
    worksheet: Worksheet | None = None

    @property
    def value(self) -> float:
        return float(self.predictions[self.scale.output])

    @property
    def rest(self) -> float:
        """The joint effect of the columns that are too weak to be among the reasons."""
        return self.value - self.base - sum(reason.effect for reason in self.reasons)

    @property
    def verdict(self) -> str:
        """A class's name or `REFER`. For regression, the prediction."""
        return REFER if self.referred else self.label or self.value_text

    @property
    def headline(self) -> str:
        return f"{self.name}: {self.verdict}"

    @property
    def value_text(self) -> str:
        return self.scale.value(self.value)

    @property
    def interval_text(self) -> str:
        return " to ".join(self.scale.value(end) for end in self.bounds[self.scale.output])

    @property
    def cutoff_text(self) -> str:
        """Such as "16.7%", or a score. Empty where no cut-off decides."""
        if self.pass_mark is not None:
            return number_text(self.pass_mark) if np.isfinite(self.pass_mark) else "none"
        return "" if self.cutoff is None else threshold_text(self.cutoff.threshold)

    @property
    def cutoff_title(self) -> str:
        """Of many classes, the cut-off's need not be the one whose chance stands beside it."""
        if self.cutoff is None or len(self.classes) == 2:
            return "Cut-off"
        return f"Cut-off for {quoted(self.classes[self.cutoff.positive])}"

    @property
    def summary(self) -> str:
        """The prediction, its interval and how they lead to the verdict."""
        start = f"The {self.scale.subject} is {self.value_text}"
        if self.exposure is not None:
            rate = self.scale.value(self.value / self.cells[-1])
            own = f"{self.exposure} of {self.values[self.exposure]}"
            start += f" for its {own}, a rate of {rate} per unit"
        if not self.classes:
            share = f"{'At least ' * (not self.bounds.min())}{LEVEL:.0%}"
            if not self.bounds.any():
                return f"{start}. {share} of such rows have none at all."
            return f"{start}. {share} of such rows lie between {self._between}."
        return f"{start}, with a {LEVEL:.0%} interval of {self.interval_text}. {self._grounds}"

    @property
    def main_reasons(self) -> dict[str, tuple[Reason, ...]]:
        """The few reasons to put in words, under their headings. Both sides get a say."""
        groups = {"The main reasons": self.reasons[: _MAIN_REASONS + 1]}
        if self.classes:
            label = quoted(self.label)
            groups = {
                f"For {label}": tuple(r for r in self.reasons if r.supports)[:_MAIN_REASONS],
                f"Against {label}": tuple(r for r in self.reasons if not r.supports)[
                    :_COUNTER_REASONS
                ],
            }
        return {heading: reasons for heading, reasons in groups.items() if reasons}

    @property
    def precedent_summary(self) -> str:
        """What became of the precedents."""
        outcomes = pd.Series([precedent.outcome for precedent in self.precedents])
        if outcomes.empty:
            return ""
        start = f"the {len(outcomes)} most similar training rows"
        note = f" {self.precedent_note}".rstrip()
        if not self.classes:
            low, high = (self.scale.value(float(end)) for end in (outcomes.min(), outcomes.max()))
            return f"In {start}, {self.scale.target} ran from {low} to {high}.{note}"
        counts = outcomes.map(label_text).value_counts().items()
        parts = (f"{n} {'was' if n == 1 else 'were'} {quoted(label)}" for label, n in counts)
        weights = pd.Series([precedent.weight for precedent in self.precedents])
        if weights.nunique() > 1:
            shares = weights.groupby(outcomes.map(label_text)).sum() / weights.sum()
            weighed = (f"{percent(share)} {quoted(label)}" for label, share in shares.items())
            note = f" By the cases that they stand for, that is {joined(weighed)}.{note}"
        return f"Of {start}, {joined(parts)}.{note}"

    @property
    def adverse_title(self) -> str:
        when = "if the person decides on" if self.referred else "for"
        return f"Reasons to give {when} {quoted(self.label)}"

    def adverse_table(self) -> pd.DataFrame:
        """Return the adverse reasons as text, on a scorecard with the points that each loses."""
        rows = [(reason.code, reason.text) for reason in self.adverse]
        table = pd.DataFrame(rows, columns=["Code", "Reason"])
        if (sheet := self.worksheet) is not None:
            table.insert(1, "Points lost", [sheet.number(reason.effect) for reason in self.adverse])
        return table

    def outcome_text(self, outcome: Any) -> str:
        return label_text(outcome) if self.classes else self.scale.value(float(outcome))

    def compared_with(self, before: Decision) -> str:
        """Say what the same row came to before it was changed."""
        was = self.scale.value(before.predictions[self.scale.output])
        verdict = f", and the verdict {quoted(before.verdict)}" if self.classes else ""
        return f"Without the changes it was {was}{verdict}."

    def changes_from(self, before: Decision) -> dict[str, str]:
        """Return the earlier value of each column that differs."""
        return {name: old for name, old in before.values.items() if old != self.values[name]}

    def precedent_table(self, columns: int = 4) -> pd.DataFrame:
        """Return this row above its precedents, as text, in the columns of its main reasons."""
        strongest = sorted(self.reasons, key=lambda reason: -abs(reason.effect))[:columns]
        names = [*filter(None, [self.exposure]), *(reason.column for reason in strongest)]
        rows = [["This row", "", "", *(self.values[name] for name in names)]]
        for found in self.precedents:
            start = [
                row_name(found.row),
                f"{found.similarity:.0%}",
                self.outcome_text(found.outcome),
            ]
            rows.append([*start, *(found.values[name] for name in names)])
        own = ("Row", "Similarity", "Outcome")
        heads = (f"{name} (column)" if name in own else name for name in names)
        return pd.DataFrame(rows, columns=[*own, *heads])

    @property
    def _between(self) -> str:
        return self.interval_text.replace(" to ", " and ")

    @property
    def _grounds(self) -> str:
        label, standing = quoted(self.label), self._standing
        if self.referred:
            why = "That is so near to another decision that a person should decide."
            if self.by_interval:
                why = "Its interval leaves room for another decision, so a person should decide."
            return f"{standing}. {why} The model leans to {label}."
        close = (
            " It is a close call: the interval leaves room for another." if self.is_close else ""
        )
        return f"{standing}, so the verdict is {label}.{close}"

    @property
    def _standing(self) -> str:
        """Where the row stands to the cut-off, or among the classes."""
        if self.score is not None and self.pass_mark is not None:
            score = f"Its score of {number_text(self.score)}"
            if np.isinf(self.pass_mark):
                return f"{score} gets the same verdict as any other"
            side = "reaches" if self.score >= self.pass_mark else "is below"
            return f"{score} {side} the cut-off of {self.cutoff_text}"
        if self.cutoff is not None and self.cutoff.positive == self.scale.output:
            side = "above" if self.value >= self.cutoff.threshold else "below"
            return f"The chance is {side} the cut-off of {self.cutoff_text}"
        likeliest = f"{quoted(self.label)} is the likeliest class"
        if self.cutoff is None:
            return likeliest
        watched = quoted(self.classes[self.cutoff.positive])
        return f"{likeliest} once {watched} misses its cut-off of {self.cutoff_text}"


def decide(
    model: Model,
    row: Any,
    *,
    name: str | None = None,
    fixed: Collection[str] | None = None,
    aim: Aim | None = None,
    casebook: Casebook | None = None,
) -> Decision:
    """Explain one row.

    Args:
        row: A table of one row.
        name: What to call it. By default its index label, counted from 1.
        fixed: The columns that a counterfactual may not change. None fixes the sensitive ones.
        aim: What the counterfactuals should achieve. By default, any other class.
        casebook: The training rows, for precedents and to rule out impossible changes.
    """
    frame = model.as_table(row)
    if len(frame) != 1:
        raise InputError(f"A decision is about one row, and there are {len(frame)}. Pick one.")
    cells = model.read_cells(frame)
    result, found = give_verdicts(model, cells), attribute(model, cells)
    scale = Scale.of(model, result.shown[0])
    training = None if casebook is None else casebook.cells
    itself = frame.index[0]
    adverse = () if adverse_class(model) is None else find_adverse(model, cells[0])
    unfamiliar = find_unfamiliar(model, frame, cells).get(0, ())
    return Decision(
        name=name or row_name(itself),
        identity=_identity(model, frame),
        cells=cells[0],
        values={
            column.name: (
                str(frame[column.name].iloc[0])
                if column.kind == "level" and cell == UNSEEN
                else cell_text(column, cell)
            )
            for column, cell in zip(model.encoder_.columns, cells[0], strict=True)
        },
        seen=bool(model.seen(frame)[0]),
        classes=result.classes,
        predictions=result.values[0],
        bounds=result.bounds[0],
        scale=scale,
        label=result.leanings[0],
        referred=bool(result.referred[0]),
        cutoff=cutoff_in_force(model) if result.classes else None,
        base=float(found.base[0, scale.output]),
        reasons=give_reasons(model, cells, found, result.shown, result.chosen, _MOST_REASONS)[0],
        adverse=adverse,
        adverse_basis=reasons_basis(model) if adverse else "",
        is_close=bool(result.close[0]),
        by_interval=bool(result.classes) and isinstance(model.referrals_, ByInterval),
        ledger=trace(model, cells[0], scale),
        recourse=find_recourse(model, cells[0], scale, aim or Aim(), fixed, training),
        precedents=casebook.nearest(model, cells[0], _PRECEDENTS, itself) if casebook else (),
        precedent_note=casebook.note if casebook else "",
        warnings=tuple(filter(None, (*unfamiliar, model.interval_caution))),
        exposure=model.exposure_column,
        score=float(model.latent_mean(cells)[0, 0]) if model.gp_.scale else None,
        pass_mark=pass_mark(model) if model.gp_.scale else None,
        worksheet=work_out(model, cells[0], bool(adverse)) if model.is_scorecard else None,
    )


def row_name(label: Hashable) -> str:
    """Return "Row 1" for the first row of a table."""
    return f"Row {label + 1 if isinstance(label, int | np.integer) else label}"


def id_column(model: Model, names: Iterable[Hashable]) -> str | None:
    """Return the column of a table that tells its rows apart, by its name or by its values."""
    spare = [str(name) for name in names if name not in model.encoder_.names]
    spare.sort(key=lambda name: name not in model.fingerprints_.id_columns)
    found = (name for name in spare if model.set_aside_.get(name, "").startswith("An id"))
    return next(found, None) or next(filter(is_named_id, spare), None)


def rows_with(ids: pd.Series, typed: str) -> pd.Index:
    """Return the index labels of the rows with an id, whatever its case, spacing and zeros."""
    wanted = typed.strip()
    return ids.index[np.asarray(as_levels(ids, known=[wanted]) == wanted)]


def _identity(model: Model, row: pd.DataFrame) -> str:
    name = id_column(model, row.columns)
    if name is None or pd.isna(value := row[name].iloc[0]):
        return ""
    return f"{name} {label_text(value)}"
