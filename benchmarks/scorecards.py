"""python -m benchmarks.scorecards --data DIR

What bands and whole points cost, beside optbinning, and what adverse reasons add to ntk predict.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.accuracy.contenders import build
from benchmarks.accuracy.datasets import Dataset, find_datasets
from benchmarks.accuracy.trial import scores_of, timed_fit
from benchmarks.measuring import cpu
from ntk_core import NeuralTreeClassifier, Scaling, save

TIMED_ROWS = 200_000


def trial(data: Dataset, seed: int) -> dict[str, float]:
    split, scaled = data.split(seed), NeuralTreeClassifier("scorecard", scaling=Scaling())
    models = {
        "lines": NeuralTreeClassifier("scorecard"),
        "bands": scaled,
        "optbinning": build("optbinning", data, seed),
    }
    found = {}
    for name, model in models.items():
        timed_fit(model, split.X, split.y)
        found[name] = scores_of(model, data, split)["auc"]
    return found | {"entries": sum(len(term.slots) - 1 for term in scaled.gp_.terms)}


def adverse_ratio(data: Dataset) -> float:
    """Return the CPU time of ``ntk predict --adverse`` over that of a plain one."""
    split = data.split(0)
    model = NeuralTreeClassifier("scorecard", scaling=Scaling()).fit(split.X, split.y)
    adverse, seconds = str(model.classes_[1 - model.gp_.favoured]), []
    with tempfile.TemporaryDirectory() as folder:
        save(model, f"{folder}/m.ntk")
        rows = split.X_test.sample(TIMED_ROWS, replace=True, random_state=0)
        rows.to_csv(f"{folder}/rows.csv", index=False)
        command = [
            sys.executable,
            "-m",
            "ntk_core",
            "predict",
            "m.ntk",
            "rows.csv",
            "--out",
            "o.csv",
        ]
        for flags in ([], ["--adverse", adverse]):
            start = cpu()
            subprocess.run([*command, *flags], cwd=folder, check=True, capture_output=True)
            seconds.append(cpu() - start)
    return seconds[1] / seconds[0]


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds wide/")
    wide = [data for data in find_datasets(parser.parse_args().data) if data.folder.name == "wide"]
    sets = {data.name: data for data in wide if data.entry["classes"] == 2}
    trials = {
        name: [trial(data, seed) for seed in range(data.splits)] for name, data in sets.items()
    }
    found = pd.DataFrame({name: pd.DataFrame(own).mean() for name, own in trials.items()}).T
    found.loc["mean"] = found.mean()
    print(found.round(4).round({"entries": 0}).to_string())
    largest = max(sets.values(), key=lambda data: data.size)
    print(f"--adverse over a plain predict, on {largest.name}: {adverse_ratio(largest):.2f}")


if __name__ == "__main__":
    main()
