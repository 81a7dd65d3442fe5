"""Rates and errors by group."""

from collections.abc import Mapping

import numpy as np

from ntk_core.evaluation.comparison import OTHER
from ntk_core.evaluation.groups import GroupRates, Rate
from ntk_core.evaluation.scores import OURS
from ntk_core.figures.engine.chart import Axis, Chart, Ranges, Reference
from ntk_core.figures.engine.palette import Colour
from ntk_core.figures.shares import share_axis
from ntk_core.metrics.bootstrap import INTERVAL

_PAIR: tuple[Colour, Colour] = ("accent", "positive")


def group_charts(rates: GroupRates) -> list[Chart]:
    """Return two figures: what the model says of each group, and how it errs there."""
    if rates.classifies:
        outcomes, errors = ("flagged", "actual"), ("false_alarms", "missed")
    else:
        outcomes, errors = ("predicted", "actual"), ("mae", "bias")
    return [
        rates_chart(f"{title} by {rates.column}", {rates[key].name: rates[key] for key in keys})
        for title, keys in (("Predicted and true", outcomes), ("Errors", errors))
    ]


def comparison_charts(ours: GroupRates, theirs: GroupRates) -> list[Chart]:
    """Return what two models say of each group, and how they err there."""
    keys = ("flagged", "false_alarms") if ours.classifies else ("predicted", "mae")
    return [
        rates_chart(f"{ours[key].name}, by {ours.column}", {OURS: ours[key], OTHER: theirs[key]})
        for key in keys
    ]


def rates_chart(title: str, series: Mapping[str, Rate]) -> Chart:
    """Draw one or two named rates over the same groups."""
    rates = list(series.values())
    marks = [
        _ranges(rate, name, _PAIR[i], (i, len(series)))
        for i, (name, rate) in enumerate(series.items())
        if rate.rows.any()
    ]
    legends = " ".join(dict.fromkeys(rate.legend for rate in rates))
    shares = rates[0].is_share
    top = np.nanmax([0.01, *np.concatenate([rate.high for rate in rates])])
    return Chart(
        title,
        [*([Reference(x=0)] if any(rate.key == "bias" for rate in rates) else []), *marks],
        x=share_axis("", high=min(1.0, 1.1 * top)) if shares else Axis("In the target's units"),
        y=Axis(categories=rates[0].groups),
        caption=f"{legends} Each line is a {INTERVAL}.",
        finding=" ".join(f"{name}: {rate.spread}" for name, rate in series.items()),
        height=max(140, 44 * len(rates[0].groups)),
    )


def _ranges(rate: Rate, name: str, colour: Colour, slot: tuple[int, int]) -> Ranges:
    at = np.flatnonzero(rate.rows)
    return Ranges(
        rate.values[at],
        np.fmin(rate.low, rate.values)[at],
        np.fmax(rate.high, rate.values)[at],
        at=at,
        slot=slot,
        thickness=0.6,
        colour=colour,
        name=name,
        hover=[f"{name}: {rate.cell(g)}\nof {rate.rows[g]:,} rows" for g in at.tolist()],
    )
