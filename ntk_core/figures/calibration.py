"""Calibration, the cut-off and referrals."""

from ntk_core.evaluation.calibration import Calibration
from ntk_core.evaluation.cutoffs import CutoffCurve, Referral
from ntk_core.evaluation.experience import by_prediction
from ntk_core.evaluation.performance import ClassPerformance, Performance
from ntk_core.figures.engine.chart import Axis, Chart, Line, Mark, Ranges, Reference
from ntk_core.figures.experience import experience_chart
from ntk_core.figures.residuals import band_chart, level_chart
from ntk_core.figures.shares import diagonal, in_force, share_axis
from ntk_core.metrics.bootstrap import INTERVAL
from ntk_core.wording import brief_number, number_text, quoted, threshold_text


def calibration_charts(performance: Performance) -> list[Chart]:
    """Return the figures on whether the model's doubt can be trusted."""
    if isinstance(performance, ClassPerformance):
        charts = [calibration_chart(performance.calibration)]
        if performance.referral.share:
            charts.append(referral_chart(performance.referral))
        return charts
    if performance.predictions.family:
        experience = experience_chart(by_prediction(performance.predictions))
        return [experience, band_chart(performance.by_prediction)]
    return [level_chart(performance.by_level), band_chart(performance.by_prediction)]


def calibration_chart(calibration: Calibration) -> Chart:
    stated, observed = calibration.stated, calibration.observed
    top = min(1.0, 1.1 * max(stated.max(), calibration.high.max()))
    hover = [
        f"{rows:,.0f} rows\nStated: {said:.1%}\nObserved: {seen:.1%}"
        for rows, said, seen in zip(calibration.rows, stated, observed, strict=True)
    ]
    mark = Ranges(
        observed,
        calibration.low,
        calibration.high,
        at=stated,
        horizontal=False,
        thickness=top / 50,
        hover=hover,
    )
    return Chart(
        "Do the probabilities come true? (calibration)",
        [diagonal(high=top), mark],
        x=share_axis(f"Stated probability of {quoted(calibration.label)}", high=top),
        y=share_axis("Share that really are", high=top),
        caption="Each dot is a group of rows with similar probabilities, and its line is a "
        f"{INTERVAL}. On the diagonal, a stated 30% comes true three times in ten.",
        finding=calibration.sentence,
    )


def referral_chart(referral: Referral) -> Chart:
    hover = [
        f"Referred: {share:.0%}\nWrong among the rest: {error:.1%}"
        for share, error in zip(referral.referred, referral.error, strict=True)
    ]
    marks: list[Mark] = [
        Line(referral.referred, referral.error, low=referral.low, high=referral.high, hover=hover)
    ]
    if referral.share < 1:
        marks.append(in_force(referral.share, referral.error_left))
    return Chart(
        "Error left against the share referred",
        marks,
        x=share_axis("Rows referred to a person, the nearest calls first"),
        y=share_axis("Wrong among the rest", high=float(referral.high.max())),
        caption=f"The band is a {INTERVAL}, and the diamond the rule in force.",
        finding=referral.sentence,
    )


def cutoff_charts(curve: CutoffCurve) -> list[Chart]:
    """Return the two errors at each cut-off and, where it has costs, the cost."""
    label, at = quoted(curve.label), curve.at
    fewer = "lower"
    if curve.marks is None:
        x, places = share_axis(f"Cut-off on the probability of {label}"), curve.thresholds
        texts = [threshold_text(place) for place in places]
    else:
        x, places = Axis(f"Lowest score for {quoted(curve.favoured)}", format="d"), curve.marks
        texts = [number_text(place) for place in places]
        if curve.favoured != curve.label:
            fewer = "higher"
    now = Reference(x=float(places[at]), label=texts[at], colour="ink")
    hover = [
        f"Cut-off {text}\nMissed: {missed:.0%}\nFalse alarms: {alarms:.0%}"
        for text, missed, alarms in zip(texts, curve.missed, curve.false_alarms, strict=True)
    ]
    errors = Chart(
        "The two errors at each cut-off",
        [
            Line(places, curve.missed, colour="positive", name="Missed", hover=hover),
            Line(places, curve.false_alarms, name="False alarms", hover=hover),
            now,
        ],
        x=x,
        y=share_axis("Share"),
        caption=f"A {fewer} cut-off misses fewer {label} rows and flags more of the others.",
        finding=f"On {curve.basis}, this cut-off misses {curve.missed[at]:.0%} of the {label} "
        f"rows and flags {curve.false_alarms[at]:.0%} of the others.",
    )
    if curve.cost is None:
        return [errors]
    here, every, none = map(brief_number, curve.cost[[at, 0, -1]])
    cost = Chart(
        "The cost at each cut-off",
        [Line(places, curve.cost), now],
        x=x,
        y=Axis("Cost per row", limits=(0, 1.05 * float(curve.cost.max()))),
        caption="Lower is better. The cut-off follows from the two costs and not from the curve's "
        "lowest point, which shifts from one sample of rows to the next.",
        finding=f"On {curve.basis}, this cut-off costs {here} a row, against {every} for "
        f"flagging every row and {none} for none.",
    )
    return [errors, cost]
