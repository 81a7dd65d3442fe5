"""Write a program as one SELECT."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from textwrap import wrap

import numpy as np
import pandas as pd

from ntk_core.errors import InputError
from ntk_core.estimators.fitted import Model, require_model
from ntk_core.export.arithmetic import model_program
from ntk_core.export.header import about_model, comment
from ntk_core.export.program import (
    Among,
    Cell,
    Constant,
    Expression,
    Part,
    Program,
    Step,
    Stored,
    ordered_steps,
    unique_names,
    walk,
)
from ntk_core.export.rules import rules_program
from ntk_core.export.spellings import Spellings
from ntk_core.export.sql.dialects import DIALECTS, Dialect
from ntk_core.export.sql.expressions import Writer
from ntk_core.export.sql.labels import LabelReading
from ntk_core.export.sql.names import kept_names, require_distinct
from ntk_core.export.sql.stages import Stage, stages_of
from ntk_core.export.sql.values import read_date, read_number, unit_name
from ntk_core.export.standalone import Dates, Labels
from ntk_core.features.columns import Column, NumberColumn
from ntk_core.trees.rules.book import Rulebook
from ntk_core.wording import quoted

MOST_WEIGHTS = 20_000

# Up to so many steps, a stage passes all on with a star, which is easier to read than a list.
_FEW_STEPS = 300
_SMALLER = 'Export it as Python, or train the "readable" or "scorecard" preset.'
_ABOUT_RULES = [
    "The printed rules of a model from Neural Tree Kernel, each followed as yes or no.",
    'They come close to the model, and give no verdict or reasons. "ntk export" gives the model.',
]
_ABOUT_READING = (
    "A column may have its proper type, or hold plain numbers or ISO dates as text. Any other "
    "spelling stops the query and names the column. NULL, NaN and empty text are gaps. Labels are "
    'compared in lower case. The stage "model_1" has the points tables, and OFFSET 0 has each '
    "stage computed once."
)
_ABOUT_DATES = "Dates count days since 1970, in UTC. Monday and January are 0."


def export_sql(
    model: Model, table: str, *, keep: Sequence[str] = (), dialect: str = "sqlite"
) -> str:
    """Return one SELECT that gives the model's own answers, under the names of `ntk predict`.

    These are ``prediction``, and for classes ``verdict`` and each ``probability_<class>``. A
    scorecard adds ``score`` and any ``adverse_code_N``. The header names whatever is left out.

    Args:
        table: The name of a table with the model's columns.
        keep: Columns to return beside them, such as an id.
        dialect: "sqlite", "postgresql" or "duckdb".
    """
    require_model(model)
    dense = model.gp_.dense
    if dense and (count := np.count_nonzero(dense.weights)) > MOST_WEIGHTS:
        raise InputError(
            f"This model has {count:,} weights, and SQL's limit is {MOST_WEIGHTS:,}. {_SMALLER}"
        )
    query = _Query(model, dialect, table, Spellings.of(model))
    return query.write(model_program(model), keep, about_model(model, "sql"))


def rules_sql(
    rules: Rulebook, rows: pd.DataFrame, table: str, keep: Sequence[str], dialect: str
) -> str:
    """Return one SELECT that follows the printed rules. ``rows`` show the table's spellings."""
    if rules.model.gp_.is_exact:
        return export_sql(rules.model, table, keep=keep, dialect=dialect)
    query = _Query(rules.model, dialect, table, Spellings.of(rules.model, rows))
    return query.write(rules_program(rules), keep, _ABOUT_RULES)


class _Query:
    def __init__(self, model: Model, dialect: str, table: str, spellings: Spellings) -> None:
        if dialect not in DIALECTS:
            raise InputError(f"dialect is {dialect!r}. Choose one of: {', '.join(DIALECTS)}.")
        if not isinstance(table, str) or not table.strip():
            raise InputError("The query needs a table to read. Give the table's name.")
        self._dialect: Dialect = DIALECTS[dialect]
        self._table, self._spellings = table, spellings
        self._trained = [*model.encoder_.names, *map(str, getattr(model, "feature_names_in_", ()))]
        self._keys: dict[Step, dict[str, str]] = {}
        self._notes: dict[str, None] = {}

    def write(self, program: Program, keep: Sequence[str], about: Sequence[str]) -> str:
        keep = [keep] if isinstance(keep, str) else [str(name) for name in keep]
        self._check_names(program, keep)
        kept = kept_names(self._dialect, keep, program)
        outputs = {**program, **{name: Step("kept", Stored(x)) for name, x in kept.items()}}
        steps = ordered_steps(outputs.values())
        reading = self._reading(steps, outputs.values())
        model = {step: step.value for step in steps if step not in reading}
        values = reading | model
        writer = Writer(self._dialect, unique_names(values), self._keys)

        prefix = "ntk_" if self._table.lower().startswith(("reading_", "model_")) else ""
        source, parts = self._dialect.identifier(self._table), []
        for number, stage in enumerate(stages_of(reading, model, outputs.values())):
            self._check_width(stage)
            passed = ", ".join(writer.names[step] for step in stage.passed)
            items = ["\n  ".join(wrap(passed, 96))] if passed else []
            select = "SELECT"
            if number and len(values) <= _FEW_STEPS:
                select, items = "SELECT *,", []
            own = replace(writer, breaks_lines=not stage.is_reading)
            items += [f"{own.write(values[x])} AS {own.names[x]}" for x in stage.new]
            body = _select(select, items or ["1 AS one"], source)
            source = f"{prefix}{'reading' if stage.is_reading else 'model'}_{stage.number}"
            parts.append(f"{source} AS ({body} {self._dialect.fence})")
        results = [
            f"{writer.write(value)} AS {self._dialect.identifier(name)}"
            for name, value in outputs.items()
        ]
        header = comment(
            [*about, f"For {self._dialect.title}. {_ABOUT_READING}", *self._notes], "--"
        )
        return header + "WITH " + ", ".join(parts) + f"\n{_select('SELECT', results, source)}\n"

    def _check_names(self, program: Program, keep: Sequence[str]) -> None:
        steps = ordered_steps(program.values())
        read = [step.value.column.name for step in steps if isinstance(step.value, Cell)]
        require_distinct(self._dialect, read, self._trained, "Rename a column and train again")
        require_distinct(self._dialect, keep, self._trained, "Rename a column")
        require_distinct(self._dialect, program, (), "Rename a class and train again")

    def _check_width(self, stage: Stage) -> None:
        if (width := len(stage.passed) + len(stage.new)) > self._dialect.most_columns:
            raise InputError(
                f"The query would hold {width:,} values at once, and {self._dialect.title} "
                f"allows {self._dialect.most_columns:,}. {_SMALLER}"
            )

    def _reading(
        self, steps: Sequence[Step], outputs: Iterable[Expression]
    ) -> dict[Step, Expression]:
        """Return the value of each step that reads the table, in order."""
        asked: dict[Step, dict[Constant, None]] = defaultdict(dict)
        for value in [*(step.value for step in steps), *outputs]:
            for part in walk(value):
                if isinstance(part, Among):
                    asked[part.subject] |= dict.fromkeys(part.members)
        values: dict[Step, Expression] = {}
        for step in steps:
            if isinstance(step.value, Cell):
                value = self._read(step, step.value.column, asked[step])
                values |= {inner: inner.value for inner in ordered_steps([value])}
                values[step] = value
            is_part_of_a_cell = isinstance(step.value, Part) and step.value.days in values
            if is_part_of_a_cell or isinstance(step.value, Stored):
                values[step] = step.value
        return values

    def _read(self, step: Step, column: Column, asked: Collection[Constant]) -> Expression:
        name, reader = step.name.removeprefix("value_"), self._spellings.reader(column)
        if isinstance(reader, Labels):
            reading = LabelReading(name, reader, asked, self._dialect)
            self._keys[step] = reading.keys
            return reading.value()
        assert isinstance(column, NumberColumn)
        if isinstance(reader, Dates):
            self._notes[_ABOUT_DATES] = None
            return read_date(name, column)
        if reader.unit:
            self._notes[f"{quoted(column.name)} counts in {quoted(unit_name(reader.unit))}."] = None
        return read_number(name, column, reader, self._spellings.holds_durations(column))


def _select(opening: str, items: Sequence[str], source: str) -> str:
    return f"{opening}\n  " + ",\n  ".join(items) + f"\nFROM {source} AS t"
