"""The sidebar's choice of run, which every page follows."""

from collections import Counter

import streamlit as st

from app import state
from app.kept import discard_edits
from app.widgets import literal
from ntk_core.estimators.score_lines import pass_mark
from ntk_core.runs.run import Run
from ntk_core.runs.samples import SAMPLE_RUNS
from ntk_core.wording import counted, number_text, percent, threshold_text


def run_picker() -> None:
    selected, run = state.selection().run, state.current_run()
    names = _names(state.store().own_runs())
    names |= {run_id: f"{sample.title} (sample)" for run_id, sample in SAMPLE_RUNS.items()}
    if selected not in names and run is not None:
        names = {selected: f"{run.name} (shared with you)", **names}

    # A widget keeps its own value, so a selection made elsewhere needs a widget of its own.
    key = f"run-picker-{selected}-{hash(tuple(names.items()))}"

    def picked() -> None:
        # A picker that is on its way out may still report the run that it was drawn with.
        if st.session_state[key] not in (None, selected):
            state.select(run=st.session_state[key])

    st.selectbox(
        "Run",
        names,
        index=list(names).index(selected) if selected in names else None,
        format_func=names.__getitem__,
        key=key,
        on_change=picked,
        help="A run is one table and the model trained on it. Every page follows this choice.",
    )
    if run is None:
        st.caption("The run in this address cannot be opened. It may be gone, or not shared.")
    else:
        _summary(run)


def _names(runs: list[Run]) -> dict[str, str]:
    """Name each run, numbering those that share a name from the oldest up."""
    seen: Counter[str] = Counter()
    names = {}
    for run in reversed(runs):
        seen[run.name] += 1
        names[run.id] = run.name if seen[run.name] == 1 else f"{run.name} #{seen[run.name]}"
    return dict(reversed(names.items()))


def _summary(run: Run) -> None:
    lines = [f"Predicts {literal(run.target)}"]
    for noun, count in (("merge", len(run.merge_log)), ("correction", len(run.edits.corrections))):
        lines += [f"{counted(count, noun)} applied"] * bool(count)
    policy = run.recipe.policy
    if policy.cutoff is not None and run.finished and run.model.gp_.scale is not None:
        lines.append(f"Cut-off set to a score of {number_text(pass_mark(run.model))}")
    elif policy.cutoff is not None:
        lines.append(f"Cut-off set to {threshold_text(policy.cutoff.threshold)}")
    if share := policy.referral_share:
        lines.append(f"Refers {percent(share)} of the rows")
    st.caption("  \n".join(lines))
    if run.has_private_edits:
        st.caption("Only you see your changes to this run.")
        st.button("Discard my changes", icon=":material/undo:", on_click=discard_edits, args=(run,))
