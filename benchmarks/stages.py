"""python -m benchmarks.stages --data DIR

What each stage of `readable` gains: the everyday tables are fitted with one stage switched off.
"""

from __future__ import annotations

import argparse
import math
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import pandas as pd
from joblib import Parallel, delayed

from benchmarks.accuracy.contenders import build
from benchmarks.accuracy.datasets import Dataset, find_datasets
from benchmarks.accuracy.reading_load import reading_load
from benchmarks.accuracy.trial import scores_of, timed_fit
from ntk_core.training.readable import constants

WITHOUT: dict[str, dict[str, float]] = {
    "nothing": {},
    "a prior scale for each column": {"HYPERPRIOR_COUNT": 1e3},
    "knots at steps": {"STEP_STATISTIC": 1e9},
    "narrow priors for rare amounts": {"WIDEST_SHAPE": 1e3, "LEAST_END_ROWS": 1},
    "counting copies once": {"LEAST_DESIGN_EFFECT": math.inf},
    "the price of a number": {"LEAST_PRICE": 1e-3, "RELATIVE_PRICE": 0},
    "freeing the leading tree": {"LEADING_NATS": math.inf},
    "trees from pairs": {"FAILURES": 0},
    "leaving main effects to the terms": {"MAIN_PRIOR": 1},
    "holding thin leaves": {"LEAST_LEAF_ROWS": 0},
    "the price of a choice": {"CHOICE_PRICE": 0},
    "the price of a fifth place": {"PLACE_PRICE": 0},
}


def trial(stage: str, data: Dataset, seed: int) -> dict[str, object]:
    split, model = data.split(seed), build("readable", data, seed)
    with ExitStack() as stack:
        for name, value in WITHOUT[stage].items():
            stack.enter_context(patch.object(constants, name, value))
        seconds = timed_fit(model, split.X, split.y)
    loss = scores_of(model, data, split)["rmse" if data.is_regression else "log_loss"]
    found = {"stage": stage, "data": data.name, "loss": loss, "seconds": seconds}
    return found | reading_load(model, split)


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds wide/")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    datasets = [data for data in find_datasets(args.data) if data.folder.name == "wide"]
    trials = Parallel(args.jobs)(
        delayed(trial)(stage, data, seed)
        for seed in args.seeds
        for data in datasets
        for stage in WITHOUT
    )
    means = pd.DataFrame(trials).groupby(["data", "stage"]).mean().unstack()
    loss = means["loss"].div(means["loss", "nothing"], axis=0)
    table = {
        "mean loss": loss.mean().round(3),
        "worst table": loss.max().round(3),
        "numbers": means["numbers"].mean().round(),
        "most places": means["places"].max().round(),
        "time": (means["seconds"].sum() / means["seconds", "nothing"].sum()).round(2),
    }
    print(pd.DataFrame(table).loc[list(WITHOUT)].to_string())


if __name__ == "__main__":
    main()
