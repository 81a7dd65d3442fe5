"""Score a file of any length: every row comes back, in order, with the model's columns added."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from io import StringIO
from itertools import chain, islice

import numpy as np
import pandas as pd
from joblib import Parallel, delayed, effective_n_jobs

from ntk_core.decisions.adverse import adverse_cells, adverse_class, adverse_columns
from ntk_core.decisions.verdicts import REFER, class_names, give_verdicts
from ntk_core.errors import InputError
from ntk_core.estimators.classifier import NeuralTreeClassifier
from ntk_core.estimators.fitted import Model
from ntk_core.explanations.reasons import give_reasons
from ntk_core.explanations.shapley.values import attribute
from ntk_core.explanations.unfamiliar import find_unfamiliar
from ntk_core.tables.formats.source import Source
from ntk_core.tables.options import ReadOptions
from ntk_core.tables.streaming import Chunk, read_chunks
from ntk_core.tables.writing import write_csv
from ntk_core.wording import counted, joined, quoted

MOST_REASONS = 100

_CHUNK_ROWS, _CHUNK_ROWS_WITH_REASONS = 25_000, 500
_CHUNK_CELLS = 2_000_000


@dataclass(frozen=True)
class Tally:
    """What some scored rows came to.

    Attributes:
        verdicts: The number of rows with each verdict. Empty for regression.
        warned: The number of rows with a warning.
        notes: How the file was read, and any column that had to be renamed.
    """

    rows: int = 0
    verdicts: tuple[tuple[str, int], ...] = ()
    warned: int = 0
    notes: tuple[str, ...] = ()

    def __add__(self, other: Tally) -> Tally:
        verdicts = Counter(dict(self.verdicts)) + Counter(dict(other.verdicts))
        return Tally(
            self.rows + other.rows,
            tuple(verdicts.most_common()),
            self.warned + other.warned,
            self.notes + other.notes,
        )

    @property
    def sentence(self) -> str:
        parts = [
            f"{count:,} {'for a person to decide' if name == REFER else quoted(name)}"
            for name, count in self.verdicts
        ]
        text = f"Scored {counted(self.rows, 'row')}{': ' if parts else ''}{joined(parts, 8)}."
        if self.warned:
            text += (
                f" {counted(self.warned, 'row')} {'has' if self.warned == 1 else 'have'} a warning."
            )
        return text


@dataclass(frozen=True)
class ScoredPart:
    """Consecutive rows as comma-separated UTF-8. The first part of a file has the header."""

    content: bytes
    tally: Tally


def score_file(
    model: Model,
    source: Source,
    options: ReadOptions | None = None,
    *,
    reasons: int = 0,
    n_jobs: int | None = None,
    chunk_rows: int | None = None,
) -> Iterator[ScoredPart]:
    """Yield the scored file part by part, in bounded memory.

    Args:
        reasons: The number of ``reason_`` columns.
        n_jobs: Workers, as in joblib. The result depends on neither them nor the backend.
        chunk_rows: The most rows in one part.
    """
    if not 0 <= reasons <= MOST_REASONS:
        raise InputError(f"Cannot give {reasons} reasons. Ask for 0 to {MOST_REASONS}.")
    if n_jobs == 0:
        raise InputError("No job would do the work. Ask for 1 or more, or -1 for every core.")
    width = len(model.encoder_.columns) + len(added_columns(model, reasons))
    explains = reasons or (adverse_class(model) is not None and not model.is_scorecard)
    rows = min(_CHUNK_ROWS_WITH_REASONS if explains else _CHUNK_ROWS, _CHUNK_CELLS // width)
    chunks = read_chunks(source, options, like=model, rows=chunk_rows or rows)
    # Dask would scatter a large bare argument, and lose it for good with the worker that holds it.
    tasks: Iterator[object] = (
        delayed(partial(_score_chunk, model, chunk, reasons))() for chunk in chunks
    )
    first = list(islice(tasks, effective_n_jobs(n_jobs)))
    tasks, workers = chain(first, tasks), max(1, len(first))
    with Parallel(n_jobs=workers, batch_size=1) as parallel:
        # joblib would read on however far the results lag, so it is fed one round at a time.
        while batch := list(islice(tasks, 1 if workers == 1 else 4 * workers)):
            yield from parallel(batch)


def score_rows(model: Model, frame: pd.DataFrame, reasons: int = 0) -> pd.DataFrame:
    """Return the `added_columns` for the rows of ``frame``."""
    cells = model.read_cells(frame)
    result = give_verdicts(model, cells)
    numbers = np.hstack([result.values, result.bounds[..., 0], result.bounds[..., 1]])
    columns: list[Iterable[object]] = list(numbers.T)
    if result.classes:
        columns = [result.leanings, result.labels, *columns, np.where(result.close, "yes", "no")]
    if result.scores is not None:
        columns.append(result.scores.astype(np.int64) if model.gp_.scale else result.scores)
    warnings = np.full(len(frame), "", dtype=object)
    for row, sentences in find_unfamiliar(model, model.as_table(frame), cells).items():
        warnings[row] = " ".join(sentences)
    columns.append(warnings)
    if reasons:
        found = attribute(model, cells)
        given = give_reasons(model, cells, found, result.shown, result.chosen, reasons)
        columns += [[r[i].sentence if i < len(r) else "" for r in given] for i in range(reasons)]
    if adverse_class(model) is not None:
        columns += list(adverse_cells(model, cells).T)
    return pd.DataFrame(dict(zip(added_columns(model, reasons), columns, strict=True)), frame.index)


def added_columns(model: Model, reasons: int) -> list[str]:
    names = ["prediction", "low", "high"]
    if isinstance(model, NeuralTreeClassifier):
        kinds, classes = ("probability", "low", "high"), class_names(model)
        names = ["prediction", "verdict", *(f"{kind}_{name}" for kind in kinds for name in classes)]
        names += ["close_call", "score"] if model.is_scorecard else ["close_call"]
    adverse = [] if adverse_class(model) is None else adverse_columns()
    return [*names, "warnings", *(f"reason_{i + 1}" for i in range(reasons)), *adverse]


def _score_chunk(model: Model, chunk: Chunk, reasons: int) -> ScoredPart:
    added = score_rows(model, chunk.frame, reasons)
    unread = chunk.warnings != ""
    both = chunk.warnings[unread] + ". " + added.loc[unread, "warnings"]
    added.loc[unread, "warnings"] = both.str.rstrip()
    is_first = chunk.text.index[0] == 0
    renamed = _make_way(list(chunk.text.columns), list(added.columns))
    text = StringIO(newline="")
    own = zip(chunk.text.columns, chunk.header, strict=True)
    header = [renamed.get(name, name) if given in added else given for name, given in own]
    scored = pd.concat([chunk.text.set_axis(header, axis=1), added], axis=1)
    write_csv(scored, text, header=is_first)
    notes = [
        f"The file's own column {quoted(old)} is kept as {quoted(new)}."
        for old, new in renamed.items()
        if is_first
    ]
    if is_first and model.interval_caution:
        notes.append(model.interval_caution)
    verdicts = added["verdict"].value_counts().items() if "verdict" in added else ()
    warned = int((added["warnings"] != "").sum())
    tally = Tally(len(added), tuple(verdicts), warned, (*chunk.notes, *notes))
    return ScoredPart(text.getvalue().encode(), tally)


def _make_way(given: Sequence[str], added: Sequence[str]) -> dict[str, str]:
    """Return a free name for each of the file's columns that has the name of an added one."""
    taken = {*given, *added}
    renamed: dict[str, str] = {}
    for name in given:
        if name in added:
            new = name
            while new in taken:
                new = f"input_{new}"
            taken.add(renamed.setdefault(name, new))
    return renamed
