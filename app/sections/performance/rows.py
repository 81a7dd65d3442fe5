"""What the views of the Performance page share: the rows being scored, and waiting for refits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NoReturn

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from app import state
from app.job_status import job_button
from app.widgets import literal, show_chart
from ntk_core.evaluation.assessment import Assessment, assess
from ntk_core.evaluation.baselines import fit_baselines, holds_training_table
from ntk_core.evaluation.folds import FOLDS, CrossValidation
from ntk_core.evaluation.predictions import Predictions, predict_rows
from ntk_core.figures.engine.chart import Chart
from ntk_core.runs.refit_results import all_rows, load_folds
from ntk_core.runs.run import Run

HALF = 470


@dataclass(frozen=True)
class Scored:
    """A run with the rows that the visitor chose: its folds, or else its held-out rows."""

    run: Run
    folds: CrossValidation | None

    @property
    def X(self) -> pd.DataFrame:
        return (all_rows(self.run) if self.folds else self.run.held_out).X

    @property
    def predictions(self) -> Predictions:
        run, rows = self.run, self.run.held_out
        if self.folds:
            return self.folds.decided_by(run.model)[0]
        return state.cached(run, "held-out", lambda: predict_rows(run.model, rows.X, rows.y))

    def assessment(self, positive: int | None) -> Assessment:
        def compute() -> Assessment:
            return assess(self.predictions, self._baselines(), positive)

        with st.spinner("Training the two baselines"):
            return state.cached(self.run, ("assessment", bool(self.folds), positive), compute)

    def _baselines(self) -> dict[str, Predictions]:
        run, rows = self.run, self.run.training
        if self.folds:
            return self.folds.decided_by(run.model)[1]
        if not has_training_table(run):
            return {}
        fitted = state.cached(
            run, "baselines", lambda: fit_baselines(run.original_model, rows.X, rows.y), per="run"
        )
        return fitted.beside(run.model, self.predictions, self.X)


def has_training_table(run: Run) -> bool:
    return holds_training_table(run.model, len(run.training))


def choose_rows(run: Run, controls: DeltaGenerator) -> Scored:
    """Offer held-out rows or cross-validation. The page ends here until those are at hand."""
    choice = controls.radio(
        "Score on",
        ["Held-out rows", "Cross-validation"],
        horizontal=True,
        key="performance-rows",
        persist_state="session",
        help="Held-out rows were kept from training, and test this very model. Cross-validation "
        "scores every row with refitted models, which gives narrower intervals.",
    )
    if choice == "Held-out rows":
        return Scored(state.require_run(held_out=True), None)
    return Scored(run, load_folds(run.folder) or _offer_folds(run))


def _offer_folds(run: Run) -> NoReturn:
    st.markdown(
        f"Cross-validation splits the rows into {FOLDS} parts and trains the model and both "
        f"baselines {FOLDS} times, each time without one part. Every row then gets a prediction "
        "from a model that never saw it."
    )
    job_button(run.job("folds"), "Cross-validate")
    st.stop()


def choose_class(scored: Scored, controls: DeltaGenerator) -> int | None:
    """With more than two classes, ask which one the curves and rates should be about."""
    found = scored.predictions
    if len(found.classes) <= 2:
        return None
    label = controls.selectbox(
        "Class to look at",
        found.classes,
        found.positive,
        key=f"performance-class-{scored.run.id}",
        persist_state="session",
        width=240,
    )
    return found.classes.index(label)


def show_pairs(charts: Sequence[Chart]) -> None:
    for start in range(0, len(charts), 2):
        for column, chart in zip(st.columns(2, gap="large"), charts[start:], strict=False):
            with column:
                show_chart(chart, width=HALF)


def show_table(table: pd.DataFrame) -> None:
    st.dataframe(table, hide_index=True, height="content")


def show_sentences(sentences: Iterable[str]) -> None:
    st.markdown("\n".join(f"- {literal(sentence)}" for sentence in sentences))


def show_notes(notes: Iterable[str]) -> None:
    if text := "\n".join(notes):
        st.info(literal(text), icon=":material/info:")
