"""The saved form of a model's parts and posterior."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ntk_core.estimators.fitted import Model
from ntk_core.estimators.saved.dense import Arrays, read_dense, read_shape, write_dense, write_shape
from ntk_core.estimators.saved.encoder import read_table, write_table
from ntk_core.estimators.saved.flattened import FlattenedGP
from ntk_core.gp.card_posterior import CardPosterior
from ntk_core.gp.curves import Line
from ntk_core.gp.leading import Leading
from ntk_core.gp.model import ForestGP
from ntk_core.gp.points_scale import PointsScale
from ntk_core.gp.table_tree import Ramp, TableTree
from ntk_core.gp.term import Term
from ntk_core.gp.tree import Tree


def write_gp(model: Model, version: int) -> tuple[dict[str, Any], Arrays]:
    """Return the keys that describe the parts beyond the trees' shapes, and the arrays."""
    gp = model.gp_
    if isinstance(gp.posterior, CardPosterior):
        return _write_card(gp, gp.posterior)
    hidden = model.hidden if model.found_signal_ else ()
    if isinstance(gp, FlattenedGP):
        tables = [write_table(table) for _, table in gp.current]
        return {"tables": tables, "terms": gp.term_positions}, write_dense(gp.flat, (), version)
    return ({"tables": [], "terms": []} if version >= 2 else {}), write_dense(gp, hidden, version)


def read_gp(description: dict[str, Any], arrays: Arrays, version: int) -> ForestGP:
    if "card" in description:
        return _read_card(description["card"], arrays)
    gp = read_dense(description["trees"], arrays, version)
    if tables := list(map(read_table, description.get("tables", ()))):
        return FlattenedGP.of(gp, tables, description["terms"])
    return gp


def _write_card(gp: ForestGP, posterior: CardPosterior) -> tuple[dict[str, Any], Arrays]:
    card = {
        "parts": _write_parts(gp.terms, gp.trees),
        "leading": gp.leading and {"terms": gp.leading.keys, "latent": gp.leading.latent},
        "as_fitted": _write_parts(posterior.terms, posterior.trees),
        "multiplies": gp.multiplies,
        "typed": posterior.typed,
        "scale": gp.scale and _write_scale(gp.scale),
    }
    arrays = {
        "intercept": gp.intercept,
        "spread": posterior.spread,
        "unprinted_variance": posterior.unprinted_variance,
    }
    return {"card": card}, arrays | {f"prior.{i}": own for i, own in enumerate(posterior.priors)}


def _read_card(saved: dict[str, Any], arrays: Arrays) -> ForestGP:
    terms, trees = _read_parts(saved["as_fitted"])
    priors = tuple(arrays[f"prior.{i}"] for i in range(1 + len(terms) + len(trees)))
    spread, unprinted = arrays["spread"], arrays["unprinted_variance"]
    posterior = CardPosterior(terms, trees, priors, spread, unprinted, tuple(saved["typed"]))
    terms, trees = _read_parts(saved["parts"])
    leading = saved["leading"]
    if leading is not None:
        leading = Leading(tuple((at, part) for at, part in leading["terms"]), leading["latent"])
    trees = tuple(replace(tree, multiplies=saved["multiplies"]) for tree in trees)
    scale = saved.get("scale") and PointsScale(**saved["scale"])
    multiplies = saved["multiplies"]
    return ForestGP(trees, arrays["intercept"], posterior, terms, leading, multiplies, scale)


def _write_scale(scale: PointsScale) -> dict[str, Any]:
    return {
        "base_score": scale.base_score,
        "odds": scale.odds,
        "points_to_double": scale.points_to_double,
        "favoured": scale.favoured,
    }


def _write_parts(terms: Sequence[Term], trees: Sequence[Tree]) -> dict[str, Any]:
    return {"terms": list(map(write_table, terms)), "trees": list(map(_write_tree, trees))}


def _read_parts(saved: dict[str, Any]) -> tuple[tuple[Term, ...], tuple[TableTree, ...]]:
    tables = map(read_table, saved["terms"])
    terms = tuple(Term(table.at, table.slots, table.points) for table in tables)
    return terms, tuple(map(_read_tree, saved["trees"]))


def _write_tree(tree: Tree) -> dict[str, Any]:
    assert isinstance(tree, TableTree) and isinstance(tree.curve, Line)
    questions = []
    for gate in tree.questions:
        assert isinstance(gate, Ramp)
        tables = list(map(tree.tables.index, gate.tables))
        questions.append({"tables": tables, "no": gate.no, "yes": gate.yes})
    return {
        "shape": write_shape(tree.shape),
        "tables": list(map(write_table, tree.tables)),
        "questions": questions,
        "asked": list(map(tree.questions.index, tree.gates)),
        "leaves": tree.values,
        "loading": tree.curve.loading,
    }


def _read_tree(saved: dict[str, Any]) -> TableTree:
    tables = list(map(read_table, saved["tables"]))
    questions = [
        Ramp(tuple(tables[i] for i in own["tables"]), own["no"], own["yes"])
        for own in saved["questions"]
    ]
    leaves, loading = (np.asarray_chkfinite(saved[k], np.float64) for k in ("leaves", "loading"))
    gates = tuple(questions[i] for i in saved["asked"])
    return TableTree(read_shape(saved["shape"]), leaves, Line(loading), gates)
