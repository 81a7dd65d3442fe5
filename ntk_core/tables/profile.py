"""Describe a table once, for the Data page, `ntk inspect` and the report."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ntk_core.tables.cautions import LEAK_ROWS, cautions, duplicates
from ntk_core.tables.conform import as_levels, as_values, reading_of, with_codes
from ntk_core.tables.levels import is_common
from ntk_core.tables.reading import Table
from ntk_core.tables.screening import WEIGHTS, set_aside
from ntk_core.tables.special_codes import code_text, codes_text, target_codes
from ntk_core.tables.target import split_target
from ntk_core.wording import counted, joined, quoted

_BINS = 20
_TOP_LEVELS = 12
_SUMMARY_LENGTH = 64


@dataclass(frozen=True)
class ColumnProfile:
    """One column.

    Attributes:
        how: How it was read, in words.
        summary: Its range or its commonest levels, in words.
        counts: The rows in each bin between ``edges``, or with each of ``labels``.
        edges: For numbers, and for dates as days since 1970. Empty if there are ``labels``.
        labels: The commonest levels, or every value of a number that has few.
        rest: The rows that ``counts`` leaves out: rarer levels, or values far from the others.
        set_aside: Why no model uses it, or "".
        codes: The rows with each special code or infinity. No other figure counts them.
    """

    name: str
    kind: str
    how: str
    gaps: int
    distinct: int
    summary: str
    counts: tuple[int, ...]
    edges: tuple[float, ...]
    labels: tuple[str, ...]
    rest: int
    set_aside: str
    codes: dict[str, int]


@dataclass(frozen=True)
class Profile:
    """A table, with ``notes`` on how it was read and ``warnings`` of what may mislead."""

    rows: int
    columns: tuple[ColumnProfile, ...]
    target: str | None
    task: str | None
    warnings: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def used(self) -> tuple[str, ...]:
        """The columns that a model would learn from."""
        return tuple(c.name for c in self.columns if not c.set_aside and c.name != self.target)

    def column(self, name: str) -> ColumnProfile:
        """Return the column with this name."""
        return next(column for column in self.columns if column.name == name)

    def frame(self) -> pd.DataFrame:
        """Return one row of text for each column."""
        rows = [(c.name, c.how, self._gaps(c), c.summary, c.set_aside) for c in self.columns]
        return pd.DataFrame(rows, columns=["Column", "Read as", "Gaps", "Values", "Set aside"])

    def _gaps(self, column: ColumnProfile) -> str:
        return f"{column.gaps:,} ({_share(column.gaps, self.rows)})" if column.gaps else "0"


def profile_table(
    table: Table | pd.DataFrame,
    target: str | None = None,
    task: str | None = None,
    without: Mapping[str, str] | None = None,
    codes: tuple[float, ...] | None = None,
) -> Profile:
    """Describe every column, on every row.

    Args:
        without: The columns that the user keeps from the model, each with the reason.
        codes: Those of the target, where a model has settled them.
    """
    table = table if isinstance(table, Table) else Table(table)
    frame, notes = table.frame.rename(columns=str), list(table.notes)
    labelled = None if target is None else split_target(frame, str(target), task)
    aside = set_aside(labelled.X if labelled else frame) | dict(without or {})
    aside.pop(str(target), None)
    used = [name for name in frame.columns if name not in aside]
    warnings = duplicates(frame, used)
    if labelled:
        features = [name for name in used if name != labelled.y.name]
        if unlabelled := len(frame) - len(labelled.y):
            warnings.append(
                f"{quoted(target)} is missing in {counted(unlabelled, 'row')}, "
                "which training leaves out."
            )
        warnings = [*cautions(labelled, features), *warnings]
        notes += labelled.notes[bool(unlabelled) :]
        if len(labelled.y) > LEAK_ROWS:
            notes.append(
                f"Columns that give the target away were sought in {LEAK_ROWS:,} random rows."
            )
    if not set(aside.values()).isdisjoint(WEIGHTS.values()):
        notes.append("The columns' summaries describe the file, and count each of its rows once.")
    if labelled and labelled.task == "regression":
        codes = _target_codes(table, labelled.y) if codes is None else codes
        if coded := int(labelled.y.isin(codes).sum()):
            warnings.append(
                f"{quoted(target)} is {codes_text(codes, 'number')} in {counted(coded, 'row')}. "
                "That is taken as a code for no amount, so training and the scores leave them out."
            )
    columns = tuple(
        _describe(column, aside.get(name, ""), (codes or ()) if name == target else None)
        for name, column in frame.items()
    )
    name, task = (str(target), labelled.task) if labelled else (None, None)
    return Profile(len(frame), columns, name, task, tuple(warnings), tuple(notes))


def _target_codes(table: Table, y: pd.Series) -> tuple[float, ...]:
    if (declared := table.options.special_values.get(str(y.name))) is None:
        return target_codes(y.to_numpy())
    return with_codes(reading_of(y), y, declared).codes or ()


def _describe(series: pd.Series, aside: str, of_target: tuple[float, ...] | None) -> ColumnProfile:
    """``of_target`` holds the codes of the target, and is None for any other column."""
    reading = with_codes(reading_of(series), series)
    edges: tuple[float, ...] = ()
    codes: dict[str, int] = {}
    if reading.kind in ("number", "date"):
        values = as_values(series, reading)
        special = (-np.inf, *(reading.codes or ()), np.inf) if of_target is None else of_target
        rows = {code: int((values == code).sum()) for code in special}
        codes = {code_text(x, reading.kind): n for x, n in rows.items() if n or np.isfinite(x)}
        values = values[~np.isin(values, special)]
        values = np.sort(values[np.isfinite(values)])
        present, distinct = len(values), len(pd.unique(values))
        summary = _range(values, reading.kind)
        if distinct <= _TOP_LEVELS:
            levels, counts = np.unique(values, return_counts=True)
            labels = tuple(_spelled(value, reading.kind) for value in levels)
            if distinct in (2, 3):
                summary = joined(
                    f"{x} ({_share(n, present)})" for x, n in zip(labels, counts, strict=True)
                )
        else:
            labels, edges = (), tuple(_edges(values, reading.kind).tolist())
            counts = np.histogram(values, edges)[0]
    else:
        tally = series.value_counts() if series.dtype == "str" else as_levels(series).value_counts()
        present, distinct, top = int(tally.sum()), len(tally), tally.nlargest(_TOP_LEVELS)
        labels, counts = tuple(top.index), top.to_numpy()
        common = [(label, n) for label, n in top.iloc[:3].items() if is_common(label, n, present)]
        shares = [f"{quoted(label)} ({_share(n, present)})" for label, n in common]
        while len(shares) > 1 and sum(map(len, shares)) > _SUMMARY_LENGTH:
            shares.pop()
        more = distinct - len(shares)
        summary = joined([*shares, f"{more:,} more"] if more else shares)
        if present and (not shares or distinct > max(_TOP_LEVELS, present / 2)):
            summary = counted(distinct, "different value")
    if codes:
        summary += f"{'; codes' if summary else 'Codes'}: {joined(codes)}"
    return ColumnProfile(
        name=reading.name,
        kind=reading.kind,
        how=reading.how,
        gaps=len(series) - present - sum(codes.values()),
        distinct=distinct,
        summary=summary or "No values",
        counts=tuple(counts.tolist()),
        edges=edges,
        labels=labels,
        rest=present - int(counts.sum()),
        set_aside=aside,
        codes=codes,
    )


def _edges(values: np.ndarray, kind: str) -> np.ndarray:
    """Bins over sorted ``values``, less any stragglers that would squeeze the rest into one."""
    low, high = values[0], values[-1]
    inner = values[[len(values) // 100, -1 - len(values) // 100]]
    if 0 < (reach := inner[1] / 2 - inner[0] / 2) < (high / 2 - low / 2) / 4:
        low, high = max(low, inner[0] - reach), min(high, inner[1] + reach)
    if kind == "number" and high < 2**50 and low > -(2**50) and (values == values.round()).all():
        # Bins of equal, whole width, or whole numbers would fall into them unevenly.
        width = np.ceil((high - low + 1) / _BINS)
        return (
            np.floor(low) - 0.5 + width * np.arange(np.ceil((high - np.floor(low) + 1) / width) + 1)
        )
    steps = np.linspace(0, 1, _BINS + 1)
    return np.unique(low * (1 - steps) + high * steps)


def _range(values: np.ndarray, kind: str) -> str:
    if not len(values):
        return ""
    middle = values[(len(values) - 1) // 2] / 2 + values[len(values) // 2] / 2
    low, median, high = (_spelled(value, kind) for value in (values[0], middle, values[-1]))
    return f"Always {low}" if values[0] == values[-1] else f"{low} to {high}, median {median}"


def _spelled(value: float, kind: str) -> str:
    if kind == "date":
        return str(np.datetime64(int(np.floor(value)), "D"))
    # Years and other four-digit numbers read best without a separator.
    if 1e4 <= abs(value) < 1e15:
        return f"{value:,.2f}".removesuffix(".00")
    return f"{value:.6g}"


def _share(part: int, whole: int) -> str:
    share = part / whole
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"
