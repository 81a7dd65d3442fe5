"""Each points table of a model in its place, with its entries by the values that users know.

Shapes: W numbers in a slot.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from ntk_core._typing import Floats
from ntk_core.errors import InputError
from ntk_core.estimators.fitted import Model
from ntk_core.features.columns import UNSEEN, Column, LevelColumn
from ntk_core.features.points import CALENDAR_SIZES, PointsTable
from ntk_core.gp.table_tree import Ramp, TableTree
from ntk_core.trees.rules.points import CALENDAR_NAMES, PrintedTable
from ntk_core.wording import listed, quoted

Key = float | Literal["gap", "rest"]
"""A cell, a gap, or whatever else a table does not list."""


@dataclass(frozen=True, eq=False)
class PlacedTable:
    """A table that the model uses, in ``tree`` or else as a term.

    ``nodes`` are those that read it, where its tree has another table of the same name.
    """

    tree: int | None
    printed: PrintedTable
    nodes: tuple[int, ...] = ()

    @property
    def title(self) -> str:
        if self.tree is None:
            return self.printed.name
        node = f", node {self.nodes[0]}" if self.nodes else ""
        return f"{self.printed.name} in tree {self.tree}{node}"

    @property
    def has_rest(self) -> bool:
        """Whether a cell can be one that `levels` lacks. An amount never is."""
        return not self.printed.knots

    @property
    def entries(self) -> dict[Key, Floats]:
        """The (W,) points of every knot and listed cell, and of the rest."""
        slots, points = self.printed.table.slots, self.printed.table.points
        members = [*((knot,) for knot in slots.knots), *slots.groups]
        pairs = zip(members, points, strict=False)
        return {key_of_cell(cell): own for cells, own in pairs for cell in cells} | {
            "rest": points[-1]
        }

    @property
    def levels(self) -> list[Key]:
        """The cells other than amounts that have points of their own, or could be given some."""
        column, slots = self.printed.column, self.printed.table.slots
        if slots.part:
            return list(map(float, range(CALENDAR_SIZES[slots.part])))
        listed = [key for key in self.entries if key != "rest" and not self.is_knot(key)]
        known = range(len(column.levels)) if isinstance(column, LevelColumn) else slots.codes
        return list(dict.fromkeys([*listed, *map(float, known), "gap"]))

    def is_knot(self, key: Key) -> bool:
        slots = self.printed.table.slots
        return bool(slots.knots) and not isinstance(key, str) and key not in slots.codes

    def key_of(self, value: Any) -> Key:
        slots = self.printed.table.slots
        if slots.part:
            names = [name.strip('"') for name in CALENDAR_NAMES[slots.part]]
            if value not in names:
                raise InputError(f"{quoted(value)} is no {slots.part}. Choose {listed(names, 3)}.")
            return float(names.index(value))
        if slots.is_banded and value in self.printed.bands.values():
            return next(knot for knot, band in self.printed.bands.items() if band == value)
        cell = (
            float(value)
            if value in ("inf", "-inf") and slots.codes
            else as_cell(self.printed.column, value)
        )
        if math.isinf(cell) and cell not in slots.codes:
            raise InputError(f"{self.printed.name} never was infinite. Give a finite value.")
        if slots.is_banded and self.is_knot(key_of_cell(cell)):
            return slots.knots[slots.locate(np.array([cell]))[0][0]]
        # A date that has been through text may differ from its knot in the last bits.
        return next(
            (x for x in slots.knots if math.isclose(x, cell, rel_tol=1e-12)), key_of_cell(cell)
        )

    def value_of(self, key: Key) -> Any:
        """Undo `key_of`."""
        if isinstance(key, str):
            return None
        if key in self.printed.bands:
            return self.printed.bands[key]
        if part := self.printed.table.slots.part:
            return CALENDAR_NAMES[part][int(key)].strip('"')
        return key if math.isinf(key) else self.printed.column.write(np.array([key]))[0]

    def word(self, key: Key) -> str:
        if key == "rest":
            return "anything else"
        if key in self.printed.bands:
            return self.printed.bands[float(key)]
        return self.printed.word(math.nan if key == "gap" else key)

    def text(self, points: Floats) -> str:
        return self.printed.case(points.tolist()).amount

    def table_with(self, entries: dict[Key, Floats]) -> PointsTable:
        """Return the table that has these entries. Cells with the same points form a group."""
        knots = sorted(float(key) for key in entries if self.is_knot(key))
        groups: dict[tuple[float, ...], list[float]] = {}
        for key, points in entries.items():
            if key != "rest" and not self.is_knot(key):
                groups.setdefault(tuple(points), []).append(math.nan if key == "gap" else key)
        table = self.printed.table
        slots = replace(table.slots, knots=tuple(knots), groups=tuple(map(tuple, groups.values())))
        return PointsTable(
            table.at,
            slots,
            np.array([*(entries[knot] for knot in knots), *groups, entries["rest"]]),
        )


def placed_tables(model: Model) -> list[PlacedTable]:
    """Return each tree's tables, then the terms'."""
    columns, placed = model.encoder_.columns, []
    for tree in model.gp_.trees:
        for table in tree.tables:
            assert isinstance(tree, TableTree)
            nodes = tuple(node for node in tree.shape.children if table in tree.gate(node).tables)
            gate = tree.gate(nodes[0])
            printed = PrintedTable(
                columns[table.at], table, isinstance(gate, Ramp) and gate.is_direct
            )
            is_alone = sum(other.key == table.key for other in tree.tables) == 1
            placed.append(PlacedTable(tree.number, printed, () if is_alone else nodes))
    return placed + [PlacedTable(None, term) for term in printed_terms(model)]


def printed_terms(model: Model) -> tuple[PrintedTable, ...]:
    columns, gp = model.encoder_.columns, model.gp_
    return tuple(PrintedTable(columns[t.at], t, is_factor=gp.multiplies) for t in gp.terms)


def as_cell(column: Column, value: Any) -> float:
    """Read a value as the column's cells are read. None is a gap."""
    if value is None:
        return math.nan
    try:
        cell = float(column.read(pd.Series([value], name=column.name))[0])
    except InputError:
        example = "a date such as 2024-01-31" if column.kind == "date" else "a number"
        raise InputError(
            f"{quoted(value)} is no value of {quoted(column.name)}. Give {example}."
        ) from None
    if isinstance(column, LevelColumn) and cell == UNSEEN:
        raise InputError(
            f"Training saw no level {quoted(value)} in {quoted(column.name)}. Choose from "
            f"{listed(column.levels, 12)}."
        )
    return cell


def key_of_cell(cell: float) -> Key:
    return "gap" if math.isnan(cell) else cell
