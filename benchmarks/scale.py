"""python -m benchmarks.scale

Time, memory and prediction speed of `readable` as rows grow. The label is the exclusive or of
two of 20 normal columns, with 5% flipped, so the best possible accuracy is 0.95.
"""

from __future__ import annotations

import resource
import time

import numpy as np
import pandas as pd

from ntk_core import NeuralTreeClassifier


def table(rows: int, seed: int) -> tuple[pd.DataFrame, pd.Series]:
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 20))).add_prefix("x")
    return X, (X["x3"] > 0) ^ (X["x11"] > 0) ^ (rng.random(rows) < 0.05)


def main() -> None:
    NeuralTreeClassifier(random_state=0).fit(*table(100, seed=2))  # Pays for the imports.
    X_new, y_new = table(200_000, seed=1)
    print("| rows | fit, CPU s | peak memory, GiB | accuracy | nodes | predicted rows a second |")
    print("| --- | --- | --- | --- | --- | --- |")
    for rows in (10_000, 100_000, 1_000_000):
        X, y = table(rows, seed=0)
        start = time.process_time()
        model = NeuralTreeClassifier(random_state=0).fit(X, y)
        fitted = time.process_time()
        accuracy = model.score(X_new, y_new)
        speed = len(X_new) / (time.process_time() - fitted)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        nodes = len(model.gp_.shape.node_index)
        print(
            f"| {rows:,} | {fitted - start:.1f} | {peak:.2f} | {accuracy:.3f} | {nodes} "
            f"| {round(speed, -4):,.0f} |"
        )


if __name__ == "__main__":
    main()
