"""Each run's model with its rows, computed once for every page and visitor that shows it."""

from app import state
from ntk_core.evaluation.model_report import ModelReport
from ntk_core.runs.run import Run


def report_of(run: Run) -> ModelReport:
    """Each step shares what it can: the baselines outlast a merge, and SHAP values a cut-off."""

    def as_trained() -> ModelReport:
        return ModelReport.of_split(run.original_model, run.split, run.table, run.source)

    trained = state.cached(run, "trained report", as_trained, per="run")
    merged = state.cached(run, "merged report", lambda: trained.with_model(run.model), per="trees")
    return state.cached(run, "report", lambda: merged.with_model(run.model))
