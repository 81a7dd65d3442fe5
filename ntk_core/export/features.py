"""A model's cells, features and points tables as parts of a program.

The values are not worked out again here. Each is what the encoder gives for a telling cell: a
knot, a level, a code, a gap.

Shapes: S slots of a table.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Sequence
from itertools import count, pairwise

import numpy as np

from ntk_core._typing import Floats
from ntk_core.export.program import Among, Cell, Constant, Expression, Part, Step, choice, formula
from ntk_core.features.columns import UNSEEN, Column, LevelColumn
from ntk_core.features.encoder import Encoder
from ntk_core.features.points import CALENDAR_SIZES, CalendarPart, PointsTable, Slots

_Branches = list[tuple[Expression, Expression]]


class Input:
    """One column of the model. ``number`` tells its steps from those of the others."""

    def __init__(self, column: Column, number: int) -> None:
        self.column = column
        # No name of this form is a keyword, and none holds anything but letters and digits.
        words = re.findall("[a-z0-9]+", column.name.lower()[:24])
        self.name = "_".join([f"c{number}", *words])
        self.cell = Step(self.name, Cell(column))
        if not isinstance(column, LevelColumn) and column.is_format_1:
            infinite = Among(self.cell, (-math.inf, math.inf))
            self.cell = Step(f"{self.name}_finite", choice([(infinite, None)], self.cell))
        self._parts = {
            part: Step(f"{self.name}_{part}", Part(self.cell, part)) for part in CALENDAR_SIZES
        }

    def among(self, cells: Iterable[float]) -> Among:
        return Among(self.cell, tuple(map(self._member, cells)))

    def features(self) -> list[Expression]:
        """Return the column's own features, as `Column.expand` orders them."""
        column = self.column
        if isinstance(column, LevelColumn):
            cells = np.array([*range(len(column.levels)), np.nan, UNSEEN])
            return [self._listed(cells[:-1], x[:-1], x[-1]) for x in column.expand(cells).T]
        cells = np.array([np.nan, *column.codes])
        of_amount = column.expand(np.array([column.median]))[0]
        of_cells = column.expand(cells).T
        features = [self._listed(cells, *own) for own in zip(of_cells, of_amount, strict=True)]
        for i, curve in enumerate(column.curves):
            features[i] = self._line(cells, of_cells[i], curve.knots, curve.values)
        for part, span in column.calendar_slices.items():
            ones = ([(value, 1.0)] for value in range(CALENDAR_SIZES[part]))
            features[span] = [self._by_part(part, column.codes, one, 0.0) for one in ones]
        return features

    def points(self, slots: Slots, points: Floats) -> Expression:
        """Return what a table of (S,) points gives."""
        members = [cell for group in slots.groups for cell in group if not math.isnan(cell)]
        if slots.part:
            own = Slots(groups=slots.groups).read(points[:, None], np.array(members))[0]
            pairs = zip(map(int, members), own.tolist(), strict=True)
            return self._by_part(slots.part, slots.codes, pairs, float(points[-1]))
        cells = np.array([np.nan, *(slots.codes if slots.knots else members)])
        values = slots.read(points[:, None], cells)[0]
        if slots.knots:
            return self._line(cells, values, slots.knots, points[: len(slots.knots)].tolist())
        return self._listed(cells, values, points[-1])

    def _member(self, cell: float) -> Constant:
        if math.isnan(cell):
            return None
        return self.column.levels[int(cell)] if isinstance(self.column, LevelColumn) else cell

    def _cases(self, cells: Floats, values: Floats) -> _Branches:
        groups = _grouped(zip(cells.tolist(), values.tolist(), strict=True))
        return [(self.among(group), value) for value, group in groups.items()]

    def _listed(self, cells: Floats, values: Floats, otherwise: float) -> Expression:
        differs = values != otherwise
        return choice(self._cases(cells[differs], values[differs]), float(otherwise))

    def _line(
        self, cells: Floats, values: Floats, knots: Sequence[float], heights: Sequence[float]
    ) -> Expression:
        """The listed cells have their values. Any other lies on the line through the knots."""
        branches = self._cases(cells, values)
        branches.append((formula("{x} <= {knot}", x=self.cell, knot=knots[0]), heights[0]))
        for (x0, y0), (x1, y1) in pairwise(zip(knots, heights, strict=True)):
            slope = (y1 - y0) / (x1 - x0)
            line = formula("{y0} + {slope} * ({x} - {x0})", y0=y0, slope=slope, x=self.cell, x0=x0)
            branches.append((formula("{x} < {knot}", x=self.cell, knot=x1), line if slope else y0))
        return choice(branches, heights[-1])

    def _by_part(
        self,
        part: CalendarPart,
        codes: Sequence[float],
        values: Iterable[tuple[float, float]],
        otherwise: float,
    ) -> Expression:
        branches: _Branches = [(self.among(codes), otherwise)] if codes else []
        for value, group in _grouped(values).items():
            branches.append((Among(self._parts[part], tuple(group)), value))
        return choice(branches, otherwise)


def inputs_of(encoder: Encoder) -> list[Input]:
    return [Input(column, number) for number, column in enumerate(encoder.columns, 1)]


def feature_steps(inputs: Sequence[Input]) -> list[Step]:
    """Return a step for each of the encoder's features, in its order."""
    features = ((own.name, feature) for own in inputs for feature in own.features())
    return [Step(f"{name}_feature_{i}", value) for i, (name, value) in enumerate(features, 1)]


def points_steps(
    inputs: Sequence[Input], tables: Sequence[PointsTable]
) -> dict[PointsTable, list[Step]]:
    """Return a step for each number in a slot of each table."""
    numbers, steps = count(1), {}
    for table in tables:
        own = inputs[table.at]
        values = (own.points(table.slots, points) for points in table.points.T)
        steps[table] = [Step(f"{own.name}_points_{next(numbers)}", value) for value in values]
    return steps


def _grouped(pairs: Iterable[tuple[float, float]]) -> dict[float, list[float]]:
    """Gather the cells of ``(cell, value)`` pairs by their value."""
    groups: dict[float, list[float]] = {}
    for cell, value in pairs:
        groups.setdefault(value, []).append(cell)
    return groups
