"""What a reason is measured in: one class's probability, or the target's unit."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ntk_core.estimators.fitted import Model
from ntk_core.estimators.regressor import NeuralTreeRegressor
from ntk_core.tables.levels import label_text
from ntk_core.wording import amount_text, percent_text, quoted

_SAYS_LITTLE = re.compile(r"yes|no|true|false|.|[-\d.]+", re.IGNORECASE)


@dataclass(frozen=True)
class Scale:
    """One output of a model, and how to print it.

    Attributes:
        output: The class's position, or 0 for regression.
        label: The class's name. None for regression.
        unit: A regression's typical error, which sets the decimals.
        points: What a hundredth of probability is called. Beside a score, "points" is taken.
    """

    output: int
    target: str
    label: str | None = None
    unit: float = 1.0
    points: str = "points"

    @classmethod
    def of(cls, model: Model, output: int = 0) -> Scale:
        if isinstance(model, NeuralTreeRegressor):
            return cls(0, model.target_name_, unit=model.typical_error)
        label = label_text(model.classes_[output])
        points = "percentage points" if model.gp_.scale else "points"
        return cls(int(output), model.target_name_, label, points=points)

    @property
    def is_probability(self) -> bool:
        return self.label is not None

    @property
    def subject(self) -> str:
        """Such as 'chance of "bad"', 'chance that churn is "yes"' or "predicted price"."""
        if self.label is None:
            return f"predicted {self.target}"
        if _SAYS_LITTLE.fullmatch(self.label):
            return f"chance that {self.target} is {quoted(self.label)}"
        return f"chance of {quoted(self.label)}"

    @property
    def title(self) -> str:
        return self.subject[0].upper() + self.subject[1:]

    @property
    def resolution(self) -> float:
        """A change smaller than this is not worth a mention."""
        return 0.0005 if self.is_probability else 0.005 * self.unit

    def value(self, value: float) -> str:
        return percent_text(value) if self.is_probability else amount_text(value, self.unit)

    def size(self, change: float) -> str:
        """Return how large a change is, such as "4.2 points"."""
        size = abs(change)
        if self.is_probability:
            return f"{100 * size:.1f} {self.points}"
        return amount_text(size, self.unit)

    def signed(self, change: float) -> str:
        """Return a change as a label, such as "+4.2"."""
        return ("−" if change < 0 else "+") + self.size(change).removesuffix(f" {self.points}")
