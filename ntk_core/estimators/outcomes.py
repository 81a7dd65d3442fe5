"""What training must know of all the targets, and how it then takes those of any rows.

Shapes: N rows, G classes, K latents.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.multiclass import check_classification_targets

from ntk_core._typing import Flags, Floats, Positions
from ntk_core.chunks.base import Chunks
from ntk_core.errors import InputError
from ntk_core.estimators.inputs import as_input_errors
from ntk_core.estimators.losses import Totals
from ntk_core.estimators.reference import rounded
from ntk_core.gp.links import Link
from ntk_core.metrics.rows import Rows
from ntk_core.tables.limits import MAX_CLASSES


class Target(NamedTuple):
    """(N, K) ``values`` for a trainer.

    Attributes:
        emphasis: (N,) factors on the weights that only the fit follows. Zero leaves a row out.
        amounts: (N,). A number as it was given.
    """

    values: NDArray[np.floating]
    emphasis: Floats
    amounts: Floats | None = None

    @property
    def labels(self) -> np.ndarray:
        return self.values[:, 0] if self.values.shape[1] == 1 else self.values.argmax(1)

    def take(self, rows: Flags | Positions | slice) -> Target:
        amounts = None if self.amounts is None else self.amounts[rows]
        return Target(self.values[rows], self.emphasis[rows], amounts)


@dataclass(frozen=True, eq=False)
class Classes:
    """The sorted ``labels``, and by class its observations, its weight and its ``emphasis``.

    Attributes:
        tilts: That emphasis, where the user asked for one.
        links: Any scale.
    """

    labels: np.ndarray
    cases: tuple[int, ...]
    weights: Floats
    emphasis: Floats
    tilts: tuple[float, ...]
    links: tuple[Link, ...] = ()
    centre = 0.0
    unit = 1.0

    @classmethod
    def of(cls, rows: Chunks[Rows], class_weight: Any) -> Classes:
        labels = _find_classes(np.concatenate(list(rows.each(_labels))))
        counts, cases, weights = rows.total(partial(_class_sizes, labels))
        if np.count_nonzero(counts) < 2:
            raise InputError(
                "The target has only one class, so there is nothing to tell apart. "
                "Add rows of a second class, or choose another target."
            )
        emphasis, occurs = np.zeros(len(labels)), counts > 0
        with as_input_errors():
            emphasis[occurs] = compute_sample_weight(class_weight, labels[occurs])
        if class_weight == "balanced":
            emphasis[occurs] = counts[occurs].mean() / counts[occurs]
        tilts = () if class_weight is None else tuple(rounded(emphasis).tolist())
        return cls(labels, tuple(map(round, cases)), weights, emphasis, tilts)

    @property
    def latents(self) -> int:
        return 1 if len(self.labels) == 2 else len(self.labels)

    def target(self, rows: Rows) -> Target:
        codes = _codes(self.labels, rows)
        values = np.eye(len(self.labels), dtype=np.float32)[:, -self.latents :]
        return Target(values[codes], self.emphasis[codes])


@dataclass(frozen=True, eq=False)
class Amounts:
    """Training leaves out the codes in ``strays``, and standardises the other targets.

    Attributes:
        links: Those to choose from.
    """

    strays: tuple[float, ...]
    totals: Totals
    centre: float
    unit: float
    links: tuple[Link, ...] = ()
    latents = 1
    tilts = ()

    @classmethod
    def of(cls, rows: Chunks[Rows], strays: tuple[float, ...]) -> Amounts:
        totals, weight, total = rows.total(partial(_amount_sums, strays))
        if not weight:
            raise InputError("Every target is one of its special values. Declare fewer.")
        squares = rows.total(partial(_squares, strays, total / weight))
        return cls(strays, totals, total / weight, float(np.sqrt(squares / weight)) or 1.0)

    def target(self, rows: Rows) -> Target:
        values = rows.y.to_numpy()
        is_real = ~np.isin(values, self.strays)
        return Target(((values - self.centre) / self.unit)[:, None], is_real + 0.0, values)


Outcomes = Classes | Amounts


def weighted_targets(rows: Rows) -> Floats:
    return rows.y.to_numpy()[rows.weights.values > 0]


def _labels(rows: Rows) -> np.ndarray:
    return _find_classes(rows.y.to_numpy())


def _codes(labels: np.ndarray, rows: Rows) -> Positions:
    return pd.Index(labels).get_indexer(pd.Index(rows.y))


def _class_sizes(labels: np.ndarray, rows: Rows) -> Floats:
    """Return each class's rows that have a weight, its observations and its weight, (3, G)."""
    codes, weights = _codes(labels, rows), rows.weights.values
    cases = weights if rows.weights.are_counts else weights > 0
    return np.array([np.bincount(codes, own, len(labels)) for own in (weights > 0, cases, weights)])


def _real(strays: tuple[float, ...], rows: Rows) -> tuple[Floats, Floats]:
    values, weights = rows.y.to_numpy(), rows.weights.values
    is_real = (weights > 0) & ~np.isin(values, strays)
    return values[is_real], weights[is_real]


def _amount_sums(strays: tuple[float, ...], rows: Rows) -> tuple[Totals, float, float]:
    values, weights = _real(strays, rows)
    return Totals.of(values), float(weights.sum()), float(weights @ values)


def _squares(strays: tuple[float, ...], centre: float, rows: Rows) -> float:
    values, weights = _real(strays, rows)
    return float(weights @ (values - centre) ** 2)


def _find_classes(labels: np.ndarray) -> np.ndarray:
    try:
        classes = np.unique(labels)
    except TypeError:
        raise InputError("The target mixes text and numbers. Make it all text.") from None
    if len(classes) > MAX_CLASSES:
        kind = "continuous " if labels.dtype.kind == "f" else ""
        raise InputError(
            f"The target has {len(classes):,} different {kind}values, and the limit is "
            f"{MAX_CLASSES} classes. Group them, or use NeuralTreeRegressor for a quantity."
        )
    if classes.dtype == object and all(isinstance(label, bool) for label in classes):
        classes = classes.astype(bool)
    with as_input_errors():
        check_classification_targets(classes[:2] if classes.dtype.kind != "f" else labels)
    return classes
