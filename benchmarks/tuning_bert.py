"""The paper's Figure 3: random search, Matérn and the neural tree kernel tune BERT.

    python -m benchmarks.tuning_bert --data DIR

DIR holds the text sets as ``text,label`` files. Studies are kept in ``--storage``, so a
restart goes on from the last trial. Every finished repeat is written to ``--out``.
"""

import argparse
import time
from itertools import product
from pathlib import Path

import optuna
import pandas as pd
import transformers
from joblib import Parallel, delayed

from ntk_core.cli.cluster import add_scheduler_option, running_on
from ntk_core.cli.tune import SMALL_BERT
from ntk_core.tuning import NeuralTreeSampler
from ntk_core.tuning.studies import complete_trials, continue_to, open_storage
from ntk_core.tuning.text.classifier import Pretrained
from ntk_core.tuning.text.corpus import split_corpus
from ntk_core.tuning.text.search import join_text_study, setup_tag
from ntk_core.tuning.text.task import TextTask

RESULTS = Path(__file__).parent / "results" / "tuning_bert.csv"
SETS = ("youtube_spam", "imdb_sample", "cola")


def run(name: str, repeat: int, args: argparse.Namespace) -> list[dict[str, object]]:
    """Run the three samplers on one split, from starting trials that are trained once."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    table = pd.read_csv(args.data / f"{name}.csv", dtype=str, keep_default_na=False)
    corpus = split_corpus(table, "text", "label", seed=repeat, train_rows=args.train_rows or None)
    task = TextTask(Pretrained.fetch(args.model, args.max_length), corpus, repeat)
    storage = open_storage(args.storage, create=True)

    def objective(trial: optuna.Trial) -> float:
        began = time.process_time()
        validation = task.run(trial).validation
        trial.set_user_attr("cpu_s", time.process_time() - began)
        return validation

    samplers = {
        "random": NeuralTreeSampler(seed=repeat, n_startup_trials=args.trials),
        "matern": NeuralTreeSampler(seed=repeat, n_startup_trials=args.starts, kernel="matern"),
        "tree": NeuralTreeSampler(seed=repeat, n_startup_trials=args.starts),
    }
    rows, starts = [], []
    for label, sampler in samplers.items():
        study_name = f"{name}-{label}-{args.starts}-{setup_tag(task)}"
        study = join_text_study(storage, study_name, sampler, task)
        study.add_trials(starts[len(study.trials) :])
        continue_to(study, objective, args.trials)
        trials = complete_trials(study)[: args.trials]
        rows.append(
            {
                "set": name,
                "repeat": repeat,
                "sampler": label,
                "cpu_s": round(sum(t.user_attrs["cpu_s"] for t in trials[len(starts) :])),
                "validation": " ".join(f"{t.value:.4f}" for t in trials),
                "test": " ".join(f"{t.user_attrs['test_score']:.4f}" for t in trials),
            }
        )
        starts = trials[: args.starts]
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--model", default=SMALL_BERT)
    parser.add_argument("--trials", type=int, default=35)
    parser.add_argument("--starts", type=int, default=10)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--train-rows", type=int, default=1000, help="0 for all")
    parser.add_argument("--max-length", type=int, default=48)
    parser.add_argument("--storage", default="build/tuning_bert.db")
    parser.add_argument("--out", type=Path, default=RESULTS)
    parser.add_argument("--jobs", type=int, help="default: one, or the whole cluster")
    add_scheduler_option(parser)
    args = parser.parse_args()

    rows: list[dict[str, object]] = []
    jobs = (delayed(run)(name, r, args) for r, name in product(range(args.repeats), args.sets))
    with running_on(args.scheduler):
        for finished in Parallel(args.jobs, return_as="generator")(jobs):
            rows += finished
            pd.DataFrame(rows).to_csv(args.out, index=False)


if __name__ == "__main__":
    main()
