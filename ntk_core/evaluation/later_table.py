"""Read a later table a part at a time, with whatever outcomes can be told from it."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ntk_core.decisions.verdicts import class_names
from ntk_core.errors import InputError
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model
from ntk_core.evaluation.predictions import MOST_ROWS, class_positions
from ntk_core.metrics.rows import Rows
from ntk_core.tables.conform import as_numbers, near_names, require_columns
from ntk_core.tables.levels import FEWEST_ROWS_OF_A_TEXT
from ntk_core.tables.options import ReadOptions
from ntk_core.tables.streaming import read_chunks
from ntk_core.wording import counted, listed, quoted

_MOST_STRANGERS = 1000
_CHUNK_CELLS = 2_000_000


def part_size(model: Model) -> int:
    """Return the rows to hold at a time."""
    return int(np.clip(_CHUNK_CELLS // len(model.encoder_.columns), 1000, MOST_ROWS))


class Reservoir:
    """A random sample of all the rows added: those that drew the smallest numbers."""

    def __init__(self, size: int) -> None:
        self.rows: Rows | None = None
        self.seen = 0
        self._size, self._draws, self._rng = size, np.zeros(0), np.random.default_rng(0)

    def add(self, rows: Rows) -> None:
        if not len(rows):
            return
        draws = np.append(self._draws, self._rng.random(len(rows)))
        kept = np.sort(np.argsort(draws)[: self._size])
        both = rows if self.rows is None else self.rows.followed_by(rows)
        self.seen, self.rows, self._draws = self.seen + len(rows), both.take(kept), draws[kept]


class LaterTable:
    """Yields rows whose ``y`` has a gap wherever the outcome is not known.

    Attributes:
        reading, notes: The reader's notes, and the others. They are whole once every part has
            been taken.
    """

    def __init__(
        self,
        model: Model,
        X: Any,
        y: Any,
        sample_weight: Any,
        options: ReadOptions | None,
        size: int,
        target: str | None = None,
    ) -> None:
        """Without ``y``, the outcomes are in any column named ``target``, or as in training."""
        self.reading: list[str] = []
        self.notes: list[str] = []
        self._model, self._size, self._strangers = model, size, Counter[str]()
        self._target = y if isinstance(y, str) else target or model.target_name_
        self._is_required = isinstance(y, str)
        is_named = y is None or isinstance(y, str)
        if not (isinstance(X, str | bytes | os.PathLike) or hasattr(X, "read")):
            self._parts = self._slice(model.as_table(X), None if is_named else y, sample_weight)
        elif is_named and sample_weight is None:
            self._parts = self._read(X, options)
        else:
            raise InputError(
                "A file's outcomes and weights must be in that file. Pass the outcomes' column by "
                "name, and name the weights' as the model's weight column."
            )

    def __iter__(self) -> Iterator[Rows]:
        for rows in self._parts:
            yield Rows(rows.X, self._known(rows.y), rows.weights).take(rows.weights.values > 0)
        if self._strangers:
            common = [x for x, n in self._strangers.most_common() if n >= FEWEST_ROWS_OF_A_TEXT]
            which = f" ({listed(common)})" if common else ""
            known = "an amount"
            if isinstance(self._model, NeuralTreeClassifier):
                known = f"one of {listed(class_names(self._model))}"
            self.notes.append(
                f"Not scored: {counted(self._strangers.total(), 'row')} whose outcome is not "
                f"{known}{which}. If those are outcomes, write them as in training."
            )

    def _slice(self, table: pd.DataFrame, y: Any, sample_weight: Any) -> Iterator[Rows]:
        if y is None:
            outcomes = self._outcomes(table, table)
        elif np.size(y) != len(table):
            raise InputError(
                f"There are {counted(len(table), 'row')} and {counted(np.size(y), 'outcome')}. "
                "Pass one outcome for each row, with a gap where it is not known."
            )
        else:
            outcomes = pd.Series(
                pd.Series(y if np.ndim(y) == 1 else np.ravel(y)).array, table.index
            )
        rows = Rows(table, outcomes, self._model.weights_of(table, sample_weight))
        for start in range(0, len(table), self._size):
            yield rows.take(np.arange(start, min(start + self._size, len(table))))

    def _read(self, source: Any, options: ReadOptions | None) -> Iterator[Rows]:
        model, unread = self._model, 0
        extra = [*filter(None, [model.weighted_by])]
        if not isinstance(model, NeuralTreeClassifier):
            extra.append(self._target)
        for chunk in read_chunks(source, options, like=model, rows=self._size, extra=extra):
            self.reading += chunk.notes
            unread += int((chunk.warnings != "").sum())
            # The ids tell a new row from a training row that has the same values.
            ids = [name for name in model.fingerprints_.id_columns if name in chunk.text]
            frame = chunk.frame.assign(**{name: chunk.text[name] for name in ids})
            weights = model.weights_of(frame)
            if weights.column is not None:  # As written: no part may have a scale of its own.
                weights = replace(weights, values=as_numbers(frame[weights.column]))
            yield Rows(frame, self._outcomes(frame, chunk.text), weights)
        if unread:
            rows = counted(unread, "row")
            self.notes.append(f"Counted as gaps: {rows} with unreadable cells, or empty.")

    def _outcomes(self, typed: pd.DataFrame, whole: pd.DataFrame) -> pd.Series:
        target, spare = self._target, whole.columns.difference(self._model.encoder_.names)
        require_columns(whole, [target] if self._is_required else [])
        if target in spare:
            return typed[target] if target in typed else whole[target].replace("", None)
        self.notes += [
            f"The table has {quoted(near)}. If that holds the outcome, rename it to "
            f"{quoted(target)}, or name it as the target."
            for near in near_names(target, spare)
        ]
        return pd.Series(np.nan, whole.index)

    def _known(self, outcomes: pd.Series) -> pd.Series:
        """Return them as the model knows them. Any other, such as "pending", becomes a gap."""
        model = self._model
        if isinstance(model, NeuralTreeClassifier):
            values = np.array([*model.classes_, None], dtype=object)[
                class_positions(model, outcomes)
            ]
        else:
            try:
                values = as_numbers(outcomes)
            except InputError:
                values = pd.to_numeric(outcomes.astype(str), errors="coerce").to_numpy(float)
            is_amount = np.isfinite(values) & ~np.isin(values, model.codes_among(values))
            values = np.where(is_amount, values, np.nan)
        known = pd.Series(values, outcomes.index, name=model.target_name_)
        strange = outcomes[known.isna().to_numpy() & outcomes.notna().to_numpy()]
        for text, rows in strange.astype(str).value_counts().items():
            is_listed = text in self._strangers or len(self._strangers) < _MOST_STRANGERS
            self._strangers[str(text) if is_listed else "…"] += rows
        return known
