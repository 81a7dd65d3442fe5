"""Change the points of a table, or give several levels the same.

Shapes: W numbers in a slot, A first-layer sums.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from ntk_core._typing import Floats
from ntk_core.errors import InputError
from ntk_core.estimators.fitted import Model
from ntk_core.features.columns import LevelColumn
from ntk_core.features.points import PointsTable, calendar_part
from ntk_core.features.printing import decimals_of
from ntk_core.gp.dense_tree import DenseForest
from ntk_core.gp.factors import with_short_factors
from ntk_core.gp.table_tree import Ramp, TableTree
from ntk_core.trees.corrections.change import (
    Change,
    as_amount,
    find_column,
    find_tree,
    log_of_factor,
)
from ntk_core.trees.rules.placed import Key, PlacedTable, as_cell, key_of_cell, placed_tables
from ntk_core.wording import joined, listed, number_text, quoted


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
    if placed.printed.is_banded and len(wanted) < len(points):
        raise InputError(f"Two of those values lie in one band of {placed.title}. Give it once.")
    wanted |= {} if otherwise is None else {"rest": otherwise}
    given = {key: _amounts(new, width) for key, new in wanted.items() if new is not None}
    if model.gp_.scale is not None and any(own[0] % 1 for own in given.values()):
        raise InputError("This card has whole points. Give whole numbers, such as -12.")
    if placed.printed.is_factor:
        given = {key: np.array([log_of_factor(own[0])]) for key, own in given.items()}
    new = {key: own for key, own in old.items() if key not in wanted} | given
    if placed.printed.knots and not any(map(placed.is_knot, new)):
        raise InputError(f"The points of {placed.title} need at least one amount. Keep one.")
    if placed.printed.is_share and not all(0 <= own[0] <= 1 for own in given.values()):
        raise InputError(f"The numbers of {placed.title} are shares of yes. Give 0 to 1.")
    _require_on_ramps(model, placed, given.values())

    def text(entries: dict[Key, Floats], key: Key) -> str:
        is_band = placed.printed.is_banded and placed.is_knot(key)
        gone = "those of the band beside it" if is_band else "unlisted"
        return placed.text(entries[key]) if key in entries else gone

    moves = [
        f"{placed.word(key)} from {text(old, key)} to {text(new, key)}"
        for key in wanted
        if text(old, key) != text(new, key)
    ]
    if not moves:
        raise InputError(f"Those are the points that {placed.title} has already. Change one.")
    gp = model.gp_.with_tables({placed.printed.table: placed.table_with(new)})
    numbers = "Factors" if placed.printed.is_factor else "Points"
    return Change(gp, model.encoder_, f"{numbers} for {placed.title}: {'; '.join(moves)}.")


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
        points = with_short_factors(mean) if placed.printed.is_factor else points
        tables[placed.printed.table] = placed.table_with(entries | dict.fromkeys(keys, points))
        results.append(
            placed.text(points) + ("" if placed.tree is None else f" in tree {placed.tree}")
        )
    noun = "factor" if model.family else "points"
    text = (
        f"{name}: {joined(map(placed.word, keys), 20)} share their {noun}, {joined(results, 20)}."
    )
    return Change(model.gp_.with_tables(tables), model.encoder_, text)


def _regroup_weights(model: Model, forest: DenseForest, name: str, levels: Sequence[Any]) -> Change:
    """A level's feature is centred on its share, so this mean leaves all other levels alone."""
    encoder, at = model.encoder_, find_column(model, name)
    column = encoder.columns[at]
    if not isinstance(column, LevelColumn):
        raise InputError(f"{quoted(name)} holds {column.kind}s, which have no levels to regroup.")
    keys = _several(key_of_cell(as_cell(column, level)) for level in levels)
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


def _require_on_ramps(model: Model, placed: PlacedTable, given: Iterable[Floats]) -> None:
    """Points past a ramp's ends would print as typed, and count as those ends."""
    trees = (tree for tree in model.gp_.trees if isinstance(tree, TableTree))
    gates = (gate for tree in trees for gate in tree.questions if isinstance(gate, Ramp))
    for gate, points in product(gates, given):
        if placed.printed.table in gate.tables and not gate.no <= points[0] <= gate.yes:
            raise InputError(
                f"The points of {placed.title} only count from {number_text(gate.no)} to "
                f"{number_text(gate.yes)}. Choose between them, or set a leaf."
            )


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
