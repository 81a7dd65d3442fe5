"""All that the user chose. Every training starts from one of these, so none can forget a choice."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import pandas as pd

from ntk_core.errors import InputError
from ntk_core.estimators.base import FORMAT
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.policy import Policy
from ntk_core.estimators.regressor import NeuralTreeRegressor
from ntk_core.estimators.saved.settings import read_settings, write_settings
from ntk_core.estimators.shaping import SHAPING
from ntk_core.tables.conform import require_columns
from ntk_core.tables.options import ReadOptions
from ntk_core.training.settings import resolve_settings
from ntk_core.wording import listed

DEFAULT_SETTINGS: Mapping[str, Any] = {"preset": "readable", "random_state": 0}
FIGURE_2: Mapping[str, Any] = {"preset": "paper", "n_trees": 1, "depth": 3, "feature_rate": 1.0}
"""The model of the paper's Figure 2: one tree on all columns."""
LARGEST_SEED = 2**32 - 1

LEFT_OUT = "Left out by choice."
DROPPED = "Dropped after an earlier training."

# The settings that name one column, and those that hold something for each of several.
_ROLES = ("split_by_time", "split_by_group", "weight_column", "count_column", "exposure")
_FOR_AMOUNTS = ("loss", "exposure")
_FOR_CLASSES = ("class_weight", "scaling")
_BY_COLUMN = ("monotonic_cst", "level_order", "special_values", "bands")


@dataclass(frozen=True)
class Recipe:
    """The fields are the keys under which drafts and runs save it.

    Attributes:
        reading: How the file is read, with each column's kind and codes.
        target, task: None until they are chosen, or guessed.
        without: The columns that were left out before training.
        dropped: Those that were taken out after one, by a correction or for a retrain.
        settings: The estimator's keywords: the preset, protected columns, split, weights,
            directions and the rest.
        policy: What is done with the answers, as it was set on an earlier model.
    """

    reading: ReadOptions = field(default_factory=ReadOptions)
    target: str | None = None
    task: str | None = None
    without: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()
    settings: dict[str, Any] = field(default_factory=lambda: dict(DEFAULT_SETTINGS))
    policy: Policy = field(default_factory=Policy)

    @classmethod
    def of(cls, model: Model, columns: Iterable[str] = ()) -> Self:
        """Return the recipe of a fitted model. Any of ``columns`` that it never got is left out."""
        given = {*getattr(model, "feature_names_in_", model.as_trained.encoder_.names)}
        settings = model.get_params() | write_settings(model, FORMAT)
        # By name and with their orders: another table may have other columns, and other dtypes.
        orders = model.encoder_.orders
        if not model.level_order:
            orders = {name: order for name, order in orders.items() if name in model.directions_}
        settings |= {"monotonic_cst": dict(model.directions_), "level_order": orders}
        settings |= {"device": model.device, "n_jobs": None}
        is_classifier = isinstance(model, NeuralTreeClassifier)
        return (
            cls(
                reading=ReadOptions.from_dict(model.reading_.get("options", {})),
                target=model.target_name_,
                task="classification" if is_classifier else "regression",
                without=tuple(name for name in columns if name not in given),
            )
            .with_settings(**settings)
            .after(model)
        )

    def after(self, model: Model) -> Self:
        """Add what was chosen on a trained model: its policy, and the columns that were dropped."""
        kept = model.encoder_.names
        gone = (name for name in model.as_trained.encoder_.names if name not in kept)
        policy = Policy()
        if isinstance(model, NeuralTreeClassifier):
            policy = replace(model.policy, target=str(self.target))
        return replace(self.dropping(gone), policy=policy)

    def dropping(self, columns: Iterable[str]) -> Self:
        return replace(self, dropped=tuple(dict.fromkeys([*self.dropped, *columns])))

    def with_settings(self, **changes: Any) -> Self:
        """Change some of the estimator's keywords. None, or an empty one, restores its default."""
        settings = self.settings | changes
        return replace(self, settings={k: v for k, v in settings.items() if not _is_unset(v)})

    def with_directions(self, signs: Mapping[str, int], orders: Mapping[str, list[str]]) -> Self:
        """Add directions. ``orders`` has the labels, lowest first, of any column of labels."""
        needed = {name: order for name, order in orders.items() if name in signs}
        return self.with_settings(
            monotonic_cst={**self.settings.get("monotonic_cst", {}), **signs},
            level_order={**needed, **self.settings.get("level_order", {})},
        )

    def as_in_paper(self) -> Self:
        """Return the same choices for `FIGURE_2`, which adds its trees and has no card to shape."""
        unset = ("hidden", "base_kernel", "monotonic_cst", "loss", "scaling", *SHAPING)
        return self.with_settings(**FIGURE_2, **dict.fromkeys(unset))

    @property
    def is_as_in_paper(self) -> bool:
        own, wanted = (recipe.parameters.get_params() for recipe in (self, self.as_in_paper()))
        return resolve_settings(own) == resolve_settings(wanted)

    def for_columns(self, columns: Collection[str]) -> Self:
        """Return what applies to a table with these columns. The target can have no other role."""
        inputs = set(columns) - {self.target}
        narrowed = replace(
            self,
            without=tuple(name for name in self.without if name in inputs),
            dropped=tuple(name for name in self.dropped if name in inputs),
            policy=self.policy if self.policy.target == self.target else Policy(),
        ).with_settings(
            protected=[name for name in self.settings.get("protected", ()) if name in inputs],
            **{role: None for role in _ROLES if self.settings.get(role) not in inputs},
        )
        inputs -= set(narrowed.left_out)
        changes = {}
        for key in _BY_COLUMN:
            known = inputs | {self.target} if key == "special_values" else inputs
            changes[key] = {k: v for k, v in self.settings.get(key, {}).items() if k in known}
        return narrowed.with_settings(**changes)

    @property
    def chosen_task(self) -> str | None:
        """An exposure or a loss makes the target an amount, unless it was called a class."""
        is_amount = "exposure" in self.settings or self.settings.get("loss", "auto") != "auto"
        return self.task or ("regression" if is_amount else None)

    @property
    def parameters(self) -> Model:
        """The estimator, unchecked, to ask what its keywords mean."""
        kind = NeuralTreeRegressor if self.chosen_task == "regression" else NeuralTreeClassifier
        settings = read_settings(self.settings)
        for other in _FOR_CLASSES if kind is NeuralTreeRegressor else _FOR_AMOUNTS:
            settings.pop(other, None)
        if unknown := set(settings) - set(kind().get_params()):
            raise InputError(f"There is no setting {listed(sorted(unknown))}.\nLeave it out.")
        return kind(**settings)

    def estimator(self) -> Model:
        """Return an unfitted estimator, refusing settings that could not train on any table."""
        estimator, seed = self.parameters, self.settings.get("random_state", 0)
        if not isinstance(seed, int) or not 0 <= seed <= LARGEST_SEED:
            raise InputError(
                f"The seed is {seed}.\nChoose a whole number from 0 to {LARGEST_SEED:,}."
            )
        estimator.check_settings()
        if self.task == "regression" and self.target in self.reading.special_values:
            # The inputs carry their codes from the reader. Only the target's are handed over.
            codes = {self.target: self.reading.special_values[self.target]}
            estimator.set_params(special_values={**(estimator.special_values or {}), **codes})
        return estimator

    @property
    def unread(self) -> dict[str, str]:
        """The columns that the model will not read, each with the reason."""
        reasons = dict.fromkeys(self.dropped, DROPPED) | dict.fromkeys(self.without, LEFT_OUT)
        return reasons | self.parameters.unread_columns

    @property
    def left_out(self) -> list[str]:
        """The columns that the estimator is not given. One with a role stays: it is never read."""
        return [name for name, why in self.unread.items() if why in (LEFT_OUT, DROPPED)]

    def inputs(self, X: pd.DataFrame) -> pd.DataFrame:
        require_columns(X, self.left_out)
        if set(X.columns) <= set(self.left_out):
            raise InputError("Every column is left out.\nKeep at least one to predict from.")
        return X.drop(columns=self.left_out)


def _is_unset(value: Any) -> bool:
    return value is None or (isinstance(value, dict | list | tuple) and not value)
