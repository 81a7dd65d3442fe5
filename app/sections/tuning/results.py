"""One study's results: Figure 3, the best settings, and the surrogate through Figure 2."""

from collections.abc import Hashable

import pandas as pd
import streamlit as st

from app.sections.trees.figure2 import HALF_WIDTH, show_agreement, show_figure2
from app.widgets import literal, show_chart
from ntk_core.errors import InputError
from ntk_core.figures.tuning import importance_chart, setting_chart, value_text
from ntk_core.runs.memo import Memo
from ntk_core.tables.writing import csv_bytes
from ntk_core.trees.interpretation import Interpretation, interpret
from ntk_core.tuning.insight import Insight, study_insight
from ntk_core.tuning.record import StudyRecord

_insights = Memo(size=32)


def show_best(record: StudyRecord) -> None:
    st.markdown(f"#### Best settings, from trial {record.best.number + 1}")
    settings = {name: value_text(value) for name, value in record.best.params.items()}
    st.dataframe(pd.DataFrame([settings]), hide_index=True)
    with st.expander(f"All trials: {record.tally}"):
        frame = record.frame()
        st.dataframe(frame.style.format(value_text, na_rep=""), hide_index=True)
        st.download_button(
            "Download the trials", csv_bytes(frame), "trials.csv", icon=":material/download:"
        )


def show_surrogate(record: StudyRecord, source: Hashable) -> None:
    """Show what the surrogate learned. ``source`` tells this study's storage from others."""
    st.subheader("What the search has learned", anchor=False)
    key = (source, record.name, record.tally, record.scores.tobytes())
    try:
        with st.spinner("Fitting the surrogate"):
            insight, trees = _insights.get(key, lambda: _fit(record))
    except InputError as error:
        st.info(literal(error))
        return
    st.markdown(
        "A *surrogate* is a small model of the trials, which predicts the score from the "
        "settings. This one predicts *merit*, a rescaled score on which 0 is the average "
        "trial, higher is always better, and disasters count for less."
    )
    left, right = st.columns(2, gap="large")
    with left:
        show_chart(importance_chart(insight), "tuning-importance", width=HALF_WIDTH)
    with right:
        st.markdown("#### The score against one setting")
        name = st.selectbox("Setting", insight.importance.index, label_visibility="collapsed")
        show_chart(setting_chart(record, name), "tuning-setting", width=HALF_WIDTH)
    _show_trees(insight, trees, key)


def _fit(record: StudyRecord) -> tuple[Insight, Interpretation]:
    insight = study_insight(record)
    return insight, interpret(insight.model, insight.settings, insight.merit.round(3))


def _show_trees(insight: Insight, trees: Interpretation, study: Hashable) -> None:
    st.subheader("The surrogate's trees", anchor=False)
    if not trees.ranking:
        st.info("The surrogate needs no tree: these trials show no cliff or branch.")
        return
    st.markdown(
        f"A node between very different leaves is a cliff. These trees carry "
        f"{insight.tree_share:.0%} of the variation in predicted merit, and a smooth trend that "
        f"is not drawn carries the rest. They rest on {len(insight.merit)} trials, so treat a "
        "rule with few trials on one side as a hint."
    )
    st.caption(
        "These trees did not pick the trials: the tuner fits its surrogate quickly for each one "
        "and keeps none. This is that model fitted again to be read, with one setting in each "
        'node. A row is a trial, and "missing" means that the trial did not use the setting.'
    )
    show_agreement(trees, "these trials")
    # The app's own selection names a tree of the run's model, so this one is kept apart.
    chosen_in, tree, position = st.session_state.get("tuning-selection", (None, None, None))
    if chosen_in != study:
        tree = position = None

    def select(tree: int, position: int | None) -> None:
        st.session_state["tuning-selection"] = (study, tree, position)

    show_figure2(trees, tree=tree, selected=position, on_select=select, key="tuning", noun="trial")
