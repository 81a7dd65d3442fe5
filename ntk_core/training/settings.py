"""The presets, and the checks on a user's settings."""

from __future__ import annotations

from dataclasses import astuple, dataclass, replace
from itertools import pairwise
from numbers import Integral, Real
from typing import Any

from ntk_core.errors import InputError
from ntk_core.gp.grid import BASE_KERNELS

MOST_DEPTH = 8
MOST_NODES = 4096
MOST_WEIGHTS = 30_000_000
MOST_READABLE_NODES = 64


@dataclass(frozen=True)
class ForestSize:
    """The size of a forest that is yet to be trained. The fields are `NeuralForest`'s keywords."""

    trees: int
    depth: int
    feature_rate: float = 1.0
    hidden: tuple[int, ...] = ()

    @property
    def nodes(self) -> int:
        return self.trees * (2**self.depth - 1)


@dataclass(frozen=True)
class ModelSettings:
    """A preset with the user's settings filled in. For an ensemble they describe one member."""

    preset: str
    size: ForestSize
    base_kernel: str

    @property
    def is_readable(self) -> bool:
        """Whether the preset trains a card, which needs neither PyTorch nor a seed."""
        return self.preset in CARDS


CARDS = ("readable", "scorecard")
PRESETS = {
    "readable": ForestSize(trees=16, depth=3),
    "scorecard": ForestSize(trees=16, depth=3),
    "accurate": ForestSize(trees=8, depth=3),
    "paper": ForestSize(trees=16, depth=3, feature_rate=0.7),
}


def resolve_settings(params: dict[str, Any], features: int = 1) -> ModelSettings:
    """Check an estimator's parameters, and fill in those left at None from its preset."""
    _require_choice("preset", params["preset"], list(PRESETS))
    _require_choice("base_kernel", params["base_kernel"], list(BASE_KERNELS))
    given = [params[name] for name in ("n_trees", "depth", "feature_rate", "hidden")]
    trees, depth, feature_rate, hidden = (
        usual if value is None else value
        for value, usual in zip(given, astuple(PRESETS[params["preset"]]), strict=True)
    )
    _require_count("n_trees", trees, MOST_NODES)
    _require_count("depth", depth, MOST_DEPTH)
    if not isinstance(feature_rate, Real) or not 0 < float(feature_rate) <= 1:
        raise InputError(f"feature_rate is {feature_rate!r}. Choose above 0, up to 1.")
    if not isinstance(hidden, tuple | list):
        raise InputError(f"hidden is {hidden!r}. List the layer widths, as in (8,).")
    for width in hidden:
        _require_count("A width in hidden", width, 256)
    size = ForestSize(int(trees), int(depth), float(feature_rate), tuple(map(int, hidden)))
    _require_room(size, features)
    preset = params["preset"]
    if preset == "scorecard" and size.hidden:
        raise InputError("A scorecard has no nodes, so hidden cannot apply. Leave it at ().")
    if preset == "readable" and size.hidden:
        # No points table can restate a network, so a small forest trains by the paper's method.
        most = min(size.trees, max(1, MOST_READABLE_NODES // (2**size.depth - 1)))
        preset, size = "paper", replace(size, trees=most)
    return ModelSettings(preset, size, params["base_kernel"])


def _require_room(size: ForestSize, features: int) -> None:
    weights = size.nodes * sum(a * b for a, b in pairwise([features, *size.hidden, 1]))
    units = size.nodes * (1 + sum(size.hidden))
    if size.nodes > MOST_NODES or units > 4 * MOST_NODES or weights > MOST_WEIGHTS:
        raise InputError(
            f"{size.trees} trees of depth {size.depth} have {size.nodes:,} nodes and "
            f"{weights:,} weights, which is too large to train in memory. "
            "Choose fewer trees, less depth or a smaller node network."
        )


def _require_choice(name: str, value: Any, choices: list[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} is {value!r}. Choose one of: {', '.join(choices)}.")


def _require_count(name: str, value: Any, most: int) -> None:
    if not isinstance(value, Integral) or not 1 <= int(value) <= most:
        raise InputError(f"{name} is {value!r}. Choose a whole number from 1 to {most:,}.")
