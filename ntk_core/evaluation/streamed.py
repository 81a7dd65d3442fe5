"""Score rows that come in chunks, from sums over them.

The rows are dealt into buckets by lot, and a resample draws whole buckets. For the scores that
rank, the predictions are counted in narrow bins.

Shapes: N rows, G buckets, B resamples, V bins, K classes, P outputs.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ntk_core._typing import Floats, Positions
from ntk_core.chunks.base import Chunks
from ntk_core.chunks.lots import lots
from ntk_core.decisions.verdicts import class_names
from ntk_core.errors import InputError
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.reference import predicted
from ntk_core.estimators.regressor import NeuralTreeRegressor
from ntk_core.evaluation.predictions import basis_text, class_positions
from ntk_core.evaluation.scores import Scored, Scores, with_intervals
from ntk_core.metrics.bootstrap import resample_weights
from ntk_core.metrics.rates import gini
from ntk_core.metrics.rows import HELD_OUT, Rows
from ntk_core.metrics.scores import LEVEL, log_losses, mean_of_defined, ranking_scores
from ntk_core.metrics.weights import Weights
from ntk_core.wording import counted

_BUCKETS = 200
_BINS, _FEWEST_BINS = 2000, 100


class _Sums(NamedTuple):
    """Weighted sums by bucket.

    Attributes:
        sizes: The rows that were scored, the rows left out, the cases, and the weights' squares.
        means: (some, G). The weights, and then whatever the scores average.
        binned: (P, 2, V, G). A class's members and the others, or the exposure and the truth.
        counts: (2, K). The observations of each true class, and those that are called it.
    """

    sizes: Floats
    means: Floats
    binned: Floats
    counts: Floats


def score_chunks(model: Model, chunks: Chunks[Rows], sample: Chunks[Rows]) -> Scores:
    """Score held-out rows under no cut-off. Any ``sample`` of like rows places the bins."""
    edges = sample.one(partial(_edges, model))
    of_chunk = _of_amounts if isinstance(model, NeuralTreeRegressor) else _of_classes
    sums, kinds = chunks.total(partial(of_chunk, model, edges)), chunks.each(_kind_of_weights)
    if sums is None or not sums.sizes[0]:
        raise InputError("No held-out row can be scored. Give a table with more rows.")
    rows, left_out, cases, squares = sums.sizes
    resamples = resample_weights(_BUCKETS)
    means = sums.means[1:] @ resamples / (sums.means[0] @ resamples)
    names = () if isinstance(model, NeuralTreeRegressor) else class_names(model)
    with np.errstate(divide="ignore", invalid="ignore"):
        if names:
            measured = _class_scores(means, sums.binned, resamples)
        else:
            measured = _amount_scores(model, means, sums.binned[0] @ resamples)
    weights, notes = next(kinds), []
    if left_out:
        why = "a label that training never saw" if names else "a code for no amount"
        notes.append(f"Left out: {counted(int(left_out), 'held-out row')} with {why}.")
    scored = Scored(
        rows=int(rows),
        cases=round(cases),
        size=sums.means[0].sum() ** 2 / squares,
        basis=basis_text(round(cases), weights.kind, HELD_OUT),
        counts=dict(zip(names, map(round, sums.counts[0]), strict=True)),
        called={name for name, count in zip(names, sums.counts[1], strict=True) if count},
        notes=(*notes, *filter(None, [weights.sentence])),
    )
    return with_intervals(scored, measured)


def _edges(model: Model, sample: Rows) -> list[Floats]:
    values = predicted(model, model.read_cells(sample.X))
    outputs = values.T[1:] if values.shape[1] == 2 else values.T
    shares = np.linspace(0, 1, max(_BINS // len(outputs), _FEWEST_BINS))
    # A little above each, so that equal predictions share a bin whatever their last bits.
    return [np.quantile(own, shares, method="lower") * (1 + 1e-8) for own in outputs]


def _kind_of_weights(rows: Rows) -> Weights:
    return replace(rows.weights, values=np.zeros(0))


@dataclass(frozen=True, eq=False)
class _Dealt:
    """The ``rows`` of a chunk that can be scored, each in a bucket."""

    rows: Rows
    left_out: int
    buckets: Positions

    @classmethod
    def of(cls, given: Rows, is_usable: np.ndarray) -> _Dealt:
        rows = given.take(is_usable).weighted
        buckets = (lots(rows.X.index.to_numpy(), -2) * _BUCKETS).astype(np.intp)
        return cls(rows, int(np.sum(~is_usable)), buckets)

    @property
    def sizes(self) -> Floats:
        weights = self.rows.weights
        return np.array([len(weights), self.left_out, weights.cases, weights.squares.sum()])

    def means(self, values: Sequence[np.ndarray]) -> Floats:
        weights = self.rows.weights.values
        return np.array(
            [np.bincount(self.buckets, weights * own, _BUCKETS) for own in (np.ones(1), *values)]
        )

    def binned(self, edges: Floats, ranked: Floats, values: Sequence[np.ndarray]) -> Floats:
        """Sum two (N,) values by the bin of what ranks the rows, (2, V, G)."""
        places, size = edges.searchsorted(ranked) * _BUCKETS + self.buckets, len(edges) + 1
        sums = [
            np.bincount(places, self.rows.weights.values * own, size * _BUCKETS) for own in values
        ]
        return np.reshape(sums, (2, size, _BUCKETS)).astype(float, copy=False)


def _of_classes(model: Model, edges: list[Floats], given: Rows) -> _Sums:
    dealt = _Dealt.of(given, class_positions(model, given.y) >= 0)
    truth, weights = class_positions(model, dealt.rows.y), dealt.rows.weights
    chances = model.predict_proba(dealt.rows.X)
    chosen, classes = model.decide(chances), range(chances.shape[1])
    members = [truth == k for k in classes]
    hits = [own & (chosen == truth) for own in members]
    ranked = zip(edges, classes[-len(edges) :], strict=True)
    binned = [dealt.binned(own, chances[:, k], [members[k], ~members[k]]) for own, k in ranked]
    cases = weights.values if weights.are_counts else None
    counts = np.array([np.bincount(own, cases, len(classes)) for own in (truth, chosen)], float)
    means = dealt.means([log_losses(truth, chances), *members, *hits])
    return _Sums(dealt.sizes, means, np.array(binned), counts)


def _class_scores(means: Floats, binned: Floats, resamples: Floats) -> dict[str, Floats]:
    members, hits = np.split(means[1:], 2)
    is_member, bins = (
        np.repeat([True, False], binned.shape[2]),
        np.tile(np.arange(binned.shape[2] + 0.0), 2),
    )
    rankings = [ranking_scores(is_member, bins, np.vstack(own) @ resamples) for own in binned]
    areas, recalls = np.array([own["auc"] for own in rankings]), hits / members
    if np.count_nonzero(members[:, 0]) < 2:
        recalls *= np.nan
    return {
        **(rankings[0] if len(rankings) == 1 else {"auc": mean_of_defined(areas)}),
        "accuracy": hits.sum(0),
        "balanced_accuracy": mean_of_defined(recalls),
        "log_loss": means[0],
    }


def _of_amounts(model: Model, edges: list[Floats], given: Rows) -> _Sums:
    targets = given.y.to_numpy()
    dealt = _Dealt.of(given, ~np.isin(targets, model.codes_among(targets)))
    truth, cells = dealt.rows.y.to_numpy(), model.read_cells(dealt.rows.X)
    values, exposures = (
        model.response(model.latent_mean(cells))[:, 0],
        model.encoder_.exposures(cells),
    )
    low, high = model.bounds(values, cells, LEVEL).T
    misses, centred = truth - values, truth - _usual(model)
    averaged = [misses**2, np.abs(misses), centred, centred**2, (low <= truth) & (truth <= high)]
    if family := model.family:
        with np.errstate(divide="ignore", invalid="ignore"):
            rates = values / exposures, np.full(len(truth), _usual(model))
            deviances = [family.deviance(truth / exposures, own) * exposures for own in rates]
        averaged += [truth, values, exposures, *deviances]
    binned = dealt.binned(edges[0], values / exposures, [exposures, truth])
    return _Sums(dealt.sizes, dealt.means(averaged), binned[None], np.zeros((2, 0)))


def _amount_scores(model: Model, means: Floats, binned: Floats) -> dict[str, Floats]:
    squared, absolute, centred, spread, coverage = means[:5]
    variance = spread - centred**2
    scores = {
        "r2": 1 - squared / np.where(variance > 1e-12 * spread, variance, np.nan),
        "rmse": np.sqrt(squared),
        "mae": absolute,
        "coverage": coverage,
    }
    if model.family is None:
        return scores
    truth, values, exposure, deviance, about_usual = means[5:]
    # The deviance about any one rate is that about the true rate, plus the true rate's own.
    of_one_rate = about_usual - exposure * model.family.deviance(truth / exposure, _usual(model))
    return {
        "deviance_explained": 1 - deviance / np.where(of_one_rate > 1e-12, of_one_rate, np.nan),
        "gini": gini(*(binned / binned.sum(1, keepdims=True))),
        "actual_over_expected": truth / values,
    } | scores


def _usual(model: Model) -> Floats:
    """Return a prediction of the usual size, (1,), about which sums lose no precision."""
    return model.response(model.gp_.intercept)
