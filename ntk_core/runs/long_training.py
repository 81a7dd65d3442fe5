"""From the parts of a long table to a scored card. No step holds more than a chunk or a sample."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import effective_n_jobs

from ntk_core._typing import Flags
from ntk_core.chunks.base import Chunks
from ntk_core.errors import InputError, InputWarning
from ntk_core.estimators.fingerprints import Fingerprints
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.long.holding_out import split_long
from ntk_core.estimators.long.remembering import RowHashes
from ntk_core.estimators.long.rows import LongRows, chunk_weights
from ntk_core.estimators.recipe import Recipe
from ntk_core.evaluation.remembered import held_out_scores
from ntk_core.evaluation.scores import Scores
from ntk_core.evaluation.streamed import score_chunks
from ntk_core.evaluation.summary import Summary
from ntk_core.metrics.rows import Rows, Split
from ntk_core.metrics.weights import Weights
from ntk_core.runs import training
from ntk_core.tables.limits import MAX_ROWS
from ntk_core.tables.long.frames import read_frames
from ntk_core.tables.long.parts import Part, find_parts
from ntk_core.tables.long.sampling import Sampled
from ntk_core.tables.reading import Table, code_notes
from ntk_core.tables.screening import is_unvaried, set_aside
from ntk_core.tables.target import Labelled, labelled_like
from ntk_core.training.progress import Listener, Progress, Stage
from ntk_core.trees.interpretation import interpret
from ntk_core.wording import counted, quoted

# How much of the progress bar is filled at the end of each step.
_LOOKED, _READ, _PREPARED, _TRAINED = 0.05, 0.15, 0.25, 0.95
_SUMMARY_ROWS = 5000


@dataclass(frozen=True, eq=False)
class _Reading:
    """What a sample of a table of so many ``rows`` decides. ``layout`` and ``like`` have none."""

    recipe: Recipe
    layout: Table
    like: Labelled
    rows: int
    notes: list[str]

    @classmethod
    def of(cls, recipe: Recipe, sampled: Sampled) -> _Reading:
        table = sampled.table
        recipe, labelled = training.with_task(recipe, table)
        recipe.inputs(labelled.X)
        training.check_roles(recipe, labelled.X)
        like = replace(labelled, X=labelled.X.head(0).copy(), y=labelled.y.head(0).copy())
        notes = [
            f"The table has {sampled.rows:,} rows. A sample of {len(table.frame):,} from all over "
            "it decided each column's kind and special codes, and the task.",
            *sampled.notes,
            *code_notes(table.columns, recipe.reading),
        ]
        layout = replace(table, frame=table.frame.head(0).copy(), notes=())
        return cls(recipe, layout, like, sampled.rows, notes)

    @property
    def names(self) -> list[str]:
        return [name for name in self.layout.frame if name not in self.recipe.left_out]


def fit_long(
    recipe: Recipe,
    parts: Sequence[Part],
    sample: Chunks[Sampled],
    test: str | None,
    progress: Listener,
    say: Callable[[str], None],
) -> tuple[Model, Summary]:
    reading = sample.one(partial(_Reading.of, recipe))
    model, seed = reading.recipe.estimator(), recipe.settings.get("random_state", 0)
    given = _read(reading, parts, Stage(progress, "Reading the rows", _LOOKED, _READ), say)
    progress(Progress("Preparing the columns", _READ, math.nan))
    if test is None:
        split = split_long(model, given, seed)
        # The split holds the rows too, so their first copy can go.
        given, held = LongRows.of(split.view(_training)), split.view(_held_out)
    else:
        held = _read_test(reading, test, given, say)

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InputWarning)
        model.fit(given, None, progress=partial(_in_training, progress))
    model.reading_ = replace(reading.layout, options=recipe.reading).reading

    progress(Progress("Scoring the held-out rows", _TRAINED, math.nan))
    scores = score_chunks(model, held, given.sample)
    known, of_held = model.fingerprints_, held.total(partial(RowHashes.of, model.encoder_, ()))
    if test is not None and (caution := _overlap(known, of_held, test)):
        # Such rows are not put on record as held out, nor their scores.
        scores = replace(scores, notes=(caution, *scores.notes))
        return model, given.sample.one(partial(_summary, model, scores))

    known = replace(known, held_out=of_held.digest)
    if test is None and model.divides_cases:
        known = known.by_digests_alone()
    elif test is None and reading.rows <= MAX_ROWS:
        known = known.with_held_places(np.concatenate(list(split.each(_held_flags))))
    assert model.reference_ is not None
    model.fingerprints_ = known
    model.reference_ = replace(model.reference_, held_out=held_out_scores(model, scores, None))
    return model, given.sample.one(partial(_summary, model, scores))


def _read(
    reading: _Reading, parts: Sequence[Part], stage: Stage, say: Callable[[str], None]
) -> LongRows:
    recipe, done = reading.recipe, 0

    def on_rows(rows: int) -> None:
        nonlocal done
        stage.report((done := done + rows) / reading.rows, math.nan)

    on_rows(0)
    threads = effective_n_jobs(recipe.parameters.n_jobs)
    frames, notes = read_frames(
        parts, recipe.reading, reading.layout, reading.names, threads, on_rows, is_sampled=True
    )
    chunks = frames.view(partial(_labelled, recipe.parameters, reading.like))
    if unlabelled := reading.rows - (chunks.total(len) or 0):
        notes.append(f"Left out {counted(unlabelled, 'row')} with no {quoted(recipe.target)}.")
    for note in dict.fromkeys([*reading.notes, *notes]):
        say(note)
    return LongRows.of(chunks)


def _read_test(
    reading: _Reading, test: str, given: LongRows, say: Callable[[str], None]
) -> Chunks[Rows]:
    """A test file may lack the columns that the model will not read, and the weights."""
    recipe, model = reading.recipe, reading.recipe.parameters
    unread, unvaried = given.sample.one(partial(_unread, model, given.share))
    options, parts = training.options_for_test(recipe), find_parts(test)
    try:
        with parts[0].opened(options) as raw:
            spare = {model.weighted_by, *unvaried}.intersection(raw.names)
        names = [name for name in reading.names if name in spare or name not in unread]
        is_weighted = model.weighted_by in spare
        frames, notes = read_frames(parts, options, reading.layout, names, is_sampled=False)
        chunks = frames.map(partial(_labelled, model if is_weighted else None, reading.like))
        rows = chunks.total(len) or 0
    except InputError as error:
        raise InputError(
            f"The test file {quoted(Path(test).name)} cannot be scored. {error}"
        ) from None
    say(f"Every row trains. The model is tested on {counted(rows, 'row')} of “{Path(test).name}”.")
    if model.weighted_by is not None and not is_weighted:
        notes.append(f"Without a column {quoted(model.weighted_by)}, each of its rows counts once.")
    for note in notes:
        say(f"The test file: {note}")
    return chunks


def _unread(model: Model, share: float, sample: Rows) -> tuple[set[str], list[str]]:
    """Return the columns that are not read, and those of them that other rows may yet vary."""
    unusable = {str(name): why for name, why in set_aside(sample.X, share).items()}
    unread = {*unusable, *model.unread_columns} - {str(model.exposure_column)}
    return unread, [name for name, why in unusable.items() if is_unvaried(why)]


def _labelled(model: Model | None, like: Labelled, frame: pd.DataFrame) -> Rows | None:
    found = labelled_like(frame, like)
    weights = Weights.equal(len(found.y)) if model is None else chunk_weights(model, found.X)
    return Rows(found.X, found.y, weights) if len(found.y) else None


def _training(split: Split) -> Rows | None:
    return split.training or None


def _held_out(split: Split) -> Rows | None:
    rows = split.take(split.held) if split.held_cases is None else split.held_out
    return rows or None


def _held_flags(split: Split) -> Flags:
    return split.held


def _in_training(progress: Listener, moment: Progress) -> None:
    Stage(progress, moment.stage, _PREPARED, _TRAINED).report(moment.fraction, moment.loss)


def _overlap(known: Fingerprints, of_test: RowHashes, test: str) -> str:
    """Warn where the test rows that can be checked equal training rows beyond chance."""
    matches = known.probed(of_test.lowest["cells"])
    share = matches.mean() if len(matches) and not known.is_coarse else 0.0
    if of_test.digest == known.trained or share > 0.5:
        raise InputError(
            f"Most rows of the test file {quoted(Path(test).name)} are training rows.\n"
            "Give a file of other rows than the training table's."
        )
    if share < 2 * known.chance + 0.001:
        return ""
    return (
        f"About {share:.1%} of the test rows equal a training row, so the scores may flatter the "
        "model. Check that they are other cases."
    )


def _summary(model: Model, scores: Scores, sample: Rows) -> Summary:
    rules = interpret(
        model, sample.X, sample.y, sample_weight=sample.weights, most_rows=_SUMMARY_ROWS
    )
    return Summary.of(scores, rules)
