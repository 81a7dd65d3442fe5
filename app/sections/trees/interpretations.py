"""A run's model on its rows, computed once for every page that shows it."""

import streamlit as st

from app import state
from ntk_core.evaluation.predictions import MOST_ROWS
from ntk_core.evaluation.summary import Summary, summarise
from ntk_core.runs.run import Run
from ntk_core.trees.interpretation import Interpretation, interpret

MOST_ROWS_DRAWN = 5000


def of_training(run: Run) -> Interpretation:
    """On the training rows, or on the held-out ones where the run has no others."""
    return state.cached(
        run,
        "interpretation",
        lambda: interpret(run.model, run.rows.X, run.rows.y, most_rows=MOST_ROWS_DRAWN),
    )


def of_held_out(run: Run) -> Interpretation | None:
    if not len(run.held_out):
        return None
    return state.cached(
        run,
        "held-out interpretation",
        lambda: interpret(run.model, run.held_out.X, run.held_out.y, most_rows=MOST_ROWS),
    )


def summary_of(run: Run, *, merged: bool = True) -> Summary:
    """Held-out scores, or training ones where the run has no others. Merged, or as trained."""
    kind, rows = ("held-out", run.held_out) if len(run.held_out) else ("training", run.training)
    model = run.model if merged else run.model.with_gp(run.original_model.gp_)
    return state.cached(run, ("summary", merged), lambda: summarise(model, rows.X, rows.y, kind))


def show_no_trees(run: Run) -> None:
    st.info(summary_of(run).emptiness)
