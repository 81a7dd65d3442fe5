"""``ntk monitor``: compare a later table, however long it is, with a model's training rows."""

import argparse
import json
import sys
from pathlib import Path

from ntk_core.cli.reading import add_reading_flags, reading_options
from ntk_core.files import PDF, check_destination, write_atomically


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser(
        "monitor",
        help="check a later table for drift",
        description="Show how a later table differs from a model's training rows, and score the "
        "rows whose outcome is known.",
    )
    add = parser.add_argument
    add("model", type=Path, metavar="M.ntk", help="a model file")
    add("data", type=Path, metavar="DATA", help="a CSV, Excel or Parquet file")
    add("--target", metavar="COL", help="the true outcome, if it is not named as in training")
    add("--json", action="store_true", help="print the result as JSON")
    add("--out", type=Path, metavar="report.pdf", help="also write a short PDF")
    add("--held-out", choices=("all", "none"), help="state which rows training never saw")
    add_reading_flags(parser)


def run(args: argparse.Namespace) -> None:
    if args.out:
        check_destination(args.out, PDF, args.model, args.data)

    import ntk_core

    model = ntk_core.load(args.model)
    held_out = None if args.held_out is None else args.held_out == "all"
    found = ntk_core.monitor(
        model, args.data, args.target, reading_options(args), held_out=held_out
    )
    if args.json:
        print(json.dumps(found.to_dict(), indent=2, allow_nan=False))
    else:
        tables = (t.to_string(index=False) for t in (found.frame(), found.score_frame()) if len(t))
        print("\n".join([found.sentence, *found.findings]), *tables, sep="\n\n")
    notes = list(found.notes)
    if args.out:
        from ntk_core.report.monitoring import monitoring_pdf

        pdf = monitoring_pdf(model, found, args.data.name)
        write_atomically(args.out, pdf.content)
        notes += [pdf.font_advice, f"Saved {args.out}"]
    for note in filter(None, notes):
        print(note, file=sys.stderr)
