"""Two models side by side, and whether their scores can be set against each other at all."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from ntk_core.decisions.sensitive import sensitive_use, used_columns
from ntk_core.decisions.verdicts import class_names
from ntk_core.estimators.fitted import Model
from ntk_core.evaluation.model_report import ModelReport
from ntk_core.evaluation.scores import OURS, ScoreTable, pair_scores
from ntk_core.wording import listed, quoted

OTHER = "The other model"


@dataclass(frozen=True, eq=False)
class Comparison:
    """Ours against another.

    Attributes:
        same_rows: Both answered the same question on the same rows, so differences are paired.
        facts: Each model's size and columns, as text, in the columns of the scores' frame.
    """

    ours: ModelReport
    theirs: ModelReport
    scores: ScoreTable
    same_rows: bool
    sentences: tuple[str, ...]
    facts: pd.DataFrame

    def frame(self) -> pd.DataFrame:
        return pd.concat([self.scores.frame(), self.facts], ignore_index=True)


def compare(first: ModelReport, second: ModelReport, other: str = OTHER) -> Comparison:
    """Score both. Where they have the same classes, both decide by the first one's cut-off."""
    same_question = _question(first.model) == _question(second.model)
    notes = []
    if same_question and is_classifier(first.model) and first.model.cutoff_ != second.model.cutoff_:
        second = second.with_model(second.model.with_cutoff(first.model.cutoff_))
        notes.append("Both decide by this model's cut-off here, so that the comparison is fair.")
    ours, theirs = first.predictions, second.predictions
    scores = {OURS: first.scores, other: second.scores}
    notes += [note for found in scores.values() for note in found.notes]
    same_rows = (
        same_question
        and np.array_equal(ours.truth, theirs.truth)
        and np.array_equal(ours.weights.values, theirs.weights.values)
        and _same_table(first.scored.X, second.scored.X)
    )
    paired = (pair_scores(scores[OURS], scores[other], other.lower()),) if same_rows else ()
    if paired:
        sentences = [paired[0].sentence]
        if ours.classes:
            differ = ours.weights.mean(ours.chosen != theirs.chosen)
            sentences.append(f"They decide differently on {differ:.1%} of the {ours.basis}.")
    elif same_question:
        sentences = [
            f"These were not scored on the same rows ({ours.basis} against {theirs.basis}), so a "
            "gap may come from the rows and not from the models."
        ]
    else:
        sentences = [
            f"These answer different questions, {_question(first.model, 5)} and "
            f"{_question(second.model, 5)}, so their scores cannot say which is better."
        ]
    facts = pd.DataFrame({OURS: _facts(first.model), other: _facts(second.model)})
    return Comparison(
        first,
        second,
        ScoreTable(scores, paired, tuple(dict.fromkeys(notes))),
        same_rows,
        tuple(sentences),
        facts.reset_index(names="Score"),
    )


def _question(model: Model, most: int = 1000) -> str:
    answers = listed(class_names(model), most) if is_classifier(model) else "a number"
    return f"{quoted(model.target_name_)} ({answers})"


def _same_table(first: pd.DataFrame, second: pd.DataFrame) -> bool:
    """One table may lack some of the other's columns, as after leaving a column out."""
    shared = first.columns.intersection(second.columns)
    if len(shared) < min(first.shape[1], second.shape[1]):
        return False
    return first[shared].reset_index(drop=True).equals(second[shared].reset_index(drop=True))


def _facts(model: Model) -> dict[str, str]:
    return {
        "Preset": model.preset,
        "Training rows": f"{model.n_rows_:,}",
        "Nodes in trees": f"{len(model.gp_.shape.node_index):,}",
        "One-column terms": f"{len(model.gp_.terms):,}",
        "Columns used": f"{len(used_columns(model)):,}",
        "Columns with a direction": listed(model.directions_) or "none",
        "Sensitive columns used": listed(sensitive_use(model).used) or "none",
    }
