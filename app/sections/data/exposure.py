"""Choose an amount's exposure, and whether its effects add or multiply."""

from typing import Any

import pandas as pd
import streamlit as st

from app.widgets import input_errors, literal
from ntk_core.estimators.losses import ADDING
from ntk_core.features.learning import exposure_column
from ntk_core.gp.families import FAMILIES
from ntk_core.runs.draft import Draft
from ntk_core.tables.exposure import likely_exposures
from ntk_core.wording import quoted

_LOSSES = {"auto": "Let the rows decide", ADDING: "They add up"} | {
    name: f"They multiply: {family.suits} ({family.title})" for name, family in FAMILIES.items()
}


def choose_exposure(draft: Draft, frame: pd.DataFrame, task: str | None) -> None:
    target, settings = frame[draft.recipe.target], draft.recipe.settings
    if target.dtype.kind not in "iuf":
        return
    X, now = frame.drop(columns=target.name), settings.get("exposure")
    if now is None and target.min() >= 0:
        for name in likely_exposures(X)[:1]:
            _suggest(draft, name, str(target.name))
    if task != "regression":
        return
    names = [None, *(name for name in X if X[name].dtype.kind in "iuf" or name == now)]
    column_key, loss_key = f"exposure-{draft.version}", f"loss-{draft.version}"
    left, right = st.columns([3, 2], gap="medium")
    left.selectbox(
        "Column of exposure",
        names,
        names.index(now),
        format_func=lambda name: "None" if name is None else name,
        help="Such as years on risk. Twice the exposure gives twice the prediction, and the model "
        "learns nothing else from this column.",
        key=column_key,
        on_change=lambda: _save(draft, exposure=st.session_state[column_key]),
    )
    loss, totals = settings.get("loss", "auto"), target.dropna().to_numpy(float)
    offered = ["auto", *[ADDING] * (now is None)]
    offered += [name for name, family in FAMILIES.items() if family.accepts(totals)]
    offered += [loss] * (loss not in offered)
    right.selectbox(
        "How do the columns' effects combine?",
        offered,
        offered.index(loss),
        format_func=_LOSSES.__getitem__,
        help="Counts, claims and prices mostly multiply: one thing adds 20%, another halves it.",
        key=loss_key,
        on_change=lambda: _save(draft, loss=st.session_state[loss_key]),
    )
    with input_errors():
        if now is not None:
            exposure_column(X[target.notna()], now, {})


def _suggest(draft: Draft, name: str, target: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        why = (
            f"{quoted(name)} looks like an exposure, such as years on risk. If {quoted(target)} "
            "grows in proportion to it, the model should learn a rate."
        )
        st.info(literal(why), icon=":material/lightbulb:", width="stretch")
        key = f"use-exposure-{draft.version}"
        st.button(
            "Use it as the exposure", key, on_click=_save, args=(draft,), kwargs={"exposure": name}
        )


def _save(draft: Draft, **settings: Any) -> None:
    """Either choice makes the target an amount, and an exposure cannot add up."""
    if settings.get("exposure") and draft.recipe.settings.get("loss") == ADDING:
        settings["loss"] = "auto"
    with input_errors():
        draft.update(task="regression")
        draft.update_settings(**settings)
