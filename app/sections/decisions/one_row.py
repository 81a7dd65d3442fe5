"""One row's decision: the verdict, its reasons, what would change it, and its route."""

import pandas as pd
import streamlit as st

from app import state
from app.kept import kept_with
from app.reports import report_of
from app.sections.decisions.form import Form, form_for, pick_row, show_form
from app.sections.performance.rows import performance_link, show_table
from app.widgets import literal, show_chart
from ntk_core.decisions.decision import Decision, row_name
from ntk_core.decisions.recourse import Aim
from ntk_core.decisions.sensitive import sensitive_columns, used_columns
from ntk_core.decisions.what_if import Entry, entries_changed, entries_of, typical_row, with_entries
from ntk_core.figures.decision import ledger_chart, reasons_chart, verdict_chart
from ntk_core.figures.tree_diagram import tree_diagram
from ntk_core.metrics.scores import LEVEL
from ntk_core.report.decision_page import decision_pdf
from ntk_core.runs.run import Run
from ntk_core.wording import number_text

_WIDTH = 760


def one_row(run: Run) -> None:
    model = run.model
    row = pick_row(run)
    given = typical_row(model) if row is None else run.frame.loc[[row]]
    form, start = form_for(run, row), entries_of(model, given)
    original = _decided(run, row, given, {})
    before = original if form.changes and row is not None else None

    side, main = st.columns([1, 3], gap="large")
    with side:
        strongest = sorted(original.reasons, key=lambda reason: -abs(reason.effect))
        order = [model.exposure_column, *(r.column for r in strongest), *used_columns(model)]
        show_form(run, form, start, list(dict.fromkeys(filter(None, order))))
    with main:
        # The form comes first, so that a value which is refused can be mended.
        decision = _decided(run, row, given, form.changes)
        _verdict(run, decision, before, None if form.changes else _outcome(run, row))
        if not (decision.ledger.routes or decision.ledger.entries):
            st.info("The model has no trees or terms, so every row gets this same prediction.")
            return
        path = "Route through the trees" if decision.ledger.routes else "Term by term"
        if _leads_with_points(decision):
            path = "In charts"
        tabs = ("Reasons", "What would change it", path, "Precedents")
        why, change, route, precedents = st.tabs(tabs, key="decision-tab")
        with why:
            _reasons(decision)
        with change:
            _counterfactuals(run, decision, form, start)
        with route:
            _route(run, decision)
            if _leads_with_points(decision):
                _shapley_reasons(decision)
            else:
                _worksheet(decision)
        with precedents:
            _precedents(run, decision)


def _decided(run: Run, row: int | None, given: pd.DataFrame, changes: dict[str, Entry]) -> Decision:
    fixed, aim = _fixed(run), _aim(run)
    name = "A new row" if row is None else row_name(row) + (", with changes" if changes else "")

    def compute() -> Decision:
        return report_of(run).decision(
            with_entries(given, changes), name=name, fixed=fixed, aim=aim
        )

    return state.cached(run, ("decision", row, frozenset(changes.items()), *fixed, aim), compute)


def _outcome(run: Run, row: int | None) -> object:
    return run.split.y.get(row)


def _fixed(run: Run) -> list[str]:
    return run.kept("fixed", list(sensitive_columns(run.model.encoder_.names)))


def _aim(run: Run) -> Aim:
    asked = st.session_state
    return Aim(
        asked.get(f"aim-class-{run.id}"),
        asked.get(f"aim-value-{run.id}"),
        asked.get("aim-firm", False),
    )


def _verdict(run: Run, decision: Decision, before: Decision | None, outcome: object) -> None:
    with st.container(border=True, key="verdict"):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.subheader(literal(decision.headline), anchor=False, width="stretch")
            st.download_button(
                "One-page PDF",
                lambda: decision_pdf(run.model, decision, run.name, before).content,
                f"Decision - {decision.name}.pdf",
                "application/pdf",
                icon=":material/picture_as_pdf:",
                on_click="ignore",
            )
        if decision.identity:
            st.caption(literal(decision.identity))
        with st.container(horizontal=True, gap="large"):
            st.metric(literal(decision.scale.title), decision.value_text, width="content")
            st.metric(f"{LEVEL:.0%} interval", decision.interval_text, width="content")
            if decision.score is not None:
                st.metric("Score", number_text(decision.score), width="content")
            if decision.cutoff is not None:
                st.metric(literal(decision.cutoff_title), decision.cutoff_text, width="content")
            if outcome is not None:
                st.metric("What happened", literal(decision.outcome_text(outcome)), width="content")
        st.markdown(literal(decision.summary))
        if before is not None:
            st.markdown(literal(decision.compared_with(before)))
        show_chart(verdict_chart(decision, before), "verdict-chart", width=_WIDTH)
        for warning in decision.warnings[:5]:
            st.warning(literal(warning), icon=":material/warning:")
        if more := decision.warnings[5:]:
            with st.expander(f"{len(more)} more warnings"):
                st.markdown("\n".join(f"- {literal(warning)}" for warning in more))
        if decision.seen:
            st.caption("The model was trained on this row, so its answer is no test of the model.")
        if decision.classes:
            performance_link("Cut-off", "Change the cut-off")


def _reasons(decision: Decision) -> None:
    if decision.adverse:
        with st.container(border=True, gap="xsmall"):
            lines = (f"1. **{literal(r.code)}** {literal(r.text)}" for r in decision.adverse)
            st.markdown("\n".join([f"**{literal(decision.adverse_title)}**", "", *lines]))
            st.caption(literal(decision.adverse_basis))
    if _leads_with_points(decision):
        _worksheet(decision)
    else:
        _shapley_reasons(decision)


def _leads_with_points(decision: Decision) -> bool:
    """Whole points, or points lost, are reasons as they stand. Bare log-odds need sentences."""
    return decision.worksheet is not None and (decision.score is not None or bool(decision.adverse))


def _worksheet(decision: Decision) -> None:
    if (sheet := decision.worksheet) is not None:
        show_table(sheet.frame())
        st.caption(literal(sheet.note))


def _shapley_reasons(decision: Decision) -> None:
    for heading, reasons in decision.main_reasons.items():
        lines = (f"- {literal(reason.sentence)}" for reason in reasons)
        st.markdown("\n".join([f"**{literal(heading)}**", "", *lines]))
    if not decision.reasons:
        st.markdown("No value sets this row apart from a typical one.")
    show_chart(reasons_chart(decision), "reasons", width=_WIDTH)


def _counterfactuals(run: Run, decision: Decision, form: Form, start: dict[str, Entry]) -> None:
    model = run.model
    for n, counterfactual in enumerate(decision.recourse.counterfactuals):
        changes = form.changes | entries_changed(model, counterfactual)
        changes = {name: entry for name, entry in changes.items() if entry != start[name]}
        text, action = st.container(border=True).columns([7, 1], vertical_alignment="center")
        text.markdown(literal(counterfactual.sentence))
        # A new round has new keys, so the second half of a double click finds no button.
        action.button("Try it", f"flip-{form.round}-{n}", on_click=form.replace, args=(changes,))
    if not decision.classes and _aim(run).value is None:
        st.markdown("Type a value to aim for, to see the smallest changes that reach it.")
    if decision.recourse.note:
        st.markdown(literal(decision.recourse.note))
    fixed, aim = st.columns([3, 2], vertical_alignment="bottom")
    names = model.encoder_.names
    fixed.multiselect("Columns that cannot change", names, **kept_with(run, "fixed", _fixed(run)))
    if not decision.classes:
        label = f"Aim for a {literal(decision.scale.subject)} of"
        aim.number_input(
            label, value=None, format="%.12g", placeholder="Type a value", key=f"aim-value-{run.id}"
        )
    else:
        if len(decision.classes) > 2:
            aim.selectbox(
                "Aim for",
                decision.classes,
                None,
                placeholder="Any other class",
                key=f"aim-class-{run.id}",
            )
        aim.toggle("Far enough to be a clear case", key="aim-firm")
    st.caption(
        "These are the smallest changes found among values that real rows have, each checked "
        "against the model. They say what the model would do, not what would really happen."
    )


def _precedents(run: Run, decision: Decision) -> None:
    if not report_of(run).has_training_table:
        st.caption("Precedents need the training rows, and this run's table lacks them.")
        return
    st.markdown(literal(decision.precedent_summary))
    st.dataframe(decision.precedent_table(), hide_index=True)
    st.caption(
        "Rows are similar when each part of the model treats them alike, and their values are "
        "close in the columns that matter."
    )


def _route(run: Run, decision: Decision) -> None:
    trees, routes = report_of(run).interpretation, [route.tree for route in decision.ledger.routes]
    routes += [number for number in trees.ranking if number not in routes]
    if not routes:
        show_chart(ledger_chart(decision), "ledger", width=_WIDTH)
        return
    tree = state.selection().tree
    tree = tree if tree is not None and tree in routes else routes[0]
    key = f"route-{run.trees_version}-{tree}"
    st.selectbox(
        "Follow the row through (or click a bar below)",
        sorted(routes),
        sorted(routes).index(tree),
        format_func="Tree {}".format,
        key=key,
        on_change=lambda: state.select(tree=st.session_state[key]),
        width=320,
    )
    route = trees.route(tree, decision.cells[None])
    show_chart(tree_diagram(trees.tree(tree), route=route, width=_WIDTH), "route", width=_WIDTH)
    show_chart(ledger_chart(decision), "ledger", lambda n: state.select(tree=n or tree), _WIDTH)
    if agreement := report_of(run).summary.agreement:
        st.caption(literal(agreement.meaning))
