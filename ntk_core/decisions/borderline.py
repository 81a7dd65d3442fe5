"""The rows that only just escape an adverse decision.

Shapes: B rows, C columns.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np

from ntk_core._typing import Floats
from ntk_core.decisions.verdicts import class_names
from ntk_core.errors import InputError
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.policy import Adverse
from ntk_core.wording import counted, quoted, threshold_text

_SHUFFLES = 20
_ROWS = 50


@dataclass(frozen=True, eq=False)
class Borderline:
    """The reference that reasons are measured from, as (B, C) cells and in words."""

    cells: Floats
    words: str

    @classmethod
    def of(cls, model: Model) -> Self:
        """Choose among made-up rows, so that the model's file alone gives the same reasons."""
        k, pool = adverse_of(model).position, model.shuffled_background(_SHUFFLES)
        chances = model.response(model.latent_mean(pool))
        order = np.argsort(chances[:, k], kind="stable")
        escape = order[model.decide(chances)[order] != k]
        rows = escape[-_ROWS:] if len(escape) else order[:_ROWS]
        label = quoted(class_names(model)[k])
        which = f"only just escape {label}" if len(escape) else f"come nearest to escaping {label}"
        chance = threshold_text(chances[rows, k].mean())
        words = f"{counted(len(rows), 'made-up row')} that {which}, with a mean chance of {chance}"
        return cls(pool[rows], words)


def adverse_of(model: Model) -> Adverse:
    if not isinstance(model, NeuralTreeClassifier) or model.adverse_ is None:
        raise InputError("The model has no adverse class. Name one with with_adverse_class.")
    return model.adverse_
