"""Tell whether a table holds a model's training rows, from hashes of those rows.

One row that equals a training row proves nothing: with a few coarse columns, nearly every new row
does. So the table is judged as a whole. It holds all the training rows, or some, or none, or that
cannot be told.

Shapes: N rows, C columns.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import bdtr, bdtrc, pdtrc

from ntk_core._typing import Flags, Floats
from ntk_core.estimators import hashing
from ntk_core.estimators.hashing import Hashes
from ntk_core.tables.limits import MAX_ROWS

Key = Literal["rest", "target", "ids", "places", "cells"]
"""What a hash covers. Each has the cells that the model reads. "ids" adds the id column, "places"
the index label, "target" the outcome, and "rest" the outcome and every other column."""

KEYS: tuple[Key, ...] = ("rest", "target", "ids", "places", "cells")

# Up to this share of new rows may equal a training row, and a match still marks a row as one.
_RARE = 0.05
_NO_CHANCE = 1e-5
# A table with this share of the training rows is the fitted one, less a few rows.
_NEARLY_ALL = 0.95
# A part of the table that a model was fitted on has about this share of training rows, or more.
_TRAINING_SHARE, _UNLIKELY = 0.75, 0.01
_SHUFFLED_ROWS = 20_000

MOST_HASHES = 500_000
"""Under all keys together. Where "cells" and "ids" need more, each keeps its `_PROBES` lowest."""
_PROBES, _SURE_PROBES = 100_000, 50


@dataclass(frozen=True)
class Fingerprints:
    """What a model remembers of its training rows.

    Attributes:
        hashes: Sorted, one for each of the ``rows``. Formats 1 and 2 kept each value once.
            Only where rows may be equal are there more keys than "cells" and "ids".
        columns: Those under the cells. Empty for all that the model read in training.
        chance: The share of made-up rows, with the columns shuffled apart, that match.
        held_out: A digest of the rows that were scored after training, where there were any.
        held_cases: Where a table of counts was divided case by case: those held out of each
            row, in the order of the "target" hashes.
        is_lenient: Cells are hashed in single precision and ids with composed accents, since
            some files hold them so. Formats 1 and 2 took both as they came.
        trained: A digest of the training rows, where they are too many for the usual hashes.
        held_bits: Beside that, a bit for each row of the fitted table: whether it was held out.
    """

    hashes: dict[Key, Hashes]
    rows: int
    id_columns: tuple[str, ...] = ()
    other_columns: tuple[str, ...] = ()
    columns: tuple[str, ...] = ()
    chance: float = 0.0
    held_out: str = ""
    held_cases: Floats = field(default_factory=lambda: np.zeros(0))
    is_lenient: bool = True
    trained: str = ""
    held_bits: NDArray[np.uint8] = field(default_factory=lambda: np.zeros(0, np.uint8))

    @classmethod
    def of(
        cls,
        cells: Floats,
        unread: pd.DataFrame,
        y: pd.Series,
        id_columns: tuple[str, ...],
        is_saved: bool = True,
    ) -> Self:
        """Remember (N, C) cells. ``unread`` holds the same rows' other columns.

        Args:
            is_saved: With a model, whose file must stay small.
        """
        found = cls({}, len(cells), id_columns)
        of_cells = found.of_cells(cells)
        ordered = np.sort(of_cells)
        found = replace(found, chance=float(_among(shuffled_hashes(cells), ordered).mean()))
        keys: list[Key] = ["cells", "ids"] if id_columns else ["cells"]
        # A hash of the outcome gives it away to whoever knows the cells, so it needs a reason.
        if found.is_coarse or (ordered[1:] == ordered[:-1]).any():
            keys += ["places", "target", "rest"]
            found = replace(found, other_columns=tuple(unread.columns))
        most = MOST_HASHES if is_saved else len(keys) * len(cells)
        if len(keys) * len(cells) > most:
            keys = keys[: max(most // len(cells), 1 + bool(id_columns))]
            found = replace(found, trained=hashing.digest(of_cells))
        hashes = {k: np.sort(v) for k, v in found._hash(of_cells, unread, y, keys).items()}
        if is_saved:
            hashes = {k: lowest_hashes(v, len(keys) * len(cells)) for k, v in hashes.items()}
        return replace(found, hashes=hashes)

    @property
    def is_partial(self) -> bool:
        """Whether only some of the training rows have a hash here."""
        return bool(self.trained) and len(self.hashes["cells"]) < self.rows

    @property
    def is_coarse(self) -> bool:
        """Whether the columns hold so few values that rows are often equal by nature."""
        return self.chance > _RARE

    def of_cells(self, cells: Floats) -> Hashes:
        return hashing.hash_singles(cells) if self.is_lenient else hashing.hash_cells(cells)

    def with_held_out(self, cells: Floats) -> Self:
        return replace(self, held_out=hashing.digest(self.of_cells(cells)))

    def with_held_places(self, held: Flags) -> Self:
        """Remember which rows of the fitted table those were, where the hashes could not tell."""
        is_needed = self.trained and len(held) <= MAX_ROWS
        return replace(self, held_bits=np.packbits(held)) if is_needed else self

    def with_held_cases(self, cells: Floats, y: pd.Series, held: Floats) -> Self:
        """Remember how many cases were held out of each of the rows that this was made of."""
        if 3 * self.rows > MOST_HASHES:
            return replace(self.by_digests_alone(), trained=hashing.digest_of(0, 0))
        of_target = hashing.with_values(self.of_cells(cells), y.to_frame())
        order = np.argsort(of_target, kind="stable")
        hashes: dict[Key, Hashes] = {**self.hashes, "target": of_target[order]}
        if self.trained:
            hashes = {"cells": hashes["cells"], "target": hashes["target"]}
        return replace(self, hashes=hashes, held_cases=held[order], trained="")

    def by_digests_alone(self) -> Self:
        """Where a row's cases were divided and that is not on record, no one row can be told."""
        return replace(self, hashes={"cells": self.hashes["cells"][:1]}, chance=1.0)

    def equal(self, cells: Floats, frame: pd.DataFrame) -> Flags:
        """Flag the rows that equal a training row, in their id too where they have one."""
        found = self._hash(self.of_cells(cells), frame, None, list(self.hashes.keys() & {"ids"}))
        key: Key = "ids" if "ids" in found else "cells"
        return np.isin(found[key], self.hashes[key])

    def has_all(self, cells: Floats, frame: pd.DataFrame) -> bool:
        """Say whether each row equals a training row, as far as that can be told."""
        if not self.is_partial:
            return bool(self.equal(cells, frame).all())
        return bool(self.probed(self.of_cells(cells)).all())

    def held(
        self, cells: Floats, frame: pd.DataFrame, y: pd.Series, presumed_new: bool = False
    ) -> np.ndarray | None:
        """Return (N,) flags on the new rows, or each row's new cases. None if it cannot be told.

        Args:
            presumed_new: Take the rows for new ones unless they show otherwise.
        """
        if not self.rows:  # Its trees were trained elsewhere.
            return np.ones(len(cells), dtype=bool) if presumed_new else None
        found = self._hash(self.of_cells(cells), frame, y, list(self.hashes))
        if hashing.digest(found["cells"]) == self.held_out:
            return np.ones(len(cells), dtype=bool)
        if (held := self._by_digest(found["cells"])) is not None:
            return held
        if self.is_partial:
            return self._by_probes(found, presumed_new)
        if len(self.held_cases) and np.array_equal(np.sort(found["target"]), self.hashes["target"]):
            return self.held_cases[np.argsort(np.argsort(found["target"], kind="stable"))]
        if "places" in found and not frame.index.equals(pd.RangeIndex(len(frame))):
            # Rows that kept their labels, and none of them a training row's.
            presumed_new |= not np.isin(found["places"], self.hashes["places"]).any()
        trained = self._find_all(found)
        if trained is None:
            trained = self._find_some(found, presumed_new)
        return None if trained is None else ~trained

    def _by_digest(self, of_cells: Hashes) -> Flags | None:
        """Flag the new rows, if these are just the training rows or the whole table in order."""
        held = np.unpackbits(self.held_bits, count=len(of_cells) * bool(len(self.held_bits)))
        for flags in (np.zeros(len(of_cells), dtype=bool), held.astype(bool)):
            if len(flags) == len(of_cells) and hashing.digest(of_cells[~flags]) == self.trained:
                return flags
        return None

    def probed(self, hashes: Hashes, key: Key = "cells") -> Flags:
        """Say, of each row whose hash is low enough to have been kept, whether it was."""
        kept = self.hashes[key]
        return _among(hashes[hashes <= kept[-1]] if self.is_partial else hashes, kept)

    def _by_probes(self, found: dict[Key, Hashes], presumed_new: bool) -> Flags | None:
        """The rows that can be checked speak for all, where they agree."""
        is_new = np.ones(len(found["cells"]), dtype=bool)
        keys: list[Key] = ["ids", "cells"] if "ids" in found else ["cells"]  # Ids may be renewed.
        for key in keys:
            matches, counts = (
                self.probed(found[key], key),
                np.unique_counts(self.hashes[key]).counts,
            )
            repeats = 1 - (counts == 1).sum() / counts.sum() + 1 / len(counts)
            if (usual := max(repeats, self.chance * (key == "cells"))) > _RARE:
                continue
            equal, probes = int(matches.sum()), len(matches)
            if equal and bdtrc(equal - 1, probes, usual) < _NO_CHANCE:
                return ~is_new if equal == probes >= _SURE_PROBES else None
            presumed_new |= bool(bdtr(equal, probes, _TRAINING_SHARE) < _UNLIKELY)
        return is_new if presumed_new else None

    def _hash(
        self, of_cells: Hashes, frame: pd.DataFrame, y: pd.Series | None, keys: list[Key]
    ) -> dict[Key, Hashes]:
        """Return those of the keys whose columns the table has."""

        def has(names: tuple[str, ...]) -> bool:
            return bool(names) and set(names) <= set(frame.columns)

        found: dict[Key, Hashes] = {"cells": of_cells}
        if "ids" in keys and has(self.id_columns):
            found["ids"] = hashing.with_labels(
                of_cells, frame[list(self.id_columns)], self.is_lenient
            )
        if "places" in keys:
            found["places"] = hashing.with_places(of_cells, frame.index)
        if "target" in keys and y is not None:
            found["target"] = hashing.with_values(of_cells, y.to_frame())
            if "rest" in keys and has(self.other_columns):
                others = frame[list(self.other_columns)]
                found["rest"] = hashing.with_values(found["target"], others)
        return found

    def _find_all(self, found: dict[Key, Hashes]) -> Flags | None:
        """Flag the training rows, if the table holds about all of them and that is no accident."""
        claims = {key: self._claim(found, key) for key in KEYS if key in found}
        missing = {key: self.rows - int(claimed.sum()) for key, claimed in claims.items()}
        complete = [key for key in claims if missing[key] == 0]
        if len(self.hashes["cells"]) == self.rows and not complete:
            complete = [key for key in claims if missing[key] <= (1 - _NEARLY_ALL) * self.rows]
        trained = claims[complete[0] if complete else "cells"]
        if complete and hashing.digest(found["cells"][~trained]) == self.held_out:
            return trained
        if complete and trained.all() and not missing[complete[0]]:
            return trained
        if "ids" in complete or "places" in complete:
            is_sure = True
        elif complete:
            is_sure = self._cannot_fill(complete[0], len(trained), missing[complete[0]])
        else:  # A table lacks the copies that oversampling made of its rows.
            has_each = bool(np.isin(self.hashes["cells"], found["cells"]).all())
            is_sure = has_each and not self.is_coarse
        if not is_sure:
            return None
        copies = self._find_some({key: own[~trained] for key, own in found.items()}, True)
        if copies is not None:
            trained[~trained] = copies
        return trained

    def _find_some(self, found: dict[Key, Hashes], presumed_new: bool) -> Flags | None:
        """Flag the training rows in any other table, where matches are more than chance."""
        if "places" in found and np.isin(found["places"], self.hashes["places"]).all():
            return np.ones(len(found["places"]), dtype=bool)
        keys: list[Key] = ["ids", "cells"] if "ids" in found else ["cells"]  # Ids may be renewed.
        for key in keys:
            matches = np.isin(found[key], self.hashes[key])
            values, counts = np.unique(self.hashes[key], return_counts=True)
            # Only a row that training had once is evidence: common ones come again by nature.
            lone = np.isin(values[counts == 1], found[key]).sum()
            any_match, lone_match = self._match_rates(key, counts)
            if lone and pdtrc(lone - 1, lone_match * len(matches)) < _NO_CHANCE:
                return matches if matches.all() or any_match <= _RARE else None
        if presumed_new or not self._may_be_part(found):
            return np.zeros(len(found["cells"]), dtype=bool)
        return None

    def _may_be_part(self, found: dict[Key, Hashes]) -> bool:
        """Say whether about as many rows equal training rows as in a part of the fitted table."""
        telling: tuple[Key, ...] = ("ids", "target", "cells")
        claimed = self._claim(found, next(key for key in telling if key in found))
        equal = int(claimed.sum())
        is_many = bdtr(equal, len(claimed), _TRAINING_SHARE) > _UNLIKELY
        return equal == self.rows or bool(equal and is_many)

    def _match_rates(self, key: Key, counts: np.ndarray) -> tuple[float, float]:
        """Return how often a new row equals any training row, and at most one that is unique."""
        if key == "ids":  # Another table may number its rows alike, so the cells must agree.
            sizes = np.unique(self.hashes["cells"], return_counts=True)[1]
            pairs = float((sizes * (sizes - 1.0)).sum()) / self.rows**2
            return pairs, 2 * pairs
        # By Good and Turing, rows that come once will come again as often as pairs came.
        lone, pairs = (counts == 1).sum(), (counts == 2).sum()
        any_match = max(self.chance, 1 - lone / self.rows)
        lone_match = max(self.chance * lone / len(counts), 2 * (pairs + pairs**0.5) / self.rows)
        return any_match, 1.25 * lone_match

    def _claim(self, found: dict[Key, Hashes], key: Key) -> Flags:
        """Flag as many rows with each hash as training had, those in their old places first."""
        hashes, kept = found[key], self.hashes[key]
        if len(kept) < self.rows:
            return np.isin(hashes, kept)
        moved = np.zeros(len(hashes), dtype=bool)
        if "places" in found:
            moved = ~np.isin(found["places"], self.hashes["places"])
        order = np.lexsort((moved, hashes))
        ordered = hashes[order]
        earlier = np.arange(len(ordered)) - ordered.searchsorted(ordered)
        claimed = np.empty(len(ordered), dtype=bool)
        claimed[order] = earlier < kept.searchsorted(ordered, "right") - kept.searchsorted(ordered)
        return claimed

    def _cannot_fill(self, key: Key, rows: int, missing: int) -> bool:
        """Say whether so many new rows would hardly match all the training rows but ``missing``."""
        counts = np.unique(self.hashes[key], return_counts=True)[1]
        unfilled = 1 - pdtrc(counts - 1, counts * rows / self.rows).mean()
        return bool(bdtr(min(missing, len(counts)), len(counts), unfilled) < _NO_CHANCE)


def shuffled_hashes(cells: Floats) -> Hashes:
    """Hash made-up rows: some of these, with their columns shuffled apart."""
    some = cells[:: 1 + len(cells) // _SHUFFLED_ROWS]
    return hashing.hash_singles(np.random.default_rng(0).permuted(some, axis=0))


def lowest_hashes(ordered: Hashes, in_all: int) -> Hashes:
    """Return those of some sorted hashes that are kept, where all keys together have so many."""
    return ordered if in_all <= MOST_HASHES else ordered[:_PROBES].copy()


def _among(hashes: Hashes, ordered: Hashes) -> Flags:
    return ordered.take(ordered.searchsorted(hashes), mode="clip") == hashes
