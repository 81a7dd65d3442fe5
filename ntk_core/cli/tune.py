"""``ntk tune``: search for the best way to fine-tune a BERT text classifier."""

import argparse
import json
import re
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from ntk_core.cli.reading import add_reading_flags, reading_options
from ntk_core.errors import InputError
from ntk_core.files import TEXT_MODEL, check_destination
from ntk_core.wording import brief_number

if TYPE_CHECKING:
    from optuna import Study
    from optuna.trial import FrozenTrial

    from ntk_core.tuning.text.search import Winner

SMALL_BERT = "google/bert_uncased_L-2_H-128_A-2"
_LEAST = {"trials": 1, "startup": 1, "max_length": 4, "train_rows": 2, "seed": 0}


def add_parser(subparsers: argparse._SubParsersAction) -> None:
    parser = subparsers.add_parser(
        "tune",
        help="tune a BERT text classifier",
        description="Search for the best way to fine-tune a BERT classifier, and save the best. "
        "Run the same command again to resume, or several times at once to share the work.",
    )
    add = parser.add_argument
    add("data", metavar="DATA", type=Path, help="a table with a text column and a label")
    add("--text", metavar="COL", required=True, help="the column of texts")
    add("--target", metavar="COL", required=True, help="the column of labels")
    add("--model", metavar="NAME", default=SMALL_BERT, help="name or folder (default: %(default)s)")
    add("--trials", metavar="N", type=int, default=30, help="in all (default: %(default)s)")
    add("--out", metavar="FILE", type=Path, help="the best classifier (default: STUDY.safetensors)")
    add("--storage", help="a SQLite file or database URL (default: studies.db in $NTK_HOME)")
    add("--study", metavar="NAME", help="default: from the table's name and the settings")
    add(
        "--sampler",
        choices=("tree", "matern", "random"),
        default="tree",
        help="the neural tree kernel (default), a Matérn kernel, or random search",
    )
    add("--startup", metavar="N", type=int, default=10, help="random first trials (default: 10)")
    add("--max-length", metavar="N", type=int, default=128, help="tokens a text (default: 128)")
    add("--train-rows", metavar="N", type=int, help="train on a sample of this many rows")
    add("--seed", metavar="N", type=int, default=0, help="for split, search and training")
    add("--json", action="store_true", help="print the result as JSON")
    add_reading_flags(parser)


def run(args: argparse.Namespace) -> None:
    for option, least in _LEAST.items():
        if (value := getattr(args, option)) is not None and not least <= value < 2**32:
            flag = "--" + option.replace("_", "-")
            raise InputError(f"{flag} is {value}. Give a number from {least} to {2**32 - 1}.")

    from ntk_core.tuning.extras import require_extra

    require_extra("text")

    import optuna
    import transformers

    from ntk_core.runs.disk import default_home
    from ntk_core.tables.reading import read_table
    from ntk_core.tuning.sampler import NeuralTreeSampler
    from ntk_core.tuning.studies import DEFAULT_FILE, complete_trials, open_storage
    from ntk_core.tuning.text.classifier import Pretrained
    from ntk_core.tuning.text.corpus import split_corpus
    from ntk_core.tuning.text.search import join_text_study, setup_tag, tune_text
    from ntk_core.tuning.text.task import TextTask

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()

    table = read_table(args.data, reading_options(args))
    corpus = split_corpus(
        table.frame, args.text, args.target, seed=args.seed, train_rows=args.train_rows
    )
    for note in (*table.notes, *corpus.notes):
        print(note, file=sys.stderr)
    task = TextTask(Pretrained.fetch(args.model, args.max_length), corpus, args.seed)

    name = args.study or f"{args.data.stem}-{args.sampler}-{setup_tag(task)}"
    out = args.out or Path(re.sub(r"[^\w-]", "_", name) + ".safetensors")
    check_destination(out, TEXT_MODEL, args.data)
    # Random search is a start-up phase that never ends, so all three share their first trials.
    startup = sys.maxsize if args.sampler == "random" else args.startup
    kernel = "matern" if args.sampler == "matern" else "tree"
    sampler = NeuralTreeSampler(seed=args.seed, kernel=kernel, n_startup_trials=startup)
    storage = open_storage(args.storage or default_home() / DEFAULT_FILE, create=True)
    study = join_text_study(storage, name, sampler, task)
    print(f'Study "{name}": {len(complete_trials(study))} of {args.trials} done.', file=sys.stderr)

    winner = tune_text(task, study, args.trials, out, _report_trial)
    if args.json:
        print(json.dumps({**asdict(winner), "classifier": str(out)}, indent=2))
    else:
        _print_winner(winner, len(corpus.test.texts), out)


def _report_trial(study: "Study", trial: "FrozenTrial") -> None:
    print(
        f"Trial {trial.number + 1}: validation accuracy {trial.value:.3f}, "
        f"best {study.best_value:.3f}",
        file=sys.stderr,
    )


def _print_winner(winner: "Winner", test_rows: int, out: Path) -> None:
    print(f'Best of study "{winner.study}": trial {winner.trial + 1}')
    for name, value in winner.settings.items():
        print(f"  {name:<20}{brief_number(value) if isinstance(value, float) else value}")
    print(f"Validation accuracy {winner.validation:.3f} (it chose this trial, so it flatters)")
    print(f"Test accuracy       {winner.test:.3f} on {test_rows:,} unseen rows")
    print(f"Saved the classifier in {out}")
