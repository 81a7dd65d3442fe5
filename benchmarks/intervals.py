"""python -m benchmarks.intervals

How often 90% probability intervals hold the true probability, on made-up tables where it is
known. Each has five normal columns and five columns of four levels.
"""

from __future__ import annotations

import argparse
from collections.abc import Callable

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special  # joblib cannot send `expit` itself to a worker.

from ntk_core import NeuralTreeClassifier

LOG_ODDS: dict[str, Callable[[pd.DataFrame], pd.Series]] = {
    "smooth": lambda X: X["x0"] - 0.6 * X["x1"] + 0.3 * X["x2"] + 0.8 * (X["c0"] == "a") - 0.5,
    "steps": lambda X: 2.0 * (X["x0"] > 0.3) - 1.5 * ((X["x1"] < 0) & (X["c0"] < "c")) - 0.4,
}


def table(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    numbers = pd.DataFrame(rng.normal(size=(rows, 5))).add_prefix("x")
    return numbers.join(pd.DataFrame(rng.choice(list("abcd"), (rows, 5))).add_prefix("c"))


def trial(preset: str, truth: str, rows: int, seed: int) -> dict[str, object]:
    rng = np.random.default_rng(seed)
    X, X_new = table(rows, rng), table(2000, rng)
    y = rng.random(rows) < special.expit(LOG_ODDS[truth](X))
    low, high = (
        NeuralTreeClassifier(preset, random_state=seed).fit(X, y).predict_interval(X_new)[:, 1].T
    )
    covered = special.expit(LOG_ODDS[truth](X_new)).between(low, high).mean()
    return {
        "preset": preset,
        "truth": truth,
        "rows": rows,
        "coverage": covered,
        "width": (high - low).mean(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--presets", nargs="+", default=["readable", "scorecard", "accurate"])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    trials = Parallel(args.jobs)(
        delayed(trial)(preset, truth, rows, seed)
        for preset in args.presets
        for truth in LOG_ODDS
        for rows in (200, 1000, 5000)
        for seed in args.seeds
    )
    print(pd.DataFrame(trials).groupby(["preset", "truth", "rows"]).mean().round(2).to_string())


if __name__ == "__main__":
    main()
