"""How a later table differs from the training rows."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ntk_core.evaluation.drift import Drift
from ntk_core.evaluation.monitoring import Monitoring
from ntk_core.figures.calibration import calibration_charts
from ntk_core.figures.engine.chart import Axis, Bars, Chart, Mark
from ntk_core.figures.engine.palette import Colour
from ntk_core.wording import percent

_MOST_BARS = 10
_FLAGS: tuple[tuple[bool, str, Colour], ...] = (
    (True, "Drifted", "positive"),
    (False, "Not flagged", "muted"),
)


def overview_charts(found: Monitoring) -> list[Chart]:
    """Return the figures on which columns changed, and what that did to the predictions."""
    charts = [_index_chart(found)]
    if found.movers:
        charts.append(_effect_chart(found))
    if found.predictions is not None:
        charts.append(distribution_chart(found.predictions, found.prediction_sentence))
    if found.performance is not None:
        charts.append(calibration_charts(found.performance)[0])
    return charts


def distribution_chart(drift: Drift, finding: str = "") -> Chart:
    """Draw the training rows' shares beside the later rows'."""
    hover = [
        f"{label}\nTraining: {percent(old)}\nLater: {percent(new)}"
        for label, old, new in zip(drift.labels, drift.before, drift.after, strict=True)
    ]
    changes = "; ".join(drift.changes) or "not flagged"
    return Chart(
        drift.name,
        [
            Bars(drift.before, slot=(0, 2), colour="muted", name="Training", hover=hover),
            Bars(drift.after, slot=(1, 2), name="Later", hover=hover),
        ],
        x=Axis("Share of rows", format=".0%"),
        y=Axis(categories=drift.labels),
        caption="Where nothing has changed, the two bars of each pair are about equally long.",
        finding=finding or f"{changes[0].upper()}{changes[1:]} (PSI {drift.psi:.3f}).",
    )


def _index_chart(found: Monitoring) -> Chart:
    columns = found.columns[:_MOST_BARS]
    values = [column.psi for column in columns]
    return Chart(
        "Which columns changed most?",
        _flagged_bars(columns, values, [f"{value:.3f}" for value in values]),
        x=Axis("Population stability index (PSI)", limits=(0, 1.2 * max(0.1, *values))),
        y=Axis(categories=[column.name for column in columns]),
        caption="The index is 0 where nothing has changed; by custom, 0.1 is a moderate change and "
        "0.25 a large one. Few rows give a high index by chance alone, which the flags allow for.",
    )


def _effect_chart(found: Monitoring) -> Chart:
    columns, scale = found.movers[:_MOST_BARS], found.scale
    effects = [column.effect or 0.0 for column in columns]
    unit, factor = (f", in {scale.points}", 100) if scale.is_probability else ("", 1)
    return Chart(
        "Which shifts moved the predictions?",
        _flagged_bars(columns, np.multiply(effects, factor), [*map(scale.signed, effects)]),
        x=Axis(f"Change in the mean {scale.subject}{unit}"),
        y=Axis(categories=[column.name for column in columns]),
        caption="Each bar is the later mean, less the mean with that one column put back to its "
        "distribution in training. The bars need not add up to the whole change.",
    )


def _flagged_bars(drifts: Sequence[Drift], values: ArrayLike, text: list[str]) -> list[Mark]:
    marks: list[Mark] = []
    for flag, name, colour in _FLAGS:
        if at := [place for place, drift in enumerate(drifts) if drift.drifted == flag]:
            shown = [text[place] for place in at]
            marks.append(Bars(np.take(values, at), at=at, colour=colour, name=name, text=shown))
    return marks
