"""Read a model's columns in SQL as the model reads them in Python."""

from __future__ import annotations

import string
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from ntk_core.errors import InputError
from ntk_core.features.columns import Column, LevelColumn, NumberColumn
from ntk_core.features.points import CalendarPart
from ntk_core.tables.special_codes import code_text
from ntk_core.wording import quoted

_EPOCH_DAYS = "EXTRACT(EPOCH FROM CAST({} AS TIMESTAMP)) / 86400.0"
DAYS_SINCE_1970 = {
    "sqlite": "(julianday({}) - 2440587.5)",
    "postgresql": f"({_EPOCH_DAYS})",
    "duckdb": f"({_EPOCH_DAYS})",
}
"""Date arithmetic is the one thing here that databases spell differently."""

_ASCII_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def sql_name(name: object) -> str:
    return '"' + _without_nul(str(name)).replace('"', '""') + '"'


def sql_value(value: Any) -> str:
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    if isinstance(value, int | np.integer):
        return str(value)
    if isinstance(value, float | np.floating):
        return repr(float(value) + 0.0)
    return "'" + _without_nul(str(value)).replace("'", "''") + "'"


@dataclass(frozen=True, eq=False)
class SqlInput:
    """One column. ``given`` holds its values in the rows at hand, which show how it is spelled.

    A number or date is cleaned to a number or NULL; a label to trimmed text, with '' for a gap.
    """

    column: Column
    given: pd.Series
    dialect: str

    @property
    def name(self) -> str:
        return f"t.{sql_name(self.column.name)}"

    def cleaned(self) -> str:
        column = self.column
        if isinstance(column, LevelColumn):
            text = f"COALESCE(TRIM(CAST({self.name} AS VARCHAR)), '')"
            return text if self._case_matters else f"LOWER({text})"
        value = self.name
        if marks := self._gap_marks(column):
            value = f"CASE WHEN TRIM({value}) NOT IN ({', '.join(marks)}) THEN TRIM({value}) END"
        if column.kind == "date":
            return DAYS_SINCE_1970[self.dialect].format(value)
        value = f"CAST({value} AS DOUBLE PRECISION)"
        if column.is_format_1 and types.is_float_dtype(self.given) and np.isinf(self.given).any():
            return f"CASE WHEN ABS({value}) < 1e308 THEN {value} END"
        return value

    def cell(self, value: float) -> str:
        """Write a number, or a date's day number in a form that shows the date."""
        if self.column.kind != "date":
            return sql_value(float(value))
        return DAYS_SINCE_1970[self.dialect].format(sql_value(code_text(value, "date")))

    def part(self, part: CalendarPart) -> str:
        """Write a part of the date, counted as `calendar_part` counts it."""
        seconds = f"ROUND({self.name} * 86400)"
        if self.dialect == "sqlite":
            code = {"weekday": "%w", "month": "%m", "hour": "%H"}[part]
            number = f"CAST(strftime('{code}', {seconds}, 'unixepoch') AS INTEGER)"
        else:
            stamp = f"TIMESTAMP '1970-01-01' + {seconds} * INTERVAL '1 second'"
            field = "dow" if part == "weekday" else part
            number = f"CAST(EXTRACT({field} FROM {stamp}) AS INTEGER)"
        return {"weekday": f"({number} + 6) % 7", "month": f"{number} - 1", "hour": number}[part]

    def is_code(self, code: float) -> str:
        if np.isinf(code):
            return f"{self.name} {'> 1e308' if code > 0 else '< -1e308'}"
        return f"{self.name} = {self.cell(code)}"

    def is_among(self, levels: list[str], *, gaps: bool = False) -> str:
        keys = [key for level in levels for key in self._spellings[level]]
        keys += self._spellings[None] if gaps else []
        return f"{self.name} IN ({', '.join(map(sql_value, keys))})" if keys else "1 = 0"

    @cached_property
    def _case_matters(self) -> bool:
        """Whether two levels differ only in case, as the genotypes "Aa" and "aa" do."""
        assert isinstance(self.column, LevelColumn)
        return len({level.lower() for level in self.column.levels}) < len(self.column.levels)

    @cached_property
    def _spellings(self) -> dict[str | None, list[str]]:
        """What each level, and a gap, may look like once cleaned. The model has the last word.

        SQLite lowers only ASCII letters, writes a whole float as 1.0 and stores True as 1.
        """
        assert isinstance(self.column, LevelColumn)
        levels = self.column.levels
        values: list[Any] = [*levels, *self.given.dropna().drop_duplicates().tolist()]
        for level in levels:
            values += [level.upper(), level.lower(), level.title(), level.capitalize()]
            values += [float(level)] if level.removeprefix("-").isdecimal() else []
        values += [True, False]
        owners: dict[str, str | None] = {"": None}
        # One at a time by type: pandas would take 1, 1.0 and True for the same value.
        for kind in dict.fromkeys(map(type, values)):
            alike = [value for value in values if type(value) is kind]
            cells = self.column.read(pd.Series(alike, dtype=object, name=self.column.name))
            for value, cell in zip(alike, cells, strict=True):
                if np.isnan(cell) or cell >= 0:
                    for key in _cleaned_forms(value, keep_case=self._case_matters):
                        owners.setdefault(key, None if np.isnan(cell) else levels[int(cell)])
        spellings: dict[str | None, list[str]] = {level: [] for level in (*levels, None)}
        for key, owner in owners.items():
            spellings[owner].append(key)
        return spellings

    def _gap_marks(self, column: NumberColumn) -> list[str]:
        """Where numbers or dates come as text, return the texts that stand for a gap."""
        texts = pd.Series([], dtype="str", name=column.name)
        if not types.is_numeric_dtype(self.given) and self.given.dtype.kind != "M":
            found = [v.strip(" ") for v in self.given.drop_duplicates() if isinstance(v, str)]
            texts = pd.Series(found, dtype="str", name=column.name)
        if texts.empty:
            return []
        cells = column.read(texts)
        if column.kind == "date":
            is_plain = texts.str.match(r"\d{4}-\d\d-\d\d")
        else:
            is_plain = np.isclose(pd.to_numeric(texts, errors="coerce"), cells, atol=0)
        if len(odd := texts[~is_plain & ~np.isnan(cells)]):
            raise InputError(
                f"The column {quoted(column.name)} holds text such as {quoted(odd.iloc[0])}, which "
                f"SQL cannot read as a {column.kind}. Read the file with read_table first, and "
                "store that frame in the database."
            )
        return [sql_value(mark) for mark in sorted({"", *texts[np.isnan(cells)]})]


def _cleaned_forms(value: Any, *, keep_case: bool) -> list[str]:
    if isinstance(value, bool | np.bool_):
        return [str(value).lower(), str(int(value))]
    if isinstance(value, float) and value.is_integer():
        return [str(value), str(int(value))]
    text = str(value).strip(" ")
    return [text] if keep_case else [text.lower(), text.translate(_ASCII_LOWER)]


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise InputError(f"{quoted(text)} holds a NUL character, which SQL cannot. Remove it.")
    return text
