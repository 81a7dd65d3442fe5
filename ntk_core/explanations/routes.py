"""Where one row goes in each tree, and what each tree and term adds to its prediction."""

from __future__ import annotations

import math
from dataclasses import dataclass

from ntk_core._typing import Floats
from ntk_core.estimators.fitted import Model
from ntk_core.explanations.cell_text import cell_text
from ntk_core.explanations.scale import Scale
from ntk_core.trees.rules.points import PrintedTable
from ntk_core.wording import quoted


@dataclass(frozen=True)
class Route:
    """One row in one tree.

    Attributes:
        leaf: The leaf that takes the largest part of the row.
        share: That part. A soft tree may send the rest elsewhere.
        contribution: What the tree adds on the latent scale.
    """

    tree: int
    leaf: int
    share: float
    contribution: float


@dataclass(frozen=True)
class Entry:
    """What one term adds on the latent scale, for the row's ``value`` in its column."""

    term: str
    value: str
    contribution: float


@dataclass(frozen=True)
class Ledger:
    """A prediction on the latent scale: ``intercept``, trees and terms add up to ``total``.

    Attributes:
        routes: The largest contribution first, as in ``entries``.
        unit: What the numbers are, such as 'log-odds of "bad"'.
        multiplies: They are the logs of factors. An exposure is then the last of the ``entries``.
    """

    intercept: float
    routes: tuple[Route, ...]
    total: float
    unit: str
    entries: tuple[Entry, ...] = ()
    multiplies: bool = False


def trace(model: Model, row: Floats, scale: Scale) -> Ledger:
    """Follow one row's (C,) cells through every tree and term."""
    gp = model.gp_
    if scale.label is None:
        latent, sign, unit = 0, 1, scale.target
    elif gp.scale is not None:
        latent, sign, unit = 0, 1, "score"
    elif gp.n_latents == 1:
        latent, sign, unit = 0, 1 if scale.output else -1, f"log-odds of {quoted(scale.label)}"
    else:
        latent, sign, unit = scale.output, 1, f"score of {quoted(scale.label)}"
    routes, entries = [], []
    for routing in gp.route(model.inputs(row[None])):
        shape, paths = routing.shape, routing.paths[:, 0]
        added = sign * float(routing.contribution[0, latent])
        routes.append(Route(shape.number, shape.leaves[paths.argmax()], float(paths.max()), added))
    for term in gp.terms:
        column, added = (
            model.encoder_.columns[term.at],
            sign * float(term.read(row[None])[latent, 0]),
        )
        entries.append(
            Entry(PrintedTable(column, term).name, cell_text(column, row[term.at]), added)
        )
    routes.sort(key=lambda route: -abs(route.contribution))
    entries.sort(key=lambda entry: -abs(entry.contribution))
    if model.encoder_.has_exposure:
        column = model.encoder_.columns[-1]
        entries.append(Entry(column.name, cell_text(column, row[-1]), math.log(row[-1])))
    total = sign * float(model.latent_mean(row[None])[0, latent])
    start = sign * float(gp.intercept[latent])
    return Ledger(start, tuple(routes), total, unit, tuple(entries), gp.multiplies)
