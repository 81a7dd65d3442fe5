"""What every kind of correction returns, and the checks of its arguments that they share."""

import math
from numbers import Real
from typing import Any, NamedTuple

from ntk_core.errors import InputError
from ntk_core.estimators.fitted import Model
from ntk_core.features.encoder import Encoder
from ntk_core.gp.model import ForestGP
from ntk_core.gp.tree import Tree
from ntk_core.wording import joined, listed, quoted


class Change(NamedTuple):
    """A model's new parts. See `Step` for ``text`` and ``number``."""

    gp: ForestGP
    encoder: Encoder
    text: str
    number: float | None = None
    noise_variance: float | None = None


def find_tree(model: Model, number: Any) -> Tree:
    numbers = list(model.gp_.drawn.shape.tree_index)
    if number not in numbers:
        remedy = f"Its trees are {joined(numbers, 10)}." if numbers else "It has no trees."
        raise InputError(f"The model has no tree {number!r}. {remedy}")
    return model.gp_.drawn.tree(number)


def find_column(model: Model, name: Any) -> int:
    names = model.encoder_.names
    if name == model.exposure_column:
        raise InputError(f"{quoted(name)} is the exposure. To do without it, train a new model.")
    if name not in names:
        raise InputError(
            f"The model reads no column {quoted(name)}. Choose from {listed(names, 12)}."
        )
    return names.index(name)


def as_amount(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not abs(float(value)) < 1e15:
        raise InputError(f"{quoted(value)} is no usable number. Give one such as 0.25 or -12.")
    return float(value)


def log_of_factor(factor: float) -> float:
    if not factor >= 1e-15:
        raise InputError(
            f"This model multiplies, and {factor:g} is no factor. Give one above 0, such as 1.25."
        )
    return math.log(factor)
