"""The data and how it was read."""

from collections.abc import Iterator

from ntk_core.evaluation.model_report import ModelReport
from ntk_core.figures.columns import distribution_chart
from ntk_core.report.brief import Brief
from ntk_core.report.document import Bullets, Element, Figures, Grid, Paragraph
from ntk_core.wording import counted, quoted

_MOST_COLUMNS = 60
_MOST_NOTES = 25


def data(report: ModelReport, brief: Brief) -> Iterator[Element]:
    profile, model = report.profile, report.model
    name = f"The file {quoted(report.source)}" if report.source else "The table"
    seen, unseen = len(report.training), len(report.held_out)
    yield Paragraph(
        f"{name} has {counted(profile.rows, 'row')} and {counted(len(profile.columns), 'column')}. "
        f"The model was trained on {counted(model.n_rows_, 'row')}. "
        f"Rows of this table that it has seen: {seen:,}. Rows that are new to it: {unseen:,}."
    )
    notes = list(profile.notes[:_MOST_NOTES])
    if len(profile.notes) > _MOST_NOTES:
        notes.append(
            f"{len(profile.notes) - _MOST_NOTES:,} more notes: ntk inspect lists them all."
        )
    yield Bullets(notes, title="How it was read")
    yield Bullets(profile.warnings, title="Warnings")
    yield Figures.wide(distribution_chart(profile.column(model.target_name_)))
    yield _columns(report)


def _columns(report: ModelReport) -> Grid:
    """List the columns with what the model did with each, which this table alone cannot tell."""
    model = report.model
    uses = {
        **dict.fromkeys(model.encoder_.names, "Not used"),
        **{name: f"Set aside. {why}" for name, why in model.set_aside_.items()},
        **dict.fromkeys(report.summary.columns, "Used"),
        model.target_name_: "The target",
    }
    frame = report.profile.frame().drop(columns="Set aside")
    frame["Role"] = [uses.get(name, "Not given to it") for name in frame["Column"]]
    if len(frame) > _MOST_COLUMNS:
        order = {"The target": 0, "Used": 1}
        frame = frame.sort_values("Role", key=lambda use: use.map(order), kind="stable")
    return Grid.of(frame, title="Columns", most=_MOST_COLUMNS)
