"""Hold out a fifth of long rows, by a rule that each chunk can follow alone.

Shapes: N rows.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from sklearn.base import is_classifier

from ntk_core.chunks.base import Chunks
from ntk_core.chunks.lots import lots
from ntk_core.estimators.choosing import Choice
from ntk_core.estimators.hashing import Hashes
from ntk_core.estimators.long.kinship import Kinship
from ntk_core.estimators.long.rows import LongRows
from ntk_core.estimators.parameters import NeuralTreeParameters
from ntk_core.features.learning import learn_encoder
from ntk_core.metrics.rows import Rows, Split
from ntk_core.metrics.splits import HELD_OUT_SHARE
from ntk_core.tables.moments import as_moments


def split_long(model: NeuralTreeParameters, given: LongRows, seed: int) -> Chunks[Split]:
    rule = given.sample.one(partial(_rule, model, given.share, seed))
    split = given.chunks.map(rule.split)
    if not (is_classifier(model) and isinstance(rule, _ByLot)):
        return split
    trained, held = (set().union(*own) for own in zip(*split.each(_classes), strict=True))
    if not (lost := list(held - trained)):
        return split
    # A class that would leave training whole stays, with its rows' kin.
    keys = np.concatenate(list(split.each(partial(rule.keys_of, lost))))
    rule = replace(rule, dealt=np.union1d(rule.dealt, keys), held=np.setdiff1d(rule.held, keys))
    return split.view(rule.split)


def _classes(split: Split) -> tuple[set[object], set[object]]:
    is_trained = ~split.held & (split.weights.values > 0)
    return set(split.y[is_trained].unique()), set(split.y[split.held].unique())


@dataclass(frozen=True)
class _ByCases:
    seed: int

    def split(self, rows: Rows) -> Split:
        seed = self.seed + 2**32 * int(rows.X.index[0])
        held, _ = rows.weights.divided([HELD_OUT_SHARE, 1 - HELD_OUT_SHARE], seed)
        return Split.of(rows, held.values)


@dataclass(frozen=True)
class _ByTime:
    column: str
    last_trained: float

    def split(self, rows: Rows) -> Split:
        return Split.of(rows, as_moments(rows.X[self.column]) > self.last_trained)


@dataclass(frozen=True, eq=False)
class _ByLot:
    """Kin draw one lot. Groups can be few and large, so those in the sample are dealt by size."""

    kinship: Kinship
    seed: int
    dealt: Hashes
    held: Hashes

    def keys_of(self, classes: list[object], rows: Rows) -> Hashes:
        return self.kinship.keys(rows)[rows.y.isin(classes)]

    def split(self, rows: Rows) -> Split:
        keys = self.kinship.keys(rows)
        # Other lots than those that draw the sample.
        by_lot = lots(keys, self.seed + 1) < HELD_OUT_SHARE
        return Split.of(rows, np.where(np.isin(keys, self.dealt), np.isin(keys, self.held), by_lot))


def _rule(
    model: NeuralTreeParameters, share: float, seed: int, sample: Rows
) -> _ByCases | _ByTime | _ByLot:
    if model.divides_cases:
        return _ByCases(seed)
    if model.validation.column is None:
        readings = Choice.of(model, sample, named=True, share=share).readings
        kinship = Kinship.of(model, sample, learn_encoder(sample.X, readings))
        none = np.zeros(0, np.uint64)
        return _ByLot(kinship, seed, none, none)
    held = model.splitter(sample.X, sample.y).hold_out(seed)
    if (time := model.validation.time) is not None:
        trained = as_moments(sample.X[time])[~held]
        return _ByTime(time, float(np.nanmax(trained, initial=-np.inf)))
    kinship = Kinship(group=model.validation.group)
    keys = kinship.keys(sample)
    return _ByLot(kinship, seed, np.unique(keys), np.unique(keys[held]))
