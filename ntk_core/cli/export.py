"""``ntk export``: write a saved model as SQL, Python, PMML or a table."""

from __future__ import annotations

import argparse
from pathlib import Path

from ntk_core.errors import InputError
from ntk_core.files import CARD, PMML, PYTHON, SQL, check_destination, write_atomically

_FILES = {"sql": SQL, "python": PYTHON, "pmml": PMML, "table": CARD}


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser(
        "export",
        help="write a model as SQL, Python, PMML or a table",
        description="Write a model in a form that gives its own answers without this package.",
    )
    add = parser.add_argument
    add("model", metavar="M.ntk", help="a model file")
    add(
        "--format",
        required=True,
        choices=_FILES,
        help="pmml is for a scaled scorecard, and table for a model without trees",
    )
    add("--out", required=True, type=Path, metavar="FILE", help="the file to write")
    add = parser.add_argument_group("for SQL").add_argument
    add("--table", metavar="NAME", help="the table to score (default: my_table)")
    add("--dialect", choices=("sqlite", "postgresql", "duckdb"), help="(default: sqlite)")
    add(
        "--keep",
        action="append",
        default=[],
        metavar="COL",
        help="return this column too, such as an id; repeat for more",
    )


def run(args: argparse.Namespace) -> None:
    check_destination(args.out, _FILES[args.format], args.model)
    if args.keep and args.format != "sql":
        raise InputError("--keep is for SQL, which alone reads a table. Leave it out.")

    import ntk_core
    from ntk_core.estimators.model_file import model_hash
    from ntk_core.export.omissions import omissions

    model = ntk_core.load(args.model)
    if args.format == "sql":
        table = "my_table" if args.table is None else args.table
        text = ntk_core.export_sql(model, table, keep=args.keep, dialect=args.dialect or "sqlite")
    elif args.format == "python":
        text = ntk_core.export_python(model)
    elif args.format == "pmml":
        text = ntk_core.export_pmml(model)
    else:
        text = ntk_core.export_table(model)
    write_atomically(args.out, text.encode())
    print(f"Saved {args.out}, which is the model with the hash {model_hash(model)}")
    for sentence in omissions(model, args.format):
        print(sentence)
