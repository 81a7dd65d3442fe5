"""The saved form of columns and points tables."""

from __future__ import annotations

from numbers import Real
from typing import Any

import numpy as np

from ntk_core.features.columns import Column, Curve, LevelColumn, NumberColumn
from ntk_core.features.points import PointsTable, Slots


def write_column(column: Column, version: int) -> dict[str, Any]:
    if isinstance(column, LevelColumn):
        return {
            "name": column.name,
            "kind": column.kind,
            "levels": column.levels,
            "shares": column.shares,
            "gap_share": column.gap_share,
        } | ({"order": column.order} if version >= 2 else {})
    added = {
        "codes": [*map(write_code, column.codes)],
        "code_shares": column.code_shares,
        "unit": column.unit,
        "is_format_1": column.is_format_1,
        "are_labels": column.are_labels,
        "calendar": column.calendar,
    } | ({"is_exposure": True} if column.is_exposure else {})
    return {
        "name": column.name,
        "kind": column.kind,
        "curves": [{"knots": curve.knots, "values": curve.values} for curve in column.curves],
        "median": column.median,
        "gap_share": column.gap_share,
        "is_whole": column.is_whole,
    } | (added if version >= 2 else {})


def read_column(saved: dict[str, Any]) -> Column:
    name, kind, gap_share = saved["name"], saved["kind"], saved["gap_share"]
    if kind == "level":
        levels, shares = tuple(saved["levels"]), tuple(saved["shares"])
        return LevelColumn(name, kind, levels, shares, gap_share, tuple(saved.get("order", ())))
    return NumberColumn(
        name=name,
        kind=kind,
        curves=tuple(Curve(tuple(c["knots"]), tuple(c["values"])) for c in saved["curves"]),
        median=saved["median"],
        gap_share=gap_share,
        is_whole=saved["is_whole"],
        codes=tuple(map(float, saved.get("codes", ()))),
        code_shares=tuple(saved.get("code_shares", ())),
        unit=saved.get("unit", ""),
        is_format_1=saved.get("is_format_1", True),
        are_labels=saved.get("are_labels", False),
        calendar=tuple(saved.get("calendar", ())),
        is_exposure=saved.get("is_exposure", False),
    )


def write_table(table: PointsTable) -> dict[str, Any]:
    slots = table.slots
    return {
        "column": table.at,
        "knots": slots.knots,
        "groups": [[*map(write_code, group)] for group in slots.groups],
        "part": slots.part,
        "codes": [*map(write_code, slots.codes)],
        "points": table.points,
    } | ({"is_banded": True} if slots.is_banded else {})


def read_table(saved: dict[str, Any]) -> PointsTable:
    groups = tuple(tuple(map(float, group)) for group in saved["groups"])
    codes, is_banded = tuple(map(float, saved["codes"])), saved.get("is_banded", False)
    slots = Slots(tuple(saved["knots"]), groups, saved["part"], codes, is_banded)
    points = np.asarray_chkfinite(saved["points"], dtype=np.float64).reshape(len(slots), -1)
    return PointsTable(saved["column"], slots, points)


def write_code(code: Any) -> Any:
    """JSON holds neither dates nor infinities, and their text means the same."""
    return code if isinstance(code, Real) and np.isfinite(float(code)) else str(code)
