"""``ntk correct``: print a model's rules, or correct one and show what that does."""

from __future__ import annotations

import argparse
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from ntk_core.cli.reading import add_reading_flags
from ntk_core.cli.rows import add_rows_flags, read_report
from ntk_core.errors import InputError
from ntk_core.files import MODEL, check_destination
from ntk_core.wording import quoted

if TYPE_CHECKING:
    from ntk_core.estimators.fitted import Model
    from ntk_core.evaluation.model_report import ModelReport

_Number = TypeVar("_Number", int, float)
_CHANGES = ("points", "regroup", "cut", "leaf", "drop_term", "drop_column", "refit", "undo")


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser(
        "correct",
        help="print a model's rules, or correct one",
        description="Make one correction and show what it does to the rows of DATA. Without a "
        "correction, print the rules.",
    )
    add = parser.add_argument
    add("model", metavar="M.ntk", help="a model file")
    add("data", metavar="DATA", help="a table with the model's columns and its target")
    add_rows_flags(parser)
    add("--reason", metavar="TEXT", help="why; the report prints it")
    add("--out", type=Path, metavar="M.ntk", help="save the corrected model")
    add("--tree", type=int, metavar="N", help="the tree that --cut, --leaf or --points is about")
    add("--node", type=int, metavar="N", help="for --points, where a tree has two such tables")
    add("--class", dest="label", metavar="LABEL", help="of three or more, the one for --leaf")
    add = parser.add_argument_group("the correction").add_mutually_exclusive_group().add_argument
    add(
        "--points",
        nargs="+",
        metavar="NAME VALUE POINTS",
        help="set a value's points or factor, or its band's; give points for each class",
    )
    add("--regroup", nargs="+", metavar="COL LEVEL", help="treat these levels as one")
    add("--cut", nargs=2, metavar=("NODE", "TO"), help="move a node's threshold")
    add("--leaf", nargs=2, metavar=("LEAF", "TO"), help="set what a leaf adds, or its factor")
    add("--drop-term", metavar="NAME", help="drop one term")
    add("--drop-column", metavar="COL", help="drop a column from every tree and term")
    add("--refit", action="store_true", help="fit the other numbers around the corrections")
    add("--undo", action="store_true", help="take back the last correction or merge")
    add_reading_flags(parser)


def run(args: argparse.Namespace) -> None:
    is_change = any(getattr(args, name) for name in _CHANGES)
    if args.out and not is_change:
        raise InputError("There is no correction to save. Name one, such as --drop-column COL.")
    if args.out:
        check_destination(args.out, MODEL, args.model, args.data)

    import ntk_core
    from ntk_core.evaluation.impact import Impact
    from ntk_core.evaluation.policy import with_share_measured
    from ntk_core.evaluation.remembered import with_reference

    model = ntk_core.load(args.model)
    report = read_report(model, args)
    rows = report.split
    if not is_change:
        print(ntk_core.interpret(model, rows.X, rows.y, sample_weight=rows.weights).rules_text())
        return
    changed = ntk_core.undo(model) if args.undo else _corrected(report, args)
    if report.has_training_table:
        changed = with_share_measured(changed, report.training)
    impact = Impact.of(model, changed, rows, len(rows))
    what = f"Taken back: {model.history_[-1].text}" if args.undo else changed.history_[-1].text
    print(what, impact.sentence, impact.score_table().to_string(index=False), sep="\n\n")
    if args.out:
        ntk_core.save(with_reference(report.with_model(changed)), args.out)
    print(f"\nSaved {args.out}" if args.out else "\nNothing was saved. Add --out to keep it.")


def _corrected(report: ModelReport, args: argparse.Namespace) -> Model:
    import ntk_core

    if not args.reason:
        raise InputError("A correction needs a reason, which the report will print. Add --reason.")
    if args.refit:
        return report.refitted(args.reason)
    corrector = ntk_core.correct(report.model, args.reason)
    if args.points:
        if len(args.points) < 3:
            raise InputError("--points needs a name, a value and its points: housing rent 0.2")
        name, value, *given = args.points
        points = [_number(text, float) for text in given]
        own = points[0] if len(points) == 1 else points
        return corrector.set_points(name, {value or None: own}, tree=args.tree, node=args.node)
    if args.regroup:
        return corrector.regroup(args.regroup[0], args.regroup[1:])
    if args.drop_term:
        return corrector.drop_term(args.drop_term)
    if args.drop_column:
        return corrector.drop_column(args.drop_column)
    if args.tree is None:
        raise InputError("--cut and --leaf are about one tree. Name it with --tree.")
    place, to = args.cut or args.leaf
    if args.cut:
        with suppress(ValueError):  # Any other text may be a date.
            to = float(to)
        return corrector.move_cut(args.tree, _number(place, int), to)
    return corrector.set_leaf(args.tree, _number(place, int), _number(to, float), label=args.label)


def _number(text: str, kind: type[_Number]) -> _Number:
    try:
        return kind(text)
    except ValueError:
        example = "2" if kind is int else "-0.25"
        raise InputError(
            f"{quoted(text)} is no number that fits. Write one such as {example}."
        ) from None
