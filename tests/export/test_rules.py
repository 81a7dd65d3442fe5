"""`Interpretation.sql`: the printed rules, followed as yes or no."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from ntk_core import InputError, NeuralTreeClassifier, ReadOptions, interpret, read_table
from ntk_core.estimators.cutoff import Cutoff
from tests.export.engines import TABLE, QueryError, SQLite
from tests.export.untidy import later_rows, untidy
from tests.handmade import applicants, build, gate, random_model

run = SQLite().run


def assert_sql_follows_the_rules(model, frame, database=None):
    database = database or SQLite()
    result = interpret(model, frame, model.predict(frame))
    found = database.run(result.sql(TABLE, dialect=database.dialect), frame)[
        "prediction"
    ].to_numpy()
    by_rules = model.response(result.rules.predict(result.cells))
    if hasattr(model, "classes_"):
        assert found.tolist() == model.classes_[model.decide(by_rules)].tolist()
        assert np.mean(found == model.predict(frame)) == result.rule_agreement
    else:
        np.testing.assert_allclose(found, by_rules[:, 0], atol=1e-9)
        assert r2_score(model.predict(frame), found) == pytest.approx(result.rule_agreement)


@pytest.mark.parametrize("columns", [1, 3])
@pytest.mark.parametrize("classes", [None, [False, True], [3, 10, 20], ["it's", "b", "c", "d"]])
def test_untidy_tables(classes, columns):
    seed = columns + len(classes or ())
    model = random_model(untidy(seed), seed, trees=6, classes=classes, columns=columns)
    assert_sql_follows_the_rules(model, untidy(seed))
    assert_sql_follows_the_rules(model, later_rows(seed))


def test_every_database_follows_the_rules(database):
    model = random_model(untidy(0), 0, trees=6, columns=2)
    assert_sql_follows_the_rules(model, later_rows(0), database)


def test_a_query_written_from_training_rows_serves_later_ones():
    model = random_model(untidy(0), 0, trees=8)
    later = later_rows(0).replace(np.inf, np.nan).assign(code=np.resize(["1", "007", "x"], 120))
    result = interpret(model, untidy(0), np.zeros(120))
    expected = result.rules.predict(model.read_cells(later))[:, 0]
    np.testing.assert_allclose(run(result.sql(TABLE), later)["prediction"], expected, atol=1e-9)


@pytest.mark.parametrize("fitted", ["binary", "multiclass", "regression", "treeless"])
def test_trained_models(fitted, request):
    model, _, _, X, _ = request.getfixturevalue(fitted)
    assert_sql_follows_the_rules(model, X.assign(purpose=X["purpose"].replace("car", "boat")))


def test_an_ensemble(ensemble):
    assert_sql_follows_the_rules(ensemble.model, ensemble.X_new[:40])


@pytest.mark.parametrize("threshold", [0, 0.2, 0.7, 1])
@pytest.mark.parametrize(("classes", "positive"), [("ab", 0), ("ab", 1), ("abc", 1)])
def test_the_cut_off_is_followed(classes, positive, threshold):
    X = applicants(100)
    model = random_model(X, 3, classes=list(classes)).with_cutoff(Cutoff(positive, threshold))
    assert_sql_follows_the_rules(model, X)


def test_sqlites_limits_on_depth_are_not_reached():
    X = applicants(20)
    assert_sql_follows_the_rules(random_model(X, 0, trees=1, depth=8), X)
    assert_sql_follows_the_rules(random_model(X, 0, trees=1010, depth=1, columns=1), X)
    assert_sql_follows_the_rules(random_model(X, 0, classes=range(100)), X)
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(5, 1010))).add_prefix("c")
    assert_sql_follows_the_rules(build(wide, np.ones((1, 1011)), [1, -1], depth=1), wide)


def test_kept_columns_come_back_untouched():
    frame = untidy(0).reset_index()
    result = interpret(random_model(frame, 0), frame, np.zeros(len(frame)))
    found = run(result.sql(TABLE, keep=["index", "kept_1", "prediction"]), frame)
    assert list(found) == ["prediction", "index", "kept_1", "input_prediction"]
    assert found["index"].tolist() == frame.index.tolist()
    assert found["kept_1"].fillna("").tolist() == frame["kept_1"].fillna("").tolist()


def test_a_missing_column_is_an_error_and_not_a_string():
    X = applicants(50)
    result = interpret(build(X, [gate(X, 59, age=-2)], [1, -1], depth=1), X, X["age"])
    with pytest.raises(QueryError, match="no such column"):
        run(result.sql(TABLE), X.drop(columns="age"))


def test_numbers_stored_as_text():
    X = applicants(50)
    model = build(X, [gate(X, -59, age=2)], [1, -1], depth=1)
    assert_sql_follows_the_rules(model, X.assign(age=[" ", "NaN", *X["age"][2:].astype(str)]))


def test_bad_arguments(binary):
    result = interpret(binary.model, binary.X, binary.y)
    with pytest.raises(InputError, match="dialect"):
        result.sql("loans", dialect="oracle")
    with pytest.raises(InputError, match="table's name"):
        result.sql("")


def test_levels_that_differ_only_in_case_stay_apart_when_read_as_exact_text():
    genotypes = np.resize(["AA", "Aa", "aa"], 90)
    content = "\n".join(["gene,trait", *(f"{gene},{gene == 'Aa'}" for gene in genotypes)])
    frame = read_table(content.encode(), ReadOptions(kinds={"gene": "text"})).frame
    trait = frame.pop("trait")
    model = NeuralTreeClassifier(random_state=0).fit(frame, trait)
    assert model.score(frame, trait) == 1
    assert_sql_follows_the_rules(model, frame)
