"""Choose the preset, and the settings that it needs none of."""

from collections.abc import Mapping
from typing import Any

import streamlit as st

from ntk_core.estimators.recipe import FIGURE_2, LARGEST_SEED
from ntk_core.training.settings import CARDS, PRESETS

CHOICES = {
    "readable": (
        "Readable",
        "A few small trees on three columns each, and a table for each other column. Choose this "
        "to explain or defend decisions.",
    ),
    "scorecard": (
        "Scorecard",
        "A table for one column at a time, and no tree. Its card is exactly the model, but it "
        "misses columns that act together.",
    ),
    "accurate": (
        "Most accurate",
        "Many trees whose rules weigh every column. It usually scores better, takes longer and "
        "is harder to read.",
    ),
    "paper": (
        "The paper's method",
        "One Gaussian process over dense trees, for comparison. Unlike the paper's, it adds the "
        "trees up, and keeps its doubt about their weights.",
    ),
}
_NETWORKS = {(): "None: a linear rule", (8,): "One layer of 8", (16, 16): "Two layers of 16"}
_KERNELS = {"rbf": "RBF", "matern": "Matérn 5/2", "rq": "Rational quadratic"}


def choose_preset(before: Mapping[str, Any], key: str, multiplies: bool) -> str:
    """Only cards can multiply."""
    offered = list(CARDS if multiplies else CHOICES)
    chosen = before.get("preset", "readable")
    return st.radio(
        "What matters most?",
        offered,
        offered.index(chosen) if chosen in offered else 0,
        format_func=lambda preset: f"**{CHOICES[preset][0]}**",
        captions=[CHOICES[preset][1] for preset in offered],
        key=f"preset-{key}",
    )


def choose_advanced(preset: str, before: Mapping[str, Any], key: str) -> dict[str, Any]:
    """Return the estimator's keywords. ``before`` holds those to start from."""
    usual = PRESETS[preset]
    if preset != "paper" and FIGURE_2.items() <= before.items():
        # Figure 2's one tree would cripple any other preset.
        before = {k: v for k, v in before.items() if k not in FIGURE_2}
        key += "-own"
    if preset == "scorecard":
        st.caption("A scorecard has no trees to size. The seed only picks the held-out rows.")
        with st.columns(3)[0]:
            return {"hidden": None, "random_state": _seed(before, key)}
    st.caption("The model picks its own size and when to stop, so none of these is needed.")
    first, second, third = st.columns(3)
    hidden = tuple(before.get("hidden", ()))
    networks = {hidden: f"Layers of {', '.join(map(str, hidden))}"} | _NETWORKS
    chosen = {
        "n_trees": first.number_input(
            "Trees",
            min_value=1,
            value=before.get("n_trees"),
            placeholder="Automatic" if preset == "readable" else f"Automatic (up to {usual.trees})",
            help="The most trees in a forest. The most accurate model joins many forests.",
            key=f"trees-{key}",
        ),
        "depth": second.number_input(
            "Depth",
            min_value=1,
            value=before.get("depth"),
            placeholder=f"Automatic (up to {usual.depth})",
            help="The most questions on the way to a leaf. Each level doubles a tree's size.",
            key=f"depth-{key}",
        ),
        "feature_rate": third.number_input(
            "Feature rate",
            min_value=min(0.01, before.get("feature_rate", 1.0)),
            max_value=1.0,
            value=float(before["feature_rate"]) if "feature_rate" in before else None,
            step=0.1,
            placeholder=f"{usual.feature_rate:.2f}",
            help="The share of the columns that each tree may use, picked at random.",
            key=f"rate-{key}",
        ),
        "hidden": list(
            first.selectbox(
                "Node network",
                sorted(networks),
                sorted(networks).index(hidden),
                format_func=networks.__getitem__,
                help="A small neural network in each node can draw curved borders, but it cannot "
                "be printed as an exact rule.",
                key=f"network-{key}",
            )
        ),
        "base_kernel": second.selectbox(
            "Base kernel",
            list(_KERNELS),
            list(_KERNELS).index(before.get("base_kernel", "rbf")),
            format_func=_KERNELS.__getitem__,
            help="How smoothly a tree's output turns into a prediction. RBF is the smoothest.",
            key=f"kernel-{key}",
        ),
    }
    with third:
        return chosen | {"random_state": _seed(before, key)}


def _seed(before: Mapping[str, Any], key: str) -> int:
    return st.number_input(
        "Seed",
        min_value=0,
        max_value=LARGEST_SEED,
        value=before.get("random_state", 0),
        help="The same table, settings and seed give the same model.",
        key=f"seed-{key}",
    )
