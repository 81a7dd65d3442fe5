"""Models with chosen trees, so that a test knows the right answer without any training."""

import numpy as np
import pandas as pd

from ntk_core import NeuralTreeClassifier, NeuralTreeRegressor
from ntk_core.estimators.fingerprints import Fingerprints
from ntk_core.estimators.referrals import Band
from ntk_core.estimators.saved.flattened import FlattenedGP
from ntk_core.features.learning import learn_encoder
from ntk_core.features.points import PointsTable, Slots
from ntk_core.gp.card_posterior import CardPosterior
from ntk_core.gp.curves import GridCurve, Line
from ntk_core.gp.dense_tree import DenseTree, Layer, split_forest
from ntk_core.gp.grid import grid_points
from ntk_core.gp.inputs import Inputs
from ntk_core.gp.leading import Leading
from ntk_core.gp.model import ForestGP
from ntk_core.gp.table_tree import Ramp, TableTree
from ntk_core.gp.term import Term
from ntk_core.kernel.shape import ForestShape, TreeShape

GRID = grid_points()


def build(X, gates, values, *, depth, classes=None, curves=None, encoder=None):
    """Return a model of complete trees. Unless told, a tree adds twice its output.

    ``gates`` is (nodes, features + 1), with the bias last. Without ``classes`` it is a regressor.
    """
    encoder = encoder or learn_encoder(X)
    gates = np.array(gates, dtype=float)
    count = len(gates) // (2**depth - 1)
    curves = np.tile(2 * GRID[:, None], (count, 1, 1)) if curves is None else curves
    layer = Layer(gates[:, None, :-1], gates[:, -1:])
    trees = split_forest(ForestShape.complete(count, depth), [layer], values, curves)
    model = NeuralTreeRegressor() if classes is None else NeuralTreeClassifier()
    gp = ForestGP.certain(trees, np.zeros(curves.shape[2]), encoder.width)
    model.adopt(gp, encoder, encoder.read(X))
    model.target_name_ = "target"
    if classes is not None:
        model.classes_, model.cutoff_ = np.array(classes), None
        model.referrals_, model.adverse_ = Band(), None
    else:
        model.noise_variance_ = 0.0
    return model


def gate(X, bias=0.0, **points):
    """Return a node whose log-odds are ``bias`` plus each column's points.

    A number takes its slope per unit. Labels take a mapping, and those left out count as 0.
    """
    encoder = learn_encoder(X)
    odds = np.full(len(X), float(bias))
    for name, rule in points.items():
        odds += X[name].map(rule).fillna(0) if isinstance(rule, dict) else rule * X[name]
    used = np.append(np.isin(np.array(encoder.names)[encoder.owners], list(points)), True)
    design = np.column_stack([encoder.expand(encoder.read(X)), np.ones(len(X))])
    weights = np.zeros(len(used))
    weights[used] = np.linalg.lstsq(design[:, used], odds, rcond=1e-9)[0]
    return weights


def random_model(X, seed, *, trees=4, depth=3, classes=None, columns=3, sharpness=8, encoder=None):
    """Return a forest with bent curves, whose nodes each read up to ``columns`` columns."""
    rng, encoder = np.random.default_rng(seed), encoder or learn_encoder(X)
    gates = rng.normal(size=(trees * (2**depth - 1), encoder.width + 1)) * sharpness
    for row in gates:
        read = rng.choice(X.shape[1], rng.integers(1, columns + 1), replace=False)
        row[:-1] *= np.isin(encoder.owners, read)
        row[-1] /= 3
    latents = len(classes) if classes is not None and len(classes) > 2 else 1
    curves = np.sin(GRID[:, None] * 2.5 + rng.uniform(0, 6, (trees, 1, latents)))
    values = rng.uniform(-1, 1, trees * 2**depth)
    return build(X, gates, values, depth=depth, classes=classes, curves=curves, encoder=encoder)


def tabled(X, *, trees=True, classes=("no", "yes")):
    """Return a model of `applicants` as format 2 stored them, with logistic gates. It adds up:

    Tree 1: at least 20 points from age + home? Yes: 1 if age ≥ 50, else 0.5. No: -1.
    Terms: rate, from 0.4 at 0 to -0.6 at 10; and job, 0.3 if "chef".
    """
    plain = learn_encoder(X)
    home, job = (plain.columns[at].levels for at in (2, 3))
    homes = ((home.index("own"),), (home.index("rent"), home.index("tied")))
    tables = [
        (0, Slots((20, 60)), [0, 40, 0]),
        (2, Slots(groups=homes), [15, -10, 0]),
        (1, Slots((0, 10)), [0.4, -0.6, 0]),
        (3, Slots(groups=((job.index("chef"),),)), [0.3, 0]),
    ]
    tables = [PointsTable(at, s, np.c_[p].astype(float)) for at, s, p in tables]
    width = plain.width + len(tables)
    age, home, *_ = np.eye(width)[-4:]
    shape = TreeShape.linking(1, 0, {0: (1, 2), 1: (3, 4)})[0]
    weights, biases = np.array([(age + home) / 2, age]), np.array([-10, -29.5])
    tree = DenseTree(shape, np.array([1, 0.5, -1]), GridCurve(GRID[:, None]), weights, biases)
    gp = FlattenedGP.of(ForestGP.certain([tree] * trees, np.array([0.1]), width), tables, [2, 3])
    return _holding(X, gp, classes)


def ramped(X, *, classes=("no", "yes"), first="age"):
    """Return a model of `applicants` whose card is exact. It adds up 0.1 and:

    Terms, drawn as tree 1: rate, from 0.4 at 0 to -0.6 at 10; home, 0.3 if "own", -0.2 if "rent".
    Tree 2: age, from no at 30 to yes at 50, and job, yes if "chef", the ``first`` at the root.
    Its leaves are 1.5, 0, -0.5 and 0.5.
    """
    encoder = learn_encoder(X)
    home, job = (encoder.columns[at].levels for at in (2, 3))
    homes = ((home.index("own") + 0.0,), (home.index("rent") + 0.0,))
    terms = (
        Term(1, Slots((0, 10)), np.c_[[0.4, -0.6, 0]]),
        Term(2, Slots(groups=homes), np.c_[[0.3, -0.2, 0]]),
    )
    jobs = Slots(groups=((job.index("chef") + 0.0,), (job.index("clerk") + 0.0,)))
    age = Ramp((PointsTable(0, Slots((30, 50)), np.c_[[0, 1, 0.5]]),))
    chef = Ramp((PointsTable(3, jobs, np.c_[[1, 0, 0.3]]),))
    gates = (age, chef, chef) if first == "age" else (chef, age, age)
    values = np.array([1.5, 0, -0.5, 0.5])
    trees = (TableTree(TreeShape.complete(2, 2), values, Line(np.ones(1)), gates),)
    inputs, priors = Inputs(encoder.read(X), encoder), list(map(np.eye, (1, 3, 3, 4)))
    posterior = posterior_on(terms, trees, priors, inputs, np.ones(len(X)))
    leading = Leading(((1, None), (2, None)), 0)
    return _holding(X, ForestGP(trees, np.array([0.1]), posterior, terms, leading), classes)


def slot_rows(table, inputs):
    return table.slots.shares(inputs.cells[:, table.at]).sum(1)


def posterior_on(terms, trees, priors, inputs, curvature):
    """Return the posterior of one latent, from the whole design of some rows."""
    design = CardPosterior(terms, trees, priors, None, None).design(inputs)
    rows = {table: slot_rows(table, inputs) for tree in trees for table in tree.tables}
    return CardPosterior.of(terms, trees, priors, ((design * curvature) @ design.T)[None], rows)


def _holding(X, gp, classes):
    model = build(X, [gate(X)], [0, 0], depth=1, classes=classes)
    cells = model.read_cells(X)
    model.adopt(gp, model.encoder_, cells)
    model.fingerprints_ = Fingerprints.of(cells, X[[]], X.index.to_series(), ())
    return model


def applicants(rows=400):
    rng = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "age": np.resize(np.arange(20, 60), rows),
            "rate": np.append([0.0, 10.0], rng.uniform(0, 10, rows - 2)),
            "home": rng.choice(["own", "rent", "free", "tied"], rows, p=[0.4, 0.3, 0.2, 0.1]),
            "job": rng.choice(["clerk", "chef"], rows, p=[0.7, 0.3]),
        }
    )
