import io
import json
from copy import copy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import ntk_core
from ntk_core import InputError, ModelReport, monitor
from ntk_core.estimators.cutoff import Cutoff
from ntk_core.estimators.model_file import from_bytes, to_bytes
from ntk_core.estimators.reference import Histogram
from ntk_core.evaluation.drift import FALSE_ALARMS, ColumnTally
from ntk_core.evaluation.remembered import with_reference
from ntk_core.features.encoder import Encoder
from ntk_core.features.learning import learn_encoder
from ntk_core.metrics.weights import Weights


def population(rng, rows):
    return pd.DataFrame(
        {
            "amount": rng.lognormal(7.8, 0.78, rows).round(),
            "score": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows)),
            "claims": rng.poisson(0.1, rows),
            "branch": rng.integers(120, size=rows).astype(str).astype(object) + "x",
            "job": rng.zipf(1.6, rows).astype(str).astype(object) + "x",
            "flag": rng.choice(["yes", "no"], rows, p=[0.02, 0.98]),
        }
    )


def histograms(encoder, cells):
    pairs = zip(encoder.columns, cells.T, strict=True)
    return [Histogram.of_column(*pair, Weights.equal(len(cells))) for pair in pairs]


def flagged(training, tables):
    """For each later table, the columns that drift. No model is fitted."""
    encoder = learn_encoder(training)
    saved = histograms(encoder, encoder.read(training))
    for later in tables:
        tallies = list(map(ColumnTally, encoder.columns, saved))
        for tally, (_, given) in zip(tallies, later.items(), strict=True):
            tally.add(tally.column.read(given), given, np.ones(len(given)))
        drifts = [tally.drift(len(later), FALSE_ALARMS / len(saved)) for tally in tallies]
        yield [drift.name for drift in drifts if drift.drifted]


def simulate(training, later, factor=1):
    rng = np.random.default_rng(0)
    for _ in range(4):
        tables = [population(rng, later) for _ in range(6)]
        risen = [table.assign(amount=factor * table["amount"]) for table in tables]
        yield from flagged(population(rng, training), risen)


@pytest.mark.parametrize(("training", "later"), [(100, 2000), (800, 25), (800, 1000)])
def test_fresh_samples_of_one_population_raise_no_flag(training, later):
    assert list(simulate(training, later)) == [[]] * 24


def test_an_amount_that_rose_by_a_quarter_is_flagged_in_1000_rows():
    assert list(simulate(800, 1000, factor=1.25)).count(["amount"]) >= 22


def test_a_tiny_shift_is_not_flagged_however_many_rows_show_it():
    rng = np.random.default_rng(0)
    training, later = (pd.DataFrame({"x": rng.normal(mean, 1, 50_000)}) for mean in (0, 0.05))
    assert list(flagged(training, [later])) == [[]]


@pytest.fixture(scope="module")
def scored(binary, loans):
    return with_reference(ModelReport(binary.model, loans, loans["outcome"]))


def by_name(found):
    return {column.name: column for column in found.columns}


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression", "treeless"])
def test_held_out_rows_raise_no_flag_and_make_plain_json(request, task):
    fitted = request.getfixturevalue(task)
    found = monitor(fitted.model, fitted.X_new, fitted.y_new)
    assert (found.rows, found.needs_attention) == (200, False)
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["drifted"] == []


def test_the_training_rows_have_an_index_of_nothing_and_are_called_so(binary):
    found = monitor(from_bytes(to_bytes(binary.model)), binary.X, binary.y)
    assert {drift.psi for drift in (*found.columns, found.predictions)} == {0}
    assert found.mean == pytest.approx(found.mean_before)
    assert "600 training rows" in found.score_sentence


def test_new_levels_gaps_and_values_out_of_range_are_counted(binary):
    later = binary.X_new.reset_index(drop=True)
    later.loc[:19, "sex"], later.loc[:29, "age"], later.loc[:39, "amount"] = "other", np.nan, 10**6
    found = monitor(binary.model, later)
    columns = by_name(found)
    assert set(found.drifted) == {"sex", "age", "amount"}
    assert (columns["sex"].unseen, columns["sex"].new_levels) == (0.1, ("other",))
    assert (columns["age"].gaps, columns["amount"].out_of_range) == (0.15, 0.2)
    assert found.performance is None


def test_a_special_code_has_a_bin_of_its_own_and_is_not_out_of_range():
    training = pd.DataFrame({"income": np.append(np.arange(1000.0, 1950), [-9] * 50)})
    (column,) = learn_encoder(training).columns
    encoder = Encoder((replace(column, codes=(-9.0,)),))
    tally = ColumnTally(*encoder.columns, *histograms(encoder, training.values))
    later = pd.Series([1500.0, -9] * 100)
    tally.add(later.to_numpy(), later, np.ones(200))
    found = tally.drift(200, 0.01)
    assert (found.before[-1], found.after[-1], found.out_of_range) == (0.05, 0.5, 0)
    assert "9" in found.labels[-1]


def test_the_effect_of_a_shift_is_the_change_that_it_made(regression):
    model, X = regression.model, regression.X
    later = X.assign(amount=X["amount"] / 2)
    found = monitor(model, later)
    change = model.predict(later).mean() - model.predict(X).mean()
    assert found.movers[0].name == "amount"
    assert found.movers[0].effect == pytest.approx(change, rel=0.03)
    assert found.predictions.drifted
    assert "values fell" in found.findings[0]


def test_known_outcomes_are_scored_beside_the_held_out_scores(scored, binary):
    X, y = binary.X_new, binary.y_new
    model = from_bytes(to_bytes(scored))
    risk = model.predict_proba(X)[:, 1]
    found = monitor(model, X, y.where(np.arange(200) < 150))
    assert found.to_dict()["scores"]["auc"]["value"] == pytest.approx(
        roc_auc_score(y[:150], risk[:150])
    )
    assert found.held_out.scores["auc"][0] == pytest.approx(roc_auc_score(y, risk))
    assert not found.score_fell
    assert monitor(model, X, y.to_numpy()[::-1]).score_fell


def test_what_an_edit_outdates_is_not_compared(scored, binary, treeless, loans):
    found = monitor(scored.with_cutoff(Cutoff(0, 0.2)), binary.X_new, binary.y_new)
    assert set(found.held_out.scores) == {"auc", "gini", "ks", "log_loss"}
    edited = scored.with_gp(treeless.model.gp_)
    found = monitor(edited, binary.X_new, binary.y_new)
    assert (found.predictions, found.held_out) == (None, None)
    assert "was edited" in found.notes[0]
    renewed = with_reference(ModelReport(edited, loans, loans["outcome"]))
    assert monitor(renewed, binary.X_new, binary.y_new).held_out.scores["auc"][0] == 0.5


def test_format_1_gets_its_columns_and_is_told_what_is_missing(binary):
    old = copy(binary.model)
    old.reference_ = None
    assert max(column.psi for column in monitor(old, binary.X).columns) < 0.005
    assert monitor(old, binary.X_new.eval("amount = amount / 2")).drifted == ["amount"]
    saved = ntk_core.load(Path(__file__).parents[1] / "estimators/format_1/regressor.ntk")
    found = monitor(saved, saved.background_)
    assert (found.drifted, found.predictions) == ([], None)
    assert "format 1" in found.notes[0]


def test_a_file_in_parts_gives_what_its_frame_gives(scored, loans, monkeypatch):
    later = pd.concat([loans[600:]] * 12, ignore_index=True)
    whole = monitor(scored, later).to_dict()
    monkeypatch.setattr("ntk_core.evaluation.later_table._CHUNK_CELLS", 1)
    parts = monitor(scored, io.BytesIO(later.to_csv(index=False).encode())).to_dict()
    assert (parts["rows"], parts["scored_rows"]) == (2400, 1000)
    assert parts["predictions"]["bins"] == whole["predictions"]["bins"]
    for name, column in whole["columns"].items():
        assert parts["columns"][name]["bins"] == column["bins"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: (X.drop(columns="age"), y), '"age"'),
        (lambda X, y: (X[:0], None), "no rows"),
        (lambda X, y: (X, y[:5]), "200 rows and 5 outcomes"),
        (lambda X, y: (X, "result"), '"result"'),
    ],
)
def test_bad_input_is_named(binary, change, message):
    with pytest.raises(InputError, match=message):
        monitor(binary.model, *change(binary.X_new, binary.y_new))


def risky(seed, rows, shift=0.0, slope=1.0):
    rng = np.random.default_rng(seed)
    arrears = np.where(rng.random(rows) < 0.07, rng.gamma(3, 100, rows), 0).round()
    dealer = rng.integers(60, size=rows)
    X = pd.DataFrame(
        {"burden": rng.normal(size=rows), "arrears": arrears, "dealer": [f"D{n}" for n in dealer]}
    )
    odds = -2.2 + slope * (X["burden"] + arrears / 150 + 1.5 * (dealer % 6 == 0)) + shift
    return X, pd.Series(np.where(odds + rng.logistic(size=rows) > 0, "bad", "good"), name="status")


@pytest.fixture(scope="module", params=[None, "balanced"])
def lender(request):
    return ntk_core.NeuralTreeClassifier("scorecard", class_weight=request.param).fit(
        *risky(0, 6000)
    )


def test_outcomes_that_worsen_are_a_warning_with_the_actual_rate(lender):
    assert not any(monitor(lender, *risky(seed, 3000)).needs_attention for seed in range(1, 6))
    X, y = risky(1, 3000, shift=0.8)
    found = monitor(lender, X, y)
    assert found.needs_attention and not found.drifted
    assert found.sentence.startswith(f'The actual rate of "bad" is {(y == "bad").mean():.1%}')
    shuffled = monitor(lender, X, risky(2, 3000)[1])
    assert shuffled.needs_attention and "do not hold" in shuffled.sentence


def test_a_column_is_named_when_its_shift_moves_the_predictions(lender):
    X, _ = risky(1, 4000)
    assert monitor(lender, X.assign(arrears=X["arrears"] / 50)).drifted == ["arrears"]
    # No single dealer grows much, but all the risky ones do.
    is_moved = np.arange(len(X)) % 8 == 0
    dealers = X["dealer"].mask(is_moved, [f"D{6 * (n // 8 % 10)}" for n in range(len(X))])
    assert monitor(lender, X.assign(dealer=dealers)).drifted == ["dealer"]


@pytest.mark.parametrize("as_file", [False, True])
def test_outcomes_that_are_not_known_leave_the_drift_report_whole(lender, regression, as_file):
    def watch(model, table):
        return monitor(model, table.to_csv(index=False).encode() if as_file else table)

    X, y = risky(1, 400)
    half = watch(lender, X.assign(status=y.mask(y.index < 150, "pending")))
    assert half.to_dict()[
        "scored_rows"
    ] == 250 and 'is not one of "bad" and "good" ("pending")' in " ".join(half.notes)
    assert watch(lender, X.assign(status=(y == "bad") + 0)).performance is None
    assert 'The table has "Status"' in " ".join(watch(lender, X.assign(Status=y)).notes)
    pending = watch(regression.model, regression.X_new.assign(loss="pending"))
    assert pending.rows == 200 and pending.performance is None


def test_a_shift_in_an_amount_is_a_warning(regression):
    model, _, _, X, y = regression
    assert not monitor(model, X, y).harm
    assert monitor(model, X, y + 150).harm[0].startswith('The actual mean of "loss"')


def test_rare_claims_that_cost_twice_as_much_are_a_warning():
    def policies(seed, rate):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame({"power": rng.normal(size=30_000)})
        has_claim = rng.random(len(X)) < rate * np.exp(0.4 * X["power"])
        return X, pd.Series(has_claim * rng.lognormal(7, 1, len(X)), name="cost")

    model = ntk_core.NeuralTreeRegressor("scorecard").fit(*policies(0, 0.02))
    assert not monitor(model, *policies(1, 0.02)).harm
    assert monitor(model, *policies(1, 0.04)).harm[0].startswith('The actual mean of "cost"')
