import subprocess
import sys
from math import comb

import numpy as np
import pandas as pd
import pytest

import ntk_core
from ntk_core.explanations.shapley import game
from ntk_core.explanations.shapley.values import attribute

MODELS = [
    "binary_trees",
    "multiclass_trees",
    "regression_trees",
    "binary",
    "ensemble",
    "networks",
    "treeless",
]


def by_definition(model, row, background):
    """Put every mixed row through the model, and weigh each column's gains as Shapley does."""
    count = len(row)
    members = (np.arange(2**count)[:, None] >> np.arange(count) & 1).astype(bool)
    mixed = np.where(members[:, None], row, background).reshape(-1, count)
    worths = model.response(model.latent_mean(mixed)).reshape(2**count, len(background), -1).mean(1)
    weights = np.array([1 / (count * comb(count - 1, size)) for size in range(count)])
    return np.array(
        [weights[members[~has].sum(1)] @ (worths[has] - worths[~has]) for has in members.T]
    )


@pytest.fixture(scope="module")
def wide():
    """Dense trees over more columns than can be enumerated, with three-way interactions."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 11))).add_prefix("c")
    y = np.digitize(X["c0"] * X["c1"] + X["c2"].abs() + X.iloc[:, 3:].sum(axis=1) / 2, [0, 1.5])
    settings = {"n_trees": 3, "depth": 2, "feature_rate": 1.0, "random_state": 0}
    return ntk_core.NeuralTreeClassifier("paper", **settings).fit(X, y), X


@pytest.mark.parametrize("name", MODELS)
def test_values_are_those_of_the_definition(name, request):
    model, X, _, X_new, _ = request.getfixturevalue(name)
    rows, background = model.read_cells(X_new[:3]), model.read_cells(X[:20])
    rows[0, model.encoder_.names.index("income")] = np.nan
    rows[1, model.encoder_.names.index("purpose")] = -1
    found = attribute(model, rows, background)
    expected = np.array([by_definition(model, row, background) for row in rows])
    assert found.values == pytest.approx(expected, abs=1e-3 if "regression" in name else 1e-5)
    assert found.base + found.values.sum(1) == pytest.approx(found.predictions, abs=1e-9)


def test_sampled_values_lie_within_a_point_of_the_exact_ones(wide):
    model, X = wide
    cells = model.read_cells(X)
    found = attribute(model, cells[:3], cells[100:200])
    expected = np.array([by_definition(model, row, cells[100:200]) for row in cells[:3]])
    assert 1e-6 < np.abs(found.values - expected).max() < 0.01 < np.abs(expected).max()
    assert found.base + found.values.sum(1) == pytest.approx(model.predict_proba(X[:3]), abs=1e-12)
    assert found.values.sum(2) == pytest.approx(0, abs=1e-6)


def test_a_running_sum_along_a_walk_equals_the_matrix_product(wide, monkeypatch):
    model, X = wide
    cells = model.read_cells(X[:3])
    product = attribute(model, cells, rough=True).values
    monkeypatch.setattr(game, "_RUNNING_FROM", 1)
    running = attribute(model, cells, rough=True).values
    assert running == pytest.approx(product, abs=1e-5)
    assert not np.array_equal(running, product)


def test_a_row_has_the_same_values_whatever_its_neighbours(wide):
    model, X = wide
    cells = model.read_cells(X[:12])
    together = attribute(model, cells).values
    assert attribute(model, cells[7:8]).values[0] == pytest.approx(together[7], abs=1e-7)
    assert np.array_equal(attribute(model, cells).values, together)


def test_a_value_that_the_background_shares_gets_exactly_nothing(wide):
    model, X = wide
    cells = model.read_cells(X.assign(c4=0.5))
    values = attribute(model, cells[:2], cells[50:80]).values
    assert not values[:, 4].any()
    assert values[:, 5].all()


def test_every_row_of_a_long_background_counts(regression):
    model, X = regression.model, regression.X
    cells = model.read_cells(X[:250])
    found = attribute(model, cells[:1], cells)
    assert found.base[0] == pytest.approx(model.predict(X[:250]).mean())
    assert found.values[0] == pytest.approx(by_definition(model, cells[0], cells), abs=1e-3)


def test_an_empty_background_is_refused(binary):
    with pytest.raises(ntk_core.InputError, match="background has no rows"):
        ntk_core.explain(binary.model, binary.X[:1], binary.X[:0])


def test_explain_covers_the_original_columns_in_their_order(multiclass):
    model, X = multiclass.model, multiclass.X_new[:5].iloc[:, ::-1]
    found = ntk_core.explain(model, X, multiclass.X[:30])
    assert found.shape == (5, 7, 3)
    assert (found.feature_names, list(found.output_names)) == (list(X), ["A", "B", "C"])
    assert found.base_values + found.values.sum(1) == pytest.approx(model.predict_proba(X))
    assert not found[:, "loan_id"].values.any()
    forwards = ntk_core.explain(model, X.iloc[:, ::-1], multiclass.X[:30])
    assert np.array_equal(forwards.values[:, ::-1], found.values)


def test_a_regression_is_explained_in_the_targets_unit(regression):
    import shap

    found = ntk_core.explain(regression.model, regression.X_new[:2])
    assert isinstance(found, shap.Explanation)
    assert (found.shape, found.base_values.shape) == ((2, 7), (2,))
    expected = regression.model.predict(regression.X_new[:2])
    assert found.base_values + found.values.sum(1) == pytest.approx(expected, abs=1e-9)


def test_explain_takes_arrays(wide):
    model, X = wide
    found = ntk_core.explain(model, X[:2].to_numpy(), X[:20].to_numpy())
    assert np.array_equal(found.values, ntk_core.explain(model, X[:2], X[:20]).values)


@pytest.mark.parametrize("name", ["binary", "regression"])
def test_the_plots_of_shap_accept_text_dates_and_gaps(name, request):
    import matplotlib.pyplot as plt
    import shap

    plt.switch_backend("agg")
    fitted = request.getfixturevalue(name)
    found = ntk_core.explain(fitted.model, fitted.X_new[:60], fitted.X[:20])
    found = found[:, :, "bad"] if name == "binary" else found
    assert fitted.X_new[:60][["purpose", "income"]].isna().any().all()
    shap.plots.waterfall(found[0], show=False)
    labels = " ".join(
        label.get_text() for axes in plt.gcf().axes for label in axes.get_yticklabels()
    )
    assert f"{fitted.X_new['purpose'].iloc[0]} = purpose" in labels
    for draw, part in [
        (shap.plots.beeswarm, found),
        (shap.plots.bar, found),
        (shap.plots.bar, found[0]),
        (shap.plots.heatmap, found),
        (shap.plots.scatter, found[:, "purpose"]),
        (shap.plots.scatter, found[:, "income"]),
        (shap.plots.scatter, found[:, "opened"]),
    ]:
        plt.close("all")
        draw(part, show=False)
    plt.close("all")


def test_a_decision_does_not_import_shap():
    script = "import sys, ntk_core.decisions.batch, ntk_core.figures.influence; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "ntk_core.explanations.shapley.values" in modules
    assert "shap" not in modules
