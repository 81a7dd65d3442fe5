"""Keep only the slots that enough training rows stand behind.

Shapes: N rows, C columns, S slots.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ntk_core._typing import Floats
from ntk_core.errors import InputError
from ntk_core.features.columns import NumberColumn
from ntk_core.features.points import Slots
from ntk_core.features.printing import band_texts
from ntk_core.wording import counted, quoted


@dataclass(frozen=True, eq=False)
class Support:
    """All (N, C) training ``cells``, each standing for so many (N,) ``rows``."""

    least: int
    cells: Floats
    rows: Floats

    def counts(self, at: int, slots: Slots) -> Floats:
        """Return each slot's rows, (S,): those nearest to it or their parts, whichever is less."""
        slot, onward = slots.locate(self.cells[:, at])
        nearest = np.bincount(slot + (onward > 0.5), self.rows, len(slots))
        return np.minimum(nearest, slots.totals(self.cells[:, at], self.rows)).round(6)

    def leaves_rest_out(self, at: int, slots: Slots) -> bool:
        """Whether the last slot has too few rows for points of its own."""
        return bool(self.least and self.counts(at, slots)[-1] < self.least)

    def kept(self, at: int, slots: Slots, order: tuple[float, ...] = ()) -> Slots:
        """Drop thin knots and groups. A thin level in an ``order`` joins its neighbour."""
        if not self.least:
            return slots
        slots = self._ordered_levels(at, self._amounts(at, slots), order)
        counts = self.counts(at, slots)[len(slots.knots) : -1]
        groups = (own for own, n in zip(slots.groups, counts, strict=True) if n >= self.least)
        return replace(slots, groups=tuple(groups))

    def require_bands(self, at: int, slots: Slots, column: NumberColumn) -> None:
        """Refuse bands that the analyst gave, where one has too few rows."""
        counts = self.counts(at, slots)[: len(slots.knots)]
        if counts.min() < self.least:
            band = band_texts(column, slots.edges)[counts.argmin()]
            raise InputError(
                f'The band "{band}" of {quoted(column.name)} has '
                f"{counted(round(counts.min()), 'training row')}, and an entry is to have at least "
                f"{self.least:,}. Move its edge, or ask for fewer rows."
            )

    def _amounts(self, at: int, slots: Slots) -> Slots:
        while slots.knots:
            counts = self.counts(at, slots)[: len(slots.knots)]
            if counts.min() >= self.least:
                break
            gone = int(counts.argmin())
            if slots.is_banded and len(counts) > 1:
                # A band joins the one below by losing its edge, or takes in the one above.
                gone = max(gone, _thinner_neighbour(counts, gone))
            knots = slots.knots[:gone] + slots.knots[gone + 1 :]
            slots = replace(slots, knots=knots, is_banded=slots.is_banded and bool(knots))
        return slots

    def _ordered_levels(self, at: int, slots: Slots, order: tuple[float, ...]) -> Slots:
        while order:
            places = list(dict.fromkeys(slots.locate(np.array(order))[0].tolist()))
            counts = self.counts(at, slots)[places]
            if len(places) == 1 or counts.min() >= self.least:
                break
            thin = int(counts.argmin())
            gone, kept = places[thin], places[_thinner_neighbour(counts, thin)]
            groups = dict(enumerate(slots.groups))
            groups[kept] += groups.pop(gone)
            slots = replace(slots, groups=tuple(groups.values()))
        return slots


def _thinner_neighbour(counts: Floats, at: int) -> int:
    return min((i for i in (at - 1, at + 1) if 0 <= i < len(counts)), key=counts.__getitem__)
