"""Scores against the baselines, calibration and the cut-off, groups, and stability."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from ntk_core.decisions.sensitive import sensitive_columns, sensitive_use
from ntk_core.evaluation.cutoffs import cutoff_curve, describe_cutoff
from ntk_core.evaluation.groups import GroupRates, group_rates
from ntk_core.evaluation.stability import TOP_REASONS, model_state
from ntk_core.figures.calibration import calibration_charts, cutoff_charts
from ntk_core.figures.groups import group_charts
from ntk_core.figures.performance import performance_charts
from ntk_core.figures.stability import stability_charts
from ntk_core.metrics.bootstrap import INTERVAL
from ntk_core.report.brief import Brief
from ntk_core.report.document import (
    Block,
    Bullets,
    Caution,
    Figures,
    Heading,
    Paragraph,
    Table,
    Together,
    in_pairs,
)
from ntk_core.report.evidence import Evidence
from ntk_core.tables.conform import require_columns

MOST_GROUP_COLUMNS = 8


def performance(evidence: Evidence, brief: Brief) -> Iterator[Block]:
    scorecard = evidence.assessment.scorecard
    if not evidence.unseen:
        yield Caution("These scores are from training rows, where baselines cannot be compared.")
    elif not scorecard.contests:
        yield Paragraph(
            "There are no baselines, because they are fitted on the model's training rows and "
            "this table does not hold those."
        )
    yield Bullets(scorecard.sentences)
    key = "\n".join(f"{score.metric.name}: {score.metric.meaning}" for score in scorecard.ours)
    title = f"Scores on {scorecard.ours.basis}, with {INTERVAL}s"
    yield Table.of(scorecard.frame(), title, note=key)
    yield Bullets(scorecard.notes)
    yield from in_pairs(performance_charts(evidence.assessment))


def calibration(evidence: Evidence, brief: Brief) -> Iterator[Block]:
    charts = calibration_charts(evidence.assessment)
    if evidence.classifies:
        yield Paragraph(describe_cutoff(evidence.model))
        if curve := cutoff_curve(evidence.assessment.predictions):
            charts += cutoff_charts(curve)
    yield from in_pairs(charts)


def groups(evidence: Evidence, brief: Brief) -> Iterator[Block]:
    use, compared = sensitive_use(evidence.model), compare_groups(evidence, brief)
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
        table = Table.of(rates.frame(), f"On {rates.basis}, with {INTERVAL}s", note=key)
        yield Together([Heading(f"By {rates.column}"), Bullets(rates.sentences), table])
        if is_first or any(rate.is_clear for rate in rates.rates):
            yield from in_pairs([replace(chart, finding="") for chart in group_charts(rates)])


def compare_groups(evidence: Evidence, brief: Brief) -> list[GroupRates]:
    X, _ = evidence.scored
    names = default_groups(evidence.model, X.columns) if brief.groups is None else brief.groups
    require_columns(X, list(names))
    return [group_rates(evidence.assessment.predictions, X[name]) for name in dict.fromkeys(names)]


def default_groups(model: Any, columns: Iterable[str]) -> list[str]:
    """Return the columns that look sensitive, first those that the model uses."""
    names = sensitive_columns(columns)
    used = sensitive_use(model).used
    return sorted(names, key=lambda name: name not in used)[:MOST_GROUP_COLUMNS]


def stability(evidence: Evidence, brief: Brief) -> Iterator[Block]:
    if (found := brief.stability) is None:
        return
    if found.model_state != (now := model_state(evidence.model)):
        yield Caution(f"The model had {found.model_state} when this was checked. It now has {now}.")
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
        yield Table.of(found.frame(), note=note)
