"""Set the one cut-off and share to refer that every page, the report and the exports use."""

import math

import streamlit as st

from app.reports import report_of
from app.sections.performance.rows import choose_rows, show_notes, show_pairs
from app.widgets import input_errors, literal
from ntk_core.decisions.verdicts import class_names, positive_class
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.estimators.score_lines import pass_mark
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
    st.subheader("Where should the decision change, and who goes to a person?", anchor=False)
    st.markdown(literal(f"{describe_cutoff(run.model)} {describe_referrals(run.model)}"))
    with st.container(border=True), input_errors():
        _form(run)
    if run.training and (curve := cutoff_curve(report_of(run).training_predictions)):
        show_pairs(cutoff_charts(curve))

    st.subheader("What both do to rows that the model never saw", anchor=False)
    found = choose_rows(run, st.container()).predictions
    show_pairs([confusion_chart(confusion(found)), referral_chart(referral(found))])
    show_notes(found.notes)


def _form(run: Run) -> None:
    """One form holds both, so that either button keeps all that was typed."""
    model, names = run.model, class_names(run.model)
    with st.container(horizontal=True, gap="large"):
        by_hand = model.cutoff_ is not None and model.cutoff_.costs is None
        way = st.radio(
            "Set the cut-off", [_COSTS, _HAND], int(by_hand), horizontal=True, key=f"way-{run.id}"
        )
        label = names[positive_class(model)]
        if way == _COSTS or model.gp_.scale is None:  # A score belongs to neither class.
            start, key = names.index(label), f"flag-{run.version}"
            label = st.selectbox("Class to flag", names, start, key=key, width=240)
    positive, share = names.index(label), model.referrals_.share
    with st.form(f"policy-{run.version}-{positive}-{way}", border=False):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            before = _starting_numbers(run, label, way)
            typed = {name: _number(name, value) for name, value in before.items()}
            sets_cutoff = st.form_submit_button("Use this cut-off", type="primary")
            resets = st.form_submit_button("Reset", disabled=model.cutoff_ is None)
        with st.container(horizontal=True, vertical_alignment="bottom"):
            usual = None if share is None else round(100 * share, 6)
            percent = st.number_input(
                "Share to refer, in percent", 0.0, 99.0, usual, 1.0, "%.12g", width=240
            )
            sets_share = st.form_submit_button("Use this share", type="primary")
        are_published = way == _COSTS and not _own(run, label) and _published_costs(run, label)
        st.caption(
            f"{'The published costs for this sample are filled in. ' if are_published else ''}"
            "Both hold on every page, in the report and in the exports. Choose them by the costs "
            "or the training rows: tuning them on held-out rows flatters the scores. The share "
            "becomes a band around the cut-off, which follows every later change."
        )
    if not (sets_cutoff or sets_share or resets):
        return
    changes: dict[str, object] = {}
    if percent != usual:
        changes["referral_share"] = None if percent is None else percent / 100
    if resets:
        changes["cutoff"] = None
    elif sets_cutoff or typed != before:
        changes["cutoff"] = _cutoff(run, label, list(typed.values()))
    run.set_policy(**changes)
    st.rerun()


def _starting_numbers(run: Run, label: str, way: str) -> dict[str, float]:
    """Return the fields of a cut-off, each with the number that it starts from."""
    model, now = run.model, _own(run, label)
    if way == _COSTS:
        miss, alarm = (now and now.costs) or _published_costs(run, label) or (1.0, 1.0)
        return {f"Cost of missing a {quoted(label)} row": miss, "Cost of a false alarm": alarm}
    if (scale := model.gp_.scale) is None:
        return {"Cut-off, in percent": float(f"{100 * now.threshold:.6g}") if now else 50.0}
    mark = pass_mark(model)
    name = f"Lowest score for {quoted(class_names(model)[scale.favoured])}"
    return {name: mark if math.isfinite(mark) else round(scale.even_score)}


def _cutoff(run: Run, label: str, numbers: list[float]) -> Cutoff:
    model, rows = run.model, run.training
    if len(numbers) == 2:
        miss, alarm = numbers
        return cutoff_from_costs(model, label, miss, alarm, rows.X, rows.y, rows.weights)
    if model.gp_.scale is None:
        return Cutoff(model.class_position(label), numbers[0] / 100)
    return Cutoff.at_score(numbers[0], model.gp_)


def _own(run: Run, label: str) -> Cutoff | None:
    """Return the cut-off in force, if it is this class's."""
    now = run.model.cutoff_
    return now if now and now.positive == run.model.class_position(label) else None


def _number(label: str, value: float) -> float:
    return st.number_input(literal(label), value=float(value), step=1.0, format="%.12g", width=240)


def _published_costs(run: Run, label: str) -> tuple[float, float] | None:
    costs = dict(run.sample.costs or {}) if run.sample else {}
    if label not in costs:
        return None
    return costs.pop(label), next(iter(costs.values()))
