"""The benchmark's tables and splits."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from sklearn.model_selection import train_test_split

FOLDERS = ("uci", "german", "extra", "wide")


class Split(NamedTuple):
    X: pd.DataFrame
    X_test: pd.DataFrame
    y: pd.Series
    y_test: pd.Series


@dataclass(frozen=True)
class Dataset:
    """One entry of a folder's manifest.json."""

    name: str
    folder: Path
    entry: dict[str, Any]

    @property
    def is_regression(self) -> bool:
        return self.entry["task"] == "regression"

    @property
    def splits(self) -> int:
        return 10 if self.folder.name == "german" else 3

    @property
    def size(self) -> int:
        """Cells times latents: a rough measure of the work."""
        classes = self.entry["classes"] or 1
        return self.entry["rows"] * self.entry["features"] * (classes if classes > 2 else 1)

    def split(self, seed: int) -> Split:
        table = pd.read_csv(
            self.folder / self.entry["file"],
            dtype=dict.fromkeys(self.entry["categorical"], str),
            keep_default_na=False,
            na_values=[""],
        )
        y = table.pop(self.entry["target"])
        X = table.drop(columns=self.entry.get("identifiers", []))
        classes = None if self.is_regression else y
        return Split(*train_test_split(X, y, test_size=0.2, stratify=classes, random_state=seed))


def find_datasets(root: Path) -> list[Dataset]:
    """Return every set but the Statlog German Credit, whose rows repeat the corrected file's."""
    return [
        Dataset(name, root / folder, entry)
        for folder in FOLDERS
        if (root / folder).is_dir()
        for name, entry in json.loads((root / folder / "manifest.json").read_text()).items()
        if not name.endswith("_statlog")
    ]
