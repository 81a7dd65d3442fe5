"""A later table's new rows, kept so that they can stand beside the training and held-out ones."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ntk_core.errors import InputError
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.validation import recognise
from ntk_core.evaluation.later_table import LaterTable, Reservoir, part_size
from ntk_core.evaluation.predictions import MOST_ROWS
from ntk_core.evaluation.sides import require_two_classes
from ntk_core.metrics.rows import LATER, UNTOLD, Rows
from ntk_core.tables.options import ReadOptions
from ntk_core.wording import counted


@dataclass(frozen=True, eq=False)
class LaterRows:
    """Rows from after training, whose ``y`` has a gap wherever the outcome is not known.

    Attributes:
        kind: `LATER`, or `UNTOLD` where some may be training rows.
        source: The file's name, if they came from one.
    """

    rows: Rows
    kind: str
    source: str
    notes: tuple[str, ...]


def read_later(
    model: Model,
    later: Any,
    options: ReadOptions | None = None,
    *,
    target: str | None = None,
    source: str = "",
) -> LaterRows:
    """Read a table or a file as monitoring does, and leave out the rows that training saw.

    Args:
        target: The outcomes' column, if it is there at all and not named as in training.
    """
    if isinstance(later, LaterRows):
        return later
    require_two_classes(model)
    if isinstance(later, str | os.PathLike):
        source = source or Path(later).name
    table = LaterTable(model, later, None, None, options, part_size(model), target)
    sample = Reservoir(MOST_ROWS)
    for part in table:
        sample.add(part)
    if sample.rows is None:
        raise InputError("The later table has no rows. Give one with at least one.")
    given, notes = replace(sample.rows, weights=sample.rows.weights.as_rows()), table.notes
    if len(given) < sample.seen:
        notes.append(f"These figures rest on a random {len(given):,} of the {sample.seen:,} rows.")
    rows, kind = _without_training_rows(model, given)
    if not rows:
        raise InputError(
            "The model was trained on every row of the later table. Give rows from after training."
        )
    if seen := given.weights.cases - rows.weights.cases:
        noun = "case" if rows.weights.are_counts else "row"
        notes.append(
            f"Left out: {counted(seen, noun)} that the model was trained on. Any held-out rows "
            "in that table cannot be told from later ones."
        )
    notes.append("Drift in their columns is for the monitoring report to show.")
    return LaterRows(rows, kind, source, tuple(dict.fromkeys(notes)))


def _without_training_rows(model: Model, given: Rows) -> tuple[Rows, str]:
    """The rows with an outcome are judged apart, since it helps to know them again."""
    is_known = given.y.notna().to_numpy()
    parts = [given.take(is_known), given.take(~is_known)]
    splits = [
        recognise(model, replace(part, y=part.y.infer_objects()), presumed_new=True)
        for part in parts
        if part
    ]
    # A part whose weights are all alike must keep them, beside the other's.
    new = [split.with_cases(split.held_weights) for split in splits]
    rows = new[0] if len(new) == 1 else new[0].followed_by(new[1])
    return rows, UNTOLD if any(split.kind == UNTOLD for split in splits) else LATER
