"""Change the points of a table, or give several levels the same.

Shapes: W numbers in a slot, A first-layer sums.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from ntk_core._typing import Floats
from ntk_core.errors import InputError
from ntk_core.estimators.fitted import Model
from ntk_core.features.columns import LevelColumn
from ntk_core.features.points import CALENDAR_SIZES, PointsTable, calendar_part
from ntk_core.features.printing import decimals_of
from ntk_core.gp.dense_tree import DenseForest
from ntk_core.gp.table_tree import Ramp, TableTree
from ntk_core.trees.corrections.change import Change, as_amount, as_cell, find_column, find_tree
from ntk_core.trees.rules.points import CALENDAR_NAMES, Case, PrintedTable
from ntk_core.wording import joined, listed, quoted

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
        return {_key(cell): own for cells, own in pairs for cell in cells} | {"rest": points[-1]}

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
        cell = (
            float(value)
            if value in ("inf", "-inf") and slots.codes
            else as_cell(self.printed.column, value)
        )
        if math.isinf(cell) and cell not in slots.codes:
            raise InputError(f"{self.printed.name} never was infinite. Give a finite value.")
        # A date that has been through text may differ from its knot in the last bits.
        return next((x for x in slots.knots if math.isclose(x, cell, rel_tol=1e-12)), _key(cell))

    def value_of(self, key: Key) -> Any:
        """Undo `key_of`."""
        if isinstance(key, str):
            return None
        if part := self.printed.table.slots.part:
            return CALENDAR_NAMES[part][int(key)].strip('"')
        return key if math.isinf(key) else self.printed.column.write(np.array([key]))[0]

    def word(self, key: Key) -> str:
        if key == "rest":
            return "anything else"
        return self.printed.word(math.nan if key == "gap" else key)

    def text(self, points: Floats) -> str:
        return Case(tuple(points.tolist()), (), False, self.printed.is_share).amount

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
    return placed + [PlacedTable(None, PrintedTable(columns[t.at], t)) for t in model.gp_.terms]


def set_points(
    model: Model,
    name: str,
    points: Sequence[Sequence[Any]],
    tree: int | None,
    otherwise: Any,
    node: int | None = None,
) -> Change:
    """``points`` pairs values with their new points, or with None to take them off the list."""
    placed = _find_table(model, name, tree, node)
    # Stored runs hold such steps, which must still repeat.
    if otherwise is not None and not placed.has_rest and model.format_ > 2:
        raise InputError(
            f"Every amount of {quoted(name)} lies on its line, so no row is anything else. "
            "Give the points of a gap under None."
        )
    old, width = placed.entries, placed.printed.table.points.shape[1]
    wanted = {placed.key_of(value): amounts for value, amounts in points}
    wanted |= {} if otherwise is None else {"rest": otherwise}
    given = {key: _amounts(new, width) for key, new in wanted.items() if new is not None}
    new = {key: own for key, own in old.items() if key not in wanted} | given
    if placed.printed.knots and not any(map(placed.is_knot, new)):
        raise InputError(f"The points of {placed.title} need at least one amount. Keep one.")
    if placed.printed.is_share and not all(0 <= own[0] <= 1 for own in given.values()):
        raise InputError(f"The numbers of {placed.title} are shares of yes. Give 0 to 1.")

    def text(entries: dict[Key, Floats], key: Key) -> str:
        return placed.text(entries[key]) if key in entries else "unlisted"

    moves = [
        f"{placed.word(key)} from {text(old, key)} to {text(new, key)}"
        for key in wanted
        if text(old, key) != text(new, key)
    ]
    if not moves:
        raise InputError(f"Those are the points that {placed.title} has already. Change one.")
    gp = model.gp_.with_tables({placed.printed.table: placed.table_with(new)})
    return Change(gp, model.encoder_, f"Points for {placed.title}: {'; '.join(moves)}.")


def regroup(model: Model, name: str, levels: Sequence[Any]) -> Change:
    """Give the levels their mean points, by training share, wherever the model reads them."""
    if model.gp_.dense:
        return _regroup_weights(model, model.gp_.dense, name, levels)
    tables, results = {}, []
    for placed in _tables_named(model, name):
        entries, keys = placed.entries, _several(map(placed.key_of, levels))
        if any(map(placed.is_knot, keys)):
            raise InputError(
                f"{quoted(name)} holds amounts, not levels. Change its points instead."
            )
        own = [entries.get(key, entries["rest"]) for key in keys]
        mean = np.average(own, 0, _shares(model, placed.printed.table, keys))
        points = mean.round(decimals_of(placed.printed.table.points)) + 0.0
        tables[placed.printed.table] = placed.table_with(entries | dict.fromkeys(keys, points))
        results.append(
            placed.text(points) + ("" if placed.tree is None else f" in tree {placed.tree}")
        )
    text = (
        f"{name}: {joined(map(placed.word, keys), 20)} share their points, {joined(results, 20)}."
    )
    return Change(model.gp_.with_tables(tables), model.encoder_, text)


def _regroup_weights(model: Model, forest: DenseForest, name: str, levels: Sequence[Any]) -> Change:
    """A level's feature is centred on its share, so this mean leaves all other levels alone."""
    encoder, at = model.encoder_, find_column(model, name)
    column = encoder.columns[at]
    if not isinstance(column, LevelColumn):
        raise InputError(f"{quoted(name)} holds {column.kind}s, which have no levels to regroup.")
    keys = _several(_key(as_cell(column, level)) for level in levels)
    own: list[Key] = [*map(float, range(len(column.shares))), "gap"]
    words = ["missing" if isinstance(key, str) else quoted(column.levels[int(key)]) for key in keys]
    if rare := [w for w, key in zip(words, keys, strict=True) if key not in own[: column.width]]:
        raise InputError(
            f"This model has no weight for {joined(rare)} in {quoted(name)}, which was too rare "
            "in training. Regroup other levels."
        )
    places = np.array([own.index(key) for key in keys])
    features, shares = encoder.slices[at].start + places, (*column.shares, column.gap_share)
    trees = []
    for tree in forest.trees:
        weights = tree.weights.copy()
        weights[:, features] = np.average(weights[:, features], 1, np.take(shares, places))[:, None]
        trees.append(replace(tree, weights=weights))
    text = f"{name}: {joined(words, 20)} share their weight in every node."
    return Change(replace(model.gp_, trees=tuple(trees)), encoder, text)


def _tables_named(model: Model, name: str) -> list[PlacedTable]:
    tables = placed_tables(model)
    if model.gp_.dense:
        raise InputError(
            "This model has no points tables: any points that it prints only restate its weights. "
            'Move a threshold, set a leaf or drop a column, or train the "readable" preset.'
        )
    if not (found := [table for table in tables if table.printed.name == name]):
        names = dict.fromkeys(table.printed.name for table in tables)
        remedy = f"Choose from {listed(names, 12)}." if names else "It has none left."
        raise InputError(f"The model gives no points for {quoted(name)}. {remedy}")
    return found


def _find_table(model: Model, name: str, tree: int | None, node: int | None) -> PlacedTable:
    tables = _tables_named(model, name)
    if tree is not None:
        find_tree(model, tree)
        # The tables of the tree that restates the leading terms are those terms.
        tree = tree if tree in model.gp_.shape.tree_index else None
    elif len(tables) == 1:
        return tables[0]
    found = [own for own in tables if own.tree == tree and (not own.nodes or node in own.nodes)]
    if found:
        return found[0]
    places = joined(
        "as a term" if own.tree is None else own.title.removeprefix(f"{name} ") for own in tables
    )
    keywords = "tree= and node=" if any(own.nodes for own in tables) else "tree="
    raise InputError(f"{quoted(name)} has points {places}. Say which with {keywords}.")


def _shares(model: Model, table: PointsTable, keys: list[Key]) -> list[float]:
    """Return about how common each key was in training. None is quite without weight."""
    column, cells = model.encoder_.columns[table.at], model.background_cells_[:, table.at]
    if isinstance(column, LevelColumn):
        shares: dict[Key, float] = dict(enumerate(column.shares))
    else:
        cells = cells[np.isfinite(cells)]
        found = calendar_part(cells, table.slots.part) if table.slots.part else cells
        shares = {cell: np.sum(found == cell) / len(model.background_cells_) for cell in found}
    shares["gap"] = column.gap_share
    return [max(shares.get(key, 0), 1 / model.n_rows_) for key in keys]


def _several(keys: Iterable[Key]) -> list[Key]:
    if len(distinct := list(dict.fromkeys(keys))) < 2:
        raise InputError("A group needs at least two levels. Choose more.")
    return distinct


def _amounts(given: Any, width: int) -> Floats:
    amounts = [as_amount(x) for x in (given if isinstance(given, list) else [given])]
    if len(amounts) != width:
        needed = "one number" if width == 1 else f"{width} numbers, one for each class"
        raise InputError(f"Each value of this table needs {needed}, and one got {len(amounts)}.")
    return np.array(amounts)


def _key(cell: float) -> Key:
    return "gap" if math.isnan(cell) else cell
