"""Drop the rows that are not data: blank ones, repeated headers, totals and footnotes."""

import re
from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ntk_core.tables.formats.raw import RowBlock
from ntk_core.tables.parsing.cells import SPACES, matches
from ntk_core.tables.parsing.numbers import read_numbers
from ntk_core.wording import joined, quoted

_TOTAL = (
    r"(?i)\s*(?:(?:grand |sub-? ?)?totals?|sum|summe|gesamt(?:summe)?|zwischensumme|insgesamt|"
    r"totale|totaal|total général|razem|suma|celkem|итого|всего|合計|合计|总计|小計|합계)\s*:?\s*"
)
_SUMMARY = re.compile(rf"{_TOTAL}|average|mean|median|totals? ?[(:].*|total \w+:?")
_FOOTNOTE = re.compile(
    r"(?i)[*#©`]|\(?\d+ (?:rows?|records?)|end of |(?:sources?|notes?|quelle)\b|"
    r"(?:generated|exported|printed|created) "
)
_AMOUNT = re.compile(r"[-+(]?(?:\W{0,2}|[A-Z]{3} ?)\d[\d\s.,'eE+-]*(?:\W{0,3}|[A-Z]{3})|-")
_TAIL = 12


class RowFilter:
    """Filters a table's blocks, and says afterwards what it dropped.

    ``keep_empty`` also keeps empty rows, and a last row with a name and nothing else.
    """

    def __init__(self, names: tuple[str, ...], keep_rows: bool, *, keep_empty: bool) -> None:
        self._names, self._keep_rows, self._keep_empty = names, keep_rows, keep_empty
        self.blank_rows = 0
        self._repeats: list[int] = []
        self._blocks = 0
        self.skipped: dict[int, str] = {}

    def apply(self, blocks: Iterable[RowBlock]) -> Iterator[RowBlock]:
        """Yield the blocks' rows of data, in order. No block is empty."""
        held: RowBlock | None = None
        for block in map(self._without_fillers, blocks):
            if held is not None and len(block) < 2 * _TAIL:
                pairs = zip(held.columns, block.columns, strict=True)
                block = RowBlock(
                    [*map(pa.concat_arrays, pairs)], np.append(held.lines, block.lines)
                )
            elif held is not None and len(held):
                self._blocks += 1
                yield held
            held = block
        if held is not None and len(last := held if self._keep_rows else self._without_tail(held)):
            yield last

    def notes(self) -> list[str]:
        """Return a sentence for each row with something in it that was dropped."""
        notes = []
        if self._repeats:
            notes.append(f"Skipped the repeated header on line {joined(self._repeats)}.")
        lines = sorted(self.skipped)
        notes += [f"Skipped line {line}, {self.skipped[line]}." for line in lines[:_TAIL]]
        if lines[_TAIL:]:
            notes.append(f"Skipped more such rows on lines {joined(lines[_TAIL:])}.")
        return notes

    def _without_fillers(self, block: RowBlock) -> RowBlock:
        blank = _rows_equal_to(block, ("",) * len(self._names))[: 0 if self._keep_empty else None]
        repeats = (
            _rows_equal_to(block, self._names) if sum(map(bool, self._names)) > 1 else blank[:0]
        )
        self.blank_rows += len(blank)
        self._repeats += block.lines[repeats].tolist()
        dropped = [*blank, *repeats, *([] if self._keep_rows else self._subtotals(block))]
        return block.take(np.delete(np.arange(len(block)), dropped)) if dropped else block

    def _subtotals(self, block: RowBlock) -> list[int]:
        """Find rows labelled as totals that are blank wherever the data has words."""
        found = np.flatnonzero(np.any([matches(c, _TOTAL) for c in block.columns[:2]], axis=0))
        if not 0 < len(found) < len(block) / 2:
            return []
        sample = block.take(np.delete(np.arange(len(block)), found)[:50])
        wordy = [c for c, s in zip(block.columns, sample.columns, strict=True) if _is_wordy(s)]
        if len(wordy) < 2:
            return []
        words = np.sum([~matches(c.take(found).fill_null(""), r"\s*") for c in wordy], axis=0)
        for position in found[words <= 1]:
            self.skipped[int(block.lines[position])] = "a row of totals"
        return found[words <= 1].tolist()

    def _without_tail(self, block: RowBlock) -> RowBlock:
        """Empty rows above a total or a footnote are only its spacing, and go with it."""
        end = len(block)
        for position in range(len(block) - 1, max(0, len(block) - _TAIL - 1), -1):
            if end < len(block) and not any(block.row(position)):
                self.blank_rows += 1
            elif what := self._tail_row(block, position):
                self.skipped[int(block.lines[position])] = what
            else:
                break
            end = position
        return block if end == len(block) else block.take(np.arange(end))

    def _tail_row(self, block: RowBlock, position: int) -> str | None:
        row = block.row(position)
        cells = [cell for cell in row if cell] or [""]
        words = [cell for cell in cells if not _AMOUNT.fullmatch(cell)]
        if not words:
            adds_up = len(cells) < len(row) and self._adds_up(block, position, row)
            return "a row of totals" if adds_up else None
        label, column = words[0], block.columns[row.index(words[0])].slice(0, position)
        if pc.any(pc.equal(column, label)).as_py():
            return None
        if _SUMMARY.fullmatch(label) and len(cells) > len(words) == 1:
            return "a row of totals"
        named = sum(map(bool, self._names)) or len(self._names)
        apart = bool((np.diff(block.lines[max(0, position - 3) : position + 1]) > 1).any())
        unlike = not (self._keep_empty or matches(column[-50:], r".*\S \S.*").any())
        odd = " " in label and (apart or unlike)
        sparse = named > 1 and len(cells) <= max(1, named // 3) and label == cells[0]
        if sparse and (_FOOTNOTE.match(label) or (odd and row.index(label) < 2)):
            return f"below the table: {quoted(', '.join(cells))}"
        return None

    def _adds_up(self, block: RowBlock, position: int, row: list[str]) -> bool:
        """Whether each number in the row is the sum of the column above it."""
        if self._blocks or position < 5 or not any(row):
            return False
        for column in (c for c, cell in zip(block.columns, row, strict=True) if cell):
            parses = read_numbers(pc.utf8_trim(column[: position + 1].fill_null(""), SPACES))
            values = np.nan_to_num(parses.settled([*parses.fitting, "."][0]), posinf=0, neginf=0)
            if np.count_nonzero(values) < 4 or not np.isclose(values[:-1].sum(), values[-1], 1e-4):
                return False
        return True


def _rows_equal_to(block: RowBlock, cells: tuple[str, ...]) -> np.ndarray:
    rows = np.arange(len(block))
    for column, cell in zip(block.columns, cells, strict=True):
        if not len(rows):
            break
        text = pc.utf8_trim(column.take(rows).fill_null(""), SPACES)
        rows = rows[pc.equal(text, cell).to_numpy(zero_copy_only=False)]
    return rows


def _is_wordy(column: pa.Array) -> bool:
    return bool(matches(column, r".*\pL.*").mean() > 0.8)
