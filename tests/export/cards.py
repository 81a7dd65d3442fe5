"""Made-up borrowers, cards fitted to them, and later rows that lie on every edge."""

from functools import cache

import numpy as np
import pandas as pd

from ntk_core import NeuralTreeClassifier, Scaling

ROWS = 1500
BANDS = {"ratio": [0.3, 0.7], "months": [12, 24, 36]}
SHARED = {"ratio": ("DEBT", "Too much debt"), "rate": ("DEBT", "=Too dear"), "use": ("<U&'\">", "")}


def borrowers():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "ratio": rng.random(ROWS).round(2),
            "months": rng.integers(1, 60, ROWS).astype(float),
            "rate": rng.uniform(1, 20, ROWS).round(1),
            "use": rng.choice(["New car", "=1+1", 'a "b" <c> & d\\', "Café"], ROWS),
            "gene": rng.choice(["Aa", "aa", "AA"], ROWS),
            "owner": rng.choice(["yes", "no"], ROWS),
            "größe": rng.integers(0, 9, ROWS),
        }
    )
    X.loc[rng.random(ROWS) < 0.1, "months"] = -9
    X.loc[rng.random(ROWS) < 0.1, "rate"] = 99.9
    for name in ("ratio", "use"):
        X.loc[rng.random(ROWS) < 0.1, name] = None
    risk = 3 * X["ratio"].fillna(1) + X["months"].replace(-9, 70) / 25 + X["größe"] / 4
    risk += X["rate"].replace(99.9, -5) / 8 + (X["gene"] == "aa") + (X["owner"] == "no")
    risk += X["use"].map({"New car": -1, "=1+1": 1, "Café": 0.5}).fillna(-0.3) + X["use"].isna()
    return X, risk - risk.mean() + rng.logistic(size=ROWS)


def later_borrowers(model):
    """Rows on each edge and code, in both precisions, with gaps, new levels and other spellings."""
    rng, X = np.random.default_rng(1), borrowers()[0][:400].astype({"größe": float})
    for term in model.gp_.terms:
        cells = np.array([*term.slots.knots, *term.slots.codes, np.nan, -1e6, 1e6])
        if term.slots.knots:
            both = [*cells, *cells.astype(np.float32).tolist()]
            X.loc[:199, model.encoder_.names[term.at]] = rng.choice(both, 200)
    X.loc[:99, "use"] = rng.choice([" NEW  CAR. ", "CAFÉ", "boat", None], 100)
    X.loc[:99, "gene"] = rng.choice(["aA", "aa", None], 100)
    X.loc[:99, "owner"] = rng.choice(["TRUE", "0", "perhaps"], 100)
    return X


@cache
def card(scaling=None, adverse="bad", classes=("good", "bad")):
    X, risk = borrowers()
    codes = {"months": [-9], "rate": [99.9]}
    model = NeuralTreeClassifier("scorecard", scaling=scaling, bands=BANDS, special_values=codes)
    model.fit(X, np.where(risk > 0.5, classes[1], classes[0]))
    return model.with_referrals(0.1, X).with_adverse_class(adverse, SHARED)


def scaled_card(high="good", adverse="bad"):
    """With 5 points to double the odds, losses are few points, and often tie."""
    return card(Scaling(600, 50, 5, high), adverse)
