"""Turn the trials into the Markdown tables of docs/benchmarks.md."""

from __future__ import annotations

from collections.abc import Iterator

import pandas as pd

from benchmarks.accuracy.contenders import ABLATIONS, MODELS
from benchmarks.accuracy.datasets import Dataset
from benchmarks.accuracy.peers import beside_peers

# Mean accuracies closer than this are a tie.
TIE = 0.005


def summarise(trials: pd.DataFrame, datasets: list[Dataset]) -> str:
    return "\n\n".join(
        f"### {title}\n\n{_markdown(table)}"
        for title, table in _tables(trials, datasets)
        if not table.empty
    )


def _tables(trials: pd.DataFrame, datasets: list[Dataset]) -> Iterator[tuple[str, pd.DataFrame]]:
    paper = {d.name: d.entry for d in datasets if d.folder.name == "uci"}
    ablations = trials[trials["model"].isin(list(ABLATIONS))]
    trials = trials.drop(ablations.index)
    is_wide = trials["data"].isin([d.name for d in datasets if d.folder.name == "wide"])
    is_paper = trials["data"].isin(list(paper))
    table_1, others = trials[is_paper], trials[~is_paper & ~is_wide]
    printed = pd.DataFrame(paper, index=["rbf", "dkl", "ntk"]).T.astype(float)
    yield "Beside the peers", beside_peers(trials, datasets)
    yield "Everyday tables", _everyday(trials[is_wide])
    yield "Everyday tables with two classes", _two_classes(trials[is_wide])
    yield "Table 1: means over the sets", _overall(table_1)
    accuracy = _by_set(table_1, "accuracy").join(
        printed.add_prefix("printed ").map("{:.3f}".format)
    )
    yield "Table 1: accuracy", accuracy
    yield "Table 1: log loss", _by_set(table_1, "log_loss")
    yield "Other tables: log loss", _by_set(others, "log_loss")
    yield "Other tables: AUC", _by_set(others, "auc", "{:.4f}")
    yield "Regression: R²", _by_set(others, "r2")
    yield "Regression: RMSE", _by_set(others, "rmse", "{:.5g}")
    yield "Regression: coverage of 90% intervals", _by_set(others, "coverage")
    yield "What there is to read", _reading_load(trials)
    yield "Beside InterpretML's EBM", _beside_ebm(trials)
    yield "Ablation on Table 1", _overall(ablations)


def _everyday(trials: pd.DataFrame) -> pd.DataFrame:
    """Return each model's log loss or RMSE over CatBoost's, and the numbers that ours print."""
    means = trials.assign(loss=trials["log_loss"].fillna(trials["rmse"])).pivot_table(
        ["loss", "numbers"], "data", "model"
    )
    if "catboost" not in means.get("loss", ()) or "numbers" not in means:
        return pd.DataFrame()
    ratios = means["loss"].div(means["loss", "catboost"], axis=0).drop(columns="catboost")
    ratios = ratios[[model for model in MODELS if model in ratios]].dropna(axis=1)
    table = ratios.join(means["numbers"].add_suffix(": numbers"))
    table.loc["mean"] = table.mean()
    return table.apply(lambda own: own.map(("{:.3f}" if own.name in ratios else "{:.0f}").format))


def _two_classes(trials: pd.DataFrame) -> pd.DataFrame:
    """Return each model's mean log loss over the linear model's."""
    losses = trials.dropna(subset="auc").pivot_table("log_loss", "data", "model")
    if "linear" not in losses:
        return pd.DataFrame()
    ratios = losses.div(losses.pop("linear"), axis=0).dropna(axis=1).mean()
    means = ratios[[model for model in MODELS if model in ratios]].map("{:.3f}".format)
    return means.to_frame(f"log loss over the linear model's ({len(losses)} sets)").T


def _reading_load(trials: pd.DataFrame) -> pd.DataFrame:
    readable, scorecard = (
        trials[trials["model"] == model].groupby("data") for model in ("readable", "scorecard")
    )
    columns = {
        "numbers": (readable["numbers"].mean(), "{:.0f}"),
        "trees": (readable["trees"].mean(), "{:.1f}"),
        "most places": (readable["places"].max(), "{:.0f}"),
        "stable reasons": (readable["stable_reasons"].mean().dropna(), "{:.2f}"),
        "`scorecard`: numbers": (scorecard["numbers"].mean(), "{:.0f}"),
    }
    return pd.DataFrame({name: own.map(form.format) for name, (own, form) in columns.items()})


def _overall(trials: pd.DataFrame) -> pd.DataFrame:
    """Average the models that ran on every set. The spread is that of the mean, over seeds."""
    rows = {}
    peer = trials[trials["model"] == "catboost"].groupby("data")["accuracy"].mean()
    for model in MODELS:
        own = trials[trials["model"] == model]
        if own.empty or own["data"].nunique() < trials["data"].nunique():
            continue
        by_seed = own.groupby("seed").mean(numeric_only=True)
        rows[model] = {
            "accuracy": _spread(by_seed["accuracy"], "{:.4f}"),
            "log loss": _spread(by_seed["log_loss"], "{:.4f}"),
            "calibration error": _spread(by_seed["calibration_error"], "{:.4f}"),
        }
        if model != "catboost" and not peer.empty:
            lead = own.groupby("data")["accuracy"].mean() - peer
            counts = (lead > TIE).sum(), (lead.abs() <= TIE).sum(), (lead < -TIE).sum()
            rows[model]["wins, ties, losses to CatBoost"] = ", ".join(map(str, counts))
    return pd.DataFrame.from_dict(rows, orient="index")


def _beside_ebm(trials: pd.DataFrame) -> pd.DataFrame:
    """Average each model over just the splits that EBM ran on."""
    splits = trials.loc[trials["model"] == "ebm", ["data", "seed"]]
    shared = trials.merge(splits).query("model in ('readable', 'accurate', 'catboost', 'ebm')")
    by_set = shared.groupby(["model", "data"]).mean(numeric_only=True)
    titles = {"accuracy": "accuracy", "log_loss": "log loss", "r2": "R²", "fit_cpu_s": "fit, CPU s"}
    means = by_set[list(titles)].groupby("model").mean()
    titles = {
        score: f"{title} ({shared.dropna(subset=score)['data'].nunique()} sets)"
        for score, title in titles.items()
    }
    return means.rename(columns=titles).map("{:#.4g}".format)


def _by_set(trials: pd.DataFrame, score: str, form: str = "{:.3f}") -> pd.DataFrame:
    groups = trials.dropna(subset=score).groupby(["data", "model"])[score]
    table = pd.Series({key: _spread(values, form) for key, values in groups}, dtype=object)
    if table.empty:
        return pd.DataFrame()
    wide = table.unstack()
    return wide[[model for model in MODELS if model in wide]]


def _spread(values: pd.Series, form: str) -> str:
    mean = form.format(values.mean())
    if len(values) < 2:
        return mean
    return f"{mean} ±{values.std():.{len(mean.partition('.')[2])}f}"


def _markdown(table: pd.DataFrame) -> str:
    rows = [["", *table.columns], ["---"] * (table.shape[1] + 1)]
    rows += [[str(name), *cells] for name, cells in table.fillna("").iterrows()]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
