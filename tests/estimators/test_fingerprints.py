"""Which rows of a table trained the model: known, stated, or said to be unknown."""

import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ntk_core
from ntk_core import InputError, ModelReport, NeuralTreeClassifier, assess_model, correct, monitor
from ntk_core.estimators.model_file import from_bytes, to_bytes
from ntk_core.estimators.recipe import Recipe
from ntk_core.evaluation.remembered import with_reference
from ntk_core.runs import training
from ntk_core.tables.reading import read_table

UNTOLD = "rows that may include training rows"
# From 8 different rows to all different.
GRAINS = [(2, 3), (4, 3), (4, 5), (10, 4), (1000, 3)]


def population(seed, rows, values, columns):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.integers(values, size=(rows, columns)) / 7).add_prefix("x")
    odds = 3 * (X["x0"] > X["x0"].mean()) - 2 * (X["x1"] > X["x1"].mean())
    y = np.where(odds + rng.logistic(size=rows) > 0.5, "bad", "good")
    return X.assign(sex=rng.choice(["f", "m"], rows), y=y)


def parts(table):
    return table.drop(columns="y"), table["y"]


def fit_table(table, **settings):
    """Train as the app and the command line do."""
    read = read_table(table.to_csv(index=False).encode())
    recipe = Recipe(target="y").with_settings(preset="scorecard", protected=["sex"], **settings)
    recipe = training.settled(recipe, read)
    split = training.split_by(recipe, read.frame, training.choose_held(recipe, read))
    return from_bytes(to_bytes(training.fit_model(recipe, read, split, None))), split


def sorted_anew(table):
    return table.sample(frac=1, random_state=1).reset_index(drop=True)


def contents(rows):
    return sorted(map(tuple, rows.X.assign(y=rows.y).round(9).to_numpy().tolist()))


@pytest.mark.parametrize("grain", GRAINS)
def test_the_fitted_table_gives_the_scored_rows_in_any_order_and_another_is_new(grain):
    table = population(0, 1500, *grain)
    model, split = fit_table(table)
    assert ModelReport(model, *parts(table)).split.held.tolist() == split.held.tolist()
    assert contents(ModelReport(model, *parts(sorted_anew(table))).held_out) == contents(
        split.held_out
    )
    assert ModelReport(model, split.training.X, split.training.y).scores.basis.endswith(
        f"{len(split.training):,} training rows"
    )
    for rows in (300, 1500, 6000):
        later = population(rows, rows, *grain)
        assert len(ModelReport(model, *parts(later)).held_out) == rows
        assert monitor(model, *parts(later)).performance.scores.ours.basis == f"{rows:,} later rows"


@pytest.mark.parametrize("grain", GRAINS)
def test_training_rows_are_never_called_held_out(grain):
    table = population(0, 1500, *grain)
    model = NeuralTreeClassifier("scorecard").fit(*parts(table[:1200]))
    assert assess_model(model, *parts(table)).predictions.rows.tolist() == list(range(1200, 1500))
    for given in (table, table[:1200], table[:400]):
        report = ModelReport(model, *parts(sorted_anew(given)))
        if not report.scores.basis.endswith(UNTOLD):
            assert len(report.held_out) == max(len(given) - 1200, 0)


def every_combination_once():
    """A designed table: no row repeats, and yet any new row would have an equal."""
    table = population(0, 20_000, 4, 5).drop_duplicates([f"x{n}" for n in range(5)])
    return table.reset_index(drop=True)


@pytest.mark.parametrize(
    "table",
    [every_combination_once(), *(population(0, 1500, *grain) for grain in GRAINS)],
    ids=["designed", *map(str, GRAINS)],
)
def test_no_part_of_the_fitted_table_is_called_new(table):
    model, split = fit_table(table)
    half = np.random.default_rng(0).permutation(len(table))[::2]
    for rows in (np.arange(1, len(table)), np.arange(100), half):
        report = ModelReport(model, *parts(table.iloc[rows].reset_index(drop=True)))
        assert report.scores.basis.endswith(UNTOLD) or (
            len(report.held_out) <= split.held[rows].sum()
        )


def test_the_fitted_table_is_known_without_a_few_of_its_rows():
    table = every_combination_once()
    model, split = fit_table(table)
    report = ModelReport(model, *parts(table[10:].reset_index(drop=True)))
    assert report.scores.basis == f"{split.held[10:].sum()} held-out rows"


def test_new_ids_do_not_make_training_rows_new():
    table = population(0, 600, 1000, 3).assign(id=[f"A{n}" for n in range(600)])
    model = NeuralTreeClassifier("scorecard").fit(*parts(table[:500]))
    renewed = table[300:].assign(id=[f"B{n}" for n in range(300)]).reset_index(drop=True)
    assert ModelReport(model, *parts(renewed)).scores.basis == "100 held-out rows"


def test_part_of_a_table_of_distinct_rows_is_known_row_by_row():
    table = population(0, 1500, 1000, 3)
    model = NeuralTreeClassifier("scorecard").fit(*parts(table[:1200]))
    assert len(ModelReport(model, *parts(sorted_anew(table[1190:]))).held_out) == 300
    twice = pd.concat([table[:1200], table], ignore_index=True)
    assert len(ModelReport(model, *parts(twice)).held_out) == 300


def test_rows_are_known_without_the_copies_that_oversampling_made():
    table = population(0, 500, 1000, 3)
    model = NeuralTreeClassifier("scorecard").fit(*parts(pd.concat([table[:400]] * 3)))
    assert len(ModelReport(model, *parts(sorted_anew(table))).held_out) == 100


def test_a_block_of_equal_rows_does_not_make_a_new_table_old():
    first, later = (population(seed, 2000, 1000, 3) for seed in (0, 1))
    first.iloc[:100, :3], later.iloc[:600, :3] = -9.0, -9.0
    model = NeuralTreeClassifier("scorecard").fit(*parts(first))
    assert ModelReport(model, *parts(later)).scores.basis == "2,000 held-out rows"


def test_where_it_cannot_be_told_the_caller_can_state_it():
    table = population(0, 1500, 2, 3)
    model = NeuralTreeClassifier("scorecard").fit(*parts(table[:1200]))
    X, y = parts(sorted_anew(table[:500]))
    report = ModelReport(model, X, y)
    assert report.scores.basis == f"500 {UNTOLD}" and "held_out=" in report.notes[0]
    assert ModelReport(model, X, y, held_out=False).scores.basis == "500 training rows"
    assert ModelReport(model, X, y, held_out=X.index < 50).scores.basis == "50 held-out rows"
    with pytest.raises(InputError, match="one flag for each of the 500 rows"):
        ModelReport(model, X, y, held_out=[0, 1, 2])


@pytest.mark.parametrize("grain", [(4, 3), (1000, 3)])
def test_a_corrected_model_knows_its_table_with_or_without_a_dropped_column(grain):
    table = population(0, 1500, *grain)
    model, split = fit_table(table)
    dropped = correct(model, "Policy").drop_column("x2")
    X, y = parts(sorted_anew(table))
    assert contents(ModelReport(dropped, X, y).held_out) == contents(split.held_out)
    assert ModelReport(dropped, X.drop(columns="x2"), y).scores.basis.endswith(UNTOLD)
    renewed = from_bytes(to_bytes(with_reference(ModelReport(dropped, X, y))))
    report = ModelReport(renewed, X.drop(columns="x2"), y)
    assert report.scores["log_loss"].value == pytest.approx(
        ModelReport(dropped, X, y).scores["log_loss"].value
    )


@pytest.mark.parametrize(
    "change",
    [
        lambda X: X.assign(id=X["id"].map(lambda text: unicodedata.normalize("NFD", text))),
        lambda X: X.assign(id=[f"new {n}" for n in range(len(X))]),
        lambda X: X.astype({"x0": "float32"}),
    ],
    ids=["accents", "renumbered", "single precision"],
)
def test_a_table_is_known_after_a_trip_through_another_system(change):
    X, y = parts(population(0, 500, 1000, 3).assign(id=[f"José {n}" for n in range(500)]))
    model = NeuralTreeClassifier("scorecard").fit(X[:400], y[:400])
    assert len(ModelReport(model, change(X), y).held_out) == 100


@pytest.mark.parametrize("format_", [1, 2])
def test_stored_models_know_their_tables(format_):
    (folder,) = (Path(__file__).parents[1] / f"runs/format_{format_}/runs").iterdir()
    model = ntk_core.load(folder / "model.ntk")
    table, held = pd.read_parquet(folder / "table.parquet"), np.load(folder / "held_out.npy")
    order = np.random.default_rng(0).permutation(np.flatnonzero(table[model.target_name_].notna()))
    X = table.iloc[order].reset_index(drop=True)
    assert (
        ModelReport(model, X, X.pop(model.target_name_)).split.held.tolist() == held[order].tolist()
    )
