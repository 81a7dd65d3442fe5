"""Measure `explain` against shap's explainers, and time a decision and batch reasons.

    python -m benchmarks.reasons

Times are CPU seconds on one thread, after one call to warm up. shap's explainers get the model
as a function of plain arrays, so they pay nothing for frames or for reading text.
"""

import argparse
import statistics
import time
from pathlib import Path

import numpy as np
import pandas as pd
import shap
import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import ntk_core
from benchmarks.measuring import timed
from ntk_core.decisions.batch import score_file
from ntk_core.decisions.decision import decide
from ntk_core.explanations.precedents import Casebook

SAMPLES = Path(__file__).resolve().parents[1] / "sample_data"
BACKGROUND_ROWS = 100
# The exact explainer puts 2**columns * BACKGROUND_ROWS rows through the model for each row.
MOST_EXACT_COLUMNS = 12


def load_tables() -> dict[str, tuple[pd.DataFrame, pd.Series]]:
    """The cut-down tables have just too many columns for `explain` to enumerate."""
    tables = {}
    for name in ("german_credit", "penguins", "concrete"):
        frame = pd.read_csv(SAMPLES / f"{name}.csv")
        tables[name] = frame.iloc[:, :-1], frame.iloc[:, -1]
    X, y = tables["german_credit"]
    tables["german_credit_12"] = X.iloc[:, :MOST_EXACT_COLUMNS], y
    X, y = load_digits(return_X_y=True, as_frame=True)
    tables["digits_12"] = X[X.std().nlargest(MOST_EXACT_COLUMNS).index], y
    return tables


def compare(model, rows: pd.DataFrame, background: pd.DataFrame) -> dict[str, float]:
    def predict(cells: np.ndarray) -> np.ndarray:
        return model.response(model.latent_mean(cells))

    rows, background = rows[model.encoder_.names], background[model.encoder_.names]
    cells, others = model.read_cells(rows), model.read_cells(background)
    permutation = shap.PermutationExplainer(predict, others, seed=0)
    permutation(cells[:1], max_evals=2 * cells.shape[1] + 1, silent=True)
    ntk_core.explain(model, rows[:1], background)
    start = time.process_time()
    theirs = permutation(cells, silent=True).values
    middle = time.process_time()
    ours = ntk_core.explain(model, rows, background).values
    ours_s, theirs_s = time.process_time() - middle, middle - start
    alone_s = timed(lambda: ntk_core.explain(model, rows[:1], background))
    result = {
        "ms_a_row": 1000 * ours_s / len(rows),
        "times_faster": theirs_s / ours_s,
        "times_faster_for_one_row": theirs_s / len(rows) / alone_s,
    }
    if cells.shape[1] <= MOST_EXACT_COLUMNS:
        exact = shap.ExactExplainer(predict, others)(cells, silent=True).values
        for name, values in (("largest_error", ours), ("permutation_error", theirs)):
            result[name] = np.abs(values.reshape(exact.shape) - exact).max()
    return result


def time_decisions(model, X: pd.DataFrame, y: pd.Series, new: pd.DataFrame) -> None:
    casebook = Casebook.of(model, X, y)
    times = [timed(lambda i=i: decide(model, new.iloc[[i]], casebook=casebook)) for i in range(20)]
    print(f"One decision: median {statistics.median(times):.2f} s, slowest {max(times):.2f} s")
    for reasons, count in ((0, 50_000), (3, 2000)):
        data = new.sample(count, replace=True, random_state=0).to_csv(index=False).encode()
        seconds = timed(lambda d=data, n=reasons: list(score_file(model, d, reasons=n)))
        print(f"Scoring with {reasons} reasons: {count / seconds:,.0f} rows a second")


def main() -> None:
    tables = load_tables()
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--tables", nargs="+", choices=list(tables), default=list(tables))
    parser.add_argument("--presets", nargs="+", default=["readable", "accurate"])
    parser.add_argument("--rows", type=int, default=10, help="held-out rows to explain")
    args = parser.parse_args()
    torch.set_num_threads(1)
    results = {}
    for preset in args.presets:
        for name in args.tables:
            X, y = tables[name]
            X, new, y, _ = train_test_split(X, y, test_size=0.2, random_state=0)
            is_quantity = y.dtype.kind == "f"
            kind = ntk_core.NeuralTreeRegressor if is_quantity else ntk_core.NeuralTreeClassifier
            model = kind(preset, random_state=0).fit(X, y)
            results[preset, name] = compare(model, new[: args.rows], X[:BACKGROUND_ROWS])
            if (preset, name) == ("readable", "german_credit"):
                time_decisions(model, X, y, new)
    print(pd.DataFrame(results).T.to_string(float_format="{:.3g}".format, na_rep=""))


if __name__ == "__main__":
    main()
