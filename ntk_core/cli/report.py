"""``ntk report``: write the PDF on a saved model."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from ntk_core.cli.reading import add_reading_flags, reading_options
from ntk_core.files import check_destination
from ntk_core.report.brief import SECTIONS, Brief


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser(
        "report",
        help="write a PDF report on a model",
        description="Write a PDF on a model, scored on the rows of DATA that it was not trained "
        "on. If DATA holds the training rows too, the report adds baselines and precedents.",
    )
    add = parser.add_argument
    add("model", type=Path, metavar="M.ntk", help="a model file")
    add("data", type=Path, metavar="DATA", help="a table with the model's columns and its target")
    add("--out", required=True, type=Path, metavar="report.pdf", help="the PDF to write")
    add("--target", metavar="COL", help="the true outcome, if it is not named as in training")
    add("--title", default="", metavar="TEXT", help="for the first page")
    add("--purpose", default="", metavar="TEXT", help="what the model is for")
    add(
        "--sections",
        default=",".join(SECTIONS),
        metavar="A,B",
        help=f"some of {', '.join(SECTIONS)} (default: all)",
    )
    add(
        "--group",
        action="append",
        metavar="COL",
        help="compare groups by this column; repeat for more (default: those that look sensitive)",
    )
    add("--class", dest="label", metavar="LABEL", help="the class that curves and rates are about")
    add(
        "--row",
        action="append",
        type=int,
        default=[],
        metavar="N",
        help="also explain this row, counted from 1; repeat for more",
    )
    add_reading_flags(parser)


def run(args: argparse.Namespace) -> None:
    check_destination(args.out, args.model, args.data)
    brief = Brief(
        title=args.title,
        purpose=args.purpose,
        sections=args.sections.replace(",", " ").split(),
        groups=args.group,
        rows=[number - 1 for number in args.row],
        label=args.label,
    )

    from sklearn.base import is_classifier

    import ntk_core
    from ntk_core.evaluation.model_report import ModelReport
    from ntk_core.files import write_atomically
    from ntk_core.report.sections.summary import provenance
    from ntk_core.report.writing import report_pdf
    from ntk_core.tables.target import split_target

    model = ntk_core.load(args.model)
    table = ntk_core.read_table(args.data, reading_options(args), like=model)
    task = "classification" if is_classifier(model) else "regression"
    labelled = split_target(table.frame, args.target or model.target_name_, task)
    if args.target and args.target != model.target_name_:
        # The data section looks the target up under the name that the model knows.
        frame = table.frame.drop(columns=model.target_name_, errors="ignore")
        table = replace(table, frame=frame.rename(columns={args.target: model.target_name_}))
    report = ModelReport(model, labelled.X, labelled.y, table=table, source=args.data.name)
    pdf = report_pdf(report, brief)
    write_atomically(args.out, pdf.content)
    for note in filter(None, (*table.notes, *labelled.notes, provenance(report), pdf.font_advice)):
        print(note, file=sys.stderr)
    print(f"Saved {args.out}")
