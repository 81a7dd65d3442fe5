"""Name the adverse class, and word the reasons that its rows are given."""

from typing import Any

import streamlit as st

from app.kept import offer_to_take_back
from app.widgets import input_errors, literal
from ntk_core.decisions.adverse import MOST_REASONS, adverse_class, code_table, reasons_basis
from ntk_core.decisions.verdicts import class_names
from ntk_core.estimators.policy import VALUE
from ntk_core.runs.run import Run

_MOST_ROWS_UNSCROLLED = 30
_REFERENCE = "Reference points"


def adverse_view(run: Run) -> None:
    model, names = run.model, class_names(run.model)
    st.markdown(
        f"Each row that gets the adverse class is given up to {MOST_REASONS} reasons that count "
        "against it, for a letter: under One row, on its one-page PDF and in a scored file."
    )
    label, key = adverse_class(model), f"adverse-{run.version}"
    index: Any = None if label is None else names.index(label)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox(
            "Adverse class",
            names,
            index=index,
            placeholder="The decision that goes against a person",
            key=key,
            on_change=lambda: _set_class(run, st.session_state[key]),
            width=360,
        )
        st.button("Reset", on_click=_set_class, args=(run, None), disabled=label is None)
        if (earlier := run.edits.earlier) is not None and earlier.policy_differs(
            run.edits, "adverse"
        ):
            offer_to_take_back(run, "Bring back the class and its codes")
    if label is None:
        return
    st.caption(literal(reasons_basis(model)))
    codes = code_table(model)
    with st.form(f"codes-{run.version}", border=False):
        table = st.data_editor(
            codes,
            hide_index=True,
            height="content" if len(codes) <= _MOST_ROWS_UNSCROLLED else "auto",
            disabled=["Column", _REFERENCE],
            column_config={"Wording": st.column_config.TextColumn(width="large")},
        )
        st.caption(f"Double-click a cell to change it. `{VALUE}` stands for the row's own value.")
        if st.form_submit_button("Save the codes with the model", type="primary"):
            rows = (
                table.drop(columns=_REFERENCE, errors="ignore").fillna("").itertuples(index=False)
            )
            with input_errors():
                typed = {name: parts for name, *parts in rows}
                run.set_policy(adverse=model.with_adverse_class(label, typed).adverse_)
                st.rerun()


def _set_class(run: Run, label: str | None) -> None:
    with input_errors():
        earlier, codes = run.edits.earlier, None
        if earlier is not None and run.model.adverse_ is None:  # The codes outlast a reset.
            erased = earlier.over(run.original_model.policy).adverse
            names = run.model.as_trained.encoder_.names
            if erased is not None:
                codes = {
                    name: (*own, erased.gap_wordings.get(name, ""))
                    for name, own in erased.codes.items()
                    if name in names
                }
        run.set_policy(adverse=run.model.with_adverse_class(label, codes).adverse_)
