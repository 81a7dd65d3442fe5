"""The trainer's sums over chunks, against the same taken over all rows at once."""

import numpy as np
import pandas as pd
import pytest

from ntk_core import ModelReport, NeuralTreeClassifier, NeuralTreeRegressor, hold_out, interpret
from ntk_core.chunks import base
from ntk_core.estimators import fingerprints, preparing
from ntk_core.estimators.model_file import from_bytes, to_bytes
from ntk_core.estimators.validation import held_part, remembering
from ntk_core.features.points import Slots
from ntk_core.metrics.rows import Rows, Split
from ntk_core.training.readable import constants
from ntk_core.training.readable.design import Design, Lookup
from ntk_core.training.readable.located import Located
from ntk_core.training.readable.table import Table
from ntk_core.training.task import Batch

SLOTS = [
    Slots((-1.0, 0.3, 0.5, 2.0), ((9.0,), (np.nan,)), codes=(9.0,)),
    Slots(tuple(np.linspace(-2, 2, 60).tolist())),
    Slots(groups=(*((float(k),) for k in range(70)), (70.0, np.nan))),
    Slots((-1.0, 0.0, 1.0), is_banded=True),
    Slots((0.5,)),
]


@pytest.mark.parametrize("latents", [1, 3])
def test_a_design_in_blocks_is_the_matrix_that_prediction_reads(latents):
    rng = np.random.default_rng(0)
    cells = rng.normal(size=(3000, len(SLOTS)))
    cells[:, 2], cells[::50, 0], cells[::70] = rng.integers(-1, 75, 3000), 9, np.nan
    cells[1::90, 1], cells[2::90, 1] = np.inf, -np.inf
    rows, scale = Located(Batch(cells, cells, np.ones(3000))), rng.random(3000, np.float32)
    blocks = [rng.normal(size=(2, 3000)).astype(np.float32)]
    dense = blocks.copy()
    for at, slots in enumerate(SLOTS):
        table = Table(at, slots, None, rng.normal(size=(len(slots), 2)), None)
        blocks.append(Lookup(rows.position(table), table.root, scale if at % 2 else None))
        dense.append(slots.read(table.root, cells[:, at]) * (scale if at % 2 else 1))
    design, dense = Design(blocks, 3000), np.vstack(dense)
    coefficients, values = rng.normal(size=(latents, len(dense))), rng.random((latents, 3000))
    np.testing.assert_allclose(design.times(coefficients), coefficients @ dense, atol=2e-4)
    np.testing.assert_allclose(design.totals(values), values @ dense.T, atol=2e-3)
    np.testing.assert_allclose(design.gram(values[0]), (dense * values[0]) @ dense.T, atol=2e-3)


def test_neither_the_chunks_nor_the_threads_change_the_model(policies, monkeypatch):
    X, y = policies[["age", "value", "region", "start"]], policies["lapsed"]
    chunked = NeuralTreeClassifier().fit(X, y)
    threaded = NeuralTreeClassifier(n_jobs=3).fit(X, y).set_params(n_jobs=None)
    assert to_bytes(threaded) == to_bytes(chunked)
    monkeypatch.setattr(base, "_MOST_ROWS", len(X))
    whole = NeuralTreeClassifier().fit(X[::-1], y[::-1])
    assert whole.gp_.trees
    np.testing.assert_allclose(whole.predict_proba(X), chunked.predict_proba(X), atol=0.01)


def test_a_dozen_rows_of_a_level_count_in_a_long_table():
    rng = np.random.default_rng(0)
    shop = rng.permutation(np.r_[np.repeat(np.arange(1, 101), 12), np.zeros(120_000, int)])
    effects = np.r_[0, rng.choice([-20, 20], 100)]
    X = pd.DataFrame({"shop": pd.Series(shop).map("s{}".format), "a": rng.normal(size=len(shop))})
    y = X["a"] + effects[shop] + rng.normal(size=len(X))
    model = NeuralTreeRegressor("scorecard").fit(X, y)
    assert np.abs(model.predict(X.assign(a=0.0)) - effects[shop]).max() < 1.5
    assert ModelReport(model, X, y).summary.size.startswith("Learned from 121,200 rows")


def test_the_fewest_rows_under_an_entry_hold_where_bins_have_many_values(monkeypatch):
    monkeypatch.setattr(constants, "MOST_BINS", 60)
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=6000) * (rng.random(6000) < 0.7)})
    y = np.sin(4 * X["a"]) + rng.normal(size=6000) / 9
    evidence = interpret(
        NeuralTreeRegressor("scorecard", min_rows=400).fit(X, y), X, y, most_rows=6000
    ).evidence
    rows = evidence["rows"][evidence["rows"] > 0]
    assert len(rows) > 4 and rows.min() >= 400


def test_a_model_of_very_many_rows_keeps_few_hashes_and_says_only_what_they_show(
    policies, monkeypatch
):
    monkeypatch.setattr(fingerprints, "MOST_HASHES", 5000)
    monkeypatch.setattr(fingerprints, "_PROBES", 1000)
    X, y = policies[["age", "value", "start"]], policies["margin"]
    model = NeuralTreeRegressor("scorecard")
    held = hold_out(model, X, y)
    model = from_bytes(to_bytes(model.fit(X[~held], y[~held])))
    assert sum(map(len, model.fingerprints_.hashes.values())) == 1000

    def sorting(rows):
        report = ModelReport(model, X[rows], y[rows])
        return report.split.kind, len(report.training), len(report.held_out)

    some = ~held & (X["age"] < 50)
    assert sorting(held) == ("held-out", 0, held.sum())
    assert sorting(~held) == ("held-out", (~held).sum(), 0)
    assert sorting(some) == ("held-out", some.sum(), 0)
    assert sorting(X["age"] < 50)[0] == "untold"


def test_rows_of_little_curvature_or_weight_count_too():
    rng = np.random.default_rng(0)
    level = rng.integers(3, size=6000)
    X = pd.DataFrame({"kind": np.array(list("abc"))[level]})
    counts = NeuralTreeRegressor(loss="poisson").fit(X, rng.poisson(np.array([1, 2, 1e4])[level]))
    errors = counts.latent_variance(counts.read_cells(X))[:, 0] ** 0.5
    assert errors[level == 0][0] == pytest.approx(np.sum(level == 0) ** -0.5, rel=0.1)

    level = rng.choice(3, 6000, p=[0.2, 0.2, 0.6])
    X, truth = (
        pd.DataFrame({"kind": np.array(list("abc"))[level]}),
        np.array([-100, 100, 500])[level],
    )
    y, weights = truth + rng.normal(size=6000) / 10, np.where(level == 2, 0.0007, 1)
    assert np.abs(NeuralTreeRegressor().fit(X, y, weights).predict(X) - truth).max() < 1


def test_a_draw_of_the_clusters_never_misses_the_large_ones(monkeypatch):
    rng = np.random.default_rng(0)
    group = rng.permutation(np.r_[np.repeat([0, 1], 3000), np.arange(2, 6002)])
    X = pd.DataFrame(
        {"group": group, "a": rng.normal(size=6002)[group], "b": rng.normal(size=12_000)}
    )
    y = rng.normal(size=6002)[group] + X["b"] + rng.normal(size=12_000)

    def doubt():
        model = NeuralTreeRegressor("scorecard", split_by_group="group").fit(X, y)
        return model.latent_variance(model.read_cells(X)).mean() ** 0.5

    of_all = doubt()
    monkeypatch.setattr(preparing, "_MOST_CLUSTERS", 300)
    assert doubt() == pytest.approx(of_all, rel=0.2)


def test_moments_under_a_second_apart_share_a_knot():
    X = pd.DataFrame({"at": pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(500), "ms")})
    y = np.arange(500) % 2 + 2 * (X["at"].index % 3)
    assert np.isfinite(
        NeuralTreeRegressor().fit(X.assign(k=X.index % 3), y).predict(X.assign(k=1))
    ).all()


@pytest.mark.parametrize("most", [30_000, 5000])
def test_ids_still_tell_rows_of_coarse_columns_apart(policies, monkeypatch, most):
    monkeypatch.setattr(fingerprints, "MOST_HASHES", most)
    monkeypatch.setattr(fingerprints, "_PROBES", 1000)
    X, y = policies[["row", "region", "age"]], policies["margin"]
    model = NeuralTreeRegressor("scorecard").fit(X[:8000], y[:8000])
    assert not model.seen(X[8000:]).any()
    assert len(ModelReport(model, X[8000:], y[8000:]).held_out) == 4000
    report = ModelReport(model, X[:5000], y[:5000])
    assert len(report.training) == 5000
    assert all(report.decision(X[at : at + 1]).seen for at in range(5))


@pytest.mark.parametrize(("most", "kind"), [(40_000, "held-out"), (20_000, "untold")])
def test_many_rows_of_counts_are_never_taken_for_training_cases(policies, monkeypatch, most, kind):
    monkeypatch.setattr(fingerprints, "MOST_HASHES", most)
    X, y = policies[["region", "age", "cases"]], policies["lapsed"]
    model = NeuralTreeClassifier("scorecard", count_column="cases")
    rows = Rows(X, y, model.weights_of(X))
    split = Split.of(rows, held_part(model, rows))
    model = remembering(model.fit(split.training.X, split.training.y), split)
    report = ModelReport(model, X, y)
    assert report.split.kind == kind
    assert kind == "untold" or report.held_out.weights.cases == split.held_out.weights.cases
