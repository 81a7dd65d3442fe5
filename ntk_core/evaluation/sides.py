"""Which of two classes is the bad one, and how the tables about that name and print their rates."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from ntk_core.decisions.verdicts import bad_class, class_names
from ntk_core.errors import InputError
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model
from ntk_core.wording import percent, quoted


@dataclass(frozen=True)
class Sides:
    """The two classes' names, and the ``position`` of the bad one.

    Attributes:
        approves: A scale or an adverse class shows that to get the good class is to be approved.
    """

    bad: str
    good: str
    position: int
    approves: bool

    @classmethod
    def of(cls, model: Model) -> Sides:
        require_two_classes(model)
        at, names = bad_class(model), class_names(model)
        approves = model.adverse_ is not None or model.gp_.scale is not None
        return cls(names[at], names[1 - at], at, approves)

    @property
    def bad_rate(self) -> str:
        return f"{quoted(self.bad)} rate"

    @property
    def approval_rate(self) -> str:
        return "Approval rate" if self.approves else f"Called {quoted(self.good)}"

    @property
    def approval_meaning(self) -> str:
        if self.approves:
            return f"A row is approved when it is called {quoted(self.good)} and is not referred."
        return f"{self.approval_rate} leaves out any referred rows: it is a lender's approval rate."


def has_two_classes(model: Model) -> bool:
    return isinstance(model, NeuralTreeClassifier) and len(model.classes_) == 2


def bad_name(model: Model) -> str | None:
    return Sides.of(model).bad if has_two_classes(model) else None


def require_two_classes(model: Model) -> None:
    if not has_two_classes(model):
        raise InputError(
            "Score bands, an incumbent and later rows beside the others need a model of two "
            "classes. For this one, check later rows with ntk monitor, and compare another model "
            "with ntk evaluate --against."
        )


def rate_text(rate: float) -> str:
    """Print a rate to a tenth of a point, or a dash where there is none."""
    if math.isnan(rate):
        return "–"
    return f"{rate:.1%}" if 0.0005 <= rate < 0.9995 else percent(round(rate, 12))


def json_ready(fields: dict[str, Any]) -> dict[str, Any]:
    """Put None for the numbers that JSON lacks."""
    return {
        key: None if isinstance(value, float) and not math.isfinite(value) else value
        for key, value in fields.items()
    }
