"""The choices behind a report, kept with the run, and the PDF that they make."""

import re
from collections.abc import Hashable
from typing import Any, NamedTuple

import streamlit as st

from app import state
from app.kept import kept_key, kept_with
from app.reports import report_of
from app.sections.monitoring.later_table import later_rows
from app.sections.performance.incumbent import chosen_incumbent
from app.sections.performance.rows import performance_link
from app.widgets import input_errors, literal
from ntk_core.decisions.decision import row_name
from ntk_core.evaluation.later_rows import LaterRows
from ntk_core.evaluation.sides import has_two_classes
from ntk_core.evaluation.stability import Stability
from ntk_core.report.brief import LONGEST_TITLE, SECTIONS, Brief, section_title
from ntk_core.report.sections.performance import MOST_GROUP_COLUMNS, default_groups
from ntk_core.report.typesetting import Pdf
from ntk_core.report.writing import report_pdf
from ntk_core.runs.refit_results import STABILITY
from ntk_core.runs.run import Run
from ntk_core.wording import quoted

_LONGEST_PURPOSE = 10_000


class _Made(NamedTuple):
    inputs: Hashable
    brief: Brief
    pdf: Pdf


def report_form(run: Run) -> None:
    """Show the choices or, in their place, the PDF that they made.

    With both on the screen, a browser would hand the old PDF to whoever types and clicks at
    once, before the server has heard of the new text.
    """
    made = st.session_state.get(kept_key(run, "pdf"))
    upload, later = later_rows(run)
    if made is not None and made.inputs == _inputs(run, upload):
        _download(run, made.brief, made.pdf)
    elif (brief := _choices(run, later)) is None:
        st.info("Pick at least one section.")
    elif (slot := st.empty()).button(
        "Make the report", type="primary", icon=":material/description:"
    ):
        with input_errors():
            pdf = report_pdf(report_of(run), brief, slot.progress)
            st.session_state[kept_key(run, "pdf")] = _Made(_inputs(run, upload), brief, pdf)
            st.rerun()


def _inputs(run: Run, upload: str) -> Hashable:
    """Return all that a report can depend on, so that no other page or tab leaves it stale."""
    return run.version, run.name, state.selection().row, repr(run.edits.kept), upload


def _choices(run: Run, later: LaterRows | None) -> Brief | None:
    def kept(name: str, default: Any) -> dict[str, Any]:
        return kept_with(run, f"report-{name}", default)

    report = report_of(run)
    stability = Stability.from_dict(found) if (found := run.kept(STABILITY)) else None
    words, contents = st.columns([3, 2], gap="large")
    with words:
        title = st.text_input("Title", max_chars=LONGEST_TITLE, **kept("title", run.name))
        purpose = st.text_area(
            "Purpose",
            placeholder="What will the model decide, for whom, and who checks it?",
            help="Printed as you type it, and kept with this run.",
            height=170,
            max_chars=_LONGEST_PURPOSE,
            **kept("purpose", ""),
        )
        groups = st.multiselect(
            "Compare groups by",
            list(run.split.X.columns),
            max_selections=MOST_GROUP_COLUMNS,
            help="It starts with the protected columns, and those whose names look sensitive.",
            **kept("groups", default_groups(report)),
        )
        label = None
        if len(classes := report.predictions.classes) > 2:
            label = st.selectbox(
                "Class that the curves, rates and effects are about",
                classes,
                **kept("class", classes[report.position()]),
            )
        rows = _chosen_rows(run)
        if has_two_classes(run.model):
            _say_what_joins(run, later)
    with contents, st.container(border=True, gap="xsmall"):
        st.markdown("**Sections**")
        sections = []
        for key in SECTIONS:
            name = section_title(key, run.model)
            if key == "stability" and stability is None:
                st.checkbox(name, disabled=True)
            elif st.checkbox(name, **kept(f"section-{key}", True)):
                sections.append(key)
        if stability is None:
            performance_link("Stability", "Measure stability first, to include it")
        elif stability.staleness(run.model):
            performance_link("Stability", "Stability is out of date: check it again")
    if not sections:
        return None
    fixed, incumbent = run.kept("fixed"), chosen_incumbent(run)
    return Brief(title, purpose, sections, groups, rows, fixed, stability, label, later, incumbent)


def _say_what_joins(run: Run, later: LaterRows | None) -> None:
    rows, rival = "none. Upload some on the Monitoring page", "none. Choose one on Performance"
    if later is not None:
        rows = quoted(later.source)
    if (incumbent := chosen_incumbent(run)) is not None:
        rival = quoted(incumbent.column)
    st.caption(literal(f"Later rows: {rows}.\nIncumbent score: {rival}."))


def _download(run: Run, brief: Brief, pdf: Pdf) -> None:
    titles = (section_title(key, run.model) for key in brief.sections)
    with st.container(border=True):
        st.subheader(literal(brief.title.strip() or "The report"), anchor=False)
        st.markdown(literal(brief.purpose.strip() or "No purpose was stated."))
        st.caption(" · ".join(titles))
    with st.container(horizontal=True):
        st.download_button(
            "Download the PDF",
            pdf.content,
            file_name="_".join([*re.findall(r"\w+", run.name), "report.pdf"]),
            mime="application/pdf",
            type="primary",
            icon=":material/download:",
            on_click="ignore",
        )
        st.button(
            "Edit the report",
            icon=":material/edit:",
            on_click=st.session_state.pop,
            args=(kept_key(run, "pdf"), None),
        )
    if pdf.font_advice:
        st.warning(literal(pdf.font_advice), icon=":material/font_download_off:")


def _chosen_rows(run: Run) -> list[int]:
    row = state.selection().row
    if row is None or row not in run.split.X.index:
        return []
    label = f"Add {row_name(row)}, which is open on the Decisions page, to the sample decisions"
    return [row] if st.checkbox(label, True, key=f"add-{run.id}-{row}") else []
