"""How much a model asks of its reader, and how far its reasons depend on the seed."""

from __future__ import annotations

import re
from typing import Any

import numpy as np
from sklearn.base import clone

from benchmarks.accuracy.datasets import Split
from ntk_core import explain, interpret

_NOT_COUNTED = re.compile(r'"[^"]*"|\b(?:Tree|node|leaf) \d+')
_NUMBER = re.compile(r"(?<![\w.])\d[\d,]*(?:\.\d+)?")
_MOST_EXPLAINED = 40


def printed_numbers(text: str) -> int:
    """Count the numbers in printed rules, less quoted labels and the numbering of their parts."""
    return len(_NUMBER.findall(_NOT_COUNTED.sub("", text)))


def reading_load(model: Any, split: Split) -> dict[str, float]:
    result = interpret(model, split.X_test, split.y_test)
    columns = result.weights.groupby(["tree", "node"])["column"].nunique()
    return {
        "numbers": printed_numbers(result.rules_text()),
        "trees": len(result.trees),
        "tree_importance": result.trees["importance"].sum(),
        "columns_per_node": columns.max() if len(columns) else 0,
        "rule_agreement": result.rule_agreement,
    }


def stable_reasons(model: Any, split: Split, seed: int) -> float:
    """Return the share of the riskiest fifth whose three main reasons survive a new seed.

    The risk is that of the rarer of two classes.
    """
    other = clone(model).set_params(random_state=seed + 1000).fit(split.X, split.y)
    chances = model.predict_proba(split.X_test)
    risky = int(chances.mean(0).argmin())
    riskiest = np.argsort(-chances[:, risky])[: len(chances) // 5]
    rows = split.X_test.iloc[riskiest[:: 1 + (len(riskiest) - 1) // _MOST_EXPLAINED]]
    first, second = (
        np.sort(np.argsort(-explain(own, rows).values[..., risky])[:, :3]) for own in (model, other)
    )
    return float((first == second).all(1).mean())
