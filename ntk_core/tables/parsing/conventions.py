"""Settle what 1,234, 03/04/2024 and a share of 0.12 mean in one file."""

from dataclasses import dataclass

import numpy as np

from ntk_core.tables.options import AmbiguityError, ReadOptions
from ntk_core.tables.parsing.cells import DistinctText, Parses
from ntk_core.tables.schema import ColumnReading, magnitude_of
from ntk_core.wording import quoted

OPTION = {"number": "decimal", "date": "date_order"}


@dataclass(frozen=True)
class Convention:
    """A convention for one column. ``ground`` is set if it decided any value, and says why."""

    way: str
    ground: str = ""


class Conventions:
    """Chooses by, in turn: the options, the column, the rest of the file, training, custom."""

    def __init__(self, options: ReadOptions, found: ReadOptions) -> None:
        self._given = {"number": options.decimal, "date": options.date_order}
        self._separator, self._shares = found.separator, options.shares
        self._scales: dict[tuple[str, str], float] = {}
        self._proven: dict[str, set[str]] = {"number": set(), "date": set()}
        self._earlier: dict[str, Convention] = {}

    def witness(self, kind: str, way: str) -> None:
        """Record that some column can be read in this way only."""
        self._proven[kind].add(way)

    def choose(
        self,
        name: str,
        kind: str,
        cells: DistinctText,
        parses: Parses,
        lines: np.ndarray,
        trained: ColumnReading | None,
    ) -> Convention:
        """Choose for a column, or raise `AmbiguityError`. Later chunks must agree with it."""
        earlier = self._earlier.get(name)
        open_ways = parses.fitting or list(parses.under)
        disputed = parses.disputed(open_ways)
        if given := self._given[kind]:
            decided = parses.disputed(list(parses.under)).any()
            return Convention(given, "as chosen" if decided else "")
        if not disputed.any():
            choice = Convention(open_ways[0] if len(open_ways) < len(parses.under) else "")
            if earlier and earlier.ground and earlier.way not in open_ways:
                unlike = ~np.isnan(parses.under[choice.way]) & np.isnan(parses.under[earlier.way])
                example = _example(name, cells, unlike, lines)
                problem = f"{example} does not fit the way in which the rows above it were read."
                raise AmbiguityError(problem, OPTION[kind], {choice.way: "the way that fits it"})
        elif earlier and earlier.way in parses.fitting:
            choice = Convention(earlier.way, earlier.ground or "like the rows above")
        elif guess := self._guess(kind, cells, parses, disputed, trained):
            choice = guess
        else:
            first = int(np.argmax(disputed))
            meanings = {
                way: meaning(kind, parses.under[way][first])
                for way in open_ways
                if not np.isnan(parses.under[way][first])
            }
            cause = "No other value says which." if parses.fitting else "The column mixes both."
            problem = f"could be {' or '.join(meanings.values())}. {cause}"
            example = _example(name, cells, np.arange(len(disputed)) == first, lines)
            raise AmbiguityError(f"{example} {problem}", OPTION[kind], meanings)
        if choice.way and not (earlier and earlier.ground):
            self._earlier[name] = choice
        return choice

    def share_scale(self, values: np.ndarray, unit: str, trained: ColumnReading) -> float:
        """Return the factor that turns fractions into the percentages of training, or back."""
        size, usual, key = magnitude_of(values), trained.magnitude, (trained.name, unit)
        if {unit, trained.unit} != {"", "%"} or size is None:
            return 1
        if key in self._scales:
            return self._scales[key]
        if unit == "%":
            scale = 0.01 if usual is not None and (usual < 0 or usual == 0 < size) else 1
        elif self._shares:
            scale = 100 if self._shares == "fraction" else 1
        elif usual is None or size >= usual or np.nanmedian(np.abs(values)) > 1:
            scale = 1
        else:
            value = values[np.abs(values) > 0][0]
            meanings = {"fraction": f"{value * 100:.6g}%", "percent": f"{value:.6g}%"}
            problem = (
                f"In the column {quoted(trained.name)}, training had percentages, and "
                f"{value:.6g} could be {' or '.join(meanings.values())}."
            )
            raise AmbiguityError(problem, "shares", meanings)
        return self._scales.setdefault(key, scale)

    def _guess(
        self,
        kind: str,
        cells: DistinctText,
        parses: Parses,
        disputed: np.ndarray,
        trained: ColumnReading | None,
    ) -> Convention | None:
        ways, example = parses.fitting, cells.pick(disputed, 1)[0]
        if not ways:
            return None
        if len(proven := self._proven[kind].intersection(ways)) == 1:
            return Convention(proven.pop(), "like the other columns")
        if kind == "number" and trained and trained.magnitude is not None:
            sizes = {way: np.median(np.abs(parses.under[way][disputed])) for way in ways}
            distance = {way: abs(np.log10(sizes[way]) - trained.magnitude) for way in ways}
            return Convention(min(ways, key=distance.__getitem__), "as in training")
        if trained and trained.convention in ways:
            return Convention(trained.convention, "as in training")
        if kind == "date":
            return _customary_order(parses, example)
        # Where the comma is the decimal mark, cells are seldom separated by it.
        if self._separator == "," or ("," not in example and self._separator != ";"):
            return Convention(".", "as is usual in such a file")
        if parses.unit in ("$", "£", "¥"):
            return Convention("." if "," in example else ",", "as is usual for money")
        return None


def meaning(kind: str, value: float) -> str:
    """Spell a number or a date so that it cannot be mistaken."""
    if kind == "number":
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4f} (about {value:.0f})"
    day = np.datetime64(int(value), "us").astype("datetime64[D]").item()
    return f"{day.day} {day:%B %Y}" if hasattr(day, "day") else "an impossible date"


def _customary_order(parses: Parses, example: str) -> Convention | None:
    ways = parses.fitting
    if "." in example[:3]:
        return Convention("dmy", "as is usual with dots")
    if "ymd" in ways and len(ways) == 2 and parses.readable.sum() >= 10:
        # Days taken for years scatter the dates over three decades.
        spans = {way: np.ptp(parses.under[way][parses.readable]) for way in ways}
        if 2 * min(spans.values()) < max(spans.values()):
            return Convention(min(ways, key=spans.__getitem__), "which keeps the years together")
    if "ymd" in ways and len(ways) == 2 and "/" in example:
        return Convention(ways[0], "as is usual with slashes")
    return None


def _example(name: str, cells: DistinctText, mask: np.ndarray, lines: np.ndarray) -> str:
    row = int(np.argmax(mask[cells.indices]))
    value = cells.values[int(cells.indices[row])].as_py()
    return f"In the column {quoted(name)}, {quoted(value)} on line {lines[row]}"
