"""Each term's effect, the evidence for every printed number, and the columns left out."""

from collections.abc import Iterator
from itertools import islice

import pandas as pd

from ntk_core.decisions.sensitive import used_columns
from ntk_core.evaluation.model_report import ModelReport
from ntk_core.evaluation.sides import bad_name
from ntk_core.figures.terms import term_charts, terms_caption
from ntk_core.report.brief import Brief
from ntk_core.report.document import Element, Grid, Heading, Paragraph, in_pairs
from ntk_core.trees.evidence_table import evidence_note, evidence_table
from ntk_core.trees.information import information_note, information_table
from ntk_core.trees.rules.listing import score_names
from ntk_core.wording import joined, quoted

_MOST_TERMS = 12
_MOST_ENTRIES = 400
_MOST_UNUSED = 40
_MOST_COLUMNS = 60


def terms(report: ModelReport, brief: Brief) -> Iterator[Element]:
    result = report.interpretation
    card = result.model_card()
    if not (count := len(card.rules.terms)):
        return
    yield Heading("What each term does")
    cut = f" The first {_MOST_TERMS} of {count:,} terms are drawn." if count > _MOST_TERMS else ""
    yield Paragraph(terms_caption(card) + cut)
    yield from in_pairs(list(islice(term_charts(result, card), _MOST_TERMS)))


def evidence(report: ModelReport, brief: Brief) -> Iterator[Element]:
    result, model = report.counted_interpretation, report.model
    if len(information := result.information):
        yield Heading("Information value")
        table = information_table(information, used_columns(model))
        title, note = f"On {report.explained_rows}", information_note(information)
        yield Grid.of(table, title, note, most=_MOST_COLUMNS)
    if model.gp_.tables:
        names = score_names(model)
        label = names[report.position(brief.label) if len(names) > 1 else 0]
        yield Heading("The evidence for each number")
        sentences = [
            f"This is on {report.explained_rows}.",
            evidence_note(result.rules, result.evidence),
        ]
        if len(names) > 1:
            sentences.insert(
                1, f"The numbers are those of {quoted(label)}. Each other class has its own."
            )
        yield Paragraph(" ".join(filter(None, [*sentences, result.sample_note])))
        table = evidence_table(result.rules, result.evidence, label, bad_name(model))
        yield Grid.of(table, most=_MOST_ENTRIES)
    if len(unused := result.unused):
        yield Heading("Columns that the model does not read")
        by_reason = unused.groupby("reason", sort=False)["column"]
        rows = [(joined(names, _MOST_UNUSED), reason) for reason, names in by_reason]
        yield Grid.of(pd.DataFrame(rows, columns=["Columns", "Why"]))
