"""A column of text as its distinct values, and the marks that stand for a gap.

Spellings are worked out once for each distinct value, then spread over the rows.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

SPACES = " \t\r\n\v\f\x00\xa0\u2002\u2003\u2007\u2009\u200b\u200e\u200f\u202f\u3000\ufeff"

_SPREADSHEET_ERRORS = (
    "#n/a #na #div/0! #value! #ref! #name? #num! #null! #spill! #calc! #error! #nv #wert! #bezug! "
    "#zahl! #valeur! #nom? #nombre! #n/d #¡valor! #¡div/0! #n/b #н/д #дел/0! #знач! err:502"
)
# No table uses these as answers. The wider list is safe only among numbers and dates.
GAPS = frozenset(["", "#n/a n/a", *f"n/a null (null) nan <na> \\n ? {_SPREADSHEET_ERRORS}".split()])
GAPS_AMONG_VALUES = GAPS | {
    *"na n.a. n.a n/d nd n.d. k.a. none nil nat -nan missing unknown undefined (blank)".split(),  # noqa: SIM905
    *"- -- --- – — . .. ... … * ?? ??? 0000-00-00".split(),  # noqa: SIM905
    *("not available", "not applicable", "no data", "0000-00-00 00:00:00"),
}
TRUE = frozenset("true t yes y 1 wahr ja vrai oui verdadero sí si vero sim waar".split())  # noqa: SIM905
FALSE = frozenset("false f no n 0 falsch nein faux non falso não onwaar nee".split())  # noqa: SIM905


@dataclass(frozen=True)
class DistinctText:
    """``values`` is (distinct,) trimmed text; ``indices`` is (rows,) positions in it."""

    values: pa.Array
    indices: np.ndarray

    @classmethod
    def of(cls, text: pa.Array | pa.ChunkedArray) -> "DistinctText":
        """Encode a column of text. A null becomes the empty string."""
        if isinstance(text, pa.ChunkedArray):
            text = text.combine_chunks()
        encoded = text.dictionary_encode(null_encoding="encode")
        values = pc.utf8_trim(encoded.dictionary.fill_null(""), SPACES)
        return cls(values, encoded.indices.to_numpy())

    @cached_property
    def counts(self) -> np.ndarray:
        """(distinct,) rows that hold each value."""
        return np.bincount(self.indices, minlength=len(self.values))

    def among(self, marks: frozenset[str]) -> np.ndarray:
        """(distinct,) whether each value, in lower case, is one of ``marks``."""
        found = pc.is_in(pc.utf8_lower(self.values), pa.array(list(marks), self.values.type))
        return found.to_numpy(zero_copy_only=False)

    def pick(self, mask: np.ndarray, most: int = 50) -> list[str]:
        """Return the first few values where the (distinct,) ``mask`` holds."""
        return self.values.take(np.flatnonzero(mask)[:most]).to_pylist()


@dataclass(frozen=True)
class Parses:
    """What (distinct,) values mean under each convention, NaN where they make no sense.

    The conventions are decimal marks for numbers, and orders of day, month and year for dates.
    """

    under: dict[str, np.ndarray]
    unit: str = ""

    @cached_property
    def readable(self) -> np.ndarray:
        """Whether some convention reads each value."""
        return np.logical_or.reduce([~np.isnan(read) for read in self.under.values()])

    @cached_property
    def fitting(self) -> list[str]:
        """The conventions that read every readable value."""
        return [way for way, read in self.under.items() if not np.isnan(read[self.readable]).any()]

    def disputed(self, ways: list[str]) -> np.ndarray:
        """Whether these conventions give each value more than one meaning."""
        meanings = np.array([self.under[way] for way in ways])
        return np.fmax.reduce(meanings) > np.fmin.reduce(meanings)

    def settled(self, way: str) -> np.ndarray:
        """Return the values read this way, or where that makes no sense, the way that does."""
        values = self.under[way]
        for other in self.under.values():
            values = np.where(np.isnan(values), other, values)
        return values


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    """Return whether each value matches the whole RE2 ``pattern``."""
    found = pc.match_substring_regex(text, f"^(?:{pattern})$")
    return found.fill_null(False).to_numpy(zero_copy_only=False)


def floats(text: pa.Array, valid: np.ndarray) -> np.ndarray:
    """Convert the ``valid`` values, which are plain numerals, and give NaN for the rest."""
    values = np.full(len(text), np.nan)
    values[valid] = text.filter(valid).cast(pa.float64()).to_numpy()
    return values


def plain_forms(text: pa.Array) -> pa.Array:
    """Turn full-width digits and special spaces into ordinary ones."""
    if pc.all(pc.string_is_ascii(text)).as_py() is False:
        return pc.utf8_normalize(text, "NFKC")
    return text


def as_text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Spell a column of any type with the digits and the zone that it was stored with."""
    kind = column.type
    if not (pa.types.is_duration(kind) or isinstance(kind, pa.BaseExtensionType)):
        with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
            text = column.cast(pa.string())
            if pa.types.is_temporal(kind):
                text = pc.replace_substring_regex(text, r"\.0+($|[-+Z])", r"\1")
                return pc.replace_substring_regex(text, " 00:00:00$", "")
            return text
    cells = [None if pd.isna(cell) else str(cell) for cell in column.to_pandas()]
    return pa.chunked_array([cells], pa.string())
