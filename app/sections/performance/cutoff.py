"""Set the one cut-off that every page, the report and the saved model use."""

import streamlit as st

from app.reports import report_of
from app.sections.performance.rows import choose_rows, show_notes, show_pairs
from app.widgets import input_errors, literal
from ntk_core.decisions.verdicts import class_names, positive_class
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.evaluation.curves import confusion
from ntk_core.evaluation.cutoffs import (
    cutoff_curve,
    cutoff_from_costs,
    describe_cutoff,
    describe_referrals,
    referral,
)
from ntk_core.figures.calibration import cutoff_charts, referral_chart
from ntk_core.figures.performance import confusion_chart
from ntk_core.runs.run import Run
from ntk_core.wording import quoted

_COSTS, _HAND = "From the costs of the errors", "By hand"


def cutoff_view(run: Run) -> None:
    st.subheader("Where should the decision change?", anchor=False)
    st.markdown(literal(describe_cutoff(run.model)))
    with st.container(border=True), input_errors():
        _form(run)
    if run.training and (curve := cutoff_curve(report_of(run).training_predictions)):
        show_pairs(cutoff_charts(curve))

    st.subheader("How many rows should go to a person?", anchor=False)
    with st.container(border=True), input_errors():
        _referral_form(run)

    st.subheader("What both do to rows that the model never saw", anchor=False)
    found = choose_rows(run, st.container()).predictions
    show_pairs([confusion_chart(confusion(found)), referral_chart(referral(found))])
    show_notes(found.notes)


def _referral_form(run: Run) -> None:
    now = run.model.referrals_
    st.markdown(describe_referrals(now))
    with st.form(f"referrals-{run.version}", border=False):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            usual = 10.0 if now.share is None else round(100 * now.share, 6)
            percent = _number("Share to refer, in percent", usual, most=99.0)
            chosen = st.form_submit_button("Use this share", type="primary")
            undone = st.form_submit_button("Back to the default", disabled=now.share is None)
        st.caption(
            "0 refers nobody. The share is measured on the training rows, follows the cut-off, "
            "and is saved with the model."
        )
    if chosen or undone:
        run.set_policy("referral_share", None if undone else percent / 100)
        st.rerun()


def _form(run: Run) -> None:
    model, names = run.model, class_names(run.model)
    now = model.cutoff_
    with st.container(horizontal=True, gap="large"):
        label = st.selectbox(
            "Class to flag", names, positive_class(model), key=f"flag-{run.version}", width=240
        )
        by_hand = now is not None and now.costs is None
        way = st.radio(
            "Set the cut-off", [_COSTS, _HAND], int(by_hand), horizontal=True, key=f"way-{run.id}"
        )
    positive = names.index(label)
    now = now if now and now.positive == positive else None
    with st.form(f"cutoff-{run.version}-{positive}-{way}", border=False):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            if way == _COSTS:
                miss, alarm = (now and now.costs) or _published_costs(run, label) or (1.0, 1.0)
                miss = _number(f"Cost of missing a {quoted(label)} row", miss)
                alarm = _number("Cost of a false alarm", alarm)
            else:
                percent = 100 * now.threshold if now else 50.0
                percent = _number("Cut-off, in percent", float(f"{percent:.6g}"), most=100.0)
            chosen = st.form_submit_button("Use this cut-off", type="primary")
            undone = st.form_submit_button("Reset", disabled=model.cutoff_ is None)
        published = "The published costs for this sample are filled in. "
        st.caption(
            f"{published * bool(way == _COSTS and not now and _published_costs(run, label))}"
            "The cut-off holds on every page, in the report and in the downloaded model. Choose "
            "it by the costs or the training rows: tuning it on held-out rows flatters the scores."
        )
    if undone:
        run.set_policy("cutoff", None)
    elif chosen and way == _COSTS:
        rows = run.training
        run.set_policy(
            "cutoff", cutoff_from_costs(model, label, miss, alarm, rows.X, rows.y, rows.weights)
        )
    elif chosen:
        run.set_policy("cutoff", Cutoff(positive, percent / 100))
    if chosen or undone:
        st.rerun()


def _number(label: str, value: float, most: float | None = None) -> float:
    return st.number_input(literal(label), 0.0, most, value, step=1.0, format="%.12g", width=240)


def _published_costs(run: Run, label: str) -> tuple[float, float] | None:
    costs = dict(run.sample.costs or {}) if run.sample else {}
    if label not in costs:
        return None
    return costs.pop(label), next(iter(costs.values()))
