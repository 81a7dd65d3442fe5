"""A saved model's rows, read from a file: what ``evaluate``, ``report`` and ``correct`` share."""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ntk_core.cli.reading import reading_options
from ntk_core.errors import InputError
from ntk_core.wording import counted, quoted

if TYPE_CHECKING:
    import pandas as pd

    from ntk_core.estimators.fitted import Model
    from ntk_core.evaluation.incumbent import IncumbentChoice
    from ntk_core.evaluation.later_rows import LaterRows
    from ntk_core.evaluation.model_report import ModelReport
    from ntk_core.evaluation.stability import Stability


def add_rows_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--target", metavar="COL", help="the true outcome, if it is not named as in training")
    add("--weight", metavar="COL", help="the rows' weights or counts, likewise")
    add(
        "--held-out",
        metavar="all|none|COL",
        help="state which rows training never saw; a column holds true for each of them",
    )


def add_validation_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("later rows and the incumbent", "For two classes.").add_argument
    add("--later", type=Path, metavar="FILE", help="later rows, with or without their outcomes")
    add("--incumbent", metavar="COL", help="compare with the score in this column of DATA")
    add(
        "--incumbent-high",
        metavar="CLASS",
        help="the class that its high scores favour (default: as the training rows show)",
    )
    add(
        "--incumbent-cutoff",
        type=float,
        metavar="N",
        help="the worst score that it passes (default: it passes as many rows as the model)",
    )


def incumbent_choice(args: argparse.Namespace) -> IncumbentChoice | None:
    from ntk_core.evaluation.incumbent import IncumbentChoice

    return IncumbentChoice.given(args.incumbent, args.incumbent_high, args.incumbent_cutoff)


def later_rows(model: Model, args: argparse.Namespace) -> LaterRows | None:
    from ntk_core.evaluation.later_rows import read_later

    if args.later is None:
        return None
    return read_later(model, args.later, reading_options(args), target=args.target)


def read_report(model: Model, args: argparse.Namespace) -> ModelReport:
    """Unlike a table to train on, one to score may hold a single class."""
    import numpy as np

    import ntk_core
    from ntk_core.estimators.weighting import column_weights
    from ntk_core.tables.conform import require_columns

    table = ntk_core.read_table(args.data, reading_options(args), like=model)
    frame, target = table.frame, args.target or model.target_name_
    require_columns(frame, [target, *filter(None, [args.weight])])
    rows = frame[~frame[target].isin([np.inf, -np.inf]) & frame[target].notna()]
    lost = len(frame) - len(rows)
    unlabelled = [f"Left out {counted(lost, 'row')} with no {quoted(target)}."] if lost else []
    for note in (*table.notes, *unlabelled):
        print(note, file=sys.stderr)
    if target != model.target_name_:
        # The report looks the target up under the name that the model knows.
        frame = frame.drop(columns=model.target_name_, errors="ignore")
        table = replace(table, frame=frame.rename(columns={target: model.target_name_}))
    weights = None
    if args.weight is not None:
        weights = column_weights(rows, args.weight, are_counts=model.count_column is not None)
    return ntk_core.ModelReport(
        model,
        rows.drop(columns=target),
        rows[target],
        sample_weight=weights,
        held_out=_held_out(args.held_out, rows),
        table=table,
        source=Path(args.data).name,
    )


def _held_out(given: str | None, rows: pd.DataFrame) -> Any:
    from ntk_core.tables.conform import as_levels, require_columns

    if given is None:
        return None
    if given in ("all", "none"):
        return given == "all"
    require_columns(rows, [given])
    flags = as_levels(rows[given], known=["false", "true"])
    if not flags.isin(["false", "true"]).all():
        raise InputError(
            f"The column {quoted(given)} does not say of every row whether it was held out.\n"
            "Write true or false, yes or no, or 1 or 0 in each."
        )
    return flags == "true"


def stability_of(report: ModelReport, args: argparse.Namespace) -> Stability:
    from ntk_core.evaluation.stability import measure_stability

    if not report.has_training_table:
        raise InputError("--stability needs the training rows.\nGive the table that was fitted.")
    rows = report.training
    return measure_stability(
        report.model,
        rows.X,
        rows.y,
        report.held_out.X,
        args.stability,
        sample_weight=rows.weights,
        n_jobs=args.jobs,
        progress=count_refits,
    )


def count_refits(done: int, total: int) -> None:
    print(f"{done} of {total} models trained", file=sys.stderr)
