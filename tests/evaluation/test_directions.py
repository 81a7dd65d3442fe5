"""Directions as the user states them, reads them, and finds them missing."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import ntk_core
from ntk_core import InputError, NeuralTreeClassifier, NeuralTreeRegressor
from ntk_core.estimators.validation import labelled_rows
from ntk_core.evaluation.directions import Subject, contradiction, describe_directions, find_turns
from ntk_core.evaluation.refits import refit, rows_to_refit

GRADES = ["low", "mid", "high"]


@pytest.fixture(scope="module")
def rows():
    """The risk is lowest at an age of 45 and at the middle grade, and falls with income."""
    rng, n = np.random.default_rng(0), 1200
    X = pd.DataFrame(
        {
            "age": rng.integers(20, 80, n),
            "income": rng.uniform(1, 9, n),
            "grade": rng.choice(GRADES, n),
            "sex": rng.choice(["female", "male"], n),
        }
    )
    risk = np.abs(X["age"] - 45) / 8 - X["income"] / 2 - 2 * (X["grade"] == "mid")
    return X, (risk + rng.logistic(size=n) / 2).rename("risk")


def along(model, X, name, values):
    """Return each row's latent, (values, rows), as one column takes each value."""
    cells = (model.read_cells(X[:50].assign(**{name: value})) for value in values)
    return np.array([model.latent_mean(each)[:, 0] for each in cells])


@pytest.mark.parametrize(("risky", "safe"), [("bad", "good"), ("yes", "no"), (1, 0)])
def test_the_words_are_of_the_watched_class_whichever_sorts_last(rows, risky, safe):
    X, y = rows[0], pd.Series(np.where(rows[1] > 0, risky, safe), name="y")
    subject = Subject.of_target(y, "classification")
    assert subject.words == f'the chance that y is "{risky}"'
    model = NeuralTreeClassifier("scorecard", monotonic_cst={"income": -subject.turn}).fit(X, y)
    assert describe_directions(model) == [f"A higher income never raises {subject.words}."]
    poor, rich = (model.predict_proba(X.assign(income=income)) for income in (1, 9))
    assert (rich < poor)[:, list(model.classes_).index(risky)].all()
    assert not model.contradicted_


@pytest.mark.parametrize("preset", ["readable", "scorecard"])
def test_turns_are_found_until_a_direction_removes_them(rows, preset):
    free = NeuralTreeRegressor(preset, level_order={"grade": GRADES}).fit(*rows)
    turns = {turn.column.name: turn.sentence for turn in find_turns(free)}
    assert set(turns) == {"age", "grade"}
    assert turns["grade"] == (
        'The predicted risk falls as grade goes from "low" to "mid", '
        'but rises as grade goes from "mid" to "high".'
    )
    directed = clone(free).set_params(monotonic_cst={"age": 1, "grade": -1}).fit(*rows)
    assert not find_turns(directed)


def test_directions_and_orders_outlast_a_file_and_reach_refits(rows, tmp_path):
    X, y = rows
    ordered = X.assign(grade=pd.Categorical(X["grade"], GRADES, ordered=True))
    model = NeuralTreeRegressor("scorecard", monotonic_cst=[1, 0, -1, 1], protected=["sex"])
    ntk_core.save(model.fit(ordered, y), tmp_path / "m.ntk")
    for first in (model, ntk_core.load(tmp_path / "m.ntk")):
        again = refit(first, rows_to_refit(first, labelled_rows(first, X, y))[0], 1)
        assert (np.diff(along(again, X, "age", range(20, 80, 5)), axis=0) >= 0).all()
        assert (np.diff(along(again, X, "grade", GRADES), axis=0) <= 0).all()


def test_a_stated_order_is_saved_with_the_settings(rows, tmp_path):
    settings = {"monotonic_cst": {"grade": 1}, "level_order": {"grade": ["LOW", "mid", "high"]}}
    ntk_core.save(NeuralTreeRegressor("scorecard", **settings).fit(*rows), tmp_path / "m.ntk")
    assert ntk_core.load(tmp_path / "m.ntk").level_order == {"grade": GRADES}


@pytest.mark.parametrize(
    ("order", "message"),
    [
        (None, "no stated order"),
        ({"grade": ["low", "hihg", "mid"]}, 'leaves out "high", and has "hihg"'),
        ({"grade": [*GRADES, "low"]}, 'repeats "low"'),
        ({"grade": "low"}, "List its labels"),
        ({"grde": GRADES}, '"grde", which the table does not have'),
        ({"age": [1, 2]}, "holds numbers"),
        (GRADES, "must map columns"),
    ],
)
def test_a_bad_order_is_refused(rows, order, message):
    with pytest.raises(InputError, match=message):
        NeuralTreeRegressor(monotonic_cst={"grade": 1}, level_order=order).fit(*rows)


@pytest.mark.parametrize(
    ("no", "yes"), [(False, True), ("FALSE", "TRUE"), ("no", "Yes"), ("N", "Y"), ("nein", "ja")]
)
def test_a_flag_needs_no_stated_order(rows, no, yes, tmp_path):
    X, y = rows
    X = X.assign(owns=np.where(X["income"] > 5, yes, no)).drop(columns="income")
    read = ntk_core.read_table(X.mask(X.isin([20])).to_csv(index=False).encode()).frame
    for table in (X, read):
        model = NeuralTreeRegressor("scorecard", monotonic_cst={"owns": -1}).fit(table, y)
        ntk_core.save(model, tmp_path / "m.ntk")
        model = ntk_core.load(tmp_path / "m.ntk")
        assert model.encoder_.orders == {"owns": [str(no), str(yes)]}
        assert (np.diff(along(model, X, "owns", [no, yes]), axis=0) < 0).all()


def test_a_direction_that_only_a_twin_contradicts_names_the_twin(tmp_path):
    rng = np.random.default_rng(0)
    gross, other, debt = rng.normal(size=(3, 2000))
    X = pd.DataFrame({"gross": gross, "net": gross + other / 7, "debt": debt})
    y = 3 * X["gross"] - 2 * X["net"] - debt + rng.normal(size=2000) / 2
    model = NeuralTreeRegressor("scorecard", monotonic_cst=[1, 1, 1]).fit(X, y)
    ntk_core.save(model, tmp_path / "m.ntk")
    message = contradiction(ntk_core.load(tmp_path / "m.ntk"))
    assert 'go against the direction set for "debt".' in message
    assert '"net" follows its direction. But it is nearly a twin of "gross"' in message
    assert not model.set_params(monotonic_cst={"gross": -1}).fit(X, y).twins_
