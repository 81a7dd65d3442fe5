"""``ntk evaluate``: score a saved model against the baselines, by group and over refits."""

from __future__ import annotations

import argparse
import json
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ntk_core.cli.cluster import add_scheduler_option
from ntk_core.cli.reading import add_reading_flags, reading_options
from ntk_core.errors import InputError
from ntk_core.files import check_destination

if TYPE_CHECKING:
    from collections.abc import Iterable

    import pandas as pd

    from ntk_core.estimators.fitted import Model
    from ntk_core.evaluation.model_report import ModelReport
    from ntk_core.metrics.splits import Rows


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
    add("--target", metavar="COL", help="where it has another name than in training")
    add("--group", action="append", default=[], metavar="COL", help="add rates by this column")
    add("--folds", type=int, metavar="N", help="cross-validate on all rows instead")
    add("--stability", type=int, metavar="N", help="refit N times, and show what holds")
    add("--against", metavar="OTHER.ntk", help="compare with another model")
    add("--jobs", type=int, metavar="N", help="processes for the refits; -1 takes every core")
    add("--json", action="store_true", help="print the result as JSON")
    add_scheduler_option(parser)
    cutoff = parser.add_argument_group("the cut-off", "The model's own, if left out.")
    cutoff.add_argument("--class", dest="label", metavar="LABEL", help="the class to flag")
    add = cutoff.add_mutually_exclusive_group().add_argument
    add("--cutoff", type=float, metavar="P", help="flag it from this probability, 0 to 1")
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
        check_destination(args.out, args.data, args.against)
    if args.jobs == 0:
        raise InputError("--jobs is 0.\nGive a number of processes, or -1 for every core.")

    import ntk_core
    from ntk_core.evaluation.folds import cross_validate
    from ntk_core.tables.conform import require_columns

    model = ntk_core.load(args.model)
    other = ntk_core.load(args.against) if args.against else None
    table = ntk_core.read_table(args.data, reading_options(args), like=model)
    for note in table.notes:
        print(note, file=sys.stderr)
    X, y = _labelled(table.frame, args.target or model.target_name_)
    require_columns(X, args.group)
    report = ntk_core.ModelReport(model, X, y)
    if args.stability is not None and not report.has_training_table:
        raise InputError("--stability needs the training rows.\nGive the table that was fitted.")
    model = _with_policy(_with_cutoff(model, report.training, args), report.explained, args)
    report = report.with_model(model)
    report.position(args.label)  # A misspelt class must fail before the refits, not after.
    if args.folds is not None:
        folds = cross_validate(model, X, y, args.folds, n_jobs=args.jobs, progress=_count)
        report = report.with_folds(folds)
    elif not report.baselines:
        print("No baselines: they need the training rows and new ones.", file=sys.stderr)

    out = Printout()
    _add_scores(out, report, args.label)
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
    if args.stability is not None:
        _add_stability(out, report, args)
    if args.out:
        ntk_core.save(model, args.out)
        out.paragraphs.append(f"Saved {args.out}")
    print(json.dumps(out.data, indent=2) if args.json else "\n\n".join(out.paragraphs))


def _labelled(frame: pd.DataFrame, target: str) -> tuple[pd.DataFrame, pd.Series]:
    """Unlike a table to train on, one to score may hold a single class."""
    from ntk_core.tables.conform import require_columns
    from ntk_core.wording import counted, quoted

    require_columns(frame, [target])
    known = frame[frame[target].notna()]
    if lost := len(frame) - len(known):
        print(f"Left out {counted(lost, 'row')} with no {quoted(target)}.", file=sys.stderr)
    return known.drop(columns=target), known[target]


def _with_cutoff(model: Model, rows: Rows, args: argparse.Namespace) -> Model:
    from ntk_core.estimators.cutoff import Cutoff
    from ntk_core.estimators.fitted import require_classifier
    from ntk_core.evaluation.cutoffs import cutoff_from_costs

    if args.cutoff is None and args.costs is None:
        return model
    model = require_classifier(model, "a cut-off")
    if args.label is None:
        raise InputError("A cut-off belongs to a class.\nName the one to flag with --class.")
    if args.costs is None:
        return model.with_cutoff(Cutoff(model.class_position(args.label), args.cutoff))
    miss, alarm = args.costs
    return model.with_cutoff(cutoff_from_costs(model, args.label, miss, alarm, rows.X, rows.y))


def _with_policy(model: Model, rows: Rows, args: argparse.Namespace) -> Model:
    from ntk_core.decisions.adverse import adverse_class
    from ntk_core.estimators.fitted import require_classifier

    if args.adverse is not None or args.reason:
        model = require_classifier(model, "an adverse class")
        if (label := args.adverse or adverse_class(model)) is None:
            raise InputError("Reasons belong to an adverse class.\nName it with --adverse.")
        codes = {name: (code, wording) for name, code, wording in args.reason}
        model = model.with_adverse_class(label, codes)
    share = args.refer
    if share is None and (args.cutoff is not None or args.costs is not None):
        share = model.referrals_.share  # Another cut-off makes other rows the least sure.
    if share is None:
        return model
    return require_classifier(model, "--refer").with_referrals(share, rows.X)


def _add_scores(out: Printout, report: ModelReport, label: str | None) -> None:
    from ntk_core.decisions.sensitive import sensitive_use
    from ntk_core.decisions.verdicts import cutoff_in_force
    from ntk_core.evaluation.cutoffs import describe_cutoff, describe_referrals
    from ntk_core.evaluation.performance import ClassPerformance
    from ntk_core.metrics.bootstrap import INTERVAL

    model, ours, found = report.model, report.predictions, report.performance(label)
    scores, sensitive = found.scores, sensitive_use(model)
    rule = [describe_cutoff(model), describe_referrals(model.referrals_)] if ours.classes else []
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
        out.data["confusion"] = found.confusion.frame().to_dict("index")
        out.data["referred"] = found.referral.share
    out.data |= {"sensitive": sensitive.used, "findings": findings, "notes": notes}


def _add_comparison(out: Printout, report: ModelReport, other: Model) -> None:
    from ntk_core.evaluation.comparison import compare

    split = replace(report.split, held=report.split.held & ~other.seen(report.split.X))
    if not (rows := len(split.held_out)):
        raise InputError("No row is new to both models.\nGive a table that neither was fitted on.")
    found = compare(report.of_split(report.model, split), report.of_split(other, split))
    title = f"Against the other model, on the {rows:,} rows that neither has seen:"
    out.say(title, found.frame(), [*found.sentences, *found.scores.notes])
    out.data["against"] = {"rows": rows, **found.scores.to_dict(), "findings": found.sentences}


def _add_stability(out: Printout, report: ModelReport, args: argparse.Namespace) -> None:
    from ntk_core.evaluation.stability import measure_stability

    rows, examples = report.training, report.held_out.X
    found = measure_stability(
        report.model, rows.X, rows.y, examples, args.stability, n_jobs=args.jobs, progress=_count
    )
    out.say("Stability:", found.frame(), [*found.sentences, found.basis])
    out.data["stability"] = found.to_dict()


def _count(done: int, total: int) -> None:
    print(f"{done} of {total} models trained", file=sys.stderr)
