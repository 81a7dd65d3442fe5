"""Print the tables of docs/tuning.md from the results files, and draw Figure 3.

python -m benchmarks.tuning_summary
"""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import wilcoxon

from benchmarks.tuning_problems import PROBLEMS
from benchmarks.tuning_samplers import TRIALS
from ntk_core.figures.engine.chart import Axis, Chart, Line
from ntk_core.figures.engine.svg import to_svg
from ntk_core.tuning.record import leaders

RESULTS = Path(__file__).parent / "results"
IMAGES = Path(__file__).parents[1] / "docs" / "images"
NAMES = {
    "random": "Random",
    "tpe": "TPE",
    "gp": "GPSampler",
    "matern": "Matérn",
    "tree": "Neural tree",
}

SOLVED = 1e-4
"""Regrets below this count as equal: no user cares for the sixth digit."""


def print_table(frame: pd.DataFrame) -> None:
    rows = [frame.columns, ["---"] * frame.shape[1], *frame.to_numpy()]
    print(*(f"| {' | '.join(map(str, row))} |" for row in rows), sep="\n", end="\n\n")


def regrets() -> pd.DataFrame:
    """Return the final regret, with a row per problem and seed and a column per sampler."""
    runs = pd.read_csv(RESULTS / "tuning_samplers.csv")
    best = runs.pivot(index=["problem", "seed"], columns="sampler", values=f"best_{TRIALS}")
    found = best.min(axis=1).groupby("problem").min()
    known = pd.Series({name: problem.minimum for name, problem in PROBLEMS.items()}, dtype=float)
    return best[list(NAMES)].sub(known.fillna(found), axis=0, level="problem").clip(lower=SOLVED)


def summarise_samplers() -> None:
    def spread(regret: pd.Series) -> str:
        low, median, high = regret.quantile([0.25, 0.5, 0.75])
        return f"{median:.2g} ({low:.2g}–{high:.2g})"

    regret = regrets()
    flat = [name for name, problem in PROBLEMS.items() if not problem.conditional]
    conditional = [name for name in PROBLEMS if name not in flat]
    by_problem = regret.groupby("problem").agg(spread).loc[flat + conditional]
    print_table(by_problem.rename(columns=NAMES).reset_index())

    rows = []
    for rival in list(NAMES)[:-1]:
        row = {"Against": NAMES[rival]}
        for label, names in {
            "All": flat + conditional,
            "Flat": flat,
            "Conditional": conditional,
        }.items():
            part = regret.loc[names]
            medians = part.groupby("problem").median()
            ratio = np.exp(np.log(medians["tree"] / medians[rival]).mean())
            gaps = np.log(part["tree"] / part[rival])
            record = f"{(gaps < 0).sum()}/{(gaps == 0).sum()}/{(gaps > 0).sum()}"
            row[label] = f"{ratio:.2g}; {record}; p = {wilcoxon(gaps).pvalue:.1g}"
        rows.append(row)
    print_table(pd.DataFrame(rows))


def summarise_bert() -> None:
    def spread(values: np.ndarray) -> str:
        return f"{values.mean():.3f} ± {values.std(ddof=1):.3f}"

    runs, rows = pd.read_csv(RESULTS / "tuning_bert.csv"), []
    IMAGES.mkdir(exist_ok=True)
    for name, of_set in runs.groupby("set", sort=False):
        lines = []
        for colour, (sampler, repeats) in enumerate(of_set.groupby("sampler", sort=False)):
            validation, test = (
                np.array(repeats[part].str.split().tolist(), dtype=float)
                for part in ("validation", "test")
            )
            so_far = np.take_along_axis(test, np.array([leaders(row) for row in validation]), 1)
            mean, error = so_far.mean(0), so_far.std(0, ddof=1) / np.sqrt(len(so_far))
            band = {"low": mean - error, "high": mean + error}
            trials = np.arange(1, len(mean) + 1)
            lines.append(Line(trials, mean, **band, colour=colour, name=NAMES[sampler]))
            rows.append(
                {
                    "Set": name,
                    "Sampler": NAMES[sampler],
                    "Repeats": len(so_far),
                    "Best validation": spread(validation.max(1)),
                    "Test, halfway": spread(so_far[:, len(mean) // 2 - 1]),
                    "Test, at the end": spread(so_far[:, -1]),
                }
            )
        chart = Chart("", lines, x=Axis("Trial", format="d"), y=Axis("Test accuracy"), height=220)
        (IMAGES / f"tuning-{name}.svg").write_text(to_svg(chart, width=400), encoding="utf-8")
    print_table(pd.DataFrame(rows))
    print(f"Fine-tuning took {runs['cpu_s'].sum() / 60:.0f} CPU minutes.")


if __name__ == "__main__":
    summarise_samplers()
    summarise_bert()
