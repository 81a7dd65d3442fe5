"""Sample decisions, and the parts that they share with the page of one decision."""

from collections.abc import Iterator

import pandas as pd

from ntk_core.decisions.adverse import adverse_class, code_table, reasons_basis
from ntk_core.decisions.decision import Decision, row_name
from ntk_core.decisions.verdicts import sample_row
from ntk_core.errors import InputError
from ntk_core.estimators.fitted import Model
from ntk_core.evaluation.model_report import ModelReport
from ntk_core.figures.decision import reasons_chart
from ntk_core.metrics.rows import rows_text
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
from ntk_core.wording import number_text, quoted

_CANDIDATES = 2000
_BARS = 6


def decisions(report: ModelReport, brief: Brief) -> Iterator[Element]:
    is_basis_said = False
    for what, source, row, outcome in _samples(report, brief):
        decision = report.decision(row, fixed=brief.fixed)
        is_basis_said |= bool(decision.adverse)
        truth = quoted(label_text(outcome)) if report.classifies else decision.scale.value(outcome)
        heading = Heading(f"{decision.name}: {uncapitalised(what)}")
        known_as = f"This is {decision.identity}." if decision.identity else ""
        words = (source, known_as, decision.summary, f"The true outcome was {truth}.")
        yield Together([heading, Paragraph(" ".join(filter(None, words))), *grounds(decision)])
        yield from alternatives(decision)
    if adverse_class(report.model) is not None:
        yield Heading("Codes for adverse reasons")
        yield _codes(report.model, "" if is_basis_said else reasons_basis(report.model))


def _codes(model: Model, note: str) -> Grid:
    table = code_table(model)
    if "Reference points" in table:
        points = table["Reference points"]
        table["Reference points"] = [number_text(own).replace("-", "−") for own in points]
    wording, for_gap = table.columns[-2:]
    if table[wording].equals(table[for_gap]):
        table = table.drop(columns=for_gap)
    else:
        table[for_gap] = table[for_gap].mask(table[for_gap] == table[wording], "The same")
    return Grid.of(table, note=note, most=len(table))


def grounds(decision: Decision) -> Iterator[Element]:
    """Yield a decision's warnings and reasons. A scorecard's are its own sum."""
    if decision.seen:
        yield Caution("The model was trained on this row, so it is no test of the model.")
    if decision.warnings:
        yield Caution(" ".join(decision.warnings))
    if (sheet := decision.worksheet) is not None:
        table = sheet.frame()
        yield Grid.of(table, "The sum, term by term", sheet.note, most=len(table))
    if decision.adverse:
        yield Grid.of(decision.adverse_table(), decision.adverse_title, decision.adverse_basis)
    if sheet is not None:
        return
    for heading, reasons in decision.main_reasons.items():
        yield Bullets([reason.sentence for reason in reasons], heading)
    if decision.reasons:
        yield Figures.wide(reasons_chart(decision, _BARS))


def alternatives(decision: Decision) -> Iterator[Element]:
    """Yield a decision's counterfactuals and precedents."""
    counterfactuals = [
        counterfactual.sentence for counterfactual in decision.recourse.counterfactuals
    ]
    yield Bullets(
        list(filter(None, [*counterfactuals, decision.recourse.note])), "What would change it"
    )
    if decision.precedents:
        table = decision.precedent_table(columns=3)
        yield Grid.of(table, "Precedents", note=decision.precedent_summary)


def _samples(report: ModelReport, brief: Brief) -> Iterator[tuple[str, str, pd.DataFrame, float]]:
    """Yield what each row shows, how it was picked, the row as a table, and its true outcome."""
    X, y = report.split.X, report.split.y
    for label in brief.rows:
        if label not in X.index:
            raise InputError(
                f"{row_name(label)} is not in the table, or has no target. Choose another row."
            )
        yield "Chosen by the author", "", X.loc[[label]], y.loc[[label]].iloc[0]
    X, y = report.scored.X, report.scored.y
    candidates = sample_positions(len(X), _CANDIDATES)
    what, at = sample_row(report.model, report.model.read_cells(X.iloc[candidates]))
    position = int(candidates[at])
    if X.index[position] not in brief.rows:
        source = (
            f"This is one of the {rows_text(report.kind_of(report.scored))}, picked by what the "
            "model says of it and not by whether that was right."
        )
        yield what, source, X.iloc[[position]], y.iloc[position]
