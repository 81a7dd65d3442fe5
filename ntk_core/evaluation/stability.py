"""Which columns, decisions and reasons survive training the model again.

Shapes: R refits, N example rows, C columns, P outputs (classes, or one).
"""

from __future__ import annotations

from dataclasses import asdict, dataclass
from functools import partial
from typing import Any
from zlib import crc32

import numpy as np
import pandas as pd
from pydantic import TypeAdapter, ValidationError
from sklearn.base import is_classifier

from ntk_core._typing import Floats
from ntk_core.decisions.verdicts import class_names, cutoff_in_force
from ntk_core.errors import InputError
from ntk_core.estimators.fitted import Model, require_model
from ntk_core.estimators.score_lines import pass_mark
from ntk_core.estimators.validation import (
    labelled_rows,
    sample_of,
)
from ntk_core.evaluation.refits import RefitListener, class_map, refit, rows_to_refit, run_all
from ntk_core.explanations.shapley.values import attribute
from ntk_core.metrics.rows import Rows
from ntk_core.metrics.splits import sample_positions
from ntk_core.tables.conform import require_columns
from ntk_core.trees.history import edits_text
from ntk_core.wording import brief_number, counted, listed, number_text, quoted, threshold_text

REFITS = 10
MOST_REFITS = 100
TOP_COLUMNS = 5
TOP_REASONS = 3
HOLDS = 0.8
"""A column holds if it is among the top ones in this share of the refits."""

_EXAMPLES = 100
_RESAMPLED = 0.8
_MOST_LISTED = 15


@dataclass(frozen=True)
class ColumnStability:
    """One column over the refits.

    Attributes:
        importance: Its mean absolute Shapley value in the model itself.
        low, middle, high: The least, the median and the greatest of that over the refits.
        used, in_top: The refits in which it has an effect, and is among the top columns.
        main_reason: The example rows whose main reason it is, in the model itself.
        reason_holds: How often a refit keeps it among those rows' top reasons.
    """

    name: str
    importance: float
    low: float
    middle: float
    high: float
    used: int
    in_top: int
    main_reason: int
    reason_holds: float | None


@dataclass(frozen=True)
class Agreement:
    """How far one kind of refit agrees with the model, over the example rows.

    Attributes:
        decisions: The share that keep their class; for regression, a prediction's mean move.
        reasons: The share whose main reason stays among the top ones. None with no reasons.
    """

    change: str
    refits: int
    decisions: float
    reasons: float | None


@dataclass(frozen=True)
class Stability:
    """The result, in plain numbers, so that it can be kept as JSON.

    Attributes:
        columns: The model's most important first, then any that lead only in refits.
        model_state: The merges and the cut-off of the model that the refits were held against.
        signature: The same as numbers, which also tell two edits of one size apart.
    """

    classifies: bool
    refits: int
    columns: tuple[ColumnStability, ...]
    agreements: tuple[Agreement, ...]
    method: str
    model_state: str
    signature: tuple[float, ...] = ()

    def staleness(self, model: Model) -> str:
        """Return a warning if ``model`` is no longer the one that was checked, else nothing."""
        now = model_state(model)
        if now != self.model_state:
            change = f"had {self.model_state} when this was checked. It now has {now}"
        elif self.signature and not np.allclose(self.signature, _signature(model), 1e-9, 0):
            change = "has been edited since this was checked"
        else:
            return ""
        return f"This is out of date: the model {change}."

    @property
    def basis(self) -> str:
        return f"{self.method} The model had {self.model_state}."

    @property
    def column_sentence(self) -> str:
        leading = [column for column in self.columns[:TOP_COLUMNS] if column.importance]
        if not leading:
            return "The model uses no column, so it has no reasons that could hold."
        needed = int(np.ceil(HOLDS * self.refits))
        firm = [column.name for column in leading if column.in_top >= needed]
        loose = [column.name for column in leading if column.name not in firm]
        test = f"among the top {TOP_COLUMNS} in at least {needed} of {self.refits} refits"
        if not firm:
            return f"None of the leading columns holds, that is, stays {test}."
        rest = f" Do not build a case on the rank of {listed(loose)}." if loose else ""
        return f"{listed(firm)} {'holds' if len(firm) == 1 else 'hold'}, staying {test}.{rest}"

    @property
    def sentences(self) -> tuple[str, ...]:
        return self.column_sentence, *map(self._agreement_sentence, self.agreements)

    def _agreement_sentence(self, found: Agreement) -> str:
        if self.classifies:
            kept = f"{found.decisions:.0%} of the decisions stay the same"
        else:
            kept = f"a prediction moves by {brief_number(found.decisions)} on average"
        if found.reasons is not None:
            kept += (
                f", and a row's main reason stays among its top {TOP_REASONS} in "
                f"{found.reasons:.0%} of cases"
            )
        return f"With {found.change}, {kept}."

    def frame(self) -> pd.DataFrame:
        """Return a row per column, as text."""
        rows = [
            (
                column.name,
                f"{column.used} of {self.refits}",
                f"{column.in_top} of {self.refits}",
                counted(column.main_reason, "row"),
                "–" if column.reason_holds is None else f"{column.reason_holds:.0%}",
            )
            for column in self.columns
        ]
        titles = ["Used in", f"Top {TOP_COLUMNS} in", "Main reason for", "That reason holds"]
        return pd.DataFrame(rows, columns=["Column", *titles])

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @staticmethod
    def from_dict(kept: object) -> Stability:
        try:
            return TypeAdapter(Stability).validate_python(kept)
        except ValidationError:
            raise InputError("The kept stability result is damaged. Run the check again.") from None


def measure_stability(
    model: Model,
    X: Any,
    y: Any,
    examples: Any = None,
    refits: int = REFITS,
    *,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    progress: RefitListener | None = None,
) -> Stability:
    """Refit on the training rows ``X``: by turns with a new seed, and on a resample too.

    Args:
        examples: Rows whose decisions and reasons are compared, best held-out ones. None takes X.
    """
    require_model(model)
    if not 2 <= refits <= MOST_REFITS:
        raise InputError(f"{refits} refits cannot be run. Choose from 2 to {MOST_REFITS}.")
    given, names = labelled_rows(model, X, y, sample_weight), model.encoder_.names
    shown = given.X if examples is None or not len(examples) else model.as_table(examples)
    require_columns(shown, names)
    rows, _, notes = rows_to_refit(model, given)
    shown = shown[names].iloc[sample_positions(len(shown), _EXAMPLES)]
    task = partial(_refit_and_explain, model, rows, shown)
    found = run_all([partial(task, turn) for turn in range(refits)], n_jobs, progress)
    method = (
        f"The model was trained {refits} more times with new seeds, {refits // 2} of them on a "
        f"random {_RESAMPLED:.0%} of the rows, and compared on {counted(len(shown), 'row')}."
    )
    method = " ".join(filter(None, [method, rows.weights.sentence, *notes]))
    return _summarise(model, [_explain(model, model, shown), *found], method)


def model_state(model: Model) -> str:
    """Name the edits that a stability result depends on."""
    merges = edits_text(model) or "no merges"
    cutoff = cutoff_in_force(model) if is_classifier(model) else None
    if cutoff is None:
        return merges
    if model.gp_.scale is not None:
        return f"{merges} and a cut-off at a score of {number_text(pass_mark(model))}"
    # One half between two classes is the same line from either side.
    label = f" on {quoted(class_names(model)[cutoff.positive])}" if model.cutoff_ else ""
    return f"{merges} and a cut-off of {threshold_text(cutoff.threshold)}{label}"


def _signature(model: Model) -> tuple[float, ...]:
    latent = model.latent_mean(model.background_cells_)
    cutoff = cutoff_in_force(model) if is_classifier(model) else None
    # A correction may touch only a rare level, which no background row has.
    corrections = (float(crc32(step.text.encode()) % 10**6) for step in model.corrections)
    return float(np.abs(latent).sum()), cutoff.threshold if cutoff else 0.0, *corrections


def _refit_and_explain(
    model: Model, rows: Rows, shown: pd.DataFrame, turn: int
) -> tuple[Floats, Floats]:
    seed = model.seed_ + 1 + turn
    # Not a bootstrap: training checks itself on rows it sets aside, and copies would fool it.
    kept = sample_of(model, rows, _RESAMPLED if turn % 2 else 1, seed)
    return _explain(refit(model, kept, seed), model, shown)


def _explain(fitted: Model, model: Model, shown: pd.DataFrame) -> tuple[Floats, Floats]:
    """Return (N, P) predictions and (N, C, P) Shapley values, in ``model``'s terms."""
    background = fitted.read_cells(model.background_)
    found = attribute(fitted, fitted.read_cells(shown), background, rough=True)
    outputs = class_map(fitted, model) if is_classifier(model) else np.eye(1)
    values = np.zeros((*shown.shape, outputs.shape[1]))
    values[:, shown.columns.get_indexer(fitted.encoder_.names)] = found.values @ outputs
    return found.predictions @ outputs, values


def _summarise(model: Model, explained: list[tuple[Floats, Floats]], method: str) -> Stability:
    """The first explanation is the model's own."""
    predictions, values = (np.stack(part) for part in zip(*explained, strict=True))
    importance, rows = np.abs(values).mean((1, 3)), np.arange(values.shape[1])
    if classifies := is_classifier(model):
        chosen = model.decide(predictions)
        alike = chosen[1:] == chosen[0]
        strength = np.stack([each[rows, :, chosen[0]] for each in values])
        same_way = strength > 0
    else:
        alike = np.abs(predictions[1:] - predictions[0])
        strength, same_way = np.abs(values[..., 0]), (values * values[0] > 0)[..., 0]
    main, has_reason = strength[0].argmax(1), strength[0].max(1) > 0
    held = (_is_top(strength, TOP_REASONS) & same_way)[1:, rows, main]
    in_top = _is_top(importance[1:], TOP_COLUMNS).sum(0)
    order = np.lexsort((-importance[1:].mean(0), -importance[0]))
    ranked = [
        c for n, c in enumerate(order) if in_top[c] or (n < _MOST_LISTED and importance[0, c])
    ]
    columns = tuple(
        ColumnStability(
            model.encoder_.names[c],
            float(importance[0, c]),
            low=float(importance[1:, c].min()),
            middle=float(np.median(importance[1:, c])),
            high=float(importance[1:, c].max()),
            used=int(np.count_nonzero(importance[1:, c])),
            in_top=int(in_top[c]),
            main_reason=int((leads := has_reason & (main == c)).sum()),
            reason_holds=_share(held[:, leads]),
        )
        for c in ranked
    )
    agreements = tuple(
        Agreement(
            change,
            len(alike[turn::2]),
            float(alike[turn::2].mean()),
            _share(held[turn::2, has_reason]),
        )
        for turn, change in enumerate(("a new seed alone", "a new seed and other rows"))
    )
    state = model_state(model), _signature(model)
    return Stability(classifies, len(alike), columns, agreements, method, *state)


def _is_top(sizes: Floats, count: int) -> np.ndarray:
    """Flag the ``count`` largest along the last axis. A zero is never among them."""
    return (np.argsort(np.argsort(-sizes, axis=-1), axis=-1) < count) & (sizes > 0)


def _share(flags: np.ndarray) -> float | None:
    return float(flags.mean()) if flags.size else None
