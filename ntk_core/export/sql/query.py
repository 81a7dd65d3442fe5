"""Write a program as one SELECT.

A SELECT cannot use its own results, so the steps are dealt out to a chain of stages. Each stage
computes the steps whose inputs are ready, and passes on whatever a later one needs.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from textwrap import wrap

import numpy as np
import pandas as pd

from ntk_core.errors import InputError
from ntk_core.estimators.fitted import Model, require_model
from ntk_core.export.arithmetic import model_program
from ntk_core.export.header import about_columns, about_model, comment
from ntk_core.export.program import Cell, Expression, Program, Step, ordered_steps, steps_in
from ntk_core.export.rules import rules_program
from ntk_core.export.spellings import Spellings
from ntk_core.export.sql.dialects import DIALECTS, Dialect
from ntk_core.export.sql.expressions import write_expression
from ntk_core.export.sql.labels import read_label
from ntk_core.export.sql.scope import Scope
from ntk_core.export.sql.values import read_date, read_number
from ntk_core.export.standalone import Dates, Labels, Numbers
from ntk_core.features.columns import NumberColumn
from ntk_core.trees.rules.book import Rulebook
from ntk_core.wording import quoted

MOST_WEIGHTS = 20_000

# A wide table is read some columns at a time, so that no stage holds the steps of all of them.
_MOST_NEW_STEPS = 200
_SMALLER = 'Export it as Python, or train the "readable" or "scorecard" preset.'
_ABOUT_RULES = [
    "The printed rules of a model from Neural Tree Kernel, each followed as yes or no.",
    'They come close to the model. "ntk export" gives the model itself.',
]


def export_sql(
    model: Model, table: str, *, keep: Sequence[str] = (), dialect: str = "sqlite"
) -> str:
    """Return one SELECT that gives the model's own ``prediction`` and ``probability_<class>``.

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
    query = _Query(dialect, table, Spellings.of(model))
    return query.write(model_program(model), keep, about_model(model))


def rules_sql(
    rules: Rulebook, rows: pd.DataFrame, table: str, keep: Sequence[str], dialect: str
) -> str:
    """Return one SELECT that follows the printed rules. ``rows`` show the table's spellings."""
    if rules.model.gp_.is_exact:
        return export_sql(rules.model, table, keep=keep, dialect=dialect)
    query = _Query(dialect, table, Spellings.of(rules.model, rows))
    return query.write(rules_program(rules), keep, _ABOUT_RULES)


class _Query:
    def __init__(self, dialect: str, table: str, spellings: Spellings) -> None:
        if dialect not in DIALECTS:
            raise InputError(f"dialect is {dialect!r}. Choose one of: {', '.join(DIALECTS)}.")
        if not isinstance(table, str) or not table.strip():
            raise InputError("The query needs a table to read. Give the table's name.")
        self._dialect: Dialect = DIALECTS[dialect]
        self._table, self._spellings = table, spellings
        # The table's columns travel under names of ours, so none of theirs can clash with a step.
        self._sources: dict[Step, str] = {}
        self._readers: list[Numbers | Dates | Labels] = []
        self._notes: list[str] = []

    def write(self, program: Program, keep: Sequence[str], about: Sequence[str]) -> str:
        keep = [keep] if isinstance(keep, str) else keep
        kept = [(str(name), self._source(f"kept_{i}", name)) for i, name in enumerate(keep, 1)]
        outputs = [*program.items(), *kept]
        values = self._lowered([value for _, value in outputs])
        stages = self._stages(values, [value for _, value in outputs])
        prefix = "ntk_stage_" if self._table.lower().startswith("stage") else "stage_"
        source, parts = self._dialect.identifier(self._table), []
        for number, items in enumerate(stages, 1):
            parts.append(
                f"{prefix}{number} AS (\n{_select(items, source)} {self._dialect.fence}\n)"
            )
            source = f"{prefix}{number}"
        results = [
            f"{write_expression(value, self._dialect)} AS {self._dialect.identifier(name)}"
            for name, value in outputs
        ]
        header = [
            *about,
            "",
            f"For {self._dialect.title}. Each column may have its proper type, or hold the text "
            "seen in training. NULL and NaN are gaps. OFFSET 0 has each stage computed once.",
            "",
            *about_columns(self._readers),
            *self._notes,
        ]
        return f"{comment(header, '--')}WITH {', '.join(parts)}\n{_select(results, source)}\n"

    def _source(self, step: str, column: object) -> Step:
        source = Step(step, None)
        self._sources[source] = str(column)
        return source

    def _lowered(self, outputs: Sequence[Expression]) -> dict[Step, Expression]:
        """Return each step's value, in order, with the steps that read a cell before that cell."""
        values: dict[Step, Expression] = {}
        for step in ordered_steps(outputs):
            value = step.value
            if isinstance(value, Cell):
                value = self._read(step.name, value)
                values |= {inner: inner.value for inner in ordered_steps([value])}
            values[step] = value
        return values

    def _read(self, name: str, cell: Cell) -> Expression:
        column, reader = cell.column, self._spellings.reader(cell.column)
        scope = Scope(name, self._source(f"{name}_raw", column.name))
        self._readers.append(reader)
        if isinstance(reader, Labels):
            return read_label(scope, reader)
        if isinstance(reader, Dates):
            return read_date(scope, reader)
        assert isinstance(column, NumberColumn)
        if ticks := self._spellings.ticks_a_second(column):
            self._notes.append(
                f"In {quoted(column.name)}, a column of integers counts {ticks:,.0f} a second, "
                "as pandas stores durations."
            )
        return read_number(scope, reader, column, ticks)

    def _stages(
        self, values: Mapping[Step, Expression], outputs: Sequence[Expression]
    ) -> list[list[str]]:
        """Return the items of each stage's SELECT."""
        made: dict[Step, int] = dict.fromkeys(self._sources, 0)
        needed: dict[Step, int] = {}
        crowd: Counter[int] = Counter()
        for step, value in values.items():
            if step in made:
                continue
            inputs = set(steps_in(value))
            stage = 1 + max(map(made.__getitem__, inputs), default=0)
            while crowd[stage] >= _MOST_NEW_STEPS:
                stage += 1
            made[step] = stage
            crowd[stage] += 1
            needed |= {x: max(stage, needed.get(x, 0)) for x in inputs}
        count = 1 + max(made.values(), default=0)
        needed |= {step: count for output in outputs for step in steps_in(output)}

        stages = []
        for stage in range(count):
            passed = [step.name for step, at in made.items() if at < stage < needed[step]]
            new = [
                f"{self._value(x, values[x])} AS {x.name}" for x, at in made.items() if at == stage
            ]
            if (width := len(passed) + len(new)) > self._dialect.most_columns:
                raise InputError(
                    f"The query would hold {width:,} values at once, and {self._dialect.title} "
                    f"allows {self._dialect.most_columns:,}. {_SMALLER}"
                )
            lines = "\n  ".join(wrap(", ".join(passed), 96))
            stages.append([lines, *new] if passed else new or ["1 AS one"])
        return stages

    def _value(self, step: Step, value: Expression) -> str:
        if step in self._sources:
            # Unless it were qualified, SQLite would take a missing column's name for text.
            return f"t.{self._dialect.identifier(self._sources[step])}"
        return write_expression(value, self._dialect)


def _select(items: Sequence[str], source: str) -> str:
    return "SELECT\n  " + ",\n  ".join(items) + f"\nFROM {source} AS t"
