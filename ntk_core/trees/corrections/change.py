"""What every kind of correction returns, and the checks of its arguments that they share."""

import math
from numbers import Real
from typing import Any, NamedTuple

import pandas as pd

from ntk_core.errors import InputError
from ntk_core.estimators.fitted import Model
from ntk_core.features.columns import UNSEEN, Column, LevelColumn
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


def find_tree(model: Model, number: Any) -> Tree:
    numbers = list(model.gp_.drawn.shape.tree_index)
    if number not in numbers:
        remedy = f"Its trees are {joined(numbers, 10)}." if numbers else "It has no trees."
        raise InputError(f"The model has no tree {number!r}. {remedy}")
    return model.gp_.drawn.tree(number)


def find_column(model: Model, name: Any) -> int:
    names = model.encoder_.names
    if name not in names:
        raise InputError(
            f"The model reads no column {quoted(name)}. Choose from {listed(names, 12)}."
        )
    return names.index(name)


def as_amount(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not abs(float(value)) < 1e15:
        raise InputError(f"{quoted(value)} is no usable number. Give one such as 0.25 or -12.")
    return float(value)


def as_cell(column: Column, value: Any) -> float:
    """Read a value as the column's cells are read. None is a gap."""
    if value is None:
        return math.nan
    try:
        cell = float(column.read(pd.Series([value], name=column.name))[0])
    except InputError:
        example = "a date such as 2024-01-31" if column.kind == "date" else "a number"
        raise InputError(
            f"{quoted(value)} is no value of {quoted(column.name)}. Give {example}."
        ) from None
    if isinstance(column, LevelColumn) and cell == UNSEEN:
        raise InputError(
            f"Training saw no level {quoted(value)} in {quoted(column.name)}. Choose from "
            f"{listed(column.levels, 12)}."
        )
    return cell
