"""Keep only the slots that enough training rows stand behind.

Shapes: S slots.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ntk_core._typing import Floats
from ntk_core.errors import InputError
from ntk_core.features.columns import NumberColumn
from ntk_core.features.points import Slots, TableKey
from ntk_core.features.printing import band_texts
from ntk_core.training.readable.tally import Tally
from ntk_core.wording import counted, quoted


@dataclass(frozen=True, eq=False)
class Support:
    """Each entry needs ``least`` rows or, where the weights ``are_counts``, so many cases."""

    least: int
    tallies: Mapping[TableKey, Tally]
    are_counts: bool = False

    @property
    def total(self) -> float:
        return float(self._rows(self.tallies[0, None]).sum())

    def counts(self, at: int, slots: Slots) -> Floats:
        """Return each slot's rows, (S,): those nearest to it or their parts, whichever is less.

        Where a bin holds several values, each row is taken to have the one that counts least.
        """
        tally = self.tallies[at, slots.part]
        (first, least), (slot, most) = map(slots.locate, (tally.lowest, tally.values))
        rows, size = self._rows(tally), len(slots)
        nearest = slot + (most > 0.5)
        near = np.bincount(nearest, rows * (nearest == first + (least > 0.5)), size)
        inside = rows * (first == slot)
        onward = np.roll(np.bincount(slot, inside * least, size), 1)
        return np.minimum(near, np.bincount(slot, inside * (1 - most), size) + onward).round(3)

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

    def _rows(self, tally: Tally) -> Floats:
        return tally.count if self.are_counts else tally.rows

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
