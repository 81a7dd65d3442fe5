"""``ntk report``: write the PDF on a saved model."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from ntk_core.cli.cluster import add_scheduler_option
from ntk_core.cli.reading import add_reading_flags
from ntk_core.cli.rows import (
    add_rows_flags,
    add_validation_flags,
    incumbent_choice,
    later_rows,
    read_report,
    stability_of,
)
from ntk_core.files import PDF, check_destination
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
    add_rows_flags(parser)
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
    add("--stability", type=int, metavar="N", help="refit N times, and report what holds")
    add("--jobs", type=int, metavar="N", help="processes for the refits; -1 takes every core")
    add_scheduler_option(parser)
    add_validation_flags(parser)
    add_reading_flags(parser)


def run(args: argparse.Namespace) -> None:
    check_destination(args.out, PDF, args.model, args.data, args.later)
    brief = Brief(
        title=args.title,
        purpose=args.purpose,
        sections=args.sections.replace(",", " ").split(),
        groups=args.group,
        rows=[number - 1 for number in args.row],
        label=args.label,
    )

    import ntk_core
    from ntk_core.files import write_atomically
    from ntk_core.report.sections.summary import provenance
    from ntk_core.report.writing import report_pdf

    report = read_report(ntk_core.load(args.model), args)
    brief = replace(brief, later=later_rows(report.model, args), incumbent=incumbent_choice(args))
    if args.stability is not None:
        brief = replace(brief, stability=stability_of(report, args))
    pdf = report_pdf(report, brief)
    write_atomically(args.out, pdf.content)
    for note in filter(None, (provenance(report), pdf.font_advice)):
        print(note, file=sys.stderr)
    print(f"Saved {args.out}")
