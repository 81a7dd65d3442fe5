"""``ntk predict``: score every row of a file, however long it is."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from ntk_core.cli.cluster import add_scheduler_option
from ntk_core.cli.reading import add_reading_flags, reading_options
from ntk_core.files import (
    SCORED,
    check_destination,
    write_atomically,
)


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser(
        "predict",
        help="score a file with a saved model",
        description="Copy a table, adding each row's prediction, bounds, verdict and warnings.",
    )
    add = parser.add_argument
    add("model", metavar="M.ntk", help="a model file")
    add("data", metavar="DATA", help="a CSV, Excel or Parquet file; columns match by name")
    add("--out", required=True, type=Path, metavar="scored.csv", help="the CSV file to write")
    add("--reasons", type=int, default=0, metavar="N", help="add each row's N main reasons")
    add("--adverse", metavar="CLASS", help="give each row of this class reasons and their codes")
    add("--jobs", type=int, metavar="N", help="processes to score with; -1 takes every core")
    add_scheduler_option(parser)
    add_reading_flags(parser)


def run(args: argparse.Namespace) -> None:
    check_destination(args.out, SCORED, args.data, args.model)

    import ntk_core
    from ntk_core.decisions.adverse import adverse_class, reasons_basis
    from ntk_core.decisions.batch import Tally, score_file
    from ntk_core.estimators.fitted import require_classifier

    model = ntk_core.load(args.model)
    if args.adverse is not None:
        model = require_classifier(model, "--adverse").with_adverse_class(args.adverse)
    options = reading_options(args)
    total = Tally()

    def parts() -> Iterator[bytes]:
        nonlocal total
        for part in score_file(model, args.data, options, reasons=args.reasons, n_jobs=args.jobs):
            total += part.tally
            for note in part.tally.notes:
                print(note, file=sys.stderr)
            if sys.stderr.isatty():
                print(f"{total.rows:,} rows", end="\r", file=sys.stderr, flush=True)
            yield part.content

    write_atomically(args.out, parts())
    if adverse_class(model) is not None:
        print(reasons_basis(model), file=sys.stderr)
    print(total.sentence, f"Saved {args.out}", sep="\n")
