"""The figures of the whole model: importance, the beeswarm and effect curves."""

import numpy as np
import pandas as pd

from ntk_core._typing import Floats
from ntk_core.explanations.cell_text import cell_text
from ntk_core.explanations.effects import BAND, Effect, Influence
from ntk_core.explanations.scale import Scale
from ntk_core.features.columns import LevelColumn
from ntk_core.features.encoder import Encoder
from ntk_core.figures.decision import scale_axis
from ntk_core.figures.engine.chart import Axis, Bars, Chart, Line, Mark, Points, Ranges, Reference
from ntk_core.wording import counted, joined


def importance_chart(influence: Influence, scale: Scale, most: int = 12) -> Chart:
    """Draw each column's mean absolute Shapley value. A click reports the column's position."""
    ranking, importance = influence.ranking, influence.importance
    top = ranking[:most]
    names = [influence.columns[i].name for i in top]
    finding = "No column has any effect: the model gives every row the same prediction."
    if top:
        share = importance[top[:3]].sum() / importance.sum()
        verb = "accounts" if len(top) == 1 else "account"
        finding = f"{joined(names[:3])} {verb} for {share:.0%} of all the movement."
        if idle := len(Encoder(influence.columns).inputs) - len(ranking):
            finding += f" {counted(idle, 'column')} {'has' if idle == 1 else 'have'} no effect."
    what = "the probabilities, in percentage points" if scale.is_probability else "the prediction"
    cut = f" These are the top {most} of {len(ranking)}." if len(ranking) > most else ""
    # Beside a card, a bare "points" would be taken for the card's.
    sizes = [scale.size(importance[i]).removesuffix(f" {scale.points}") for i in top]
    return Chart(
        "Which columns matter",
        [Bars(importance[top] * _per_unit(scale), text=sizes, hover=sizes, ids=top)],
        x=Axis(
            "Mean effect, in percentage points"
            if scale.is_probability
            else f"Mean effect on {scale.target}"
        ),
        y=Axis(categories=names),
        caption=f"How far each column moves {what}, on average over {influence.basis}.{cut}",
        finding=finding,
    )


def beeswarm_chart(influence: Influence, scale: Scale, most: int = 12) -> Chart:
    """Draw every sampled row's Shapley values. A click reports the row's place in the sample."""
    top = influence.ranking[:most]
    values = influence.values[:, top, scale.output] * _per_unit(scale)
    span = float(np.ptp(values)) if top else 0.0
    marks: list[Mark] = [Reference(x=0, dashed=False, colour="faint")]
    if top:
        columns = [influence.columns[i] for i in top]
        cells = influence.cells[:, top].T
        shades = [
            np.full(len(own), np.nan)
            if isinstance(column, LevelColumn)
            else _ranks(column.amounts(own))
            for column, own in zip(columns, cells, strict=True)
        ]
        hover = [
            f"{column.name}: {cell_text(column, cell)}\n{scale.signed(value / _per_unit(scale))}"
            for column, own, effects in zip(columns, cells, values.T, strict=True)
            for cell, value in zip(own, effects, strict=True)
        ]
        marks.append(
            Points(
                values.T.ravel(),
                np.concatenate([n + _swarm(own, span) for n, own in enumerate(values.T)]),
                size=5,
                shade=np.concatenate(shades),
                shade_title="The row's value",
                opacity=0.8,
                hover=hover,
                ids=list(range(len(values))) * len(top),
            )
        )
    finding = ""
    if top:
        row, at = np.unravel_index(np.abs(values).argmax(), values.shape)
        column, effect = influence.columns[top[at]], values[row, at] / _per_unit(scale)
        value = cell_text(column, influence.cells[row, top[at]], quote=True)
        finding = (
            f"The largest single effect is where {column.name} is {value}: it "
            f"{'raises' if effect > 0 else 'lowers'} the {scale.subject} by {scale.size(effect)}."
        )
    return Chart(
        "How they push each row",
        marks,
        x=Axis(
            f"Effect on the {scale.subject}{f', in {scale.points}' if scale.is_probability else ''}"
        ),
        y=Axis(categories=[influence.columns[i].name for i in top]),
        caption=f"One dot for each of {influence.basis}, at its SHAP value. Colour shows whether "
        "the row's number is low or high; labels, codes and gaps are grey.",
        finding=finding,
    )


def effect_chart(effect: Effect) -> Chart:
    """Draw a curve with its band for a number or a date, and dots with intervals for levels."""
    column, scale = effect.column, effect.scale
    texts = [cell_text(column, cell) for cell in _tidy(effect)]
    hover = [
        f"{text}: {scale.value(mean)} ({scale.value(low)} to {scale.value(high)})"
        for text, mean, low, high in zip(texts, effect.mean, effect.low, effect.high, strict=True)
    ]
    title = f"The effect of {column.name}"
    caption = f"The mean {scale.subject} if every row had this {column.name}, and kept the rest."
    if isinstance(column, LevelColumn):
        order = np.argsort(-effect.mean, kind="stable")
        shown = len(texts) - bool(column.gap_share)
        cut = f" Only the {shown} commonest levels are shown." if shown < len(column.levels) else ""
        mark = Ranges(
            effect.mean[order],
            effect.low[order],
            effect.high[order],
            hover=[hover[i] for i in order],
        )
        return Chart(
            title,
            [mark],
            x=scale_axis(scale),
            y=Axis(categories=[f"{texts[i]}: {scale.value(effect.mean[i])}" for i in order]),
            caption=f"{caption} Lines are {BAND:.0%} intervals.{cut}",
            finding=_finding(effect),
        )
    known = ~np.isnan(column.amounts(effect.cells))
    x, low, high = effect.cells[known], effect.low[known], effect.high[known]
    rug = effect.observed[(effect.observed >= x[0]) & (effect.observed <= x[-1])]
    floor = low.min() - 0.06 * (high.max() - low.min())
    marks: list[Mark] = [
        Line(x, effect.mean[known], low=low, high=high, hover=hover[: len(x)]),
        Points(rug, np.full(len(rug), floor), size=4, colour="muted", opacity=0.35),
    ]
    for i in np.flatnonzero(~known):
        marks.append(Reference(y=float(effect.mean[i]), label=f"where it is {texts[i]}"))
    return Chart(
        title,
        marks,
        x=Axis(column.name, dates=column.kind == "date"),
        y=scale_axis(scale),
        caption=f"{caption} The band is a {BAND:.0%} interval; grey dots show where rows lie.",
        finding=_finding(effect),
    )


def _finding(effect: Effect) -> str:
    column, scale, mean = effect.column, effect.scale, effect.mean
    if np.ptp(mean) < scale.resolution:
        return f"On average, {column.name} does not move the {scale.subject}."
    low, high = (
        cell_text(column, _tidy(effect)[i], quote=True) for i in (mean.argmin(), mean.argmax())
    )
    return (
        f"The {scale.subject} is highest ({scale.value(mean.max())}) where {column.name} is "
        f"{high}, and lowest ({scale.value(mean.min())}) where it is {low}."
    )


def _tidy(effect: Effect) -> Floats:
    """Return the cells without the digits that only the choice of grid gave them."""
    column, cells = effect.column, effect.cells
    if isinstance(column, LevelColumn):
        return cells
    amounts = column.amounts(cells)
    span = np.nanmax(amounts) - np.nanmin(amounts)
    digits = max(0, 2 - int(np.floor(np.log10(span)))) if span else 15
    return np.where(np.isnan(amounts), cells, amounts.round(digits * (column.kind == "number")))


def _per_unit(scale: Scale) -> int:
    return 100 if scale.is_probability else 1


def _ranks(cells: Floats) -> Floats:
    """Map cells to 0 for the lowest and 1 for the highest, by rank."""
    ranks = pd.Series(cells).rank()
    return ((ranks - ranks.min()) / (ranks.max() - ranks.min())).to_numpy()


def _swarm(values: Floats, span: float) -> Floats:
    """Return offsets that stack near values on alternate sides of their line."""
    bins = pd.Series(np.round(values / (span or 1) * 120))
    place = bins.groupby(bins).cumcount().to_numpy()
    layers = (place + 1) // 2 * np.where(place % 2, 1, -1)
    return 0.38 * layers / max(np.abs(layers).max(), 4)
