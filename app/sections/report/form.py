"""The choices behind a report, kept with the run, and the PDF that they make."""

import re
from typing import Any

import streamlit as st

from app import state
from app.navigation import page_link
from app.reports import report_of
from app.widgets import input_errors, literal
from ntk_core.decisions.decision import row_name
from ntk_core.evaluation.stability import Stability
from ntk_core.report.brief import SECTIONS, Brief, section_title
from ntk_core.report.sections.performance import MOST_GROUP_COLUMNS, default_groups
from ntk_core.report.writing import report_pdf
from ntk_core.runs.refit_results import STABILITY
from ntk_core.runs.run import Run

_LONGEST_TITLE = 120
_LONGEST_PURPOSE = 10_000


def report_form(run: Run) -> Brief | None:
    """Show the choices, and return them unless no section is picked."""
    stability = Stability.from_dict(kept) if (kept := run.kept(STABILITY)) else None
    usual_groups = run.kept("group_columns", default_groups(report_of(run)))
    words, contents = st.columns([3, 2], gap="large")
    with words:
        title = st.text_input("Title", max_chars=_LONGEST_TITLE, **_kept(run, "title", run.name))
        purpose = st.text_area(
            "Purpose",
            placeholder="What will the model decide, for whom, and who checks it?",
            help="Printed as you type it, and kept with this run.",
            height=170,
            max_chars=_LONGEST_PURPOSE,
            **_kept(run, "purpose", ""),
        )
        groups = st.multiselect(
            "Compare groups by",
            list(run.split.X.columns),
            max_selections=MOST_GROUP_COLUMNS,
            help="It starts with the columns whose names look sensitive.",
            **_kept(run, "groups", usual_groups[:MOST_GROUP_COLUMNS]),
        )
        rows = _chosen_rows(run)
    with contents, st.container(border=True, gap="xsmall"):
        st.markdown("**Sections**")
        sections = [key for key in SECTIONS if _is_picked(run, key, stability is not None)]
        if stability is None:
            page_link("Performance", "Measure stability first, to include it")
    if not sections:
        st.info("Pick at least one section.")
        return None
    return Brief(title, purpose, sections, groups, rows, run.kept("fixed"), stability)


def report_download(run: Run, brief: Brief | None) -> None:
    """Make the PDF on request. It is offered only while it matches the model and the choices."""
    if brief is None:
        return
    slot, wanted = st.empty(), (run.version, repr(brief))
    made, pdf = st.session_state.get("report", (None, None))
    if made != wanted:
        if not slot.button("Make the report", type="primary", icon=":material/description:"):
            return
        pdf = report_pdf(report_of(run), brief, slot.progress)
        st.session_state["report"] = wanted, pdf
    slot.download_button(
        "Download the PDF",
        pdf.content,
        file_name="_".join([*re.findall(r"\w+", run.name), "report.pdf"]),
        mime="application/pdf",
        type="primary",
        icon=":material/download:",
        on_click="ignore",
    )
    if pdf.font_advice:
        st.warning(literal(pdf.font_advice), icon=":material/font_download_off:")


def _kept(run: Run, name: str, default: Any) -> dict[str, Any]:
    """Return the arguments that make a widget start from, and save to, the run."""
    stored, key = f"report-{name}", f"report-{name}-{run.id}"
    st.session_state.setdefault(key, run.kept(stored, default))

    def save() -> None:
        with input_errors():
            run.keep(stored, st.session_state[key])

    return {"key": key, "on_change": save}


def _is_picked(run: Run, key: str, has_stability: bool) -> bool:
    title = section_title(key, run.task == "classification")
    if key == "stability" and not has_stability:
        return st.checkbox(title, disabled=True)
    return st.checkbox(title, **_kept(run, f"section-{key}", True))


def _chosen_rows(run: Run) -> list[int]:
    row = state.selection().row
    if row is None or row not in run.split.X.index:
        return []
    label = f"Add {row_name(row)}, which is open on the Decisions page, to the sample decisions"
    return [row] if st.checkbox(label, value=True) else []
