"""A table that is long only because samples and chunks are made small."""

import numpy as np
import pandas as pd
import pytest

from ntk_core.chunks import base, lots

ROWS = 12_000


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(lots, "_FEWEST_DRAWN", 1500)
    monkeypatch.setattr(lots, "_MOST_DRAWN", 1500)
    monkeypatch.setattr(base, "_FEWEST_ROWS", 2500)
    monkeypatch.setattr(base, "_MOST_ROWS", 2500)


@pytest.fixture(scope="session")
def policies():
    """Its rows run in order of time. One flag and one region have only the last few."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "row": np.arange(ROWS),
            "age": rng.integers(18, 80, ROWS),
            "value": rng.normal(50, 10, ROWS).round(3),
            "region": rng.choice(["north", "south", "east"], ROWS),
            "is_vintage": np.arange(ROWS) >= ROWS - 6,
            "start": pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(ROWS) // 12, "D"),
            "broker": [f"b{k}" for k in rng.integers(40, size=ROWS)],
            "years": rng.uniform(0.2, 1, ROWS).round(2),
            "weight": rng.choice([0.0, 0.2, 0.5], ROWS, p=[0.05, 0.5, 0.45]),
            "cases": rng.integers(1, 6, ROWS),
        }
    )
    frame.loc[ROWS - 30 :, "region"] = "island"
    risk = (frame["age"] < 30) * (1 + (frame["region"] == "north")) + (frame["value"] - 50) / 15
    frame["lapsed"] = np.where(risk + rng.logistic(size=ROWS) > 1, "yes", "no")
    frame["grade"] = np.digitize(risk + rng.normal(size=ROWS), [0, 1])
    frame["margin"] = (risk + rng.normal(size=ROWS)).round(3)
    frame["claims"] = rng.poisson(np.exp(risk / 2 - 1) * frame["years"])
    frame.loc[rng.random(ROWS) < 0.03, "value"] = np.nan
    return frame
