"""Sample decisions, and the parts that they share with the page of one decision."""

from collections.abc import Iterator

import pandas as pd

from ntk_core.decisions.adverse import adverse_class, code_table, reasons_basis
from ntk_core.decisions.decision import Decision, row_name
from ntk_core.decisions.verdicts import telling_rows
from ntk_core.errors import InputError
from ntk_core.evaluation.model_report import ModelReport
from ntk_core.figures.decision import reasons_chart
from ntk_core.metrics.splits import sample_positions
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
)
from ntk_core.report.sections.summary import uncapitalised
from ntk_core.tables.levels import label_text
from ntk_core.wording import quoted

_MOST_SAMPLES = 4
_CANDIDATES = 2000
_BARS = 6


def decisions(report: ModelReport, brief: Brief) -> Iterator[Element]:
    yield Paragraph(
        f"These {report.predictions.kind} rows show the range of the model's answers. They were "
        "picked by what the model says of them, not by whether it was right."
        + (" The author added the rows marked as chosen." if brief.rows else "")
    )
    for what, row, outcome in _samples(report, brief):
        decision = report.decision(row, fixed=brief.fixed)
        truth = quoted(label_text(outcome)) if report.classifies else decision.scale.value(outcome)
        heading = Heading(f"{decision.name}: {uncapitalised(what)}")
        known_as = f"This is {decision.identity}. " if decision.identity else ""
        verdict = Paragraph(f"{known_as}{decision.summary} The true outcome was {truth}.")
        yield Together([heading, verdict, *grounds(decision)])
    if adverse_class(report.model) is not None:
        yield Heading("Codes for adverse reasons")
        yield Grid.of(code_table(report.model), note=reasons_basis(report.model), most=200)


def grounds(decision: Decision) -> Iterator[Element]:
    """Yield a decision's warnings, reasons, counterfactuals and precedents."""
    if decision.seen:
        yield Caution("The model was trained on this row, so it is no test of the model.")
    if decision.warnings:
        yield Caution(" ".join(decision.warnings))
    if decision.adverse:
        rows = [(reason.code, reason.text) for reason in decision.adverse]
        yield Grid(("Code", "Reason"), rows, decision.adverse_title, decision.adverse_basis)
    for heading, reasons in decision.main_reasons.items():
        yield Bullets([reason.sentence for reason in reasons], heading)
    if decision.reasons:
        yield Figures.wide(reasons_chart(decision, _BARS))
    counterfactuals = [
        counterfactual.sentence for counterfactual in decision.recourse.counterfactuals
    ]
    yield Bullets(
        list(filter(None, [*counterfactuals, decision.recourse.note])), "What would change it"
    )
    if decision.precedents:
        table = decision.precedent_table(columns=3)
        yield Grid.of(table, "Precedents", note=decision.precedent_summary)


def _samples(report: ModelReport, brief: Brief) -> Iterator[tuple[str, pd.DataFrame, float]]:
    """Yield what each row shows, the row as a table, and its true outcome."""
    X, y = report.split.X, report.split.y
    for label in brief.rows:
        if label not in X.index:
            raise InputError(
                f"{row_name(label)} is not in the table, or has no target. Choose another row."
            )
        yield "Chosen by the author", X.loc[[label]], y.loc[[label]].iloc[0]
    X, y = report.scored.X, report.scored.y
    candidates = sample_positions(len(X), _CANDIDATES)
    picks = list(telling_rows(report.model, report.model.read_cells(X.iloc[candidates])).items())
    # With many classes the last pick, a referral if there is one, is kept.
    picks = picks[:-1][: _MOST_SAMPLES - 1] + picks[-1:]
    for position, what in {int(candidates[at]): what for what, at in picks}.items():
        if X.index[position] not in brief.rows:
            yield what, X.iloc[[position]], y.iloc[position]
