"""The first page, the summary with its limitations, the card, and the purpose."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

from ntk_core.decisions.verdicts import class_names
from ntk_core.evaluation.cutoffs import describe_cutoff, describe_referrals
from ntk_core.evaluation.directions import find_turns
from ntk_core.evaluation.model_report import CANNOT_TELL, ModelReport
from ntk_core.evaluation.sides import has_two_classes
from ntk_core.evaluation.summary import Headline
from ntk_core.metrics.rows import UNTOLD
from ntk_core.metrics.scores import BESIDE_AUC
from ntk_core.report.brief import Brief
from ntk_core.report.document import (
    Bullets,
    Card,
    Caution,
    Element,
    Heading,
    Paragraph,
    Tile,
    Tiles,
)
from ntk_core.report.sections.performance import compare_groups
from ntk_core.report.sections.validation import incumbent_of
from ntk_core.trees.rules.sheet import lay_out, why_no_sheet
from ntk_core.wording import counted, joined, listed, quoted

_HEADLINES = (
    "auc",
    "accuracy",
    "cost",
    "log_loss",
    "deviance_explained",
    "gini",
    "actual_over_expected",
    "r2",
    "rmse",
    "coverage",
)


def opening(report: ModelReport) -> Iterator[Element]:
    """Yield what every report shows, whichever sections are picked."""
    figures, agreement = report.summary.headlines, report.summary.agreement
    scores = [score for key in _HEADLINES for score in figures if score.key == key][:3]
    if has_two_classes(report.model):
        by_cutoff = "cost" if "cost" in report.scores else "accuracy"
        scores = [Headline.of(report.scores[key]) for key in ("auc", *BESIDE_AUC, by_cutoff)]
    tiles = [Tile(score.name, score.text, score.interval) for score in scores]
    if agreement:
        tiles.append(Tile(agreement.name, agreement.text, "printed rules against the model"))
    yield Tiles(tiles)
    is_fair = report.held_out and report.split.kind != UNTOLD
    yield Paragraph(provenance(report)) if is_fair else Caution(provenance(report))
    if report.summary.emptiness:
        yield Caution(report.summary.emptiness)


def provenance(report: ModelReport) -> str:
    """Say what the scored rows are to the model."""
    start = f"Unless other rows are named, every score is from {report.summary.scores.basis}"
    if not report.held_out:
        return (
            f"{start}. The model has seen them, so it will do worse on new rows. For a fair score, "
            "make the report from rows that it never saw."
        )
    if report.split.kind == UNTOLD:
        return f"{start}. {CANNOT_TELL}"
    sentences = [
        f"{start}, which the model never saw in training.",
        report.held_out.weights.sentence,
        report.split_sentence,
    ]
    if count := report.training.weights.cases:
        noun = "training case" if report.split.weights.are_counts else "training row"
        verb = "is" if count == 1 else "are"
        sentences.append(f"The table's {counted(count, noun)} {verb} kept out of those scores.")
    return " ".join(filter(None, sentences))


def summary(report: ModelReport, brief: Brief) -> Iterator[Element]:
    model, found = report.model, report.summary
    target = quoted(model.target_name_)
    outcomes = f", one of {listed(class_names(model), 8)}" if report.classifies else ", a number"
    parts = " and ".join(compress(("tree", "term"), (model.gp_.trees, model.gp_.terms)))
    does = "gives a prediction one factor" if model.family else "adds its part to a prediction"
    how = f" Each {parts} {does}, and a Gaussian process says how sure it is."
    yield Paragraph(f"The model predicts {target}{outcomes}. {found.size}{how * bool(parts)}")
    yield Bullets(list(filter(None, _findings(report, brief))))
    yield Heading("Limitations")
    yield Bullets(list(dict.fromkeys(filter(None, _limitations(report, brief)))))


def card(report: ModelReport, brief: Brief) -> Iterator[Element]:
    printed = report.interpretation.model_card()
    if (sheet := lay_out(printed)) is None:
        yield Paragraph(why_no_sheet(printed.rules))
        return
    on_record = printed.directions if "record" in brief.sections else []
    notes = [note for note in sheet.notes if note not in on_record]
    yield Card(replace(sheet, notes=tuple(filter(None, [*notes, agreement_sentence(report)]))))


def purpose(report: ModelReport, brief: Brief) -> Iterator[Element]:
    typed = brief.purpose.replace("\r\n", "\n").strip()
    yield from map(Paragraph, filter(None, (typed or "No purpose was stated.").split("\n\n")))


def agreement_sentence(report: ModelReport) -> str:
    """Empty where the card is exactly the model."""
    agreement, basis = report.summary.agreement, report.summary.scores.basis
    return f"On {basis}, {uncapitalised(agreement.meaning)}" if agreement else ""


def uncapitalised(words: str) -> str:
    return words[:1].lower() + words[1:]


def _findings(report: ModelReport, brief: Brief) -> Iterator[str]:
    found = report.summary
    meaning = uncapitalised(found.scores.headline.metric.meaning)
    yield f"{found.scores.sentence} That is {meaning}"
    yield from report.performance(brief.label).scores.sentences
    if incumbent := incumbent_of(report, brief):
        yield from incumbent.sentences
    if has_two_classes(report.model):
        yield report.side_by_side(brief.later).sentence
    if report.classifies:
        yield f"{describe_cutoff(report.model)} {describe_referrals(report.model)}"
    if has_two_classes(report.model):
        yield report.score_bands.sentence
    if names := _leading_columns(report)[:3]:
        yield f"The predictions rest most on {listed(names)}."
    if not {"record", "card", "trees"} & set(brief.sections):
        yield from found.directions
    yield agreement_sentence(report)
    yield found.changes


def _leading_columns(report: ModelReport) -> list[str]:
    """A card of terms alone ranks its own columns."""
    if report.model.gp_.trees:
        return [report.influence.columns[at].name for at in report.influence.ranking]
    return list(dict.fromkeys(report.interpretation.terms["column"]))


def _limitations(report: ModelReport, brief: Brief) -> Iterator[str]:
    yield from report.summary.notes
    if turns := [turn.column.name for turn in find_turns(report.model)]:
        yield f"The effect of {listed(turns, 8)} turns back: it both rises and falls."
    if trees := report.unconfirmed_trees:
        yield (
            f"On the scored rows, {'trees' if trees[1:] else 'tree'} {joined(trees)} did no better "
            "than a term for each of the same columns."
        )
    compared = compare_groups(report, brief)
    if unequal := [by.column for by in compared if any(rate.is_clear for rate in by.rates)]:
        yield (
            "Outcomes, predictions or errors differ by more than chance between the groups of "
            f"{listed(unequal, len(unequal))}."
        )
    yield from report.profile.warnings
    if not report.performance(brief.label).scores.comparisons:
        yield "The model was not compared with any baseline."
    if brief.stability is None:
        yield "Stability was not measured: a refit on other rows may choose other rules."
    elif brief.stability.staleness(report.model):
        yield "Stability was measured before the model's latest changes."
    yield (
        "The scores hold for rows like the scored ones. They say nothing of another population or "
        "period, and an interval cannot flag a value far outside the training range."
    )
    yield "Rules and reasons describe what the model does. They are not causes."
