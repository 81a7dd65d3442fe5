"""Directions: a column that may only raise the prediction, or only lower it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ntk_core.errors import InputError
from ntk_core.features.columns import Column, LevelColumn
from ntk_core.features.encoder import Encoder
from ntk_core.tables.levels import known_spellings, label_text, loose_key
from ntk_core.tables.parsing.cells import FALSE, TRUE
from ntk_core.wording import either, listed, quoted


@dataclass(frozen=True)
class Direction:
    """Points must rise (``sign`` 1) or fall along the amounts, or along the cells in ``order``.

    Gaps, special codes and new levels have no place in the order, and are free.
    """

    sign: int
    order: tuple[float, ...] = ()


def named_signs(monotonic_cst: Any, names: Sequence[str]) -> dict[str, int]:
    """Check ``monotonic_cst``: a sign by column name or, as in scikit-learn, one a column."""
    if monotonic_cst is None:
        return {}
    if not isinstance(monotonic_cst, Mapping):
        if np.ndim(monotonic_cst) != 1 or len(monotonic_cst) != len(names):
            raise InputError(
                f"monotonic_cst is {quoted(monotonic_cst)}. Map column names to 1 or -1, as in "
                f'{{"income": 1}}, or list 1, -1 or 0 for each of the {len(names):,} columns.'
            )
        monotonic_cst = dict(zip(names, monotonic_cst, strict=True))
    if unknown := [name for name in monotonic_cst if str(name) not in names]:
        raise InputError(
            f"A direction is set for {listed(unknown)}, which the table does not have. "
            f"Its columns are {listed(names, 12)}."
        )
    for name, sign in monotonic_cst.items():
        if np.ndim(sign) or isinstance(sign, bool) or sign not in (1, -1, 0):
            raise InputError(
                f"The direction of {quoted(name)} is {sign!r}. Choose 1 (it never lowers the "
                "prediction), -1 (it never raises it) or 0 (no direction)."
            )
    return {str(name): int(sign) for name, sign in monotonic_cst.items() if sign}


def _with_stated_orders(encoder: Encoder, level_order: Any, names: Sequence[str]) -> Encoder:
    """Check ``level_order`` against the table's column ``names``, and put it into the columns."""
    if not isinstance(level_order or {}, Mapping):
        raise InputError('level_order must map columns to labels, as {"grade": ["C", "B"]} does.')
    orders = {str(name): labels for name, labels in (level_order or {}).items()}
    if unknown := [name for name in orders if name not in names]:
        raise InputError(
            f"An order is set for {listed(unknown)}, which the table does not have. "
            f"Its columns are {listed(names, 12)}."
        )
    columns = (_ordered(c, orders[c.name]) if c.name in orders else c for c in encoder.columns)
    return replace(encoder, columns=tuple(columns))


def _ordered(column: Column, labels: Any) -> LevelColumn:
    name = quoted(column.name)
    if not isinstance(column, LevelColumn):
        raise InputError(
            f"{name} holds {column.kind}s, which have an order of their own. State none for it, "
            "or read the column as labels."
        )
    if np.ndim(labels) != 1:
        raise InputError(f"The order of {name} is {labels!r}. List its labels, lowest first.")
    order = known_spellings([label_text(label) for label in labels], column.levels)
    if repeated := [label for label, count in Counter(order).items() if count > 1]:
        raise InputError(f"The order of {name} repeats {listed(repeated)}. List each label once.")
    if absent := [level for level in column.levels if level not in order]:
        strange = [label for label in order if label not in column.levels]
        hint = f", and has {listed(strange)}, which no training row holds" if strange else ""
        raise InputError(
            f"The order of {name} leaves out {listed(absent, 12)}{hint}. "
            "List every label, lowest first."
        )
    return replace(column, order=tuple(order))


def with_declared_levels(
    encoder: Encoder, signs: Mapping[str, int], level_order: Any, names: Sequence[str]
) -> Encoder:
    """Make every level of a directed column's order known, so that each gets points in order."""
    encoder = _with_stated_orders(encoder, level_order, names)

    def completed(column: Column) -> Column:
        if not isinstance(column, LevelColumn) or column.name not in signs:
            return column
        order = column.order or flag_order(column.levels)
        absent = (level for level in order if level not in column.levels)
        return replace(column, levels=(*column.levels, *absent), order=order)

    return replace(encoder, columns=tuple(map(completed, encoder.columns)))


def flag_order(levels: Sequence[str]) -> tuple[str, ...]:
    """Return no before yes, or False before True. Any other labels have no order of their own."""
    no = [level for level in levels if loose_key(level) in FALSE]
    yes = [level for level in levels if loose_key(level) in TRUE]
    is_flag = len(no) <= 1 and len(yes) <= 1 and len(no + yes) == len(levels)
    return (*no, *yes) if is_flag else ()


def directions_of(encoder: Encoder, signs: Mapping[str, int]) -> dict[int, Direction]:
    """Return the directions by column position. A column that was set aside moves nothing."""
    found = {}
    for at, column in enumerate(encoder.columns):
        if column.name not in signs:
            continue
        order: tuple[float, ...] = ()
        if isinstance(column, LevelColumn):
            if not column.order:
                raise InputError(
                    f"{quoted(column.name)} holds labels in no stated order, such as "
                    f"{listed(column.levels[:3])}, so it cannot have a direction. State their "
                    "order, lowest first: with level_order, an ordered Categorical or --order."
                )
            order = tuple(float(column.levels.index(level)) for level in column.order)
        found[at] = Direction(signs[column.name], order)
    return found


def direction_text(column: Column, sign: int, subject: str) -> str:
    """Say a direction in plain words, as in "A higher income never lowers the score"."""
    order = column.order if isinstance(column, LevelColumn) else ()
    steps = f" (from {' to '.join(map(quoted, order))})" if order else ""
    return f"{step_text(column.name, column.kind)}{steps} never {verb_of(sign)} {subject}"


def directions_text(columns: Sequence[Column], signs: Mapping[str, int], subject: str) -> list[str]:
    """Say several in few sentences. Numbers that run the same way share one."""
    sentences = []
    for sign in (1, -1):
        own = [column for column in columns if signs[column.name] == sign]
        if numbers := [column.name for column in own if column.kind == "number"]:
            sentences.append(f"A higher {either(numbers)} never {verb_of(sign)} {subject}.")
        others = (column for column in own if column.kind != "number")
        sentences += [f"{direction_text(column, sign, subject)}." for column in others]
    return sentences


def step_text(name: str, kind: str) -> str:
    return f"A {'later date in' if kind == 'date' else 'higher'} {name}"


def verb_of(sign: int) -> str:
    """Return what a direction of this sign never does."""
    return "lowers" if sign > 0 else "raises"
