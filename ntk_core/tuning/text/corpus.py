"""Labelled texts, split 80/10/10 for training, validation and test."""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ntk_core.errors import InputError
from ntk_core.tables.conform import require_columns
from ntk_core.tables.target import split_target
from ntk_core.wording import counted, quoted

MIN_ROWS = 20


@dataclass(frozen=True)
class Texts:
    """Texts, and for each the position of its label among the corpus's classes."""

    texts: list[str]
    labels: np.ndarray


@dataclass(frozen=True)
class Corpus:
    classes: list[str | int | bool]
    training: Texts
    validation: Texts
    test: Texts
    notes: tuple[str, ...]

    def digest(self) -> str:
        """Return a hash that changes with any text, label or split."""
        parts = (self.training, self.validation, self.test)
        content = (self.classes, [(part.texts, part.labels.tolist()) for part in parts])
        return hashlib.sha256(repr(content).encode()).hexdigest()


def split_corpus(
    frame: pd.DataFrame, text: str, target: str, *, seed: int = 0, train_rows: int | None = None
) -> Corpus:
    """Split a table, keeping the class mix in each part.

    Args:
        train_rows: Train on a sample of this size. Validation and test stay whole.
    """
    require_columns(frame, [text, target])
    if text == target:
        raise InputError(f"{quoted(text)} is both the text and the target. Name two columns.")
    if not pd.api.types.is_string_dtype(frame[text].dropna().to_numpy().dtype):
        raise InputError(f"{quoted(text)} holds no text. Name the column with the sentences.")
    labelled = split_target(frame[[text, target]], target, "classification")
    rows = pd.DataFrame({"text": labelled.X[text], "label": labelled.y})
    written = rows.dropna().astype({"text": str})
    # A repeated row could fall on both sides of the split, and would flatter the scores.
    distinct = written.drop_duplicates()
    dropped = {"no text": len(rows) - len(written), "a repeat": len(written) - len(distinct)}
    notes = [f"Left out {counted(count, 'row')}: {why}." for why, count in dropped.items() if count]
    labels, classes = pd.factorize(distinct["label"], sort=True)
    if len(distinct) < MIN_ROWS or len(classes) < 2:
        raise InputError(
            f"The table has {counted(len(distinct), 'different labelled text')}, too few to split. "
            f"Bring at least {MIN_ROWS}, of two classes or more."
        )

    def part(positions: np.ndarray) -> Texts:
        return Texts(distinct["text"].iloc[positions].tolist(), labels[positions])

    order, tenth = _interleaved(labels, seed), round(len(labels) / 10)
    training, validation, test = np.split(order, [-2 * tenth, -tenth])
    return Corpus(
        classes.tolist(),
        part(training[:train_rows]),
        part(validation),
        part(test),
        (*labelled.notes, *notes),
    )


def _interleaved(labels: np.ndarray, seed: int) -> np.ndarray:
    """Shuffle so that every stretch has the overall class mix, and each class comes early."""
    shuffled = np.random.default_rng(seed).permutation(len(labels))
    classes = pd.Series(labels[shuffled]).groupby(labels[shuffled])
    return shuffled[np.argsort(classes.cumcount() / classes.transform("size"), kind="stable")]
