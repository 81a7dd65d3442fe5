"""A tree's finding as a picture: one curve, or one set of dots, for each answer to a question."""

from __future__ import annotations

from ntk_core.figures.engine.chart import Axis, Chart, Line, Mark, Points
from ntk_core.trees.findings import Finding
from ntk_core.wording import shortened

_LONGEST_NAME = 60


def finding_chart(finding: Finding) -> Chart:
    profile = finding.profile
    names = [shortened(finding.context.condition(left), _LONGEST_NAME) for left in (True, False)]
    column, unit = profile.table.name, finding.unit.removeprefix("the ")
    marks: list[Mark] = []
    for k, (name, scores) in enumerate(zip(names, profile.scores, strict=True)):
        # The first two colours stand for the classes.
        colour, hover = 2 + k, [f"{name}\n{column} {value}" for value in profile.names]
        if profile.cells is None:
            marks.append(
                Points(
                    scores,
                    range(len(scores)),
                    colour=colour,
                    name=name,
                    hover=hover,
                    size=9,
                    symbol=("circle", "diamond")[k],
                )
            )
        else:
            marks.append(
                Line(profile.cells, scores, colour=colour, name=name, hover=hover, dashed=bool(k))
            )
    x, y = Axis(f"Mean {unit}"), Axis(categories=profile.names)
    if profile.cells is not None:
        x, y = Axis(column, dates=profile.table.column.kind == "date"), x
    plain = "Columns that simply add up keep the two the same distance apart."
    if finding.view.multiplies:
        plain = "Columns that simply multiply keep the two in the same ratio."
    return Chart(
        f"{column}, by {finding.context.name}",
        marks,
        x=x,
        y=y,
        caption=f"The whole model's mean {unit} for the rows of each kind, if they had each value "
        f"of {column}. {plain}",
    )
