"""Know a special code that has been through single precision, where 999.9 is 999.9000244140625.

This goes by the value and never by the dtype, since such a column is often widened again.
"""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from ntk_core._typing import Floats

# Codes lie among this many different values at each end of a column.
_OUTERMOST = 20


def as_written(value: float) -> float:
    """Return the shortest decimal that single precision stores as ``value``, if there is one."""
    if value.is_integer() or _in_single(value) != value:
        return value
    return float(str(np.float32(value)))


def with_ends_as_written(distinct: Floats) -> Floats:
    """Return sorted values with the outermost `as_written`, for a search for codes."""
    distinct = distinct.copy()
    for end in (distinct[:_OUTERMOST], distinct[-_OUTERMOST:]):
        end[:] = [as_written(value) for value in end.tolist()]
    return distinct


def stand_ins(codes: Sequence[float], low: float, high: float) -> dict[float, float]:
    """Map what single precision makes of each code to that code.

    99999999 becomes 100000000, which may be a real amount. So a whole number stands in for a code
    only outside the range of the amounts, from ``low`` to ``high``.
    """
    found = {}
    for code in codes:
        single = float(_in_single(code))
        may_be_amount = single == 0 or (single.is_integer() and low <= single <= high)
        if np.isfinite(single) and single not in codes and not may_be_amount:
            found[single] = code
    return found


def rounded_down(decimals: Sequence[float]) -> dict[float, float]:
    """Map what single precision makes of each short decimal to it, where that is less."""
    singles = zip(_in_single(decimals).tolist(), decimals, strict=True)
    return {single: own for single, own in singles if single < own == as_written(single)}


def restored(values: Floats, codes_by_stand_in: Mapping[float, float]) -> Floats:
    for stand_in, code in codes_by_stand_in.items():
        values = np.where(values == stand_in, code, values)
    return values


def with_exact_codes(values: Floats, codes: Sequence[float]) -> Floats:
    """Restore the codes among (rows,) values whose range is not yet known."""
    singles = _in_single(codes)
    if np.array_equal(singles, codes):
        return values
    finite = values[np.isfinite(values)]
    is_single = np.array_equal(_in_single(finite), finite)
    amounts = finite[~np.isin(finite, singles if is_single else codes)]
    low, high = amounts.min(initial=np.inf), amounts.max(initial=-np.inf)
    return restored(values, stand_ins(codes, low, high))


def _in_single(values: float | Iterable[float]) -> Floats:
    with np.errstate(over="ignore", under="ignore"):
        return np.asarray(values, dtype=np.float32).astype(np.float64)
