"""The model itself as a program: soft gates, curves, terms, probabilities and the decision.

Shapes: F features, K latents.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import logit

from ntk_core.decisions.verdicts import class_names
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model
from ntk_core.export.features import feature_steps, inputs_of, points_steps
from ntk_core.export.program import (
    Constant,
    Expression,
    Formula,
    Program,
    Step,
    Sum,
    choice,
    formula,
    weighted,
)
from ntk_core.features.columns import NumberColumn
from ntk_core.features.points import PointsTable
from ntk_core.gp.curves import Line
from ntk_core.gp.dense_tree import DenseTree
from ntk_core.gp.grid import grid_points
from ntk_core.gp.links import Identity
from ntk_core.gp.table_tree import Gate, Ramp, TableTree
from ntk_core.gp.tree import Tree
from ntk_core.tables.levels import label_text

# PostgreSQL stops where an exponential leaves the range of a double, even at the small end.
_EXP = "exp(greatest({power}, -700.0))"
# From these log-odds on, a probability rounds to 1.
_CERTAIN = 53 * np.log(2)
# A row that lies on the cut-off has reached it, in whatever order its score was added up.
_TIE = 1e-10


def model_program(model: Model) -> Program:
    """Return ``prediction`` and each ``probability_<class>``, as `ntk predict` names them."""
    gp, inputs = model.gp_, inputs_of(model.encoder_)
    features, points = feature_steps(inputs) if gp.dense else [], points_steps(inputs, gp.tables)
    added = [_contributions(tree, _gates(tree, features, points)) for tree in gp.trees]
    scores = []
    for k in range(gp.n_latents):
        constant = gp.intercept[k] + sum(own[k].constant for own in added)
        of_trees = [term for own in added for term in own[k].terms]
        scores.append(weighted(constant, [*of_trees, *((1, points[t][k]) for t in gp.terms)]))
    if model.family is None:
        return outputs(model, scores)
    rate = Step("rate", formula(_EXP, power=Step("score_1", scores[0])))
    if not model.encoder_.has_exposure:
        return {"prediction": rate}
    exposure, column = inputs[-1].cell, model.encoder_.columns[-1]
    assert isinstance(column, NumberColumn)
    total = formula("{rate} * {exposure}", rate=rate, exposure=exposure)
    unusable = (
        inputs[-1].among([np.nan, np.inf, *column.codes]),
        formula("{exposure} <= 0", exposure=exposure),
    )
    return {"prediction": choice(((test, None) for test in unusable), total)}


def outputs(model: Model, latents: Sequence[Expression]) -> Program:
    """Return what the model makes of K latents."""
    scores = [Step(f"score_{k}", latent) for k, latent in enumerate(latents, 1)]
    if isinstance(link := model.link, Identity):
        below = [(formula("{score} < 0", score=scores[0]), 0.0)] if link.floor == 0 else []
        return {"prediction": choice(below, scores[0])}
    assert isinstance(model, NeuralTreeClassifier)
    if len(scores) == 1:
        scores.insert(0, Step("score_0", 0.0))
    top = _greatest("top_score", scores)
    odds = [
        Step(f"odds_{k}", formula(_EXP, power=formula("{own} - {top}", own=own, top=top)))
        for k, own in enumerate(scores, 1)
    ]
    total = Step("total_odds", weighted(0, ((1, own) for own in odds)))
    chances = [formula("{own} / {total}", own=own, total=total) for own in odds]
    named = {f"probability_{name}": p for name, p in zip(class_names(model), chances, strict=True)}
    return {"prediction": _decision(model, scores, chances), **named}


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


def _gates(
    tree: Tree, features: Sequence[Step], points: Mapping[PointsTable, Sequence[Step]]
) -> list[Step]:
    """Return each node's share of yes. Nodes that ask one question share its step."""
    names = [f"tree_{tree.number}_node_{node}" for node in tree.shape.children]
    if isinstance(tree, DenseTree):
        odds = (_log_odds(tree, q, features, name) for q, name in enumerate(names))
        return [Step(f"{name}_gate", _logistic(own)) for name, own in zip(names, odds, strict=True)]
    assert isinstance(tree, TableTree)
    steps: dict[Gate, Step] = {}
    for name, gate in zip(names, tree.gates, strict=True):
        if gate not in steps:
            steps[gate] = _table_gate(name, gate, [points[table][0] for table in gate.tables])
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


def _decision(
    model: NeuralTreeClassifier, scores: Sequence[Step], chances: Sequence[Expression]
) -> Expression:
    """Follow `NeuralTreeClassifier.decide`. Scores serve where they can, and need no ``exp``."""
    rivals = dict(zip(scores, map(_label, model.classes_), strict=True))
    branches: list[tuple[Expression, Expression]] = []
    if cutoff := model.cutoff_:
        own = scores[cutoff.positive]
        label = rivals.pop(own)
        if cutoff.threshold == 0:
            return label
        if len(rivals) == 1:
            lead: Expression = formula("{own} - {other}", own=own, other=next(iter(rivals)))
            needed = float(min(logit(cutoff.threshold), _CERTAIN)) - _TIE
        else:
            lead, needed = chances[cutoff.positive], cutoff.threshold * (1 - _TIE)
        branches.append((formula("{lead} >= {needed}", lead=lead, needed=needed), label))
    *earlier, last = rivals
    best = _greatest("best_score", list(rivals))
    branches += [(formula("{own} >= {best}", own=x, best=best), rivals[x]) for x in earlier]
    return choice(branches, rivals[last])


def _greatest(name: str, scores: Sequence[Step]) -> Step:
    arguments = {score.name: score for score in scores}
    return Step(name, Formula(f"greatest({', '.join(f'{{{x}}}' for x in arguments)})", arguments))


def _label(label: object) -> Constant:
    """Return a class as a truth value, a whole number or text."""
    if isinstance(label, bool | np.bool_):
        return bool(label)
    text = label if isinstance(label, str) else label_text(label)
    is_number = isinstance(label, int | float | np.number) and not isinstance(label, np.timedelta64)
    return int(text) if is_number else str(text)
