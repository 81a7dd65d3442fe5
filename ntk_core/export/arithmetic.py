"""The model itself as a program: its terms, soft gates and curves, added up to its scores.

Shapes: F features, K latents.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from ntk_core.decisions.verdicts import class_names
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model
from ntk_core.export.decision import EXP, class_outputs, reason_outputs
from ntk_core.export.features import Input, Printer, feature_steps, inputs_of
from ntk_core.export.program import (
    Expression,
    Formula,
    Program,
    Step,
    Sum,
    choice,
    formula,
    plain_name,
    short,
    weighted,
)
from ntk_core.features.columns import NumberColumn
from ntk_core.features.points import PointsTable
from ntk_core.gp.curves import Line
from ntk_core.gp.dense_tree import DenseTree
from ntk_core.gp.factors import as_factors
from ntk_core.gp.grid import grid_points
from ntk_core.gp.links import Identity
from ntk_core.gp.table_tree import Gate, Ramp, TableTree
from ntk_core.gp.term import Term
from ntk_core.gp.tree import Tree


def model_program(model: Model) -> Program:
    """Return the columns of `ntk predict` that need no posterior, under its names."""
    gp, inputs = model.gp_, inputs_of(model.encoder_)
    features = feature_steps(inputs) if gp.dense else []
    terms = {term: _term_steps(model, inputs[term.at], term) for term in gp.terms}
    trees = [
        _contributions(tree, _gates(tree, features, _table_steps(inputs, tree)))
        for tree in gp.trees
    ]
    latents = []
    for k, intercept in enumerate(gp.intercept.tolist()):
        # Grouped as in `ForestGP.mean`, so that a sum of exactly zero is rounded the same way.
        of_trees = weighted(0, (term for own in trees for term in own[k].terms))
        of_terms = weighted(0, ((1, own[k]) for own in terms.values()))
        parts = [(1, part) for part in (of_trees, of_terms) if part.terms]
        constant = intercept + sum(own[k].constant for own in trees)
        latents.append(weighted(short(constant) if gp.scale else constant, parts))
    if model.family:
        return {"prediction": _total(model, inputs, latents[0])}
    program = outputs(model, latents)
    if model.is_scorecard and model.adverse_ is not None:
        points = {term: own[0] for term, own in terms.items()}
        return {**program, **reason_outputs(model, program["prediction"], points)}
    return program


def outputs(model: Model, latents: Sequence[Expression]) -> Program:
    """Return what the model makes of K latents."""
    scores = [Step(f"score{end}", x) for end, x in zip(_endings(model), latents, strict=True)]
    if isinstance(link := model.link, Identity):
        below = [(formula("{score} < 0", score=scores[0]), 0.0)] if link.floor == 0 else []
        return {"prediction": choice(below, scores[0])}
    assert isinstance(model, NeuralTreeClassifier)
    return class_outputs(model, scores)


def _total(model: Model, inputs: Sequence[Input], latent: Expression) -> Expression:
    """Return the prediction of a model whose effects multiply."""
    rate = Step("rate", formula(EXP, power=Step("log_rate", latent)))
    if not model.encoder_.has_exposure:
        return rate
    exposure, column = inputs[-1].cell, model.encoder_.columns[-1]
    assert isinstance(column, NumberColumn)
    total = formula("{rate} * {exposure}", rate=rate, exposure=exposure)
    unusable = (
        inputs[-1].among([np.nan, np.inf, *column.codes]),
        formula("{exposure} <= 0", exposure=exposure),
    )
    return choice(((test, None) for test in unusable), total)


def _endings(model: Model) -> list[str]:
    """Return what ends the name of each latent's steps."""
    if model.gp_.n_latents == 1:
        return [""]
    return [f"_{plain_name(name, str(k))[:12]}" for k, name in enumerate(class_names(model), 1)]


def _term_steps(model: Model, source: Input, term: Term) -> list[Step]:
    """Return a step for each latent, in the numbers that the card prints."""
    printed: Printer = short if model.gp_.scale else float
    kind = "points"
    if model.gp_.multiplies:
        printed, kind = _log_of_factor, "log_factor"
    name = "_".join(filter(None, [kind, term.slots.part, source.name]))
    return [
        Step(name + ending, source.points(term.slots, points, printed))
        for ending, points in zip(_endings(model), term.points.T, strict=True)
    ]


def _log_of_factor(amount: float) -> Expression:
    factor = float(as_factors(amount))
    is_printed = abs(np.log(factor) - amount) < 1e-14
    return formula("ln({factor})", factor=factor) if is_printed else float(amount)


def _table_steps(inputs: Sequence[Input], tree: Tree) -> dict[PointsTable, Step]:
    steps = {}
    for table in tree.tables:
        source = inputs[table.at]
        points = source.points(table.slots, table.points[:, 0])
        steps[table] = Step(f"tree_{tree.number}_{source.name}", points)
    return steps


def _contributions(tree: Tree, gates: Sequence[Step]) -> list[Sum]:
    """Return what the tree adds to each latent: its curve, read at its output."""
    name, output, curve = f"tree_{tree.number}", _output(tree, gates), tree.curve
    if isinstance(curve, Line):
        return [weighted(0, [(factor, output)]) for factor in curve.loading]
    grid = grid_points(len(curve.heights))
    slopes = (curve.heights[-1] - curve.heights[0]) / (grid[-1] - grid[0])
    heights = curve.heights[0] - slopes * grid[0]
    bend = np.abs(heights + np.outer(grid, slopes) - curve.heights).max()
    if bend <= 1e-14 * np.abs(curve.heights).max():
        return [weighted(y, [(slope, output)]) for y, slope in zip(heights, slopes, strict=True)]

    cubics = curve.cubics[:, 0]
    cells = cubics.shape[1]
    position = Step(f"{name}_position", formula("({x} + 1.0) * {half}", x=output, half=cells / 2))
    within = [formula("{x} < {end}", x=position, end=end + 1.0) for end in range(cells - 1)]
    start = choice(zip(within, map(float, range(cells)), strict=False), cells - 1.0)
    offset = Step(f"{name}_offset", formula("{x} - {start}", x=position, start=start))
    added = []
    for k, table in enumerate(cubics.T.tolist(), 1):
        pieces = [
            formula("{a} + {x} * ({b} + {x} * ({c} + {x} * {d}))", x=offset, a=a, b=b, c=c, d=d)
            for a, b, c, d in table
        ]
        height = choice(zip(within, pieces, strict=False), pieces[-1])
        added.append(weighted(0, [(1, Step(f"{name}_curve_{k}", height))]))
    return added


def _output(tree: Tree, gates: Sequence[Step]) -> Expression:
    """Blend the leaves' values up to the root, as `subtree_outputs` does."""
    shape = tree.shape
    below: dict[int, Expression] = dict(
        zip(shape.leaf_positions, tree.values.tolist(), strict=True)
    )
    for (node, left, right), gate in reversed(list(zip(shape.nodes, gates, strict=True))):
        name = f"tree_{tree.number}_node_{node}"
        blend = "{gate} * ({left} - {right}) + {right}"
        below[node] = Step(name, formula(blend, gate=gate, left=below[left], right=below[right]))
    return below[shape.root]


def _gates(tree: Tree, features: Sequence[Step], points: Mapping[PointsTable, Step]) -> list[Step]:
    """Return each node's share of yes. Nodes that ask one question share its step."""
    names = [f"tree_{tree.number}_node_{node}" for node in tree.shape.children]
    if isinstance(tree, DenseTree):
        odds = (_log_odds(tree, q, features, name) for q, name in enumerate(names))
        return [Step(f"{name}_gate", _logistic(own)) for name, own in zip(names, odds, strict=True)]
    assert isinstance(tree, TableTree)
    steps: dict[Gate, Step] = {}
    for name, gate in zip(names, tree.gates, strict=True):
        if gate not in steps:
            steps[gate] = _table_gate(name, gate, [points[table] for table in gate.tables])
    return [steps[gate] for gate in tree.gates]


def _table_gate(name: str, gate: Gate, points: Sequence[Step]) -> Step:
    if not isinstance(gate, Ramp):
        slope, bias = gate.line
        return Step(f"{name}_gate", _logistic(weighted(bias, ((slope, own) for own in points))))
    (total,) = points
    if gate.is_direct:
        return total
    ends = [
        (formula("{total} <= {no}", total=total, no=gate.no), 0.0),
        (formula("{total} >= {yes}", total=total, yes=gate.yes), 1.0),
    ]
    # The 1.0 keeps a database from dividing whole numbers.
    between = "1.0 * ({total} - {no}) / ({yes} - {no})"
    return Step(
        f"{name}_gate", choice(ends, formula(between, total=total, no=gate.no, yes=gate.yes))
    )


def _logistic(odds: Expression) -> Formula:
    return formula("0.5 + 0.5 * tanh(0.5 * {odds})", odds=odds)


def _log_odds(tree: DenseTree, q: int, features: Sequence[Step], name: str) -> Expression:
    """Return the log-odds of going left at the tree's node with the index ``q``."""
    units = len(tree.biases) // len(tree.shape.nodes)
    own = slice(q * units, (q + 1) * units)
    layers = [(tree.weights[own], tree.biases[own]), *((w[q], b[q]) for w, b in tree.layers)]
    inputs = features
    for depth, (weights, biases) in enumerate(layers, 1):
        sums = [
            weighted(bias, ((row[i], inputs[i]) for i in np.flatnonzero(row).tolist()))
            for row, bias in zip(weights, biases, strict=True)
        ]
        inputs = [
            Step(f"{name}_layer_{depth}_unit_{unit}", formula("tanh({total})", total=total))
            for unit, total in enumerate(sums, 1)
        ]
    return sums[0]
