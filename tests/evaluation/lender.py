"""A lender's table with a bureau score, and a card in whole points that does not read that."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

import ntk_core


class Lender(NamedTuple):
    """The first 900 rows trained, the next 400 are held out, and ``later`` has 400 more."""

    model: ntk_core.NeuralTreeClassifier
    table: pd.DataFrame
    later: pd.DataFrame

    @property
    def held(self):
        return self.table[900:]

    def report(self, model=None, table=None, **options):
        table = self.table if table is None else table
        X, y = table.drop(columns="outcome"), table["outcome"]
        return ntk_core.ModelReport(model or self.model, X, y, **options)


@cache
def lender(high="repaid"):
    rng, rows = np.random.default_rng(0), 1700
    table = pd.DataFrame(
        {
            "income": rng.normal(50, 12, rows).round(1),
            "debts": rng.uniform(0, 30, rows).round(1),
            "home": rng.choice(["own", "rent", "other"], rows),
            "noise": rng.normal(size=rows).round(3),
        }
    )
    risk = (50 - table["income"]) / 12 + table["debts"] / 12 + (table["home"] == "rent") - 2.5
    table["bureau"] = (650 - 30 * (risk + rng.normal(size=rows))).round()
    table["outcome"] = np.where(risk + rng.logistic(size=rows) > 0, "default", "repaid")
    table.loc[rng.random(rows) < 0.05, "bureau"] = -9
    table.loc[rng.random(rows) < 0.03, "bureau"] = np.nan
    table.loc[rng.random(rows) < 0.04, "income"] = np.nan
    X, y = table[:900].drop(columns=["bureau", "outcome"]), table["outcome"][:900]
    scaling = ntk_core.Scaling(600, 50, 20, high)
    model = ntk_core.NeuralTreeClassifier("scorecard", scaling=scaling, random_state=0).fit(X, y)
    model = model.with_cutoff(ntk_core.cutoff_from_costs(model, "default", 3, 1))
    model = model.with_referrals(0.1, X).with_adverse_class("default")
    return Lender(model, table[:1300], table[1300:].reset_index(drop=True))
