"""Scores against the baselines, calibration and the cut-off, groups, and stability."""

from collections.abc import Iterator
from dataclasses import replace

from ntk_core.decisions.sensitive import sensitive_columns, sensitive_use
from ntk_core.evaluation.banding_cost import banding_cost
from ntk_core.evaluation.cutoffs import cutoff_curve, describe_cutoff, describe_referrals
from ntk_core.evaluation.fairness import suggested_columns
from ntk_core.evaluation.groups import GroupRates
from ntk_core.evaluation.model_report import ModelReport
from ntk_core.evaluation.performance import ClassPerformance
from ntk_core.evaluation.sides import has_two_classes
from ntk_core.evaluation.stability import TOP_REASONS
from ntk_core.figures.calibration import calibration_charts, cutoff_charts
from ntk_core.figures.experience import experience_chart
from ntk_core.figures.groups import group_charts
from ntk_core.figures.performance import (
    confusion_chart,
    performance_charts,
    period_chart,
    roc_chart,
)
from ntk_core.figures.stability import stability_charts
from ntk_core.metrics.bootstrap import INTERVAL
from ntk_core.report.brief import Brief
from ntk_core.report.document import (
    Bullets,
    Caution,
    Element,
    Figures,
    Grid,
    Heading,
    Paragraph,
    Together,
    in_pairs,
)
from ntk_core.report.sections.validation import validation
from ntk_core.wording import listed

MOST_GROUP_COLUMNS = 8
_EXPERIENCE_COLUMNS = 4


def performance(report: ModelReport, brief: Brief) -> Iterator[Element]:
    found = report.performance(brief.label)
    scores = found.scores
    if not report.held_out:
        yield Caution("These scores are from training rows, where baselines cannot be compared.")
    elif not scores.comparisons:
        yield Paragraph(
            "There are no baselines, because they are fitted on the model's training rows and "
            "this table does not hold those."
        )
    if "summary" not in brief.sections:
        yield Bullets(scores.sentences)
    key = "\n".join(f"{score.metric.name}: {score.metric.meaning}" for score in scores.ours)
    title = f"Scores on {scores.ours.basis}, with {INTERVAL}s"
    yield Grid.of(scores.frame(), title, note=key)
    notes = (note for note in scores.notes if note not in report.notes)  # As on the first page.
    yield Bullets(list(filter(None, (banding_cost(report), report.split_sentence, *notes))))
    if periods := report.periods(brief.label):
        yield Figures.wide(period_chart(periods))
        yield Grid.of(periods.frame())
    if not (isinstance(found, ClassPerformance) and has_two_classes(report.model)):
        yield from in_pairs(performance_charts(found))
        return
    # The scores' own chart would repeat their table, and the precision curve the score bands.
    curves = [roc_chart(found.tradeoffs)] if found.tradeoffs else []
    yield from in_pairs([confusion_chart(found.confusion), *curves])
    yield from validation(report, brief)


def calibration(report: ModelReport, brief: Brief) -> Iterator[Element]:
    charts = calibration_charts(report.performance(brief.label))
    if report.classifies:
        if "summary" not in brief.sections:
            yield Paragraph(f"{describe_cutoff(report.model)} {describe_referrals(report.model)}")
        if curve := cutoff_curve(report.predictions):
            charts += cutoff_charts(curve)
    if report.model.family:
        influence = report.influence
        names = (influence.columns[at].name for at in influence.ranking[:_EXPERIENCE_COLUMNS])
        charts += [experience_chart(report.experience(name)) for name in names]
    yield from in_pairs(charts)


def groups(report: ModelReport, brief: Brief) -> Iterator[Element]:
    use, compared = sensitive_use(report.model), compare_groups(report, brief)
    if protected := report.model.protected_columns:
        yield Paragraph(f"The model never reads what is protected: {listed(protected, 20)}.")
    if use.warning:
        yield Caution(use.warning)
    elif use.unused:
        yield Paragraph(
            "No rule reads a column whose name looks sensitive. Other columns can stand in for "
            "one, so groups may still be treated differently."
        )
    if not compared:
        why = "No column's name looks sensitive, and none" if brief.groups is None else "No column"
        yield Paragraph(f"{why} was chosen to compare groups by.")
    for rates in compared:
        is_first = rates is compared[0]
        key = "\n".join(rate.legend for rate in rates.rates if is_first)
        table = Grid.of(rates.frame(), f"On {rates.basis}, with {INTERVAL}s", note=key)
        sentences = [*rates.sentences, *report.fairness(rates.column, brief.label).sentences]
        yield Together([Heading(f"By {rates.column}"), Bullets(sentences), table])
        if is_first or any(rate.is_clear for rate in rates.rates):
            yield from in_pairs([replace(chart, finding="") for chart in group_charts(rates)])


def compare_groups(report: ModelReport, brief: Brief) -> list[GroupRates]:
    names = default_groups(report) if brief.groups is None else brief.groups
    return [report.groups(name, brief.label) for name in dict.fromkeys(names)]


def default_groups(report: ModelReport) -> list[str]:
    """Return the protected columns, then those that look sensitive."""
    names = suggested_columns(report.model, report.split.X.columns)
    wanted = {*report.model.protected_columns, *sensitive_columns(names)}
    return [name for name in names if name in wanted][:MOST_GROUP_COLUMNS]


def stability(report: ModelReport, brief: Brief) -> Iterator[Element]:
    if (found := brief.stability) is None:
        return
    if warning := found.staleness(report.model):
        yield Caution(warning)
    yield Paragraph(found.basis)
    charts = stability_charts(found)
    findings = {chart.finding for chart in charts}
    yield Bullets([sentence for sentence in found.sentences if sentence not in findings])
    for chart in charts:
        yield Figures.wide(chart)
    if found.columns:
        note = (
            "A row's main reason is the column that does most for its prediction. It holds when a "
            f"refit keeps it, with its direction, among that row's top {TOP_REASONS}."
        )
        yield Grid.of(found.frame(), note=note)
