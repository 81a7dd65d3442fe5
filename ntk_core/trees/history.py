"""Go back through a model's merges and corrections, by repeating them on the model as trained."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from itertools import accumulate

from ntk_core.errors import InputError
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import require_model
from ntk_core.estimators.step import Step
from ntk_core.trees.corrections.corrector import corrected
from ntk_core.trees.merging import M, merged
from ntk_core.wording import counted, joined


def undo(model: M) -> M:
    """Return the model as it was before the last step of ``history_``, with today's cut-off."""
    require_model(model)
    if not model.history_:
        raise InputError("There is nothing to undo: the model's history is empty.")
    *_, last = accumulate(model.history_[:-1], repeat, initial=starting_point(model))
    return last


def stages(model: M) -> Iterator[M]:
    """Yield the model before its first step, and after each."""
    return accumulate(model.history_, repeat, initial=starting_point(model))


def starting_point(model: M) -> M:
    """Return the model before its first step, deciding as ``model`` does."""
    start = copy(model.as_trained)
    if isinstance(model, NeuralTreeClassifier):
        start.cutoff_, start.adverse_ = model.cutoff_, model.adverse_
        start.referrals_ = model.referrals_
        start.follow_changes()
    return start


def repeat(model: M, step: Step) -> M:
    """Merges are not held to their fingerprints, whose last bits may differ between machines."""
    try:
        if step.action == "merge":
            return merged(model, step.arguments["merges"])
        return corrected(model, step)
    except (LookupError, TypeError) as error:
        raise InputError(
            "A saved merge or correction is damaged. Open an earlier copy of the model or run."
        ) from error


def edits_text(model: M) -> str:
    """Such as "3 merges and 1 correction". Empty for a model as it was trained."""
    counts = {"merge": len(model.merges_), "correction": len(model.corrections)}
    return joined(counted(count, noun) for noun, count in counts.items() if count)
