"""Sort rows by their true outcome: a class, or for regression a band of the target."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model
from ntk_core.features.printing import round_within
from ntk_core.tables.conform import as_levels, as_numbers, without_rare_labels
from ntk_core.tables.levels import label_text
from ntk_core.wording import number_text


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Each row's group.

    Attributes:
        labels: The model's classes and then any that it never saw, or the bands from low to high.
        codes: (N,) positions in ``labels``.
        values: (N,) numbers for regression, else None.
    """

    labels: tuple[Any, ...]
    codes: NDArray[np.intp]
    values: NDArray[np.float64] | None = None

    @classmethod
    def of(cls, model: Model, y: np.ndarray) -> Outcomes:
        target = pd.Series(y, name=model.target_name_)
        if not isinstance(model, NeuralTreeClassifier):
            return _bands(as_numbers(target))
        labels = model.classes_.tolist()
        codes = pd.Index(labels).get_indexer(target.astype(object))
        if (codes < 0).any():
            names = [label_text(label) for label in labels]
            shown = without_rare_labels(target, names)[codes < 0]
            found = np.asarray(as_levels(shown, known=names).astype(str))
            new = sorted(set(found) - set(names))
            position = {name: i for i, name in enumerate([*names, *new])}
            codes[codes < 0] = [position[name] for name in found]
            labels += new
        return cls(tuple(labels), codes)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(label_text(label) for label in self.labels)

    @property
    def counts(self) -> NDArray[np.intp]:
        return np.bincount(self.codes, minlength=len(self.labels))

    def as_predicted(self, outputs: int) -> NDArray[np.float64]:
        """Return what a faultless model would predict: (N, 1) values, or (N, classes) chances."""
        if self.values is not None:
            return self.values[:, None]
        return (self.codes[:, None] == np.arange(outputs)).astype(np.float64)

    def shown(self, rows: NDArray[np.intp]) -> np.ndarray:
        """Return these rows' targets: the numbers, or the classes' names."""
        return np.array(self.names)[self.codes[rows]] if self.values is None else self.values[rows]

    def totals(self, values: NDArray[np.floating]) -> NDArray[np.float64]:
        """Sum (N,) values within each group."""
        return np.bincount(self.codes, values, len(self.labels)).astype(np.float64)


def _bands(values: NDArray[np.float64]) -> Outcomes:
    """Cut at round numbers near the thirds. Ties may leave fewer than three bands."""
    thirds = np.quantile(values, [1 / 3, 2 / 3])
    slack = (np.ptp(thirds) or values.std()) / 20
    edges = sorted({round_within(edge, slack) for edge in thirds})
    edges = [edge for edge in edges if values.min() < edge <= values.max()]
    if not edges and values.min() == 0 < values.max():
        return Outcomes(("0", "above 0"), (values > 0).astype(np.intp), values)
    if not edges and np.ptp(values):
        edges = [float(values[values > values.min()].min())]
    texts = [number_text(edge) for edge in edges]
    middle = [f"{low} to {high}" for low, high in pairwise(texts)]
    labels = [f"under {texts[0]}", *middle, f"{texts[-1]} or more"] if edges else ["all rows"]
    return Outcomes(tuple(labels), np.searchsorted(edges, values, side="right"), values)
