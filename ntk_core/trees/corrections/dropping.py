"""Take a term or a whole column out of a model. What it added on average joins the base score.

The averages are over made-up rows that follow each training column, so no data is needed.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ntk_core.errors import InputError
from ntk_core.estimators.fitted import Model
from ntk_core.features.printing import decimals_of
from ntk_core.gp.factors import with_short_factors
from ntk_core.gp.inputs import Inputs
from ntk_core.gp.model import ForestGP
from ntk_core.gp.tree import Tree
from ntk_core.trees.corrections.change import Change, find_column
from ntk_core.trees.merging import pruned_by
from ntk_core.trees.rules.placed import placed_tables
from ntk_core.wording import counted, listed, quoted

_SHUFFLES = 10


def drop_term(model: Model, name: str) -> Change:
    terms = {table.printed.name: table for table in placed_tables(model) if table.tree is None}
    if name not in terms:
        remedy = f"Its terms are {listed(terms, 12)}." if terms else "Drop the column instead."
        raise InputError(f"The model has no term {quoted(name)}. {remedy}")
    gp, inputs = model.gp_, model.inputs(model.shuffled_background(_SHUFFLES))
    kept = tuple(term for term in gp.terms if term is not terms[name].printed.table)
    smaller = _made_up_for(model, inputs, replace(gp, terms=kept), inputs.without_column(None))
    return Change(smaller, model.encoder_, f"The term {name} was dropped.")


def drop_column(model: Model, name: str) -> Change:
    at = find_column(model, name)
    if len(model.encoder_.inputs) == 1:
        raise InputError(f"{quoted(name)} is the model's only column, so it cannot be dropped.")
    inputs = model.inputs(model.shuffled_background(_SHUFFLES))
    rest, gp = inputs.without_column(at), model.gp_.without_column(at, inputs)
    idle = [row for tree in gp.trees for row in _idle(model, tree, inputs, rest)]
    gp, encoder = _made_up_for(model, inputs, pruned_by(gp, idle), rest), rest.encoder
    lost = len(model.gp_.shape.node_index) - len(gp.shape.node_index)
    nodes = f", with {counted(lost, 'node')} that rested on it" if lost else ""
    return Change(gp, encoder, f"The column {name} was dropped{nodes}.")


def _idle(model: Model, new: Tree, inputs: Inputs, rest: Inputs) -> Iterator[dict[str, Any]]:
    """Yield a merge for each node that reads nothing any more. Its commoner side stays."""
    shape, old = new.shape, model.gp_.tree(new.number)
    before, after = old.reads(inputs.encoder).any(1), new.reads(rest.encoder).any(1)
    if not (idle := set(np.array(list(shape.children))[before & ~after].tolist())):
        return
    routing = replace(model.gp_.route_in(new.number, inputs), tree=new)
    for node in sorted(idle):
        is_left = routing.mean_at(node, routing.gates[node]) >= 0.5
        is_all_idle = all(shape.is_leaf(at) or at in idle for at in shape.below(node))
        kept = node if is_all_idle else shape.children[node][not is_left]
        side = "left" if is_left else "right"
        becomes = "leaf" if is_all_idle or shape.is_leaf(kept) else side
        value = new.as_leaf(routing.mean(kept))
        yield {"tree": old.number, "node": node, "becomes": becomes, "value": value}


def _made_up_for(model: Model, inputs: Inputs, smaller: ForestGP, rest: Inputs) -> ForestGP:
    """Move the mean of what the latents lose into the intercept, and its variance into doubt."""
    loss, decimals = model.gp_.mean(inputs) - smaller.mean(rest), _decimals(model)
    is_used = smaller.used_columns(rest.encoder)[rest.encoder.owners]
    intercept = (smaller.intercept + loss.mean(0).round(decimals)).round(max(decimals, 10)) + 0.0
    if smaller.multiplies:  # The mean of a product is more than the product of its typical factors.
        kept = np.average(np.exp(loss), 0, np.exp(smaller.mean(rest)))
        intercept = with_short_factors(smaller.intercept + np.log(kept))
    posterior = smaller.posterior.widened(loss.var(0), is_used)
    return replace(smaller, intercept=intercept, posterior=posterior)


def _decimals(model: Model) -> int:
    """An exact card's base score stays as short as its other numbers."""
    printed = [term.points for term in model.gp_.terms] + [tree.values for tree in model.gp_.trees]
    return max(map(decimals_of, printed), default=15) if model.as_trained.gp_.is_exact else 15
