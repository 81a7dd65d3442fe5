"""python -m benchmarks.noise

How often a model claims to have found something, on made-up tables whose target is drawn
apart from their columns.
"""

from __future__ import annotations

import argparse

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.intervals import table
from ntk_core import NeuralTreeClassifier, NeuralTreeRegressor

CLASS_SHARES = {"two classes": [0.3, 0.7], "four classes": [0.1, 0.2, 0.3, 0.4]}


def trial(preset: str, target: str, rows: int, seed: int) -> dict[str, object]:
    rng = np.random.default_rng([seed, rows])
    X = table(rows, rng)
    if shares := CLASS_SHARES.get(target):
        labels = rng.choice(len(shares), rows, p=shares)
        model = NeuralTreeClassifier(preset, random_state=seed).fit(X, labels)
    else:
        model = NeuralTreeRegressor(preset, random_state=seed).fit(X, rng.normal(size=rows))
    return {"preset": preset, "target": target, "rows": rows, "alarm": model.found_signal_}


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--presets", nargs="+", default=["readable", "scorecard", "accurate"])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    trials = Parallel(args.jobs)(
        delayed(trial)(preset, target, rows, seed)
        for preset in args.presets
        for target in (*CLASS_SHARES, "a number")
        for rows in (40, 200, 1000)
        for seed in range(args.seeds)
    )
    alarms = pd.DataFrame(trials).pivot_table("alarm", ["preset", "target"], "rows", "sum")
    print(f"False alarms in {args.seeds} tables:", alarms.to_string(), sep="\n")


if __name__ == "__main__":
    main()
