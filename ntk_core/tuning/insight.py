"""What the surrogate has learned from a study: which settings matter, and its own trees.

The surrogate's posterior mean is a smooth Matérn part plus one curve per tree. The trees
and curves of a readable fit are carried over, unchanged, into a `NeuralTreeRegressor`, so
that `interpret` and the Figure 2 views read the very trees that this GP predicts with.

Shapes: N trials, P parameters, D features, T trees, G grid points.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from optuna.trial import TrialState

from ntk_core.errors import InputError
from ntk_core.estimators.regressor import NeuralTreeRegressor
from ntk_core.features.columns import Column, Curve, LevelColumn, NumberColumn
from ntk_core.features.encoder import Encoder
from ntk_core.gp.dense_tree import Layer, split_forest
from ntk_core.gp.grid import grid_points
from ntk_core.gp.model import ForestGP
from ntk_core.kernel.gates import Gates
from ntk_core.tables.levels import label_text
from ntk_core.tuning.covariance import GATE_SCALE
from ntk_core.tuning.history import read_history
from ntk_core.tuning.parameters import Category, Number
from ntk_core.tuning.readable import fit_readable
from ntk_core.tuning.record import StudyRecord
from ntk_core.tuning.space import SearchSpace, distributions_of
from ntk_core.tuning.surrogate import Surrogate

FEWEST_TRIALS = 10
TARGET = "merit"

_GRID_POINTS = 67
_LOG_KNOTS = 200
_MIXTURES = 1000


@dataclass(frozen=True, eq=False)
class Insight:
    """A surrogate of a study, in forms that can be drawn.

    Attributes:
        settings: One row per trial, numbered from 1. An unused setting is a gap.
        merit: (N,). The surrogate's target: scores with the worst pulled in, standardised,
            and signed so that higher is better.
        importance: How far predicted merit moves when a setting is shuffled, largest first.
        model: Predicts the part of merit that the trees carry, about the mean merit.
        tree_share: The trees' part of the spread of predicted merit over the trials.
    """

    surrogate: Surrogate
    settings: pd.DataFrame
    merit: pd.Series
    importance: pd.Series
    model: NeuralTreeRegressor
    tree_share: float


def study_insight(record: StudyRecord) -> Insight:
    """Fit the sampler's surrogate to a study's finished trials, whichever sampler chose them."""
    complete = [trial for trial in record.trials if trial.state == TrialState.COMPLETE]
    distributions = distributions_of(record.scored)
    if len(record.scored) < FEWEST_TRIALS or not distributions or not np.ptp(record.scores):
        raise InputError(
            f"There is no pattern to show yet. It takes {FEWEST_TRIALS} complete trials that "
            "differ in their settings and scores: run some more."
        )
    history, space = (
        read_history(record.trials, record.direction),
        SearchSpace(distributions, complete),
    )
    points = space.encode([trial.params for trial in history.trials])
    surrogate = fit_readable(space.features(points), history.losses, space.owners)
    encoder, cells = _as_table(space, points)
    model = _as_regressor(surrogate, encoder, cells)
    by_trees = model.latent_mean(cells)[:, 0]
    smooth = -surrogate.fitted.numpy() - by_trees
    numbers = pd.Index([trial.number + 1 for trial in history.trials], name="trial")
    return Insight(
        surrogate,
        encoder.write(cells).set_axis(numbers),
        pd.Series(-surrogate.targets.numpy(), numbers, name=TARGET),
        _importance(surrogate, space, points),
        model,
        float(by_trees.std() / (by_trees.std() + smooth.std())),
    )


def _importance(surrogate: Surrogate, space: SearchSpace, points: np.ndarray) -> pd.Series:
    """Swap one setting at a time, in new mixtures of the values that were tried.

    At the trials themselves the GP also fits their noise, and every swap would undo that.
    """
    rng = np.random.default_rng(0)
    tried = [column[~np.isnan(column)] for column in points.T]
    before = np.column_stack([rng.choice(values, _MIXTURES) for values in tried])
    predicted = surrogate.predict(space.features_in_use(before))[0]
    moves = {}
    for index, parameter in enumerate(space.parameters):
        after = before.copy()
        after[:, index] = rng.permutation(before[:, index])
        moved = surrogate.predict(space.features_in_use(after))[0] - predicted
        moves[parameter.name] = np.abs(moved).mean()
    return pd.Series(moves).sort_values(ascending=False, kind="stable")


def _as_table(space: SearchSpace, points: np.ndarray) -> tuple[Encoder, np.ndarray]:
    """Return columns whose features are the surrogate's, up to centring, and (N, P) cells."""
    columns: list[Column] = []
    cells = points.copy()
    for index, parameter in enumerate(space.parameters):
        if isinstance(parameter, Category):
            columns.append(_level_column(parameter, points[:, index]))
        else:
            columns.append(_number_column(parameter))
            cells[:, index] = parameter.values(points[:, index])
    return Encoder(tuple(columns)), cells


def _number_column(parameter: Number) -> NumberColumn:
    distribution = parameter.distribution
    ends = distribution.low, distribution.high
    knots = np.geomspace(*ends, _LOG_KNOTS) if distribution.log else np.array(ends, dtype=float)
    features = parameter.features(parameter.encode([{parameter.name: knot} for knot in knots]))
    curve = Curve(tuple(knots.tolist()), tuple(features[:, 0].tolist()))
    unused = float(np.interp(0, curve.values, curve.knots))
    return NumberColumn(parameter.name, "number", (curve,), unused, 0.0, parameter.is_whole)


def _level_column(parameter: Category, coordinates: np.ndarray) -> LevelColumn:
    levels = [str(choice) for choice in parameter.distribution.choices]
    if len({level for level in levels if level and level == label_text(level)}) < len(levels):
        levels = [f"{level} (choice {place})" for place, level in enumerate(levels, start=1)]
    shares = parameter.features(coordinates).mean(0)
    gaps = float(np.isnan(coordinates).mean())
    return LevelColumn(parameter.name, "level", tuple(levels), tuple(shares.tolist()), gaps)


@torch.no_grad()
def _as_regressor(surrogate: Surrogate, encoder: Encoder, cells: np.ndarray) -> NeuralTreeRegressor:
    """Return a model of the trees' posterior mean. It carries none of the surrogate's doubt."""
    forest, outputs = surrogate.covariance.forest, surrogate.embedding.outputs
    assert forest is not None and outputs is not None
    grid = torch.from_numpy(grid_points(_GRID_POINTS)).expand(len(outputs), -1)
    curves = -surrogate.covariance.by_tree(grid, outputs) @ surrogate.weights
    at_trials = -surrogate.covariance.by_tree(outputs, outputs) @ surrogate.weights
    centred = (curves - at_trials.mean(1, keepdim=True))[..., None].numpy()
    layer = _layer_for(encoder, forest.gates)
    trees = split_forest(forest.shape, [layer], forest.values.numpy(force=True), centred)
    gp = ForestGP.certain(trees, np.zeros(1), encoder.width)
    return NeuralTreeRegressor.from_gp(gp, encoder, cells, TARGET, surrogate.noise)


def _layer_for(encoder: Encoder, gates: Gates) -> Layer:
    """Return the same decisions on the encoder's features, which centre each level."""
    places: list[int] = []
    shares: list[float] = []
    for column, span in zip(encoder.columns, encoder.slices, strict=True):
        own = column.shares if isinstance(column, LevelColumn) else (0.0,)
        places += range(span.start, span.start + len(own))
        shares += own
    scaled = GATE_SCALE * gates.weights[0].numpy(force=True)
    weights = np.zeros((len(scaled), 1, encoder.width))
    weights[..., places] = scaled
    return Layer(weights, gates.biases[0].numpy(force=True) + scaled @ shares)
