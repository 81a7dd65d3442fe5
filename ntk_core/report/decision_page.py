"""One decision on one page."""

from datetime import date

from ntk_core.decisions.decision import Decision
from ntk_core.estimators.fitted import Model
from ntk_core.metrics.scores import LEVEL
from ntk_core.report.document import Document, Element, Facts, Paragraph, Tile, Tiles
from ntk_core.report.sections.decisions import grounds
from ntk_core.report.sections.record import model_hash
from ntk_core.report.typesetting import Pdf, typeset

_MOST_VALUES = 24


def decision_pdf(model: Model, decision: Decision, source: str = "") -> Pdf:
    """Return the page for what `decide` said of a row. ``source`` names the run or the file."""
    interval = f"{LEVEL:.0%} interval {decision.interval_text}"
    tiles = [Tile(decision.scale.title, decision.value_text, interval)]
    if decision.classes:
        tiles.insert(0, Tile("Verdict", decision.verdict))
    if decision.cutoff is not None:
        watched = decision.classes[decision.cutoff.positive]
        tiles.append(Tile("Cut-off", decision.cutoff_text, f"for {watched}"))
    blocks: list[Element] = [Tiles(tiles), Paragraph(decision.summary), *grounds(decision)]
    facts = (source, f"model {model_hash(model)[:12]}", date.today().isoformat())
    subtitle = " · ".join(filter(None, facts))
    return typeset(Document("Decision", decision.name, subtitle, [*blocks, _values(decision)]))


def _values(decision: Decision) -> Facts:
    """List the row's values; of a wide row, those behind its reasons come first."""
    names, title = list(decision.values), "The row"
    if len(names) > _MOST_VALUES:
        title = f"The row: {_MOST_VALUES} of its {len(names):,} values"
        strongest = sorted(decision.reasons, key=lambda reason: -abs(reason.effect))
        names = list(dict.fromkeys([*(r.column for r in strongest), *names]))[:_MOST_VALUES]
    return Facts([(name, decision.values[name]) for name in names], columns=2, title=title)
