"""Predictions with their intervals, and the verdict: a class, or a referral to a person.

Shapes: N rows, C columns, P outputs (classes, or one).
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ntk_core._typing import Flags, Floats, Positions
from ntk_core.estimators.close_calls import margins
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.regressor import NeuralTreeRegressor
from ntk_core.metrics.bootstrap import FEW_ROWS
from ntk_core.metrics.scores import LEVEL
from ntk_core.tables.levels import label_text
from ntk_core.wording import quoted

REFER = "refer to a person"

_ANSWERS = ({"0", "1"}, {"false", "true"}, {"no", "yes"}, {"n", "y"}, {"negative", "positive"})


@dataclass(frozen=True, eq=False)
class Verdicts:
    """What the model says about some rows.

    Attributes:
        values: (N, P). Probabilities, or the target's unit.
        bounds: (N, P, 2), at `LEVEL`.
        shown: (N,). The output to speak of: of two classes the one to watch, and of more the
            predicted one.
        classes: Their names. Empty for regression.
        chosen: (N,) the predicted class's position, for referred rows too. None for regression.
        referred: (N,) true where a person should decide.
        close: (N,) true where the interval leaves room for another decision.
        scores: (N,), where the model is a scorecard.
    """

    values: Floats
    bounds: Floats
    shown: Positions
    classes: tuple[str, ...]
    chosen: Positions | None
    referred: Flags
    close: Flags
    scores: Floats | None = None

    @property
    def leanings(self) -> NDArray[np.object_]:
        """The predicted class's name, (N,). Empty for regression."""
        if self.chosen is None:
            return np.full(len(self.values), "", dtype=object)
        return np.array(self.classes, dtype=object)[self.chosen]

    @property
    def labels(self) -> NDArray[np.object_]:
        """The same, with `REFER` for the referred rows."""
        return np.where(self.referred, REFER, self.leanings)


def give_verdicts(model: Model, cells: Floats) -> Verdicts:
    """Predict (N, C) cells, and judge them by the model's cut-off."""
    mean = model.latent_mean(cells)
    values = model.response(mean)
    if isinstance(model, NeuralTreeRegressor):
        bounds, first = model.bounds(values[:, 0], cells, LEVEL), np.zeros(len(cells), np.intp)
        return Verdicts(values, bounds[:, None], first, (), None, first > 0, first > 0)
    bounds = model.bounds(mean, model.latent_variance(cells), LEVEL)
    chosen = model.decide(values)
    referred = model.referrals_.refers(values, bounds, model.cutoff_)
    close = margins(values, bounds, model.cutoff_) < 1
    scores = mean[:, 0] if model.is_scorecard else None
    shown = np.full(len(cells), positive_class(model)) if len(model.classes_) == 2 else chosen
    return Verdicts(values, bounds, shown, class_names(model), chosen, referred, close, scores)


def telling_rows(model: Model, cells: Floats) -> dict[str, int]:
    """Return the positions of a few rows that show the model's range, each with what it shows.

    These are a middling row for each verdict, or a high, a middling and a low prediction.
    """
    result = give_verdicts(model, cells)
    order = np.argsort(result.values[np.arange(len(cells)), result.shown], kind="stable")
    if not result.classes:
        marks = {"A high prediction": 0.9, "A middling prediction": 0.5, "A low prediction": 0.1}
        return {what: int(order[int(share * len(order))]) for what, share in marks.items()}
    labels, referred = result.labels[order], result.referred[order]
    is_clear = ~(referred | result.close[order])
    groups = {}
    for label in dict.fromkeys(labels[~referred][::-1]):
        if (clear := (labels == label) & is_clear).any():
            groups[f"A clear {quoted(label)}"] = order[clear]
        else:
            groups[f"A narrow {quoted(label)}"] = order[labels == label]
    groups["A referral"] = order[referred]
    return {what: int(rows[len(rows) // 2]) for what, rows in groups.items() if len(rows)}


def sample_row(model: Model, cells: Floats) -> tuple[str, int]:
    """Return one of `telling_rows` to explain: of the `bad_class`, where any row gets that."""
    picks = list(telling_rows(model, cells).items())
    chosen = give_verdicts(model, cells[[at for _, at in picks]]).chosen
    if chosen is None:
        return picks[len(picks) // 2]
    return picks[int((chosen == bad_class(model)).argmax())]


def class_names(model: Model) -> tuple[str, ...]:
    return tuple(label_text(label) for label in model.classes_)


def positive_class(model: Model) -> int:
    """Return the position of the class to watch: the cut-off's, else `class_to_watch`."""
    if model.cutoff_ is not None:
        return model.cutoff_.positive
    return class_to_watch(class_names(model), class_sizes(model), _class_shares(model))


def bad_class(model: Model) -> int:
    """Return the position of the adverse class, else of a low score's, else of the one to watch."""
    if model.adverse_ is not None:
        return model.adverse_.position
    if model.gp_.scale is not None:
        return 1 - model.gp_.favoured
    return positive_class(model)


def class_sizes(model: Model) -> Floats:
    """Return each class's observations in training. An older file gives only an estimate."""
    return (
        np.array(model.class_rows_) if model.class_rows_ else model.n_rows_ * _class_shares(model)
    )


def _class_shares(model: Model) -> Floats:
    return model.response(model.latent_mean(model.background_cells_)).mean(0)


def real_classes(sizes: np.ndarray) -> Positions:
    """Return the classes with rows enough to be more than a slip, and at least the two largest."""
    return np.flatnonzero(sizes >= min(FEW_ROWS, np.sort(sizes)[-2]))


def class_to_watch(names: Sequence[str], sizes: np.ndarray, shares: Floats | None = None) -> int:
    """Return the position of the real class that means "yes" or "bad", else of the rarest.

    Args:
        shares: The classes' shares of the population, where weights set them apart from ``sizes``.
    """
    real = real_classes(sizes)
    answers = [names[at].lower() for at in real]
    if set(answers) == {"bad", "good"}:
        return int(real[answers.index("bad")])
    if set(answers) in _ANSWERS:
        return int(real[answers.index(max(answers))])
    return int(real[(sizes if shares is None else shares)[real].argmin()])


def cutoff_in_force(model: Model) -> Cutoff | None:
    """Return the model's cut-off, which is one half for two classes until another is set."""
    if model.cutoff_ is None and len(model.classes_) == 2:
        return Cutoff(positive_class(model), 0.5)
    return model.cutoff_
