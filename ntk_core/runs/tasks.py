"""What a worker does for each kind of job.

Each task imports what it needs: training should not wait for Optuna, an optional extra.
"""

from collections.abc import Callable
from functools import partial

import ntk_core
from ntk_core.evaluation.refits import require_weights
from ntk_core.runs.disk import saving
from ntk_core.runs.jobs import Attempt, JobKind
from ntk_core.runs.run import Run
from ntk_core.runs.training import fit_model, training_inputs
from ntk_core.training.progress import Progress


def _train(run: Run, attempt: Attempt) -> None:
    model = fit_model(run.record.recipe, run.table, run.split, attempt.follow)
    attempt.report(fraction=1.0, stage="Saving the model")
    with saving():
        ntk_core.save(model, run.folder.model_file)


def _cross_validate(run: Run, attempt: Attempt) -> None:
    from ntk_core.evaluation.folds import cross_validate
    from ntk_core.runs.refit_results import all_rows, save_folds

    count = partial(attempt.count, what="models trained")
    rows = all_rows(run)
    found = cross_validate(run.model, rows.X, rows.y, sample_weight=rows.weights, progress=count)
    save_folds(run, found)


def _check_stability(run: Run, attempt: Attempt) -> None:
    from ntk_core.evaluation.stability import measure_stability
    from ntk_core.runs.refit_results import STABILITY

    count = partial(attempt.count, what="models trained")
    rows, examples = run.training, run.held_out.X
    found = measure_stability(
        run.model, rows.X, rows.y, examples, sample_weight=rows.weights, progress=count
    )
    run.keep(STABILITY, found.to_dict())


def _tune(run: Run, attempt: Attempt) -> None:
    import optuna

    from ntk_core.tuning.forest_search import STUDY, tune_forest
    from ntk_core.tuning.studies import complete_trials, open_storage

    def count(_: Progress) -> None:
        if attempt.is_due:
            done = complete_trials(optuna.load_study(study_name=STUDY, storage=storage))
            attempt.count(len(done), attempt.goal, "trials done")

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    require_weights(run.training)
    recipe = run.recipe.for_columns(run.table.frame.columns)
    rows = training_inputs(recipe, run.table, run.split)
    attempt.report()
    storage = open_storage(run.study_file, create=True)
    tune_forest(recipe.estimator(), rows, storage, attempt.goal, count)


TASKS: dict[JobKind, Callable[[Run, Attempt], None]] = {
    "training": _train,
    "folds": _cross_validate,
    "stability": _check_stability,
    "tuning": _tune,
}
