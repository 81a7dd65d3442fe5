"""A short PDF on a later table."""

from datetime import date

from ntk_core.estimators.fitted import Model
from ntk_core.estimators.model_file import model_hash
from ntk_core.evaluation.monitoring import Monitoring
from ntk_core.figures.drift import distribution_chart, overview_charts
from ntk_core.report.document import (
    Bullets,
    Caution,
    Document,
    Element,
    Grid,
    Paragraph,
    Section,
    in_pairs,
)
from ntk_core.report.sections.record import names_of
from ntk_core.report.typesetting import Pdf, typeset
from ntk_core.wording import quoted, without_quotes

_MOST_DRAWN, _MOST_LISTED = 4, 25


def monitoring_pdf(model: Model, found: Monitoring, source: str = "") -> Pdf:
    """Return the PDF of what `monitor` found. ``source`` names the later table."""
    names = set(map(quoted, names_of(model)))
    notes = [without_quotes(x, names) if x in found.reading else x for x in found.notes]
    opening: list[Element] = [
        Caution(found.sentence) if found.needs_attention else Paragraph(found.sentence),
        Bullets(found.findings),
        Bullets(notes, "Notes"),
    ]
    shown = [distribution_chart(column) for column in found.columns[:_MOST_DRAWN] if column.drifted]
    table = Grid.of(found.frame(), note=found.legend, most=_MOST_LISTED)
    sections = [Section("What changed", [*in_pairs([*overview_charts(found), *shown])])]
    if found.performance is not None:
        sections.append(Section("Scores", [Grid.of(found.score_frame())]))
    sections.append(Section("Every column", [table]))
    facts = (source, f"model {model_hash(model)[:12]}", date.today().isoformat())
    title, subtitle = f"Predicting {model.target_name_}", " · ".join(filter(None, facts))
    return typeset(Document("Monitoring report", title, subtitle, opening, sections))
