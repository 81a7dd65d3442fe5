"""The corrections that a person can make, each recorded with its reason."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Generic

import numpy as np
import pandas as pd

from ntk_core.errors import InputError
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model, require_model
from ntk_core.estimators.regressor import NeuralTreeRegressor
from ntk_core.estimators.step import Action, Step
from ntk_core.trees.corrections import cuts, dropping, in_tables, leaves, refitting
from ntk_core.trees.corrections.change import Change
from ntk_core.trees.merging import M, settle

LONGEST_REASON = 500

_CHANGES: dict[str, Callable[..., Change]] = {
    "move_cut": cuts.move_cut,
    "set_leaf": leaves.set_leaf,
    "set_points": in_tables.set_points,
    "regroup": in_tables.regroup,
    "drop_term": dropping.drop_term,
    "drop_column": dropping.drop_column,
    "refit": refitting.refit,
}


def correct(model: M, reason: str) -> Corrector[M]:
    """Begin a correction, as in ``correct(model, "Policy 4.2").drop_column("telephone")``.

    It needs no data and no refit. `measure_impact` shows what it does, and `undo` takes it back.
    """
    require_model(model)
    return Corrector(model, checked_reason(reason))


def checked_reason(reason: object) -> str:
    if not isinstance(reason, str) or not reason.strip():
        raise InputError("A correction needs a reason, which the report will print. Type one.")
    if len(text := " ".join(reason.split())) > LONGEST_REASON:
        raise InputError(
            f"The reason has {len(text):,} characters. Shorten it to {LONGEST_REASON} at most."
        )
    return text


@dataclass(frozen=True)
class Corrector(Generic[M]):
    """Each method returns a corrected copy of the model.

    A value is a level, a number or a date in the column's own terms, or None for a gap. An
    `InputError` says where a correction cannot be made exactly, or would break a direction.
    """

    model: M
    reason: str

    def move_cut(self, tree: int, node: int, to: Any) -> M:
        """Move a node's threshold to a number or date, or its cut to so many points."""
        return self._apply("move_cut", tree=tree, node=node, to=to)

    def set_leaf(self, tree: int, leaf: int, to: float, *, label: Any = None) -> M:
        """Set a leaf's amount or, of three or more classes, what it adds to the class ``label``."""
        return self._apply("set_leaf", tree=tree, leaf=leaf, to=to, label=label)

    def set_points(
        self,
        name: str,
        points: Mapping[Any, Any],
        *,
        tree: int | None = None,
        otherwise: Any = None,
        node: int | None = None,
    ) -> M:
        """Change a term's points, or those of a table in ``tree``. Factors are typed as printed.

        Args:
            name: As the card prints it: a column, or such as "weekday of opened".
            points: New points by value; with many classes, a list for each. A new amount adds
                a corner to the line, and None takes a value off the list. Where amounts are
                in bands, one stands for its whole band, and None joins that to the one below.
            otherwise: The points of whatever the table does not list.
            node: One that reads the table, where the tree has several of this name.
        """
        if not isinstance(points, Mapping):
            raise InputError('The points must map values to numbers, as {"rent": -0.2} does.')
        pairs = [(_none_for_gap(value), amounts) for value, amounts in points.items()]
        place = {"tree": tree} if node is None else {"tree": tree, "node": node}
        return self._apply("set_points", name=name, points=pairs, **place, otherwise=otherwise)

    def regroup(self, name: str, levels: Iterable[Any]) -> M:
        """Make the whole model treat these levels as one, at their average."""
        several = list(levels) if pd.api.types.is_list_like(levels) else [levels]
        return self._apply("regroup", name=name, levels=list(map(_none_for_gap, several)))

    def drop_term(self, name: str) -> M:
        """Drop one term. Any tree that reads the column goes on reading it."""
        return self._apply("drop_term", name=name)

    def drop_column(self, name: str) -> M:
        """Drop a column from every tree and term. Later tables need not have it."""
        return self._apply("drop_column", name=name)

    def refit(self, X: Any, y: Any, sample_weight: Any = None) -> M:
        """Fit the other numbers and the intervals again on the training rows ``X``.

        Every question stays as it is, and so does each table or tree with a typed number.
        """
        other = self._apply("refit", **refitting.refitted_numbers(self.model, X, y, sample_weight))
        if isinstance(other, NeuralTreeClassifier) and other.referrals_.share:
            other.referrals_ = other.with_referrals(
                other.referrals_.share, X, sample_weight
            ).referrals_
        return other

    def _apply(self, action: Action, **arguments: Any) -> M:
        plain = {name: _plain(value) for name, value in arguments.items()}
        return corrected(self.model, Step(action, plain, reason=self.reason))


def corrected(model: M, step: Step) -> M:
    """Carry out a step's action and arguments, and record it in words."""
    gp, encoder, text, number, noise = _CHANGES[step.action](model, **step.arguments)
    # Format 1 cannot hold a correction, so its silent weights have no more use.
    if gp.dense:
        gp = replace(gp, trees=tuple(replace(tree, masked=None) for tree in gp.dense.trees))
    other = model.after(replace(step, text=text, number=number), gp)
    other.encoder_ = encoder
    if noise is not None and isinstance(other, NeuralTreeRegressor):
        other.noise_variance_ = noise
    if step.action == "drop_column":
        _forget_column(other, model.encoder_.names, step.arguments["name"])
    settle(other)
    return other


def _forget_column(model: Model, names: list[str], name: str) -> None:
    at = names.index(name)
    model.background_cells_ = np.delete(model.background_cells_, at, axis=1)
    model.set_aside_ = model.set_aside_ | {name: "A correction dropped it after training."}
    model.contradicted_ = tuple(other for other in model.contradicted_ if other != name)
    if isinstance(codes := model.special_values, Mapping):
        model.special_values = {key: own for key, own in codes.items() if str(key) != name}
    if model.bands:
        model.bands = {key: own for key, own in model.bands.items() if str(key) != name}
    if (reference := model.reference_) is not None:
        columns = reference.columns[:at] + reference.columns[at + 1 :]
        model.reference_ = replace(reference, columns=columns)


def _none_for_gap(value: Any) -> Any:
    return None if pd.isna(value) is True else value


def _plain(value: Any) -> Any:
    """Return a value as JSON gives it back, so that a saved step repeats exactly."""
    if isinstance(value, list | tuple | np.ndarray | pd.Series):
        return [_plain(item) for item in value]
    value = value.item() if isinstance(value, np.number | np.bool_ | np.str_) else value
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value if isinstance(value, str | int | float | None) else str(value)
