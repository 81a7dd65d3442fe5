"""One decision on one page."""

from datetime import date

from ntk_core.decisions.decision import Decision
from ntk_core.estimators.fitted import Model
from ntk_core.estimators.model_file import model_hash
from ntk_core.metrics.scores import LEVEL
from ntk_core.report.document import Caution, Document, Element, Facts, Paragraph, Tile, Tiles
from ntk_core.report.sections.decisions import alternatives, grounds
from ntk_core.report.sections.record import names_of
from ntk_core.report.typesetting import Pdf, typeset
from ntk_core.wording import joined, number_text, quoted

_MOST_VALUES = 24


def decision_pdf(
    model: Model, decision: Decision, source: str = "", before: Decision | None = None
) -> Pdf:
    """Return the page for what `decide` said of a row.

    Args:
        source: The name of the run or the file.
        before: For a what-if, the decision on the row as it really is.
    """
    interval = f"{LEVEL:.0%} interval {decision.interval_text}"
    tiles = [Tile(decision.scale.title, decision.value_text, interval)]
    if decision.classes:
        tiles.insert(0, Tile("Verdict" if before is None else "What-if verdict", decision.verdict))
    if decision.score is not None:
        tiles.append(Tile("Score", number_text(decision.score)))
    if decision.cutoff is not None:
        tiles.append(Tile(decision.cutoff_title, decision.cutoff_text))
    changes = {} if before is None else decision.changes_from(before)
    blocks: list[Element] = [
        *([] if before is None else [_what_if(decision, before)]),
        Tiles(tiles),
        Paragraph(decision.summary),
        *grounds(decision),
        *alternatives(decision),
    ]
    if (values := _values(decision, changes)).pairs:
        blocks.append(values)
    facts = (decision.identity, source, f"model {model_hash(model)[:12]}", date.today().isoformat())
    kind, subtitle = "Decision" if before is None else "What-if", " · ".join(filter(None, facts))
    return typeset(Document(kind, decision.name, subtitle, blocks), names_of(model))


def _what_if(decision: Decision, before: Decision) -> Caution:
    changes = decision.changes_from(before).items()
    words = joined(f"{name} from {old} to {decision.values[name]}" for name, old in changes)
    verdict = f"The real verdict is {quoted(before.verdict)}. " if before.classes else ""
    return Caution(
        f"This is not the real row: it changes {words}. {verdict}As the row really is, the "
        f"{before.scale.subject} is {before.value_text}."
    )


def _values(decision: Decision, changes: dict[str, str]) -> Facts:
    """List the row's values; of a wide row, the changed ones and its reasons come first."""
    names, title = list(decision.values), "The row"
    if decision.worksheet is not None and not changes:
        worked = {term.term for term in decision.worksheet.terms}
        names, title = [name for name in names if name not in worked], "The rest of the row"
    if len(names) > _MOST_VALUES:
        title += f": {_MOST_VALUES} of its {len(names):,} values"
        strongest = sorted(decision.reasons, key=lambda reason: -abs(reason.effect))
        leading = [reason.column for reason in strongest if reason.column in names]
        names = list(dict.fromkeys([*changes, *leading, *names]))
    marks = {name: f" (changed from {old})" for name, old in changes.items()}
    pairs = [(name, decision.values[name] + marks.get(name, "")) for name in names[:_MOST_VALUES]]
    return Facts(pairs, columns=2, title=title)
