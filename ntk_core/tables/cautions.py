"""What in a table may mislead a model or its scores."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from pandas.api import types

from ntk_core.tables.target import Labelled
from ntk_core.wording import counted, joined, listed, quoted

LEAK_ROWS = 5_000
_GIVES_AWAY = 0.96
_FEW_ROWS = 10
_RARE_SHARE = 0.03


def cautions(labelled: Labelled, used: list[str]) -> list[str]:
    """Return a sentence for each doubt about the target and the ``used`` columns."""
    target, found = quoted(labelled.y.name), []
    if leaks := giveaways(labelled, used):
        found.append(leak_sentence(leaks, str(labelled.y.name)))
    if labelled.task == "classification":
        counts = labelled.y.value_counts()
        rare_share = min(_RARE_SHARE, 0.2 / len(counts))
        rare = counts[(counts < _FEW_ROWS) | (counts < rare_share * counts.sum())]
        if len(rare):
            classes = joined(f"{quoted(name)} ({counted(n, 'row')})" for name, n in rare.items())
            found.append(
                f"{target} is seldom {classes}. A rare class is hard to learn, and its scores "
                "are uncertain."
            )
    return found


def leak_sentence(leaks: Sequence[str], target: str) -> str:
    subject = "It predicts" if len(leaks) == 1 else "Each predicts"
    return (
        f"{listed(leaks)} may give {quoted(target)} away. {subject} it almost perfectly, alone. "
        "Leave out any column that is only known once the outcome is."
    )


def giveaways(labelled: Labelled, used: list[str]) -> list[str]:
    """Return the columns whose value all but fixes the target.

    Sorted by such a column, neighbouring rows agree on the target far more than random pairs
    do. That finds thresholds, bands, level-for-level copies and telltale gaps alike.
    """
    rows = np.random.default_rng(0).permutation(len(labelled.y))[:LEAK_ROWS]
    y, classes = labelled.y.iloc[rows], labelled.task == "classification"
    target = pd.factorize(y)[0] if classes else y.rank(pct=True).to_numpy()
    if classes:
        counts = np.bincount(target)
        if len(y) - counts.max() < 5:
            return []
        chance, unavoidable = 1 - ((counts / len(y)) ** 2).sum(), len(counts) - 1
    else:
        chance, unavoidable = 2 * target.var(), 0

    def gives_away(column: pd.Series) -> bool:
        ordered = types.is_numeric_dtype(column) or types.is_datetime64_any_dtype(column)
        codes = pd.factorize(column if ordered else column.astype("str"), sort=ordered)[0]
        order = np.argsort(codes, kind="stable")
        steps = np.diff(target[order])
        pairs = steps if ordered else steps[np.diff(codes[order]) == 0]
        misses = np.count_nonzero(pairs) - ordered * unavoidable if classes else (pairs**2).sum()
        return len(pairs) >= max(20, len(y) / 2) and misses <= (1 - _GIVES_AWAY) * chance * len(
            pairs
        )

    return [name for name in used if gives_away(labelled.X[name].iloc[rows])]


def duplicates(frame: pd.DataFrame, used: list[str]) -> list[str]:
    """Return a sentence if rows repeat: wholly, or in great number apart from their ids."""
    advice = "Check that they are separate cases: each one counts when a model is trained."
    if copies := _count_copies(frame):
        return [f"The table has {counted(copies, 'duplicate row')}. {advice}"]
    copies = _count_copies(frame[used]) if 1 < len(used) < frame.shape[1] else 0
    if copies > len(frame) / 5:
        return [f"Apart from unused columns, it has {counted(copies, 'duplicate row')}. {advice}"]
    return []


def _count_copies(frame: pd.DataFrame) -> int:
    """Split the rows into ever finer groups. Most tables are down to single rows in a few steps."""
    rows, groups = np.arange(len(frame)), np.zeros(len(frame), dtype=np.int64)
    for _, column in frame.items():
        cells = column.iloc[rows]
        codes, values = pd.factorize(cells.astype("str") if cells.dtype == object else cells)
        groups = pd.factorize(groups * (len(values) + 1) + codes + 1)[0]
        shared = np.bincount(groups)[groups] > 1
        rows, groups = rows[shared], groups[shared]
        if not len(rows):
            break
    return len(rows) - len(pd.unique(groups))
