import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import demographic_parity_ratio
from scipy.stats.contingency import association

import ntk_core
from ntk_core import InputError, ModelReport
from ntk_core.estimators.model_file import from_bytes, to_bytes
from ntk_core.evaluation.fairness import Fairness, _cramers_v, _ratios
from ntk_core.metrics.bootstrap import ratio_interval
from ntk_core.metrics.weights import Weights


@pytest.fixture(scope="module")
def redlined():
    """The outcome follows the protected trait, which the district nearly gives away."""
    rng = np.random.default_rng(0)
    trait, income = rng.integers(2, size=600), rng.normal(size=600)
    district = np.where(rng.random(600) < 0.9, trait, 1 - trait) * 3 + rng.integers(3, size=600)
    X = pd.DataFrame({"origin": np.array(["here", "there"])[trait], "income": income})
    X["district"] = np.array(list("abcdef"))[district]
    y = pd.Series(np.where(3 * trait - 1.5 - income + rng.logistic(size=600) > 0, "bad", "good"))
    model = ntk_core.NeuralTreeClassifier(n_trees=2, protected=["origin"], random_state=0)
    return from_bytes(to_bytes(model.fit(X[:300], y[:300]))), X, y


def test_a_protected_column_is_never_read_nor_needed(redlined):
    model, X, _ = redlined
    assert (model.predict_proba(X.drop(columns="origin")) == model.predict_proba(X)).all()
    assert model.protected_columns == ("origin",)
    assert "origin" not in (*model.encoder_.names, *model.fingerprints_.id_columns)


def test_the_ratio_is_fairlearns_and_the_stand_in_is_named(redlined):
    model, X, y = redlined
    found = ModelReport(model.with_adverse_class("bad"), X, y).fairness("origin")
    (ratio,), good = found.ratios, model.predict(X[300:]) == "good"
    expected = demographic_parity_ratio(good, good, sensitive_features=X["origin"][300:])
    assert ratio.low < ratio.value == pytest.approx(expected)
    assert ratio.groups == ("there", "here") and ratio.reading == "clearly under"
    assert list(found.proxies) == ["district"]


def test_a_misspelt_protected_column_is_refused(redlined):
    _, X, y = redlined
    with pytest.raises(InputError, match='"Origin" is missing'):
        ntk_core.NeuralTreeClassifier(protected="Origin").fit(X, y)


@pytest.mark.parametrize(("rates", "rows"), [((0.3, 0.6), (40, 150)), ((0.05, 0.9), (25, 25))])
def test_the_ratios_interval_covers_the_truth(rates, rows):
    draws = np.random.default_rng(0).binomial(rows, rates, (1000, 2))
    low, high = np.array([ratio_interval(hits, rows) for hits in draws]).T
    assert 0.93 < np.mean((low <= rates[0] / rates[1]) & (rates[0] / rates[1] <= high)) < 0.98


def test_association_is_scipys_on_many_rows_and_nothing_for_many_random_levels():
    rng = np.random.default_rng(0)
    first = rng.integers(3, size=20_000)
    second = first + rng.integers(3, size=20_000)
    expected = association(pd.crosstab(first, second).to_numpy())
    assert _cramers_v(first, second) == pytest.approx(expected, abs=1e-3)
    assert _cramers_v(first[:5000], rng.integers(200, size=5000)) < 0.1


@pytest.mark.parametrize("small", [4, 8], ids=["lowest", "highest"])
def test_ten_rows_at_either_end_hide_no_breach(small):
    passed = np.concatenate([np.arange(1000) < 700, np.arange(1000) < 450, np.arange(10) < small])
    grouping = np.repeat([0, 1, 2], [1000, 1000, 10]), ("A", "B", "C")
    (found,) = _ratios('"ok"', passed, Weights.equal(2010), grouping)
    assert (found.groups, found.reading) == (("B", "A"), "clearly under")


def test_without_an_adverse_class_no_decision_is_cleared_beside_a_breach():
    passed = np.concatenate([np.arange(5000) < 500, np.arange(5000) < 200])
    rest = Weights.equal(10_000), (np.repeat([0, 1], 5000), ("A", "B"))
    ratios = (*_ratios('"ok"', passed, *rest), *_ratios('"no"', ~passed, *rest))
    text = " ".join(Fairness("group", ratios, {}).sentences)
    assert "clearly under" in text and "clearly over" not in text
