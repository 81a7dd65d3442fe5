"""From a recipe and a table to a model, the same way for the worker and for ``ntk fit``."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from ntk_core.errors import InputError
from ntk_core.estimators.fingerprints import Fingerprints
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.losses import Totals
from ntk_core.estimators.recipe import Recipe
from ntk_core.estimators.regressor import NeuralTreeRegressor
from ntk_core.estimators.shaping import shaping_of
from ntk_core.estimators.validation import held_part, remembering
from ntk_core.evaluation.model_report import ModelReport
from ntk_core.evaluation.policy import with_inherited_policy
from ntk_core.evaluation.refits import fit_quietly
from ntk_core.evaluation.remembered import with_reference
from ntk_core.features.encoder import Encoder
from ntk_core.features.learning import exposure_column, learn_encoder
from ntk_core.metrics.rows import Rows, Split
from ntk_core.tables.cautions import giveaways
from ntk_core.tables.conform import as_levels, require_columns
from ntk_core.tables.options import ReadOptions
from ntk_core.tables.reading import Table
from ntk_core.tables.screening import overruled, screened_like, set_aside
from ntk_core.tables.target import Labelled, likely_target, split_target
from ntk_core.training.progress import Listener
from ntk_core.wording import counted, listed, quoted

# Enough rows to count a table's features without making a visitor wait.
_SIZING_ROWS = 20_000


def settled(recipe: Recipe, table: Table) -> Recipe:
    """Return the recipe with its target and task, guessed where they were not chosen."""
    target = recipe.target or likely_target(table.frame)
    return replace(
        recipe, target=target, task=split_target(table.frame, target, recipe.chosen_task).task
    )


def with_task(recipe: Recipe, table: Table) -> tuple[Recipe, Labelled]:
    """Settle the task, and refuse the flags that are for the other one."""
    labelled = split_target(table.frame, str(recipe.target), recipe.chosen_task)
    if labelled.task == "classification" and {"loss", "exposure"} & recipe.settings.keys():
        raise InputError("--loss and --exposure are for amounts. Give --task regression with them.")
    if labelled.task == "regression" and "scaling" in recipe.settings:
        raise InputError("--scale is for two classes, and the target is an amount. Leave it out.")
    return replace(recipe, task=labelled.task), labelled


def options_for_test(recipe: Recipe) -> ReadOptions:
    """Another file may have other columns and sheets, but is written the same way."""
    return replace(recipe.reading.for_columns(()), sheet=None)


def labelled_part(recipe: Recipe, frame: pd.DataFrame, model: Model | None = None) -> Rows:
    """Return the rows that have a target, with every other column.

    Args:
        model: The one that was trained, which knows whether it had weights.
    """
    found = split_target(frame, str(recipe.target), recipe.task)
    return Rows(found.X, found.y, (model or recipe.parameters).weights_of(found.X))


def whole_frame(table: Table, test: Table | None) -> pd.DataFrame:
    """Return the table's rows, and after them any test file's."""
    if test is None:
        return table.frame
    shared = test.frame[test.frame.columns.intersection(table.frame.columns)]
    frame = pd.concat([table.frame, shared], ignore_index=True)
    frame.attrs = table.frame.attrs
    return frame


def choose_held(recipe: Recipe, table: Table, test: Table | None = None) -> np.ndarray:
    """Return, for each row of `whole_frame`, whether it is held out, or how many of its cases."""
    rows, estimator = labelled_part(recipe, table.frame), recipe.estimator()
    check_fit(recipe, rows)
    if test is not None:
        return np.repeat([False, True], [len(table.frame), len(test.frame)])
    return over_all_rows(held_part(estimator, replace(rows, X=recipe.inputs(rows.X))), rows, table)


def over_all_rows(part: np.ndarray, rows: Rows, table: Table) -> np.ndarray:
    """Spread a value for each labelled row over the table's rows. The others get nothing."""
    held = np.zeros(len(table.frame), dtype=part.dtype)
    held[table.frame.index.get_indexer(rows.y.index)] = part
    return held


def split_by(
    recipe: Recipe, frame: pd.DataFrame, held: np.ndarray, model: Model | None = None
) -> Split:
    rows = labelled_part(recipe, frame, model)
    return Split.of(rows, held[frame.index.get_indexer(rows.y.index)])


def check_roles(recipe: Recipe, X: pd.DataFrame) -> None:
    estimator = recipe.estimator()
    if recipe.target in estimator.unread_columns:
        raise InputError(
            f"{quoted(recipe.target)} is the target, so it cannot be protected, split by, a "
            "weight or the exposure. Choose another column."
        )
    require_columns(X, estimator.unread_columns)


def check_fit(recipe: Recipe, rows: Rows) -> None:
    """Refuse, before it is queued, a recipe whose columns, size or directions do not suit."""
    check_roles(recipe, rows.X)
    estimator = recipe.estimator()
    if isinstance(estimator, NeuralTreeRegressor):
        if (name := estimator.exposure_column) is not None:
            exposure_column(rows.X, name, {})
        estimator.losses_for(Totals.of(estimator.real_targets(rows.y)), str(recipe.target))
    sample = _inputs(recipe, rows.X.iloc[:: 1 + len(rows) // _SIZING_ROWS], rows.X)
    # With no column left, the estimator's own error explains best, and comes at once.
    if (encoder := _encoder(recipe, sample)) is not None:
        estimator.check_settings(encoder.width)
        classes = rows.y.nunique() if is_classifier(estimator) else 1
        shaping_of(estimator.get_params(), encoder, list(sample))
        estimator.directed(encoder, list(sample), classes if classes > 2 else 1)


def with_test_file(recipe: Recipe, table: Table, test: Table, name: str) -> tuple[Table, Table]:
    """Return a table with notes on its test file, and the rows of that file that can be scored."""
    target, estimator = str(recipe.target), recipe.estimator()
    training = labelled_part(recipe, table.frame)
    encoder = _encoder(recipe, _inputs(recipe, training.X, training.X))
    try:
        require_columns(test.frame, [target, *(encoder.names if encoder else ())])
        if (exposure := estimator.exposure_column) is not None:
            exposure_column(test.frame[test.frame[target].notna()], exposure, {})
    except InputError as error:
        raise InputError(f"The test file {quoted(name)} cannot be scored. {error}") from None
    frame, notes = test.frame[test.frame[target].notna()], list(test.notes)
    if training.y.dtype == "str":
        frame = frame.assign(
            **{target: as_levels(frame[target], training.y.unique()).astype("str")}
        )
    if is_classifier(estimator):
        _require_a_known_class(frame[target], training.y, name)
    if (column := estimator.weighted_by) is not None and column not in frame:
        frame = frame.assign(**{column: 1.0})
        notes.append(f"Without a column {quoted(column)}, each of its rows counts once.")
    estimator.weights_of(frame)
    if encoder is not None and len(frame) and not training.weights.are_counts:
        known = Fingerprints.of(
            encoder.read(training.X), training.X[[]], training.y, (), is_saved=False
        )
        new = known.held(encoder.read(frame), frame, frame[target])
        if new is None:
            notes.append("Most of its rows equal a training row. Check that they are other cases.")
        elif not new.all():
            frame = frame[new]
            notes.append(f"Left out {counted(int((~new).sum()), 'row')} that training has too.")
    if not len(frame):
        raise InputError(
            f"The test file {quoted(name)} has no new row with a known {quoted(target)}.\n"
            "Give a file or a sheet of other rows than the training table's, with their outcomes."
        )
    # A PDF blanks what notes have in straight quotation marks, since that may be a cell.
    sheet = f", sheet “{test.found.sheet}”" if len(test.sheets) > 1 else ""
    said = (
        f"Every row trains. The model is tested on {counted(len(frame), 'row')} of "
        f"“{name}”{sheet}, which are numbered from {len(table.frame) + 1:,}."
    )
    notes = [said, *(f"The test file: {note}" for note in notes)]
    return replace(table, notes=(*table.notes, *notes)), replace(
        test, frame=frame.reset_index(drop=True)
    )


def _require_a_known_class(labels: pd.Series, trained: pd.Series, name: str) -> None:
    classes = as_levels(trained).categories
    found = as_levels(labels, classes).categories
    if len(found) and not found.isin(classes).any():
        raise InputError(
            f"In the test file {quoted(name)}, {quoted(trained.name)} holds {listed(found)}, where "
            f"training has {listed(classes)}.\nWrite the outcomes as in training."
        )


def fit_model(recipe: Recipe, table: Table, split: Split, progress: Listener) -> Model:
    """Fit on the training rows. The model keeps the split, its scores and the table's reading."""
    model = fit_quietly(recipe.estimator(), training_inputs(recipe, table, split), progress)
    model.reading_ = replace(table, options=recipe.reading).reading
    # From the whole table, as the Data page and `ntk inspect` see it.
    whole = labelled_part(recipe, table.frame)
    labelled = Labelled(whole.X, whole.y, str(recipe.task), ())
    model.leaks_ = tuple(giveaways(labelled, [column.name for column in model.encoder_.inputs]))
    model = with_inherited_policy(remembering(model, split), recipe.policy, split.training)
    return with_reference(ModelReport.of_split(model, split))


def training_inputs(recipe: Recipe, table: Table, split: Split) -> Rows:
    return replace(split.training, X=_inputs(recipe, split.training.X, table.frame))


def _inputs(recipe: Recipe, X: pd.DataFrame, whole: pd.DataFrame) -> pd.DataFrame:
    """Return the estimator's columns of some rows, marked with what the whole table decides."""
    kept = dict.fromkeys(recipe.reading.keep_columns, "")
    return overruled(screened_like(recipe.inputs(X), overruled(whole, kept)), kept)


def _encoder(recipe: Recipe, X: pd.DataFrame) -> Encoder | None:
    used = X.columns.difference([*set_aside(X), *recipe.unread], sort=False)
    return learn_encoder(X[used]) if len(used) else None
