"""A scorecard that is trained on a scale: its bands and whole points are the model."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import ntk_core
from ntk_core import Cutoff, InputError, NeuralTreeClassifier, Scaling, correct, interpret
from ntk_core.estimators.model_file import from_bytes, model_hash, to_bytes
from ntk_core.estimators.score_lines import pass_mark
from ntk_core.evaluation.directions import find_turns


@cache
def applicants(n=4000, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.integers(19, 75, n).astype(float),
            "ratio": rng.integers(0, 11, n) / 10,
            "debt": rng.lognormal(8, 1, n).round(2),
            "home": rng.choice(["own", "rent", "free"], n),
        }
    )
    risk = np.abs(X.age - 45) / 12 + 1.5 * (X.ratio >= 0.7) + np.log(X.debt / 3000) / 2
    risk += (X.home == "rent") - 3
    X.loc[rng.random(n) < 0.08, "debt"] = np.nan
    return X, np.where(rng.random(n) < expit(risk), "bad", "good")


@cache
def scaled(label=None):
    scaling = Scaling(660, 15, 30, label)
    return NeuralTreeClassifier("scorecard", scaling=scaling, monotonic_cst={"debt": -1}).fit(
        *applicants()
    )


@pytest.mark.parametrize("label", ["good", "bad"])
def test_the_probability_follows_from_the_score_alone_and_is_true(label):
    model, (X, y) = from_bytes(to_bytes(scaled(label))), applicants(20_000, 1)
    scores, chances = model.predict_points(X), model.predict_proba(X)
    odds = 15 * 2 ** ((scores - 660) / 30)
    np.testing.assert_allclose(chances[:, int(label == "good")], odds / (1 + odds), atol=1e-12)
    assert pd.Series(chances[:, 0]).groupby(scores).nunique().max() == 1
    assert (model.latent_mean(model.read_cells(X))[:, 0] == scores).all()
    line = LogisticRegression(C=1e6).fit(np.log(odds)[:, None], y == label)
    assert (line.coef_[0, 0], line.intercept_[0]) == pytest.approx((1, 0), abs=0.12)


def test_bands_cost_little_find_the_step_and_never_repeat_their_points():
    model, (X, y) = scaled(), applicants(20_000, 1)
    plain = NeuralTreeClassifier("scorecard").fit(*applicants())
    ours, theirs = (roc_auc_score(y, own.predict_proba(X)[:, 1]) for own in (model, plain))
    assert ours > theirs - 0.005
    terms = {model.encoder_.names[term.at]: term for term in model.gp_.terms}
    assert 0.7 in terms["ratio"].slots.edges
    for term in terms.values():
        assert np.diff(term.points[: len(term.slots.knots), 0]).all()
    assert (np.diff(terms["debt"].points[: len(terms["debt"].slots.knots), 0]) < 0).all()


def test_which_class_a_high_score_means_moves_nothing_but_the_signs():
    up, down, (X, y) = scaled("good"), scaled("bad"), applicants()
    np.testing.assert_allclose(up.predict_interval(X), down.predict_interval(X), atol=0.006)
    ours, theirs = (ntk_core.explain(own, X[:20]).values for own in (up, down))
    np.testing.assert_allclose(ours, theirs, atol=0.003)
    assert [turn.sentence for turn in find_turns(up)] == [t.sentence for t in find_turns(down)]
    first, second = (interpret(own, X, y) for own in (up, down))
    entries = [own.evidence.set_index(["column", "entry"]).sort_index() for own in (first, second)]
    np.testing.assert_allclose(entries[0]["points"], -entries[1]["points"])
    np.testing.assert_allclose(entries[0]["observed"], 1 - entries[1]["observed"])


def test_intervals_and_reasons_are_those_of_the_same_bands_without_a_scale():
    X, y = applicants()
    bands = {"age": [30, 45, 60], "ratio": [0.7], "debt": [1000, 5000]}
    plain, fine = (
        NeuralTreeClassifier("scorecard", bands=bands, scaling=scaling).fit(X, y)
        for scaling in (None, Scaling(0, 1, 1000, "bad"))
    )
    np.testing.assert_allclose(fine.predict_interval(X), plain.predict_interval(X), atol=0.008)
    ours, theirs = (ntk_core.explain(own, X[:20]).values for own in (fine, plain))
    np.testing.assert_allclose(ours, theirs, atol=0.004)


def test_an_edge_belongs_to_the_band_above_in_single_precision_too():
    model, rows = scaled(), applicants()[0][:1].loc[[0, 0, 0]].assign(ratio=[0.69, 0.7, 0.71])
    below, on, above = model.predict_points(rows)
    assert below != on == above
    assert model.predict_points(rows.astype({"ratio": "float32"})).tolist() == [below, on, above]


@pytest.mark.parametrize("label", ["good", "bad"])
@pytest.mark.parametrize("cutoff", [None, 0.8, Cutoff(0, 0.2), Cutoff(0, 0.0), 570])
def test_the_verdict_follows_from_the_cutoff_as_a_score(label, cutoff):
    model, X = scaled(label).with_cutoff(cutoff), applicants()[0]
    assert ((model.predict_points(X) >= pass_mark(model)) == (model.predict(X) == label)).all()
    assert cutoff != 570 or pass_mark(model) == 570


@pytest.mark.parametrize("label", ["good", "bad"])
def test_corrections_are_typed_in_points_and_leave_them_whole(label):
    model, (X, y) = scaled(label), applicants()
    term = next(term for term in model.gp_.terms if model.encoder_.names[term.at] == "age")
    slot = term.slots.locate(np.array([44.0]))[0][0]
    changed = correct(model, "Why").set_points("age", {44: 77})
    moves = changed.predict_points(X) - model.predict_points(X)
    inside = X["age"].between(*term.slots.knots[slot : slot + 2], inclusive="left")
    assert (moves == np.where(inside, 77 - term.points[slot, 0], 0)).all()
    changed = correct(changed, "Why").regroup("home", ["own", "rent"])
    changed = correct(correct(changed, "Why").drop_column("ratio"), "Why").refit(X, y)
    changed = from_bytes(to_bytes(changed))
    assert not any((own.points % 1).any() for own in changed.gp_.terms)
    assert not changed.gp_.intercept % 1 and "77 if" in interpret(changed, X, y).rules_text()
    assert changed.predict_proba(X)[:, 0].mean() == pytest.approx((y == "bad").mean(), abs=0.005)
    for _ in range(4):
        changed = ntk_core.undo(changed)
    assert model_hash(changed) == model_hash(model)


@pytest.mark.parametrize("label", ["good", "bad"])
def test_no_edit_breaks_the_scale_or_a_direction(label):
    model = scaled(label)
    fix, better = correct(model, "Why"), 500 if label == "good" else -500
    fix.set_points("debt", {1e9: -better})
    for edit, message in [
        (lambda: fix.set_points("debt", {1e9: better}), 'never raises the chance of "good"'),
        (lambda: fix.set_points("age", {44: 0.5}), "whole numbers"),
        (lambda: fix.set_points("debt", {1e8: 1, 1e9: 2}), "one band"),
        (lambda: model.with_cutoff(570.5), "a whole score"),
        (lambda: model.with_cutoff(900), "scores run from"),
    ]:
        with pytest.raises(InputError, match=message):
            edit()


@pytest.mark.parametrize("scaling", [None, Scaling(), Scaling(label="bad")])
def test_weights_that_undo_a_sample_of_the_goods_move_only_the_start(scaling):
    X, y = applicants(600)
    weights = np.where(y == "good", 30, 1)
    plain, model = (
        NeuralTreeClassifier("scorecard", scaling=scaling).fit(X, y, own) for own in (None, weights)
    )
    moves = model.latent_mean(model.read_cells(X)) - plain.latent_mean(plain.read_cells(X))
    assert model.found_signal_ and np.ptp(moves) < 1e-9
    refitted = correct(correct(model, "Why").drop_column("home"), "Why").refit(X, y, weights)
    for own in (model, refitted):
        stated = weights @ own.predict_proba(X)[:, 0]
        assert stated == pytest.approx(weights @ (y == "bad"), rel=0.025)


def test_a_high_score_means_good_or_else_the_commoner_class():
    X, y = applicants()
    for names, favoured in [(("Good", "Bad"), "Good"), (("repaid", "defaulted"), "defaulted")]:
        model = NeuralTreeClassifier("scorecard", scaling=Scaling())
        model.fit(X, np.where(y == "bad", *names))
        assert model.classes_[model.gp_.favoured] == favoured


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"preset": "readable"}, "Only a scorecard"),
        ({"class_weight": "balanced"}, "shifts the odds"),
        ({"scaling": (600, 50, 20)}, "Scaling"),
        ({"scaling": Scaling(label="fine")}, '"fine", which is no class'),
        ({"scaling": Scaling(points_to_double=0.01)}, "rounds to 0 points"),
    ],
)
def test_what_cannot_be_scaled_is_refused(settings, message):
    model = NeuralTreeClassifier("scorecard", scaling=Scaling()).set_params(**settings)
    with pytest.raises(InputError, match=message):
        model.fit(*applicants())


def test_no_card_is_printed_on_a_scale_that_its_model_lacks(scorecard, loans, tmp_path):
    X, y = applicants()
    assert interpret(scaled(), X, y).model_card(Scaling(660, 15, 30, "good"))
    for model, rows in ((scaled(), (X, y)), (scorecard.model, scorecard[1:3])):
        with pytest.raises(InputError, match="not trained on that scale"):
            interpret(model, *rows).model_card(Scaling())
        with pytest.raises(InputError, match="not trained on that scale"):
            ntk_core.write_report(model, *rows, tmp_path / "r.pdf", scaling=Scaling())
    with pytest.raises(InputError, match="no whole points"):
        scorecard.model.predict_points(scorecard.X)
    with pytest.raises(InputError, match="target has 3"):
        NeuralTreeClassifier("scorecard", scaling=Scaling()).fit(loans[["age"]], loans["grade"])
