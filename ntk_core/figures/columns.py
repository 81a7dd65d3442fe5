"""The distribution of one column of a table."""

import numpy as np

from ntk_core.figures.engine.chart import Axis, Bars, Chart
from ntk_core.tables.profile import ColumnProfile
from ntk_core.wording import counted, joined


def distribution_chart(column: ColumnProfile) -> Chart:
    """Draw a histogram, or one bar for each of the commonest levels."""
    hover = [counted(count, "row") for count in column.counts]
    rows = Axis("Rows", format="d")
    if column.edges:
        edges = np.array(column.edges)
        widths = np.diff(edges)
        bars = Bars(
            column.counts,
            at=edges[:-1] + widths / 2,
            thickness=0.92 * widths,
            horizontal=False,
            hover=hover,
        )
        x, y = Axis(column.name, dates=column.kind == "date"), rows
        caption, rest = "Each bar counts the rows in one range.", "far outside this range"
    else:
        bars = Bars(column.counts, text=[f"{count:,}" for count in column.counts], hover=hover)
        x, y = rows, Axis(categories=column.labels)
        caption, rest = "Each bar counts the rows with one value.", "with rarer values"
    hidden = [
        f"{counted(count, 'row')} {why}"
        for count, why in (
            (column.rest, rest),
            (column.gaps, "with a gap"),
            (sum(column.codes.values()), "with a code"),
        )
        if count
    ]
    if hidden:
        caption += f" Not drawn: {joined(hidden)}."
    return Chart(column.name, [bars], x=x, y=y, caption=caption, finding=f"{column.summary}.")
