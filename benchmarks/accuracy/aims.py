"""The figures that the presets are held to, each against a peer in the same run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from benchmarks.accuracy.datasets import Dataset

NOISY_R2 = 0.6
"""A regression set is noisy where CatBoost explains less than this."""


def _lead(own: pd.Series, peer: pd.Series) -> float:
    return own.mean() - peer.mean()


def _ratio(own: pd.Series, peer: pd.Series) -> float:
    return own.mean() / peer.mean()


def _mean_ratio(own: pd.Series, peer: pd.Series) -> float:
    return (own / peer).mean()


def _worst_ratio(own: pd.Series, peer: pd.Series) -> float:
    return (own / peer).max()


@dataclass(frozen=True)
class Aim:
    """``compare`` takes two models' scores by set. A lead has a floor, and a ratio a ceiling."""

    title: str
    sets: str
    score: str
    compare: Callable[[pd.Series, pd.Series], float]
    readable: float | None
    accurate: float | None
    peer: str = "catboost"

    def cells(self, own: pd.Series, peer: pd.Series, bound: float) -> tuple[str, str]:
        """Return the figure and its bound, as text."""
        value = self.compare(own, peer)
        if self.compare is _lead:
            text, aim, is_met = f"{value:+.4f}", f"≥ {bound:+g}", value >= bound
        else:
            text, aim, is_met = f"{value:.3f}", f"≤ {bound:.2f}", value <= bound
        return text if is_met else f"**{text}, missed**", aim


AIMS = (
    Aim("Table 1 accuracy, less CatBoost's", "uci", "accuracy", _lead, -0.01, 0.005),
    Aim("Table 1 log loss, ratio to CatBoost's", "uci", "log_loss", _ratio, 1.03, 0.9),
    Aim("Table 1 calibration error, ratio", "uci", "calibration_error", _ratio, 1, 1),
    Aim("German Credit AUC, less the linear model's", "german", "auc", _lead, 0, None, "linear"),
    Aim("German Credit AUC, less CatBoost's", "german", "auc", _lead, None, -0.005),
    Aim("Other tables' log loss, mean ratio", "extra", "log_loss", _mean_ratio, 1.05, 1),
    Aim("Regression R², less CatBoost's", "extra", "r2", _lead, -0.05, -0.005),
    Aim("RMSE on noisy regression, worst ratio", "noisy", "rmse", _worst_ratio, 1.08, 1.03),
)


def against_aims(trials: pd.DataFrame, datasets: list[Dataset]) -> pd.DataFrame:
    """Return a row per aim. Models compare on the splits that both have."""
    boosted = trials[trials["model"] == "catboost"].groupby("data")["r2"].mean()
    sets = {"noisy": list(boosted.index[boosted < NOISY_R2])}
    for data in datasets:
        sets.setdefault(data.folder.name, []).append(data.name)
    rows = {}
    for aim in AIMS:
        chosen = trials[trials["data"].isin(sets.get(aim.sets, []))]
        scores = chosen.pivot(index=["data", "seed"], columns="model", values=aim.score)
        cells: list[str] = []
        for preset, bound in (("readable", aim.readable), ("accurate", aim.accurate)):
            pair = scores.reindex(columns=[preset, aim.peer]).dropna().groupby("data").mean()
            if bound is None or pair.empty:
                cells += ["", ""]
            else:
                cells += aim.cells(pair[preset], pair[aim.peer], bound)
        if any(cells):
            rows[aim.title] = cells
    return pd.DataFrame.from_dict(rows, "index", columns=["readable", "aim", "accurate", "aim"])
