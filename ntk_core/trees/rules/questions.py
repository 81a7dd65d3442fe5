"""A ramp in words. Its `Question.text` is the gate itself, and restates nothing.

Shapes: N rows, C columns, S slots.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from string import ascii_uppercase

import numpy as np

from ntk_core._typing import Flags, Floats
from ntk_core.features.columns import NumberColumn
from ntk_core.features.encoder import Encoder
from ntk_core.features.printing import round_cell
from ntk_core.gp.table_tree import Gate, Ramp, TableTree
from ntk_core.trees.rules.points import CALENDAR_NAMES, Case, PrintedTable
from ntk_core.wording import either, number_text

NEARLY = 0.9
"""In short wordings, a value counts as a yes or a no from this share on."""

_MOST_NAMED = 4
_FEW_VALUES = 12
# An answer is typical with this share of the rows, or with so many.
_TYPICAL_SHARE, _TYPICAL_ROWS = 0.05, 200


@dataclass(frozen=True, eq=False)
class Question:
    """One gate of a tree, under the letter by which the card refers to it.

    Attributes:
        nearly: How far a value must go to be named as a no, and as a yes.
    """

    letter: str
    gate: Ramp
    printed: PrintedTable
    nearly: tuple[float, float] = (NEARLY, NEARLY)

    @property
    def name(self) -> str:
        return self.printed.name

    @property
    def is_plain(self) -> bool:
        """Whether it lists only what is yes and what is no, with no share to estimate."""
        return self.gate.is_direct and bool(np.isin(self.shares[:-1], (0, 1)).all())

    def goes_left(self, cells: Floats) -> Flags:
        """Flag the rows of (N, C) cells that go at least half way to yes."""
        return self.gate.share(cells) >= 0.5

    def text(self) -> str:
        if self.gate.is_direct:
            return self.printed.text()
        return f"points from {self.name}: {self.ramp_text}"

    @property
    def ramp_text(self) -> str:
        return f"no at {number_text(self.gate.no)} → yes at {number_text(self.gate.yes)}"

    def condition(self, left: bool = True) -> str:
        """Name what gives a yes, or a no, as in "age ≥ 27"."""
        answer = self.answer(left)
        return (
            f"{self.name} {answer}"
            if answer.startswith(("≤", "≥", "<"))
            else f"{self.name} is {answer}"
        )

    def answer(self, left: bool) -> str:
        """Name the values that go ``nearly`` all the way."""
        printed, is_end = self.printed, self.ends(left)
        named = list(self._stretches(is_end[: len(printed.knots)]))
        for case in printed.groups:
            slot = np.flatnonzero(printed.table.points[:-1, 0] == case.points[0])[-1:]
            if case is not printed.rest_case and is_end[slot].any():
                named += case.values
        if part := printed.table.slots.part:
            named = [name for name in CALENDAR_NAMES[part] if name in named] or named
        if is_end[-1]:
            named.append("unlisted")
        return either(named, _MOST_NAMED)

    def ends(self, left: bool) -> Flags:
        """Flag those values' slots, (S,). Where none goes that far, flag the furthest."""
        shares = self.shares if left else 1 - self.shares
        if not self.printed.has_unlisted_rows:
            shares = np.append(shares[:-1], -1)
        return shares >= min(self.nearly[left], shares.max())

    def is_named(self, cells: Floats, left: bool) -> Flags:
        """Flag the rows of (N, C) cells that `condition` names."""
        table, is_end = self.printed.table, self.ends(left)
        slot, onward = table.slots.locate(cells[:, table.at])
        return is_end[slot] & is_end[slot + (onward > 0)]

    def typical(self, cells: Floats) -> Question:
        """Return the same question, with answers widened until enough of these rows give them."""
        enough = min(_TYPICAL_SHARE * len(cells), _TYPICAL_ROWS)
        thin = [left for left in (False, True) if self.is_named(cells, left).sum() < enough]
        wider = self._with_knots_among(cells) if thin else self
        for left in thin:
            shares, of_rows = (
                own if left else 1 - own for own in (wider.shares, self.gate.share(cells))
            )
            for share in np.unique(shares[shares > of_rows.mean()])[::-1].tolist():
                no, yes = wider.nearly
                wider = replace(wider, nearly=(no, share) if left else (share, yes))
                if wider.is_named(cells, left).sum() >= enough:
                    break
        return wider

    @cached_property
    def shares(self) -> Floats:
        """Each slot's share of yes, (S,)."""
        slope, bias = self.gate.line
        return self.gate.squash(slope * self.printed.table.points[:, 0] + bias)

    def share_of(self, case: Case) -> float:
        slope, bias = self.gate.line
        return float(np.clip(slope * case.points[0] + bias, 0, 1))

    @property
    def cut(self) -> float | None:
        """The one amount at which the answer is even, if there is just one."""
        column, knots = self.printed.column, self.printed.table.slots.knots
        leads = self.shares[: len(knots)] - 0.5
        crossings = np.flatnonzero(np.diff(leads >= 0))
        if column.kind == "level" or self.printed.is_banded or len(crossings) != 1:
            return None
        (i,) = crossings
        run = knots[i + 1] - knots[i]
        exact = knots[i] + run * leads[i] / (leads[i] - leads[i + 1])
        if np.isclose(leads[i : i + 2], 0).any():
            return knots[i + int(np.isclose(leads[i + 1], 0))]
        return float(np.ceil(exact)) if column.is_whole else round_cell(column, exact, run / 20)

    def _with_knots_among(self, cells: Floats) -> Question:
        """Add knots at round quantiles, which leaves the line as it is."""
        table, column = self.printed.table, self.printed.column
        if table.slots.is_banded:
            return self
        if not isinstance(column, NumberColumn) or len(knots := table.slots.knots) < 2:
            return self
        amounts = column.amounts(cells[:, table.at])
        if not len(amounts := amounts[~np.isnan(amounts)].clip(knots[0], knots[-1])):
            return self
        quantiles = np.quantile(amounts, np.arange(1, 20) / 20, method="nearest").tolist()
        slack = (quantiles[-1] - quantiles[0]) / 50
        added = {round_cell(column, value, slack) if slack else value for value in quantiles}
        finer = sorted({*knots, *(added - set(column.codes))})
        line = table.slots.read(table.points, np.array(finer)).T
        points = np.vstack([line, table.points[len(knots) :]])
        table = replace(table, slots=replace(table.slots, knots=tuple(finer)), points=points)
        gate, printed = replace(self.gate, tables=(table,)), replace(self.printed, table=table)
        return replace(self, gate=gate, printed=printed)

    def _stretches(self, is_end: Flags) -> Iterator[str]:
        printed = self.printed
        words = [case.values[0] for case in printed.knots]
        column, knots = printed.column, printed.table.slots.knots
        ends: tuple[float, ...] = ()
        if column.kind == "number" and column.is_whole:
            # These stand alone: "weekday ≤ 0" would puzzle.
            is_short = column.high - column.low < _FEW_VALUES
            ends = (column.low, column.high) if is_short else (0,) * (column.low == 0)
        before, after = ("up to", "from") if printed.column.kind == "date" else ("≤", "≥")
        for flagged, run in groupby(range(len(words)), is_end.__getitem__):
            places = list(run)
            first, last = places[0], places[-1]
            if not flagged:
                continue
            if len(places) == len(words):
                yield "any amount"
            elif printed.is_banded:
                yield self._bands(first, last)
            elif first == last and (0 < first < len(words) - 1 or knots[first] in ends):
                yield words[first]
            elif first == 0:
                yield f"{before} {words[last]}"
            elif last == len(words) - 1:
                yield f"{after} {words[first]}"
            else:
                yield f"{words[first]} to {words[last]}"

    def _bands(self, first: int, last: int) -> str:
        """Name a run of bands that is not all of them."""
        edges = list(map(self.printed.word, self.printed.table.slots.knots))
        is_date = self.printed.column.kind == "date"
        if first == 0:
            return f"{'before' if is_date else '<'} {edges[last + 1]}"
        if last == len(edges) - 1:
            return f"{'from' if is_date else '≥'} {edges[first]}"
        return f"{edges[first]} to {'before' if is_date else 'under'} {edges[last + 1]}"


def questions_of(tree: TableTree, encoder: Encoder) -> dict[int, Question]:
    """Return each node's question."""
    found: dict[Gate, Question] = {}
    for place, gate in enumerate(tree.questions):
        assert isinstance(gate, Ramp)
        (table,) = gate.tables
        printed = PrintedTable(encoder.columns[table.at], table, gate.is_direct)
        rounds, letter = divmod(place, len(ascii_uppercase))
        found[gate] = Question(ascii_uppercase[letter] * (rounds + 1), gate, printed)
    return {node: found[gate] for node, gate in zip(tree.shape.children, tree.gates, strict=True)}
