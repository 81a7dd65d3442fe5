"""Make the report."""

import os
import warnings
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

from ntk_core.errors import InputError
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.scaling import Scaling
from ntk_core.estimators.score_lines import require_scale
from ntk_core.evaluation.incumbent import IncumbentChoice
from ntk_core.evaluation.later_rows import read_later
from ntk_core.evaluation.model_report import ModelReport
from ntk_core.evaluation.stability import Stability
from ntk_core.files import write_atomically
from ntk_core.report.brief import LONGEST_TITLE, SECTIONS, Brief, section_title
from ntk_core.report.document import Document, Element, Section
from ntk_core.report.fonts import MissingFontWarning
from ntk_core.report.sections import data, decisions, performance, record, summary, trees
from ntk_core.report.sections.validation import incumbent_of
from ntk_core.report.typesetting import Pdf, typeset
from ntk_core.tables.reading import Table
from ntk_core.wording import shortened

_WRITERS: dict[str, Callable[[ModelReport, Brief], Iterable[Element]]] = {
    "summary": summary.summary,
    "card": summary.card,
    "purpose": summary.purpose,
    "data": data.data,
    "performance": performance.performance,
    "calibration": performance.calibration,
    "groups": performance.groups,
    "trees": trees.trees,
    "decisions": decisions.decisions,
    "stability": performance.stability,
    "record": record.record,
    "sign-off": record.sign_off,
}


def write_report(
    model: Model | ModelReport,
    X: Any = None,
    y: Any = None,
    path: str | os.PathLike[str] | None = None,
    *,
    title: str = "",
    purpose: str = "",
    sections: Collection[str] = tuple(SECTIONS),
    groups: Sequence[str] | None = None,
    rows: Sequence[Hashable] = (),
    fixed: Collection[str] | None = None,
    stability: Stability | None = None,
    table: Table | None = None,
    label: object = None,
    scaling: Scaling | None = None,
    sample_weight: Any = None,
    held_out: Any = None,
    later: Any = None,
    incumbent: str | None = None,
    incumbent_high: object = None,
    incumbent_cutoff: float | None = None,
) -> None:
    """Write a PDF: ``write_report(report, path)``, or ``write_report(model, X, y, path)``.

    The second makes the `ModelReport` itself, which says what the rows are used for.

    Args:
        title: By default, the name of the target. Past 120 characters it is shortened.
        purpose: What the model is for. It is printed as typed.
        sections: Keys of `SECTIONS`. The report keeps its own order.
        groups: The columns to compare groups by. None takes those that look sensitive.
        rows: Index labels of rows to explain, beside the one that the report picks.
        fixed: The columns that no suggested change may touch. None fixes the sensitive ones.
        stability: A result of ``measure_stability``, for the section of that name.
        table: What ``read_table`` returned, for its notes on how the file was read.
        label: The class that curves, rates and effects are about. None takes the one to watch.
        scaling: The card is refused unless its model was trained on this scale.
        sample_weight, held_out: As for `ModelReport`.
        later: For two classes, a table or a file of later rows, with or without their outcomes.
        incumbent: For two classes, the column that holds the score in use today.
        incumbent_high, incumbent_cutoff: The class that its high scores favour, and the worst
            score that it passes. By default both are found from the rows.

    Warns:
        MissingFontWarning: No installed font covers some of the text.
    """
    sections, groups, fixed = map(_several, (sections, groups, fixed))
    choice = IncumbentChoice.given(incumbent, incumbent_high, incumbent_cutoff)
    brief = Brief(title, purpose, sections, groups, rows, fixed, stability, label, incumbent=choice)
    if isinstance(model, ModelReport):
        report, path = model, path or X
    else:
        report = ModelReport(
            model, X, y, sample_weight=sample_weight, held_out=held_out, table=table
        )
    require_scale(report.model, scaling)
    if not isinstance(path, str | os.PathLike):
        raise InputError('There is no path to write the report to. Pass one, such as "report.pdf".')
    if later is not None:
        brief = replace(brief, later=read_later(report.model, later))
    pdf = report_pdf(report, brief)
    write_atomically(path, pdf.content)
    if pdf.font_advice:
        warnings.warn(pdf.font_advice, MissingFontWarning, stacklevel=2)


def report_pdf(
    report: ModelReport, brief: Brief, progress: Callable[[float, str], object] | None = None
) -> Pdf:
    """Return the report. ``progress`` hears the share that is done and what comes next."""
    # An unknown class or incumbent is refused whichever sections are picked.
    report.position(brief.label)
    incumbent_of(report, brief)
    keys = [key for key in SECTIONS if key in brief.sections]
    sections = []
    for done, key in enumerate(keys):
        title = section_title(key, report.model)
        if progress:
            progress(done / (len(keys) + 1), title)
        if blocks := list(_WRITERS[key](report, brief)):
            sections.append(Section(title, blocks))
    if progress:
        progress(len(keys) / (len(keys) + 1), "Setting the pages")
    title = " ".join(brief.title.split()) or f"Predicting {report.model.target_name_}"
    subtitle = " · ".join(filter(None, (report.source, date.today().isoformat())))
    opening = list(summary.opening(report))
    document = Document(
        "Model report", shortened(title, LONGEST_TITLE), subtitle, opening, sections
    )
    return typeset(document, [*record.names_of(report.model), *map(str, report.split.X.columns)])


def _several(names: Any) -> Any:
    """Take one name as a list of one, not as its letters."""
    return [names] if isinstance(names, str) else names
