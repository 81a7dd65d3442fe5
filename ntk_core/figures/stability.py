"""How the columns' importance varies when the model is trained again."""

import numpy as np

from ntk_core.evaluation.stability import Stability
from ntk_core.figures.engine.chart import Axis, Chart, Points, Ranges


def stability_charts(stability: Stability) -> list[Chart]:
    """Return one figure, for a full line, or none where no column has any effect."""
    columns = stability.columns
    if not columns:
        return []
    refits = Ranges(
        [column.middle for column in columns],
        [column.low for column in columns],
        [column.high for column in columns],
        name="The refits: median, least to most",
        hover=[f"{c.name}\nUsed in {c.used} of {stability.refits} refits" for c in columns],
    )
    own = Points(
        [column.importance for column in columns],
        np.arange(len(columns)),
        symbol="diamond",
        size=10,
        colour="positive",
        name="This model",
    )
    unit = "probability" if stability.classifies else "prediction"
    return [
        Chart(
            "Importance over the refits",
            [refits, own],
            x=Axis(f"Mean effect on the {unit}", format=".0%" if stability.classifies else ""),
            y=Axis(categories=[column.name for column in columns]),
            caption="A short line far from zero is a column that every refit relies on. A line "
            "that reaches zero is one that some refits do without.",
            finding=stability.column_sentence,
        )
    ]
