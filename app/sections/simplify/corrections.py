"""Correct the model: choose a change, see what it would do, give a reason, apply it."""

from dataclasses import replace

import pandas as pd
import streamlit as st

from app import state
from app.sections.simplify.correction_forms import REFIT, forms_for
from app.widgets import input_errors, literal
from ntk_core.decisions.decision import id_column, row_name
from ntk_core.estimators.step import Step
from ntk_core.evaluation.impact import Impact
from ntk_core.runs.run import Run
from ntk_core.tables.writing import csv_bytes
from ntk_core.trees.corrections.corrector import LONGEST_REASON, Corrector, checked_reason
from ntk_core.wording import brief_number, percent_text

_MOST_LISTED = 500


@st.fragment
def show_corrections(run: Run) -> None:
    st.markdown("### Correct the model")
    st.markdown("Change what you know to be wrong, without retraining. You see the effect first.")
    forms = forms_for(run)
    if REFIT in forms and run.model.interval_caution:
        st.info(
            f'Choose "{REFIT}" to fit the other numbers, and the intervals, around your changes.'
        )
    # Under a new key, the browser too forgets the choice once a correction has been applied.
    kind = st.segmented_control("What to correct", list(forms), key=f"correct-{run.trees_version}")
    if kind not in forms:
        return
    with st.container(border=True), input_errors():
        # The reason comes last, once the person has seen what the correction does.
        if (corrected := forms[kind](run, Corrector(run.model, ""))) is not None:
            step = corrected.history_[-1]
            _show_preview(run, step)
            _ask_for_reason(run, step)


def _show_preview(run: Run, step: Step) -> None:
    with st.spinner("Measuring the effect"):
        impact = state.cached(
            run, ("impact", repr(step)), lambda: Impact.of(run.model, run.tried(step), run.split)
        )
    st.markdown("#### If you apply it")
    st.markdown(literal(f"{step.text}\n{impact.sentence}"))
    scores, rows = st.columns([2, 3], gap="medium")
    scores.dataframe(impact.score_table(), hide_index=True)
    if len(impact.changed):
        table = _changed_rows(run, impact)
        rows.dataframe(
            table.head(_MOST_LISTED), hide_index=True, height=min(36 * len(table) + 38, 250)
        )
        rows.download_button(
            f"Download these rows ({len(table):,})",
            lambda: csv_bytes(table),
            "changed rows.csv",
            "text/csv",
            icon=":material/download:",
            on_click="ignore",
        )


def _changed_rows(run: Run, impact: Impact) -> pd.DataFrame:
    changed, X = impact.changed, run.split.X
    table = pd.DataFrame({"Row": changed.index.map(row_name)}, changed.index)
    if (name := id_column(run.model, X.columns)) is not None:
        table[f"Its {name}"] = X.loc[changed.index, name]
    text = percent_text if "label" in changed else brief_number
    move = changed["before"].map(text) + " → " + changed["after"].map(text)
    if "label" not in changed:
        return table.assign(Prediction=move)
    table["Verdict"] = changed["verdict_before"] + " → " + changed["verdict_after"]
    return table.assign(Chance=changed["label"] + ": " + move)


def _ask_for_reason(run: Run, step: Step) -> None:
    """In a form, a click right after typing takes the text along."""
    with st.form(f"reason-{run.version}", border=False):
        reason = st.text_input(
            "Why? The report will print this.", max_chars=LONGEST_REASON, key=f"why-{run.version}"
        )
        if st.form_submit_button("Apply this correction", type="primary"):
            run.apply_correction(replace(step, reason=checked_reason(reason)))
            st.rerun()
