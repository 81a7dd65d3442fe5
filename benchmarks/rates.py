"""python -m benchmarks.rates --data DIR

The share of the deviance that each model explains on insurance tables with an exposure.
"""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from glum import GeneralizedLinearRegressorCV, TweedieDistribution
from sklearn.compose import make_column_transformer
from sklearn.metrics import mean_tweedie_deviance
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer

from ntk_core import NeuralTreeRegressor

POWERS = {"count": 1.0, "amount": 1.5}
PRESETS = ("scorecard", "readable")


def glum_rates(train: pd.DataFrame, test: pd.DataFrame, entry: dict[str, Any]) -> np.ndarray:
    """Five straight pieces a number, and a cross-validated ridge."""
    exposure, totals = train[entry["exposure"]], train[entry["target"]]
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), entry["categorical"]),
        ("drop", [entry["exposure"], entry["target"]]),
        remainder=SplineTransformer(5, 1, knots="quantile"),
    )
    family = TweedieDistribution(POWERS[entry["task"]])
    alphas = np.geomspace(1, 1e-4, 13) * (totals.sum() / exposure.sum()) ** (2 - family.power)
    glm = GeneralizedLinearRegressorCV(family=family, link="log", l1_ratio=0, alphas=alphas, cv=3)
    glm.fit(encode.fit_transform(train), totals / exposure, sample_weight=exposure)
    return make_pipeline(encode, glm).predict(test)


def trial(table: pd.DataFrame, entry: dict[str, Any], seed: int) -> dict[str, float]:
    """Return each model's mean deviance of the rate, weighted by exposure."""
    train, test = train_test_split(table, test_size=0.2, random_state=seed)
    name, target = entry["exposure"], entry["target"]
    rates = {"constant": np.full(len(test), train[target].sum() / train[name].sum())}
    for preset in PRESETS:
        model = NeuralTreeRegressor(preset, exposure=name)
        rates[preset] = (
            model.fit(train.drop(columns=target), train[target]).predict(test) / test[name]
        )
    rates["glum"] = glum_rates(train, test, entry)
    return {
        model: mean_tweedie_deviance(
            test[target] / test[name], own, sample_weight=test[name], power=POWERS[entry["task"]]
        )
        for model, own in rates.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds rates/")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    args = parser.parse_args()
    folder, explained = args.data / "rates", {}
    for name, entry in json.loads((folder / "manifest.json").read_text()).items():
        table = pd.read_csv(folder / entry["file"])
        means = pd.DataFrame([trial(table, entry, seed) for seed in args.seeds]).mean()
        explained[name] = 1 - means.drop("constant") / means["constant"]
    found = pd.DataFrame(explained).T
    found.loc["mean"] = found.mean()
    print(found.map("{:.2%}".format).to_string())


if __name__ == "__main__":
    main()
