"""A model's cells, features and points tables as parts of a program.

The values are not worked out again here. Each is what the encoder gives for a telling cell: a
knot, a level, a code, a gap.

Shapes: S slots of a table.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

import numpy as np

from ntk_core._typing import Floats
from ntk_core.export.program import (
    Among,
    Cell,
    Constant,
    Day,
    Expression,
    Part,
    Step,
    choice,
    formula,
    plain_name,
    short,
)
from ntk_core.features.columns import UNSEEN, Column, LevelColumn
from ntk_core.features.encoder import Encoder
from ntk_core.features.points import CALENDAR_SIZES, CalendarPart, Slots

Printer = Callable[[float], Expression]
"""Writes an amount of points as the card prints it."""

_Branches = list[tuple[Expression, Expression]]
_LINE = "{y0} + ({y1} - {y0}) * ({x} - {x0}) / ({x1} - {x0})"


class Input:
    """One column of the model. ``number`` names one whose name has no plain letter."""

    def __init__(self, column: Column, number: int) -> None:
        self.column = column
        self.name = plain_name(column.name, f"column_{number}")
        self.cell = Step(f"value_{self.name}", Cell(column))
        if not isinstance(column, LevelColumn) and column.is_format_1:
            infinite = Among(self.cell, (-math.inf, math.inf))
            self.cell = Step(f"finite_{self.name}", choice([(infinite, None)], self.cell))
        self._parts = {
            part: Step(f"{part}_of_{self.name}", Part(self.cell, part)) for part in CALENDAR_SIZES
        }

    def among(self, cells: Iterable[float]) -> Among:
        return Among(self.cell, tuple(map(self._member, cells)))

    def features(self) -> list[Expression]:
        """Return the column's own features, as `Column.expand` orders them."""
        column = self.column
        if isinstance(column, LevelColumn):
            cells = np.array([*range(len(column.levels)), np.nan, UNSEEN])
            return [self._listed(cells[:-1], x[:-1], x[-1], float) for x in column.expand(cells).T]
        cells = np.array([np.nan, *column.codes])
        of_amount = column.expand(np.array([column.median]))[0]
        of_cells = column.expand(cells).T
        features = [
            self._listed(cells, x, rest, float) for x, rest in zip(of_cells, of_amount, strict=True)
        ]
        for i, curve in enumerate(column.curves):
            features[i] = self._line(cells, of_cells[i], curve.knots, curve.values, float)
        for part, span in column.calendar_slices.items():
            ones = ([(value, 1.0)] for value in range(CALENDAR_SIZES[part]))
            features[span] = [self._by_part(part, column.codes, one, 0.0, float) for one in ones]
        return features

    def points(self, slots: Slots, points: Floats, printed: Printer = float) -> Expression:
        """Return what a table of (S,) points gives."""
        members = [cell for group in slots.groups for cell in group if not math.isnan(cell)]
        if slots.part:
            own = Slots(groups=slots.groups).read(points[:, None], np.array(members))[0]
            pairs = zip(map(int, members), own.tolist(), strict=True)
            return self._by_part(slots.part, slots.codes, pairs, points[-1], printed)
        cells = np.array([np.nan, *(slots.codes if slots.knots else members)])
        values = slots.read(points[:, None], cells)[0]
        if not slots.knots:
            return self._listed(cells, values, points[-1], printed)
        heights = points[: len(slots.knots)].tolist()
        if slots.is_banded:
            return self._bands(cells, values, slots.edges, heights, printed)
        return self._line(cells, values, slots.knots, heights, printed)

    def _member(self, cell: float) -> Constant:
        if math.isnan(cell):
            return None
        if isinstance(self.column, LevelColumn):
            return self.column.levels[int(cell)]
        return Day(cell) if self.column.kind == "date" else short(cell)

    def _under(self, cell: float) -> Expression:
        return formula("{x} < {end}", x=self.cell, end=self._member(cell))

    def _cases(self, cells: Floats, values: Floats, printed: Printer) -> _Branches:
        groups = _grouped(zip(cells.tolist(), values.tolist(), strict=True))
        return [(self.among(group), printed(value)) for value, group in groups.items()]

    def _listed(
        self, cells: Floats, values: Floats, otherwise: float, printed: Printer
    ) -> Expression:
        differs = values != otherwise
        return choice(self._cases(cells[differs], values[differs], printed), printed(otherwise))

    def _bands(
        self,
        cells: Floats,
        values: Floats,
        edges: Sequence[float],
        heights: Sequence[float],
        printed: Printer,
    ) -> Expression:
        """The listed cells have their values. Any other has the height of its band."""
        branches = self._cases(cells, values, printed)
        for edge, height in zip(edges, heights, strict=False):
            branches.append((self._under(edge), printed(height)))
        return choice(branches, printed(heights[-1]))

    def _line(
        self,
        cells: Floats,
        values: Floats,
        knots: Sequence[float],
        heights: Sequence[float],
        printed: Printer,
    ) -> Expression:
        """The listed cells have their values. Any other lies on the line through the knots."""
        branches = self._cases(cells, values, printed)
        branches.append((self._under(knots[0]), printed(heights[0])))
        for (x0, y0), (x1, y1) in pairwise(zip(knots, heights, strict=True)):
            ends = {"x0": self._member(x0), "x1": self._member(x1)}
            line = formula(_LINE, x=self.cell, y0=printed(y0), y1=printed(y1), **ends)
            branches.append((self._under(x1), printed(y0) if y0 == y1 else line))
        return choice(branches, printed(heights[-1]))

    def _by_part(
        self,
        part: CalendarPart,
        codes: Sequence[float],
        values: Iterable[tuple[float, float]],
        otherwise: float,
        printed: Printer,
    ) -> Expression:
        branches: _Branches = [(self.among(codes), printed(otherwise))] if codes else []
        for value, group in _grouped(values).items():
            branches.append((Among(self._parts[part], tuple(group)), printed(value)))
        return choice(branches, printed(otherwise))


def inputs_of(encoder: Encoder) -> list[Input]:
    return [Input(column, number) for number, column in enumerate(encoder.columns, 1)]


def feature_steps(inputs: Sequence[Input]) -> list[Step]:
    """Return a step for each of the encoder's features, in its order."""
    features = ((own.name, feature) for own in inputs for feature in own.features())
    return [Step(f"feature_{i}_{name}", value) for i, (name, value) in enumerate(features, 1)]


def _grouped(pairs: Iterable[tuple[float, float]]) -> dict[float, list[float]]:
    """Gather the cells of ``(cell, value)`` pairs by their value."""
    groups: dict[float, list[float]] = {}
    for cell, value in pairs:
        groups.setdefault(value, []).append(cell)
    return groups
