"""Settle what 1,234 and 03/04/2024 mean in one file."""

from dataclasses import dataclass

import numpy as np

from ntk_core.tables.options import AmbiguityError, ReadOptions
from ntk_core.tables.parsing.cells import Cells, Readings
from ntk_core.wording import quoted

OPTION = {"number": "decimal", "date": "date_order"}


@dataclass(frozen=True)
class Choice:
    """A convention for one column. ``ground`` is set if it decided any value, and says why."""

    way: str
    ground: str = ""


@dataclass(frozen=True)
class Habit:
    """What training showed of a column: its convention, and the power of ten of its median."""

    way: str = ""
    magnitude: int | None = None


class Conventions:
    """Chooses by, in turn: the options, the column, the rest of the file, training, custom."""

    def __init__(self, options: ReadOptions, found: ReadOptions) -> None:
        self._given = {"number": options.decimal, "date": options.date_order}
        self._separator = found.separator
        self._proven: dict[str, set[str]] = {"number": set(), "date": set()}
        self._earlier: dict[str, Choice] = {}

    def witness(self, kind: str, way: str) -> None:
        """Record that some column can be read in this way only."""
        self._proven[kind].add(way)

    def choose(
        self,
        name: str,
        kind: str,
        cells: Cells,
        readings: Readings,
        lines: np.ndarray,
        habit: Habit,
    ) -> Choice:
        """Choose for a column, or raise `AmbiguityError`. Later chunks must agree with it."""
        earlier = self._earlier.get(name)
        open_ways = readings.fitting or list(readings.under)
        disputed = readings.disputed(open_ways)
        if given := self._given[kind]:
            decided = readings.disputed(list(readings.under)).any()
            return Choice(given, "as chosen" if decided else "")
        if not disputed.any():
            choice = Choice(open_ways[0] if len(open_ways) < len(readings.under) else "")
            if earlier and earlier.ground and earlier.way not in open_ways:
                unlike = ~np.isnan(readings.under[choice.way]) & np.isnan(
                    readings.under[earlier.way]
                )
                example = _example(name, cells, unlike, lines)
                problem = f"{example} does not fit the way in which the rows above it were read."
                raise AmbiguityError(problem, OPTION[kind], {choice.way: "the way that fits it"})
        elif earlier and earlier.way in readings.fitting:
            choice = Choice(earlier.way, earlier.ground or "like the rows above")
        elif guess := self._guess(kind, cells, readings, disputed, habit):
            choice = guess
        else:
            first = int(np.argmax(disputed))
            meanings = {
                way: meaning(kind, readings.under[way][first])
                for way in open_ways
                if not np.isnan(readings.under[way][first])
            }
            cause = "No other value says which." if readings.fitting else "The column mixes both."
            problem = f"could be {' or '.join(meanings.values())}. {cause}"
            example = _example(name, cells, np.arange(len(disputed)) == first, lines)
            raise AmbiguityError(f"{example} {problem}", OPTION[kind], meanings)
        if choice.way and not (earlier and earlier.ground):
            self._earlier[name] = choice
        return choice

    def _guess(
        self, kind: str, cells: Cells, readings: Readings, disputed: np.ndarray, habit: Habit
    ) -> Choice | None:
        ways, example = readings.fitting, cells.pick(disputed, 1)[0]
        if not ways:
            return None
        if len(proven := self._proven[kind].intersection(ways)) == 1:
            return Choice(proven.pop(), "like the other columns")
        if kind == "number" and habit.magnitude is not None:
            sizes = {way: np.median(np.abs(readings.under[way][disputed])) for way in ways}
            distance = {way: abs(np.log10(sizes[way]) - habit.magnitude) for way in ways}
            return Choice(min(ways, key=distance.__getitem__), "as in training")
        if habit.way in ways:
            return Choice(habit.way, "as in training")
        if kind == "date":
            return _customary_order(readings, example)
        # Where the comma is the decimal mark, cells are seldom separated by it.
        if self._separator == "," or ("," not in example and self._separator != ";"):
            return Choice(".", "as is usual in such a file")
        if readings.unit in ("$", "£", "¥"):
            return Choice("." if "," in example else ",", "as is usual for money")
        return None


def meaning(kind: str, value: float) -> str:
    """Spell a number or a date so that it cannot be mistaken."""
    if kind == "number":
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4f} (about {value:.0f})"
    day = np.datetime64(int(value), "us").astype("datetime64[D]").item()
    return f"{day.day} {day:%B %Y}" if hasattr(day, "day") else "an impossible date"


def _customary_order(readings: Readings, example: str) -> Choice | None:
    ways = readings.fitting
    if "." in example[:3]:
        return Choice("dmy", "as is usual with dots")
    if "ymd" in ways and len(ways) == 2 and readings.readable.sum() >= 10:
        # Days taken for years scatter the dates over three decades.
        spans = {way: np.ptp(readings.under[way][readings.readable]) for way in ways}
        if 2 * min(spans.values()) < max(spans.values()):
            return Choice(min(ways, key=spans.__getitem__), "which keeps the years together")
    if "ymd" in ways and len(ways) == 2 and "/" in example:
        return Choice(ways[0], "as is usual with slashes")
    return None


def _example(name: str, cells: Cells, mask: np.ndarray, lines: np.ndarray) -> str:
    row = int(np.argmax(mask[cells.codes]))
    value = cells.values[int(cells.codes[row])].as_py()
    return f"In the column {quoted(name)}, {quoted(value)} on line {lines[row]}"
