import numpy as np
import pandas as pd
import polars as pl
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from ntk_core import NeuralTreeClassifier, NeuralTreeRegressor

WAIVED = {
    "check_sample_weight_equivalence_on_dense_data": (
        "Weights are relative and knots follow the rows, so a row of weight two and two "
        "copies of it give like models but not the same one."
    )
}


@parametrize_with_checks(
    [NeuralTreeClassifier(), NeuralTreeRegressor()], expected_failed_checks=lambda _: WAIVED
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_a_search_over_a_pipeline():
    X = np.random.default_rng(0).normal(size=(80, 2))
    pipeline = make_pipeline(StandardScaler(), NeuralTreeRegressor(random_state=0))
    search = GridSearchCV(pipeline, {"neuraltreeregressor__depth": [1, 2]}, cv=2, refit=False)
    assert search.fit(X, X[:, 0]).cv_results_["mean_test_score"].min() > 0.8


def test_polars_frames_match_pandas_frames(binary):
    frame = pl.from_pandas(binary.X_new)
    np.testing.assert_allclose(
        binary.model.predict_proba(frame), binary.model.predict_proba(binary.X_new)
    )
    few, target = frame.select("amount", "purpose")[:40], pl.Series("loss", frame["amount"][:40])
    ours = NeuralTreeRegressor(random_state=0).fit(few, target)
    theirs = NeuralTreeRegressor(random_state=0).fit(few.to_pandas(), pd.Series(target))
    np.testing.assert_array_equal(ours.predict(few), theirs.predict(few))
    assert ours.target_name_ == "loss"
