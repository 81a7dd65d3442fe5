"""Split rows: the held-out fifth, the folds of cross-validation, and samples.

Shapes: N rows, G groups, K classes.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ntk_core._typing import Flags, Positions
from ntk_core.errors import InputError
from ntk_core.metrics.copies import number_copies
from ntk_core.metrics.packing import deal_rows, draw_rows
from ntk_core.tables.conform import as_levels, require_columns
from ntk_core.tables.moments import as_moments
from ntk_core.wording import counted, quoted

HELD_OUT_SHARE = 0.2
FEWEST_ROWS = 10
ALWAYS_TRAINS = -1
"""The fold of rows that no fit can do without."""


@dataclass(frozen=True)
class Validation:
    """What new rows will be like: later in a ``time`` column, of a new ``group``, or neither."""

    time: str | None = None
    group: str | None = None

    def __post_init__(self) -> None:
        if self.time is not None and self.group is not None:
            raise InputError(
                f"The rows cannot be split both by time ({quoted(self.time)}) and by group "
                f"({quoted(self.group)}). Choose one."
            )

    @property
    def column(self) -> str | None:
        return self.group if self.time is None else self.time

    @property
    def phrase(self) -> str:
        """Such as 'on later rows, by "opened"'."""
        if self.column is None:
            return "on rows drawn at random"
        return (
            f"on {'whole groups' if self.time is None else 'later rows'}, by {quoted(self.column)}"
        )

    def groups(self, X: pd.DataFrame) -> Positions:
        """Give the rows of one group or moment one number, (N,)."""
        require_columns(X, [self.column])
        return (_members if self.time is None else _moments)(X[self.column])


AT_RANDOM = Validation()


@dataclass(frozen=True, eq=False)
class Splitter:
    """Rows that are about to be split. A group is never divided.

    Attributes:
        target: (N,) class numbers, or quantities. Each part gets a like share of them.
        groups: (N,) numbered from 0 without gaps. By time, a group is one moment, in their order.
    """

    target: np.ndarray
    classifies: bool
    groups: Positions
    validation: Validation = AT_RANDOM

    @classmethod
    def of(
        cls, X: pd.DataFrame, y: ArrayLike, classifies: bool, validation: Validation = AT_RANDOM
    ) -> Self:
        target = pd.factorize(pd.Series(y))[0] if classifies else np.asarray(y, dtype=float)
        if validation.column is None:
            return cls(target, classifies, number_copies(X, target, classifies))
        return cls(target, classifies, validation.groups(X), validation)

    def take(self, rows: Positions | Flags) -> Self:
        groups = np.unique(self.groups[rows], return_inverse=True)[1]
        return replace(self, target=self.target[rows], groups=groups)

    def hold_out(self, seed: int) -> Flags:
        """Mark about a fifth of the rows, (N,): the latest, or a random fifth of each class."""
        if len(self.groups) < FEWEST_ROWS:
            raise InputError(
                f"Only {len(self.groups)} rows have a target, too few to train on some and score "
                f"on others.\nUse a table with at least {FEWEST_ROWS} rows; a useful model needs "
                "40 or more."
            )
        held = self._latest() if self._by_time else self._drawn(seed)
        if held.any():
            return held
        if self.validation.column is not None:
            raise self._too_few("hold some out")
        raise InputError(
            "Every class has only one or two rows, so none can be held out for scoring.\n"
            "Choose a target with fewer classes, or predict it as a number."
        )

    def folds(self, count: int, seed: int) -> Positions:
        """Give each row one of at most ``count`` folds, (N,). By time, they are periods, in order.

        A class that would fall in a single fold gets `ALWAYS_TRAINS`, unless the split is by time.
        """
        if self._by_time:
            return _periods(np.bincount(self.groups), count)[self.groups]
        shuffled = np.random.default_rng(seed).permutation(len(self._first_rows))
        dealt = shuffled[np.argsort(self.target[self._first_rows][shuffled], kind="stable")]
        if self._by_group:
            fold_of = deal_rows(self._class_counts(), dealt, count)
        else:
            fold_of = dealt.argsort() % count
        for label in np.unique(self.target) if self.classifies else ():
            members = self.groups[self.target == label]
            if len(np.unique(fold_of[members])) == 1:
                fold_of[members] = ALWAYS_TRAINS
        return fold_of[self.groups]

    def splits(self, count: int, seed: int = 0) -> list[tuple[Positions, Positions]]:
        """Return ``count`` pairs of training and test rows, as scikit-learn's ``cv`` takes them.

        By time, each test period follows all of its training rows, so the first is never tested.
        """
        first = int(self._by_time)
        fold_of = self.folds(first + count, seed)
        tested = range(first, first + count)
        if not np.isin(tested, fold_of).all() or len(fold_of) < 2 * count:
            raise self._too_few(f"fill {count} folds")
        trains = np.less if self._by_time else np.not_equal
        return [(np.flatnonzero(trains(fold_of, k)), np.flatnonzero(fold_of == k)) for k in tested]

    def sample(self, share: float, seed: int) -> Positions:
        """Return the rows of a random share of each class's groups, and at least two of those."""
        chosen = self._share_of_each(share, seed, fewest=2)
        return np.flatnonzero(chosen[self.groups])

    @property
    def _by_time(self) -> bool:
        return self.validation.time is not None

    @property
    def _by_group(self) -> bool:
        return self.validation.group is not None

    @property
    def _classes(self) -> Positions:
        """Each row's class, (N,). Quantities are all of one."""
        return self.target if self.classifies else np.zeros(len(self.target), dtype=np.intp)

    @property
    def _first_rows(self) -> Positions:
        """The row that speaks for each group, (G,)."""
        return np.unique(self.groups, return_index=True)[1]

    def _class_counts(self) -> Positions:
        """Count each group's rows of each class, (G, K)."""
        counts = np.zeros((self.groups.max() + 1, self._classes.max() + 1), dtype=np.intp)
        np.add.at(counts, (self.groups, self._classes), 1)
        return counts

    def _latest(self) -> Flags:
        """Cut between two moments, as near to the wanted share as their sizes allow."""
        later = 1 - np.bincount(self.groups).cumsum()[:-1] / len(self.groups)
        return self.groups > (np.abs(later - HELD_OUT_SHARE).argmin() if len(later) else 0)

    def _drawn(self, seed: int) -> Flags:
        if self._by_group:
            of_groups = self._classes[self._first_rows]
            chosen = draw_rows(np.bincount(self.groups), of_groups, HELD_OUT_SHARE, seed)
        else:
            chosen = self._share_of_each(HELD_OUT_SHARE, seed, fewest=0)
        if self.classifies:
            # A class that occurs only in groups of another class could leave training whole.
            lost = ~np.isin(self.target, self.target[~chosen[self.groups]])
            chosen[self.groups[lost]] = False
        return chosen[self.groups]

    def _share_of_each(self, share: float, seed: int, fewest: int) -> Flags:
        """Mark a random share of the groups of each class, (G,)."""
        classes = self._classes
        of_groups, random = classes[self._first_rows], np.random.default_rng(seed)
        chosen = np.zeros(len(of_groups), dtype=bool)
        for label in np.unique(classes):
            members = random.permutation(np.flatnonzero(of_groups == label))
            chosen[members[: max(fewest, round(share * len(members)))]] = True
        return chosen

    def _too_few(self, purpose: str) -> InputError:
        if self.validation.column is None:
            rows = counted(len(self.groups), "row")
            return InputError(f"{rows} cannot {purpose}. Use fewer folds.")
        values = counted(len(self._first_rows), "different value")
        return InputError(
            f"The column {quoted(self.validation.column)} has {values}, too few or too uneven to "
            f"{purpose}. Split by another column, or at random."
        )


def sample_positions(count: int, most: int | None) -> Positions:
    """Return at most ``most`` of ``count`` positions, in order, and always the same ones."""
    if most is None or count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def _members(column: pd.Series) -> Positions:
    """Number the rows by their value. A row with a gap is a group of its own."""
    codes = as_levels(column).codes.astype(np.intp)
    return pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]


def _moments(column: pd.Series) -> Positions:
    """Rank the rows by time. Those with a gap or a special code come first."""
    return np.unique(np.nan_to_num(as_moments(column), nan=-np.inf), return_inverse=True)[1]


def _periods(sizes: Positions, count: int) -> Positions:
    """Join (G,) moments of these sizes into at most ``count`` periods of like size."""
    middles = sizes.cumsum() - sizes / 2
    periods = np.unique(middles * count // sizes.sum(), return_inverse=True)[1]
    is_short = periods.max() + 1 < count <= len(sizes)
    # The rows without a date are one moment, which may be larger than a period.
    if is_short and sizes[0] > sizes.sum() / count:
        return np.append(0, 1 + _periods(sizes[1:], count - 1))
    return periods
