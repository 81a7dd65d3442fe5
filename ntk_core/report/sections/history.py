"""The merges and corrections that were made after training, in their order."""

from collections.abc import Iterator

import pandas as pd

from ntk_core.evaluation.impact import history_table
from ntk_core.evaluation.model_report import ModelReport
from ntk_core.report.document import Element, Grid, Paragraph
from ntk_core.trees.merge_wording import merge_table

_MOST_MERGES = 64


def history(report: ModelReport) -> Iterator[Element]:
    model = report.model
    if not (model.history_ or model.merges_):
        yield Paragraph(
            "No merge or correction has been applied: the model is as training left it."
        )
    if model.history_:
        note = "Each step is measured as a whole, against the model before it."
        if model.corrections:
            note += " A correction may have been chosen for these scores, which flatters them."
        table = history_table(report)
        yield Grid.of(table, "Changes after training", note, most=len(table))
    if model.merges_:
        note = "Each merge is measured alone here. Together, merges can move a row further."
        if model.as_trained.merges_:
            note += " The model's file does not hold the trees as they were before the first ones."
        applied = merge_table(model, pd.DataFrame(list(model.merges_)))
        yield Grid.of(applied, "Merges applied", note, most=_MOST_MERGES)
