"""``ntk evaluate``: score a saved model against the baselines, by group and over refits."""

from __future__ import annotations

import argparse
import json
import math
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ntk_core.cli.cluster import add_scheduler_option
from ntk_core.cli.reading import add_reading_flags, by_column
from ntk_core.cli.rows import (
    add_rows_flags,
    add_validation_flags,
    count_refits,
    incumbent_choice,
    later_rows,
    read_report,
    stability_of,
)
from ntk_core.errors import InputError
from ntk_core.files import MODEL, check_destination

if TYPE_CHECKING:
    from collections.abc import Iterable

    import pandas as pd

    from ntk_core.estimators.fitted import Model
    from ntk_core.evaluation.incumbent import Incumbent
    from ntk_core.evaluation.later_rows import LaterRows
    from ntk_core.evaluation.model_report import ModelReport
    from ntk_core.metrics.rows import Rows


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser(
        "evaluate",
        help="score a saved model, and set its cut-off",
        description="Score a model on the rows of a table that it never saw. Where the table "
        "also holds its training rows, fit the baselines on those.",
    )
    add = parser.add_argument
    add("model", metavar="M.ntk", help="a model file")
    add("data", metavar="DATA", help="a table with the model's columns and its target")
    add_rows_flags(parser)
    add("--group", action="append", default=[], metavar="COL", help="add rates by this column")
    add("--folds", type=int, metavar="N", help="cross-validate on all rows instead")
    add("--stability", type=int, metavar="N", help="refit N times, and show what holds")
    add("--against", metavar="OTHER.ntk", help="compare with another model")
    add("--jobs", type=int, metavar="N", help="processes for the refits; -1 takes every core")
    add("--json", action="store_true", help="print the result as JSON")
    add_scheduler_option(parser)
    add_validation_flags(parser)
    cutoff = parser.add_argument_group("the cut-off", "The model's own, if left out.")
    cutoff.add_argument("--class", dest="label", metavar="LABEL", help="the class to flag")
    add = cutoff.add_mutually_exclusive_group().add_argument
    add(
        "--cutoff",
        type=float,
        metavar="P",
        help="flag it from this probability; on a scaled card, the lowest score that passes",
    )
    add("--costs", type=float, nargs=2, metavar=("MISS", "ALARM"), help="of the two errors")
    add = parser.add_argument_group("referrals and reasons", "Likewise.").add_argument
    add("--refer", type=float, metavar="SHARE", help="of the rows, to go to a person; 0 for none")
    add("--adverse", metavar="CLASS", help="the class whose rows are given reasons")
    add(
        "--reason",
        action="append",
        default=[],
        nargs=3,
        metavar=("COL", "CODE", "WORDING"),
        help="a column's adverse reason, with {value} for the row's value; repeat for more",
    )
    add(
        "--gap-reason",
        action="append",
        default=[],
        nargs=2,
        metavar=("COL", "WORDING"),
        help="its wording for a row with a gap or a special code there",
    )
    parser.add_argument("--out", type=Path, metavar="M.ntk", help="save the model with all these")
    add_reading_flags(parser)


@dataclass
class Printout:
    """The same results as paragraphs and as JSON."""

    paragraphs: list[str] = field(default_factory=list)
    data: dict[str, Any] = field(default_factory=dict)

    def say(self, title: str, table: pd.DataFrame, sentences: Iterable[str]) -> None:
        self.paragraphs += [title, table.to_string(index=False), "\n".join(sentences)]


def run(args: argparse.Namespace) -> None:
    if args.out:
        check_destination(args.out, MODEL, args.data, args.against, args.later)

    import ntk_core
    from ntk_core.evaluation.folds import cross_validate
    from ntk_core.evaluation.remembered import with_reference
    from ntk_core.evaluation.sides import has_two_classes
    from ntk_core.tables.conform import require_columns

    model = ntk_core.load(args.model)
    other = ntk_core.load(args.against) if args.against else None
    report = read_report(model, args)
    X, y, weights = report.split.X, report.split.y, report.split.weights
    require_columns(X, args.group)
    model = _with_reasons(_with_cutoff(model, report.training, args), args)
    model = _with_referrals(model, report, args)
    report = on_held_out = report.with_model(model)
    # A misspelt class, column or file must fail before the refits, not after.
    report.position(args.label)
    later, choice = later_rows(model, args), incumbent_choice(args)
    if choice is not None:
        report.incumbent(choice)
    stability = None if args.stability is None else stability_of(report, args)
    if args.folds is not None:
        folds = cross_validate(
            model, X, y, args.folds, sample_weight=weights, n_jobs=args.jobs, progress=count_refits
        )
        report = report.with_folds(folds)
    elif not report.baselines:
        print("No baselines: they need the training rows and new ones.", file=sys.stderr)

    out = Printout()
    _add_scores(out, report, args.label)
    if has_two_classes(model):
        _add_bands(out, report, later)
    if choice is not None:
        _add_incumbent(out, report.incumbent(choice))
    if periods := report.periods(args.label):
        out.say("Period by period:", periods.frame(), [periods.sentence])
        out.data["periods"] = periods.to_dict()
    for name in dict.fromkeys([*args.group, *X.columns.intersection(model.protected_columns)]):
        rates, fairness = report.groups(name, args.label), report.fairness(name, args.label)
        out.say(f"By {name}:", rates.frame(), [*rates.sentences, *fairness.sentences])
        out.data.setdefault("fairness", {})[name] = fairness.to_dict()
        out.data.setdefault("groups", {})[name] = rates.to_dict()
    if other is not None:
        _add_comparison(out, report, other)
    if stability is not None:
        where = "To put this in a PDF, give --stability to ntk report."
        out.say("Stability:", stability.frame(), [*stability.sentences, stability.basis, where])
        out.data["stability"] = stability.to_dict()
    if args.out:
        # Monitoring holds later costs against those of the held-out rows under this cut-off.
        has_new_cutoff = args.cutoff is not None or args.costs is not None
        ntk_core.save(with_reference(on_held_out) if has_new_cutoff else model, args.out)
        out.paragraphs.append(f"Saved {args.out}")
    print(json.dumps(out.data, indent=2) if args.json else "\n\n".join(out.paragraphs))


def _with_cutoff(model: Model, rows: Rows, args: argparse.Namespace) -> Model:
    from ntk_core.estimators.cutoff import Cutoff
    from ntk_core.estimators.fitted import require_classifier
    from ntk_core.evaluation.cutoffs import cutoff_from_costs

    if args.cutoff is None and args.costs is None:
        return model
    model = require_classifier(model, "a cut-off")
    if args.label is None and args.costs is None and model.gp_.scale and not 0 < args.cutoff < 1:
        return model.with_cutoff(args.cutoff)
    if args.label is None:
        raise InputError("A cut-off belongs to a class.\nName the one to flag with --class.")
    if args.costs is None:
        positive = model.class_position(args.label)
        return model.with_cutoff(Cutoff.typed(args.cutoff, positive, model.gp_))
    miss, alarm = args.costs
    return model.with_cutoff(
        cutoff_from_costs(model, args.label, miss, alarm, rows.X, rows.y, rows.weights)
    )


def _with_reasons(model: Model, args: argparse.Namespace) -> Model:
    from ntk_core.decisions.adverse import adverse_class
    from ntk_core.estimators.fitted import require_classifier

    if args.adverse is None and not args.reason and not args.gap_reason:
        return model
    model = require_classifier(model, "an adverse class")
    if (label := args.adverse or adverse_class(model)) is None:
        raise InputError("Reasons belong to an adverse class.\nName it with --adverse.")
    codes = by_column("--reason", ((name, [code, words]) for name, code, words in args.reason))
    known = {} if model.adverse_ is None else model.adverse_.codes
    for name, words in by_column("--gap-reason", args.gap_reason).items():
        codes[name] = [*codes.get(name, known.get(name, ("", ""))), words]
    return model.with_adverse_class(label, codes)


def _with_referrals(model: Model, report: ModelReport, args: argparse.Namespace) -> Model:
    from ntk_core.estimators.fitted import require_classifier
    from ntk_core.evaluation.policy import with_share_measured

    rows = report.explained
    if args.refer is not None:
        return require_classifier(model, "--refer").with_referrals(args.refer, rows.X, rows.weights)
    has_new_cutoff = args.cutoff is not None or args.costs is not None
    if has_new_cutoff and (report.has_training_table or model.format_ < 3):
        return with_share_measured(model, rows)
    return model


def _add_scores(out: Printout, report: ModelReport, label: str | None) -> None:
    from ntk_core.decisions.sensitive import sensitive_use
    from ntk_core.decisions.verdicts import cutoff_in_force
    from ntk_core.estimators.score_lines import pass_mark
    from ntk_core.evaluation.cutoffs import describe_cutoff, describe_referrals
    from ntk_core.evaluation.performance import ClassPerformance
    from ntk_core.metrics.bootstrap import INTERVAL

    model, ours, found = report.model, report.predictions, report.performance(label)
    scores, sensitive = found.scores, sensitive_use(model)
    rule = [describe_cutoff(model), describe_referrals(model)] if ours.classes else []
    findings = [*scores.sentences, *rule, *found.findings]
    notes = [*scores.notes, *filter(None, [report.split_sentence, sensitive.warning])]
    out.say(f"On {ours.basis}, with {INTERVAL}s:", scores.frame(), [*findings, *notes])
    out.data |= {"rows": len(ours), "kind": ours.kind, **scores.to_dict()}
    if isinstance(found, ClassPerformance):
        cutoff = cutoff_in_force(model)
        out.data["cutoff"] = cutoff and {
            "class": ours.classes[cutoff.positive],
            "threshold": cutoff.threshold,
            "costs": cutoff.costs,
        }
        if model.gp_.scale is not None and math.isfinite(mark := pass_mark(model)):
            out.data["cutoff"]["score"] = int(mark)
        out.data["confusion"] = found.confusion.frame().to_dict("index")
        out.data["referred"] = found.referral.share
    out.data |= {"sensitive": sensitive.used, "findings": findings, "notes": notes}


def _add_bands(out: Printout, report: ModelReport, later: LaterRows | None) -> None:
    bands, found = report.score_bands, report.side_by_side(later)
    out.say(f"Score bands, on {bands.basis}:", bands.frame(), [bands.legend])
    if len(found.samples) > 1:
        out.say("Side by side:", found.frame(), [found.legend, *found.notes])
    out.data |= {"score_bands": bands.to_dict(), "side_by_side": found.to_dict()}


def _add_incumbent(out: Printout, found: Incumbent) -> None:
    title = f"Against the incumbent, on {found.scores.ours.basis}:"
    out.say(title, found.frame(), [*found.scores.sentences, *found.notes])
    out.say("The swap set:", found.swaps.frame(), [found.swaps.sentence, found.swaps.legend])
    out.data["incumbent"] = found.to_dict()


def _add_comparison(out: Printout, report: ModelReport, other: Model) -> None:
    import numpy as np

    from ntk_core.estimators.validation import recognise
    from ntk_core.evaluation.comparison import compare
    from ntk_core.metrics.rows import UNTOLD, Split

    ours = report.split
    theirs = recognise(other, ours, presumed_new=ours.kind != UNTOLD)
    is_alike = np.array_equal(ours.held_weights, theirs.held_weights)
    held = ours.held & ~theirs.trained & ~ours.trained
    split = ours if is_alike else Split.of(ours, held)
    split = replace(split, kind=UNTOLD) if UNTOLD in (ours.kind, theirs.kind) else split
    if not (rows := len(split.held_out)):
        raise InputError("No row is new to both models.\nGive a table that neither was fitted on.")
    found = compare(report.of_split(report.model, split), report.of_split(other, split))
    which = "may include training rows" if split.kind == UNTOLD else "neither has seen"
    title = f"Against the other model, on the {rows:,} rows that {which}:"
    out.say(title, found.frame(), [*found.sentences, *found.scores.notes])
    out.data["against"] = {"rows": rows, **found.scores.to_dict(), "findings": found.sentences}
