"""What a validator asks of two classes: score bands, other rows, and the incumbent."""

from collections.abc import Iterator

from ntk_core.evaluation.incumbent import Incumbent
from ntk_core.evaluation.model_report import ModelReport
from ntk_core.metrics.bootstrap import INTERVAL
from ntk_core.report.brief import Brief
from ntk_core.report.document import Bullets, Element, Grid, Heading, Together


def validation(report: ModelReport, brief: Brief) -> Iterator[Element]:
    bands = report.score_bands
    table = Grid.of(bands.frame(), f"On {bands.basis}, the safest first", bands.legend)
    yield Together([Heading("Score bands"), table])
    found = report.side_by_side(brief.later)
    if len(found.samples) > 1:
        table = Grid.of(found.frame(), note=found.legend)
        yield Together([Heading(f"{found.title}, side by side"), table, Bullets(found.notes)])
    if incumbent := incumbent_of(report, brief):
        yield Together(list(_incumbent(incumbent, is_summed_up="summary" in brief.sections)))


def incumbent_of(report: ModelReport, brief: Brief) -> Incumbent | None:
    return None if brief.incumbent is None else report.incumbent(brief.incumbent)


def _incumbent(found: Incumbent, is_summed_up: bool) -> Iterator[Element]:
    yield Heading(f"Against the incumbent, {found.column}")
    yield Bullets(found.notes if is_summed_up else (*found.sentences, *found.notes))
    yield Grid.of(found.frame(), f"On {found.scores.ours.basis}, with {INTERVAL}s")
    yield Grid.of(found.swaps.frame(), "The swap set", found.swaps.legend)
