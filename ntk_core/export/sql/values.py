"""Read a number, a time or a date in SQL: from a column of its type, or from plain text."""

from __future__ import annotations

import math

import numpy as np

from ntk_core.export.program import Among, Expression, Step, Stored, choice, formula, short
from ntk_core.export.standalone import Numbers
from ntk_core.features.columns import NumberColumn
from ntk_core.tables.parsing.numbers import HOURS_IN
from ntk_core.wording import quoted

_Branches = list[tuple[Expression, Expression]]

_IS_NO_GAP = "TRIM({raw}) NOT IN ('', 'NaN', 'nan')"
_MAY_BE_THOUSANDS = (
    "NOT {is_number} AND TRIM({raw}) LIKE '%.___' AND ABS({number}) >= 1 AND ABS({number}) < 1000"
)
# A whole number this many times the longest time in training counts something finer.
_TOO_LONG = 1000


def read_number(name: str, column: NumberColumn, numbers: Numbers, are_times: bool) -> Expression:
    """Return the number. ``name`` ends the names of its steps.

    Args:
        are_times: Training had durations or clock times, which pandas stores as integers.
    """
    stored = Stored(column.name)
    raw = Step(f"raw_{name}", formula("PLAIN({stored})", stored=stored))
    amount: Expression = formula("NUMBER({raw})", raw=raw)
    if numbers.mark == ",":
        is_number = Step(f"is_number_{name}", formula("IS_NUMBER({stored})", stored=stored))
        is_unclear = formula(_MAY_BE_THOUSANDS, is_number=is_number, raw=raw, number=amount)
        remedy = "Its point may part thousands, as in training. Give the column a number's type."
        amount = choice([(is_unclear, stop(column.name, raw, remedy))], amount)

    branches: _Branches = [(formula("IS_NUMERAL({raw})", raw=raw), amount)]
    wanted = "a plain number"
    if numbers.unit in HOURS_IN:
        refusal = _refusal_of_integers(name, column, numbers, raw, are_times)
        branches = [refusal, *branches, *_times(name, stored, raw, HOURS_IN[numbers.unit])]
        wanted = f"an interval, a time such as 13:30, a plain number of {unit_name(numbers.unit)}"
    words = {"true": 1.0, "false": 0.0} if "yes" in numbers.words else {}
    words |= {str(code): code for code in column.codes if math.isinf(code)}
    branches += [(Among(raw, (word,)), value) for word, value in words.items()]
    branches.append((formula(_IS_NO_GAP, raw=raw), stop(column.name, raw, _store(wanted))))
    return _restored(name, choice(branches, None), numbers)


def read_date(name: str, column: NumberColumn) -> Expression:
    """Return the days since 1970, in UTC."""
    raw = Step(f"raw_{name}", formula("ISO({stored})", stored=Stored(column.name)))
    days = Step(f"days_{name}", formula("SECONDS({raw}) / 86400", raw=raw))
    is_unread = formula(f"{{days}} IS NULL AND {_IS_NO_GAP}", days=days, raw=raw)
    remedy = _store("a date such as 2024-12-31 or 2024-12-31 13:30:00+01:00")
    return choice([(is_unread, stop(column.name, raw, remedy))], days)


def stop(column: str, value: Expression, remedy: str, function: str = "STOP") -> Expression:
    """Return an error that names the column and the value."""
    message = formula(
        "{problem} || {value} || {remedy}",
        problem=f'The column {quoted(column)} holds "',
        value=value,
        remedy=f'". {remedy}',
    )
    return formula(f"{function}({{message}})", message=message)


def unit_name(unit: str) -> str:
    return "hours" if HOURS_IN.get(unit) == 1 else unit


def _store(wanted: str) -> str:
    return f"Store {wanted} or NULL."


def _refusal_of_integers(
    name: str, column: NumberColumn, numbers: Numbers, raw: Step, are_times: bool
) -> tuple[Expression, Expression]:
    """pandas stores a duration as an integer of any unit, and a missing one as the lowest."""
    is_integer = formula("IS_INTEGER({stored})", stored=Stored(column.name))
    is_unclear: Expression = Step(f"is_integer_{name}", is_integer)
    if not are_times:
        size = max(abs(column.low), abs(column.high), 1.0)
        limit = max([_TOO_LONG * size, *(abs(x) for x in column.codes if math.isfinite(x))])
        is_long = formula("ABS(NUMBER({raw})) > {limit}", raw=raw, limit=limit)
        is_unclear = choice([(is_unclear, is_long)], False)
    remedy = (
        "An integer does not say its unit. Store an interval, or "
        f"{unit_name(numbers.unit)} in a floating-point column."
    )
    return is_unclear, stop(column.name, raw, remedy)


def _times(name: str, stored: Stored, raw: Step, hours_in_unit: float) -> _Branches:
    """Read an interval, or a time of day as 13:30 or 13:30:15."""
    seconds = Step(f"seconds_{name}", formula("INTERVAL_SECONDS({stored})", stored=stored))
    counted = formula("{seconds} / {unit}", seconds=seconds, unit=round(hours_in_unit * 3600, 6))
    stamp = formula("'1970-01-01 ' || {raw}", raw=raw)
    is_clock = formula(
        "SECONDS({stamp}) IS NOT NULL AND LTRIM({raw}, '0123456789:.') = ''", stamp=stamp, raw=raw
    )
    # Added up as the model adds it, a time on a band's edge stays on it.
    clock = formula(
        "(NUMBER({hour}) + NUMBER({minute}) / 60 + NUMBER({second}) / 3600) / {unit}",
        hour=formula("SUBSTR({raw}, 1, 2)", raw=raw),
        minute=formula("SUBSTR({raw}, 4, 2)", raw=raw),
        second=formula("'0' || SUBSTR({raw}, 7)", raw=raw),
        unit=hours_in_unit,
    )
    return [(formula("{seconds} IS NOT NULL", seconds=seconds), counted), (is_clock, clock)]


def _restored(name: str, number: Expression, numbers: Numbers) -> Expression:
    """Give back each code and band edge that single precision has moved."""
    if not numbers.stand_ins:
        return number
    step = Step(f"number_{name}", number)
    branches: _Branches = []
    for single, meant in numbers.stand_ins.items():
        # The text of a single-precision column has fewer digits than its value.
        forms = sorted({single, float(str(np.float32(single)))} - {meant})
        branches.append((Among(step, tuple(map(short, forms))), float(meant)))
    return choice(branches, step)
