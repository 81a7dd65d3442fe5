"""Show a table's profile: its size, its warnings, its columns and its first rows."""

import pandas as pd
import streamlit as st

from app.widgets import literal, show_chart
from ntk_core.figures.columns import distribution_chart
from ntk_core.tables.exposure import EXPOSURE
from ntk_core.tables.profile import ColumnProfile, Profile
from ntk_core.tables.reading import Table
from ntk_core.tables.screening import PROTECTED, WEIGHTS
from ntk_core.wording import counted, joined

_MOST_REASONS = 6
_MOST_ROWS = 40
_PREVIEW_ROWS = 100
_PREVIEW_COLUMNS = 200


def show_size(profile: Profile) -> None:
    size = f"{counted(profile.rows, 'row')} and {counted(len(profile.columns), 'column')}."
    if profile.target is not None:
        size += f" **{literal(profile.target)}** is predicted from {len(profile.used):,} of them."
    st.markdown(size)


def show_warnings(profile: Profile) -> None:
    for warning in profile.warnings:
        st.warning(literal(warning), icon=":material/warning:")
    reasons: dict[str, list[str]] = {}
    for column in profile.columns:
        if column.set_aside not in ("", EXPOSURE):
            reasons.setdefault(column.set_aside, []).append(column.name)
    if reasons:
        lines = [
            f"- **{literal(joined(names))}**. {literal(why)}" for why, names in reasons.items()
        ]
        more = ["- And more: see the table of columns."] if len(lines) > _MOST_REASONS else []
        st.info(
            "\n".join(["The model does not use:", *lines[:_MOST_REASONS], *more]),
            icon=":material/block:",
        )


def show_columns(profile: Profile) -> None:
    st.subheader("Columns", anchor=False)
    rows = profile.frame().drop(columns="Set aside")
    names = {"": "Input", PROTECTED: "Protected", EXPOSURE: "Exposure"}
    names |= dict.fromkeys(WEIGHTS.values(), "Weights")
    roles = [names.get(column.set_aside, "Set aside") for column in profile.columns]
    rows.insert(1, "Role", pd.Series(roles).mask(rows["Column"] == profile.target, "Predicted"))
    rows.insert(4, "Distribution", [list(c.counts) for c in profile.columns])
    if sum(role == "Set aside" for role in roles) > _MOST_REASONS:
        rows["Why it is set aside"] = [column.set_aside for column in profile.columns]
    st.dataframe(
        rows,
        hide_index=True,
        height="content" if len(rows) <= _MOST_ROWS else "auto",
        column_config={
            "Read as": st.column_config.TextColumn(
                width=30 + 7 * int(rows["Read as"].str.len().max())
            ),
            "Distribution": st.column_config.BarChartColumn(width=110, y_min=0, color="blue"),
        },
    )


def pick_column(profile: Profile) -> ColumnProfile:
    names = [column.name for column in profile.columns]
    first = names.index(profile.target) if profile.target in names else 0
    return profile.column(st.selectbox("Look at a column", names, index=first, width=420))


def show_distribution(column: ColumnProfile) -> None:
    if column.counts:
        show_chart(distribution_chart(column), key="distribution")
    else:
        st.caption("This column has no values.")


def show_rows(table: Table) -> None:
    head = table.frame.iloc[:_PREVIEW_ROWS, :_PREVIEW_COLUMNS]
    cut = f" and {head.shape[1]} columns" if head.shape[1] < table.frame.shape[1] else ""
    st.subheader(f"The first {counted(len(head), 'row')}{cut}", anchor=False)
    days = [name for name, c in head.items() if c.dtype.kind == "M" and c.dt.normalize().equals(c)]
    for name in days:
        head[name] = head[name].dt.strftime("%Y-%m-%d")
    st.dataframe(head, hide_index=True, placeholder="")


def show_notes(notes: tuple[str, ...]) -> None:
    if notes:
        st.caption("\n".join(f"- {literal(note)}" for note in notes))
