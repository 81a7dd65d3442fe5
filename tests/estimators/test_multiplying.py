"""Losses that multiply, against made-up policies, glum, SciPy and a pencil."""

import re
import sqlite3
from contextlib import closing

import glum
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import d2_tweedie_score, mean_tweedie_deviance

import ntk_core
from ntk_core import InputError, ModelReport, NeuralTreeRegressor, correct, interpret
from ntk_core.decisions.decision import decide
from ntk_core.estimators.model_file import from_bytes, model_hash, to_bytes
from ntk_core.evaluation.impact import history_table
from ntk_core.evaluation.remembered import with_reference
from ntk_core.gp.families import FAMILIES

AREAS = {"town": 1.5, "city": 2.4, "country": 0.8}


def policies(rows=20_000, seed=0, base=0.4):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "area": rng.choice(list(AREAS), rows),
            "age": rng.integers(20, 71, rows),
            "sporty": rng.choice(["yes", "no"], rows),
            "noise": rng.normal(size=rows),
            "years": rng.uniform(0.1, 1, rows).round(2),
        }
    )
    rate = base * X["area"].map(AREAS) * 0.98 ** (X["age"] - 45)
    rate *= np.where((X["sporty"] == "yes") & (X["age"] < 35), 3, 1)
    return X, pd.Series(rng.poisson(rate * X["years"]), name="claims"), rate


X, Y, RATE = policies()


@pytest.fixture(scope="module")
def model():
    return NeuralTreeRegressor(exposure="years").fit(X, Y)


def test_the_true_factors_come_back_and_the_total_is_met(model):
    assert model.loss_ == "poisson"
    assert model.gp_.trees
    by_area = {area: model.predict(X.assign(area=area)).sum() for area in AREAS}
    for area, factor in AREAS.items():
        assert by_area[area] / by_area["town"] == pytest.approx(factor / 1.5, rel=0.1)
    assert np.abs(np.log(model.predict(X) / (RATE * X["years"]))).mean() < 0.1
    assert model.predict(X).sum() == pytest.approx(Y.sum(), rel=0.001)


def test_twice_the_exposure_gives_twice_the_claims(model):
    np.testing.assert_allclose(model.predict(X.assign(years=2 * X["years"])), 2 * model.predict(X))
    result = interpret(model, X, Y)
    assert "years" not in {*result.terms["column"], *result.weights["column"]}
    assert "years" not in result.unused["column"].tolist()
    assert not decide(model, X[:1].assign(years=40)).warnings


@pytest.mark.parametrize("loss", FAMILIES)
def test_with_no_shrinkage_to_speak_of_the_fit_is_glums(loss):
    rows, _, rate = policies(base=300)
    rows, rng = rows[["area", "sporty", "years"]], np.random.default_rng(1)
    y = rng.gamma(20, rate * rows["years"] / 20)
    ours = NeuralTreeRegressor("scorecard", loss=loss, exposure="years").fit(rows, y)
    features = pd.get_dummies(rows[["area", "sporty"]], drop_first=True, dtype=float)
    family = glum.TweedieDistribution(FAMILIES[loss].power)
    theirs = glum.GeneralizedLinearRegressor(family=family, link="log", alpha=0)
    rates = theirs.fit(features, y / rows["years"], sample_weight=rows["years"]).predict(features)
    # A card's base meets the total, which only Poisson's fit does by itself.
    totals = rates * rows["years"] * y.sum() / (rates @ rows["years"])
    np.testing.assert_allclose(ours.predict(rows), totals, rtol=0.01)


def by_pencil(text, row):
    def look_up(entries, value, read, between):
        knots = [(float(x), read(y)) for y, x in re.findall(r"([^,→]+) at ([-\d.]+)", entries)]
        if not knots:
            cases = re.findall(r"([^,]+?) if ((?:\"\w+\"(?:, | or )?)+)", entries)
            return next((read(y) for y, names in cases if f'"{value}"' in names), 1.0)
        xs, ys = zip(*knots, strict=True)
        place = np.interp(value, xs, range(len(xs)))
        return between(ys[int(place)], ys[min(int(place) + 1, len(ys) - 1)], place % 1)

    def share(word):
        word = word.strip()
        return {"yes": 1.0, "no": 0.0}[word] if "%" not in word else float(word.split("%")[0]) / 100

    def factor(word):
        return float(word.strip(" ×"))

    total, yes = float(re.search(r"Base: ([\d.]+)", text)[1]), {}
    for line in text[text.index("Base:") :].splitlines()[1:]:
        if found := re.match(r"  question (\w), (\w+): (.*)", line):
            yes[found[1]] = look_up(found[3], row[found[2]], share, lambda a, b, s: a + (b - a) * s)
        elif found := re.match(r"  leaf \d+ \((.*)\): (.*)", line):
            answers = re.findall(r"(\w) (yes|no)", found[1])
            parts = [yes[letter] if word == "yes" else 1 - yes[letter] for letter, word in answers]
            total *= factor(found[2]) ** np.prod(parts)
        elif found := re.match(r"(\w+): (.*)", line):
            total *= look_up(found[2], row[found[1]], factor, lambda a, b, s: a * (b / a) ** s)
    return total * row["years"]


def edits(model):
    fix, result = correct(model, "A test"), interpret(model, X, Y)
    tree = model.gp_.trees[0].number
    dropped = fix.drop_column("area")
    return {
        "as trained": model,
        "a leaf": fix.set_leaf(tree, 1, 1.75),
        "merged": ntk_core.merge_nodes(model, result.merges.query(f"tree == {tree}").head(1)),
        "dropped": dropped,
        "refitted": correct(dropped, "A test").refit(X, Y),
    }


def test_a_pencil_the_exports_and_the_file_give_the_models_answers(model):
    rows = X[:25]
    for name, edited in edits(model).items():
        expected, text = edited.predict(rows), interpret(edited, X, Y).rules_text()
        assert not re.search(r"\d{7}", text), name
        found = [by_pencil(text, row) for row in rows.to_dict("records")]
        np.testing.assert_allclose(found, expected, rtol=1e-9, err_msg=name)
        module = {}
        exec(ntk_core.export_python(edited), module)
        found = [module["predict"](row)["prediction"] for row in rows.to_dict("records")]
        np.testing.assert_allclose(found, expected, rtol=1e-12)
        opened = from_bytes(to_bytes(edited))
        assert model_hash(opened) == model_hash(edited)
        np.testing.assert_array_equal(opened.predict_interval(rows), edited.predict_interval(rows))
    assert edited.predict(X).sum() == pytest.approx(Y.sum(), rel=0.001)


def test_sql_gives_no_price_without_an_exposure(model):
    rows = X[:5].assign(years=[0.5, 2, 0, -1, np.nan])
    with closing(sqlite3.connect(":memory:")) as database:
        rows.to_sql("t", database)
        found = pd.read_sql(ntk_core.export_sql(model, "t"), database)["prediction"]
    np.testing.assert_allclose(found, [*model.predict(rows[:2]), np.nan, np.nan, np.nan])


def test_a_factor_is_typed_as_printed_and_keeps_a_direction():
    card = NeuralTreeRegressor("scorecard", exposure="years", monotonic_cst={"age": -1}).fit(X, Y)
    fix = correct(card, "Filed rates")
    typed = fix.set_points("area", {"town": 1, "city": 1.25})
    town, city = (typed.predict(X[:1].assign(area=area)) for area in ("town", "city"))
    assert city / town == pytest.approx(1.25, rel=1e-12)
    assert "to × 1.25" in typed.history_[0].text
    assert fix.drop_term("area").predict(X).sum() == pytest.approx(Y.sum(), rel=0.02)
    with pytest.raises(InputError, match="no factor"):
        fix.set_points("area", {"town": 0})
    with pytest.raises(InputError, match="age"):
        fix.set_points("age", {60: 50})
    with pytest.raises(InputError, match="is the exposure"):
        fix.drop_column("years")


def test_reasons_are_shapleys_and_sum_to_the_prediction(model):
    rows, background = X[:4], X[100:130]
    found = ntk_core.explain(model, rows, background)
    np.testing.assert_allclose(found.values.sum(1) + found.base_values, model.predict(rows))
    assert not found[:, "years"].values.any()
    # One column's value, by brute force over the orders of the three that matter.
    row, value = rows.iloc[0], 0.0
    for others, weight in (((), 2), (("age",), 1), (("sporty",), 1), (("age", "sporty"), 2)):
        without = background.assign(**{name: row[name] for name in (*others, "years", "noise")})
        gain = model.predict(without.assign(area=row["area"])) - model.predict(without)
        value += weight / 6 * gain.mean()
    assert found[0, "area"].values == pytest.approx(value, rel=0.02)


def test_evidence_is_in_factors_and_rates():
    card = NeuralTreeRegressor("scorecard", exposure="years").fit(X, Y)
    city = interpret(card, X, Y).evidence.set_index("entry").loc['"city"']
    rows = X["area"] == "city"
    assert city["observed"] == pytest.approx(Y[rows].sum() / X["years"][rows].sum())
    assert city["points"] == pytest.approx(2.4 / np.prod(list(AREAS.values())) ** (1 / 3), rel=0.04)
    assert 0.005 < city["standard_error"] / city["points"] < 0.025


def test_the_scores_are_weighted_by_exposure(model):
    rows, y, _ = policies(1500, seed=1)
    report, years = ModelReport(model, rows, y), rows["years"].to_numpy()
    actual, rates = y.to_numpy() / years, model.predict(rows) / years
    explained = d2_tweedie_score(actual, rates, sample_weight=years, power=1)
    assert report.scores.headline.value == pytest.approx(explained)
    above = np.sign(np.log(rates).round(10)[:, None] - np.log(rates).round(10))
    assert report.scores["gini"].value == pytest.approx(y @ above @ years / y.sum() / years.sum())
    found = report.experience("area")
    city = rows["area"] == "city"
    ratio = y[city].sum() / model.predict(rows[city]).sum()
    assert found.ratios[found.labels.index("city")] == pytest.approx(ratio)
    worse = ModelReport(model, rows, y * np.where(city, 2, 1))
    assert worse.experience("area").sentence.startswith("Where area is city")


@pytest.mark.parametrize("loss", FAMILIES)
def test_the_baselines_and_the_folds_use_the_same_loss(loss):
    rows, y, rate = policies(2500)
    if loss != "poisson":
        y = pd.Series(np.random.default_rng(0).gamma(2, 500 * rate * rows["years"]), name="cost")
    model = NeuralTreeRegressor(loss=loss, exposure="years").fit(rows[:2000], y[:2000])
    scores = ModelReport(model, rows, y).performance().scores.models
    assert f"{loss.capitalize()} regression" in scores
    assert all(own["deviance_explained"].value > 0.15 for own in scores.values())
    folds = ntk_core.cross_validate(model, rows, y, 2)
    np.testing.assert_array_equal(folds.ours(model).exposures, rows["years"])


@pytest.mark.parametrize("family", FAMILIES.values())
def test_each_deviance_is_scikit_learns(family):
    target, mean = np.random.default_rng(0).gamma(1, 1, (2, 50))
    expected = mean_tweedie_deviance(target, mean, power=family.power)
    assert family.deviance(target, mean).mean() == pytest.approx(expected)


def test_quantiles_are_the_families_own():
    shares, rng = np.array([0.05, 0.95]), np.random.default_rng(0)
    found = FAMILIES["poisson"].quantiles(np.array(7.0), np.array(7.0), shares)
    np.testing.assert_array_equal(found, stats.poisson.ppf(shares, 7))
    totals = rng.gamma(rng.poisson(0.7, 200_000), 100)
    found = FAMILIES["tweedie"].quantiles(np.array(70.0), np.array(14_000.0), shares)
    np.testing.assert_allclose(found, np.quantile(totals, shares), rtol=0.03)


def targets(rows, rng):
    product = 100 * rows["area"].map(AREAS) * 0.96 ** (rows["age"] - 45)
    total = 500 + 100 * rows["area"].map(AREAS) - 5 * rows["age"]
    return {
        "poisson": rng.poisson(product / 200),
        "gamma": rng.gamma(8, product / 8),
        "tweedie": rng.gamma(rng.poisson(product**0.5 / 8), 8 * product**0.5),
        "squared_error": total + rng.normal(0, 20, len(rows)),
    }


@pytest.mark.parametrize("loss", [*FAMILIES, "squared_error"])
def test_auto_finds_the_loss_and_its_intervals_hold(loss):
    rows = X.drop(columns="years")[:8000]
    y = pd.Series(targets(rows, np.random.default_rng(0))[loss])
    model = NeuralTreeRegressor("scorecard").fit(rows[:5000], y[:5000])
    assert model.loss_ == loss
    low, high = model.predict_interval(rows[5000:]).T
    assert 0.87 < y[5000:].between(low, high).mean() < (0.99 if y.min() == 0 else 0.93)
    assert low.min() >= 0


@pytest.mark.parametrize(("value", "word"), [(0, "0"), (-1.5, "-1.5"), (np.nan, "missing")])
def test_a_bad_exposure_is_named_with_its_row(model, value, word):
    rows = X[:300].copy()
    rows.loc[16, "years"] = value
    for attempt in (
        model.predict,
        lambda rows: NeuralTreeRegressor(exposure="years").fit(rows, Y[:300]),
    ):
        with pytest.raises(InputError, match=f'"years" is {word} in row 17'):
            attempt(rows)


@pytest.mark.parametrize(
    ("settings", "shift", "message"),
    [
        ({"preset": "accurate", "loss": "poisson"}, 0, "Only the presets"),
        ({"preset": "paper", "exposure": "years"}, 0, "Only the presets"),
        ({"loss": "squared_error", "exposure": "years"}, 0, "An exposure multiplies"),
        ({"loss": "huber"}, 0, "Choose one of"),
        ({"loss": "gamma"}, 0, '"tweedie", which allows zeros'),
        ({"exposure": "years"}, -1, "goes down to -1"),
        ({"exposure": "days"}, 0, "days"),
        ({"exposure": "years", "weight_column": "years"}, 0, "both the exposure and a weight"),
    ],
)
def test_what_cannot_hold_is_refused(settings, shift, message):
    with pytest.raises(InputError, match=message):
        NeuralTreeRegressor(**settings).fit(X[:300], Y[:300] + shift)


def test_a_code_is_no_exposure():
    rows = X[:500].assign(years=X["years"][:500].mask(X.index[:500] % 50 == 3, 9999))
    with pytest.raises(InputError, match="9999, a special code, in row 4"):
        NeuralTreeRegressor(exposure="years", special_values={"years": [9999]}).fit(rows, Y[:500])


def test_a_grade_that_adds_up_is_no_count():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.uniform(size=(3000, 2)), columns=["a", "b"])
    y = (15 * rows.sum(axis=1) + rng.normal(size=3000)).round().clip(0)
    assert NeuralTreeRegressor("scorecard").fit(rows, y).loss_ == "squared_error"
    forced = NeuralTreeRegressor("scorecard", loss="poisson").fit(rows, y)
    assert 0.85 < y.between(*forced.predict_interval(rows).T).mean() < 0.96


def test_shorter_exposures_are_no_harm_and_more_claims_are():
    rows, y, rate = policies(12_000)
    first = NeuralTreeRegressor(exposure="years").fit(rows[:8000], y[:8000])
    model = with_reference(ModelReport(first, rows, y))
    later, _, rate = policies(8000, seed=2)
    later["years"] /= 4
    claims = pd.Series(np.random.default_rng(0).poisson(rate * later["years"]), name="claims")
    found = ntk_core.monitor(model, later, claims)
    assert not (found.harm or found.score_fell or found.predictions.drifted)
    assert ntk_core.monitor(model, later, 2 * claims).harm


def test_the_log_of_changes_scores_every_held_out_row(model):
    X, y, _ = policies(12_000, seed=5)
    X, y = X.reset_index(drop=True), pd.Series(np.asarray(y))
    changed = correct(model, "As filed").drop_column("area")
    report = ModelReport(changed, X, y, held_out=np.arange(len(X)) < 6000)
    (effect,) = history_table(report)["Effect"]
    assert effect.endswith(f"to {report.scores['deviance_explained'].text}.")
