"""The data and how it was read."""

from collections.abc import Iterator

from ntk_core.figures.columns import distribution_chart
from ntk_core.report.brief import Brief
from ntk_core.report.document import Block, Bullets, Figures, Paragraph, Table
from ntk_core.report.evidence import Evidence
from ntk_core.wording import counted, quoted

_MOST_COLUMNS = 60
_MOST_NOTES = 25


def data(evidence: Evidence, brief: Brief) -> Iterator[Block]:
    profile, model = evidence.profile, evidence.model
    name = f"The file {quoted(evidence.source)}" if evidence.source else "The table"
    seen, unseen = (0 if rows is None else len(rows[1]) for rows in evidence.parts)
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
    yield _columns(evidence)


def _columns(evidence: Evidence) -> Table:
    """List the columns with what the model did with each, which this table alone cannot tell."""
    model = evidence.model
    uses = {
        **dict.fromkeys(model.encoder_.names, "Not used"),
        **{name: f"Set aside. {why}" for name, why in model.set_aside_.items()},
        **dict.fromkeys(evidence.summary.columns, "Used"),
        model.target_name_: "The target",
    }
    frame = evidence.profile.frame().drop(columns="Set aside")
    frame["Role"] = [uses.get(name, "Not given to it") for name in frame["Column"]]
    if len(frame) > _MOST_COLUMNS:
        order = {"The target": 0, "Used": 1}
        frame = frame.sort_values("Role", key=lambda use: use.map(order), kind="stable")
    return Table.of(frame, title="Columns", most=_MOST_COLUMNS)
