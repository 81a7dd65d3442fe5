"""python -m benchmarks.accuracy --data DIR

Each finished trial is added to the results file, and a later run does only what is missing.
"""

from __future__ import annotations

import argparse
import csv
import sys
from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed

from benchmarks.accuracy.contenders import MODELS, splits_for
from benchmarks.accuracy.datasets import find_datasets
from benchmarks.accuracy.summary import summarise
from benchmarks.accuracy.trial import FIELDS, run_trial
from ntk_core.cli.cluster import add_scheduler_option, running_on


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument(
        "--data", type=Path, required=True, help="holds uci/, german/, extra/, wide/"
    )
    parser.add_argument("--results", type=Path, default=Path("benchmarks/results/accuracy.csv"))
    parser.add_argument("--models", nargs="*", choices=MODELS, default=MODELS)
    parser.add_argument("--sets", nargs="+", help="only the sets with these names")
    parser.add_argument("--splits", type=int, default=10, help="the most splits of a set")
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--ebm-size", type=int, default=20_000, help="most cells times classes")
    add_scheduler_option(parser)
    args = parser.parse_args()

    datasets = [d for d in find_datasets(args.data) if not args.sets or d.name in args.sets]
    if not datasets:
        parser.error(f"found no such set under {args.data}; see docs/benchmarks.md for the layout")
    if not args.results.exists():
        args.results.write_text(",".join(FIELDS) + "\n")
    done = set(pd.read_csv(args.results)[["data", "model", "seed"]].itertuples(index=False))
    # Models take turns on each split, so that a busy spell slows them alike.
    trials = [
        delayed(run_trial)(model, data, seed)
        for seed in range(args.splits)
        for data in datasets
        for model in args.models
        if seed < splits_for(model, data, args.ebm_size) and (data.name, model, seed) not in done
    ]
    with running_on(args.scheduler), args.results.open("a", newline="", buffering=1) as file:
        writer = csv.DictWriter(file, FIELDS, lineterminator="\n")
        for count, row in enumerate(
            Parallel(args.jobs, return_as="generator_unordered")(trials), 1
        ):
            writer.writerow(row)
            print(f"{count}/{len(trials)}", row["data"], row["model"], file=sys.stderr)
    print(summarise(pd.read_csv(args.results), datasets))


if __name__ == "__main__":
    main()
