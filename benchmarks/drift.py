"""How often monitoring flags a fresh sample, and how often an amount that rose by a quarter.

python -m benchmarks.drift [--presets readable paper] [--models 10] [--tables 20]
"""

import argparse

import numpy as np
import pandas as pd

import ntk_core

TRAINING_ROWS = 800
LATER_ROWS = (50, 1000, 10_000)


def loans(rng: np.random.Generator, rows: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Twelve columns: a long tail, gaps, rare values, and levels of which new ones keep coming."""
    X = pd.DataFrame(
        {
            "amount": rng.lognormal(7.8, 0.78, rows).round(),
            "months": 6 * rng.integers(1, 9, rows),
            "score": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows)),
            "claims": rng.poisson(0.1, rows),
            "branch": np.char.add("B", rng.integers(120, size=rows).astype(str)),
            "job": np.char.add("J", rng.zipf(1.6, rows).astype(str)),
            "guarantor": rng.choice(["yes", "no"], rows, p=[0.02, 0.98]),
            "purpose": rng.choice(["car", "home", "study", "other"], rows),
            **{f"noise_{n}": rng.normal(size=rows) for n in range(4)},
        }
    )
    risk = np.log(X["amount"] / 2500) + X["months"] / 24 - X["score"].fillna(0) - 2
    return X, np.where(risk + (X["purpose"] == "car") + rng.logistic(size=rows) > 0, "bad", "good")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--presets", nargs="+", default=["readable"])
    parser.add_argument("--models", type=int, default=10)
    parser.add_argument("--tables", type=int, default=20, help="for each model and size")
    args = parser.parse_args()
    print("| Preset | Later rows | Tables | Fresh, any flag | Amount × 1.25, flagged |")
    print("|---|--:|--:|--:|--:|")
    for preset in args.presets:
        rng, flags = np.random.default_rng(0), {rows: [] for rows in LATER_ROWS}
        for seed in range(args.models):
            model = ntk_core.NeuralTreeClassifier(preset, random_state=seed)
            model.fit(*loans(rng, TRAINING_ROWS))
            for rows in np.repeat(LATER_ROWS, args.tables):
                X = loans(rng, rows)[0]
                risen = ntk_core.monitor(model, X.assign(amount=1.25 * X["amount"]))
                flags[rows].append(
                    (ntk_core.monitor(model, X).needs_attention, "amount" in risen.drifted)
                )
        for rows, found in flags.items():
            false, true = np.sum(found, axis=0)
            print(f"| `{preset}` | {rows:,} | {len(found)} | {false} | {true} |", flush=True)


if __name__ == "__main__":
    main()
