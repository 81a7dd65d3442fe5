"""A regression's misses and the coverage of its intervals."""

import numpy as np

from ntk_core._typing import Floats
from ntk_core.evaluation.residuals import Coverage, Residuals
from ntk_core.figures.engine.chart import Axis, Chart, Points, Ranges, Reference
from ntk_core.figures.shares import SHARE, diagonal, share_axis
from ntk_core.metrics.bootstrap import INTERVAL
from ntk_core.metrics.scores import LEVEL
from ntk_core.wording import brief_number


def fit_chart(residuals: Residuals) -> Chart:
    both = np.r_[residuals.predicted, residuals.actual]
    return Chart(
        "True against predicted",
        [diagonal(both.min(), both.max()), *_rows(residuals, residuals.actual)],
        x=Axis(f"Predicted {residuals.target}"),
        y=Axis("True value"),
        caption=f"Each point is a row. Exact predictions lie on the diagonal.{_cut(residuals)}",
        finding=residuals.sentence,
    )


def residual_chart(residuals: Residuals) -> Chart:
    return Chart(
        "The misses (residuals)",
        [Reference(y=0), *_rows(residuals, residuals.actual - residuals.predicted)],
        x=Axis(f"Predicted {residuals.target}"),
        y=Axis("True less predicted"),
        caption="The points should average zero all along. A bend means a pattern that the model "
        f"lacks, and a funnel means that its error grows with the prediction.{_cut(residuals)}",
        finding=residuals.bias_sentence,
    )


def level_chart(coverage: Coverage) -> Chart:
    low = min(0.4, float(coverage.low.min()))
    mark = Ranges(
        coverage.observed,
        coverage.low,
        coverage.high,
        at=coverage.promised,
        horizontal=False,
        thickness=0.02,
        hover=_hovers(coverage),
    )
    return Chart(
        "Do the intervals hold what they promise?",
        [diagonal(0.4), mark],
        x=share_axis("Promised", low=0.4),
        y=share_axis("True values inside", low=low),
        caption="On the diagonal, intervals are honest; below it they are too narrow. Each line "
        f"is a {INTERVAL}.",
        finding=coverage.sentence,
    )


def band_chart(coverage: Coverage) -> Chart:
    mark = Ranges(coverage.observed, coverage.low, coverage.high, hover=_hovers(coverage))
    return Chart(
        "Coverage for low and high predictions",
        [Reference(x=LEVEL, label="Promised"), mark],
        x=Axis(f"True values inside the {LEVEL:.0%} interval", format=SHARE),
        y=Axis("Prediction", categories=coverage.labels),
        caption=f"Each band holds about a quarter of the rows. Each line is a {INTERVAL}.",
        finding=coverage.sentence,
        height=260,
    )


def _rows(residuals: Residuals, heights: Floats) -> list[Points]:
    return [
        Points(
            residuals.predicted[chosen],
            heights[chosen],
            size=5,
            opacity=0.6,
            colour="accent" if inside else "positive",
            name=f"{'Inside' if inside else 'Outside'} its {LEVEL:.0%} interval",
            hover=[
                f"Predicted {brief_number(predicted)}\nTrue {brief_number(actual)}"
                for predicted, actual in zip(
                    residuals.predicted[chosen], residuals.actual[chosen], strict=True
                )
            ],
        )
        for inside in (True, False)
        if (chosen := residuals.inside == inside).any()
    ]


def _cut(residuals: Residuals) -> str:
    shown = len(residuals.actual)
    return f" A random {shown:,} of {residuals.rows:,} rows are drawn." * (shown < residuals.rows)


def _hovers(coverage: Coverage) -> list[str]:
    cases = zip(coverage.labels, coverage.observed, strict=True)
    return [f"{label}: {observed:.1%} inside" for label, observed in cases]
