"""``ntk export``: write a saved model as SQL or as one Python file."""

from __future__ import annotations

import argparse
from pathlib import Path

from ntk_core.errors import InputError
from ntk_core.files import (
    PYTHON,
    SQL,
    check_destination,
    write_atomically,
)


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser(
        "export",
        help="write a model as SQL or Python",
        description="Write a model as code that gives its own answers without this package.",
    )
    add = parser.add_argument
    add("model", metavar="M.ntk", help="a model file")
    add("--format", required=True, choices=("sql", "python"))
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
    check_destination(args.out, SQL if args.format == "sql" else PYTHON, args.model)

    import ntk_core
    from ntk_core.estimators.model_file import model_hash
    from ntk_core.export.python_file import export_python
    from ntk_core.export.sql.query import export_sql

    model = ntk_core.load(args.model)
    if args.format == "sql":
        table = "my_table" if args.table is None else args.table
        code = export_sql(model, table, keep=args.keep, dialect=args.dialect or "sqlite")
    elif args.keep:
        raise InputError("--keep is for SQL: the Python file takes one row. Leave it out.")
    else:
        code = export_python(model)
    write_atomically(args.out, code.encode())
    print(f"Saved {args.out}, which is the model with the hash {model_hash(model)}")
