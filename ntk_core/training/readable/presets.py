"""The steps of the `scorecard` and `readable` presets. Each leaves its model in the search.

Shapes: K latents, C bases searched for interactions.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ntk_core._typing import Flags, Floats
from ntk_core.training.readable.candidate import Candidate
from ntk_core.training.readable.finishing import with_whole_points
from ntk_core.training.readable.growth import Growth
from ntk_core.training.readable.interactions import PairEvidence
from ntk_core.training.readable.proposals import interaction_tree, with_main_tree
from ntk_core.training.readable.search import AGREEMENT, Search
from ntk_core.training.readable.soft_tree import SoftTree
from ntk_core.training.readable.table import Table
from ntk_core.training.settings import MOST_READABLE_NODES, ForestSize

_MOST_COLUMNS = 3
_MOST_MAIN_TREES = 3
_TREE_SHARE = 0.52
# With one latent: the most numbers on a scorecard, and the count at which a forest stops growing.
_SCORECARD_NUMBERS, _READABLE_NUMBERS = 130, 450
# Bonferroni levels: strict for whether columns interact at all, lax for the next pair to try.
_FIRST_LEVEL, _LATER_LEVEL = 0.02, 1.0
# The nats that noise alone would give a new node, and each number of a new tree.
_NODE_CHANCE, _NUMBER_CHANCE = 1.5, 0.3
_TREES_A_ROUND = 3
# Trees may lose this many nats, and this share of the loss of knowing nothing, to replace terms.
_BEARABLE_NATS, _BEARABLE_SHARE = 4.0, 0.03


def scorecard(search: Search) -> None:
    if search.has_additive_signal:
        most = _SCORECARD_NUMBERS if search.latents == 1 else np.inf
        coarser = search.model.coarsened(search.likelihood, search.price, most)
        search.model = search.refined(coarser, 2)
    else:
        search.give_up()


def readable(search: Search, size: ForestSize) -> None:
    additive = search.model.coarsened(search.likelihood, 0.4 * search.price)
    if search.model.terms:
        evidence = search.bins.evidence(search.likelihood, search.teacher)
        nats = evidence.nats * evidence.significant(_FIRST_LEVEL)
        # James and Stein's share of signal, in the clearest interaction.
        search.trust = max(search.trust, float(np.max(2 * nats / evidence.statistic.clip(min=1))))
        search.model = additive
        if search.has_additive_signal:
            _add_main_trees(search, nats.sum(0), size)
            _restore_terms(search, additive.terms, additive)
        if nats.any():
            _add_interaction_trees(search, size)
    if not search.model.trees:
        search.give_up()
        return
    search.model = soft = search.refined(search.model.coarsened(search.likelihood, search.price), 5)
    search.report(0.9)
    search.steepen()
    _restore_terms(search, additive.terms, soft)
    whole = tuple(map(with_whole_points, search.model.trees))
    search.model = search.refined(replace(search.model, trees=whole), 2)
    search.settle()


def _add_main_trees(search: Search, pair_nats: Floats, size: ForestSize) -> None:
    """Move the strongest terms into trees, until those carry over half of the importance."""
    likelihood, columns = search.likelihood, _columns(search, size)
    positions = [basis.at for basis in search.bins.bases]
    together = np.zeros((len(search.problem.columns),) * 2, np.float32)
    np.add.at(together, np.ix_(positions, positions), pair_nats)
    trusted = replace(likelihood.towards(search.teacher, search.trust), noise=likelihood.noise)
    # A small forest keeps room for an interaction.
    for _ in range(min(_MOST_MAIN_TREES, max(1, size.trees - bool(together.any())))):
        model = search.model
        if not model.terms or model.tree_share >= _TREE_SHARE:
            break
        room = MOST_READABLE_NODES - model.nodes
        growth = Growth(size.depth, room, search.price * search.latents, look_ahead=False)
        # A later tree takes no more columns than it needs to.
        for count in range(min(2, columns) if model.trees else columns, columns + 1):
            search.model = with_main_tree(model, trusted, together, count, growth)
            if search.model.tree_share >= _TREE_SHARE:
                break
    search.model = search.refined(search.model, 5)
    search.report(0.45)


def _restore_terms(search: Search, terms: tuple[Table, ...], earlier: Candidate) -> None:
    """Bring back the terms that trees replaced, if the fit has fallen far behind an earlier one.

    Trees that can be read as rules are too coarse for some tables.
    """
    model, likelihood = search.model, search.likelihood
    lost = likelihood.nats(model.latent) - likelihood.nats(earlier.latent)
    if lost > _BEARABLE_NATS + _BEARABLE_SHARE * likelihood.null_nats():
        present = {(term.at, term.slots.part) for term in model.terms}
        gone = (term for term in terms if (term.at, term.slots.part) not in present)
        empty = (replace(term, coefficients=0 * term.coefficients) for term in gone)
        search.model = search.refined(replace(model, terms=(*model.terms, *empty)), 4)


def _add_interaction_trees(search: Search, size: ForestSize) -> None:
    """Add trees for the pairs that the residuals show, until two rounds have failed to pay."""
    count, failures = len(search.bins.bases), 0
    untried = np.ones((search.latents, count, count), dtype=bool)
    while failures < 2 and (search.latents > 1 or search.model.numbers < _READABLE_NUMBERS):
        model = search.model
        search.likelihood = search.likelihood.with_noise_of(model.latent, search.freedom)
        evidence = search.bins.evidence(search.likelihood, model.latent)
        trees, tried = _propose(search, evidence, untried, size)
        if not tried.any():
            break
        larger = search.refined(replace(model, trees=(*model.trees, *trees)), 3) if trees else model
        gain = search.likelihood.nats(model.latent) - search.likelihood.nats(larger.latent)
        price = search.price + _NUMBER_CHANCE / search.latents
        if gain <= price * (larger.numbers - model.numbers):
            failures, untried = failures + 1, untried & ~tried
            continue
        search.model = larger
        search.freedom += sum(len(tree.parameters) for tree in trees)
        if search.agreement < AGREEMENT - 0.01:
            search.rule_weight *= 1.5
        search.report(0.45 + 0.4 * larger.nodes / MOST_READABLE_NODES)


def _propose(
    search: Search, evidence: PairEvidence, untried: Flags, size: ForestSize
) -> tuple[list[SoftTree], Flags]:
    """Grow trees for the strongest pairs, each for another latent. Flag those pairs, (K, C, C)."""
    model, columns, trees = search.model, _columns(search, size), list[SoftTree]()
    nats = evidence.nats * evidence.significant(_LATER_LEVEL) * untried
    tried = np.zeros_like(untried)
    price = _NODE_CHANCE + search.price * (1 + search.latents)
    for _ in range(min(_TREES_A_ROUND, size.trees - len(model.trees))):
        room = MOST_READABLE_NODES - model.nodes - sum(len(tree.cuts) for tree in trees)
        if not nats.any() or min(room, columns) < 2:
            break
        latent, *pair = map(int, np.unravel_index(nats.argmax(), nats.shape))
        partners = evidence.nats[latent, pair].sum(0)
        partners[pair] = 0
        picks = [*pair, int(partners.argmax())][: columns if partners.any() else 2]
        tried[latent, pair, pair[::-1]] = True
        nats[latent] = nats[:, pair, pair[::-1]] = 0
        if tree := interaction_tree(search, picks, latent, Growth(size.depth, room, price, True)):
            trees.append(tree)
    return trees, tried


def _columns(search: Search, size: ForestSize) -> int:
    """Return the most columns that one tree may read."""
    return min(_MOST_COLUMNS, math.ceil(size.feature_rate * len(search.problem.columns)))
