"""Take a term or a whole column out of a model. What it added on average joins the base score.

The averages are over made-up rows that follow each training column, so no data is needed.

Shapes: N made-up rows, C columns, F features, K latents.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ntk_core._typing import Flags, Floats
from ntk_core.errors import InputError
from ntk_core.estimators.fitted import Model
from ntk_core.features.encoder import Encoder
from ntk_core.features.printing import decimals_of
from ntk_core.gp.model import ForestGP
from ntk_core.gp.term import Term
from ntk_core.gp.tree import Tree
from ntk_core.trees.corrections.change import Change, find_column
from ntk_core.trees.corrections.in_tables import placed_tables
from ntk_core.trees.merging import pruned_by
from ntk_core.wording import counted, listed, quoted

_SHUFFLES = 10


def drop_term(model: Model, name: str) -> Change:
    terms = {table.printed.name: table for table in placed_tables(model) if table.tree is None}
    if name not in terms:
        remedy = f"Its terms are {listed(terms, 12)}." if terms else "Drop the column instead."
        raise InputError(f"The model has no term {quoted(name)}. {remedy}")
    gp, encoder = _without(model, {terms[name].index}, None)
    return Change(gp, encoder, f"The term {name} was dropped.")


def drop_column(model: Model, name: str) -> Change:
    at = find_column(model, name)
    if len(model.encoder_.columns) == 1:
        raise InputError(f"{quoted(name)} is the model's only column, so it cannot be dropped.")
    tables = {index for index, table in enumerate(model.encoder_.tables) if table.at == at}
    gp, encoder = _without(model, tables, at)
    lost = len(model.gp_.shape.node_index) - len(gp.shape.node_index)
    nodes = f", with {counted(lost, 'node')} that rested on it" if lost else ""
    return Change(gp, encoder, f"The column {name} was dropped{nodes}.")


def _without(model: Model, tables: Collection[int], at: int | None) -> tuple[ForestGP, Encoder]:
    """Remove the encoder's tables with these indexes, and any column at position ``at``."""
    gp, encoder = model.gp_, model.encoder_
    gone = encoder.owners == at
    for index in tables:
        gone[encoder.table_slices[index]] = True
    x = encoder.expand(_made_up_cells(model))
    # Whole points keep the cuts as round as they were.
    typical = np.where(encoder.of_tables, x.mean(0).round(), x.mean(0)) * gone
    trees = tuple(_frozen(tree, gone, typical) for tree in gp.trees)
    kept = ~gone
    smaller = replace(
        gp,
        trees=trees,
        terms=tuple(Term(t.weights[:, kept]) for t in gp.terms if kept[t.features].all()),
        uncertainty=replace(gp.uncertainty, slope_variance=gp.uncertainty.slope_variance[kept]),
    )
    idle = [row for old, new in zip(gp.trees, trees, strict=True) for row in _idle(old, new, x)]
    smaller, rest = pruned_by(smaller, idle), _smaller_encoder(encoder, tables, at)
    loss = gp.mean(x) - smaller.mean(x[:, kept])
    return _made_up_for(smaller, rest, loss, _decimals(model)), rest


def _made_up_cells(model: Model) -> Floats:
    """Return the background's columns shuffled apart several times, (N, C)."""
    rng = np.random.default_rng(0)
    return np.vstack([rng.permuted(model.background_cells_, axis=0) for _ in range(_SHUFFLES)])


def _frozen(tree: Tree, gone: Flags, typical: Floats) -> Tree:
    biases = tree.biases + tree.weights @ typical
    return replace(tree, weights=tree.weights[:, ~gone], biases=biases, masked=None)


def _idle(old: Tree, new: Tree, x: Floats) -> Iterator[dict[str, Any]]:
    """Yield a merge for each node that reads nothing any more. Its commoner side stays."""
    shape = old.shape
    before, after = (tree.weights.reshape(len(shape.nodes), -1).any(1) for tree in (old, new))
    if not (idle := set(np.array(list(shape.children))[before & ~after].tolist())):
        return
    routing = old.route(x)
    for node in sorted(idle):
        is_left = routing.mean_at(node, routing.gates[node]) >= 0.5
        is_all_idle = all(shape.is_leaf(at) or at in idle for at in shape.below(node))
        kept = node if is_all_idle else shape.children[node][not is_left]
        side = "left" if is_left else "right"
        becomes = "leaf" if is_all_idle or shape.is_leaf(kept) else side
        yield {"tree": old.number, "node": node, "becomes": becomes, "value": routing.mean(kept)}


def _smaller_encoder(encoder: Encoder, tables: Collection[int], at: int | None) -> Encoder:
    places = [place for place in range(len(encoder.columns)) if place != at]
    kept = (table for index, table in enumerate(encoder.tables) if index not in tables)
    return Encoder(
        tuple(encoder.columns[place] for place in places),
        tuple(replace(table, at=places.index(table.at)) for table in kept),
    )


def _made_up_for(gp: ForestGP, encoder: Encoder, loss: Floats, decimals: int) -> ForestGP:
    """Move the mean of the latents' (N, K) loss into the intercept, and its variance into doubt."""
    is_used = np.isin(encoder.owners, encoder.owners[gp.used_features])
    doubt = replace(
        gp.uncertainty,
        slope_variance=gp.uncertainty.slope_variance * is_used[:, None],
        misfit_variance=gp.uncertainty.misfit_variance + loss.var(0),
    )
    intercept = (gp.intercept + loss.mean(0).round(decimals)).round(max(decimals, 10)) + 0.0
    return replace(gp, intercept=intercept, uncertainty=doubt)


def _decimals(model: Model) -> int:
    """A scorecard is exactly its printed numbers, so its base score must stay as short as they."""
    gp, encoder = model.gp_, model.encoder_
    if model.as_trained.gp_.trees or not gp.terms:
        return 15
    return max(decimals_of(encoder.table_of(term.features[0]).points) for term in gp.terms)
