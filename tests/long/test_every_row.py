"""The trainer's sums over chunks, against the same taken over all rows at once."""

import numpy as np
import pandas as pd
import pytest

from ntk_core import ModelReport, NeuralTreeClassifier, NeuralTreeRegressor, hold_out, interpret
from ntk_core.chunks import base
from ntk_core.estimators import fingerprints
from ntk_core.estimators.model_file import from_bytes, to_bytes
from ntk_core.features.points import Slots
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
