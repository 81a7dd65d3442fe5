"""Weights and counts, held against scikit-learn and against the same cases one by one."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics
from sklearn.base import clone

import ntk_core
from ntk_core import (
    InputError,
    InputWarning,
    ModelReport,
    NeuralTreeClassifier,
    NeuralTreeRegressor,
)
from ntk_core.cli.main import main
from ntk_core.estimators.model_file import from_bytes, to_bytes
from ntk_core.evaluation import later_table
from ntk_core.evaluation.cutoffs import cutoff_curve
from ntk_core.metrics.bootstrap import wilson
from ntk_core.metrics.weights import Weights
from tests.browser.driver import pdf_text

KEPT = 0.1


def loans(seed, rows):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"burden": rng.normal(size=rows), "home": rng.choice(["own", "rent"], rows)})
    bad = rng.random(rows) < expit(-3.3 + 1.2 * X["burden"] + 0.6 * (X["home"] == "rent"))
    return X, pd.Series(np.where(bad, "bad", "good"), name="y")


@pytest.fixture(scope="module")
def sampled():
    """A model on all the bad loans and a tenth of the good ones, with its whole sample."""
    X, y = loans(0, 30_000)
    kept = (y == "bad") | (np.random.default_rng(1).random(len(y)) < KEPT)
    X, y = X[kept].assign(w=np.where(y[kept] == "bad", 1, 1 / KEPT)), y[kept]
    model = NeuralTreeClassifier("scorecard", weight_column="w")
    held = ntk_core.hold_out(model, X, y)
    return model.fit(X[~held], y[~held]), X, y, held


def test_weighted_scores_are_scikit_learns(sampled):
    model, X, y, held = sampled
    found = ModelReport(model.with_cutoff(ntk_core.Cutoff(0, 0.1, (9, 1))), X, y).performance("bad")
    bad, weight = y[held] == "bad", {"sample_weight": X["w"][held]}
    chance = model.predict_proba(X[held])[:, 0]
    scores = found.scores.ours
    assert scores.basis == f"{held.sum():,} weighted held-out rows"
    assert scores["auc"].value == pytest.approx(metrics.roc_auc_score(bad, chance, **weight))
    assert scores["log_loss"].value == pytest.approx(metrics.log_loss(bad, chance, **weight))
    assert scores["accuracy"].value == pytest.approx(
        metrics.accuracy_score(bad, chance >= 0.1, **weight)
    )
    cells = metrics.confusion_matrix(~bad, chance < 0.1, **weight)
    np.testing.assert_allclose(found.confusion.sums, cells)
    assert scores["cost"].value == pytest.approx((9 * cells[0, 1] + cells[1, 0]) / cells.sum())
    curve = cutoff_curve(found.predictions)
    assert curve.cost[curve.at] == pytest.approx(scores["cost"].value)
    assert found.calibration.holds and found.calibration.gap < 0.02
    linear = found.scores.models["Logistic regression"]["log_loss"].value
    assert linear == pytest.approx(scores["log_loss"].value, rel=0.03)


def test_the_cut_off_referrals_folds_and_drift_follow_the_population(sampled):
    model, X, y, held = sampled
    assert ntk_core.cutoff_from_costs(
        model, "bad", 9, 1, X[~held], y[~held]
    ).threshold == pytest.approx(0.1)
    later, outcomes = loans(2, 10_000)
    referred = ModelReport(model.with_referrals(0.1, X), later, outcomes).performance().referral
    assert referred.share == pytest.approx(0.1, abs=0.02)
    folds = ntk_core.cross_validate(model, X, y, 2).ours(model)
    assert folds.weights.mean(folds.values[:, 0]) == pytest.approx(
        (outcomes == "bad").mean(), abs=0.01
    )
    assert not ntk_core.monitor(model, later, outcomes).needs_attention
    assert not ntk_core.monitor(model, X[held], y[held]).needs_attention


def test_an_argument_serves_as_the_column_does_and_its_lack_is_never_silent(sampled):
    by_column, X, y, held = sampled
    X, w = X.drop(columns="w"), X["w"]
    model = NeuralTreeClassifier("scorecard").fit(X[~held], y[~held], w[~held])
    np.testing.assert_allclose(model.predict_proba(X), by_column.predict_proba(X))
    ours, theirs = (
        ModelReport(m, X, y, sample_weight=w / 7).scores.to_dict() for m in (model, by_column)
    )
    assert ours == theirs
    assert "unweighted" in ModelReport(model, X, y).scores.basis
    assert ntk_core.cutoff_from_costs(model, "bad", 9, 1, X, y).threshold == pytest.approx(0.1)
    for refit in (ntk_core.cross_validate, ntk_core.measure_stability):
        with pytest.raises(InputError, match="trained with weights"):
            refit(model, X, y)


def test_an_interval_on_a_weighted_share_holds_as_often_as_it_says():
    rng, held = np.random.default_rng(0), []
    for _ in range(2000):
        bad = rng.random(3000) < 0.05
        bad = bad[bad | (rng.random(3000) < KEPT)]
        low, high = wilson(*Weights(np.where(bad, 1, 1 / KEPT), "sampling").as_binomial(bad))
        held.append(low < 0.05 < high)
    assert np.mean(held) == pytest.approx(0.95, abs=0.02)


@pytest.fixture(scope="module")
def summary():
    """Rates by band and channel, as two rows for each: the bad cases and the good."""
    rng = np.random.default_rng(3)
    cells = pd.MultiIndex.from_product([range(8), list("abc")], names=["band", "channel"]).to_frame(
        index=False
    )
    cells["rate"] = expit(-2.5 + 0.3 * cells["band"] + 0.8 * (cells["channel"] == "a"))
    size = rng.integers(500, 1500, len(cells))
    bad = rng.binomial(size, cells["rate"])
    return pd.concat(
        [cells.assign(y="bad", n=bad), cells.assign(y="good", n=size - bad)], ignore_index=True
    )


@pytest.mark.parametrize("preset", ["scorecard", "readable", "paper"])
def test_counts_train_as_the_same_cases_one_by_one(summary, preset):
    X = summary[["band", "channel"]].assign(n=summary["n"] // 20)
    each, y = X.index.repeat(X["n"]), summary["y"]
    model = NeuralTreeClassifier(preset, n_trees=2, depth=2, random_state=0)
    single = clone(model).fit(X.loc[each, ["band", "channel"]], y[each]).predict_proba(X)
    counted = model.set_params(count_column="n").fit(X, y).predict_proba(X)
    np.testing.assert_allclose(counted, single, atol=0.03 if preset == "paper" else 0.005)


def test_millions_of_counted_cases_give_back_the_rates(summary):
    rate = summary["rate"].where(summary["y"] == "bad", 1 - summary["rate"])
    X = summary[["band", "channel"]].assign(n=(1e6 * rate).round())
    model = NeuralTreeClassifier("scorecard", count_column="n").fit(X, summary["y"])
    np.testing.assert_allclose(model.predict_proba(X)[:, 0], summary["rate"], atol=0.003)


def test_counts_score_as_the_same_cases_one_by_one(summary):
    X, y = summary[["band", "channel", "n"]], summary["y"]
    model = NeuralTreeClassifier("scorecard", count_column="n").fit(X, y)
    each = X.index.repeat(X["n"])
    counted, single = (
        ModelReport(model, *rows, held_out=True)
        for rows in [(X, y), (X.loc[each].assign(n=1), y[each])]
    )
    for ours, theirs in zip(counted.scores, single.scores, strict=True):
        assert ours.value == pytest.approx(theirs.value)
        assert ours.high - ours.low == pytest.approx(theirs.high - theirs.low, rel=0.2)
    assert (
        counted.groups("channel")
        .frame()
        .set_index("Group")
        .sort_index()
        .equals(single.groups("channel").frame().set_index("Group").sort_index())
    )
    folds = ntk_core.cross_validate(model, X, y, 3).ours(model)
    assert folds.basis == f"{len(each):,} cross-validated cases"


def test_counts_given_as_weights_are_pointed_out(summary):
    with pytest.warns(InputWarning, match="look like counts"):
        NeuralTreeClassifier().fit(summary[["band", "channel"]], summary["y"], summary["n"])


def test_the_command_line_holds_out_cases_and_finds_them_again(
    summary, tmp_path, capsys, monkeypatch
):
    def ntk(command):
        assert main(command.split()) == 0
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    table = summary.drop(columns="rate")
    table.to_csv("t.csv", index=False)
    table[::-1].to_csv("sorted.csv", index=False)
    table.assign(n=table["n"] + 3).to_csv("next.csv", index=False)
    fit = json.loads(ntk("fit t.csv --target y --count n --out m.ntk --json"))
    again = json.loads(ntk("evaluate m.ntk sorted.csv --json"))["scores"]
    assert again["This model"]["log_loss"]["value"] == pytest.approx(fit["scores"]["log_loss"])
    assert again["Logistic regression"]["log_loss"]["value"] == pytest.approx(
        fit["scores"]["log_loss"], rel=0.01
    )
    assert f"On {(table['n'] + 3).sum():,} held-out cases" in ntk("evaluate m.ntk next.csv")
    ntk("report m.ntk t.csv --out r.pdf --stability 2")
    text = pdf_text((tmp_path / "r.pdf").read_bytes())
    assert 'Counts of cases, from "n"' in text and "Stability was not measured" not in text


@pytest.mark.parametrize(
    ("role", "value", "message"),
    [
        ("weight_column", np.nan, '"w" has a gap in row 4'),
        ("weight_column", -1, '"w" has -1 in row 4'),
        ("count_column", 1.5, "has 1.5 in row 4. Give each row a whole number"),
    ],
)
def test_a_bad_weight_is_named_with_its_row(role, value, message):
    X = pd.DataFrame({"a": np.arange(20.0), "w": 2.0})
    X.loc[3, "w"] = value
    with pytest.raises(InputError, match=message):
        NeuralTreeRegressor(**{role: "w"}).fit(X, X["a"])


def test_a_long_files_small_weights_keep_one_scale(sampled, monkeypatch, tmp_path):
    model, X, y, held = sampled
    later = X[held].assign(w=X["w"] / 100, y=y).sort_values("y")
    later.to_csv(tmp_path / "later.csv", index=False)
    monkeypatch.setattr(later_table, "MOST_ROWS", 200)
    found = ntk_core.monitor(model, tmp_path / "later.csv")
    chances = model.predict_proba(later)[:, 0]
    assert found.mean == pytest.approx(np.average(chances, weights=later["w"]))


def test_the_trees_figures_are_those_of_the_rows_written_out():
    X, y = loans(2, 4000)
    model = NeuralTreeClassifier().fit(X, y)
    X, y = X[:400], y[:400]
    times = np.where(X["burden"] > 0, 1, 6) + 2 * (y == "bad").to_numpy()
    again = np.repeat(np.arange(len(X)), times)
    weighted = ntk_core.interpret(model, X, y, sample_weight=times)
    written = ntk_core.interpret(model, X.iloc[again], y.iloc[again])
    for frame in ("trees", "terms", "leaves", "nodes"):
        pd.testing.assert_frame_equal(getattr(weighted, frame), getattr(written, frame), atol=1e-6)
    shown = ["node", "reason", "mean_change", "changed_share"]
    pd.testing.assert_frame_equal(weighted.merges[shown], written.merges[shown], atol=1e-6)
    ours, theirs = (result.tree(result.ranking[0]) for result in (weighted, written))
    np.testing.assert_allclose(ours.mean_paths, theirs.mean_paths, atol=1e-6)
    assert ours.influence == pytest.approx(theirs.influence, abs=1e-6)
    for at in ours.leaf_positions:
        assert ours.share(at) == pytest.approx(theirs.share(at))
        np.testing.assert_allclose(ours.mix(at), theirs.mix(at), atol=1e-6)


def test_score_follows_the_weight_column(sampled):
    model, X, y, _ = sampled
    right = model.predict(X) == y
    assert model.score(X, y) == pytest.approx(np.average(right, weights=X["w"]))


def test_a_class_is_watched_by_its_cases_and_not_by_its_rows():
    sizes = {"paid": 9000, "late": 900, "default": 100}
    cells = [(shop, label, n) for shop in "ABCDEF" for label, n in sizes.items()]
    table = pd.DataFrame(cells, columns=["shop", "y", "n"])
    model = NeuralTreeClassifier("scorecard", count_column="n").fit(
        table[["shop", "n"]], table["y"]
    )
    later = table.assign(n=table["n"].mask(table["y"] == "default", 200))
    found = ntk_core.monitor(from_bytes(to_bytes(model)), later, held_out=True)
    assert found.harm[0].startswith('The actual rate of "default" is 2.0%')


def test_a_test_file_without_weights_is_not_called_weighted(sampled, tmp_path, capsys):
    _, X, y, _ = sampled
    X.assign(y=y).to_csv(tmp_path / "sample.csv", index=False)
    X, y = loans(5, 1000)
    X.assign(y=y).to_csv(tmp_path / "test.csv", index=False)
    files = [tmp_path / "sample.csv", "--test", tmp_path / "test.csv", "--out", tmp_path / "m.ntk"]
    main(["fit", *map(str, files), "--target", "y", "--weight", "w", "--preset", "scorecard"])
    assert "On 1,000 held-out rows" in capsys.readouterr().out


def test_precedents_say_what_they_stand_for(sampled):
    model, X, y, _ = sampled
    report = ModelReport(model, X, y)
    decisions = (report.decision(X.iloc[[row]]) for row in range(20))
    mixed = next(found for found in decisions if len({p.outcome for p in found.precedents}) == 2)
    bad = sum(precedent.outcome == "bad" for precedent in mixed.precedents)
    share = bad / (bad + (len(mixed.precedents) - bad) / KEPT)
    assert f'that is {share:.0%} "bad"' in mixed.precedent_summary
