"""The first page, the summary with its limitations, and the purpose."""

from collections.abc import Iterator

from ntk_core.decisions.verdicts import class_names
from ntk_core.evaluation.cutoffs import describe_cutoff
from ntk_core.report.brief import Brief
from ntk_core.report.document import Block, Bullets, Caution, Heading, Paragraph, Tile, Tiles
from ntk_core.report.evidence import Evidence
from ntk_core.report.sections.performance import compare_groups
from ntk_core.wording import counted, listed, quoted

_HEADLINES = ("auc", "accuracy", "cost", "log_loss", "r2", "rmse", "coverage")


def opening(evidence: Evidence) -> Iterator[Block]:
    """Yield what every report shows, whichever sections are picked."""
    figures, agreement = evidence.summary.figures, evidence.summary.agreement
    scores = [score for key in _HEADLINES for score in figures if score.key == key][:3]
    tiles = [Tile(score.name, score.text, score.interval) for score in scores]
    yield Tiles([*tiles, Tile(agreement.name, agreement.text, "printed rules against the model")])
    yield Paragraph(provenance(evidence)) if evidence.unseen else Caution(provenance(evidence))
    if evidence.summary.emptiness:
        yield Caution(evidence.summary.emptiness)


def provenance(evidence: Evidence) -> str:
    """Say what the scored rows are to the model."""
    basis = evidence.summary.scores.basis
    if not evidence.unseen:
        return (
            f"Every score in this report is from {basis}. The model has seen them, so it will do "
            "worse on new rows. For a fair score, make the report from rows that it never saw."
        )
    fair = f"Every score in this report is from {basis}, which the model never saw in training."
    if evidence.training is None:
        return fair
    count = len(evidence.training[1])
    verb = "is" if count == 1 else "are"
    return f"{fair} The table's {counted(count, 'training row')} {verb} kept out of the scores."


def summary(evidence: Evidence, brief: Brief) -> Iterator[Block]:
    model, found = evidence.model, evidence.summary
    target = quoted(model.target_name_)
    outcomes = f", one of {listed(class_names(model), 8)}" if evidence.classifies else ", a number"
    yield Paragraph(
        f"The model predicts {target}{outcomes}. {found.size} Each tree adds its part to a "
        "prediction, and a Gaussian process over the trees says how sure that prediction is."
    )
    yield Bullets(list(_findings(evidence)))
    yield Heading("Limitations")
    yield Bullets(list(dict.fromkeys(filter(None, _limitations(evidence, brief)))))


def purpose(evidence: Evidence, brief: Brief) -> Iterator[Block]:
    typed = brief.purpose.replace("\r\n", "\n").strip()
    yield from map(Paragraph, filter(None, (typed or "No purpose was stated.").split("\n\n")))


def agreement_sentence(evidence: Evidence) -> str:
    sentence, basis = evidence.summary.agreement.meaning, evidence.summary.scores.basis
    return f"On {basis}, {uncapitalised(sentence)}"


def uncapitalised(words: str) -> str:
    return words[:1].lower() + words[1:]


def _findings(evidence: Evidence) -> Iterator[str]:
    found = evidence.summary
    meaning = uncapitalised(found.scores.headline.metric.meaning)
    yield f"{found.scores.sentence} That is {meaning}"
    yield from evidence.assessment.scorecard.sentences
    if evidence.classifies:
        yield describe_cutoff(evidence.model)
    if ranking := evidence.influence.ranking[:3]:
        names = listed(evidence.influence.columns[i].name for i in ranking)
        yield f"The predictions rest most on {names}."
    yield agreement_sentence(evidence)
    if merges := evidence.model.merges_:
        yield f"The model was simplified after training, by {counted(len(merges), 'merge')}."


def _limitations(evidence: Evidence, brief: Brief) -> Iterator[str]:
    if not evidence.unseen:
        yield "The scores are from training rows, and so flatter the model."
    yield from evidence.summary.notes
    compared = compare_groups(evidence, brief)
    if unequal := [by.column for by in compared if any(rate.is_clear for rate in by.rates)]:
        yield (
            "Outcomes, predictions or errors differ by more than chance between the groups of "
            f"{listed(unequal, len(unequal))}."
        )
    yield from evidence.profile.warnings
    if not evidence.assessment.scorecard.contests:
        yield "The model was not compared with any baseline."
    if brief.stability is None:
        yield "Stability was not measured: a refit on other rows may choose other rules."
    yield (
        "The scores hold for rows like the scored ones. They say nothing of another population or "
        "a later time, and an interval cannot flag a value far outside the training range."
    )
    yield "Rules and reasons describe what the model does. They are not causes."
