"""Every model in the benchmark, with its default settings, on one thread."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler

from benchmarks.accuracy.datasets import Dataset
from benchmarks.accuracy.gps import Design, VariationalClassifier
from ntk_core import NeuralTreeClassifier, NeuralTreeRegressor

PRESETS = ("readable", "scorecard", "accurate", "paper")
BASELINES = {
    "rbf": Design("none", "joint", stop_early=True),
    "dkl": Design("network", "additive", stop_early=True),
}
# Each adds one departure from the paper to the one before.
ABLATIONS = {
    "as-published": Design("forest", "joint", row_subsets=True),
    "additive-head": Design("forest", "additive", row_subsets=True),
    "all-rows": Design("forest", "additive"),
    "weight-posterior": Design("forest", "additive", weight_posterior=True),
}
PEERS = ("catboost", "xgboost", "linear", "ebm", "ebm-2-bags", "optbinning")
FIGURE_2 = "paper-one-tree"
MODELS = (*PRESETS, FIGURE_2, *PEERS, *BASELINES, *ABLATIONS)


def splits_for(model: str, data: Dataset, ebm_size: int) -> int:
    """Return how many splits of a set a model runs on."""
    is_wide = data.folder.name == "wide"
    if model in ("xgboost", "ebm-2-bags"):
        return data.splits if is_wide else 0
    if model in ("accurate", "ebm") and is_wide:
        return 0
    if model == "ebm":
        if data.size > ebm_size:
            return 0
        # It takes minutes on some small sets, so only German Credit gets every split.
        return data.splits if data.folder.name == "german" else 1
    if model == "optbinning" and data.entry["classes"] != 2:
        return 0
    if model == FIGURE_2:
        return data.splits if data.folder.name == "german" else 0
    if model == "paper" and data.folder.name != "uci":
        return data.splits if data.entry["classes"] == 2 else 0
    if model in (*BASELINES, *ABLATIONS) and data.folder.name != "uci":
        return 0
    return 1 if model in ABLATIONS else data.splits


def build(model: str, data: Dataset, seed: int) -> Any:
    if model in PRESETS:
        ours = NeuralTreeRegressor if data.is_regression else NeuralTreeClassifier
        return ours(model, random_state=seed)
    if model == FIGURE_2:
        return NeuralTreeClassifier("paper", n_trees=1, feature_rate=1.0, random_state=seed)
    if design := (BASELINES | ABLATIONS).get(model):
        return VariationalClassifier(design, seed)
    peers: dict[str, Callable[[Dataset, int], Any]]
    peers = {"catboost": _catboost, "xgboost": _xgboost, "linear": _linear, "ebm": _ebm}
    peers |= {"ebm-2-bags": partial(_ebm, outer_bags=2), "optbinning": _optbinning}
    return peers[model](data, seed)


def _catboost(data: Dataset, seed: int) -> Any:
    from catboost import CatBoostClassifier, CatBoostRegressor

    text = data.entry["categorical"]
    booster = (CatBoostRegressor if data.is_regression else CatBoostClassifier)(
        cat_features=text,
        one_hot_max_size=16,
        random_seed=seed,
        thread_count=1,
        verbose=False,
        allow_writing_files=False,
    )
    return make_pipeline(FunctionTransformer(_name_gaps, kw_args={"columns": text}), booster)


def _name_gaps(X: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    return X.fillna(dict.fromkeys(columns, "(gap)"))


def _xgboost(data: Dataset, seed: int) -> Any:
    from xgboost import XGBClassifier, XGBRegressor

    text = data.entry["categorical"]
    numbered = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=np.nan)
    encode = make_column_transformer((numbered, text), remainder="passthrough")
    kinds = ["c"] * len(text) + ["q"] * (len(data.split(seed).X.columns) - len(text))
    booster = (XGBRegressor if data.is_regression else XGBClassifier)(
        enable_categorical=True, feature_types=kinds, random_state=seed, n_jobs=1
    )
    model = make_pipeline(encode, booster)
    return model if data.is_regression else NumberedClasses(model)


def _optbinning(data: Dataset, seed: int) -> Any:
    from optbinning import BinningProcess, Scorecard

    names = list(data.split(seed).X.columns)
    bins = BinningProcess(names, categorical_variables=data.entry["categorical"])
    card = Scorecard(bins, NeutralLogistic(max_iter=500))
    as_objects = FunctionTransformer(_as_objects, kw_args={"columns": data.entry["categorical"]})
    return NumberedClasses(card, as_objects)


def _as_objects(X: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
    return X.astype(dict.fromkeys(columns, object))


class NeutralLogistic(LogisticRegression):
    """Reads an undefined weight of evidence, that of a bin with one class, as zero."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> NeutralLogistic:
        return super().fit(np.nan_to_num(X), y, sample_weight)

    def predict_proba(self, X: Any) -> np.ndarray:
        return super().predict_proba(np.nan_to_num(X))


class NumberedClasses:
    """Adapts a classifier that wants its classes as 0, 1, 2 and so on."""

    def __init__(self, model: Any, prepare: FunctionTransformer | None = None) -> None:
        self.model, self.prepare = model, prepare or FunctionTransformer()

    def fit(self, X: pd.DataFrame, y: pd.Series) -> None:
        self.model.fit(self.prepare.transform(X), np.unique(y, return_inverse=True)[1])

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.model.predict_proba(self.prepare.transform(X))


def _linear(data: Dataset, seed: int) -> Any:
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), data.entry["categorical"]),
        remainder=make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
    )
    if data.is_regression:
        return make_pipeline(encode, RidgeCV(np.logspace(-3, 3, 13)))
    return make_pipeline(encode, LogisticRegressionCV(scoring="neg_log_loss", max_iter=500))


def _ebm(data: Dataset, seed: int, **settings: int) -> Any:
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    ebm = ExplainableBoostingRegressor if data.is_regression else ExplainableBoostingClassifier
    return ebm(n_jobs=1, random_state=seed, **settings)
