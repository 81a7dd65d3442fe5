"""From files to a scored model, as ``ntk fit`` goes: in memory, or chunk by chunk."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

from ntk_core.errors import InputError
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.recipe import Recipe
from ntk_core.evaluation.banding_cost import banding_cost
from ntk_core.evaluation.model_report import ModelReport
from ntk_core.evaluation.summary import Summary
from ntk_core.evaluation.validation import fair_split
from ntk_core.runs import training
from ntk_core.runs.long_training import fit_long
from ntk_core.tables.limits import TooLongError
from ntk_core.tables.long.parts import find_parts, is_long
from ntk_core.tables.long.sampling import draw_sample
from ntk_core.tables.reading import Table, read_table
from ntk_core.training.progress import Listener, Progress

_NEEDS_MEMORY = (
    'The table is too long for memory. Only "readable" and "scorecard", with linear nodes, can '
    "train chunk by chunk. Choose one of those, or keep fewer rows."
)


@dataclass(frozen=True, eq=False)
class Fitted:
    """``remarks`` gives sentences on the split and on any bands, which take another fit."""

    model: Model
    summary: Summary
    remarks: Callable[[], list[str]]


def fit_files(
    recipe: Recipe, data: str, test: str | None, progress: Listener, say: Callable[[str], None]
) -> Fitted:
    """Train on a file or a folder. Each note on how it was read is given to ``say``."""
    can_stream = recipe.parameters.is_card
    if not (can_stream and any(map(is_long, filter(None, (data, test))))):
        try:
            table = read_table(data, recipe.reading)
        except TooLongError as error:
            if not can_stream:
                raise InputError(_NEEDS_MEMORY) from error
            if not Path(data).is_file():  # A pipe cannot be read again.
                raise
        else:
            return _in_memory(recipe, table, test, progress, say)

    progress(Progress("Looking over the table", 0.0, math.nan))
    parts = find_parts(data)
    if test is not None:
        find_parts(test)  # A file that is missing shows before the long wait.
    sample = draw_sample(parts, recipe.reading, str(recipe.target))
    if sample.one(attrgetter("is_whole")) and not (test and Path(test).is_file() and is_long(test)):
        return _in_memory(recipe, sample.one(attrgetter("table")), test, progress, say)
    model, summary = fit_long(recipe, parts, sample, test, progress, say)
    return Fitted(model, summary, lambda: [] if test else [fair_split(model.validation)])


def _in_memory(
    recipe: Recipe, table: Table, path: str | None, progress: Listener, say: Callable[[str], None]
) -> Fitted:
    (recipe, labelled), test = training.with_task(recipe, table), None
    if path is not None:
        test = read_table(
            path, training.options_for_test(recipe), like=table.trained_on(recipe.left_out)
        )
        table, test = training.with_test_file(recipe, table, test, Path(path).name)
    for note in (*table.notes, *labelled.notes):
        say(note)
    held = training.choose_held(recipe, table, test)
    split = training.split_by(recipe, training.whole_frame(table, test), held)
    model = training.fit_model(recipe, table, split, progress)
    report = ModelReport.of_split(model, split)
    return Fitted(model, report.summary, lambda: [report.split_sentence, banding_cost(report)])
