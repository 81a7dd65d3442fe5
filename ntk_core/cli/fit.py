"""``ntk fit``: train a model on a table, score it on held-out rows, and save it."""

from __future__ import annotations

import argparse
import csv
import json
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ntk_core.cli.cluster import add_scheduler_option
from ntk_core.cli.progress_line import ProgressLine
from ntk_core.cli.reading import add_reading_flags, by_column, reading_options
from ntk_core.errors import InputError
from ntk_core.files import MODEL, check_destination
from ntk_core.wording import listed, quoted

if TYPE_CHECKING:
    from ntk_core.evaluation.summary import Summary


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser(
        "fit",
        help="train a model and save it",
        description="Train on four fifths of a table, score on the rest, and save the model.",
    )
    add = parser.add_argument
    add("data", metavar="DATA", help="a CSV, Excel or Parquet file, or a folder of such files")
    add("--target", required=True, metavar="COL", help="the column to predict")
    add("--out", required=True, type=Path, metavar="M.ntk", help="the model file to write")
    presets = ("readable", "scorecard", "accurate", "paper")
    add("--preset", choices=presets, help="(default: readable, or with --scale scorecard)")
    add("--seed", type=int, default=0, metavar="N", help="for the split and the fit (default: 0)")
    add("--task", choices=("classification", "regression"), help="guessed if left out")
    add("--without", action="append", default=[], metavar="COL", help="leave a column out")
    add(
        "--protected",
        action="append",
        default=[],
        metavar="COL",
        help="never read this column, but compare its groups; repeat for more",
    )
    split = parser.add_mutually_exclusive_group().add_argument
    split("--split-by-time", metavar="COL", help="hold out the latest rows by this column")
    split("--split-by-group", metavar="COL", help="hold out whole groups, such as customers")
    add("--test", metavar="FILE", help="train on every row of DATA, and score this file")
    weights = parser.add_mutually_exclusive_group().add_argument
    weights("--weight", metavar="COL", help="weights that undo the sampling of the rows")
    weights("--count", metavar="COL", help="how many cases each row stands for")
    losses = ("auto", "squared_error", "poisson", "gamma", "tweedie")
    add("--loss", choices=losses, help="squared_error adds effects up, and the next three multiply")
    add("--exposure", metavar="COL", help="what the prediction is in proportion to, such as years")
    add("--json", action="store_true", help="print the result as JSON")
    add(
        "--jobs",
        type=int,
        metavar="N",
        help="cores for a long table or for `accurate`; -1 takes every one",
    )
    add("--device", default="cpu", help="cpu (the default), cuda, or auto")
    add_scheduler_option(parser)
    _add_card_flags(parser)
    _add_direction_flags(parser)
    add = parser.add_argument_group("the forest", "Each is the preset's if left out.").add_argument
    add("--trees", type=int, metavar="N", help="the most trees")
    add("--depth", type=int, metavar="N", help="the most decisions on the way to a leaf")
    add("--feature-rate", type=float, metavar="SHARE", help="of the columns, for each tree")
    add("--hidden", type=int, action="append", metavar="N", help="add a layer to each node")
    add("--base-kernel", choices=("rbf", "matern", "rq"))
    add_reading_flags(parser)


def _add_card_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the card", "For readable and scorecard.").add_argument
    add(
        "--scale",
        type=float,
        nargs=3,
        metavar=("BASE", "ODDS", "DOUBLE"),
        help="train a scorecard in bands and whole points: BASE points mean ODDS to 1, and DOUBLE "
        "more double the odds",
    )
    add("--high", metavar="CLASS", help="what a high score means (default: good, or the commoner)")
    add("--max-terms", type=int, metavar="N", help="the most terms")
    add("--min-rows", type=int, metavar="N", help="the fewest training rows under an entry")
    add(
        "--bands",
        action="append",
        default=[],
        metavar="COL=A,B",
        help="a column's own band edges, lowest first; repeat for more",
    )


def _add_direction_flags(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group(
        "directions",
        "For readable and scorecard. Of two classes, the prediction is the chance of the one that "
        "sorts last: 1, yes, or good rather than bad. Repeat a flag for more columns.",
    )
    add = partial(group.add_argument, action="append", default=[], metavar="COL")
    add("--increasing", help="a higher value never lowers the prediction")
    add("--decreasing", help="a higher value never raises it")
    add("--order", metavar="COL=A,B,C", help="all of a column's labels, lowest first")


def run(args: argparse.Namespace) -> None:
    check_destination(args.out, MODEL, args.data, args.test)
    args.preset = args.preset or ("scorecard" if args.scale else "readable")

    import ntk_core
    from ntk_core.estimators.recipe import Recipe
    from ntk_core.estimators.shaping import SHAPING
    from ntk_core.runs.from_files import fit_files

    recipe = Recipe(reading_options(args), args.target, args.task, tuple(args.without))
    recipe = recipe.with_settings(**_settings(args))
    with ProgressLine() as line:
        fitted = fit_files(recipe, args.data, args.test, line, line.say)
    ntk_core.save(fitted.model, args.out)

    model, summary, notes = fitted.model, fitted.summary, line.said
    task = "classification" if summary.classifies else "regression"
    if args.json:
        result = {"model": str(args.out), "target": args.target, "task": task}
        result |= {"preset": args.preset, "seed": args.seed, **summary.to_dict()}
        result |= {"split_by": asdict(model.validation), "protected": model.protected_columns}
        result |= {"directions": model.directions_, "contradicted": model.contradicted_}
        result |= {"weight": args.weight, "count": args.count, "test": args.test}
        result |= {key: recipe.settings.get(key) for key in ("scaling", *SHAPING)}
        result |= {"loss": getattr(model, "loss_", None), "exposure": args.exposure}
        print(json.dumps(result | {"notes": [*notes, *summary.notes]}, indent=2))
    else:
        print(_describe(summary, fitted.remarks()), f"Saved {args.out}", sep="\n\n")


def _settings(args: argparse.Namespace) -> dict[str, Any]:
    return {
        "preset": args.preset,
        "random_state": args.seed,
        "n_trees": args.trees,
        "depth": args.depth,
        "feature_rate": args.feature_rate,
        "hidden": args.hidden,
        "base_kernel": args.base_kernel,
        "scaling": _scaling(args),
        "max_terms": args.max_terms,
        "min_rows": args.min_rows,
        "bands": by_column(
            "--bands", (_listing("--bands", own, "age=25,40") for own in args.bands)
        ),
        "monotonic_cst": _signs(args),
        "level_order": by_column(
            "--order", (_listing("--order", own, "grade=C,B,A") for own in args.order)
        ),
        "protected": args.protected,
        "split_by_time": args.split_by_time,
        "split_by_group": args.split_by_group,
        "weight_column": args.weight,
        "count_column": args.count,
        "loss": args.loss,
        "exposure": args.exposure,
        "n_jobs": args.jobs,
        "device": args.device,
    }


def _scaling(args: argparse.Namespace) -> dict[str, Any] | None:
    if args.scale is None:
        if args.high is not None:
            raise InputError("--high names the class of a scale. Add one: --scale 600 50 20.")
        return None
    base, odds, double = args.scale
    return {"base_score": base, "odds": odds, "points_to_double": double, "label": args.high}


def _signs(args: argparse.Namespace) -> dict[str, int]:
    if both := [name for name in args.increasing if name in args.decreasing]:
        raise InputError(f"{listed(both)} cannot be both increasing and decreasing. Choose one.")
    return dict.fromkeys(args.increasing, 1) | dict.fromkeys(args.decreasing, -1)


def _listing(flag: str, given: str, example: str) -> tuple[str, list[str]]:
    """Labels may hold an equals sign, as ">= 7 years" does, and inside quotation marks a comma."""
    column, equals, labels = given.partition("=")
    if not equals:
        raise InputError(f"{flag} {quoted(given)} has no equals sign. Write {flag} {example}.")
    return column, [label for row in csv.reader(labels.splitlines()) for label in row]


def _describe(summary: Summary, remarks: list[str]) -> str:
    lines = [summary.size, *summary.directions]
    lines += [f'Set aside "{name}": {why}' for name, why in summary.set_aside.items()]
    lines += ["", f"On {summary.scores.basis}:"]
    width = max(len(figure.name) for figure in summary.headlines)
    for figure in summary.headlines:
        interval = f"  ({figure.interval})" if figure.interval else ""
        lines.append(f"  {figure.name:<{width}}  {figure.text}{interval}")
    return "\n".join([*lines, *filter(None, remarks), *summary.notes])
