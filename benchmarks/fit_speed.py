"""python -m benchmarks.fit_speed --data DIR

The presets' fit times against CatBoost's and XGBoost's, in CPU seconds on one thread. The
models take turns on the first split of each table, so that a busy spell slows them alike.
"""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

import pandas as pd

from benchmarks.accuracy.contenders import build
from benchmarks.accuracy.datasets import Dataset, find_datasets
from benchmarks.accuracy.trial import timed_fit

MODELS = ("readable", "scorecard", "accurate", "xgboost", "catboost")
SMALL = "abalone airfoil concrete diabetes energy german_credit telco_churn tic-tac-toe titanic"
MOST_ROWS = 10_000


def groups(datasets: list[Dataset]) -> dict[str, list[tuple[str, int | None]]]:
    """Return each group's tables, with the most training rows to take from each."""
    wide = [data for data in datasets if data.folder.name == "wide"]
    datasets = [data for data in datasets if data not in wide]
    small = [data for data in datasets if data.name in SMALL.split()]
    with_text = [d for d in datasets if d not in small and len(d.entry["categorical"]) > 2]
    return {
        "Everyday tables": [(data.name, None) for data in wide],
        "Nine small tables": [(data.name, None) for data in small],
        "Others with text columns, up to 10,000 rows": [
            (data.name, MOST_ROWS if data.entry["rows"] > MOST_ROWS else None) for data in with_text
        ],
        "Two classes": [(data.name, None) for data in datasets if data.entry["classes"] == 2],
        "Table 1": [(data.name, None) for data in datasets if data.folder.name == "uci"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument(
        "--data", type=Path, required=True, help="holds uci/, german/, extra/, wide/"
    )
    parser.add_argument("--models", nargs="+", choices=MODELS[:-1], default=MODELS[:-1])
    args = parser.parse_args()
    datasets = {data.name: data for data in find_datasets(args.data)}
    members, models = groups(list(datasets.values())), [*args.models, "catboost"]

    def seconds(name: str, rows: int | None) -> dict[str, float]:
        data = datasets[name]
        X, _, y, _ = data.split(0)
        times = {model: timed_fit(build(model, data, 0), X[:rows], y[:rows]) for model in models}
        print(name, *(f"{model} {time:.2f}" for model, time in times.items()), file=sys.stderr)
        return times

    seconds(min(datasets, key=lambda name: datasets[name].size), None)  # Pays for the imports.
    tables = dict.fromkeys(table for group in members.values() for table in group)
    times = {table: seconds(*table) for table in tables}
    totals = pd.DataFrame(
        {title: pd.DataFrame(map(times.get, group)).sum() for title, group in members.items()}
    ).T
    ratios = totals[args.models].div(totals["catboost"], axis=0)
    print(ratios.assign(catboost_cpu_s=totals["catboost"]).round(3).to_string())


if __name__ == "__main__":
    main()
