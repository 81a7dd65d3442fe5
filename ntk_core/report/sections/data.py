"""The data and how it was read."""

from collections.abc import Iterator, Sequence

from ntk_core.evaluation.model_report import ModelReport
from ntk_core.figures.columns import distribution_chart
from ntk_core.metrics.rows import UNTOLD
from ntk_core.report.brief import Brief
from ntk_core.report.document import Bullets, Element, Figures, Grid, Paragraph
from ntk_core.report.sections.record import names_of
from ntk_core.wording import counted, quoted, without_quotes

_MOST_COLUMNS = 60
_MOST_NOTES = 25


def data(report: ModelReport, brief: Brief) -> Iterator[Element]:
    profile, model = report.profile, report.model
    name = f"The file {quoted(report.source)}" if report.source else "The table"
    yield Paragraph(
        f"{name} has {counted(profile.rows, 'row')} and {counted(len(profile.columns), 'column')}. "
        f"The model was trained on {model.rows_learned}. {_sides(report)}"
    )
    notes = _without_rare_text(profile.notes[:_MOST_NOTES], report)
    if len(profile.notes) > _MOST_NOTES:
        notes.append(
            f"{len(profile.notes) - _MOST_NOTES:,} more notes: ntk inspect lists them all."
        )
    yield Bullets(notes, title="How it was read")
    if "summary" not in brief.sections:  # They are among its limitations.
        yield Bullets(profile.warnings, title="Warnings")
    yield Figures.wide(distribution_chart(profile.column(model.target_name_)))
    yield _columns(report)


def _sides(report: ModelReport) -> str:
    if report.split.kind == UNTOLD:
        return "Whether any of those are in this table cannot be told."
    noun = "Cases" if report.split.weights.are_counts else "Rows"
    seen, new = report.training.weights.cases, report.held_out.weights.cases
    return f"{noun} at hand that it has seen: {seen:,}. {noun} that are new to it: {new:,}."


def _without_rare_text(notes: Sequence[str], report: ModelReport) -> list[str]:
    """The reader quotes the cells and lines that it met. Only names and common labels may stay."""
    table = report.table
    files = [report.source, *(table.sheets if table else ())]
    names = {*map(quoted, [*report.split.X.columns, *names_of(report.model), *files])}
    return [without_quotes(note, names).replace(': "…".', ".") for note in notes]


def _columns(report: ModelReport) -> Grid:
    """List the columns with what the model did with each, which this table alone cannot tell."""
    model = report.model
    uses = {
        **dict.fromkeys(model.encoder_.names, "Not used"),
        **{name: f"Set aside. {why}" for name, why in model.set_aside_.items()},
        **model.unread_columns,
        **dict.fromkeys(report.summary.columns, "Used"),
        model.target_name_: "The target",
    }
    frame = report.profile.frame().drop(columns="Set aside")
    frame["Role"] = [uses.get(name, "Not given to it") for name in frame["Column"]]
    if len(frame) > _MOST_COLUMNS:
        order = {"The target": 0, "Used": 1}
        frame = frame.sort_values("Role", key=lambda use: use.map(order), kind="stable")
    return Grid.of(frame, title="Columns", most=_MOST_COLUMNS)
