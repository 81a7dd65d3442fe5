"""How much a model asks of its reader, and how far its reasons depend on the seed."""

from __future__ import annotations

import re
from collections import Counter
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
    places = Counter(table.key for table in model.gp_.tables)
    return {
        "numbers": printed_numbers(interpret(model, split.X_test, split.y_test).rules_text()),
        "trees": len(model.gp_.trees),
        "places": max(places.values(), default=0),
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
