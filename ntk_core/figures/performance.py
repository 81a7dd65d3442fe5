"""Scores, curves and the confusion matrix."""

import numpy as np

from ntk_core.evaluation.curves import Confusion, Tradeoff
from ntk_core.evaluation.experience import lorenz
from ntk_core.evaluation.performance import ClassPerformance, Performance
from ntk_core.evaluation.scores import ScoreTable
from ntk_core.evaluation.validation import Periods
from ntk_core.figures.engine.chart import Axis, Chart, Heatmap, Line, Mark, Ranges, Reference
from ntk_core.figures.engine.palette import Colour
from ntk_core.figures.experience import lorenz_chart
from ntk_core.figures.residuals import fit_chart, residual_chart
from ntk_core.figures.shares import SHARE, diagonal, in_force, share_axis
from ntk_core.metrics.bootstrap import INTERVAL
from ntk_core.wording import number_text, quoted

MODEL_COLOURS: tuple[Colour, ...] = ("accent", "positive", "muted")

_MOST_CLASSES = 15


def performance_charts(performance: Performance) -> list[Chart]:
    """Return the figures that go with the scores. Each suits half a line."""
    charts = [score_chart(performance.scores)]
    if performance.predictions.family:
        charts.append(lorenz_chart(lorenz(performance.predictions)))
    if not isinstance(performance, ClassPerformance):
        return [*charts, fit_chart(performance.residuals), residual_chart(performance.residuals)]
    charts.append(confusion_chart(performance.confusion))
    if performance.tradeoffs:
        charts += [roc_chart(performance.tradeoffs), precision_chart(performance.tradeoffs)]
    return charts


def score_chart(table: ScoreTable) -> Chart:
    metric = table.ours.headline.metric
    scores = [found[metric.key] for found in table.models.values()]
    mark = Ranges(
        [score.value for score in scores],
        [score.low if score.interval else score.value for score in scores],
        [score.high if score.interval else score.value for score in scores],
        colour=MODEL_COLOURS[: len(scores)],
        text=[score.text for score in scores],
        hover=[str(score) for score in scores],
    )
    # Left to itself, an axis around scores at their ceiling would run past it.
    at_ceiling = metric.better > 0 and min(score.value for score in scores) > 0.99
    limits = (np.nanmin([0.955, *(score.low for score in scores)]) - 0.005, 1.009)
    side = "higher" if metric.better > 0 else "lower"
    return Chart(
        f"{metric.name} of each model" if len(scores) > 1 else metric.name,
        [mark],
        x=Axis(
            f"{metric.name} ({side} is better)",
            format=SHARE if "%" in metric.format else "",
            limits=limits if at_ceiling else None,
        ),
        y=Axis(categories=list(table.models)),
        caption=f"{metric.meaning} Each line is a {INTERVAL}.",
        finding=table.ours.sentence,
        height=260 if len(scores) > 1 else 60,
    )


def period_chart(periods: Periods) -> Chart:
    metric, found = periods.metric, periods.headlines
    at, scores = np.flatnonzero([name in found for name in periods.scores]), list(found.values())
    mark = Ranges(
        [score.value for score in scores],
        [score.low if score.interval else score.value for score in scores],
        [score.high if score.interval else score.value for score in scores],
        at=at,
        horizontal=False,
        hover=[str(score) for score in scores],
    )
    return Chart(
        f"{metric.name}, period by period",
        [mark] if scores else [],
        x=Axis(periods.column, categories=list(periods.scores)),
        y=Axis(metric.name, format=SHARE if "%" in metric.format else ""),
        caption=f"Each line is a {INTERVAL}. A steady fall means that the model is ageing.",
        finding=periods.sentence,
        height=220,
    )


def roc_chart(curves: dict[str, Tradeoff]) -> Chart:
    ours = next(iter(curves.values()))
    lines = [
        Line(
            np.r_[0, curve.false_alarms],
            np.r_[0, curve.recall],
            colour=colour,
            width=2.5 if curve is ours else 1.3,
            name=f"{name}, AUC {curve.auc:.3f} for {quoted(curve.label)}",
            hover=["Nothing flagged", *_hovers(curve)] if curve is ours else None,
        )
        for (name, curve), colour in zip(curves.items(), MODEL_COLOURS, strict=False)
    ]
    recall, false_alarms, _ = ours.in_force
    return Chart(
        f"{quoted(ours.label)} found against false alarms (ROC)",
        [diagonal(), *lines, in_force(false_alarms, recall)],
        x=share_axis("Other rows flagged by mistake"),
        y=share_axis(f"{quoted(ours.label)} rows found"),
        caption="Each point of a curve is one cut-off. Nearer the top left is better, and the "
        "diagonal is guessing. The diamond is the decision rule in force.",
        finding=ours.roc_sentence,
    )


def precision_chart(curves: dict[str, Tradeoff]) -> Chart:
    ours = next(iter(curves.values()))
    marks: list[Mark] = [
        Line(
            curve.recall,
            curve.precision,
            colour=colour,
            width=2.5 if curve is ours else 1.3,
            name=f"{name}, average {curve.average_precision:.0%}",
            hover=_hovers(curve) if curve is ours else None,
        )
        for (name, curve), colour in zip(curves.items(), MODEL_COLOURS, strict=False)
    ]
    recall, _, precision = ours.in_force
    if np.isfinite(precision):
        marks.append(in_force(recall, precision))
    return Chart(
        "How often a flag is right (precision and recall)",
        [Reference(y=ours.base_rate), *marks],
        x=share_axis(f"{quoted(ours.label)} rows found"),
        y=share_axis(f"{quoted(ours.label)} flags that are right"),
        caption="Finding more of the class means flagging less likely rows. Higher is better, "
        "and the dashed line is guessing. The diamond is the decision rule in force.",
        finding=ours.precision_sentence,
    )


def confusion_chart(confusion: Confusion) -> Chart:
    sizes = confusion.counts.sum(1)
    shown = np.sort(np.argsort(-sizes, kind="stable")[:_MOST_CLASSES])
    counts, names = confusion.counts[np.ix_(shown, shown)], [confusion.classes[k] for k in shown]
    shares = counts / np.where(sizes[shown], sizes[shown], np.nan)[:, None]
    hover = [
        [
            f"{n:,} of the {sizes[k]:,} {quoted(true)} rows\nare called {quoted(given)}"
            for given, n in zip(names, row, strict=True)
        ]
        for k, true, row in zip(shown, names, counts, strict=True)
    ]
    text = [[f"{count:,}" for count in row] for row in counts]
    cut = f" Only the {len(shown)} commonest classes are shown." * (len(shown) < len(sizes))
    return Chart(
        "What is taken for what (confusion matrix)",
        [Heatmap(shares, ramp="sequential", limit=1.0, text=text, hover=hover)],
        x=Axis("Predicted", categories=names),
        y=Axis("True class", categories=names),
        caption=f"Each cell counts {confusion.noun}s, and its shade is their share of the true "
        "class. The "
        f"diagonal holds the right answers.{cut}",
        finding=confusion.sentence,
        height=max(260, 26 * len(names)),
    )


def _hovers(curve: Tradeoff) -> list[str]:
    if curve.scores is None:
        cutoffs = [f"Cut-off {threshold:.1%}" for threshold in curve.thresholds]
    else:
        cutoffs = [f"Flagged as far as a score of {number_text(score)}" for score in curve.scores]
    points = zip(cutoffs, curve.recall, curve.false_alarms, curve.precision, strict=True)
    return [
        f"{cutoff}\nFound: {recall:.0%}\nFalse alarms: {alarms:.0%}\n"
        f"Flags that are right: {precision:.0%}"
        for cutoff, recall, alarms, precision in points
    ]
