"""Shape the card before training: its scale, its size and a column's own bands."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
import streamlit as st

from app.widgets import literal
from ntk_core.estimators.saved.settings import write_scaling
from ntk_core.estimators.scaling import LARGEST, Scaling, usual_favourite
from ntk_core.estimators.shaping import SHAPING
from ntk_core.tables.conform import as_levels, kind_of
from ntk_core.training.settings import CARDS
from ntk_core.wording import joined

CARD_SETTINGS = ("scaling", *SHAPING)

_SMALLEST = 0.001


def choose_card(
    preset: str, X: pd.DataFrame, classes: pd.Series | None, before: Mapping[str, Any], key: str
) -> dict[str, Any]:
    """Return the estimator's keywords. ``classes`` is the target, where it has two."""
    chosen: dict[str, Any] = dict.fromkeys(CARD_SETTINGS)
    if preset not in CARDS:
        st.caption("Only a readable model and a scorecard have a card to shape.")
        return chosen
    if classes is not None and preset != "scorecard":
        st.caption("For a credit score in whole points, choose Scorecard above.")
    elif classes is not None and st.toggle(
        "Train in bands and whole points, as a credit score", "scaling" in before, f"scaled-{key}"
    ):
        chosen["scaling"] = ask_scale(classes, before.get("scaling", {}), key)
    left, right = st.columns(2)
    chosen["max_terms"] = left.number_input(
        "Most terms", 1, value=before.get("max_terms"), placeholder="No limit", key=f"terms-{key}"
    )
    chosen["min_rows"] = right.number_input(
        "Fewest training rows under an entry",
        1,
        value=before.get("min_rows"),
        placeholder="Automatic",
        key=f"rows-{key}",
    )
    return chosen | {"bands": _ask_bands(X, before.get("bands", {}), key)}


def ask_scale(y: pd.Series, before: Mapping[str, Any], key: str) -> dict[str, Any]:
    """Return a scale as a recipe holds it."""
    sizes = pd.Series(as_levels(y)).value_counts().sort_index()
    names, start = sizes.index.tolist(), Scaling(**before)
    fields = {
        "Base score": -LARGEST,
        "Its odds, to 1": min(_SMALLEST, start.odds),
        "Points that double the odds": min(_SMALLEST, start.points_to_double),
    }
    places = st.columns(3, vertical_alignment="bottom")
    base, odds, double = (
        place.number_input(label, float(least), LARGEST, value, 10.0, "%.12g", f"{label}-{key}")
        for place, (label, least), value in zip(places, fields.items(), start.numbers, strict=True)
    )
    high = usual_favourite(names, sizes.to_numpy())
    high = names.index(start.label) if start.label in names else high
    label = st.radio("A high score means", names, high, literal, f"high-{key}", horizontal=True)
    return write_scaling(Scaling(max(base, 1 - LARGEST), odds, double, label))


def _ask_bands(
    X: pd.DataFrame, before: Mapping[str, Sequence[Any]], key: str
) -> dict[str, list[Any]]:
    amounts = [str(name) for name in X if kind_of(X[name]) != "level"]
    usual = [name for name in before if name in amounts]
    bands = {}
    for name in st.multiselect("Columns with your own bands", amounts, usual, key=f"banded-{key}"):
        typed = st.text_input(
            literal(f"Where each band of {name} starts"),
            ", ".join(map(str, before.get(name, ()))),
            placeholder="Lowest first, with no thousands separators, such as 25, 40, 1500",
            key=f"edges-{key}-{name}",
        )
        if edges := [edge.strip() for edge in typed.split(",") if edge.strip()]:
            starts = joined(edges, len(edges))
            st.caption(literal(f"That makes {len(edges) + 1} bands, which part at {starts}."))
        bands[name] = edges
    return bands
