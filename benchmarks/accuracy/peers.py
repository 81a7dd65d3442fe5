"""The presets beside a peer, on the splits that both ran on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from benchmarks.accuracy.datasets import Dataset

NOISY_R2 = 0.6
"""A regression set is noisy where CatBoost explains less than this."""


def _lead(own: pd.Series, peer: pd.Series) -> float:
    return own.mean() - peer.mean()


def _median_lead(own: pd.Series, peer: pd.Series) -> float:
    return (own - peer).median()


def _ratio(own: pd.Series, peer: pd.Series) -> float:
    return own.mean() / peer.mean()


def _mean_ratio(own: pd.Series, peer: pd.Series) -> float:
    return (own / peer).mean()


def _worst_ratio(own: pd.Series, peer: pd.Series) -> float:
    return (own / peer).max()


@dataclass(frozen=True)
class Figure:
    """``compare`` takes two models' scores by set."""

    title: str
    sets: str
    score: str
    compare: Callable[[pd.Series, pd.Series], float]
    peer: str = "catboost"

    def text(self, own: pd.Series, peer: pd.Series) -> str:
        return format(
            self.compare(own, peer), "+.4f" if self.compare in (_lead, _median_lead) else ".3f"
        )


FIGURES = (
    Figure("Table 1 accuracy, less CatBoost's", "uci", "accuracy", _lead),
    Figure("Table 1 log loss, ratio to CatBoost's", "uci", "log_loss", _ratio),
    Figure("Table 1 calibration error, ratio", "uci", "calibration_error", _ratio),
    Figure("German Credit AUC, less the linear model's", "german", "auc", _lead, "linear"),
    Figure("German Credit AUC, less CatBoost's", "german", "auc", _lead),
    Figure("Other tables' log loss, mean ratio", "extra", "log_loss", _mean_ratio),
    Figure("Regression R², less CatBoost's: mean", "extra", "r2", _lead),
    Figure("Regression R², less CatBoost's: median", "extra", "r2", _median_lead),
    Figure("RMSE on noisy regression, worst ratio", "noisy", "rmse", _worst_ratio),
)


def beside_peers(trials: pd.DataFrame, datasets: list[Dataset]) -> pd.DataFrame:
    boosted = trials[trials["model"] == "catboost"].groupby("data")["r2"].mean()
    sets = {"noisy": list(boosted.index[boosted < NOISY_R2])}
    for data in datasets:
        sets.setdefault(data.folder.name, []).append(data.name)
    rows: dict[str, dict[str, str]] = {}
    for figure in FIGURES:
        chosen = trials[trials["data"].isin(sets.get(figure.sets, []))]
        scores = chosen.pivot(index=["data", "seed"], columns="model", values=figure.score)
        for preset in ("readable", "scorecard", "accurate"):
            pair = scores.reindex(columns=[preset, figure.peer]).dropna().groupby("data").mean()
            if not pair.empty:
                rows.setdefault(figure.title, {})[preset] = figure.text(
                    pair[preset], pair[figure.peer]
                )
    return pd.DataFrame.from_dict(rows, "index")
